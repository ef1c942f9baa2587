"""Finds the days that differ from a dog's own typical day."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

FULL_DAY_H = 18
"""A day needs this many hours of wear to be compared or averaged."""
BASELINE_DAYS = 28
"""A day is compared with this many full days."""
FEWEST_BASELINE_DAYS = 5
_DEVIATIONS = 3 * 1.4826  # three standard deviations, estimated from the median deviation


class DayTotals(NamedTuple):
    """The figures by which days are compared."""

    worn_h: float
    sleep_h: float
    active_h: float
    restlessness: float


# However regular the dog, a smaller difference than these is not worth an owner's worry.
_SMALLEST_MARGIN = np.array(DayTotals(0, 1.5, 1, 1.5))


def remarks(days: Sequence[DayTotals]) -> list[list[str]]:
    """Return, for each day in order, sentences on how it differs from the full days before it.

    The first days have too few before them, and are compared with those that follow too.
    """
    values = np.array(days)
    full = np.flatnonzero(values[:, 0] >= FULL_DAY_H)
    found: list[list[str]] = [[] for _ in days]
    if len(full) > FEWEST_BASELINE_DAYS:
        for position, index in enumerate(full.tolist()):
            others = values[
                np.delete(full, position)[max(position - BASELINE_DAYS, 0) :][:BASELINE_DAYS]
            ]
            typical = np.median(others, axis=0)
            margin = np.maximum(
                _DEVIATIONS * np.median(abs(others - typical), axis=0), _SMALLEST_MARGIN
            )
            found[index] = _compare(days[index], DayTotals(*typical), DayTotals(*margin))
    return found


def hours_text(hours: float) -> str:
    """Write hours as "7 h 05 min"."""
    full_hours, minutes = divmod(round(hours * 60), 60)
    return f"{full_hours} h {minutes:02d} min" if full_hours else f"{minutes} min"


def _compare(day: DayTotals, typical: DayTotals, margin: DayTotals) -> list[str]:
    found = []
    # A day with less wear than usual may have less of anything, and one with more may have more.
    extra_h = day.worn_h - typical.worn_h
    for name, hours, typical_h, margin_h in (
        ("sleep", day.sleep_h, typical.sleep_h, margin.sleep_h),
        ("activity", day.active_h, typical.active_h, margin.active_h),
    ):
        if not min(extra_h, 0) - margin_h <= hours - typical_h <= max(extra_h, 0) + margin_h:
            found.append(
                f"{'more' if hours > typical_h else 'less'} {name}: "
                f"{hours_text(hours)}, usually {hours_text(typical_h)}"
            )
    if day.sleep_h >= 1 and day.restlessness > typical.restlessness + margin.restlessness:
        found.append(
            f"more restless: {day.restlessness:.1f} min an hour of sleep, "
            f"usually {typical.restlessness:.1f}"
        )
    return found
