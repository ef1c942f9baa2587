"""What a collar would say about a recording."""

from array import array
from dataclasses import dataclass
from typing import Any, NamedTuple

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
from collarkit.training.windows import Windows, extract_windows, follows_previous

_HOST_SCORE_TOTAL = 2**16
_ROWS_BETWEEN_REPORTS = 4096


class FoundEvent(NamedTuple):
    first: int
    """The index of its first window."""
    stop: int
    """The index after its last window's."""
    label: str
    confidence: float


class Labelled(NamedTuple):
    """What the collar's labeller makes of some windows. Confidences are from 0 to 1."""

    labels: NDArray[np.object_]
    confidences: NDArray[np.float64]
    lasting_labels: NDArray[np.object_]
    """The same as `labels`, except beneath an event's label."""
    lasting_confidences: NDArray[np.float64]
    events: list[FoundEvent]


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
    labelled: Labelled
    """With the lasting labels and the events, from which bouts are made."""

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
    said = label_windows(model, windows.values, windows.live, windows.ends, progress)
    frozen = int(np.count_nonzero(~windows.live))
    times = windows.times(wearing.recording)
    return windows, Prediction(times, said.labels, said.confidences, frozen, said)


def label_windows(
    model: Model,
    values: NDArray[Any],
    live: NDArray[np.bool_],
    ends: NDArray[np.int64],
    progress: Progress = silent,
) -> Labelled:
    """Each window's label and confidence, and the events, from the collar's own labeller.

    `ends` are the windows' frame numbers. Where they jump there was a gap.
    """
    labeller, rows = _labeller_and_inputs(model, values)
    inputs = array("i", [0] * rows.shape[1])
    inputs_view = np.frombuffer(inputs, np.int32)
    follows, has_events = follows_previous(ends).tolist(), bool(model.event_labels)
    labels, lasting = np.full((2, len(rows)), UNKNOWN, object)
    percents, lasting_percents = np.zeros((2, len(rows)))
    events = []

    def note_event(newest: int) -> None:
        if labeller.event:
            first, stop = (
                newest + 1 - ago // RATE_HZ for ago in (labeller.start_ago, labeller.end_ago)
            )
            events.append(FoundEvent(first, stop, labeller.event, labeller.event_confidence / 100))

    for row, is_live in enumerate(live.tolist()):
        if not follows[row]:
            labeller.restart()
            note_event(row - 1)
        inputs_view[:] = rows[row]
        labeller.step(inputs, is_live)
        labels[row], percents[row] = labeller.label, labeller.confidence
        if has_events:
            lasting[row], lasting_percents[row] = (
                labeller.lasting_label,
                labeller.lasting_confidence,
            )
            note_event(row)
        if row % _ROWS_BETWEEN_REPORTS == 0:
            progress("Labelling", row, len(rows))
    labeller.restart()
    note_event(len(rows) - 1)
    progress("Labelling", len(rows), len(rows))
    if not has_events:
        lasting, lasting_percents = labels, percents
    return Labelled(labels, percents / 100, lasting, lasting_percents / 100, events)


def _labeller_and_inputs(model: Model, values: NDArray[Any]) -> tuple[Any, NDArray[Any]]:
    """A classifier that runs only on the host scores all the windows first, with numpy."""
    if not model.probabilities:
        return labeller_of(model.module), values
    scores = (model.probabilities(values) * _HOST_SCORE_TOTAL).astype(np.int32)
    return Labeller(model.labels, _copy_scores, min_confidence=model.min_confidence), scores


def _copy_scores(scored: "array[int]", table: bytes, scores: "array[int]") -> None:
    scores[:] = scored
