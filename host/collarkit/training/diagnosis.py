"""What held-out scores say about the labels and the data, and what to record next."""

from collections.abc import Mapping
from itertools import groupby
from statistics import median
from typing import NamedTuple

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from collar.inference.pipeline import UNKNOWN
from collarkit.training.scores import Scores

_ENOUGH_S = 120
_THIN_SHARE = 0.25  # of the median label's time
_ENOUGH_DOGS = 3
_WEAK_RECALL = 0.8
_WEAK_DOG_GAP = 0.08  # under the median dog
_SURE = 0.7
_LEAST_WINDOWS = 5
_LONGEST_BREAK_S = 2.5  # lets a bout run on over one window that differs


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


class DoubtfulBout(NamedTuple):
    """Times are in seconds from the start of the recording."""

    source: str
    start: float
    end: float
    truth: str
    predicted: str
    confidence: float


def label_scores(scores: Scores) -> dict[str, LabelScore]:
    """Each true label's precision, recall and F1, over all the dogs' windows."""
    # One weighted row for each cell is far quicker than one row for each window.
    confusion = scores.confusion
    cells = [(truth, said, n) for truth, row in confusion.items() for said, n in row.items()]
    truth, said, windows = zip(*cells, strict=True)
    figures = precision_recall_fscore_support(
        truth, said, labels=list(confusion), sample_weight=windows, zero_division=0
    )
    return {
        label: LabelScore(float(precision), float(recall), float(f1), int(count))
        for label, precision, recall, f1, count in zip(confusion, *figures, strict=True)
    }


def mean_f1(scores: Scores) -> float:
    return float(np.mean([each.f1 for each in label_scores(scores).values()]))


def thin_labels(scores: Scores, seconds: Mapping[str, float]) -> list[ThinLabel]:
    """The labels with little time, or that few of the dogs show, from the least time up."""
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


def doubtful_bouts(scores: Scores, window_s: float) -> list[DoubtfulBout]:
    """Bouts that may be mislabelled, longest first: a model is sure of another label there."""
    doubted = scores.subset(
        ~scores.correct & (scores.predicted != UNKNOWN) & (scores.confidences >= _SURE)
    )
    columns = (doubted.sources, doubted.truth, doubted.predicted, doubted.times)
    rows = sorted(zip(*columns, doubted.confidences, strict=True))
    bouts = []
    for (source, truth, predicted), alike in groupby(rows, lambda row: row[:3]):
        windows = np.array([row[3:] for row in alike])
        breaks = np.flatnonzero(np.diff(windows[:, 0]) > _LONGEST_BREAK_S) + 1
        for run in np.split(windows, breaks):
            if len(run) >= _LEAST_WINDOWS:
                start, end, sure = run[0, 0] - window_s, run[-1, 0], run[:, 1].mean()
                bouts.append(DoubtfulBout(source, start, end, truth, predicted, sure))
    return sorted(bouts, key=lambda bout: bout.start - bout.end)
