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
from collarkit.training.windows import Windows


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
    """Each window stands for its middle second; those beside a gap reach to their own edge."""
    labels, ends = prediction.labels, windows.ends
    after_gap = np.r_[True, np.diff(ends) != RATE_HZ, True]
    edges = np.flatnonzero(after_gap | np.r_[True, labels[1:] != labels[:-1], True])
    margin = (windows.frames - RATE_HZ) // 2
    bouts = []
    for first, stop in pairwise(edges.tolist()):
        start = ends[first] - windows.frames + (0 if after_gap[first] else margin)
        end = ends[stop - 1] - (0 if after_gap[stop] else margin)
        bouts.append(
            Bout(
                round(float(recording.times[start]), 3),
                round(float(recording.times[end - 1]) + 1 / RATE_HZ, 3),
                labels[first],
                round(float(prediction.confidences[first:stop].mean()), 2),
                is_event=False,
            )
        )
    return bouts
