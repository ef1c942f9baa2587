"""Finds the days that stand out from a dog's own usual."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

FULL_DAY_H = 18
"""A day needs this many hours of wear to be compared or averaged."""
USUAL_DAYS = 28
FEWEST_USUAL_DAYS = 5
_DEVIATIONS = 3 * 1.4826  # three standard deviations, estimated from the median deviation


class Measures(NamedTuple):
    worn_h: float
    sleep_h: float
    active_h: float
    restlessness: float


# However regular the dog, a smaller difference than these is not worth an owner's worry.
_LEAST = np.array(Measures(0, 1.5, 1, 1.5))


def remarks(days: Sequence[Measures]) -> list[list[str]]:
    """For each day, in order, how it differs from the full days before it (or else just after)."""
    values = np.array(days)
    full = np.flatnonzero(values[:, 0] >= FULL_DAY_H)
    found: list[list[str]] = [[] for _ in days]
    if len(full) > FEWEST_USUAL_DAYS:
        for position, index in enumerate(full.tolist()):
            others = values[
                np.delete(full, position)[max(position - USUAL_DAYS, 0) :][:USUAL_DAYS]
            ]
            usual = np.median(others, axis=0)
            margin = np.maximum(_DEVIATIONS * np.median(abs(others - usual), axis=0), _LEAST)
            found[index] = _compare(days[index], Measures(*usual), Measures(*margin))
    return found


def hours_text(hours: float) -> str:
    whole, minutes = divmod(round(hours * 60), 60)
    return f"{whole} h {minutes:02d} min" if whole else f"{minutes} min"


def _compare(day: Measures, usual: Measures, margin: Measures) -> list[str]:
    found = []
    # Hours that the collar missed, or saw for once, could have held anything.
    extra_h = day.worn_h - usual.worn_h
    for name, hours, usual_h, margin_h in (
        ("sleep", day.sleep_h, usual.sleep_h, margin.sleep_h),
        ("activity", day.active_h, usual.active_h, margin.active_h),
    ):
        if not min(extra_h, 0) - margin_h <= hours - usual_h <= max(extra_h, 0) + margin_h:
            found.append(
                f"{'more' if hours > usual_h else 'less'} {name}: "
                f"{hours_text(hours)}, usually {hours_text(usual_h)}"
            )
    if day.sleep_h >= 1 and day.restlessness > usual.restlessness + margin.restlessness:
        found.append(
            f"more restless: {day.restlessness:.1f} min an hour of sleep, "
            f"usually {usual.restlessness:.1f}"
        )
    return found
