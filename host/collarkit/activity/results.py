"""What `read_activity` returns: dogs, their days and bouts, and the tables made of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from collar.features.motion import JERK_UNIT
from collar.journal.sleep import STATES
from collarkit.activity.epochs import Epochs
from collarkit.activity.unusual_days import DayTotals
from collarkit.tables import Table, as_columns, check_table_name

_COLUMNS = {
    "days": [
        "coverage_pct",
        *(f"{state}_hours" for state in STATES),
        "bouts",
        "longest_bout_min",
        "restlessness_per_sleep_hour",
        "stands_out",
    ],
    "bouts": ["start", "end", "duration_min", "restless_min"],
    "behaviours": ["behaviour", "hours"],
    "epochs": ["start_utc", "uptime_s", "state", "n", "jerk_mean", "jerk_max"],
}


class Bout(NamedTuple):
    """A bout of sleep. Its times are local, or None if its boot has no date."""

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
    """Each epoch's length."""
    length_h: float
    """24, unless the clocks changed or the day is undated."""
    hours: dict[str, float]
    """The hours in each state. Time with no record at all counts as `no_data`."""
    behaviour_hours: dict[str, float]
    """The hours of each behaviour, while the collar was worn."""
    bouts: list[Bout] = field(default_factory=list)
    """The bouts of sleep that ended on this day, each with its full length."""
    remarks: list[str] = field(default_factory=list)
    """How it differs from this dog's typical day."""

    def __repr__(self) -> str:
        sleep_h, active_h = self.hours["sleep_like"], self.hours["active"]
        return (
            f"<Day {self.title}: {self.worn_h:.1f} h worn, {sleep_h:.1f} h sleep-like, "
            f"{active_h:.1f} h active>"
        )

    @property
    def worn_h(self) -> float:
        """The hours in which the collar was worn and its sensor worked."""
        return sum(self.hours[state] for state in ("sleep_like", "restless", "rest", "active"))

    @property
    def coverage(self) -> float:
        """`worn_h` as a share of the day."""
        return min(self.worn_h / self.length_h, 1)

    @property
    def longest_bout_min(self) -> int:
        return max((bout.duration_min for bout in self.bouts), default=0)

    @property
    def restlessness(self) -> float:
        """Restless minutes for each hour of sleep."""
        return self.hours["restless"] * 60 / (self.hours["sleep_like"] or 1)

    @property
    def totals(self) -> DayTotals:
        return DayTotals(
            self.worn_h, self.hours["sleep_like"], self.hours["active"], self.restlessness
        )


class Activity(NamedTuple):
    """One dog's days."""

    dog: str
    collars: list[str]
    days: list[Day]
    undated: list[Day]
    lost_minutes: dict[str, int]
    """About how many of its minutes were lost, for each reason."""

    def __repr__(self) -> str:
        parts = [f"{len(self.days)} day(s)"]
        if self.days:
            parts[0] += f" from {self.days[0].title} to {self.days[-1].title}"
        if self.undated:
            parts.append(f"{len(self.undated)} undated")
        return f"<Activity of {self.dog!r}: {', '.join(parts)}>"

    def table(self, name: str = "days") -> Table:
        """Return the columns of `days`, `bouts`, `behaviours` or `epochs`, as in the CSV files.

        Raises CollarError for any other name.
        """
        return Activities([self]).table(name)


class Activities(list[Activity]):
    """A list of dogs."""

    def table(self, name: str = "days") -> Table:
        """Return `Activity.table` for all the dogs together."""
        return as_columns(table_headings(name), table_rows(name, self))


def table_headings(name: str) -> list[str]:
    """Return a table's headings, or raise CollarError if there is no such table."""
    check_table_name(name, _COLUMNS)
    return ["dog", "date", *_COLUMNS[name]]


def table_rows(name: str, activities: Sequence[Activity]) -> Iterator[tuple[Any, ...]]:
    """Yield a table's rows one at a time, since a year has half a million epochs."""
    rows_of = {
        "days": _day_rows,
        "bouts": _bout_rows,
        "behaviours": _behaviour_rows,
        "epochs": _epoch_rows,
    }[name]
    for activity in activities:
        for day in activity.days + activity.undated:
            for row in rows_of(day):
                yield activity.dog, day.title, *row


def _day_rows(day: Day) -> Iterable[Sequence[Any]]:
    yield (
        round(day.coverage * 100, 1),
        *(round(day.hours[state], 3) for state in STATES),
        len(day.bouts),
        day.longest_bout_min,
        round(day.restlessness, 2),
        "; ".join(day.remarks),
    )


def _bout_rows(day: Day) -> Iterable[Sequence[Any]]:
    for start, end, *minutes in day.bouts:
        yield start and start.isoformat(), end and end.isoformat(), *minutes


def _behaviour_rows(day: Day) -> Iterable[Sequence[Any]]:
    return [(label, round(hours, 3)) for label, hours in day.behaviour_hours.items()]


def _epoch_rows(day: Day) -> Iterable[Sequence[Any]]:
    epochs = day.epochs
    starts = [None] * len(epochs)
    if day.date:
        seconds = np.rint(epochs["start"]).astype("datetime64[s]")
        starts = np.datetime_as_string(seconds, timezone="UTC").tolist()
    jerks = (
        np.where(epochs["n"], np.round(epochs[name] / JERK_UNIT, 3), np.array(None)).tolist()
        for name in ("jerk_mean", "jerk_max")
    )
    uptimes = (epochs["end_s"] - epochs["length_s"]).tolist()
    states = np.array(STATES)[epochs["state"]].tolist()
    return zip(starts, uptimes, states, epochs["n"].tolist(), *jerks, strict=True)
