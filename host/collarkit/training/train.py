"""Trains a model and validates it on data that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from collar import VERSION
from collarkit.errors import CollarError
from collarkit.export.check_vectors import compute_check_vectors
from collarkit.export.feature_sets import feature_names
from collarkit.export.model import Model, model_name
from collarkit.progress import Progress, silent
from collarkit.recordings.copies import remember_signal
from collarkit.recordings.recording import Recording
from collarkit.training import fitting
from collarkit.training.catalogue import choose
from collarkit.training.fitting import TrainingWindows
from collarkit.training.folds import time_blocks
from collarkit.training.options import TrainOptions
from collarkit.training.recipe import ADAPTED_SHARE
from collarkit.training.scores import Scores
from collarkit.training.validation import CrossValidation
from collarkit.training.wearing import standing_frames

_ADAPTATION_BLOCKS = 3


class Adaptation(NamedTuple):
    """Scores on the last third of the dog's data, without and with the first two in training."""

    before: Scores
    after: Scores

    def summary(self) -> dict[str, Any]:
        """`before`, `after` and `gain` are of accuracy, except within `mean_f1`."""

        def change(before: float, after: float) -> dict[str, float]:
            return {"before": before, "after": after, "gain": after - before}

        return change(self.before.accuracy, self.after.accuracy) | {
            "windows": len(self.after.truth),
            "mean_f1": change(self.before.mean_f1, self.after.mean_f1),
            "events": {name: s.bouts.summary()["events"] for name, s in self._asdict().items()},
        }


@dataclass(frozen=True, eq=False)
class Training:
    model: Model
    scores: Scores
    """Each window as labelled by an exported model that was not trained on it."""
    importances: dict[str, float]
    """By feature, where the classifier has them."""
    seconds: dict[str, float]
    """The data for each label."""
    notes: list[str]
    adaptation: Adaptation | None = None

    def __repr__(self) -> str:
        figures = f"mean F1 {self.scores.mean_f1:.1%}, accuracy {self.scores.accuracy:.1%}"
        return f"<Training of {self.model!r}: {figures} held out>"


def train(
    recordings: Sequence[Recording],
    name: str = "model",
    options: TrainOptions = TrainOptions(),  # noqa: B008 (frozen)
    adapt_to: Sequence[Recording] = (),
    progress: Progress = silent,
) -> Training:
    """Fit a model to labelled recordings, and score it on dogs or time that it has not seen.

    `adapt_to` adds one dog's own recordings, with extra weight. The same data, options and seed
    give the same model. Raises CollarError for too little data, or signal under two dogs' names.
    """
    recipe, classifier = choose(options)
    validation = CrossValidation(recordings, options, progress, adapt_to)
    data, adaptation = validation.data, None
    if data.own:
        scores, smoothing = validation.scores(fitting.run_jobs(validation.jobs(), progress))
        (model, estimator), adaptation = _adapt(validation, smoothing, options, progress)
    else:
        fit_final = partial(fitting.fit_model, validation.windows, data, options)
        (model, estimator), *by_fold = fitting.run_jobs([fit_final, *validation.jobs()], progress)
        scores, smoothing = validation.scores(by_fold)

    used = data.recordings + data.own
    model = replace(
        model,
        name=model_name(name),
        smoothing=smoothing,
        scores=scores.summary(),
        provenance={
            "collarkit": VERSION,
            "recipe": options.recipe,
            "classifier": classifier,
            **vars(options.conditions),
            "background": options.background,
            "dogs": sorted({recording.dog for recording in used}),
            "seconds": data.seconds,
            **remember_signal(used),
        },
    )
    model = replace(model, check_vectors=compute_check_vectors(model))
    weights = getattr(estimator, "feature_importances_", ())
    importances = dict(zip(feature_names(recipe.features), map(float, weights), strict=False))
    notes = validation.notes(model.labels)
    return Training(model, scores, importances, data.seconds, notes, adaptation)


def _adapt(
    validation: CrossValidation, smoothing: int, options: TrainOptions, progress: Progress
) -> tuple[tuple[Model, Any], Adaptation]:
    """The final model has all the dog's data; the gain is measured without its last third."""
    general, own = validation.windows, replace(validation.data, recordings=validation.data.own)
    calibrate = options.conditions.calibrate
    if calibrate and all(each is None for each in standing_frames(own.recordings, calibrate)):
        # Like any dog that never stands, this one stays uncalibrated.
        options = replace(options, conditions=replace(options.conditions, calibrate=None))
    last = _ADAPTATION_BLOCKS - 1
    blocks = time_blocks(own.recordings, _ADAPTATION_BLOCKS)
    blocks = replace(blocks, split="the last third of the dog's data for each label")
    windows, tests = fitting.cut_windows(own, blocks, options, progress)
    earlier = windows.subset(windows.allowed[:, last])
    if not len(earlier.codes) or not any(tests.truth.truth[tests.truth.folds == last]):
        raise CollarError("too little data to adapt to; record half a minute of each behaviour")

    def mixed(extra: TrainingWindows) -> TrainingWindows:
        count = round(len(general.codes) * ADAPTED_SHARE)
        extra = extra.subset(np.arange(count) * len(extra.codes) // count)
        return general.extended(extra)

    def scored(model: Model) -> Scores:
        [scores] = fitting.score_fold(model, tests, last, [smoothing])
        return validation.with_bouts(scores, own.recordings)

    jobs = [
        partial(fitting.fit_model, mixture, own, options)
        for mixture in (general, mixed(earlier), mixed(windows))
    ]
    (before, _), (after, _), final = fitting.run_jobs(jobs, progress)
    return final, Adaptation(scored(before), scored(after))
