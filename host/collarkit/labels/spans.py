"""Labelled stretches of time, and what can be done to them without a recording."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from collarkit.recordings.cells import name_key
from collarkit.recordings.names import check_present, final_names

SYNC = "sync"
# Subtitle editors leave a frame or two between cues that are meant to touch.
_TOUCHING_S = 0.1


class Span(NamedTuple):
    start: float
    end: float
    """The same as `start` for a point event."""
    label: str

    @property
    def is_sync(self) -> bool:
        return name_key(self.label) == SYNC


class StampedSpan(Span):
    """A span that was drawn on the signal, so its times are in the recording's own stamps."""

    __slots__ = ()


class Entry(NamedTuple):
    """A span, with what else its file says of it."""

    span: Span
    subject: str = ""
    observation: str = ""


def tidy_names(
    coders: Sequence[Sequence[Span]], rename: Mapping[str, str], keep: Sequence[str] = ()
) -> list[list[Span]]:
    """Rename labels ("" drops one), keep only those in `keep` if any, and spell each one way."""
    present = [span.label for spans in coders for span in spans]
    check_present(rename, present, "rename")
    names = final_names(present, rename)
    check_present(keep, names.values(), "behaviours")
    kept = {*map(name_key, keep or names.values()), SYNC} - {""}
    final = {old: new for old, new in names.items() if name_key(new) in kept}
    return [
        [span._replace(label=final[span.label]) for span in spans if span.label in final]
        for spans in coders
    ]


def timeline(spans: Iterable[Span]) -> tuple[list[Span], float]:
    """The spans in which exactly one label holds, and the seconds in which several do."""
    changes = sorted(
        change
        for span in spans
        for change in ((span.start, 1, span.label), (span.end, -1, span.label))
    )
    holding: Counter[str] = Counter()
    bouts: list[Span] = []
    overlap_s = 0.0
    for (start, step, label), (end, _, _) in pairwise(changes):
        holding[label] += step
        if not holding[label]:
            del holding[label]
        if end == start or not holding:
            continue
        if len(holding) > 1:
            overlap_s += end - start
            continue
        [only] = holding
        if bouts and bouts[-1].label == only and start - bouts[-1].end < _TOUCHING_S:
            start = bouts.pop().start
        bouts.append(Span(start, end, only))
    return [span for span in bouts if not span.is_sync], overlap_s
