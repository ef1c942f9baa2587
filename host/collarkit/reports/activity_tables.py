"""The activity report's tables, as rows and as CSV files."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from collar.journal.sleep import JERK_UNIT, STATES
from collarkit.activity.days import Activity, Day
from collarkit.files import OutputKind, writing
from collarkit.text import spreadsheet_cell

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


def tables(activities: Sequence[Activity]) -> dict[str, list[dict[str, Any]]]:
    """The days, bouts and behaviours, each as a list of rows."""
    return {
        name: [dict(zip(_header(name), row, strict=True)) for row in _rows(name, activities)]
        for name in ("days", "bouts", "behaviours")
    }


def table_outputs(folder: Path, epochs: bool = False) -> dict[Path, OutputKind]:
    """The files that `write_tables` writes. An earlier one is known by its headings."""
    return {
        folder / f"{name}.csv": OutputKind(
            f"a table of {name}", ",".join(_header(name)).encode() + rb"\r\n"
        )
        for name in _COLUMNS
        if epochs or name != "epochs"
    }


def write_tables(activities: Sequence[Activity], folder: Path, epochs: bool = False) -> list[Path]:
    """Write the tables as CSV and return their paths.

    Raises CollarError, and writes none, if someone else's file has one of the names.
    """
    outputs = table_outputs(folder, epochs)
    with ExitStack() as all_written:
        for path, kind in outputs.items():
            temporary = all_written.enter_context(writing(path, kind))
            with temporary.open("w", encoding="utf-8", newline="") as file:
                writer = csv.writer(file)
                writer.writerow(_header(path.stem))
                for row in _rows(path.stem, activities):
                    writer.writerow(spreadsheet_cell(c) if isinstance(c, str) else c for c in row)
    return list(outputs)


def _header(table: str) -> list[str]:
    return ["dog", "date", *_COLUMNS[table]]


def _rows(table: str, activities: Sequence[Activity]) -> Iterator[tuple[Any, ...]]:
    rows_of = {"days": _day, "bouts": _bouts, "behaviours": _behaviours, "epochs": _epochs}[table]
    for activity in activities:
        for day in activity.days + activity.undated:
            for row in rows_of(day):
                yield activity.dog, day.title, *row


def _day(day: Day) -> Iterable[Sequence[Any]]:
    yield (
        round(day.coverage * 100, 1),
        *(round(day.hours[state], 3) for state in STATES),
        len(day.bouts),
        day.longest_bout_min,
        round(day.restlessness, 2),
        "; ".join(day.remarks),
    )


def _bouts(day: Day) -> Iterable[Sequence[Any]]:
    for start, end, *minutes in day.bouts:
        yield start and start.isoformat(), end and end.isoformat(), *minutes


def _behaviours(day: Day) -> Iterable[Sequence[Any]]:
    return [(label, round(hours, 3)) for label, hours in day.behaviour_hours.items()]


def _epochs(day: Day) -> Iterable[Sequence[Any]]:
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
