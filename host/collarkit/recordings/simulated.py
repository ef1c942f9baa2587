"""Simulated dogs, for demonstrations and tests. They are never evidence of accuracy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from collar.frames import RATE_HZ
from collarkit.recordings.recording import COUNTS_PER_UNIT, Recording, to_frames

Plan = Sequence[tuple[str, float]]
"""Behaviours in order, each with its length in seconds."""
Events = Sequence[tuple[str, float, float]]
"""Shakes and scratches, each with its start and its length in seconds."""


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


class _Burst(NamedTuple):
    """Each pair is the range that one burst draws from."""

    during: tuple[str, ...]
    seconds: tuple[float, float]
    beat_hz: tuple[float, float]
    peaks: tuple[float, ...]
    """Of each axis, in g and deg/s."""


# A shake twists the neck to and fro. A scratch is a hind foot that knocks the collar sideways.
_BURSTS = {
    "shaking": _Burst(("standing", "walking"), (0.5, 2), (4, 6), (0.5, 2.2, 1.2, 800, 90, 200)),
    "scratching": _Burst(("sitting", "lying"), (1.5, 5), (5, 8), (0.35, 0.6, 0.3, 70, 40, 90)),
}
EVENTS = tuple(_BURSTS)
_EVENTS_EACH = 3
_BOUT_S = 20
_RAMP_S = 0.12
# An MPU-6050's noise at 44 Hz of bandwidth, in g and deg/s.
_NOISE = np.array([0.003] * 3 + [0.05] * 3)


def simulate_dog(seed: int, plan: Plan | None = None, events: Events | None = None) -> Recording:
    """Simulate the dog that `seed` stands for, with `events` laid over the bouts of `plan`.

    With neither, it does everything twice for 20 s, and shakes and scratches three times each.
    """
    random = np.random.default_rng(seed)
    size, roll, gyro_bias = (
        random.uniform(0.85, 1.15),
        random.normal(0, 0.2),
        random.normal(0, 2, 3),
    )
    # Events draw from a stream of their own, so the rest of the signal is the same without them.
    event_random = np.random.default_rng([seed, 1])
    if not plan:
        plan = [(str(name), _BOUT_S) for _ in range(2) for name in random.permutation(BEHAVIOURS)]
        events = _now_and_then(plan, event_random) if events is None else events
    bouts = []
    for name, seconds in plan:
        samples = _bout(_STYLES[name], round(seconds * RATE_HZ), size, roll, random)
        samples[:, 3:] += gyro_bias
        bouts.append(to_frames(samples + random.normal(0, _NOISE, samples.shape)))
    frames = np.concatenate(bouts)
    codes = np.array([BEHAVIOURS.index(name) for name, _ in plan], np.int16)
    codes = np.repeat(codes, [len(bout) for bout in bouts])
    names = BEHAVIOURS + EVENTS if events else BEHAVIOURS
    for name, start, seconds in events or ():
        rows = slice(round(start * RATE_HZ), round((start + seconds) * RATE_HZ))
        burst = _burst(_BURSTS[name], len(frames[rows]), size, roll, event_random)
        frames[rows] = to_frames(frames[rows] / COUNTS_PER_UNIT + burst)
        codes[rows] = names.index(name)
    return Recording(
        source=f"simulated dog {seed}",
        dog=f"simulated-{seed}",
        frames=frames,
        times=np.arange(len(frames)) / RATE_HZ,
        segments=(slice(0, len(frames)),),
        label_codes=codes,
        label_names=names,
    )


def _now_and_then(plan: Plan, random: np.random.Generator) -> Events:
    """At most one to a bout, and clear of its ends."""
    events = []
    for name, burst in _BURSTS.items():
        suitable = [
            place for place, (behaviour, _) in enumerate(plan) if behaviour in burst.during
        ]
        for place in random.permutation(suitable)[:_EVENTS_EACH]:
            start = place * _BOUT_S + random.uniform(6, 12)
            events.append((name, start, random.uniform(*burst.seconds)))
    return events


def _burst(
    burst: _Burst, length: int, size: float, roll: float, random: np.random.Generator
) -> NDArray[np.float64]:
    """Rows of g and deg/s to add to the signal. It swells, slows a little, and dies away."""
    t = np.arange(length) / RATE_HZ
    seconds = length / RATE_HZ
    beats = random.uniform(*burst.beat_hz) / size * t * (1 - 0.08 * t / seconds)
    phases = 2 * np.pi * beats[:, None] + random.uniform(0, 2 * np.pi, 6)
    swell = np.clip(np.minimum(t, seconds - t) / _RAMP_S, 0, 1)[:, None]
    vigour = random.uniform(0.7, 1.3) * random.uniform(0.8, 1.2, 6)
    samples = swell * vigour * burst.peaks * (np.sin(phases) + 0.25 * np.sin(2 * phases))
    turn = np.array([[1, 0, 0], [0, np.cos(roll), -np.sin(roll)], [0, np.sin(roll), np.cos(roll)]])
    return np.hstack([samples[:, :3] @ turn, samples[:, 3:] @ turn])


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
