"""Finds the rate and the gaps in time stamps, which may be rounded, jittery or bursty."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from collar.frames import RATE_HZ
from collarkit.errors import CollarError, Option
from collarkit.recordings.options import TIME_UNITS
from collarkit.recordings.samples import segments_from

MIN_RATE_HZ = 8
MAX_RATE_HZ = 10_000
# Steps of 1 or 2 could as well be seconds or a row count, so they are not taken for ms.
_MAX_GUESSED_RATE_HZ = 420
_MAX_DURATION_S = 10 * 366 * 86400
# A file may state more units than a user can give.
SECONDS_IN = TIME_UNITS | {"0.1 ms": 1e-4, "min": 60.0, "h": 3600.0}
_CLOCK_ERROR = 0.02
_BLOCK_SAMPLES = 500
"""Samples enough to hold several bursts."""
_STEADY_BLOCK_S = 10
_MAX_BURST_PAUSE_S = 2
_MAX_DELAY_S = 10
_UNIX_SECONDS = (1e9, 4e9)
IGNORE_TIMES = (
    "set its times aside with ",
    Option("columns", {"t": ""}),
    " ",
    Option("rate_hz", "HZ"),
)


class Timing(NamedTuple):
    times: NDArray[np.float64]
    segments: tuple[slice, ...]
    rate_hz: float
    unit: str | None
    first_stamp_s: float = 0.0


def even_timing(source: str, count: int, rate_hz: float | None) -> Timing:
    if rate_hz is None:
        raise CollarError(
            f"{source} has no time column", "give its rate with ", Option("rate_hz", "HZ")
        )
    _check_rate(source, rate_hz)
    return Timing(np.arange(count) / rate_hz, (slice(0, count),), rate_hz, None)


def counted_timing(source: str, counter: NDArray[np.float64], rate_hz: float | None) -> Timing:
    """Times from a counter of samples, which shows the lost ones but not the rate."""
    rate_hz = even_timing(source, 0, rate_hz).rate_hz
    steps = np.diff(counter)
    if (steps < 1).any():
        raise CollarError(f"{source}: its samples' counter does not advance", *IGNORE_TIMES)
    ends = np.append(np.flatnonzero(steps > 1) + 1, len(counter))
    if counter[-1] - counter[0] > _MAX_DURATION_S * rate_hz:
        raise CollarError(f"{source}: its times span over ten years", *IGNORE_TIMES)
    return Timing((counter - counter[0]) / rate_hz, segments_from(ends), rate_hz, None)


def stamped_timing(
    source: str,
    stamps: NDArray[np.float64],
    stated: str | None,
    usual: str | None = None,
    option: str | None = None,
) -> Timing:
    """Turn stamps that never decrease into sampling times, in place.

    Their unit may be `stated` by the file, `usual` for its format, or given as an `option`.
    """
    if not stamps[-1] - stamps[0] > 1e-9:
        raise CollarError(f"{source}: time does not advance", *IGNORE_TIMES)
    _undo_rounding(stamps)
    steps = _measure_steps(stamps)
    unix = _unix_unit(float(stamps[0]), steps)
    unit = stated or unix or _guess_unit(steps)
    if option:  # It serves all the files of a command, so it yields to a file's own unit.
        units = filter(None, (stated, unix, usual, option, unit))
        unit = next((each for each in units if _is_rate(1 / _period(steps, each))), option)
    hint = (
        () if stated or option else ("if its times are not in seconds, give ", Option("time_unit"))
    )
    times, first_s = stamps, float(stamps[0]) * SECONDS_IN[unit]
    times -= times[0]
    times *= SECONDS_IN[unit]
    if times[-1] > _MAX_DURATION_S:
        raise CollarError(
            f"{source}: its times span over ten years", "check them and ", Option("time_unit")
        )
    regular = _is_regular(steps, SECONDS_IN[unit])
    period = _period(steps, unit)
    _check_rate(source, 1 / period, *hint)
    if not regular:
        _check_steady(source, times, period)
    if regular and steps.shortest > 0.75 * steps.usual:
        gaps = np.flatnonzero(np.diff(times) > 1.5 * period)
    else:
        gaps = _even_out(source, times, period)
    np.round(times, 6, out=times)
    firsts, lasts = np.append(0, gaps + 1), np.append(gaps, len(times) - 1)
    covered = (times[lasts] - times[firsts]).sum()
    rate_hz = float(f"{(lasts - firsts).sum() / covered if covered else 1 / period:.6g}")
    _check_rate(source, rate_hz, *hint)
    return Timing(times, segments_from(lasts + 1), rate_hz, unit, first_s)


def _undo_rounding(stamps: NDArray[np.float64]) -> None:
    """Smooth stamps whose last digit is about as coarse as the period, such as 60 Hz in 0.01 s.

    Their steps take two values a digit apart, and unlike lost samples the rarer comes regularly.
    """
    steps = np.diff(stamps)
    values, counts = np.unique(_some(steps).round(5), return_counts=True)
    if len(values) < 2 or np.sort(counts)[-2:].sum() < 0.95 * counts.sum():
        return
    rare, common = values[np.argsort(counts)[-2:]]
    digit = abs(common - rare)
    digits = common / digit
    if not 1 <= round(digits) <= 8 or abs(digits - round(digits)) > 0.01:
        return
    spacings = np.diff(np.flatnonzero(np.abs(steps - rare) < digit / 2))
    if len(spacings) < 4:
        return
    spacing = np.median(spacings)
    if np.mean(np.abs(spacings - spacing) <= 1 + 0.2 * spacing) < 0.9:
        return
    gaps = np.flatnonzero(steps > max(rare, common) + digit / 2)
    for start, stop in pairwise([0, *(gaps + 1), len(stamps)]):
        knots = np.linspace(start, stop - 1, (stop - start) // _BLOCK_SAMPLES + 2).astype(int)
        stamps[start:stop] = np.interp(np.arange(start, stop), knots, stamps[knots])


class _Steps(NamedTuple):
    """The steps from stamp to stamp, in the stamps' own unit."""

    shortest: float
    usual: float
    """The mean of those near the median."""
    usual_share: float
    pauses: int
    """How many are far longer than that."""
    usual_pause: float
    across_bursts: float
    """The mean step from pause to pause."""


def _measure_steps(stamps: NDArray[np.float64]) -> _Steps:
    steps = np.diff(stamps)
    median = np.quantile(_some(steps), 0.5, method="lower")
    near = (steps > 0.5 * median) & (steps < 1.5 * median)
    pauses = np.flatnonzero(steps > 1.5 * median)
    block = min(_BLOCK_SAMPLES, len(steps) // 5 + 1)
    marks = pauses[np.unique(pauses // block, return_index=True)[1]]
    across = np.diff(stamps[marks]) / np.diff(marks) if len(marks) > 1 else steps.mean()
    return _Steps(
        shortest=steps.min(),
        usual=steps.mean(where=near) if near.any() else 0,
        usual_share=near.mean(),
        pauses=len(pauses),
        usual_pause=float(np.median(steps[pauses])) if len(pauses) else 0,
        across_bursts=float(np.median(across)),
    )


def _is_regular(steps: _Steps, unit_s: float) -> bool:
    """Whether the usual step is the sensor's own, rather than the pace of a burst."""
    if steps.pauses < 5 and steps.shortest > 0.5 * steps.usual > 0:
        return True
    if steps.usual_share < 0.9:
        return False
    return (
        steps.pauses < 5
        or steps.across_bursts < 1.25 * steps.usual
        or steps.usual_pause * unit_s > _MAX_BURST_PAUSE_S
        or abs(steps.usual * unit_s * RATE_HZ - 1) < 0.06  # A collar's recording, with losses.
    )


def _period(steps: _Steps, unit: str) -> float:
    """The time from sample to sample in seconds, if the stamps are in `unit`."""
    seconds = SECONDS_IN[unit]
    return max(
        seconds * (steps.usual if _is_regular(steps, seconds) else steps.across_bursts), 1e-12
    )


def _unix_unit(first: float, steps: _Steps) -> str | None:
    for unit, seconds in TIME_UNITS.items():
        if _UNIX_SECONDS[0] < first * seconds < _UNIX_SECONDS[1] and steps.usual * seconds < 3600:
            return unit
    return None


def _guess_unit(steps: _Steps) -> str:
    for unit in TIME_UNITS:
        if 1 / _MAX_GUESSED_RATE_HZ <= _period(steps, unit) <= (1 + _CLOCK_ERROR) / MIN_RATE_HZ:
            return unit
    return "s"


def _some(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Enough for a percentile, drawn so as not to fall in step with any pattern."""
    if len(values) <= 100_000:
        return values
    return values[np.random.default_rng(0).integers(len(values), size=100_000)]


def _even_out(source: str, times: NDArray[np.float64], period: float) -> NDArray[np.intp]:
    """Move late stamps back to when they were sampled, and return the rows that gaps follow.

    A stamp can be late but not early, so each sample was taken at least a period before the
    next. A pause that the samples after it make up for was a delay; any other is a gap.
    """
    ramp = np.arange(len(times)) * (period * (1 - _CLOCK_ERROR))
    sampled = times - ramp
    np.minimum.accumulate(sampled[::-1], out=sampled[::-1])
    sampled += ramp
    delays = np.subtract(times, sampled, out=ramp)
    if delays.max() > _MAX_DELAY_S:
        raise _changing_rate(source, times[delays.argmax()])
    usual_delay = np.percentile(_some(delays), 90)
    del delays, ramp
    steps = np.diff(times)
    np.subtract(sampled, sampled[0], out=times)
    del sampled
    # The allowance for clock error leaves a little of every long delay behind.
    steps *= 3 * _CLOCK_ERROR
    steps += 1.5 * (period + usual_delay)
    return np.flatnonzero(np.diff(times) > steps)


def _is_rate(rate_hz: float) -> bool:
    return MIN_RATE_HZ * (1 - _CLOCK_ERROR) <= rate_hz <= MAX_RATE_HZ * (1 + _CLOCK_ERROR)


def _check_rate(source: str, rate_hz: float, *advice: str | Option) -> None:
    if not _is_rate(rate_hz):
        raise CollarError(
            f"{source}: its rate is {rate_hz:.3g} Hz, and raw samples at "
            f"{MIN_RATE_HZ} to {MAX_RATE_HZ} Hz are needed",
            *advice,
        )


def _check_steady(source: str, times: NDArray[np.float64], period: float) -> None:
    length = round(_STEADY_BLOCK_S / period)
    steps = np.diff(times)
    steps[steps > _MAX_BURST_PAUSE_S] = period
    means = steps[: len(steps) // length * length].reshape(-1, length).mean(axis=1)
    odd = np.abs(means / period - 1) > 0.2
    if odd.sum() > max(1, 0.1 * len(odd)):
        raise _changing_rate(source, times[odd.argmax() * length])


def _changing_rate(source: str, time: float) -> CollarError:
    return CollarError(
        f"{source}: its rate changes (at {time:.0f} s it is unlike elsewhere)",
        "split the file, or ",
        *IGNORE_TIMES,
    )
