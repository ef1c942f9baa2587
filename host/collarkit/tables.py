"""Results as tables that pandas and polars take in one call, with no need for either here."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from collarkit.errors import CollarError

Table = dict[str, list[Any]]
"""Columns by name, for `pandas.DataFrame(table)`."""


def as_columns(headings: Collection[str], rows: Iterable[Sequence[Any]]) -> Table:
    """Turn rows into columns. A table with no rows still has its headings."""
    columns = list(zip(*rows, strict=True)) or [()] * len(headings)
    return {heading: list(column) for heading, column in zip(headings, columns, strict=True)}


def check_table_name(name: str, known: Collection[str]) -> None:
    """Raise CollarError unless `name` is one of the `known` tables."""
    if name not in known:
        raise CollarError(f"there is no table called {name!r}", f"choose from {', '.join(known)}")
