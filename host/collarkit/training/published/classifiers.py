"""scikit-learn's classifiers as the papers set them, fitted on chosen features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import (
    LinearDiscriminantAnalysis,
    QuadraticDiscriminantAnalysis,
)
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from collarkit.errors import CollarError
from collarkit.training.options import TrainOptions
from collarkit.training.published import selection
from collarkit.training.recipe import Classifier, Examples

MOST_STORED_WINDOWS = 20_000  # for the SVM and k-NN, whose time grows with the square of this
_ROUNDING_VARIANCE = 1 / 12  # of a whole number
_CANDIDATES, _CANDIDATES_WITHOUT_GYRO = 20, 15


class Method(NamedTuple):
    kind: str
    """A key of `export.model.KINDS`."""
    make: Callable[[int, int], Any]
    """An estimator, from the seed and the number of windows."""
    scaler: Any = None
    """The class that scales the features, for a method that measures distances."""
    trial_windows: tuple[int, int] = (3000, 3000)
    """How many windows each trial of forward selection fits on, and how many it scores."""


@dataclass(frozen=True, eq=False)
class Fitted:
    """An estimator of some columns of the features, with the windows that it was fitted on."""

    estimator: Any
    columns: list[int]
    windows: NDArray[Any]
    codes: NDArray[np.int64]
    feature_importances_: NDArray[np.float64]


class _RoundedCovariance(BaseEstimator):  # type: ignore[misc]
    """Counts the features' rounding as noise, so that the matrix always has an inverse."""

    def fit(self, values: NDArray[Any]) -> "_RoundedCovariance":
        rounding = np.eye(values.shape[1]) * _ROUNDING_VARIANCE
        self.covariance_ = np.cov(values, rowvar=False, bias=True) + rounding
        return self


class _NaiveBayes(GaussianNB):  # type: ignore[misc]
    def fit(self, values: NDArray[Any], codes: NDArray[Any]) -> "_NaiveBayes":
        super().fit(values, codes)
        self.var_ += _ROUNDING_VARIANCE
        return self


LDA = Method(
    "quadratic",
    lambda seed, windows: LinearDiscriminantAnalysis(
        "eigen", covariance_estimator=_RoundedCovariance()
    ),
)
QDA = Method(
    "quadratic",
    lambda seed, windows: QuadraticDiscriminantAnalysis(
        solver="eigen", covariance_estimator=_RoundedCovariance()
    ),
)
BAYES = Method("quadratic", lambda seed, windows: _NaiveBayes())
NEIGHBOURS = Method(
    "knn", lambda seed, windows: KNeighborsClassifier(round(windows**0.5)), StandardScaler
)
FOREST = Method(
    "forest",
    lambda seed, windows: RandomForestClassifier(
        20, max_leaf_nodes=48, max_depth=20, max_samples=min(windows, 8000), random_state=seed
    ),
)


def tree(splits: int | None = None, depth: int = 40) -> Method:
    leaves = splits and splits + 1
    return Method(
        "tree",
        lambda seed, windows: DecisionTreeClassifier(
            max_leaf_nodes=leaves, max_depth=depth, random_state=seed
        ),
    )


def svm(cost: float, gamma: float | str, to_unit_range: bool = False) -> Method:
    scaler = MinMaxScaler if to_unit_range else StandardScaler
    return Method("svm", lambda seed, windows: SVC(C=cost, gamma=gamma), scaler, (600, 1000))


def on_all_features(method: Method) -> Classifier:
    """Features are ranked by F-score, for the report only."""

    def fit(examples: Examples, options: TrainOptions) -> Any:
        scores = selection.f_scores(examples.values, examples.codes)
        return _fit(method, examples, _varying(examples), scores, options)

    return Classifier(method.kind, fit)


def on_selected_features(method: Method) -> Classifier:
    """ReliefF, then forward selection, as Kumpulainen et al. do."""

    def fit(examples: Examples, options: TrainOptions) -> Any:
        varying = np.array(_varying(examples))
        weights = np.zeros((len(selection.NEIGHBOURS), len(examples.names)))
        weights[:, varying] = selection.relieff(examples.values[:, varying], examples.codes)
        has_gyro = len(varying) > len(examples.names) // 2
        count = _CANDIDATES if has_gyro else _CANDIDATES_WITHOUT_GYRO
        tops = np.argsort(-weights[:, varying], axis=1, kind="stable")[:, :count]
        columns = _select(method, examples, varying[np.unique(tops)].tolist(), options)
        return _fit(method, examples, columns, weights.mean(axis=0).clip(0), options)

    return Classifier(method.kind, fit)


def _varying(examples: Examples) -> list[int]:
    """Without a gyro its features are constant, and the model must not depend on them."""
    columns: list[int] = np.flatnonzero(np.ptp(examples.values, axis=0)).tolist()
    if not columns:
        raise CollarError("every labelled window has the same features; check the sensor")
    return columns


def _rows_to_fit(codes: NDArray[np.int64], most: int) -> NDArray[np.int64]:
    """A label's only window comes twice, because QDA refuses a label with one."""
    rows = selection.sample(codes, most)
    return np.repeat(rows, 1 + (np.bincount(codes[rows]) == 1)[codes[rows]])


def _select(
    method: Method, examples: Examples, candidates: list[int], options: TrainOptions
) -> list[int]:
    codes, (fitted, scored) = examples.codes, method.trial_windows
    splits = [
        (fit[_rows_to_fit(codes[fit], fitted)], score[selection.sample(codes[score], scored)])
        for fit, score in selection.inner_folds(codes, examples.dogs)
    ]
    if not splits:
        return candidates
    values = examples.values.astype(float)
    if method.scaler:
        values = method.scaler().fit_transform(values)
    estimator = method.make(options.conditions.seed, min(len(fit) for fit, _ in splits))
    return selection.forward_selection(estimator, values, codes, splits, candidates)


def _fit(
    method: Method,
    examples: Examples,
    columns: list[int],
    ranking: NDArray[np.float64],
    options: TrainOptions,
) -> Any:
    most = MOST_STORED_WINDOWS if method.scaler else len(examples.codes)
    rows = _rows_to_fit(examples.codes, most)
    windows, codes = examples.values[rows][:, columns], examples.codes[rows]
    estimator = method.make(options.conditions.seed, len(rows))
    used = np.isin(np.arange(len(examples.names)), columns)
    if method.kind in ("tree", "forest"):
        # With the other columns blank, the trees number the features as the collar does.
        return estimator.fit(examples.values[rows] * used, codes)
    if method.scaler:
        estimator = make_pipeline(method.scaler(), estimator)
    estimator.fit(windows.astype(float), codes)
    return Fitted(estimator, columns, windows, codes, ranking * used)
