"""Finds signal that two recordings share, however one was trimmed, converted or resampled.

A snippet is 2 s of smoothed acceleration round a peak. Peaks move with the signal, so a copy has
the same snippets wherever it starts, and smoothing leaves only what resampling keeps.
"""

import base64
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.spatial import KDTree

from collar.frames import RATE_HZ
from collarkit.recordings.recording import Recording

_SMOOTHING_FRAMES = 15  # The standard deviation of a Gaussian, which leaves little above 3 Hz.
_POINTS = np.linspace(-RATE_HZ, RATE_HZ, 6)  # In frames from the peak.
_REACH = RATE_HZ + 4 * _SMOOTHING_FRAMES
_AWAY = (np.arange(-_REACH, _REACH + 1)[:, None] - _POINTS) / _SMOOTHING_FRAMES
_WEIGHTS = np.exp(-(_AWAY**2) / 2) / (np.sqrt(2 * np.pi) * _SMOOTHING_FRAMES)
_WEIGHTS_AND_SLOPES = np.hstack([_WEIGHTS, _WEIGHTS * _AWAY / _SMOOTHING_FRAMES])
_SNIPPETS_AT_ONCE = 256

# Distances and spreads are root mean squares, in counts.
_FROZEN_SPREAD = 0.2
_MOVING_SPREAD = 10
_CLOSE = 0.35  # Above what rounding does to a copy, and below a sensor's own noise.
_LOOSE_SHARE = 0.1  # Of the spread: what crude resampling does to a copy.
_LEVEL_WEIGHT = 0.2  # A conversion may move every value by a count.
_SAME_SHIFT_S = 0.1
_CLOSE_MATCHES_NEEDED = 3
_LOOSE_MATCHES_NEEDED = (6, 10)  # From short recordings to long ones.

_STORED_EVERY_S = 10
_MOST_STORED = 2000
_STORED = np.dtype([("time", "<f4"), ("values", "<i2", (3, len(_POINTS)))])
_STORED_STEPS_PER_COUNT = 8


class Snippets(NamedTuple):
    """Those of one recording."""

    times: NDArray[np.float64]
    values: NDArray[np.float64]
    """By snippet, axis and point, in counts."""

    @property
    def spreads(self) -> NDArray[np.float64]:
        return np.asarray(np.sqrt(self.values.var(axis=2).mean(axis=1)))

    def subset(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Snippets":
        return Snippets(self.times[rows], self.values[rows])


class Match(NamedTuple):
    """Two recordings, by index, and the moments at which they hold the same signal."""

    first: int
    second: int
    first_times: NDArray[np.float64]
    second_times: NDArray[np.float64]


def find_snippets(recording: Recording) -> Snippets:
    """About one for each 3 s, apart from those that would not identify the recording."""
    frames = recording.frames
    smooth = frames[:, 0].astype(np.float64) + frames[:, 1] + frames[:, 2]
    for _ in range(3):  # Three moving means come near the Gaussian, and are quicker.
        smooth = uniform_filter1d(smooth, 2 * _SMOOTHING_FRAMES + 1)
    inner = smooth[1:-1]
    peaks = np.flatnonzero((inner > smooth[:-2] + 1e-6) & (inner >= smooth[2:])) + 1
    peaks = peaks[smooth[peaks] == maximum_filter1d(smooth, 2 * RATE_HZ + 1)[peaks]]
    peaks = peaks[(peaks >= _REACH) & (peaks < len(frames) - _REACH)]
    if not len(peaks):
        return Snippets(np.empty(0), np.empty((0, 3, len(_POINTS))))
    # A parabola places the peak between frames, where a resampled copy may have one.
    rise, fall = smooth[peaks] - smooth[peaks - 1], smooth[peaks] - smooth[peaks + 1]
    between = (rise - fall) / (2 * (rise + fall))
    around = sliding_window_view(frames[:, :3], 2 * _REACH + 1, axis=0)
    batches = np.array_split(peaks - _REACH, 1 + len(peaks) // _SNIPPETS_AT_ONCE)
    both = np.concatenate([around[batch] @ _WEIGHTS_AND_SLOPES for batch in batches])
    values, slopes = np.split(both, 2, axis=2)
    snippets = Snippets(recording.times[peaks], values + slopes * between[:, None, None])
    snippets = snippets.subset(snippets.spreads > _FROZEN_SPREAD)
    # What recurs within one recording, such as a still sensor's flicker, can recur in any.
    points = _points(snippets)
    nearest_other = KDTree(points).query(points, [2], distance_upper_bound=_CLOSE / 2)[0]
    return snippets.subset(np.isinf(nearest_other[:, 0]))


def find_matches(recordings: Sequence[Snippets]) -> Iterator[Match]:
    """Each run of snippets that two recordings have in common, with `first` before `second`."""
    every = Snippets(*map(np.concatenate, zip(*recordings, strict=True)))
    counts = [len(each.times) for each in recordings]
    owners = np.repeat(np.arange(len(recordings)), counts)
    points, spreads = _points(every), every.spreads
    close = np.minimum(_CLOSE, spreads / 4)
    near = KDTree(points).query_ball_point(points, np.maximum(close, _LOOSE_SHARE * spreads))
    ours = np.repeat(np.arange(len(near)), [len(found) for found in near])
    theirs = np.array([other for found in near for other in found], int)
    is_close = np.linalg.norm(points[ours] - points[theirs], axis=1) < close[ours]
    # A very regular gait matches itself loosely, and so may match another dog's.
    regular = np.bincount(ours[owners[ours] == owners[theirs]], minlength=len(near)) > 1
    kept = (owners[ours] < owners[theirs]) & (is_close | ~(regular[ours] | regular[theirs]))
    ours, theirs, is_close = ours[kept], theirs[kept], is_close[kept]
    # One close match in movement is proof. Still signal and loose matches can be chance.
    is_proof = is_close & (spreads[ours] > _MOVING_SPREAD)

    shifts = every.times[theirs] - every.times[ours]
    pairs = owners[ours] * len(recordings) + owners[theirs]
    order = np.lexsort((shifts, pairs))
    breaks = (np.diff(pairs[order]) != 0) | (np.diff(shifts[order]) > _SAME_SHIFT_S)
    for run in np.split(order, np.flatnonzero(breaks) + 1) if len(order) else ():
        first, second = int(owners[ours[run[0]]]), int(owners[theirs[run[0]]])
        quarter = min(counts[first], counts[second]) / 4
        if (
            is_proof[run].any()
            or is_close[run].sum() >= _CLOSE_MATCHES_NEEDED
            or len(run) >= np.clip(quarter, *_LOOSE_MATCHES_NEEDED)
        ):
            run = np.sort(run)
            yield Match(first, second, every.times[ours[run]], every.times[theirs[run]])


def _points(snippets: Snippets) -> NDArray[np.float64]:
    """A row for each snippet, scaled so that Euclidean distance is the root mean square."""
    values, size = snippets.values, 3 * len(_POINTS)
    levelled = values - (1 - _LEVEL_WEIGHT) * values.mean(axis=2, keepdims=True)
    return np.asarray(levelled.reshape(-1, size) / np.sqrt(size))


def pack_snippets(recordings: Sequence[Snippets]) -> list[str]:
    """For a model to keep: the liveliest snippet of each 10 s, or of longer in much data."""
    wanted = sum(len(np.unique(each.times // _STORED_EVERY_S)) for each in recordings)
    every_s = _STORED_EVERY_S * max(1, wanted / _MOST_STORED)
    texts = []
    for each in recordings:
        steps = np.rint(each.values * _STORED_STEPS_PER_COUNT)
        rows = np.argsort(-each.spreads, kind="stable")
        rows = rows[np.abs(steps[rows]).max(axis=(1, 2)) < 2**15]
        rows = rows[np.unique(each.times[rows] // every_s, return_index=True)[1]]
        stored = np.empty(len(rows), _STORED)
        stored["time"], stored["values"] = each.times[rows], steps[rows]
        texts.append(base64.b64encode(stored.tobytes()).decode())
    return texts


def unpack_snippets(text: str) -> Snippets:
    """Undo `pack_snippets` for one recording. Raises ValueError or TypeError for damage."""
    stored = np.frombuffer(base64.b64decode(text, validate=True), _STORED)
    return Snippets(stored["time"].astype(float), stored["values"] / _STORED_STEPS_PER_COUNT)
