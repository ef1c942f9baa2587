import numpy as np
import pytest

from benchmarks.on_micropython.float_features import features
from collar.inference.pipeline import Pipeline
from collarkit.export.folder import load_model
from collarkit.recordings.recording import fifo_bytes
from collarkit.recordings.simulated import simulate_dog
from tests.pipeline import inputs


def test_the_benchmarks_baseline_computes_the_collars_features():
    frames = simulate_dog(3, [("trotting", 2)]).frames
    frames += np.random.default_rng(0).integers(-300, 300, frames.shape, np.int16)
    pipeline = Pipeline(load_model("starter").module)
    for second in inputs.seconds(frames):
        pipeline.step(second)
    assert features(fifo_bytes(frames)) == pytest.approx(list(pipeline.windows.values[:93]), abs=7)
