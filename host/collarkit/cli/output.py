"""Data goes to stdout; progress and messages go to stderr."""

import json
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from collarkit.progress import Progress
from collarkit.text import printable

_PLAIN_PROGRESS_EVERY_S = 2


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def show(line: str = "") -> None:
    print(printable(line), flush=True)


def show_json(result: object) -> None:
    print(json.dumps(result, allow_nan=False), flush=True)


def show_table(rows: Iterable[Sequence[object]]) -> None:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        show("  ".join(map(str.ljust, row, widths)).rstrip())


def progress_display() -> AbstractContextManager[Progress]:
    """Bars in a terminal; elsewhere a plain line now and then, and nothing for quick work."""
    return _bars() if sys.stderr.isatty() else nullcontext(_plain_lines())


def _plain_lines() -> Progress:
    last_shown = time.monotonic()

    def report(task: str, done: float, total: float) -> None:
        nonlocal last_shown
        if time.monotonic() - last_shown >= _PLAIN_PROGRESS_EVERY_S:
            last_shown = time.monotonic()
            say(f"{task}: {done / (total or 1):.0%}")

    return report


@contextmanager
def _bars() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    tasks: dict[str, progress.TaskID] = {}
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bars:

        def report(task: str, done: float, total: float) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(printable(task))
            bars.update(tasks[task], completed=done, total=total, visible=done < total)

        yield report
