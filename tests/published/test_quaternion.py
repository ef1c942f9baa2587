"""The collar's orientation filter, on motion whose orientation is known."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from collar.features.motion import Motion
from collar.features.published import quaternion
from collarkit.recordings.reader import read_recording
from collarkit.recordings.recording import COUNTS_PER_UNIT, fifo_bytes, to_frames

UP = np.array([0, 0, 1.0])
REST = 1000  # frames


def follow(frames):
    """Up after each frame, and the orientation and the features after each second."""
    motion = Motion()
    features = quaternion.Features(motion, None, 0)
    ups, turns, values = [], [], []
    for start in range(0, len(frames) - 99, 100):
        second = bytearray(fifo_bytes(frames[start : start + 100]))
        motion.step(second)
        features.step(second)
        ups.append(np.reshape(features.ups[300:], (100, 3)) - 32768.0)
        turns.append(np.subtract(features.state[:4], quaternion.OFFSET) / quaternion.UNIT)
        values.append(list(features.values))
    # The filter notes up before it applies a frame.
    return np.concatenate(ups)[1:], np.array(turns), np.array(values)


def follow_in_floats(frames):
    """The same filter, for a recording whose only rest is at its start."""
    accel, gyro = np.split(frames / COUNTS_PER_UNIT, 2, axis=1)
    rates = np.radians((gyro + np.roll(gyro, 1, axis=0)) / 2 - gyro[:REST].mean(axis=0))
    turn, ups = Rotation.align_vectors(UP, accel[:100].mean(axis=0))[0].as_matrix(), []
    for frame, (force, rate) in enumerate(zip(accel, rates, strict=True)):
        pull = np.cross(force, turn[2])
        step = pull * 2.18 if frame < REST else rate + pull * 0.272
        turn = turn @ Rotation.from_rotvec(step / 100).as_matrix()
        ups.append(turn[2])
    return np.array(ups)[:-1]


def swinging(seed, rest=REST, seconds=60):
    """Swings of 45 degrees about each axis, 1 g of gait along each, and 20 deg/s of bias."""
    random = np.random.default_rng(seed)
    t = (np.arange(rest + seconds * 100)[:, None] - rest).clip(0) / 100
    ease = np.sin(np.pi / 2 * t.clip(0, 1)) ** 2
    swings = 45 * ease * np.sin(2 * np.pi * random.uniform(0.2, 1.5, 3) * t)
    turns = Rotation.from_euler("xyz", swings, degrees=True) * Rotation.random(rng=random)
    steps = (turns[:-2].inv() * turns[2:]).as_rotvec(degrees=True) * 50
    gyro = np.pad(steps, ((1, 1), (0, 0)), "edge") + random.choice([-20, 20], 3)
    gait = ease * np.sin(2 * np.pi * random.uniform(1.8, 3) * t + random.uniform(0, 6, 3))
    samples = np.hstack([turns.inv().apply(UP + gait), gyro])
    noise = random.normal(0, [0.008] * 3 + [0.2] * 3, samples.shape)
    return to_frames(samples + noise), turns.inv().apply(UP)[:-1]


def degrees_between(ours, theirs):
    sines = np.linalg.norm(np.cross(ours, theirs), axis=-1)
    return np.degrees(np.arctan2(sines, np.sum(ours * theirs, axis=-1)))


def rms(angles):
    return np.sqrt(np.mean(angles**2))


@pytest.mark.parametrize("seed", range(4))
def test_tilt_is_right_through_swings_gait_and_bias(seed):
    frames, truth = swinging(seed)
    error = rms(degrees_between(follow(frames)[0], truth)[REST:])
    assert error < 3
    assert error < rms(degrees_between(frames[:-1, :3], truth)[REST:]) / 2


def test_integers_stay_within_two_degrees_of_floats():
    frames, _ = swinging(4)
    assert degrees_between(follow(frames)[0], follow_in_floats(frames)).max() < 2


def test_a_collar_that_never_rests_still_learns_most_of_the_bias():
    frames, truth = swinging(5, rest=0, seconds=120)
    alone = rms(degrees_between(frames[:-1, :3], truth)[-3000:])
    assert rms(degrees_between(follow(frames)[0], truth)[-3000:]) < alone / 2


def test_a_real_still_sensor_does_not_drift(real_data):
    still = read_recording(real_data / "still-mpu6050" / "still.csv.gz")
    turns = Rotation.from_quat(follow(still.frames)[1], scalar_first=True)
    assert len(turns) > 600
    assert np.degrees((turns[0].inv() * turns).magnitude()).max() < 1


@pytest.mark.parametrize("up", [(0, 0, 1), (1, 0, 0), (0, -0.6, -0.8), (0.48, 0.6, 0.64)])
def test_features_are_the_least_turn_that_stands_gravity_up_whatever_the_heading(up):
    spinning = to_frames(np.tile([*up, *np.multiply(up, 90)], (400, 1)))
    values = follow(spinning)[2][-1]
    least = Rotation.align_vectors(UP, up)[0].as_quat(canonical=True, scalar_first=True)
    assert (values[:3] - 32768) / 16384 == pytest.approx(least[:3], abs=0.01)
    assert values[3:].max() < 100


@pytest.mark.parametrize("accel", [(0, 0, -1), (0, 0, 0), (16, -16, 16)])
def test_any_start_gives_a_unit_quaternion(accel):
    turns = follow(to_frames(np.tile([*accel, 2000, -2000, 2000], (300, 1)) * 1.0))[1]
    assert np.linalg.norm(turns, axis=1) == pytest.approx(1, abs=0.1)
