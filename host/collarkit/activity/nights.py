"""Each night's breathing rate."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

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
        epochs = day.epochs[day.clock_s < NIGHT_TO_H * 3600]
        if eve := by_date.get(when - timedelta(1)):
            epochs = np.append(eve.epochs[eve.clock_s >= NIGHT_FROM_H * 3600], epochs)
        rates = epochs["breaths_per_min"]
        rates = rates[np.isin(epochs["state"], (REST, SLEEP_LIKE)) & (rates > 0)]
        if len(rates) >= FEWEST_BREATHING_MINUTES:
            day.breathing = Breathing(float(np.median(rates)), len(rates))


def breathed_fast(day: Day) -> bool:
    """Whether the rate was over FAST_BREATHS_PER_MIN for most of the night that ended on `day`."""
    return bool(day.breathing and day.breathing.per_min > FAST_BREATHS_PER_MIN)
