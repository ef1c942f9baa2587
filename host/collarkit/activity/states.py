"""Runs the collar's own sleep rule over arrays of epochs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from collar.journal.sleep import STATES, Rule

REST, ACTIVE, SLEEP_LIKE, RESTLESS, NO_DATA, NOT_WORN = range(len(STATES))


def label_epochs(rule: Rule, features: NDArray[np.int64]) -> None:
    """Feed `rule` rows of sample count, mean jerk and highest jerk."""
    for samples, jerk_mean, jerk_max in zip(*features.T.tolist(), strict=True):
        rule.add(samples, jerk_mean, jerk_max)


def states_of(features: NDArray[np.int64], limits: Sequence[int]) -> NDArray[np.uint8]:
    rule = Rule(limits)
    label_epochs(rule, features)
    return np.array(rule.states, np.uint8)


def in_bout(states: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return np.isin(states, (SLEEP_LIKE, RESTLESS))


def is_worn(states: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return states < NO_DATA


def stretches(
    values: NDArray[np.generic], breaks: NDArray[np.bool_] | bool = False
) -> list[slice]:
    """The runs of equal values. A run also begins wherever `breaks` is set."""
    begins = np.ones(len(values), bool)
    begins[1:] = values[1:] != values[:-1]
    edges = [*np.flatnonzero(begins | breaks).tolist(), len(values)]
    return list(map(slice, edges, edges[1:]))


def bouts_of(states: NDArray[np.uint8], breaks: NDArray[np.bool_] | bool = False) -> list[slice]:
    asleep = in_bout(states)
    return [run for run in stretches(asleep, breaks) if asleep[run.start]]
