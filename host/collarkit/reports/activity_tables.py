"""The activity report's tables, as rows and as CSV files."""

import csv
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from collarkit.activity.results import Activity, table_headings, table_rows
from collarkit.files import OutputKind, writing
from collarkit.text import spreadsheet_cell

_SUMMARIES = ("days", "bouts", "behaviours")


def tables(activities: Sequence[Activity]) -> dict[str, list[dict[str, Any]]]:
    """The days, bouts and behaviours, each as a list of rows."""
    return {
        name: [
            dict(zip(table_headings(name), row, strict=True))
            for row in table_rows(name, activities)
        ]
        for name in _SUMMARIES
    }


def table_outputs(folder: Path, epochs: bool = False) -> dict[Path, OutputKind]:
    """The files that `write_tables` writes. An earlier one is known by its headings."""
    return {
        folder / f"{name}.csv": OutputKind(
            f"a table of {name}", ",".join(table_headings(name)).encode() + rb"\r\n"
        )
        for name in ((*_SUMMARIES, "epochs") if epochs else _SUMMARIES)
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
                writer.writerow(table_headings(path.stem))
                for row in table_rows(path.stem, activities):
                    writer.writerow(spreadsheet_cell(c) if isinstance(c, str) else c for c in row)
    return list(outputs)
