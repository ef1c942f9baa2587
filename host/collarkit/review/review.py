"""One recording under review: what is known of it, the work so far, and its history."""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from collar.inference.pipeline import UNKNOWN
from collarkit.errors import CollarError, Option
from collarkit.export.model import Model
from collarkit.labels.apply import Labelled, label_samples
from collarkit.labels.formats.label_studio import in_seconds
from collarkit.labels.reader import read_labels
from collarkit.labels.shakes import Shake, find_shakes
from collarkit.labels.spans import SYNC, Span, StampedSpan, timeline
from collarkit.labels.sync import align
from collarkit.progress import Progress, silent
from collarkit.recordings.cells import name_key
from collarkit.recordings.folders import find_files
from collarkit.recordings.options import DEFAULT_OPTIONS, ReadOptions
from collarkit.recordings.reader import only_one, read_samples
from collarkit.recordings.recording import UNLABELLED, Recording
from collarkit.recordings.samples import Samples, to_recording
from collarkit.recordings.writer import check_output, write_samples
from collarkit.review.doubts import Doubt, find_doubts
from collarkit.review.envelope import Envelope
from collarkit.review.similar import Match, SimilarityIndex
from collarkit.review.store import TABLE_ENDING, Store, path_beside
from collarkit.review.work import Label, Work
from collarkit.training.bouts import Bout, predict_bouts

_UNDO_STEPS = 500


class Review:
    """Opens a recording with the work that was saved beside it. No input is ever changed.

    New work starts from the file `labels`, which is in the video's time, or else from the
    recording's own labels. Raises CollarError for an input that cannot be read.
    """

    def __init__(
        self,
        recording: Path,
        options: ReadOptions = DEFAULT_OPTIONS,
        *,
        video: Path | None = None,
        model: Model | None = None,
        labels: Path | None = None,
        output: Path | None = None,
        overwrite: bool = False,
        progress: Progress = silent,
    ) -> None:
        self.path, self.video, self.model = recording, video, model
        if video and not video.is_file():
            raise CollarError(f"{video} is not a file")
        self._inputs = [file.path for file in find_files([recording])]
        table = path_beside(recording, TABLE_ENDING, options)
        self._inputs += [path for path in (video, labels) if path]
        self.output = output or path_beside(recording, "labelled.csv", options)
        if self.output.resolve() in (table.resolve(), table.with_suffix(".json").resolve()):
            raise CollarError(f"{self.output} is where the work is kept", "choose another name")
        check_output(self.output, self._inputs, overwrite=True)
        self._overwrite = overwrite
        self._written: tuple[int, int] | None = None

        self.samples = only_one(recording, read_samples(recording, options, progress))
        self.envelope = Envelope(self.samples)
        self.store = Store(table, len(self.samples.times), video)
        self.notes: list[str] = []
        """What the trainer should know about how the work began."""
        self.revision = 0
        """Counts the changes, so that an edit which was made on an old view can be refused."""
        self.past: deque[Work] = deque(maxlen=_UNDO_STEPS)
        self.future: list[Work] = []
        self._gesture: Hashable = None
        self.work = self._first_work(labels, options.encoding)

    @cached_property
    def shakes(self) -> list[Shake]:
        return find_shakes(self.samples)

    @cached_property
    def guesses(self) -> list[Bout]:
        """The model's bouts. Raises CollarError if it cannot run on this recording."""
        return predict_bouts(self.model, self._recording) if self.model else []

    def edit(self, change: Callable[[Work], Work], gesture: Hashable = None) -> None:
        """Make a change and save it. One with the last change's `gesture` takes its place.

        So a label can be saved again and again while it grows, and be undone in one step.
        """
        continues = gesture is not None and gesture == self._gesture
        before = self.past[-1] if continues else self.work
        after = change(before)
        if after == self.work:
            return
        self._save(after)
        if not continues:
            self.past.append(before)
        self.future.clear()
        self._gesture = gesture

    def undo(self) -> None:
        if not self.past:
            raise CollarError("there is nothing to undo")
        undone = self.work
        self._save(self.past[-1])
        self.past.pop()
        self.future.append(undone)

    def redo(self) -> None:
        if not self.future:
            raise CollarError("there is nothing to redo")
        before = self.work
        self._save(self.future[-1])
        self.future.pop()
        self.past.append(before)

    def reload_if_changed(self) -> None:
        """Take up what another program saved. Undoing would overwrite that, so history ends."""
        if self.store.changed():
            self.work = self.store.load()
            self.revision += 1
            self.past.clear()
            self.future.clear()
            self._gesture = None

    def guesses_between(self, start: float, end: float) -> tuple[list[Span], list[Span]]:
        """The lasting bouts, cut to the stretch, and the whole events. None is `unknown`."""
        known = [g for g in self.guesses if g.label != UNKNOWN and g.start < end and g.end > start]
        return (
            [Span(max(g.start, start), min(g.end, end), g.label) for g in known if not g.is_event],
            [Span(g.start, g.end, g.label) for g in known if g.is_event],
        )

    def doubts(self) -> list[Doubt]:
        return find_doubts(self.guesses, self.work.labels)

    def similar(self, name: str) -> list[Match]:
        """The stretches most like those labelled `name`, apart from any that were dismissed."""
        work = self.work
        examples = [(label.start, label.end) for label in work.labels if label.name == name]
        dismissed = [(span.start, span.end) for span in work.dismissed if span.label == name]
        return self._index.search(examples, dismissed)

    def write(self, *, overwrite: bool = False) -> Labelled:
        """Write the labelled recording to `output`, as `collar label` would.

        Raises NameTakenError if that holds anything but this review's last output, unless
        `overwrite` allows it, and CollarError if no sample has a label.
        """
        spans = [Span(*label[:3]) for label in self.work.labels]
        if not any(span.end > 0 and span.start < self.samples.duration_s for span in spans):
            raise CollarError("no part of the recording has a label yet")
        is_ours = self.output.exists() and _stamp(self.output) == self._written
        overwrite = overwrite or self._overwrite or is_ours
        check_output(self.output, self._inputs, overwrite=overwrite)
        labelled = label_samples(self.samples, spans)
        write_samples(self.output, [labelled.samples], overwrite=overwrite)
        self._written = _stamp(self.output)
        return labelled

    @cached_property
    def _recording(self) -> Recording:
        return to_recording(self.samples, self.samples.dog)

    @cached_property
    def _index(self) -> SimilarityIndex:
        return SimilarityIndex(self._recording)

    def _save(self, work: Work) -> None:
        self.store.save(work)
        self.work, self._gesture = work, None
        self.revision += 1

    def _first_work(self, labels: Path | None, encoding: str | None) -> Work:
        work, table = self.store.load(), self.store.table
        if (
            labels
            and labels.resolve() != table.resolve()
            and labels.name != self.store.started_from
        ):
            if work.labels:
                raise CollarError(
                    f"{table} holds earlier work on this recording",
                    "leave out ",
                    Option("labels"),
                    f" to go on with it, or move it to start again from {labels}",
                )
            work = self._with_video_labels(work, read_labels(labels, encoding=encoding))
            self.store.started_from = labels.name
        elif table.exists():
            self.notes.append(f"Going on with the work in {table}.")
            return work
        else:
            work = work.with_labels(_own_labels(self.samples))
        return work.with_behaviours(self.model.labels if self.model else ())

    def _with_video_labels(self, work: Work, spans: Sequence[Span]) -> Work:
        on_video = not any(isinstance(span, StampedSpan) for span in spans)
        spans = in_seconds(spans, self.samples, None)
        if seen := [span.start for span in spans if span.is_sync]:
            try:
                work = replace(work, alignment=align(seen, self.shakes))
            except CollarError as error:
                self.notes.append(f"Line the video up on the page, since {error.cause}.")
        bouts, overlap_s = timeline(spans)
        if overlap_s:
            self.notes.append(f"{overlap_s:.1f} s had two labels at once, and got neither.")
        if points := sum(span.start == span.end and not span.is_sync for span in spans):
            self.notes.append(f"Point events have no length, so {points} were left out.")
        place = work.alignment.to_sensor if on_video else float
        return work.with_labels(Label(place(a), place(b), name, on_video) for a, b, name in bouts)


def _own_labels(samples: Samples) -> list[Label]:
    codes, times = samples.label_codes, samples.times
    changes = np.flatnonzero(np.diff(codes)) + 1
    firsts = np.union1d(changes, [segment.start for segment in samples.segments])
    # Edges are kept to a millisecond, and must not be rounded up past their sample.
    starts = np.floor(times[firsts] * 1000 + 1e-4) / 1000
    lasts = times[np.append(firsts[1:], len(codes)) - 1]
    ends = np.minimum(lasts + 1 / samples.rate_hz, np.append(starts[1:], np.inf))
    return [
        Label(start, end, samples.label_names[code])
        for start, end, code in zip(starts.tolist(), ends.tolist(), codes[firsts], strict=True)
        if code != UNLABELLED and name_key(samples.label_names[code]) != SYNC
    ]


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
