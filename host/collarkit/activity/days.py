"""Adds a dog's epochs up into days and bouts."""

import sqlite3
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, timezone, tzinfo
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from collar.journal.sleep import STATES
from collarkit.activity.database import open_database, transaction
from collarkit.activity.history import Epochs, History, read_histories
from collarkit.activity.states import RESTLESS, bouts_of, is_worn, stretches
from collarkit.activity.usual import Measures, remarks
from collarkit.activity.zones import Offsets, local_offsets
from collarkit.errors import CollarError
from collarkit.progress import Progress, silent
from collarkit.recordings.cells import name_key

DAY_S = 86400
_DAY_ZERO = date(1970, 1, 1)


class Bout(NamedTuple):
    start: datetime | None
    end: datetime | None
    duration_min: int
    restless_min: int


@dataclass(eq=False)
class Day:
    """A local day, or up to 24 hours of a boot that has no date."""

    date: date | None
    title: str
    epochs: Epochs
    clock_s: NDArray[np.float64]
    """Each epoch's start, in wall-clock seconds from midnight; if undated, from the boot."""
    lengths_s: NDArray[np.float64]
    length_h: float
    hours: dict[str, float]
    """For each state. Time with no record at all counts as `no_data`."""
    behaviour_hours: dict[str, float]
    """While the collar was worn."""
    bouts: list[Bout] = field(default_factory=list)
    """Those that ended on this day, whole."""
    remarks: list[str] = field(default_factory=list)
    """How it stands out from this dog's usual."""

    @property
    def worn_h(self) -> float:
        return sum(self.hours[state] for state in ("sleep_like", "restless", "rest", "active"))

    @property
    def coverage(self) -> float:
        return min(self.worn_h / self.length_h, 1)

    @property
    def longest_bout_min(self) -> int:
        return max((bout.duration_min for bout in self.bouts), default=0)

    @property
    def restlessness(self) -> float:
        """Restless minutes for each hour of sleep."""
        return self.hours["restless"] * 60 / (self.hours["sleep_like"] or 1)

    @property
    def measures(self) -> Measures:
        return Measures(
            self.worn_h, self.hours["sleep_like"], self.hours["active"], self.restlessness
        )


class Activity(NamedTuple):
    dog: str
    collars: list[str]
    days: list[Day]
    undated: list[Day]
    lost_minutes: dict[str, int]
    """About how many of its minutes were lost, for each reason."""


def read_activity(
    path: Path,
    dog: str | None = None,
    first: date = date.min,
    last: date = date.max,
    zone: tzinfo | None = None,
    progress: Progress = silent,
) -> list[Activity]:
    """Every dog's days, or one dog's, from `first` to `last`."""
    with open_database(path, create=False) as database, transaction(database, writing=False):
        histories = read_histories(database, progress)
        if not histories:
            raise CollarError(
                f"{path} holds no whole minute yet; sync a collar that has run longer"
            )
        chosen = [
            history
            for history in histories
            if dog is None or name_key(dog) in (name_key(history.dog), name_key(history.name))
        ]
        if not chosen:
            names = ", ".join(history.dog for history in histories)
            raise CollarError(f"{path} has no dog called {dog!r}; it has {names}")
        activities: list[Activity] = []
        for history in chosen:
            progress("adding up days", len(activities), len(chosen))
            activities.append(_activity(database, history, zone))
    for activity in activities:
        activity.days[:] = [day for day in activity.days if day.date and first <= day.date <= last]
        if (first, last) != (date.min, date.max):
            activity.undated.clear()
    activities = [activity for activity in activities if activity.days or activity.undated]
    if not activities:
        raise CollarError(f"{path} has nothing on those days; leave out the dates to see it all")
    return activities


def _activity(database: sqlite3.Connection, history: History, zone: tzinfo | None) -> Activity:
    undated = np.isnan(history.epochs["start"])
    days = []
    if not undated.all():
        offsets = local_offsets(history.zones, zone)
        days = _dated_days(database, history.epochs[~undated], offsets)
        for day, found in zip(days, remarks([day.measures for day in days]), strict=True):
            day.remarks = found
    others = _undated_days(database, history.epochs[undated])
    return Activity(history.dog, history.collars, days, others, dict(history.lost_minutes))


def _dated_days(database: sqlite3.Connection, epochs: Epochs, offsets: Offsets) -> list[Day]:
    offset_s = offsets(epochs["start"])
    numbers, clock_s = np.divmod(epochs["start"] + offset_s, DAY_S)
    lengths_s = epochs["end"] - epochs["start"]
    order = np.argsort(numbers, kind="stable")
    days = {}
    for run in stretches(numbers[order]):
        own = order[run]
        number = int(numbers[own[0]])
        # The day that the clocks change has 23 or 25 hours.
        midnights = np.array([number, number + 1.0]) * DAY_S - offset_s[own[[0, -1]]]
        length_h = 24 - np.diff(offsets(midnights - [0, 1]))[0] / 3600
        when = _DAY_ZERO + timedelta(number)
        days[number] = _day(
            database, when, str(when), epochs[own], clock_s[own], lengths_s[own], float(length_h)
        )
    for run in bouts_of(epochs["state"], epochs["apart"]):
        last = run.stop - 1
        start, end = (
            datetime.fromtimestamp(round(unix_s), timezone(timedelta(seconds=int(offset))))
            for unix_s, offset in (
                (epochs["start"][run.start], offset_s[run.start]),
                (epochs["end"][last], offset_s[last]),
            )
        )
        days[int(numbers[last])].bouts.append(_bout(start, end, epochs[run], lengths_s[run]))
    return list(days.values())


def _undated_days(database: sqlite3.Connection, epochs: Epochs) -> list[Day]:
    days: list[Day] = []
    for count, boot in enumerate(stretches(epochs["boot"]), 1):
        own = epochs[boot]
        lengths_s = own["length_s"].astype(float)
        numbers, clock_s = np.divmod(own["end_s"] - lengths_s, DAY_S)
        by_number = {}
        for run in stretches(numbers):
            number = numbers[run.start]
            title = f"undated {count}" + (f", day {number + 1:.0f}" if numbers[-1] else "")
            length_h = float(clock_s[run][-1] + lengths_s[run][-1] - clock_s[run][0]) / 3600
            by_number[number] = _day(
                database, None, title, own[run], clock_s[run], lengths_s[run], length_h
            )
        for run in bouts_of(own["state"], own["apart"]):
            by_number[numbers[run][-1]].bouts.append(_bout(None, None, own[run], lengths_s[run]))
        days += by_number.values()
    return days


def _bout(
    start: datetime | None, end: datetime | None, epochs: Epochs, lengths_s: NDArray[np.float64]
) -> Bout:
    restless = int(np.count_nonzero(epochs["state"] == RESTLESS))
    return Bout(start, end, round(lengths_s.sum() / 60), restless)


def _day(
    database: sqlite3.Connection,
    when: date | None,
    title: str,
    epochs: Epochs,
    clock_s: NDArray[np.float64],
    lengths_s: NDArray[np.float64],
    length_h: float,
) -> Day:
    totals = np.bincount(epochs["state"], lengths_s, len(STATES)) / 3600
    hours = dict(zip(STATES, totals.tolist(), strict=True))
    hours["no_data"] = max(hours["no_data"] + length_h - sum(hours.values()), 0)
    behaviours = _behaviour_hours(database, epochs)
    return Day(when, title, epochs, clock_s, lengths_s, length_h, hours, behaviours)


def _behaviour_hours(database: sqlite3.Connection, epochs: Epochs) -> dict[str, float]:
    """A collar on a table has labels too, so only the stretches that it was worn count."""
    worn = is_worn(epochs["state"])
    seconds: Counter[str] = Counter()
    for run in stretches(np.where(worn, epochs["boot"], 0), epochs["apart"]):
        if worn[run.start]:
            first, last = epochs[run.start], epochs[run.stop - 1]
            rows = database.execute(
                """SELECT label, sum(seconds) FROM behaviours
                   WHERE boot = ? AND end_s BETWEEN ? AND ? GROUP BY label""",
                (int(first["boot"]), int(first["end_s"]), int(last["end_s"])),
            )
            seconds.update(dict(rows.fetchall()))
    return {label: total / 3600 for label, total in seconds.most_common()}
