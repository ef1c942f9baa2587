"""What is held out from each model. Folds depend on the data and the seed, never on the recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collar.frames import RATE_HZ, WINDOW_S
from collarkit.recordings.recording import Recording
from collarkit.training.event_labels import event_labels, labelled_runs

GAP_S = 3
_AROUND_EVENT_S = 1
_NO_BLOCK = -1


@dataclass(frozen=True, eq=False)
class Folds:
    count: int
    split: str
    """In words."""
    times: list[NDArray[np.float64]]
    """For each recording, when each of its blocks starts."""
    folds: list[NDArray[np.int64]]
    """For each recording, the fold of each of its blocks."""

    def fold_at(self, recording: int, times: NDArray[np.float64]) -> NDArray[np.int64]:
        """The fold that scores the windows which end at `times`."""
        block = np.searchsorted(self.times[recording], times - WINDOW_S / 2, side="right") - 1
        return self.folds[recording][np.maximum(block, 0)]

    def may_train(self, recording: int, times: NDArray[np.float64]) -> NDArray[np.bool_]:
        """For each window and fold, whether all that the fold scores is GAP_S or more away."""
        allowed = np.ones((len(times), self.count), bool)
        reach = GAP_S + WINDOW_S
        for shift in np.arange(-reach, reach + 0.25, 0.5):
            allowed[np.arange(len(times)), self.fold_at(recording, times + shift)] = False
        return allowed


def make_folds(recordings: Sequence[Recording], most: int, seed: int) -> Folds:
    """Whole dogs, or blocks of time when there is only one."""
    dogs = sorted({recording.dog for recording in recordings})
    if len(dogs) == 1:
        return time_blocks(recordings, most)
    count = min(most, len(dogs))
    places = np.random.default_rng(seed).permutation(len(dogs)) % count
    return Folds(
        count,
        f"by dog: {count} folds of {len(dogs)} dogs, each scored by a model that never saw it",
        [np.zeros(1)] * len(recordings),
        [places[[dogs.index(recording.dog)]] for recording in recordings],
    )


def time_blocks(recordings: Sequence[Recording], count: int) -> Folds:
    """Cut each label's time into `count` blocks, so that every fold holds every label."""
    events = event_labels(recordings)
    names = [
        np.array([*recording.label_names, ""], object)[recording.label_codes[::RATE_HZ]]
        for recording in recordings
    ]
    seconds = np.concatenate(names)
    blocks = np.where(np.isin(seconds, ["", *events]), _NO_BLOCK, label_blocks(seconds, count))
    parts = np.split(blocks, np.cumsum([len(part) for part in names])[:-1])
    for label in events:
        _place_events(recordings, label, parts, count)
    times, folds = [], []
    for recording, part in zip(recordings, parts, strict=True):
        # Unlabelled time goes with the label before it.
        kept = part != _NO_BLOCK if part.max() != _NO_BLOCK else slice(1)
        times.append(recording.times[::RATE_HZ][kept])
        folds.append(part[kept].clip(0))
    split = (
        f"by time: {count} blocks with {GAP_S} s gaps, as there is only one dog; "
        "expect less on another dog"
    )
    return Folds(count, split, times, folds)


def label_blocks(labels: NDArray[Any], count: int) -> NDArray[np.int64]:
    """Cut each label's entries, in order, into `count` equal blocks. Returns each one's block."""
    blocks = np.zeros(len(labels), np.int64)
    for label in np.unique(labels):
        chosen = labels == label
        blocks[chosen] = np.arange(chosen.sum()) * count // chosen.sum()
    return blocks


def _place_events(
    recordings: Sequence[Recording], label: str, parts: Sequence[NDArray[np.int64]], count: int
) -> None:
    """Put each event, whole, into one block. `parts` has the block of each recording's seconds.

    An event joins the block around it. If that would crowd them, they are shared out by number.
    """
    spans = [
        part[max(first // RATE_HZ - _AROUND_EVENT_S, 0) : stop // RATE_HZ + 1 + _AROUND_EVENT_S]
        for recording, part in zip(recordings, parts, strict=True)
        for first, stop, name in labelled_runs(recording)
        if name == label
    ]
    blocks = np.array([span.max() for span in spans])
    if _NO_BLOCK in blocks or np.bincount(blocks).max() > 2 * len(spans) / (count + 1):
        blocks = np.arange(len(spans)) * count // len(spans)
    for span, block in zip(spans, blocks, strict=True):
        span[:] = block
