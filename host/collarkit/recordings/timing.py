"""Finds the rate and the gaps in time stamps, which may be rounded, jittery or bursty."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from collarkit.errors import CollarError
from collarkit.recordings.options import TIME_UNITS
from collarkit.recordings.samples import segments_from

MIN_RATE_HZ = 8
MAX_RATE_HZ = 10_000
# Steps of 1 or 2 could as well be seconds or a row count, so they are not taken for ms.
_MAX_GUESSED_RATE_HZ = 420
_MAX_DURATION_S = 10 * 366 * 86400
_CLOCK_ERROR = 0.02
_STRETCH = 500
"""Samples enough to hold several bursts."""
_UNIX_SECONDS = (1e9, 4e9)


class Timing(NamedTuple):
    times: NDArray[np.float64]
    segments: tuple[slice, ...]
    rate_hz: float
    unit: str | None


def even_timing(source: str, count: int, rate_hz: float | None) -> Timing:
    if rate_hz is None:
        raise CollarError(f"{source} has no time column; give its rate with --rate HZ")
    _check_rate(source, rate_hz, "")
    return Timing(np.arange(count) / rate_hz, (slice(0, count),), rate_hz, None)


def stamped_timing(source: str, stamps: NDArray[np.float64], unit: str | None) -> Timing:
    """Turn stamps that never decrease into sampling times, in place."""
    if not stamps[-1] - stamps[0] > 1e-9:
        raise CollarError(
            f"{source}: time does not advance, so the rate is unknown; "
            "set its times aside with --columns t= --rate HZ"
        )
    period = _typical_step(stamps)
    hint = "" if unit else "; if its times are not in seconds, give --time-unit"
    unit = unit or _guess_unit(float(stamps[0]), period)
    times = stamps
    times -= times[0]
    times *= TIME_UNITS[unit]
    period *= TIME_UNITS[unit]
    if times[-1] > _MAX_DURATION_S:
        raise CollarError(f"{source}: its times span over ten years; check them and --time-unit")
    _check_rate(source, 1 / period, hint)
    gaps = _even_out(times, period)
    np.round(times, 6, out=times)
    firsts, lasts = np.append(0, gaps + 1), np.append(gaps, len(times) - 1)
    covered = (times[lasts] - times[firsts]).sum()
    rate_hz = float(f"{(lasts - firsts).sum() / covered if covered else 1 / period:.6g}")
    _check_rate(source, rate_hz, hint)
    segments = segments_from(lasts + 1)
    _check_steady(source, times, segments, rate_hz)
    return Timing(times, segments, rate_hz, unit)


def _typical_step(stamps: NDArray[np.float64]) -> float:
    """The time from one sample to the next, gaps aside."""
    steps = np.diff(stamps)
    median = np.median(steps[:: 1 + 2 * (len(steps) // 200_000)])
    regular = (steps > 0.5 * median) & (steps < 1.5 * median)
    if regular.mean() > 0.9 or (len(steps) < 20 and regular.all()):
        return float(steps.mean(where=regular))
    # Measure from burst to burst, so that a part of one does not count as a whole.
    ends = np.flatnonzero(steps > 1.5 * median)
    if len(ends) < 2:
        return float(median or steps.mean())
    ends = ends[np.unique(ends // min(_STRETCH, len(steps) // 5 + 1), return_index=True)[1]]
    across = np.diff(stamps[ends]) / np.diff(ends) if len(ends) > 1 else [steps.mean()]
    return float(np.median(across))


def _guess_unit(first: float, period: float) -> str:
    for unit, seconds in TIME_UNITS.items():
        if _UNIX_SECONDS[0] < first * seconds < _UNIX_SECONDS[1] and period * seconds < 3600:
            return unit
    for unit, seconds in TIME_UNITS.items():
        if MIN_RATE_HZ * (1 - _CLOCK_ERROR) <= 1 / (period * seconds) <= _MAX_GUESSED_RATE_HZ:
            return unit
    return "s"


def _even_out(times: NDArray[np.float64], period: float) -> NDArray[np.intp]:
    """Move late stamps back to when they were sampled, and return the rows that gaps follow.

    A stamp can be late but not early, so each sample was taken at least a period before the
    next. A pause that the samples after it make up for was a delay; any other is a gap.
    """
    steps = np.diff(times)
    if steps.min() > 0.75 * period:
        return np.flatnonzero(steps > 1.5 * period)
    ramp = np.arange(len(times)) * (period * (1 - _CLOCK_ERROR))
    sampled = times - ramp
    np.minimum.accumulate(sampled[::-1], out=sampled[::-1])
    sampled += ramp
    del ramp
    stride = 1 + 2 * (len(times) // 200_000)
    usual_delay = np.percentile(times[::stride] - sampled[::stride], 90)
    np.subtract(sampled, sampled[0], out=times)
    del sampled
    # The allowance for clock error leaves a little of every long delay behind.
    steps *= 3 * _CLOCK_ERROR
    steps += 1.5 * (period + usual_delay)
    return np.flatnonzero(np.diff(times) > steps)


def _check_rate(source: str, rate_hz: float, hint: str) -> None:
    if not MIN_RATE_HZ * (1 - _CLOCK_ERROR) <= rate_hz <= MAX_RATE_HZ * (1 + _CLOCK_ERROR):
        raise CollarError(
            f"{source}: its rate is {rate_hz:.3g} Hz, and raw samples at "
            f"{MIN_RATE_HZ} to {MAX_RATE_HZ} Hz are needed{hint}"
        )


def _check_steady(
    source: str, times: NDArray[np.float64], segments: tuple[slice, ...], rate_hz: float
) -> None:
    for segment in segments:
        marks = times[segment][::_STRETCH]
        rates = _STRETCH / np.diff(marks)
        odd = np.abs(rates / rate_hz - 1) > 0.15
        if odd.sum() > 1:
            raise CollarError(
                f"{source}: its rate changes, from {rates.min():.3g} to {rates.max():.3g} Hz; "
                "split the file where it does"
            )
