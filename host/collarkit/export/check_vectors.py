"""What a model makes of fixed, made-up movement, which shows later whether anything changed."""

import numpy as np

from collar.inference import model_files
from collar.inference.pipeline import DEFAULT_REST_JERK, Windows
from collarkit.export.feature_sets import feature_set, features_run_on_collar
from collarkit.export.model import Model

_LIVELY_BITS = 10
_STEPS_PER_UNIT = 16


def compute_check_vectors(model: Model) -> list[list[int]]:
    """The collar's own vectors; for a model that runs only on the host, one window's features."""
    if model.runs_on_collar:
        return model_files.check_vectors(model.module)
    second = next(data for bits, data in model_files.check_seconds() if bits == _LIVELY_BITS)
    if features_run_on_collar(model.features):
        windows = Windows(model.features, None, DEFAULT_REST_JERK)
        windows.step(second)
        windows.step(second)
        values = np.array(windows.values)
    else:
        frames = np.frombuffer(second * 2, ">i2").reshape(-1, 6).astype(np.int16)
        values = feature_set(model.features).compute(frames, None)[-1]
    steps = np.rint(np.abs(values[: model.feature_count]) * _STEPS_PER_UNIT)
    return [steps.clip(0, 2**30).astype(int).tolist()]


def gives_its_check_vectors(model: Model) -> bool:
    stored = model.check_vectors
    if model.runs_on_collar:
        return model_files.gives(model.module, stored)
    # Format 1 kept none for these. Floats may round differently on another machine.
    return not stored or np.allclose(compute_check_vectors(model), stored, rtol=1e-4, atol=1)
