"""The SVM and k-NN, as plain numbers in model.json. They are for comparison, on the host.

Both keep `columns` (indices of features), the `offset` and `scale` that their scaler applies to
those, and training `windows` as they were before scaling.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collarkit.export.kind import HostKind, Parameters, Probabilities, check_int, check_ints

Floats = NDArray[np.float64]
_ROWS_AT_ONCE = 256  # each row has a distance to every stored window
_ODDS_PER_VOTE = 4.0


def _scaling(fitted: Any, windows: NDArray[Any]) -> Parameters:
    """`fitted` has `columns`, and in `estimator` a pipeline of a scaler and a classifier."""
    scaler = fitted.estimator[0]
    return {
        "columns": fitted.columns,
        "offset": scaler.transform(np.zeros((1, len(fitted.columns))))[0].tolist(),
        "scale": (1 / scaler.scale_ if hasattr(scaler, "mean_") else scaler.scale_).tolist(),
        "windows": windows.tolist(),
    }


def _extract_svm(fitted: Any) -> Parameters:
    svm = fitted.estimator[-1]
    sign = -1 if len(svm.classes_) == 2 else 1  # scikit-learn flips the two-label case
    return {
        **_scaling(fitted, fitted.windows[svm.support_]),
        "codes": fitted.codes[svm.support_].tolist(),
        "gamma": 1 / len(fitted.columns) if svm.gamma == "auto" else svm.gamma,
        "weights": (sign * svm.dual_coef_.T).tolist(),
        "intercepts": (sign * svm.intercept_).tolist(),
    }


def _extract_neighbours(fitted: Any) -> Parameters:
    return {
        **_scaling(fitted, fitted.windows),
        "codes": fitted.codes.tolist(),
        "neighbours": fitted.estimator[-1].n_neighbors,
    }


def _numbers(stored: object, *shape: int) -> Floats:
    numbers = np.array(stored, float)
    if numbers.shape != shape or not (np.abs(numbers) < 1e30).all():
        raise ValueError(f"expected an array of numbers with the shape {shape}")
    return numbers


def _distances(
    parameters: Parameters, features: int
) -> Callable[[NDArray[Any], Callable[[Floats], Floats]], Floats]:
    """Gives a function that maps rows of features through their squared distances."""
    columns = check_ints(parameters["columns"], len(parameters["columns"]), 0, features - 1)
    offset, scale = (_numbers(parameters[key], len(columns)) for key in ("offset", "scale"))
    stored = _numbers(parameters["windows"], len(parameters["codes"]), len(columns))
    stored = stored * scale + offset
    lengths = (stored**2).sum(axis=1)

    def through(values: NDArray[Any], shares: Callable[[Floats], Floats]) -> Floats:
        scaled = values[:, columns] * scale + offset
        parts = np.array_split(scaled, 1 + len(scaled) // _ROWS_AT_ONCE)
        found = np.concatenate(
            [shares((p**2).sum(axis=1)[:, None] + lengths - 2 * p @ stored.T) for p in parts]
        )
        probabilities: Floats = found / found.sum(axis=1, keepdims=True)
        return probabilities

    return through


def _codes(parameters: Parameters, labels: int) -> NDArray[np.int64]:
    return np.array(
        check_ints(parameters["codes"], len(parameters["codes"]), 0, labels - 1), np.int64
    )


def _load_svm(parameters: Parameters, features: int, labels: int) -> Probabilities:
    through, codes = _distances(parameters, features), _codes(parameters, labels)
    pairs = np.array(list(combinations(range(labels), 2)))
    gamma = abs(float(_numbers(parameters["gamma"])))
    intercepts = _numbers(parameters["intercepts"], len(pairs))
    # LIBSVM gives each support vector a weight against each other label.
    against = _numbers(parameters["weights"], len(codes), labels - 1)
    weights = np.zeros((len(codes), len(pairs)))
    for pair, (first, second) in enumerate(pairs):
        weights[codes == first, pair] = against[codes == first, second - 1]
        weights[codes == second, pair] = against[codes == second, first]

    def shares(distances: Floats) -> Floats:
        """The paper's SVM votes and has no probabilities, so these only show its lead."""
        winners = np.where(np.exp(-gamma * distances) @ weights + intercepts > 0, *pairs.T)
        return _ODDS_PER_VOTE ** _votes(winners, labels)

    return lambda values: through(values, shares)


def _load_neighbours(parameters: Parameters, features: int, labels: int) -> Probabilities:
    through, codes = _distances(parameters, features), _codes(parameters, labels)
    count = check_int(parameters["neighbours"], 1, len(codes))

    def shares(distances: Floats) -> Floats:
        return _votes(codes[np.argpartition(distances, count - 1)[:, :count]], labels)

    return lambda values: through(values, shares)


def _votes(choices: NDArray[Any], labels: int) -> Floats:
    return np.stack([(choices == label).sum(axis=1) for label in range(labels)], 1, dtype=float)


SVM = HostKind(_extract_svm, _load_svm)
NEIGHBOURS = HostKind(_extract_neighbours, _load_neighbours)
