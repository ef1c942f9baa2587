"""Reads each dog's epochs from the database, dated and labelled by the collar's rule."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from collar.journal.sleep import LONGEST_HOLE_S, Rule
from collarkit.activity.placement import Boot, place
from collarkit.activity.states import label_epochs, stretches
from collarkit.progress import Progress

Epochs = NDArray[Any]
"""An array of `EPOCH`."""

_STORED = ("boot", "end_s", "length_s", "setup", "n", "jerk_mean", "jerk_max")
EPOCH = np.dtype(
    [(name, "i4") for name in [*_STORED, "rest_jerk"]]
    # Unix times are NaN when undated. `apart` marks a hole before the epoch.
    + [("start", "f8"), ("end", "f8"), ("state", "u1"), ("apart", "?")]
)
_MOST_OVERLAP_S = 120


class History(NamedTuple):
    dog: str
    collars: list[str]
    epochs: Epochs


def read_histories(database: sqlite3.Connection, progress: Progress) -> list[History]:
    setups = {row[0]: row[1:] for row in database.execute("SELECT * FROM setups")}
    by_dog: dict[str, dict[str, Epochs]] = defaultdict(dict)
    collars = database.execute("SELECT DISTINCT collar FROM boots ORDER BY 1").fetchall()
    for done, (collar,) in enumerate(collars):
        progress("reading collars", done, len(collars))
        epochs = _read_collar(database, collar)
        if len(epochs):
            _label(epochs, setups)
            for dog, own in _split_by_dog(epochs, setups).items():
                by_dog[dog or f"collar {collar}"][collar] = own
    return [history for dog in sorted(by_dog) for history in _merge(dog, by_dog[dog])]


def _read_collar(database: sqlite3.Connection, collar: str) -> Epochs:
    boots, parts = [], []
    ids = database.execute("SELECT id FROM boots WHERE collar = ? ORDER BY rank", (collar,))
    for (boot,) in ids.fetchall():
        rows = database.execute(
            f"SELECT {', '.join(_STORED)} FROM epochs WHERE boot = ? ORDER BY end_s", (boot,)
        )
        columns = np.fromiter(chain.from_iterable(rows), np.int32).reshape(-1, len(_STORED)).T
        part = np.zeros(columns.shape[1], EPOCH)
        for name, column in zip(_STORED, columns, strict=True):
            part[name] = column
        readings = database.execute(
            "SELECT uptime_s, unix_s FROM clock_readings WHERE boot = ? ORDER BY 1", (boot,)
        ).fetchall()
        boots.append(Boot(int(part["end_s"].max(initial=0)), np.array(readings, float)))
        parts.append(part)
    place(boots)
    previous_end = np.nan
    for boot, part in zip(boots, parts, strict=True):
        if len(part):
            start_s = part["end_s"] - part["length_s"]
            part["start"], part["end"] = boot.unix_s(start_s), boot.unix_s(part["end_s"])
            part["apart"][0] = not abs(part["start"][0] - previous_end) <= LONGEST_HOLE_S
            part["apart"][1:] = start_s[1:] - part["end_s"][:-1] > LONGEST_HOLE_S
            previous_end = part["end"][-1]
    return np.concatenate(parts)


def _label(epochs: Epochs, setups: dict[int, tuple[Any, ...]]) -> None:
    """Each epoch is judged by the limits that the collar had at the time."""
    features = np.column_stack([epochs["n"], epochs["jerk_mean"], epochs["jerk_max"]])
    rules: list[Rule] = []
    for run in stretches(epochs["setup"], epochs["apart"]):
        limits = setups[epochs["setup"][run.start]][1:]
        if epochs["apart"][run.start]:
            rules.append(Rule(limits))
        rules[-1].limits = limits
        epochs["rest_jerk"][run] = limits[0]
        label_epochs(rules[-1], features[run])
    epochs["state"] = np.frombuffer(b"".join(rule.states for rule in rules), np.uint8)


def _split_by_dog(epochs: Epochs, setups: dict[int, tuple[Any, ...]]) -> dict[str, Epochs]:
    """What a collar recorded before it was first named belongs to the dog it was named for."""
    runs = stretches(epochs["setup"])
    dogs = [setups[epochs["setup"][run.start]][0] for run in runs]
    first_named = next((index for index, dog in enumerate(dogs) if dog), 0)
    dogs[:first_named] = [dogs[first_named]] * first_named
    parts = defaultdict(list)
    for index, (run, dog) in enumerate(zip(runs, dogs, strict=True)):
        epochs["apart"][run.start] |= dog != dogs[index - 1]
        parts[dog].append(epochs[run])
    return {dog: np.concatenate(own) for dog, own in parts.items()}


def _merge(dog: str, by_collar: dict[str, Epochs]) -> Iterator[History]:
    """Collars with one name are one dog, unless they ran at once and would double its hours."""
    epochs = np.concatenate(list(by_collar.values()))
    epochs = epochs[np.argsort(epochs["start"], kind="stable")]
    overlap_s = np.nansum(np.maximum(epochs["end"][:-1] - epochs["start"][1:], 0))
    if len(by_collar) == 1 or overlap_s <= _MOST_OVERLAP_S:
        yield History(dog, list(by_collar), epochs)
    else:
        for collar, own in by_collar.items():
            yield from _merge(f"{dog} (collar {collar})", {collar: own})
