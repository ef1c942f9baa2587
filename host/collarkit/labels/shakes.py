"""Finds shakes of the collar: short bursts far stronger than what goes on around them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from collarkit.recordings.samples import Samples

_POSTURE_S = 0.5
_ENVELOPE_S = 0.3
_SURROUNDINGS_S = 21
_PAUSE_S = 0.3
_LENGTH_S = (0.45, 10)
_LEAST_G = 0.9
_CONTRAST = 2


class Shake(NamedTuple):
    start: float
    end: float


def find_shakes(samples: Samples) -> list[Shake]:
    from scipy.ndimage import median_filter  # SciPy is slow to import.

    rate, times = samples.rate_hz, samples.times
    motion = _motion(samples)
    # A median, so that a single knock against the collar does not count.
    envelope = median_filter(motion, round(_ENVELOPE_S * rate) | 1)
    second = round(rate)
    surroundings = median_filter(envelope[::second], _SURROUNDINGS_S, mode="reflect")
    threshold = np.maximum(_LEAST_G, _CONTRAST * surroundings).repeat(second)[: len(envelope)]
    strong = np.flatnonzero(envelope > threshold)
    bursts = np.split(strong, np.flatnonzero(np.diff(times[strong]) > _PAUSE_S) + 1)
    shakes = []
    for burst in bursts if len(strong) else []:
        peak = envelope[burst].max()
        # A gait just before or after may pass the threshold too, but is much the weaker.
        core = burst[envelope[burst] > peak / 2]
        if _LENGTH_S[0] <= times[core[-1]] - times[core[0]] + 1 / rate <= _LENGTH_S[1]:
            start = _onset(motion, int(core[0]), peak, second)
            shakes.append(Shake(float(times[start]), float(times[core[-1]])))
    return shakes


def _motion(samples: Samples) -> NDArray[np.float64]:
    """The distance from the mean of the moments before, which cannot rise ahead of a shake."""
    from scipy.ndimage import uniform_filter1d

    size = round(_POSTURE_S * samples.rate_hz)
    squares = np.zeros(len(samples.times))
    for axis in samples.values[:, :3].T:
        squares += (
            axis - uniform_filter1d(axis, size, mode="nearest", origin=(size - 1) // 2)
        ) ** 2
    return np.sqrt(squares)


def _onset(motion: NDArray[np.float64], core: int, peak: float, second: int) -> int:
    """Where the burst that is under way at `core` first rose above what came before."""
    before = motion[max(0, core - 2 * second) : max(1, core - second // 2)]
    level = min(max(1.5 * np.percentile(before, 90), 0.05 * peak), 0.8 * peak)
    first = max(0, core - 3 * second // 4)
    above = first + np.flatnonzero(motion[first : core + second // 4 + 1] > level)
    if not len(above):
        return core
    # Within a shake, motion dips at each turn, but only for an instant.
    lulls = np.flatnonzero(np.diff(above) > max(2, second // 12))
    lulls = lulls[above[lulls] < core]
    return int(above[lulls[-1] + 1 if len(lulls) else 0])
