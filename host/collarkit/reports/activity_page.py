"""The page of sleep and daily activity, for an owner or a vet. Its charts are inline SVG."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from collar.features.motion import JERK_UNIT
from collar.journal.sleep import LONGEST_HOLE_S, STATES
from collarkit.activity import unusual_days
from collarkit.activity.days import DAY_S
from collarkit.activity.epochs import Epochs
from collarkit.activity.results import Activity, Day
from collarkit.activity.states import NO_DATA, RESTLESS, SLEEP_LIKE, stretches
from collarkit.files import ACTIVITY_PAGE, writing
from collarkit.reports.page import render_page

_NIGHT_FROM_H, _NIGHT_TO_H = 20, 8
_TRACE_S = 12 * 3600
_JERK_DECADES = (-2, 1.5)  # the trace spans 0.01 to 32 g/s
_FEWEST_NIGHT_EPOCHS = 300
_SHADED = ("sleep_like", "restless", "not_worn")


class Trace(NamedTuple):
    """Twelve hours, drawn in a box 720 wide and 100 high."""

    title: str
    first_hour: int
    epochs: int
    line: str
    bands: dict[str, str]
    threshold: int
    sleep_h: float
    restless_min: int


def write_activity_page(activities: Sequence[Activity], path: Path) -> None:
    """Write one page for all the dogs. Raises CollarError if `path` holds any other file."""
    page = render_page(
        "activity.html",
        dogs=[_section_values(activity) for activity in activities],
        unusual_days=unusual_days,
        hours=unusual_days.hours_text,
        day_name=_day_name,
        strip=lambda day: _bands(day.epochs["state"], day.clock_s, day.lengths_s),
        jerk_ticks={f"{jerk:g}": _height(np.array(jerk * JERK_UNIT)) for jerk in (0.1, 1, 10)},
    )
    with writing(path, ACTIVITY_PAGE) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _section_values(activity: Activity) -> dict[str, Any]:
    """What the template needs for one dog."""
    days = {day.date: day for day in activity.days if day.date}
    mornings = sorted({when + timedelta(after) for when in days for after in (0, 1)})
    nights = {when: night for when in mornings if (night := _night(days, when))}
    # The page shows the latest night that has enough epochs, or else the one that has most.
    featured = max(
        reversed(nights.values()),
        key=lambda night: min(night.epochs, _FEWEST_NIGHT_EPOCHS),
        default=None,
    )
    if days and not featured:
        last = max(days)
        featured = _trace(f"Daytime, {_day_name(last)}", _NIGHT_TO_H, [(days[last], 0)])

    full = [day for day in days.values() if day.worn_h >= unusual_days.FULL_DAY_H]
    counted = full or activity.days + activity.undated
    totals: Counter[str] = Counter()
    behaviours: Counter[str] = Counter()
    for day in counted:
        totals.update(day.hours)
        behaviours.update(day.behaviour_hours)
    day_count = len(full) or 1
    months = groupby(reversed(days.items()), lambda item: f"{item[0]:%B %Y}")
    return {
        **activity._asdict(),
        "full_days": len(full),
        "hours": {state: total / day_count for state, total in totals.items()},
        "restlessness": totals["restless"] * 60 / (totals["sleep_like"] or 1),
        "longest_bout_h": max(day.longest_bout_min for day in [*counted, *activity.days]) / 60,
        "coverage": _coverage(list(days.values())),
        "behaviours": {label: total / day_count for label, total in behaviours.most_common()},
        "months": [(month, [day for _, day in group]) for month, group in months],
        "nights": nights,
        "featured": featured,
    }


def _coverage(days: list[Day]) -> float | None:
    """The share of the time from the first record to the last that the collar was worn."""
    if not days:
        return None
    span_h = (days[-1].epochs["end"].max() - days[0].epochs["start"].min()) / 3600
    return float(min(sum(day.worn_h for day in days) / span_h, 1))


def _day_name(when: date, year: bool = False) -> str:
    return f"{when:%a} {when.day} {when:%b}" + (f" {when.year}" if year else "")


def _night(days: dict[date, Day], morning: date) -> Trace | None:
    evening = morning - timedelta(1)
    parts = [
        (days[when], shift) for when, shift in ((evening, 0), (morning, DAY_S)) if when in days
    ]
    return _trace(f"Night of {_day_name(evening)} to {_day_name(morning)}", _NIGHT_FROM_H, parts)


def _trace(title: str, first_hour: int, days: list[tuple[Day, int]]) -> Trace | None:
    clock_s = np.concatenate([day.clock_s + shift_s for day, shift_s in days]) - first_hour * 3600
    epochs: Epochs = np.concatenate([day.epochs for day, _ in days])
    shown = (clock_s >= 0) & (clock_s < _TRACE_S) & (epochs["state"] != NO_DATA)
    if not shown.any():
        return None
    epochs, clock_s = epochs[shown], clock_s[shown]
    states, lengths_s = epochs["state"], epochs["end"] - epochs["start"]
    x, y = np.rint(clock_s / 60).astype(int), _height(epochs["jerk_mean"])
    line = []
    for run in stretches(np.zeros(len(x)), _holes(clock_s, lengths_s)):
        steps = np.column_stack([np.diff(x[run]), np.diff(y[run])]).ravel().tolist()
        line.append(f"M{x[run.start]} {y[run.start]}l{' '.join(map(str, steps))} 1 0")
    bands = _bands(states, clock_s, lengths_s)
    return Trace(
        title,
        first_hour,
        len(epochs),
        "".join(line),
        {name: path for name, path in bands.items() if name in _SHADED},
        int(_height(epochs["rest_jerk"][-1])),
        float(lengths_s[states == SLEEP_LIKE].sum() / 3600),
        int(np.count_nonzero(states == RESTLESS)),
    )


def _height(jerk: NDArray[Any]) -> NDArray[np.int64]:
    low, high = _JERK_DECADES
    decades = np.log10(np.maximum(jerk, 1) / JERK_UNIT).clip(low, high)
    return np.asarray(np.rint(100 * (high - decades) / (high - low)), np.int64)


def _holes(clock_s: NDArray[np.float64], lengths_s: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Mark each epoch that comes after a hole in the record or a change of the clocks."""
    return np.append(True, abs(np.diff(clock_s) - lengths_s[:-1]) > LONGEST_HOLE_S)


def _bands(
    states: NDArray[np.uint8], clock_s: NDArray[np.float64], lengths_s: NDArray[np.float64]
) -> dict[str, str]:
    """For each state, a path of horizontal strokes, in minutes."""
    starts, ends = (np.rint(s / 60).astype(int).tolist() for s in (clock_s, clock_s + lengths_s))
    strokes = defaultdict(list)
    for run in stretches(states, _holes(clock_s, lengths_s)):
        if states[run.start] != NO_DATA:
            strokes[STATES[states[run.start]]].append(
                f"M{starts[run.start]} 50H{ends[run.stop - 1]}"
            )
    return {state: "".join(parts) for state, parts in strokes.items()}
