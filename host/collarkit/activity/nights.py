"""Each night's breathing rate."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from collarkit.activity.day import Breathing, Day
from collarkit.activity.states import REST, SLEEP_LIKE

NIGHT_FROM_H, NIGHT_TO_H = 20, 8
FEWEST_BREATHING_MINUTES = 20
FAST_BREATHS_PER_MIN = 30
"""Vets ask owners of dogs with heart disease to report a sleeping rate that stays over this."""


def add_breathing(days: Sequence[Day]) -> None:
    """Give each dated day the breathing of the night that ended on it."""
    by_date = {day.date: day for day in days if day.date}
    for when, day in by_date.items():
        rates = _rates(day, day.clock_s < NIGHT_TO_H * 3600)
        if eve := by_date.get(when - timedelta(1)):
            rates = np.append(_rates(eve, eve.clock_s >= NIGHT_FROM_H * 3600), rates)
        if len(rates) >= FEWEST_BREATHING_MINUTES:
            day.breathing = Breathing(float(np.median(rates)), len(rates))


def breathed_fast(day: Day) -> bool:
    """Whether the rate was over FAST_BREATHS_PER_MIN for most of the night that ended on `day`."""
    return bool(day.breathing and day.breathing.per_min > FAST_BREATHS_PER_MIN)


def _rates(day: Day, at_night: NDArray[np.bool_]) -> NDArray[np.int32]:
    rates: NDArray[np.int32] = day.epochs["breaths_per_min"]
    states = day.epochs["state"]
    return rates.compress(at_night & ((states == REST) | (states == SLEEP_LIKE)) & (rates > 0))
