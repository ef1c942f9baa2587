"""How far a window may stray from a label's training windows before it is `unknown`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collar.forest import STRANGE

_WATCHED = ("_level", "_roughness", "load", "spin")
_USUAL = (0.02, 0.98)
_LEAST_RANGE = 24
_ALLOWANCE = 2  # times the strangeness that 99% of the training windows stay under
_LEAST_ALLOWANCE = 1.2  # in ranges, summed over the watched features
_STILL_LEVEL = 128  # 12 mg


def fit_limits(
    values: NDArray[Any], codes: NDArray[np.int64], names: Sequence[str]
) -> list[list[list[int]]]:
    """For each label, the usual range of its movement's strength and roughness.

    Strangeness is the sum of the distances outside those ranges, each in units of its range.
    """
    watched = [column for column, name in enumerate(names) if name.endswith(_WATCHED)]
    limits = []
    for code in range(codes.max() + 1):
        own = values[:, watched][codes == code]
        low, high = np.rint(np.quantile(own, _USUAL, axis=0))
        ranges = high - low + _LEAST_RANGE
        if low[0] < _STILL_LEVEL:
            low[:] = 0  # a dog asleep is stiller than any that was filmed
        strangeness = (np.abs(own - np.clip(own, low, high)) / ranges).sum(axis=1)
        allowed = max(_ALLOWANCE * np.quantile(strangeness, 0.99), _LEAST_ALLOWANCE)
        weights = np.rint(STRANGE / allowed / ranges)
        limits.append(np.column_stack([watched, low, high, weights]).astype(int).tolist())
    return limits
