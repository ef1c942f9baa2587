"""Which local time a dog's days follow."""

from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from numpy.typing import NDArray

from collarkit.errors import CollarError

Offsets = Callable[[NDArray[np.float64]], NDArray[np.int64]]
"""From Unix times to the seconds that local time is ahead of each."""

_STEP_S = 1800  # clocks change on a whole or half hour


def named_zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise CollarError(
            f"no time zone is called {name!r}; try one like Europe/Helsinki"
        ) from None


def local_offsets(readings: NDArray[np.float64], zone: tzinfo | None = None) -> Offsets:
    """`readings` are rows of a Unix time and the offset that a host gave the collar, in order.

    An offset says nothing of the day that daylight saving began, so this computer's zone is
    used when it fits all of them. Otherwise the dog lives elsewhere, and they are all there is.
    """

    def in_zone(times: NDArray[np.float64]) -> NDArray[np.int64]:
        steps, inverse = np.unique(times // _STEP_S * _STEP_S, return_inverse=True)
        moments = (datetime.fromtimestamp(step, UTC).astimezone(zone) for step in steps.tolist())
        offsets = [(moment.replace(tzinfo=UTC) - moment).total_seconds() for moment in moments]
        return np.array(offsets, np.int64)[inverse]

    def as_given(times: NDArray[np.float64]) -> NDArray[np.int64]:
        latest = np.searchsorted(readings[:, 0], times, "right") - 1
        return np.array(readings[np.maximum(latest, 0), 1], np.int64)

    fits = zone or (in_zone(readings[:, 0]) == readings[:, 1]).all()
    return in_zone if fits else as_given
