"""Cuts a recording into the epochs that a collar would have made of it."""

import json
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from collar.features.motion import Motion
from collar.frames import RATE_HZ
from collar.journal import summary as hourly
from collar.journal.sleep import STATES, Epoch, unpack
from collarkit.activity.limits import Limits
from collarkit.activity.states import NO_DATA, RESTLESS, bouts_of, states_of
from collarkit.errors import CollarError
from collarkit.progress import Progress, silent
from collarkit.recordings.recording import Recording, fifo_bytes

_MOST_DAYS = 100
_FEWEST_S = 4.5  # an epoch needs five seconds of samples


class Actigraphy(NamedTuple):
    edges_s: NDArray[np.float64]
    """Each epoch's start, then the end of the last."""
    packed: list[bytes]
    features: NDArray[np.int64]
    """What the rule looks at: rows of sample count, mean jerk and highest jerk."""

    def states(self, limits: Limits) -> NDArray[np.uint8]:
        return states_of(self.features, limits.for_rule())


def measure_epochs(recording: Recording, progress: Progress = silent) -> Actigraphy:
    if recording.times[-1] > _MOST_DAYS * 86400:
        raise CollarError(
            f"{recording.source} spans more than {_MOST_DAYS} days; check its times, or split it"
        )
    epoch, edges_s, packed = Epoch(), [], []
    end_s = 0.0
    for start_s, end_s, motion in _seconds(recording):
        if not epoch.seconds:
            edges_s.append(start_s)
        if epoch.add(motion, recording.has_gyro):
            packed.append(epoch.take())
            progress("measuring epochs", end_s, recording.times[-1])
    if epoch.seconds:
        packed.append(epoch.take())
    features = np.array([unpack(one)[:3] for one in packed], np.int64).reshape(-1, 3)
    # A collar would finish the last epoch with silence; a few stray seconds are not worth one.
    if packed and end_s - edges_s[-1] < _FEWEST_S:
        end_s, packed, features = edges_s.pop(), packed[:-1], features[:-1]
    if not packed:
        raise CollarError(
            f"{recording.source} is too short or broken up: an epoch needs 5 s of data"
        )
    return Actigraphy(np.array([*edges_s, end_s]), packed, features)


def _seconds(recording: Recording) -> Iterator[tuple[float, float, Motion | None]]:
    """Each second's start, end and motion, which is None in a gap."""
    motion, end_s = Motion(), None
    for segment in recording.segments:
        motion.restart()
        for first in range(segment.start, segment.stop - RATE_HZ + 1, RATE_HZ):
            start_s = float(recording.times[first])
            if first == segment.start and end_s is not None:
                for lost in range(math.floor(start_s - end_s + 0.5)):
                    yield end_s + lost, min(end_s + lost + 1, start_s), None
            end_s = float(recording.times[first + RATE_HZ - 1]) + 1 / RATE_HZ
            motion.step(bytearray(fifo_bytes(recording.frames[first : first + RATE_HZ])))
            yield start_s, end_s, motion


def describe(actigraphy: Actigraphy, limits: Limits) -> dict[str, Any]:
    """The epochs with their published features, the bouts, and the totals."""
    states = actigraphy.states(limits)
    epochs = [
        {"t": round(t, 2), "state": STATES[state], **json.loads(f"{{{hourly.features(packed)}}}")}
        for t, state, packed in zip(
            actigraphy.edges_s.tolist(), states, actigraphy.packed, strict=False
        )
    ]
    return {"settings": limits._asdict(), "epochs": epochs, **summarise(actigraphy, states)}


def summarise(actigraphy: Actigraphy, states: NDArray[np.uint8]) -> dict[str, Any]:
    edges_s = actigraphy.edges_s.tolist()
    totals = np.bincount(states, np.diff(edges_s), len(STATES)) / 60
    minutes = dict(zip(STATES, totals.tolist(), strict=True))
    bouts: list[dict[str, Any]] = [
        {
            "start": round(edges_s[run.start], 2),
            "end": round(edges_s[run.stop], 2),
            "duration_min": math.ceil((edges_s[run.stop] - edges_s[run.start]) / 60 - 0.5),
            "restless_min": int(np.count_nonzero(states[run] == RESTLESS)),
            # One active epoch does not end a bout, so more data could still have joined it.
            "open": len(states) - run.stop < 2 and bool(states[-1] < NO_DATA),
        }
        for run in bouts_of(states)
    ]
    restlessness = minutes["restless"] * 60 / (minutes["sleep_like"] or 1)
    return {
        "sleep_bouts": bouts,
        "minutes": {state: round(total, 1) for state, total in minutes.items()},
        "sleep_like_hours": round(minutes["sleep_like"] / 60, 2),
        "longest_bout_min": max((bout["duration_min"] for bout in bouts), default=0),
        "restlessness_per_sleep_hour": round(restlessness, 2),
    }
