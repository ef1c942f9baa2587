"""The monitor's view in a terminal."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import cycle

from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from collarkit.cli.ports import Outcome, describe_event
from collarkit.text import printable

_COLOURS = ("#56b4e9", "#009e73", "#e69f00", "#cc79a7", "#f0e442", "#d55e00", "#0072b2", "#b19cd9")
_LONGEST_TIMELINE = 300
_EVENTS_SHOWN = 3


class LiveView:
    def __init__(self, heading: str) -> None:
        self._heading = heading
        self._note = ""
        self._confidence = 0.0
        self._timeline: deque[str | None] = deque(maxlen=_LONGEST_TIMELINE)
        self._seconds: Counter[str] = Counter()
        self._colours = {"unknown": "grey50"}
        self._palette = cycle(_COLOURS)
        self._label = ""
        self._events: deque[Text] = deque(maxlen=_EVENTS_SHOWN)
        self._event_counts: Counter[str] = Counter()

    def add(self, event: Outcome) -> None:
        if event["kind"] == "label":
            self._label, self._confidence = printable(event["label"]), event["confidence"]
            self._give_colour(self._label)
            self._timeline.append(self._label)
            self._seconds[self._label] += 1
            return
        if event["kind"] == "event":
            label = printable(event["label"])
            self._give_colour(label)
            self._event_counts[label] += 1
            line = f"{printable(describe_event(event))} ({self._event_counts[label]} so far)"
            self._events.append(Text(line, self._colours[label]))
            return
        self._note = printable(describe_event(event))
        if event["kind"] in ("gap", "fault", "start"):
            self._label = ""
            self._timeline.append(None)

    def _give_colour(self, label: str) -> None:
        if label not in self._colours:
            self._colours[label] = next(self._palette)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        now = Text("waiting for a label", "dim")
        if self._label:
            now = Text(self._label, f"bold {self._colours[self._label]}")
            now.append(f"  {self._confidence:.0%} sure", "not bold default")
        timeline = Text()
        for label in list(self._timeline)[-(options.max_width - 4) :]:
            timeline.append("█", self._colours[label]) if label else timeline.append("·", "dim")
        totals = Table.grid(padding=(0, 2))
        whole = self._seconds.total()
        for label, seconds in self._seconds.most_common():
            colour = self._colours[label]
            bar = ProgressBar(whole, seconds, 30, complete_style=colour, finished_style=colour)
            time = str(timedelta(seconds=seconds))
            totals.add_row(Text(label, colour), bar, time, f"{seconds / whole:4.0%}")
        note = [Text(self._note, "yellow")] if self._note else []
        events = [Text(), *self._events] if self._events else []
        body = Group(now, "", timeline, "", totals, *events, *note)
        yield Panel(body, title=Text(printable(self._heading)), title_align="left")


@contextmanager
def live_view(heading: str) -> Iterator[Callable[[Outcome], None]]:
    view = LiveView(heading)
    with Live(view, auto_refresh=False) as live:

        def display(event: Outcome) -> None:
            view.add(event)
            live.refresh()

        live.refresh()
        yield display
