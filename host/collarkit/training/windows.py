"""A recording's windows: their features, from the collar's own code, and their true labels."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from collar.frames import RATE_HZ, SECOND_BYTES
from collar.inference import pipeline
from collar.inference.pipeline import DEFAULT_REST_JERK
from collarkit.export.feature_sets import (
    feature_names,
    feature_set,
    features_run_on_collar,
    window_seconds,
)
from collarkit.progress import Progress, silent
from collarkit.recordings.recording import UNLABELLED, Recording, fifo_bytes
from collarkit.training.event_labels import labelled_runs
from collarkit.training.wearing import Wearing

_CHUNK_S = 4096


class Labelling(NamedTuple):
    cover: float = 0.75
    """The share of a window that one label must cover."""
    margin_s: float = 0
    """Widens the window at each end for that test."""


@dataclass(frozen=True, eq=False)
class Windows:
    values: NDArray[Any]
    """A row of features for each window."""
    ends: NDArray[np.int64]
    """The index of the frame after each window's last."""
    frames: int
    """The length of a window."""
    live: NDArray[np.bool_]
    """False where the sensor was frozen."""

    def times(self, recording: Recording) -> NDArray[np.float64]:
        """When each window ends."""
        return np.round(recording.times[self.ends - 1] + 1 / RATE_HZ, 3)


def follows_previous(ends: NDArray[np.int64]) -> NDArray[np.bool_]:
    """For each window's end, whether no gap lies between that window and the one before."""
    return np.asarray(np.diff(ends, prepend=ends[:1]) == RATE_HZ)


def extract_windows(
    wearing: Wearing,
    features: str,
    rest_jerk: int = DEFAULT_REST_JERK,
    progress: Progress = silent,
) -> Windows:
    """A window ends every second, and none spans a gap."""
    recording, module = wearing.recording, feature_set(features)
    standing = None if wearing.standing is None else tuple(map(round, wearing.standing.tolist()))
    on_collar = features_run_on_collar(features)
    length = window_seconds(features) * RATE_HZ
    segments = [part for part in recording.segments if part.stop - part.start >= length]
    runs = [np.arange(part.start + length, part.stop + 1, RATE_HZ) for part in segments]
    ends = np.concatenate([np.empty(0, np.int64), *runs])
    values = np.empty(
        (len(ends), len(feature_names(features))), np.int32 if on_collar else np.float32
    )
    live = np.ones(len(ends), bool)
    stage = pipeline.Windows(features, standing, rest_jerk) if on_collar else None
    row = 0
    for part, run in zip(segments, runs, strict=True):
        frames, rows = recording.frames[part.start : run[-1]], slice(row, row + len(run))
        if stage:
            for done in _fill(stage, frames, values[rows], live[rows]):
                progress("Computing features", row + done, len(ends))
        else:
            values[rows] = module.compute(frames, standing)
        row = rows.stop
        progress("Computing features", row, len(ends))
    return Windows(values, ends, length, live)


def _fill(
    stage: pipeline.Windows,
    frames: NDArray[np.int16],
    values: NDArray[Any],
    live: NDArray[np.bool_],
) -> Iterator[int]:
    """Fill `values` and `live` from unbroken frames. Now and then, yield the rows done so far."""
    stage.restart()
    latest = np.frombuffer(stage.values, np.int32)
    row = 0
    for start in range(0, len(frames), _CHUNK_S * RATE_HZ):
        stream = bytearray(fifo_bytes(frames[start : start + _CHUNK_S * RATE_HZ]))
        for at in range(0, len(stream), SECOND_BYTES):
            if stage.step(stream[at : at + SECOND_BYTES]):
                values[row], live[row] = latest, stage.live
                row += 1
        yield row


def true_labels(
    recording: Recording, windows: Windows, labels: Sequence[str], labelling: Labelling
) -> NDArray[np.int16]:
    """Each window's index into `labels`, or UNLABELLED."""
    margin = round(labelling.margin_s * RATE_HZ)
    starts = np.maximum(windows.ends - windows.frames - margin, 0)
    ends = np.minimum(windows.ends + margin, len(recording.frames))
    truth = np.full(len(ends), UNLABELLED, np.int16)
    for code, name in enumerate(recording.label_names):
        if name in labels:
            frames = np.flatnonzero(recording.label_codes == code)
            covered = np.searchsorted(frames, ends) - np.searchsorted(frames, starts)
            truth[covered >= labelling.cover * (ends - starts)] = labels.index(name)
    return truth


def middle_labels(
    recording: Recording, windows: Windows, labels: Sequence[str], events: Collection[str] = ()
) -> NDArray[np.int16]:
    """The index into `labels` of what is at each window's middle, or UNLABELLED.

    A bout of one of the `events` also takes each window that holds its midpoint. Those windows
    look alike, so calling one of them something else would leave the trees unsure of both.
    """
    codes = [
        labels.index(name) if name in labels else UNLABELLED for name in recording.label_names
    ]
    middles = windows.ends - windows.frames // 2
    truth: NDArray[np.int16] = np.array([*codes, UNLABELLED], np.int16)[
        recording.label_codes[middles]
    ]
    for first, stop, name in labelled_runs(recording) if events else ():
        if name in events:
            middle = (first + stop) // 2
            rows = np.searchsorted(windows.ends, [middle, middle + windows.frames], side="right")
            truth[slice(*rows)] = labels.index(name)
    return truth
