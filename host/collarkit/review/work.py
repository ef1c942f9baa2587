"""A trainer's work on one recording, and the edits to it. Each edit returns a new `Work`."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple, Self

from collarkit.errors import CollarError
from collarkit.export.model import MAX_NAME_LENGTH
from collarkit.labels.reader import MAX_LABELS
from collarkit.labels.shakes import Shake
from collarkit.labels.spans import SYNC, Span
from collarkit.labels.sync import Alignment, align
from collarkit.recordings.cells import clean_name, name_key, quoted
from collarkit.recordings.runs import NO_LABEL
from collarkit.text import spreadsheet_cell

SHORTEST_S = 0.05
# A model places a bout's edges to about a second, so a shorter rest of one means nothing.
_SHORTEST_REST_S = 1
_SAME_SHAKE_S = 1


class Label(NamedTuple):
    start: float
    """In seconds from the recording's first sample, as is `end`."""
    end: float
    name: str
    follows_video: bool = False
    """It was marked by watching the video, so it moves when the video is lined up anew."""

    @property
    def length(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Work:
    """Each edit raises CollarError, with a sentence for the trainer, if it cannot be made."""

    labels: tuple[Label, ...] = ()
    """In order of time. None overlaps another."""
    behaviours: tuple[str, ...] = ()
    """In the order of their keys."""
    alignment: Alignment = Alignment()  # noqa: RUF009
    dismissed: tuple[Span, ...] = ()
    """Similar stretches that the trainer said are not the behaviour."""

    def with_labels(self, labels: Iterable[Label]) -> Self:
        """Add labels in place of what lies under them. Where they overlap, the shorter wins."""
        added = sorted(labels, key=attrgetter("length"), reverse=True)
        given = dict.fromkeys(label.name for label in sorted(added))
        work = self.with_behaviours(given)
        known = {name_key(name): name for name in work.behaviours}
        spellings = {name: known[name_key(_checked_name(name))] for name in given}
        result = list(self.labels)
        for label in added:
            _paint(result, label._replace(name=spellings[label.name]))
        return replace(work, labels=tuple(result))

    def with_behaviours(self, names: Iterable[str]) -> Self:
        """Add those that are not there yet in any spelling."""
        known = {name_key(name): name for name in self.behaviours}
        for name in map(_checked_name, names):
            known.setdefault(name_key(name), name)
        if len(known) > MAX_LABELS:
            raise CollarError(f"there may be {MAX_LABELS} behaviours at most")
        return replace(self, behaviours=tuple(known.values()))

    def mark(self, start: float, end: float, name: str, follows_video: bool = False) -> Self:
        """Label a stretch. It joins any labels of the same name that it overlaps."""
        _check_length(start, end)
        for label in overlapping(self.labels, start, end):
            if name_key(label.name) == name_key(name):
                start, end = min(start, label.start), max(end, label.end)
        return self.with_labels([Label(start, end, name, follows_video)])

    def move(self, at: float, start: float, end: float) -> Self:
        """Give the label at the time `at` new edges."""
        _check_length(start, end)
        return self.delete(at).with_labels([self.label_at(at)._replace(start=start, end=end)])

    def split(self, at: float) -> Self:
        label = self.label_at(at)
        _check_length(label.start, at)
        _check_length(at, label.end)
        return self.with_labels([label._replace(start=at)])

    def rename(self, at: float, name: str) -> Self:
        return self.with_labels([self.label_at(at)._replace(name=name)])

    def delete(self, at: float) -> Self:
        deleted = self.label_at(at)
        return replace(self, labels=tuple(label for label in self.labels if label != deleted))

    def rename_behaviour(self, name: str, new_name: str) -> Self:
        """Rename all of its labels. If another behaviour has the new name, the two become one."""
        names = [new_name if each == name else each for each in self.behaviours]
        labels = [
            label._replace(name=new_name) if label.name == name else label for label in self.labels
        ]
        return replace(self, labels=(), behaviours=()).with_behaviours(names).with_labels(labels)

    def remove_behaviour(self, name: str) -> Self:
        if any(label.name == name for label in self.labels):
            raise CollarError(f"{quoted(name)} still has labels", "delete or rename them first")
        return replace(self, behaviours=tuple(each for each in self.behaviours if each != name))

    def accept(self, guess: Span) -> Self:
        """Make a guess a label, in place of those under it that are at least half its length."""
        label = Label(*guess)
        under = overlapping(self.labels, label.start, label.end)
        short = [
            each
            for each in under
            if each.length < label.length / 2 and name_key(each.name) != name_key(label.name)
        ]
        return self.mark(*guess).with_labels(short)

    def accept_all(self, bouts: Iterable[Span], events: Iterable[Span]) -> Self:
        """Make guesses labels, with the events on top, but only in time that has none yet."""
        beneath = Work().with_labels(Label(*bout) for bout in bouts)
        whole = beneath.with_labels(Label(*event) for event in events).labels
        pieces = set(Work(whole).with_labels(self.labels).labels) - set(self.labels)
        uncut = {label[:2] for label in whole}
        new = [each for each in pieces if each[:2] in uncut or each.length >= _SHORTEST_REST_S]
        if not new:
            raise CollarError("there is no guess in view for time that has no label yet")
        return self.with_labels(new)

    def dismiss(self, stretch: Span) -> Self:
        return replace(self, dismissed=(*self.dismissed, stretch))

    def pair(self, video_time: float, sensor_time: float, shakes: Sequence[Shake]) -> Self:
        """Say that a shake in the video is this one in the signal, as `collar label` is told."""
        [sensor_time] = align([video_time], shakes, [sensor_time]).sensor_times
        others = [
            (seen, felt)
            for seen, felt in self.pairs
            if min(abs(seen - video_time), abs(felt - sensor_time)) > _SAME_SHAKE_S
        ]
        return self.lined_up([*others, (video_time, sensor_time)])

    def unpair(self, video_time: float) -> Self:
        return self.lined_up([pair for pair in self.pairs if pair[0] != video_time])

    def lined_up(self, pairs: Sequence[tuple[float, float]]) -> Self:
        """With the video placed by these pairs of times, in the video and in the recording."""
        pairs = sorted(pairs)
        video, sensor = [seen for seen, _ in pairs], [felt for _, felt in pairs]
        misfit = CollarError(
            "those shakes are not as far apart in the signal as they are in the video",
            "pick another shake, or remove the earlier pair if that one is wrong",
        )
        if sensor != sorted(sensor):
            raise misfit
        try:
            alignment = align(video, (), sensor) if pairs else Alignment()
        except CollarError:
            raise misfit from None

        def moved(label: Label) -> Label:
            start, end = (alignment.to_sensor(self.alignment.to_video(t)) for t in label[:2])
            return label._replace(start=start, end=end) if label.follows_video else label

        return replace(self, labels=(), alignment=alignment).with_labels(map(moved, self.labels))

    @property
    def pairs(self) -> list[tuple[float, float]]:
        """Each shake that the video is lined up by: its time there, and in the recording."""
        return list(zip(self.alignment.video_times, self.alignment.sensor_times, strict=True))

    def lengths(self) -> dict[str, list[float]]:
        """For each behaviour, the seconds that each of its labels lasts."""
        lengths: dict[str, list[float]] = {name: [] for name in self.behaviours}
        for label in self.labels:
            lengths[label.name].append(label.length)
        return lengths

    def label_at(self, time: float) -> Label:
        index = bisect_right(self.labels, time, key=attrgetter("start")) - 1
        if index < 0 or time >= self.labels[index].end:
            raise CollarError("there is no label at that time")
        return self.labels[index]


def overlapping(labels: Sequence[Label], start: float, end: float) -> Sequence[Label]:
    """Those of a work's labels that share time with the stretch."""
    return labels[_overlap(labels, start, end)]


def _overlap(labels: Sequence[Label], start: float, end: float) -> slice:
    return slice(
        bisect_right(labels, start, key=attrgetter("end")),
        bisect_left(labels, end, key=attrgetter("start")),
    )


def _paint(labels: list[Label], label: Label) -> None:
    """Put `label` among `labels`, to the millisecond, and cut back those that it overlaps."""
    label = label._replace(start=round(label.start, 3), end=round(label.end, 3))
    if label.length <= 0:
        return
    place = _overlap(labels, label.start, label.end)
    before = [each._replace(end=label.start) for each in labels[place][:1]]
    after = [each._replace(start=label.end) for each in labels[place][-1:]]
    labels[place] = [each for each in (*before, label, *after) if each.length > 0]


def _check_length(start: float, end: float) -> None:
    if end - start < SHORTEST_S:
        raise CollarError(f"a label must last at least {SHORTEST_S} s")


def _checked_name(text: str) -> str:
    name = clean_name(text)
    if not name_key(name):
        raise CollarError("a behaviour needs a name")
    if len(name) > MAX_NAME_LENGTH:
        raise CollarError(f"{quoted(name)} is over {MAX_NAME_LENGTH} characters long")
    if name_key(name) in (SYNC, *NO_LABEL):
        raise CollarError(f"{quoted(name)} has a meaning of its own in files", "use another name")
    # Tables spell out control characters, and the name must be the same when it is read back.
    return clean_name(spreadsheet_cell(name))
