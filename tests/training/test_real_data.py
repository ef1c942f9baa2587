from dataclasses import replace

import numpy as np
import pytest

from collarkit.export.folder import load_model
from collarkit.recordings.names import relabelled
from collarkit.recordings.options import ReadOptions
from collarkit.recordings.reader import read_recordings
from collarkit.training.comparison import compare_scores
from collarkit.training.evaluation import evaluate
from collarkit.training.options import DISTURBANCES, Conditions, TrainOptions
from collarkit.training.prediction import predict
from collarkit.training.train import train


def read(*paths):
    return read_recordings(paths, ReadOptions(rate_hz=100))


@pytest.mark.parametrize("noise_g", [0, 0.008])
@pytest.mark.parametrize("name", ["still-mpu6050", "one-dog/lying.csv"])
def test_starter_calls_stillness_resting(real_data, name, noise_g):
    [recording] = read(real_data / name)
    noise = np.random.default_rng(0).normal(0, noise_g * 2048, recording.frames.shape)
    frames = recording.frames + np.rint(noise * [1, 1, 1, 0, 0, 0]).astype(np.int16)
    said = predict(load_model("starter"), replace(recording, frames=frames))
    assert np.mean(said.labels == "resting") > 0.99


@pytest.mark.parametrize("offset_g", [-0.4, 0.4])
def test_starter_copes_with_a_sensors_large_offset(real_data, offset_g):
    for name, label in (("lying", "resting"), ("walking", "walking"), ("running", "running")):
        [recording] = read(real_data / "one-dog" / f"{name}.csv")
        frames = recording.frames + np.array([0, 0, round(offset_g * 2048), 0, 0, 0])
        frames = frames.clip(-32768, 32767).astype(np.int16)
        said = predict(load_model("starter"), replace(recording, frames=frames))
        assert np.mean(said.labels == label) > 0.95


def test_starter_works_however_the_sensor_is_mounted(real_data):
    files = [real_data / "one-dog" / f"{name}.csv" for name in ("sitting", "walking", "running")]
    recordings = [relabelled(recording, {"sitting": "resting"}) for recording in read(*files)]
    model = load_model("starter")
    anyhow = evaluate(model, recordings, Conditions(turn="random", neck_axis="any"))
    assert anyhow.accuracy == pytest.approx(evaluate(model, recordings).accuracy, abs=0.005)


def test_the_default_recipe_on_unseen_people(real_data):
    recordings = read(real_data / "people")
    unseen = sorted({recording.dog for recording in recordings})[2::3]
    tests = [recording for recording in recordings if recording.dog in unseen]
    others = [recording for recording in recordings if recording.dog not in unseen]
    model = train(others, options=TrainOptions(folds=2)).model

    as_worn = evaluate(model, tests).accuracy
    calibrated = evaluate(model, tests, Conditions("standing")).accuracy
    worst = evaluate(model, tests, Conditions(turn="random", disturbances=DISTURBANCES)).accuracy
    assert as_worn > 0.93
    assert calibrated > 0.96
    assert worst > as_worn - 0.02


def test_calibration_helps_unseen_people(real_data):
    recordings = read(real_data / "people")
    named = {
        "as worn": TrainOptions(folds=3),
        "calibrated": TrainOptions(conditions=Conditions("standing"), folds=3),
    }
    scores, _ = compare_scores(recordings, named)
    assert scores["calibrated"].accuracy > scores["as worn"].accuracy
