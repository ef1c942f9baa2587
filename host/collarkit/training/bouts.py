"""Bouts: what a collar's labels and events come to, as stretches of time."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from collar.frames import RATE_HZ
from collar.inference.pipeline import DEFAULT_REST_JERK
from collarkit.export.model import Model
from collarkit.progress import Progress, silent
from collarkit.recordings.recording import Recording
from collarkit.training.options import Calibration
from collarkit.training.prediction import Prediction, predict_windows
from collarkit.training.windows import Windows, follows_previous


@dataclass(frozen=True)
class Bout:
    start: float
    """In seconds from the recording's first sample, as is `end`."""
    end: float
    label: str
    confidence: float
    """From 0 to 1: the mean over a lasting bout's windows, or the highest over an event's."""
    is_event: bool


def predict_bouts(
    model: Model,
    recording: Recording,
    calibrate: Calibration | None = None,
    rest_jerk: int = DEFAULT_REST_JERK,
    progress: Progress = silent,
) -> list[Bout]:
    """Every bout that the model finds, `unknown` included, in order of start.

    Events lie over the lasting bouts. Raises CollarError where `predict` does.
    """
    return bouts_of(recording, *predict_windows(model, recording, calibrate, rest_jerk, progress))


def bouts_of(recording: Recording, windows: Windows, prediction: Prediction) -> list[Bout]:
    """Each window stands for its middle second; beside a gap a lasting bout reaches its edge."""
    said, ends = prediction.labelled, windows.ends
    labels, margin = said.lasting_labels, (windows.frames - RATE_HZ) // 2

    def seconds(first_frame: int, stop_frame: int) -> tuple[float, float]:
        start, last = recording.times[[first_frame, stop_frame - 1]].tolist()
        return round(start, 3), round(last + 1 / RATE_HZ, 3)

    if not len(ends):
        return []
    after_gap = np.r_[~follows_previous(ends), True]
    edges = np.flatnonzero(after_gap | np.r_[True, labels[1:] != labels[:-1], True])
    bouts = []
    for first, stop in pairwise(edges.tolist()):
        span = seconds(
            ends[first] - windows.frames + (0 if after_gap[first] else margin),
            ends[stop - 1] - (0 if after_gap[stop] else margin),
        )
        confidence = round(float(said.lasting_confidences[first:stop].mean()), 2)
        bouts.append(Bout(*span, labels[first], confidence, is_event=False))
    for first, stop, label, confidence in said.events:
        span = seconds(ends[first] - windows.frames + margin, ends[stop - 1] - margin)
        bouts.append(Bout(*span, label, confidence, is_event=True))
    return sorted(bouts, key=lambda bout: bout.start)
