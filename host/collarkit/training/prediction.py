"""What a collar would say about a recording."""

from array import array
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collar.frames import RATE_HZ
from collar.inference.pipeline import UNKNOWN, Labeller
from collarkit.errors import CollarError
from collarkit.export.model import Model
from collarkit.progress import Progress, silent
from collarkit.recordings.recording import Recording
from collarkit.training.options import Calibration
from collarkit.training.wearing import Posture, Wearing, calibrated, first_five_seconds
from collarkit.training.windows import DEFAULT_REST_JERK, Windows, extract_windows

_HOST_SCORE_TOTAL = 2**16
_ROWS_BETWEEN_REPORTS = 4096


@dataclass(frozen=True, eq=False)
class Prediction:
    """An entry for each window."""

    times: NDArray[np.float64]
    """When the window ends, in seconds from the recording's first sample."""
    labels: NDArray[np.object_]
    confidences: NDArray[np.float64]
    """From 0 to 1."""
    frozen: int
    """How many are `unknown` because no reading changed."""


def predict(
    model: Model,
    recording: Recording,
    calibrate: Calibration | None = None,
    rest_jerk: int = DEFAULT_REST_JERK,
    progress: Progress = silent,
) -> Prediction:
    posture: Posture = first_five_seconds
    if calibrate is not None:
        from collarkit.training.catalogue import recipe_of  # slow: it imports scikit-learn

        posture = recipe_of(model).posture
    [wearing] = calibrated([recording], calibrate, posture)
    windows, prediction = run_model(model, wearing, rest_jerk, progress)
    if not len(windows.ends):
        raise CollarError(
            f"{recording.source} has no unbroken run as long as one window; "
            "`collar inspect` shows its length and gaps"
        )
    return prediction


def run_model(
    model: Model, wearing: Wearing, rest_jerk: int = DEFAULT_REST_JERK, progress: Progress = silent
) -> tuple[Windows, Prediction]:
    if model.needs_gyro and not wearing.recording.has_gyro:
        raise CollarError(
            f"the model {model.name} needs a gyro and {wearing.recording.source} has none; "
            "train a model with --no-gyro"
        )
    wearing = wearing.assuming(model.assumed_standing)
    windows = extract_windows(wearing, model.features, rest_jerk, progress)
    scores = raw_scores(model, windows.values, progress) * windows.live[:, None]
    labels, confidences = decisions(model, scores, windows.ends)
    frozen = int(np.count_nonzero(~windows.live))
    return windows, Prediction(windows.times(wearing.recording), labels, confidences, frozen)


def raw_scores(
    model: Model, values: NDArray[Any], progress: Progress = silent
) -> NDArray[np.int32]:
    """The exported model's score for each row of features and each label, before smoothing."""
    scores = np.empty((len(values), len(model.labels)), np.int32)
    if model.probabilities:
        for start in range(0, len(values), _ROWS_BETWEEN_REPORTS):
            rows = slice(start, start + _ROWS_BETWEEN_REPORTS)
            scores[rows] = model.probabilities(values[rows]) * _HOST_SCORE_TOTAL
            progress("Labelling", start, len(values))
    else:
        labeller, table = Labeller(model.module), model.module.TABLE
        features = array("i", [0] * values.shape[1])
        given = np.frombuffer(features, np.int32)
        scored = np.frombuffer(labeller.scores, np.int32, len(model.labels))
        for row in range(len(values)):
            given[:] = values[row]
            labeller.score(features, table, labeller.scores)
            scores[row] = scored
            if row % _ROWS_BETWEEN_REPORTS == 0:
                progress("Labelling", row, len(values))
    progress("Labelling", len(values), len(values))
    return scores


def decisions(
    model: Model, scores: NDArray[np.int32], ends: NDArray[np.int64]
) -> tuple[NDArray[np.object_], NDArray[np.float64]]:
    """Labels and confidences from the collar's own smoothing, which starts anew after a gap."""
    labeller = Labeller(
        SimpleNamespace(
            LABELS=model.labels,
            SMOOTHING=model.smoothing,
            MIN_CONFIDENCE=model.min_confidence,
            KERNEL=None,
            SCRATCH=0,
            score=None,
        )
    )
    given = np.frombuffer(labeller.scores, np.int32)
    labels, percents = np.full(len(scores), UNKNOWN, object), np.zeros(len(scores))
    for row, follows in enumerate((np.diff(ends, prepend=ends[:1]) == RATE_HZ).tolist()):
        if not follows:
            labeller.forget()
        given[:] = scores[row]
        labeller.judge()
        labels[row], percents[row] = labeller.label, labeller.confidence
    return labels, percents / 100
