"""Movement above 10 Hz, which the 20 Hz samples hide, is never rest, sleep or a known label."""

from dataclasses import replace

import numpy as np
import pytest

from collar.features import jerk
from collar.inference.pipeline import Pipeline
from collarkit.activity.actigraphy import sleep
from collarkit.export.folder import load_model
from collarkit.recordings.recording import to_frames
from collarkit.recordings.simulated import simulate_dog
from collarkit.training.bouts import predict_bouts
from collarkit.training.prediction import predict
from tests.models import model_with_events
from tests.pipeline.inputs import seconds


def lying_with(added_g):
    dog = simulate_dog(0, [("lying", len(added_g) / 100)])
    return replace(dog, frames=dog.frames + to_frames(np.c_[added_g, 0 * added_g]))


def vibrating(hertz, axis, length_s=30, size_g=0.3):
    wave = size_g * np.sin(2 * np.pi * hertz * np.arange(length_s * 100) / 100 + 0.7)
    return lying_with(np.outer(wave, np.eye(3)[axis]))


VIBRATIONS = {f"{hz} Hz on {axis}": vibrating(hz, axis) for hz in (20, 40) for axis in range(3)}
NOISES = {f"{g} g": lying_with(np.random.default_rng(0).normal(0, g, (6000, 3))) for g in (0.5, 1)}


@pytest.mark.parametrize("name", VIBRATIONS | NOISES)
def test_vibration_and_noise_are_unknown_and_no_event(name):
    for model in (load_model("starter"), model_with_events()):
        [bout] = predict_bouts(model, (VIBRATIONS | NOISES)[name])
        assert bout.label == "unknown"


@pytest.mark.parametrize("name", VIBRATIONS)
def test_both_jerk_rules_call_vibration_active(name):
    assert set(predict(load_model("jerk"), VIBRATIONS[name]).labels) == {"active"}
    built_in = Pipeline(jerk)
    said = {built_in.labeller.label for s in seconds(VIBRATIONS[name].frames) if built_in.step(s)}
    assert said == {"active"}


@pytest.mark.parametrize(("size_g", "state"), [(0.3, "active"), (0.02, "sleep_like")])
@pytest.mark.parametrize("hertz", [20, 40])
def test_strong_vibration_is_not_sleep(hertz, size_g, state):
    epochs = sleep(vibrating(hertz, 2, 180, size_g), bout_minutes=2).epochs
    assert max(epoch["jerk_mean"] for epoch in epochs) < 0.2
    assert [(e["state"], e["vibrating"]) for e in epochs] == [(state, state == "active")] * 3
