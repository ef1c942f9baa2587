"""The default classifiers, on the features of collar.body."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from collarkit.export.forest import MAX_INPUT, pack
from collarkit.export.kind import Parameters
from collarkit.training.options import TrainOptions
from collarkit.training.projections import Discriminants, project
from collarkit.training.recipe import Examples

_TABLE_BYTES = 15_000  # of the 16 KB for a compiled model; the rest is for names and labels
_TREES = 24
_MOST_LEAVES = 64
_WINDOWS_PER_TREE = 8000
_MOST_PROJECTIONS = 21  # every pair of seven labels
_TREE_LEAVES = 32
_CALIBRATED = "angle_from_standing"  # zero without calibration, and never with it
_WATCHED = ("_level", "_roughness", "load", "spin")
_LIMIT_MARGIN = 48  # for a level, 1.7 times the movement


@dataclass(frozen=True, eq=False)
class ProjectedForest:
    forest: RandomForestClassifier
    inputs: Parameters
    """Its columns, projections and limits, as collarkit.export.forest describes them."""
    feature_importances_: NDArray[np.float64]


def fit_tree(examples: Examples, options: TrainOptions) -> DecisionTreeClassifier:
    """One tree that is small enough to read."""
    rows = slice(None, None, 1 + len(examples.codes) // (4 * _WINDOWS_PER_TREE))
    _, firsts = np.unique(examples.codes, return_index=True)
    chosen = np.union1d(np.arange(len(examples.codes))[rows], firsts)
    values = np.zeros((len(chosen), len(examples.names)), np.float32)
    columns = _usable_columns(examples, options.conditions.neck_axis)
    values[:, columns] = examples.values[chosen][:, columns]
    tree = DecisionTreeClassifier(
        max_leaf_nodes=max(_TREE_LEAVES, len(firsts)),
        min_impurity_decrease=1e-3,
        random_state=options.conditions.seed,
    )
    return tree.fit(values, examples.codes[chosen])


def fit_forest(examples: Examples, options: TrainOptions) -> ProjectedForest:
    columns = _usable_columns(examples, options.conditions.neck_axis)
    names = [examples.names[column] for column in columns]
    values, codes = examples.values[:, columns], examples.codes
    labels = int(codes.max()) + 1
    inputs = {
        "columns": columns,
        **_fit_projections(values, codes, names),
        "limits": _limits(values, codes, names),
    }
    spare = _TABLE_BYTES - len(pack({**inputs, "trees": [[0] * labels]}, 256, labels)[0])
    leaves = spare // (labels + 6)  # a leaf and its split
    trees = int(np.clip(leaves // (2 * labels), 1, _TREES))
    forest = RandomForestClassifier(
        trees,
        max_leaf_nodes=min(leaves // trees, _MOST_LEAVES),
        max_features=0.15,
        min_samples_leaf=3,
        max_samples=min(len(codes), _WINDOWS_PER_TREE),
        random_state=options.conditions.seed,
    )
    forest.fit(tree_inputs(values, inputs), codes)
    importances = np.zeros(len(examples.names))
    importances[columns] = _importances(forest, values, inputs)
    return ProjectedForest(forest, inputs, importances)


def tree_inputs(values: NDArray[Any], inputs: Parameters) -> NDArray[np.float32]:
    """The columns, followed by their projections."""
    projected = project(values, inputs["banks"][0])
    if len(inputs["banks"]) == 2:
        second = values[:, inputs["switch"]] != 0
        projected[second] = project(values[second], inputs["banks"][1])
    return np.hstack([values, projected], dtype=np.float32)


def _usable_columns(examples: Examples, neck_axis: str) -> list[int]:
    """The features that vary, less those that change when the collar turns on the neck."""
    turning = tuple(f"_{axis}" for axis in "xyz" if axis != neck_axis)
    varies = np.ptp(examples.values, axis=0) > 0
    # The limits watch these even if training never saw them leave zero.
    always = ("load", "spin") if varies[examples.names.index("yaw_level")] else ("load",)
    return [
        column
        for column, name in enumerate(examples.names)
        if (varies[column] or name in always) and not name.endswith(turning)
    ]


def _fit_projections(
    values: NDArray[Any], codes: NDArray[np.int64], names: Sequence[str]
) -> Parameters:
    """A bank for an uncalibrated collar and one for a calibrated, if both have every label."""
    modes: list[Any] = [slice(None)]
    switch = names.index(_CALIBRATED) if _CALIBRATED in names else None
    if switch is not None:
        calibrated = values[:, switch] != 0
        if set(codes[calibrated]) == set(codes[~calibrated]):
            modes = [~calibrated, calibrated]
    fitted = [Discriminants(values[mode], codes[mode]) for mode in modes]
    pairs = fitted[0].closest_pairs(_MOST_PROJECTIONS)
    return {
        "banks": [[mode.projection(pair) for pair in pairs] for mode in fitted],
        "switch": switch,
    }


def _limits(
    values: NDArray[Any], codes: NDArray[np.int64], names: Sequence[str]
) -> list[list[list[int]]]:
    """For each label, how strong and how rough its movement was in training, with a margin."""
    watched = [column for column, name in enumerate(names) if name.endswith(_WATCHED)]
    limits = []
    for code in range(codes.max() + 1):
        low, high = np.quantile(values[codes == code][:, watched], [0.001, 0.999], axis=0)
        margin = _LIMIT_MARGIN + (high - low) / 8
        bounds = np.clip([low - margin, high + margin], 0, MAX_INPUT).astype(int)
        limits.append(np.column_stack([watched, *bounds]).tolist())
    return limits


def _importances(
    forest: RandomForestClassifier, values: NDArray[Any], inputs: Parameters
) -> NDArray[np.float64]:
    """A projection's importance goes to its features, by their weight times their spread."""
    direct, projected = np.split(forest.feature_importances_, [values.shape[1]])
    weights = np.abs([[each["weights"] for each in bank] for bank in inputs["banks"]]).sum(axis=0)
    shares = weights * values[::7].std(axis=0) + 1e-9
    importances: NDArray[np.float64] = direct + projected @ (shares / shares.sum(1, keepdims=True))
    return importances
