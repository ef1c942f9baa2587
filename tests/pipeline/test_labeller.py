"""Smoothing and the least confidence, against figures worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from collarkit.export.folder import load_model
from collarkit.training.prediction import label_windows


def label(features, ends=None, leaves=([255, 0], [0, 255]), **changes):
    """The labels of a tree that gives the first leaf for a feature of 0, and else the second."""
    tree = {"feature": 0, "threshold": 0, "low": leaves[0], "high": leaves[1]}
    model = replace(load_model("jerk"), parameters={"tree": tree}, **changes)
    ends = np.array(ends or range(len(features))) * 100
    said = label_windows(model, np.array(features)[:, None], np.ones(len(ends), bool), ends)
    return list(zip(said.labels, said.confidences, strict=True))


def test_smoothing_keeps_its_share_of_the_belief():
    # Three quarters stay, so the belief in rest goes 1, 0.75, 0.5625, 0.4219.
    expected = [("rest", 1), ("rest", 0.75), ("rest", 0.56), ("active", 0.58)]
    assert label([0, 1, 1, 1], smoothing=192) == expected


def test_a_gap_ends_the_smoothing():
    assert label([0, 1], ends=[0, 5], smoothing=192) == [("rest", 1), ("active", 1)]


@pytest.mark.parametrize(("least", "expected"), [(60, "rest"), (61, "unknown")])
def test_a_label_under_the_least_confidence_is_unknown(least, expected):
    assert label([0], leaves=([153, 102], [0, 255]), min_confidence=least) == [(expected, 0.6)]
