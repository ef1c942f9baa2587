"""What held-out scores say about the labels and the data, and what to record next."""

from collections.abc import Mapping
from itertools import groupby
from statistics import median
from typing import NamedTuple

import numpy as np

from collar.inference.pipeline import UNKNOWN
from collarkit.training.scores import Scores

_ENOUGH_S = 120
_THIN_SHARE = 0.25  # of the median label's time
_ENOUGH_DOGS = 3
_WEAK_RECALL = 0.8
_WEAK_DOG_GAP = 0.08  # under the median dog
_SURE = 0.7
_LEAST_WINDOWS = 5
_LONGEST_BREAK_S = 2.5  # lets a stretch run on over one window that differs


class LabelScore(NamedTuple):
    precision: float
    recall: float
    f1: float
    windows: int


class Mistake(NamedTuple):
    """The commonest error of one label or one dog."""

    name: str
    accuracy: float
    truth: str
    predicted: str


class ThinLabel(NamedTuple):
    label: str
    seconds: float
    dogs: int


class Stretch(NamedTuple):
    """Times are in seconds from the start of the recording."""

    source: str
    start: float
    end: float
    truth: str
    predicted: str
    confidence: float


def label_scores(scores: Scores) -> dict[str, LabelScore]:
    confusion, found = scores.confusion, {}
    for label, row in confusion.items():
        right, windows = row[label], sum(row.values())
        said = sum(other[label] for other in confusion.values())
        f1 = 2 * right / (windows + said)
        found[label] = LabelScore(right / max(said, 1), right / windows, f1, windows)
    return found


def mean_f1(scores: Scores) -> float:
    return float(np.mean([each.f1 for each in label_scores(scores).values()]))


def thin_labels(scores: Scores, seconds: Mapping[str, float]) -> list[ThinLabel]:
    """Those with little time, or shown by few of the dogs. The thinnest comes first."""
    enough_s = max(_ENOUGH_S, _THIN_SHARE * median(seconds.values()))
    enough_dogs = min(_ENOUGH_DOGS, len(set(scores.dogs)))
    labels = (
        ThinLabel(label, seconds[label], len(set(scores.dogs[scores.truth == label])))
        for label in sorted(seconds, key=seconds.__getitem__)
    )
    return [label for label in labels if label.seconds < enough_s or label.dogs < enough_dogs]


def weak_labels(scores: Scores) -> list[Mistake]:
    weak = [name for name, each in label_scores(scores).items() if each.recall < _WEAK_RECALL]
    return _worst_first({name: scores.subset(scores.truth == name) for name in weak})


def weak_dogs(scores: Scores) -> list[Mistake]:
    per_dog = scores.per_dog
    limit = median(per_dog.values()) - _WEAK_DOG_GAP
    weak = [dog for dog, accuracy in per_dog.items() if accuracy < limit]
    return _worst_first({dog: scores.subset(scores.dogs == dog) for dog in weak})


def _worst_first(parts: Mapping[str, Scores]) -> list[Mistake]:
    mistakes = []
    for name, scores in parts.items():
        errors = scores.subset(~scores.correct).confusion
        _, truth, predicted = max((n, t, p) for t, row in errors.items() for p, n in row.items())
        mistakes.append(Mistake(name, float(scores.correct.mean()), truth, predicted))
    return sorted(mistakes, key=lambda mistake: mistake.accuracy)


def doubtful_stretches(scores: Scores, window_s: float) -> list[Stretch]:
    """Where a model that never saw them is sure of another label for long. The longest first."""
    doubted = scores.subset(
        ~scores.correct & (scores.predicted != UNKNOWN) & (scores.confidences >= _SURE)
    )
    columns = (doubted.sources, doubted.truth, doubted.predicted, doubted.times)
    rows = sorted(zip(*columns, doubted.confidences, strict=True))
    stretches = []
    for (source, truth, predicted), alike in groupby(rows, lambda row: row[:3]):
        windows = np.array([row[3:] for row in alike])
        breaks = np.flatnonzero(np.diff(windows[:, 0]) > _LONGEST_BREAK_S) + 1
        for run in np.split(windows, breaks):
            if len(run) >= _LEAST_WINDOWS:
                start, end, sure = run[0, 0] - window_s, run[-1, 0], run[:, 1].mean()
                stretches.append(Stretch(source, start, end, truth, predicted, sure))
    return sorted(stretches, key=lambda stretch: stretch.start - stretch.end)
