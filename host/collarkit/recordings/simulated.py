"""Simulated dogs, for demonstrations and tests. They are never evidence of accuracy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from collar.frames import RATE_HZ
from collarkit.recordings.recording import Recording, to_frames

Plan = Sequence[tuple[str, float]]
"""Behaviours in order, each with its length in seconds."""


class _Style(NamedTuple):
    pitch_deg: float
    beat_hz: float
    bounce_g: float
    sway_dps: float
    lurch: float = 1
    """The share of the side-to-side movement, which comes at half the beat."""


_STYLES = {
    "lying": _Style(65, 0.3, 0.004, 0.4, lurch=0),  # its beat is its breathing, 18 a minute
    "sitting": _Style(-30, 1.2, 0.03, 3),
    "standing": _Style(10, 0.9, 0.05, 6),
    "walking": _Style(15, 2.6, 0.35, 90),
    "trotting": _Style(20, 3.2, 0.7, 130),
    "running": _Style(25, 3.9, 1.3, 190),
}
BEHAVIOURS = tuple(_STYLES)
# An MPU-6050's noise at 44 Hz of bandwidth, in g and deg/s.
_NOISE = np.array([0.003] * 3 + [0.05] * 3)


def simulate_dog(seed: int, plan: Plan | None = None) -> Recording:
    """Simulate the dog that `seed` stands for; by default it does everything twice, for 20 s."""
    random = np.random.default_rng(seed)
    size, roll, gyro_bias = (
        random.uniform(0.85, 1.15),
        random.normal(0, 0.2),
        random.normal(0, 2, 3),
    )
    plan = plan or [(str(name), 20) for _ in range(2) for name in random.permutation(BEHAVIOURS)]
    bouts = []
    for name, seconds in plan:
        samples = _bout(_STYLES[name], round(seconds * RATE_HZ), size, roll, random)
        samples[:, 3:] += gyro_bias
        bouts.append(to_frames(samples + random.normal(0, _NOISE, samples.shape)))
    frames = np.concatenate(bouts)
    codes = np.array([BEHAVIOURS.index(name) for name, _ in plan], np.int16)
    return Recording(
        source=f"simulated dog {seed}",
        dog=f"simulated-{seed}",
        frames=frames,
        times=np.arange(len(frames)) / RATE_HZ,
        segments=(slice(0, len(frames)),),
        label_codes=np.repeat(codes, [len(bout) for bout in bouts]),
        label_names=BEHAVIOURS,
    )


def _bout(
    style: _Style, length: int, size: float, roll: float, random: np.random.Generator
) -> NDArray[np.float64]:
    """Rows of g and deg/s. The neck lies along x; a bigger dog has a slower beat."""
    t = np.arange(length) / RATE_HZ
    wander = 0.4 * np.sin(2 * np.pi * 0.13 * t + random.uniform(0, 2 * np.pi))
    phase = 2 * np.pi * style.beat_hz / size * t + wander
    pitch = np.radians(style.pitch_deg + random.normal(0, 4))
    up = np.array([np.sin(pitch), np.cos(pitch) * np.sin(roll), np.cos(pitch) * np.cos(roll)])
    side = np.array([0, np.cos(roll), -np.sin(roll)])
    axes = np.array([up, side, np.cross(side, up)])
    bounce = [
        np.sin(phase) + 0.3 * np.sin(2 * phase),
        0.4 * style.lurch * np.sin(phase / 2),
        0.5 * np.cos(phase),
    ]
    sway = [0.5 * np.sin(phase / 2), np.cos(phase), 0.7 * np.cos(phase / 2)]
    vigour = random.uniform(0.85, 1.15)
    acceleration = up + vigour * style.bounce_g * np.transpose(bounce) @ axes
    return np.hstack([acceleration, vigour * style.sway_dps * np.transpose(sway) @ axes])
