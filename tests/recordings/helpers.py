from pathlib import Path

import numpy as np

from collarkit.recordings.recording import COUNTS_PER_UNIT
from collarkit.recordings.simulated import simulate_dog

EXPORTS = Path(__file__).parents[1] / "cases" / "exports"
DOG = simulate_dog(1, [("standing", 2), ("trotting", 2)])
VALUES = np.round(DOG.frames / COUNTS_PER_UNIT, 5)
LABELS = ["standing"] * 200 + ["trotting"] * 200
HEADER = "t,ax,ay,az,gx,gy,gz,label"


def table(header, *columns):
    rows = (",".join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([header, *rows] if header else rows) + "\n"


CLEAN = table(HEADER, DOG.times, *VALUES.T, LABELS)


def stamped(times, seed=0):
    """A still sensor with the given time stamps."""
    noise = np.random.default_rng(seed).normal([0, 0, 1], 0.004, (len(times), 3))
    return table("t,ax,ay,az", np.round(times, 6), *noise.round(4).T)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def labels_of(recording):
    return np.array([*recording.label_names, ""])[recording.label_codes].tolist()
