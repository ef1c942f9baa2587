import numpy as np
import pytest
from hypothesis import given

from collar.features import jerk
from collar.features.motion import Motion
from collar.inference.model_files import check_vectors, verify
from collar.inference.pipeline import Pipeline
from collarkit.export.folder import load_model
from collarkit.recordings.simulated import simulate_dog
from tests.pipeline import inputs


def labels_of(pipeline, frames):
    return [
        (pipeline.labeller.label, pipeline.labeller.confidence)
        for s in inputs.seconds(frames)
        if pipeline.step(s)
    ]


def ramp(counts_per_frame):
    """Its jerk is 50/1024 g/s for each count a frame."""
    frames = np.zeros((400, 6), np.int16)
    frames[:, 0] = np.arange(400) * counts_per_frame
    return frames


@given(inputs.frames)
def test_totals_are_within_a_thousandth_or_one_unit_of_floats(frames):
    samples = frames.reshape(-1, 5, 6).mean(axis=1)
    jerks = np.linalg.norm(np.gradient(samples[:, :3] / 2048, 0.05, axis=0), axis=1) * 1024
    motion = Motion()
    for index, second in enumerate(inputs.seconds(frames)):
        motion.step(second)
        own = samples[20 * index : 20 * index + 20]
        completed = jerks[max(1, 20 * index - 1) : 20 * index + 19]
        assert motion.jerk_count == len(completed)
        assert motion.jerk_sum == pytest.approx(completed.sum(), rel=1e-3, abs=20)
        assert motion.jerk_max == pytest.approx(completed.max(), rel=1e-3, abs=1)
        assert motion.still_count == (np.linalg.norm(own[:, :3], axis=1) < 1.1 * 2048).sum()
        rotation = np.linalg.norm(own[:, 3:], axis=1).sum()
        assert motion.gyro_sum == pytest.approx(rotation, rel=1e-3, abs=5)
        assert motion.frozen == (own == own[0])[:, :3].all()


@pytest.mark.parametrize("model", [jerk, load_model("jerk").module])
@pytest.mark.parametrize(("threshold", "label"), [(199, "active"), (200, "active"), (201, "rest")])
def test_rest_is_strictly_under_the_threshold(model, threshold, label):
    assert labels_of(Pipeline(model, rest_jerk=threshold), ramp(4)) == [(label, 100)] * 3


@pytest.mark.parametrize("name", ["jerk", "starter"])
@pytest.mark.parametrize("row", [[0] * 6, [10, -20, 2048, 3, 2, 1]])
def test_a_frozen_sensor_is_unknown_and_never_rest(name, row):
    frames = simulate_dog(0, [("lying", 6)]).frames
    frames[200:300] = row
    said = labels_of(Pipeline(load_model(name).module), frames)
    assert said[1:3] == [("unknown", 0)] * 2
    assert all(label.startswith("rest") for label, _ in said[:1] + said[4:])


def test_nothing_from_before_a_gap_reaches_a_later_window():
    model, lying = load_model("starter").module, simulate_dog(0, [("lying", 4)]).frames
    pipeline = Pipeline(model)
    labels_of(pipeline, simulate_dog(0, [("running", 4)]).frames)
    pipeline.restart()
    assert labels_of(pipeline, lying) == labels_of(Pipeline(model), lying)


@pytest.mark.parametrize("name", ["jerk", "starter"])
def test_ready_made_models_pass_their_check_vectors(name):
    model = load_model(name)
    assert check_vectors(model.module) == model.check_vectors


def test_a_damaged_table_fails_its_check_vectors():
    model = load_model("starter")
    table = model.module.TABLE
    model.module.TABLE = table[:100] + bytes([table[100] ^ 64]) + table[101:]
    with pytest.raises(ValueError, match="check vectors"):
        verify(model.module, model.check_vectors)


@pytest.mark.parametrize(("key", "value"), [("FEATURES_VERSION", 99), ("FEATURES", "absent")])
def test_a_model_for_other_features_is_refused(key, value):
    module = load_model("starter").module
    setattr(module, key, value)
    with pytest.raises(ValueError, match=str(value)):
        Pipeline(module)
