import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from collar.features import body
from collar.features.motion import Motion
from collarkit.export.feature_sets import feature_names
from collarkit.recordings.recording import to_frames
from collarkit.recordings.simulated import BEHAVIOURS, simulate_dog
from tests.pipeline import inputs

CHANNELS = ("up", "forward", "side", "yaw", "roll", "pitch")
FLOOR = 6.4  # in counts


def features(frames, standing=None):
    """Those of the last window, by name."""
    motion = Motion()
    kernels = body.Features(motion, standing, 0)
    for second in inputs.seconds(frames):
        motion.step(second)
        kernels.step(second)
    return dict(zip(feature_names("body"), kernels.values, strict=True))


def unit(vector):
    return vector / np.linalg.norm(vector)


def oracle(frames, standing):
    samples = frames[-200:].reshape(40, 5, 6).mean(axis=1)
    up, moving = unit(samples[:, :3].mean(axis=0)), samples - samples.mean(axis=0)
    height = moving[:, :3] @ up
    side = unit(np.cross(up, (height[2:] - height[:-2]) @ moving[1:-1, :3]))
    axes = np.array([up, np.cross(side, up), side])
    found, scaled = {}, {}
    for name, channel in zip(
        CHANNELS, [*axes @ moving[:, :3].T, *axes @ moving[:, 3:].T], strict=True
    ):
        deviation = np.hypot(channel.std(), FLOOR)
        z = scaled[name] = channel / deviation
        found[f"{name}_level"] = 64 * np.log2(deviation / FLOOR)
        found[f"{name}_roughness"] = 4 * (np.diff(z) ** 2).sum()
        found[f"{name}_fullness"] = 16 * np.abs(z).sum()
        found[f"{name}_skew"] = 512 + (z**3).sum()
    for name in feature_names("body"):
        if "_lag" in name:
            first, second, lag = name.replace("lag", "").split("_")
            found[name] = 512 + 8 * scaled[first][: 40 - int(lag)] @ scaled[second][int(lag) :]
    standing = unit(np.array(standing))
    for i, axis in enumerate("xyz"):
        found[f"tilt_{axis}"] = 512 * abs(up[i])
        found[f"heading_{axis}"] = 512 + 256 * axes[1, i] * np.sign(up[i])
        found[f"across_{axis}"] = 256 * abs(side[i])
        found[f"tilt_from_standing_{axis}"] = 1032 + 512 * (up - standing)[i] * np.sign(
            standing[i]
        )
        found[f"turn_from_standing_{axis}"] = 512 * abs(np.cross(standing, up)[i])
    found["angle_from_standing"] = 64 * np.log2((((up - standing) * 2048) ** 2).sum() / 256 + 6.25)
    found["lean_from_standing"] = 512 + 256 * axes[1] @ standing
    found["sway_from_standing"] = 256 * abs(side @ standing)
    return found


def turned(frames, rotation):
    return np.rint(rotation.apply(frames.reshape(-1, 3))).reshape(-1, 6).astype(np.int16)


@given(st.integers(0, 999), st.sampled_from(BEHAVIOURS[2:]), st.sampled_from([0.5, 1.0, 5.0]))
def test_features_are_within_seven_steps_of_floats(seed, behaviour, scale):
    """Steps are about a 300th of a feature's range. The integer logarithm alone is off by 5.5."""
    frames = simulate_dog(seed, [(behaviour, 2)]).frames * scale
    frames += np.random.default_rng(seed).normal(0, 0.3 * frames.std(axis=0), frames.shape)
    frames = turned(frames, Rotation.from_rotvec([0.7, 0.3, -0.4]))
    standing = (900, -1200, 1400)
    found, expected = features(frames, standing), oracle(frames, standing)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=7)


@given(inputs.frames, st.none() | st.tuples(*[inputs.counts] * 3))
def test_features_stay_from_0_to_8191_on_any_input(frames, standing):
    assert all(0 <= value < 8192 for value in features(frames, standing).values())


@given(st.floats(0, 360), st.sampled_from([0, 180]))
def test_turning_flipping_and_gyro_bias_leave_the_features_alone(angle, flip):
    frames, standing = simulate_dog(1, [("trotting", 2)]).frames, np.array([355, 200, 2000])
    frames += np.random.default_rng(0).integers(-200, 200, frames.shape, np.int16)
    rotation = Rotation.from_euler("xz", [angle, flip], degrees=True)
    moved = turned(frames, rotation) + to_frames(np.array([0, 0, 0, 20, -20, 20]))
    before, after = (
        features(frames, tuple(standing)),
        features(moved, tuple(rotation.apply(standing))),
    )
    for name in before:
        if not name.endswith(("_y", "_z", "gravity_x")):
            assert after[name] == pytest.approx(before[name], abs=3), name


def degrees_from_standing(found):
    chord = np.sqrt(max(0, 256 * 2 ** (found["angle_from_standing"] / 64) - 1600)) / 2048
    return np.degrees(2 * np.arcsin(chord / 2))


def test_a_steady_gait_stands_in_for_calibration():
    assert features(simulate_dog(1, [("lying", 30)]).frames)["angle_from_standing"] == 0
    found = features(simulate_dog(1, [("walking", 15), ("lying", 5)]).frames)
    assert degrees_from_standing(found) == pytest.approx(50, abs=12)
    assert not found["standing_measured"]


def test_a_slipped_collar_corrects_itself_and_a_sound_calibration_is_kept():
    frames = simulate_dog(1, [("standing", 5), ("walking", 20), ("standing", 3)]).frames
    standing = tuple(frames[:500, :3].mean(axis=0))
    assert features(frames, standing)["standing_measured"]
    slipped = turned(frames, Rotation.from_euler("x", 90, degrees=True))
    assert degrees_from_standing(features(slipped[:500], standing)) > 70
    assert degrees_from_standing(features(slipped, standing)) < 20
