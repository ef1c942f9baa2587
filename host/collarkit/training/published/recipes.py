"""The papers' recipes. docs/methods.md says where each departs from its paper."""

import numpy as np
from numpy.typing import NDArray

from collarkit.training.published import classifiers as kinds
from collarkit.training.published.classifiers import on_all_features, on_selected_features
from collarkit.training.recipe import Recipe


def trimmed_mean(standing: NDArray[np.int16]) -> NDArray[np.float64]:
    """Of all the standing in a recording, less a tenth at each end."""
    cut = len(standing) // 10
    mean: NDArray[np.float64] = np.sort(standing, axis=0)[cut : len(standing) - cut].mean(axis=0)
    return mean


_KUMPULAINEN = {"tree": kinds.tree(splits=120), "svm": kinds.svm(10, "auto")}

PUBLISHED = {
    "kumpulainen": Recipe(
        "kumpulainen",
        {name: on_selected_features(method) for name, method in _KUMPULAINEN.items()},
        posture=trimmed_mean,
        subtracts_standing=True,
    ),
    "kumpulainen-all": Recipe(
        "kumpulainen",
        {name: on_all_features(method) for name, method in _KUMPULAINEN.items()},
        posture=trimmed_mean,
        subtracts_standing=True,
    ),
}
