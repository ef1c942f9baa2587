"""What is held out from each model. Folds depend on the data and the seed, never on the recipe."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from collar.frames import RATE_HZ, WINDOW_S
from collarkit.recordings.recording import Recording
from collarkit.training.event_labels import bout_lengths, event_labels, labelled_runs

GAP_S = 3
_AROUND_EVENT_FRAMES = 2 * RATE_HZ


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
        return self._at(recording, times - WINDOW_S / 2)

    def may_train(self, recording: int, times: NDArray[np.float64]) -> NDArray[np.bool_]:
        """For each window and each fold, whether GAP_S lie between it and all that fold scores."""
        allowed = np.ones((len(times), self.count), bool)
        reach = GAP_S + WINDOW_S
        for shift in np.arange(-reach, reach + 0.25, 0.5):
            allowed[np.arange(len(times)), self.fold_at(recording, times + shift)] = False
        return allowed

    def _at(self, recording: int, times: NDArray[np.float64]) -> NDArray[np.int64]:
        block = np.searchsorted(self.times[recording], times, side="right") - 1
        return self.folds[recording][np.maximum(block, 0)]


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
    names = [
        np.array([*recording.label_names, ""], object)[recording.label_codes[::RATE_HZ]]
        for recording in recordings
    ]
    event_blocks = _blocks_of_events(recordings, count)
    seconds = np.concatenate(names)
    blocks = np.zeros(len(seconds), np.int64)
    for label in set(seconds):
        chosen = seconds == label
        blocks[chosen] = np.arange(chosen.sum()) * count // chosen.sum()
    blocks = np.where(event_blocks < 0, blocks, event_blocks)
    times, folds = [], []
    edges = np.cumsum([len(part) for part in names])[:-1]
    parts, counted = (
        np.split(each, edges) for each in (blocks, (seconds != "") | (event_blocks >= 0))
    )
    for recording, labelled, part in zip(recordings, counted, parts, strict=True):
        # Unlabelled time goes with the label before it.
        kept = labelled if labelled.any() else slice(1)
        times.append(recording.times[::RATE_HZ][kept])
        folds.append(part[kept])
    split = (
        f"by time: {count} blocks with {GAP_S} s gaps, as there is only one dog; "
        "expect less on another dog"
    )
    return Folds(count, split, times, folds)


def _blocks_of_events(recordings: Sequence[Recording], count: int) -> NDArray[np.int64]:
    """The block of each second in or beside an event, and -1 for the others.

    Events are shared out by their number, and each stays whole.
    """
    lengths = bout_lengths(recordings)
    seen, parts = dict.fromkeys(event_labels(recordings), 0), []
    for recording in recordings:
        blocks = np.full(len(recording.times[::RATE_HZ]), -1)
        for first, stop, label in labelled_runs(recording):
            if label in seen:
                start, end = max(first - _AROUND_EVENT_FRAMES, 0), stop + _AROUND_EVENT_FRAMES
                # Time that an earlier event has is taken only from this event's own start.
                taken = blocks[start // RATE_HZ] >= 0
                span = slice((first if taken else start) // RATE_HZ, end // RATE_HZ + 1)
                blocks[span] = seen[label] * count // len(lengths[label])
                seen[label] += 1
        parts.append(blocks)
    return np.concatenate(parts)
