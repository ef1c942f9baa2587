"""Trains a model and validates it on data that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from collar import VERSION
from collar.frames import WINDOW_S
from collarkit.errors import CollarError
from collarkit.export.check_vectors import compute_check_vectors
from collarkit.export.feature_sets import feature_names, window_seconds
from collarkit.export.model import Model, model_name
from collarkit.progress import Progress, silent
from collarkit.recordings.copies import remember_signal
from collarkit.recordings.recording import Recording
from collarkit.training import fitting
from collarkit.training.catalogue import choose
from collarkit.training.dataset import Dataset, label_seconds, prepare
from collarkit.training.event_labels import bout_lengths, event_labels
from collarkit.training.fitting import TrainingWindows
from collarkit.training.folds import make_folds, time_blocks
from collarkit.training.options import TrainOptions
from collarkit.training.recipe import ADAPTED_SHARE
from collarkit.training.scores import Scores

_ADAPTATION_BLOCKS = 3
_MOST_THREADS = 4  # each holds a copy of the training windows


class Adaptation(NamedTuple):
    """Scores on the last third of the dog's data, without and with the first two in training."""

    before: Scores
    after: Scores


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
    with_events = recipe.classifiers[classifier].fit_with_events is not None
    data = prepare(recordings, options.use_gyro, adapt_to, options.background, with_events)
    if recipe.needs_gyro and not data.has_gyro:
        raise CollarError(f"the recipe {options.recipe} needs a gyro in every recording")
    data = replace(data, assumed_standing=recipe.assumed_standing(data.recordings, options))
    own = replace(data, recordings=data.own) if data.own else None
    # One thread for each sum keeps its order, and so its rounding, the same on every run.
    with threadpool_limits(1):
        folds = make_folds(data.recordings, options.folds, options.conditions.seed)
        tests = fitting.scoring_windows(data, folds, options, progress)
        if not any(tests.truth.truth):
            raise CollarError("no label lasts for a whole window; label longer bouts")
        windows = fitting.training_windows(data, folds, options, progress)

        def validate(fold: int) -> list[Scores]:
            model, _ = fitting.fit_model(windows.subset(windows.allowed[:, fold]), data, options)
            return fitting.score_fold(model, tests, fold, recipe.smoothings)

        jobs = [delayed(validate)(fold) for fold in range(folds.count)]
        if own is None:
            jobs.append(delayed(fitting.fit_model)(windows, data, options))
        results = _run(jobs, progress)
        scores, smoothing = _choose_smoothing(results[: folds.count], recipe.smoothings)
        # A recipe that cannot learn events is scored on them all the same.
        brief = data.events if with_events else event_labels(data.recordings)
        window_s = window_seconds(recipe.features)
        scores = scores.with_bouts(data.recordings, data.labels, brief, window_s)
        adaptation = None
        if own is not None:
            fitted, adaptation = _adapt(windows, own, smoothing, options, progress)
            results.append(fitted)

    model, estimator = results[-1]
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
    notes = data.notes + _coverage_notes(data, model, with_events)
    if frozen := int((~tests.live & (tests.truth.truth != "")).sum()):
        notes.append(f"The sensor was frozen in {frozen} labelled windows, which are `unknown`.")
    return Training(model, scores, importances, data.seconds, notes, adaptation)


def _run(jobs: list[Any], progress: Progress) -> list[Any]:
    results = []
    progress("Fitting", 0, len(jobs))
    for result in Parallel(
        min(_MOST_THREADS, cpu_count()), prefer="threads", return_as="generator"
    )(jobs):
        results.append(result)
        progress("Fitting", len(results), len(jobs))
    return results


def _choose_smoothing(
    by_fold: Sequence[Sequence[Scores]], smoothings: Sequence[int]
) -> tuple[Scores, int]:
    """The smoothing with the best mean F1, and the scores.

    Each fold is scored with the other folds' choice, so the score is not tuned on itself.
    """
    if len(smoothings) == 1:
        return Scores.joined([fold[0] for fold in by_fold]), smoothings[0]

    def best(folds: Sequence[Sequence[Scores]]) -> int:
        by_smoothing = (Scores.joined(parts).by_window for parts in zip(*folds, strict=True))
        return int(np.argmax([sum(score.f1 for score in each.values()) for each in by_smoothing]))

    chosen = [fold[best([*by_fold[:at], *by_fold[at + 1 :]])] for at, fold in enumerate(by_fold)]
    return Scores.joined(chosen), smoothings[best(by_fold)]


def _adapt(
    general: TrainingWindows,
    own: Dataset,
    smoothing: int,
    options: TrainOptions,
    progress: Progress,
) -> tuple[tuple[Model, Any], Adaptation]:
    """The final model has all the dog's data; the gain is measured without its last third."""
    last = _ADAPTATION_BLOCKS - 1
    blocks = time_blocks(own.recordings, _ADAPTATION_BLOCKS)
    blocks = replace(blocks, split="the last third of the dog's data for each label")
    tests = fitting.scoring_windows(own, blocks, options, progress)
    windows = fitting.training_windows(own, blocks, options, progress)
    earlier = windows.subset(windows.allowed[:, last])
    if not len(earlier.codes) or not any(tests.truth.truth[tests.truth.folds == last]):
        raise CollarError("too little data to adapt to; record half a minute of each behaviour")

    def mixed(extra: TrainingWindows) -> TrainingWindows:
        count = round(len(general.codes) * ADAPTED_SHARE)
        extra = extra.subset(np.arange(count) * len(extra.codes) // count)
        return general.extended(extra)

    jobs = [
        delayed(fitting.fit_model)(mixture, own, options)
        for mixture in (general, mixed(earlier), mixed(windows))
    ]
    *compared, final = _run(jobs, progress)
    before, after = (fitting.score_fold(m, tests, last, [smoothing])[0] for m, _ in compared)
    return final, Adaptation(before, after)


def _coverage_notes(data: Dataset, model: Model, with_events: bool) -> list[str]:
    notes = []
    if lost := [label for label in data.labels if label not in model.labels]:
        lengths = bout_lengths(data.recordings + data.own)
        short = [label for label in lost if lengths[label].max() < WINDOW_S]
        if short and not with_events:
            notes.append(
                f"Left out labels that are shorter than a window: {', '.join(short)}. "
                "The default recipe learns them, as events."
            )
            lost = [label for label in lost if label not in short]
    if lost:
        notes.append(
            f"Left out labels that lie only where the recording is broken up or its readings "
            f"do not change: {', '.join(lost)}."
        )
    dogs_of: dict[str, set[str]] = {label: set() for label in model.labels}
    for recording in data.recordings:
        for label in label_seconds([recording]):
            dogs_of.get(label, set()).add(recording.dog)
    lone = [label for label, dogs in dogs_of.items() if len(dogs) == 1]
    if lone and len({recording.dog for recording in data.recordings}) > 1:
        notes.append(
            f"Only one dog shows {', '.join(lone)}, which therefore scores 0 when held out."
        )
    return notes
