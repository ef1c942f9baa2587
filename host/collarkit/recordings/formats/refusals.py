"""Says what a table is that no format reads, and what would read it."""

from pathlib import Path

import numpy as np

from collarkit.errors import CollarError, Option
from collarkit.recordings.cells import is_number, listed, to_number
from collarkit.recordings.clock_times import has_time
from collarkit.recordings.head import Head, Table
from collarkit.recordings.layout import OtherSensor, OtherTable, UnknownTable
from collarkit.recordings.options import ACCEL, GYRO, STANDARD_GRAVITY, ReadOptions

_LABEL = "labels?|behaviou?r|activity|annotation|class"
_LABEL_TIMES = (
    "(start|begin|onset|from)(time)?(s|sec|seconds|ms)?|status|behaviou?rtype|eventtype|confidence"
)
_GRAVITY_FREE = "(motion)?(lin|linear|user|free)acc.*"


def refuse_by_name(head: Head, options: ReadOptions) -> None:
    """Raise CollarError for a table whose headings show that it holds no usable samples."""
    for table in head.tables(least=2):
        if (table.find(_LABEL) and table.find(_LABEL_TIMES)) or _is_coding_sheet(table):
            raise OtherTable(
                f"{head.path} holds labels, not samples", "`collar label` joins the two"
            )
        if options.columns.keys() >= set(ACCEL):
            continue
        if table.find("(eobs)?accelerationsraw"):
            raise CollarError(
                f"{head.path} holds Movebank's bursts, with many samples in a cell and no scale",
                "write a row for each sample, headed time,x,y,z, in g by the tag's calibration",
            )
        if table.find("axis1") and table.find("axis2") and table.find("axis3"):
            raise CollarError(
                f"{head.path} holds epoch counts, not samples", "export the raw data"
            )
        _refuse_other_sensor(head.path, table)


def refuse_sensors(path: Path, table: Table) -> None:
    """Raise CollarError for named values among which there is no acceleration."""
    _refuse_other_sensor(path, table)
    raise UnknownTable(
        f"{path}: no acceleration among {listed(table.names)}",
        "name its axes, as in ",
        Option("columns", dict(zip(ACCEL, "123", strict=True))),
    )


def unknown_table(head: Head) -> UnknownTable:
    table = head.numbers
    if not table:
        return UnknownTable(
            f"{head.path} is not a recording: it has no rows of x, y and z acceleration"
        )
    columns = _likely_columns(table)
    among = f"among {listed(table.names)}" if table.is_headed else "are named"
    rate = () if "t" in columns else (" ", Option("rate_hz", "HZ"))
    return UnknownTable(
        f"{head.path}: no acceleration columns {among}",
        "check which they are and name them, as in ",
        Option("columns", {role: str(column + 1) for role, column in columns.items()}),
        *rate,
    )


def _refuse_other_sensor(path: Path, table: Table) -> None:
    if free := table.find(_GRAVITY_FREE):
        raise OtherSensor(
            f"{path} holds acceleration with gravity removed, which hides posture "
            f"({listed(table.names[column] for column in free[:3])})",
            "export the total acceleration, with gravity",
        )
    other_numbers = len(list(filter(None, table.names))) - len(table.candidates)
    if table.candidates.keys() >= set(GYRO) and other_numbers < len(ACCEL):
        raise OtherSensor(
            f"{path} holds a gyro on its own",
            "give the acceleration too, in the same table or in the folder that the app exported",
        )


def _is_coding_sheet(table: Table) -> bool:
    """Solomon Coder's sheet has a time and then only words."""
    return (
        table.keys[0] == "time"
        and len(table.rows) > 1
        and all(is_number(row[0]) and not any(map(is_number, row[1:])) for row in table.rows)
    )


def _likely_columns(table: Table) -> dict[str, int]:
    """A suggestion to check: a rising column, and the three that are most like gravity."""
    rows = [row for row in table.rows if len(row) >= len(table.names)] or [[""] * len(table.names)]
    cells = [row[: len(table.names)] for row in rows]
    numbers = np.array(
        [[to_number(cell.replace(",", ".")) for cell in row] for row in cells], float
    )
    numbers = numbers.clip(-1e30, 1e30)
    rising = (np.diff(numbers, axis=0) >= 0).all(axis=0) & (numbers[-1] > numbers[0])
    clocks = [n for n, cell in enumerate(cells[0]) if has_time(cell)]
    times = [*clocks, *np.flatnonzero(rising).tolist()][:1]

    def unlikeness(first: int) -> float:
        size = np.median(np.linalg.norm(numbers[:, first : first + 3], axis=1))
        if not size > 0 or set(times) & {first, first + 1, first + 2}:
            return np.inf
        return 0 if any(0.7 < size / g < 1.4 for g in (1, STANDARD_GRAVITY)) else 1

    first = min(range(max(1, len(table.names) - 2)), key=unlikeness)
    return dict(zip(["t"], times, strict=False)) | {
        role: first + n for n, role in enumerate(ACCEL)
    }
