"""What a collar would say about a recording."""

from array import array
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collar.frames import RATE_HZ
from collar.inference.pipeline import DEFAULT_REST_JERK, UNKNOWN, Labeller, labeller_of
from collarkit.errors import CollarError, Option
from collarkit.export.model import Model
from collarkit.progress import Progress, silent
from collarkit.recordings.recording import Recording
from collarkit.tables import Table
from collarkit.training.options import Calibration
from collarkit.training.wearing import Posture, Wearing, calibrated, first_five_seconds
from collarkit.training.windows import Windows, extract_windows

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

    def __repr__(self) -> str:
        return f"<Prediction: {len(self.labels)} windows, {len(set(self.labels))} labels>"

    def table(self) -> Table:
        """The columns that `collar predict` prints, for `pandas.DataFrame(prediction.table())`."""
        columns = {"t": self.times, "label": self.labels, "confidence": self.confidences}
        return {name: column.tolist() for name, column in columns.items()}


def predict(
    model: Model,
    recording: Recording,
    calibrate: Calibration | None = None,
    rest_jerk: int = DEFAULT_REST_JERK,
    progress: Progress = silent,
) -> Prediction:
    return predict_windows(model, recording, calibrate, rest_jerk, progress)[1]


def predict_windows(
    model: Model,
    recording: Recording,
    calibrate: Calibration | None,
    rest_jerk: int,
    progress: Progress,
) -> tuple[Windows, Prediction]:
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
    return windows, prediction


def run_model(
    model: Model, wearing: Wearing, rest_jerk: int = DEFAULT_REST_JERK, progress: Progress = silent
) -> tuple[Windows, Prediction]:
    if model.needs_gyro and not wearing.recording.has_gyro:
        raise CollarError(
            f"the model {model.name} needs a gyro and {wearing.recording.source} has none",
            "train a model with ",
            Option("no_gyro", True),
        )
    wearing = wearing.assuming(model.assumed_standing)
    windows = extract_windows(wearing, model.features, rest_jerk, progress)
    labels, confidences = label_windows(
        model, windows.values, windows.live, windows.ends, progress
    )
    frozen = int(np.count_nonzero(~windows.live))
    return windows, Prediction(windows.times(wearing.recording), labels, confidences, frozen)


def label_windows(
    model: Model,
    values: NDArray[Any],
    live: NDArray[np.bool_],
    ends: NDArray[np.int64],
    progress: Progress = silent,
) -> tuple[NDArray[np.object_], NDArray[np.float64]]:
    """Each window's label and confidence, from the collar's own labeller.

    `ends` are the windows' frame numbers. Where they jump there was a gap.
    """
    labeller, rows = _labeller_and_inputs(model, values)
    inputs = array("i", [0] * rows.shape[1])
    inputs_view = np.frombuffer(inputs, np.int32)
    follows = (np.diff(ends, prepend=ends[:1]) == RATE_HZ).tolist()
    labels, percents = np.full(len(rows), UNKNOWN, object), np.zeros(len(rows))
    for row, is_live in enumerate(live.tolist()):
        if not follows[row]:
            labeller.restart()
        inputs_view[:] = rows[row]
        labeller.step(inputs, is_live)
        labels[row], percents[row] = labeller.label, labeller.confidence
        if row % _ROWS_BETWEEN_REPORTS == 0:
            progress("Labelling", row, len(rows))
    progress("Labelling", len(rows), len(rows))
    return labels, percents / 100


def _labeller_and_inputs(model: Model, values: NDArray[Any]) -> tuple[Labeller, NDArray[Any]]:
    """A classifier that runs only on the host scores all the windows first, with numpy."""
    if not model.probabilities:
        return labeller_of(model.module), values
    scores = (model.probabilities(values) * _HOST_SCORE_TOTAL).astype(np.int32)
    return Labeller(model.labels, _copy_scores, min_confidence=model.min_confidence), scores


def _copy_scores(scored: "array[int]", table: bytes, scores: "array[int]") -> None:
    scores[:] = scored
