"""Models that several tests need."""

from dataclasses import replace
from functools import cache

import numpy as np

from collarkit.recordings.simulated import BEHAVIOURS, EVENTS, simulate_dog
from collarkit.training.options import TrainOptions
from collarkit.training.train import train


@cache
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
    return train(dogs, options=TrainOptions(folds=2)).model


@cache
def model_with_events():
    return train([simulate_dog(seed) for seed in range(5)], options=TrainOptions(folds=2)).model
