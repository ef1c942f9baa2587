"""Models that several tests need."""

from dataclasses import replace

import numpy as np

from collarkit.recordings.reader import read_recordings
from collarkit.recordings.simulated import BEHAVIOURS, EVENTS, simulate_dog
from collarkit.training.options import TrainOptions
from collarkit.training.train import train
from tests.once import once


def _trained(recordings):
    # A copy leaves behind the imported source, which cannot be pickled.
    return replace(train(recordings, options=TrainOptions(folds=2)).model)


@once
def largest_default_model(with_events=False):
    """Labels that make no sense leave the trees no way to stop before they fill their room."""
    dogs = [simulate_dog(seed, events=[]) for seed in range(2)]
    shuffled = np.random.default_rng(0).integers(len(BEHAVIOURS), size=(2, 24)).astype(np.int16)
    dogs = [
        replace(dog, label_codes=codes.repeat(1000))
        for dog, codes in zip(dogs, shuffled, strict=True)
    ]
    if with_events:
        for dog in dogs:
            for number, start in enumerate(range(300, 24000, 1000)):
                dog.label_codes[start : start + 200] = len(BEHAVIOURS) + number % len(EVENTS)
        dogs = [replace(dog, label_names=BEHAVIOURS + EVENTS) for dog in dogs]
    return _trained(dogs)


@once
def model_with_events():
    return _trained([simulate_dog(seed) for seed in range(5)])


@once
def model_of_people(real_data):
    """Human data is hard enough to make the default recipe use all the room that it has."""
    return _trained(read_recordings(sorted((real_data / "people").iterdir())[:8]))
