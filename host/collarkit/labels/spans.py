"""Labelled stretches of time, and what can be done to them without a recording."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from collarkit.errors import CollarError
from collarkit.recordings.cells import clean_name, listed, name_key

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
    _check_present(rename, present, "--rename")
    new_names = {name_key(old): clean_name(new) for old, new in rename.items()}
    renamed = [new_names.get(name_key(label), label) for label in present]
    _check_present(keep, renamed, "--behaviours")
    kept = {*map(name_key, keep or renamed), SYNC} - {""}
    commonest = {name_key(name): name for name, _ in reversed(Counter(renamed).most_common())}
    final = {
        old: commonest[name_key(new)]
        for old, new in zip(present, renamed, strict=True)
        if name_key(new) in kept
    }
    return [
        [span._replace(label=final[span.label]) for span in spans if span.label in final]
        for spans in coders
    ]


def timeline(spans: Iterable[Span]) -> tuple[list[Span], float]:
    """The stretches in which exactly one label holds, and the seconds in which several do."""
    changes = sorted(
        change
        for span in spans
        for change in ((span.start, 1, span.label), (span.end, -1, span.label))
    )
    holding: Counter[str] = Counter()
    stretches: list[Span] = []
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
        if stretches and stretches[-1].label == only and start - stretches[-1].end < _TOUCHING_S:
            start = stretches.pop().start
        stretches.append(Span(start, end, only))
    return [span for span in stretches if not span.is_sync], overlap_s


def _check_present(wanted: Iterable[str], present: list[str], option: str) -> None:
    keys = set(map(name_key, set(present)))
    if absent := [name for name in wanted if name_key(name) not in keys]:
        raise CollarError(f"{option} names {listed(absent)}, but the labels are {listed(present)}")
