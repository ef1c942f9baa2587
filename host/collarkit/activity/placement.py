"""Turns a collar's uptimes into dates, from the clock readings that hosts gave it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

# A crystal drifts by 0.005%, and the oscillator that times light sleep by about 1%.
_MOST_DRIFT = 0.02
_READING_ERROR_S = 3
_MOST_VOTERS = 500
_MOST_DOUBT_S = 300


@dataclass
class Boot:
    last_s: int
    """The uptime at the end of its last epoch."""
    readings: NDArray[np.float64]
    """Rows of uptime and Unix time, in order. None at all leaves the boot undated."""

    def unix_s(self, uptime_s: NDArray[np.int64] | int) -> NDArray[np.float64]:
        """Drift is spread between readings; beyond them the collar's clock is taken as it is."""
        if not len(self.readings):
            return np.full(np.shape(uptime_s), np.nan)
        uptimes, unix = self.readings.T
        return np.asarray(uptime_s + np.interp(uptime_s, uptimes, unix - uptimes))

    def span(self) -> tuple[float, float]:
        return float(self.unix_s(0)), float(self.unix_s(self.last_s))


def place(boots: Sequence[Boot]) -> None:
    """Mend the readings of one collar's boots, given in order, so that no two epochs overlap."""
    dated = [index for index, boot in enumerate(boots) if len(boot.readings)]
    for index in dated:
        boots[index].readings = _believable(boots[index].readings)
    next_start = latest_end = -np.inf
    for index in reversed(dated):
        start, end = boots[index].span()
        if start < latest_end and end > next_start:
            _end_by(boots[index], next_start)
        next_start, end = boots[index].span()
        latest_end = max(latest_end, end, boots[index].readings[-1, 1])
    for before, after in pairwise(dated):
        _fit_between(boots[before + 1 : after], boots[before].span()[1], boots[after].span()[0])


def _agree(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.bool_]:
    ticked, passed = np.moveaxis(first - second, -1, 0)
    return np.asarray(abs(passed - ticked) <= _READING_ERROR_S + _MOST_DRIFT * abs(ticked))


def _believable(readings: NDArray[np.float64]) -> NDArray[np.float64]:
    """Drop readings that drift cannot explain: a host's clock was wrong, or the collar virtual.

    The reading that most others agree with is trusted, and the newest of those on a tie.
    """
    voters = readings[-_MOST_VOTERS:]
    votes = _agree(voters[:, None], voters).sum(axis=1)
    trusted = len(readings) - 1 - int(votes[::-1].argmax())
    kept = {trusted}
    for indices in (range(trusted - 1, -1, -1), range(trusted + 1, len(readings))):
        last = trusted
        for index in indices:
            if _agree(readings[index], readings[last]):
                kept.add(last := index)
    return readings[sorted(kept)]


def _end_by(boot: Boot, unix_s: float) -> None:
    """A boot ended before the next began: that is one more reading, or else all were late."""
    reading = np.array([boot.last_s, unix_s])
    if boot.last_s > boot.readings[-1, 0] and _agree(reading, boot.readings[-1]):
        boot.readings = np.vstack([boot.readings, reading])
    else:
        boot.readings = boot.readings - [0, boot.span()[1] - unix_s]


def _fit_between(boots: Sequence[Boot], start: float, end: float) -> None:
    """Date boots that met no host, if together they all but fill the time between two that did."""
    needed = sum(boot.last_s for boot in boots)
    spare = end - start - needed
    if (
        needed
        and -min(_MOST_DOUBT_S, _READING_ERROR_S + _MOST_DRIFT * needed) <= spare <= _MOST_DOUBT_S
    ):
        pause, pace = max(spare, 0) / (len(boots) + 1), 1 + min(spare, 0) / needed
        for boot in boots:
            start += pause
            boot.readings = np.array([[0, start], [boot.last_s, start + boot.last_s * pace]])
            start += boot.last_s * pace
