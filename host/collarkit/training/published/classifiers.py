"""Fits a published method on all the features, or on those that it selects."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import make_pipeline

from collarkit.errors import CollarError
from collarkit.training.options import TrainOptions
from collarkit.training.published import selection
from collarkit.training.published.estimators import Method
from collarkit.training.published.selection import Floats, Rows, Trials
from collarkit.training.recipe import Classifier, Examples

_MOST_STORED_WINDOWS = 20_000  # for the SVM and k-NN, whose time grows with the square of this
_FINAL_TRIAL_WINDOWS = (4000, 4000)
_CANDIDATES, _CANDIDATES_WITHOUT_GYRO = 20, 15


@dataclass(frozen=True, eq=False)
class Fitted:
    """An estimator of some columns of the features, with the windows that it was fitted on."""

    estimator: Any
    columns: list[int]
    windows: NDArray[Any]
    codes: Rows
    feature_importances_: Floats
    """The ranking's weights, for those columns."""


def on_all_features(method: Method) -> Classifier:
    """They are ranked by F-score, and the last go only if the collar has no room for them."""

    def fit(examples: Examples, options: TrainOptions) -> Any:
        ranking = selection.f_scores(examples.values, examples.codes)
        return _fit(method, examples, _most(method, examples, ranking), ranking, options)

    return Classifier(method.kind, fit)


def on_selected_features(method: Method) -> Classifier:
    """ReliefF, then forward selection, as Kumpulainen et al. do."""

    def fit(examples: Examples, options: TrainOptions) -> Any:
        return _fit(method, examples, *_select(method, examples, options), options)

    return Classifier(method.kind, fit)


def on_best_features(method: Method) -> Classifier:
    """The selected features or all of them, whichever the inner folds favour.

    ReliefF's cut can leave little but posture, which would make the method a weak baseline.
    """

    def fit(examples: Examples, options: TrainOptions) -> Any:
        selected, ranking = _select(method, examples, options)
        trials = _trials(method, examples, _FINAL_TRIAL_WINDOWS, options)
        columns = max(selected, _most(method, examples, ranking), key=trials.right)
        return _fit(method, examples, columns, ranking, options)

    return Classifier(method.kind, fit)


def _varying(examples: Examples) -> Rows:
    """Without a gyro its features are constant, and the model must not depend on them."""
    columns = np.flatnonzero(np.ptp(examples.values, axis=0))
    if not len(columns):
        raise CollarError("every labelled window has the same features; check the sensor")
    return columns


def _most(method: Method, examples: Examples, ranking: Floats) -> list[int]:
    best_first = sorted(_varying(examples).tolist(), key=lambda column: -ranking[column])
    return sorted(best_first[: method.most_features(int(examples.codes.max()) + 1)])


def _select(method: Method, examples: Examples, options: TrainOptions) -> tuple[list[int], Floats]:
    """The columns, and ReliefF's weight for every feature."""
    varying, features = _varying(examples), len(examples.names)
    weights = np.zeros((len(selection.NEIGHBOURS), features))
    weights[:, varying] = selection.relieff(examples.values[:, varying], examples.codes)
    ranking = weights.mean(axis=0)
    if method.kind == "forest":  # in no paper, and it chooses features by itself
        return varying.tolist(), ranking
    count = _CANDIDATES if len(varying) > features // 2 else _CANDIDATES_WITHOUT_GYRO
    tops = np.argsort(-weights[:, varying], axis=1, kind="stable")[:, :count]
    trials = _trials(method, examples, method.trial_windows, options)
    return selection.forward_selection(trials, varying[np.unique(tops)].tolist()), ranking


def _rows_to_fit(codes: Rows, most: int) -> Rows:
    """A label's only window comes twice, because QDA refuses a label with one."""
    rows = selection.sample(codes, most)
    return np.repeat(rows, 1 + (np.bincount(codes[rows]) == 1)[codes[rows]])


def _trials(
    method: Method, examples: Examples, sizes: tuple[int, int], options: TrainOptions
) -> Trials:
    codes, values = examples.codes, examples.values.astype(float)
    splits = [
        (fit[_rows_to_fit(codes[fit], sizes[0])], score[selection.sample(codes[score], sizes[1])])
        for fit, score in selection.inner_folds(codes, examples.dogs)
    ]
    windows = min((len(fit) for fit, _ in splits), default=1)
    scaled = method.scaler().fit_transform(values) if method.scaler else values
    return Trials(method.make(options.conditions.seed, windows), scaled, codes, splits)


def _fit(
    method: Method, examples: Examples, columns: list[int], ranking: Floats, options: TrainOptions
) -> Any:
    most = _MOST_STORED_WINDOWS if method.scaler else len(examples.codes)
    rows = _rows_to_fit(examples.codes, most)
    values, codes = examples.values[rows], examples.codes[rows]
    estimator = method.make(options.conditions.seed, len(rows))
    used = np.isin(np.arange(len(examples.names)), columns)
    if method.kind in ("tree", "forest"):
        # With the other columns blank, the trees number the features as the collar does.
        return estimator.fit(values * used, codes)
    if method.scaler:
        estimator = make_pipeline(method.scaler(), estimator)
    estimator.fit(values[:, columns].astype(float), codes)
    return Fitted(estimator, columns, values[:, columns], codes, ranking.clip(0) * used)
