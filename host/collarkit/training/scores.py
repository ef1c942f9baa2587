"""Predictions beside the truth, and the figures that follow from them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collar.inference.pipeline import UNKNOWN
from collarkit.tables import Table
from collarkit.training.bouts import Bout

Texts = NDArray[np.object_]

# The fields with an entry for each window, and their headings in a table.
_COLUMNS = {
    "dogs": "dog",
    "sources": "source",
    "times": "t",
    "truth": "truth",
    "predicted": "predicted",
    "confidences": "confidence",
    "folds": "fold",
}


@dataclass(frozen=True, eq=False)
class Scores:
    """An entry for each labelled window. `unknown` counts as an error."""

    split: str
    """What was held out, in words."""
    dogs: Texts
    sources: Texts
    times: NDArray[np.float64]
    """When the window ends, in seconds from the start of its recording."""
    truth: Texts
    predicted: Texts
    confidences: NDArray[np.float64]
    folds: NDArray[np.int64]
    found: tuple[tuple[int, Bout], ...] = ()
    """Every bout and event that the model gave, in labelled time or not, after the index of its
    recording."""

    def __repr__(self) -> str:
        accuracy = f"accuracy {self.accuracy:.1%}, " if len(self.truth) else ""
        size = f"{len(self.truth)} windows, {len(self.per_dog)} dogs"
        return f"<Scores: {accuracy}{size}; {self.split}>"

    def table(self) -> Table:
        """A column for each property of the windows, for `pandas.DataFrame(scores.table())`."""
        return {heading: getattr(self, name).tolist() for name, heading in _COLUMNS.items()}

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        columns = {name: np.concatenate([getattr(p, name) for p in parts]) for name in _COLUMNS}
        found = tuple(each for part in parts for each in part.found)
        return cls(parts[0].split, **columns, found=found)

    def subset(self, rows: NDArray[np.bool_]) -> "Scores":
        """Some of the windows. The bouts all stay."""
        return replace(self, **{name: getattr(self, name)[rows] for name in _COLUMNS})

    @property
    def correct(self) -> NDArray[np.bool_]:
        return np.asarray(self.truth == self.predicted, bool)

    @property
    def per_dog(self) -> dict[str, float]:
        windows, right = Counter(self.dogs), Counter(self.dogs[self.correct])
        return {dog: right[dog] / windows[dog] for dog in sorted(windows)}

    @property
    def accuracy(self) -> float:
        """The mean over dogs."""
        return float(np.mean(list(self.per_dog.values())))

    @property
    def confusion(self) -> dict[str, dict[str, int]]:
        """Windows by true label, then by predicted label; `unknown` is the last of those."""
        counts = Counter(zip(self.truth, self.predicted, strict=True))
        columns = [*sorted({label for pair in counts for label in pair} - {UNKNOWN}), UNKNOWN]
        return {
            truth: {predicted: counts[truth, predicted] for predicted in columns}
            for truth in sorted(set(self.truth))
        }

    def summary(self) -> dict[str, Any]:
        return {
            "accuracy": self.accuracy,
            "per_dog": self.per_dog,
            "confusion": self.confusion,
            "windows": len(self.truth),
            "split": self.split,
        }
