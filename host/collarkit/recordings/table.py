"""Reads one file into the samples of each of its dogs and runs."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from collarkit.errors import CollarError
from collarkit.recordings.layout import HEAD_LINES, Layout, find_layout
from collarkit.recordings.options import ReadOptions
from collarkit.recordings.recording import UNLABELLED
from collarkit.recordings.rows import Rows, count_lines, is_cut_short
from collarkit.recordings.runs import Run, Runs
from collarkit.recordings.samples import Samples
from collarkit.recordings.streams import read_blocks
from collarkit.recordings.timing import even_timing, stamped_timing
from collarkit.recordings.units import convert_units

_USUAL_TIME_UNIT = {"collarkit": "s", "DogMoveData": "s", "Edge Impulse": "ms"}
_PARSERS = min(4, os.cpu_count() or 1)


def read_table(
    path: Path, options: ReadOptions, dtype: DTypeLike, on_read: Callable[[int], None]
) -> Iterator[Samples]:
    with closing(read_blocks(path, options.encoding, on_read)) as blocks:
        *head, rest = next(blocks, b"").split(b"\n", HEAD_LINES)
        lines = [line.decode(errors="replace").rstrip("\r") for line in head or [rest]]
        layout = find_layout(path, lines, options)
        body = b"\n".join([*head[layout.header_lines :], rest]) if head else b""
        runs = Runs(layout, options, dtype)
        for rows in _parsed(path, layout, chain([body], blocks)):
            runs.add(rows)
    _check_found(path, runs, options)
    dogs, numbers = (*runs.dogs.all(), ""), (*runs.runs.all(), "")
    for dog, number in list(runs.found):
        run = runs.found.pop((dog, number))
        names = dogs[dog], numbers[number], runs.labels.all()
        yield _samples(path, run, layout, options, dtype, *names)


def _parsed(path: Path, layout: Layout, blocks: Iterator[bytes]) -> Iterator[Rows]:
    """Parse a few blocks at once, while the next is being unpacked."""
    line, before = layout.header_lines + 1, b""
    parsing: deque[Future[Rows]] = deque()
    with ThreadPoolExecutor(_PARSERS) as pool:
        for block in filter(None, blocks):
            if block.endswith(b"\n") or not is_cut_short(block, before, layout):
                parsing.append(pool.submit(Rows, path, layout, block, line))
            line, before = line + count_lines(block), block
            if len(parsing) > _PARSERS:
                yield parsing.popleft().result()
        while parsing:
            yield parsing.popleft().result()


def _check_found(path: Path, runs: Runs, options: ReadOptions) -> None:
    if not runs.found and not (runs.dogs.all() and options.dog) and not options.run:
        raise CollarError(f"{path} has headings but no samples")
    if runs.dogs.all() and any(dog == UNLABELLED for dog, _ in runs.found):
        raise CollarError(f"{path} names the dog on some lines only; fill in the first ones")


def _samples(
    path: Path,
    run: Run,
    layout: Layout,
    options: ReadOptions,
    dtype: DTypeLike,
    dog: str,
    number: str,
    labels: tuple[str, ...],
) -> Samples:
    which = ", ".join(f"{kind} {name}" for kind, name in (("dog", dog), ("run", number)) if name)
    source = f"{path} ({which})" if which else str(path)
    values = np.frombuffer(run.values, dtype).reshape(-1, len(layout.axes))
    if "t" not in layout.columns:
        timing = even_timing(source, len(values), layout.rate_hz or options.rate_hz)
    elif layout.clock_times:
        timing = stamped_timing(source, np.frombuffer(run.stamps), "s")._replace(unit="date-time")
    else:
        stated, usual = layout.stated_units.get("t"), _USUAL_TIME_UNIT.get(layout.format)
        timing = stamped_timing(
            source, np.frombuffer(run.stamps), stated, usual, options.time_unit
        )
    accel_unit, gyro_unit = convert_units(source, values, timing, layout, options)
    codes = np.frombuffer(run.label_codes, np.int16)
    # A run's names are those that it uses, in alphabetical order.
    used = np.zeros(len(labels) + 1, bool)
    used[codes] = True
    names = sorted((labels[code] for code in np.flatnonzero(used[:-1])), key=str.casefold)
    places = {name: place for place, name in enumerate(names)}
    renumbered = np.array([*(places.get(name, 0) for name in labels), UNLABELLED], np.int16)
    return Samples(
        source=source,
        dog=dog,
        run=number,
        values=values,
        times=timing.times,
        segments=timing.segments,
        rate_hz=timing.rate_hz,
        label_codes=renumbered[codes],
        label_names=tuple(names),
        format=layout.format,
        units={"time": timing.unit, "acceleration": accel_unit, "gyro": gyro_unit},
        origin=run.origin,
    )
