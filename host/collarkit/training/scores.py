"""Predictions beside the truth, and the figures that follow from them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collar.inference.pipeline import UNKNOWN
from collarkit.tables import Table

Texts = NDArray[np.object_]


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

    def __repr__(self) -> str:
        accuracy = f"accuracy {self.accuracy:.1%}, " if len(self.truth) else ""
        size = f"{len(self.truth)} windows, {len(self.per_dog)} dogs"
        return f"<Scores: {accuracy}{size}; {self.split}>"

    def table(self) -> Table:
        """A column for each property of the windows, for `pandas.DataFrame(scores.table())`."""
        names = ("dog", "source", "t", "truth", "predicted", "confidence", "fold")
        columns = (getattr(self, field.name).tolist() for field in fields(self)[1:])
        return dict(zip(names, columns, strict=True))

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        names = [field.name for field in fields(cls)[1:]]
        return cls(
            parts[0].split, *(np.concatenate([getattr(p, n) for p in parts]) for n in names)
        )

    def subset(self, rows: NDArray[np.bool_]) -> "Scores":
        return Scores(self.split, *(getattr(self, field.name)[rows] for field in fields(self)[1:]))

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
