"""How well two coders agree, by time, over the time that both labelled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from collarkit.errors import CollarError
from collarkit.labels.spans import Span, timeline


@dataclass(frozen=True)
class Agreement:
    agreement: float
    """The share of `both_s` in which the labels are the same."""
    kappa: float | None
    """Cohen's; None if both gave one and the same label throughout, where it is undefined."""
    confusion: dict[str, dict[str, float]]
    """Seconds, by the first coder's label and then the second's."""
    both_s: float
    only_first_s: float
    only_second_s: float


def compare_coders(first: Sequence[Span], second: Sequence[Span]) -> Agreement:
    """Measure two coders' agreement. Raises CollarError if they labelled no time in common."""
    first, second = timeline(first)[0], timeline(second)[0]
    labels = sorted({span.label for span in [*first, *second]}, key=str.casefold)
    confusion = {label: dict.fromkeys(labels, 0.0) for label in labels}
    for span, other_label in _shared(first, second):
        confusion[span.label][other_label] += span.end - span.start
    both_s = sum(sum(row.values()) for row in confusion.values())
    if not both_s:
        raise CollarError("the two coders labelled no time in common; is it the same video?")
    return Agreement(
        agreement=sum(confusion[label][label] for label in labels) / both_s,
        kappa=cohens_kappa([list(row.values()) for row in confusion.values()]),
        confusion={
            label: {other: round(seconds, 3) for other, seconds in row.items()}
            for label, row in confusion.items()
        },
        both_s=round(both_s, 3),
        only_first_s=abs(round(_seconds(first) - both_s, 3)),
        only_second_s=abs(round(_seconds(second) - both_s, 3)),
    )


def cohens_kappa(confusion: Sequence[Sequence[float]]) -> float | None:
    """Kappa from a square table of amounts, or None where it is undefined.

    scikit-learn has it too, but takes longer to import than the commands that need it take to run.
    """
    total = sum(map(sum, confusion))
    agreed = total * sum(row[at] for at, row in enumerate(confusion))
    by_chance = sum(
        sum(row) * sum(column)
        for row, column in zip(confusion, zip(*confusion, strict=True), strict=True)
    )
    return (
        (agreed - by_chance) / (total * total - by_chance) if by_chance < total * total else None
    )


def agreed_spans(first: Sequence[Span], second: Sequence[Span]) -> list[Span]:
    shared = _shared(timeline(first)[0], timeline(second)[0])
    return [span for span, other_label in shared if span.label == other_label]


def _shared(first: Sequence[Span], second: Sequence[Span]) -> Iterator[tuple[Span, str]]:
    """Each stretch that two timelines cover, under the first's label, and the second's label."""
    i = j = 0
    while i < len(first) and j < len(second):
        a, b = first[i], second[j]
        start, end = max(a.start, b.start), min(a.end, b.end)
        if start < end:
            yield Span(start, end, a.label), b.label
        i, j = (i + 1, j) if a.end < b.end else (i, j + 1)


def _seconds(spans: Sequence[Span]) -> float:
    return sum(span.end - span.start for span in spans)
