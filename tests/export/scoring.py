from array import array

import numpy as np

from collar.inference.pipeline import labeller_of


def raw_scores(model, values):
    """The exported model's score for each row of features and each label, before smoothing."""
    if model.probabilities:
        return model.probabilities(values)
    labeller, scores = labeller_of(model.module), []
    for row in np.asarray(values, np.int32):
        labeller.step(array("i", row.tobytes()), True)
        scores.append(labeller.scores[: len(model.labels)])
    return np.array(scores)
