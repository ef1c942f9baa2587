"""Adds a dog's epochs up into days and bouts."""

import sqlite3
from collections import Counter
from datetime import date, datetime, timedelta, timezone, tzinfo
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from collar.journal.sleep import STATES
from collarkit.activity.database import open_database, transaction
from collarkit.activity.epochs import Epochs
from collarkit.activity.history import History, read_histories
from collarkit.activity.results import Activities, Activity, Bout, Day
from collarkit.activity.states import RESTLESS, bouts_of, is_worn, stretches
from collarkit.activity.unusual_days import remarks
from collarkit.activity.zones import Offsets, local_offsets, named_zone
from collarkit.errors import CollarError
from collarkit.progress import Progress, silent
from collarkit.recordings.cells import name_key

DAY_S = 86400
_DAY_ZERO = date(1970, 1, 1)


def read_activity(
    path: str | Path,
    dog: str | None = None,
    first: date = date.min,
    last: date = date.max,
    zone: str | tzinfo | None = None,
    progress: Progress = silent,
) -> Activities:
    """Return a list of every dog in the database at `path`, or of those called `dog`.

    Each has its days from `first` to `last`. They follow `zone`, such as "Europe/Helsinki", or
    else the hosts that synced the collar. Raises CollarError if the file cannot be read or
    nothing matches.
    """
    path = Path(path)
    if isinstance(zone, str):
        zone = named_zone(zone)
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
    found = Activities(each for each in activities if each.days or each.undated)
    if not found:
        raise CollarError(f"{path} has nothing on those days; leave out the dates to see it all")
    return found


def _activity(database: sqlite3.Connection, history: History, zone: tzinfo | None) -> Activity:
    undated = np.isnan(history.epochs["start"])
    days = []
    if not undated.all():
        offsets = local_offsets(history.zones, zone)
        days = _dated_days(database, history.epochs[~undated], offsets)
        for day, found in zip(days, remarks([day.totals for day in days]), strict=True):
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
    for run in bouts_of(epochs["state"], epochs["after_break"]):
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
        for run in bouts_of(own["state"], own["after_break"]):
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
    """Add up the labels while the collar was worn. It also gives labels on a table."""
    worn = is_worn(epochs["state"])
    seconds: Counter[str] = Counter()
    for run in stretches(np.where(worn, epochs["boot"], 0), epochs["after_break"]):
        if worn[run.start]:
            first, last = epochs[run.start], epochs[run.stop - 1]
            rows = database.execute(
                """SELECT label, sum(seconds) FROM behaviours
                   WHERE boot = ? AND end_s BETWEEN ? AND ? AND NOT is_event GROUP BY label""",
                (int(first["boot"]), int(first["end_s"]), int(last["end_s"])),
            )
            seconds.update(dict(rows.fetchall()))
    return {label: total / 3600 for label, total in seconds.most_common()}
