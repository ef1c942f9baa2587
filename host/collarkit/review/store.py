"""Keeps the work beside its recording: a plain table of labels, and a JSON file of the rest."""

import csv
import io
import json
from itertools import count
from pathlib import Path

from collarkit.errors import CollarError
from collarkit.files import OutputKind, writing
from collarkit.labels.reader import read_labels
from collarkit.labels.spans import Span
from collarkit.labels.sync import Alignment
from collarkit.recordings.options import ReadOptions
from collarkit.review.work import Label, Work
from collarkit.text import spreadsheet_cell

TABLE_ENDING = "review.csv"
CONVERTED = ".h264"
_VERSION = 1
_SAVED_WORK = OutputKind("a review's saved work")


class Store:
    """The two files of one review. The table counts, so it may be edited in a spreadsheet."""

    def __init__(self, table: Path, sample_count: int, video: Path | None = None) -> None:
        self.table, self.notes = table, table.with_suffix(".json")
        self.started_from: str | None = None
        """The name of the label file that the work began with."""
        self._sample_count = sample_count
        # A converted video keeps the times of its original.
        self._video = video.stem.removesuffix(CONVERTED) if video else ""
        self._pairs_by_video: dict[str, list[tuple[float, float]]] = {}
        self._seen: tuple[bytes, bytes] = (b"", b"")
        self._edited_elsewhere = False

    def changed(self) -> bool:
        """Whether another program has written either file since `load` or `save`."""
        return self._contents() != self._seen

    def load(self) -> Work:
        """The saved work, or none. Raises CollarError if it is damaged or another recording's."""
        table, notes = contents = self._contents()
        work, on_video = self._parse_notes(notes) if notes else (Work(), set())
        if len(table.strip().splitlines()) > 1:
            work = work.with_labels(
                Label(*span, follows_video=span.start in on_video)
                for span in read_labels(self.table)
                if not span.is_sync
            )
        self._seen = contents
        self._edited_elsewhere = bool(table) and table != _table_bytes(work)
        return work

    def save(self, work: Work) -> None:
        """Return once the work is on the disk."""
        if self._edited_elsewhere:
            # The table may hold columns or rows that the work has no place for.
            copies = (self.table.with_suffix(f".{number}.bak") for number in count(1))
            _write(next(copy for copy in copies if not copy.exists()), self._seen[0])
            self._edited_elsewhere = False
        table, notes = _table_bytes(work), self._notes_bytes(work)
        if table != self._seen[0]:
            _write(self.table, table)
            self._seen = table, self._seen[1]
        if notes != self._seen[1]:
            _write(self.notes, notes)
            self._seen = table, notes

    def _contents(self) -> tuple[bytes, bytes]:
        table, notes = (p.read_bytes() if p.exists() else b"" for p in (self.table, self.notes))
        return table, notes

    def _notes_bytes(self, work: Work) -> bytes:
        notes = {
            "version": _VERSION,
            "samples": self._sample_count,
            "started_from": self.started_from,
            "video": self._video,
            "shakes": self._pairs_by_video | {self._video: work.pairs},
            "behaviours": work.behaviours,
            "follow_video": [label.start for label in work.labels if label.follows_video],
            "dismissed": work.dismissed,
        }
        return f"{json.dumps(notes)}\n".encode()

    def _parse_notes(self, text: bytes) -> tuple[Work, set[float]]:
        """The work without its labels, and the starts of those that follow the video."""
        try:
            notes = json.loads(text)
            if notes["version"] != _VERSION:
                raise CollarError(f"{self.notes} is from a later collarkit", "upgrade to open it")
            if notes["samples"] != self._sample_count:
                raise CollarError(
                    f"{self.table} was made for a recording of {notes['samples']} samples, and "
                    f"this one has {self._sample_count}",
                    f"move it and {self.notes.name} to start afresh, "
                    f"or only {self.notes.name} to keep the labels",
                )
            dismissed = tuple(Span(float(a), float(b), str(c)) for a, b, c in notes["dismissed"])
            work = Work(dismissed=dismissed).with_behaviours(notes["behaviours"])
            self.started_from = notes["started_from"]
            self._pairs_by_video = {
                video: [(float(seen), float(felt)) for seen, felt in pairs]
                for video, pairs in notes["shakes"].items()
            }
            last_video = str(notes["video"])
            self._video = self._video or last_video
            # A video of another name is another clip, which the earlier labels do not follow.
            is_same = last_video in ("", self._video)
            pairs = self._pairs_by_video.pop(last_video if is_same else self._video, [])
            return work.lined_up(pairs), set(notes["follow_video"] if is_same else ())
        except (ValueError, KeyError, TypeError, AttributeError):
            raise CollarError(
                f"{self.notes} is damaged",
                "move it away; the labels stay, and the video must be lined up again",
            ) from None


def saved_alignment(recording: Path, options: ReadOptions, sample_count: int) -> Alignment:
    """How the video was last lined up in a review of this recording; with none, no offset."""
    return Store(path_beside(recording, TABLE_ENDING, options), sample_count).load().alignment


def path_beside(recording: Path, ending: str, options: ReadOptions) -> Path:
    """A name such as walk.review.csv. A dog or run that `options` choose is part of it."""
    if recording.is_dir():
        recording = recording.resolve()  # "." has no name
    stem = Path(recording.name.removesuffix(".gz")).stem
    parts = (options.dog, options.run)
    safe = ["".join(c if c.isalnum() else "-" for c in part.casefold()) for part in parts if part]
    return recording.with_name(".".join([stem, *safe, ending]))


def _table_bytes(work: Work) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(("start", "end", "label"))
    writer.writerows(
        (f"{label.start:.3f}", f"{label.end:.3f}", spreadsheet_cell(label.name))
        for label in work.labels
    )
    return text.getvalue().encode()


def _write(path: Path, contents: bytes) -> None:
    with writing(path, _SAVED_WORK, overwrite=True) as temporary:
        temporary.write_bytes(contents)
