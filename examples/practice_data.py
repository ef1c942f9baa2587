"""Writes simulated dogs to `practice/`, so that the manual can be followed without a dog.

Run it with `python examples/practice_data.py`. Simulated dogs are never evidence of accuracy.
"""

import sys
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from collarkit.activity.simulated import simulate_days
from collarkit.recordings.recording import UNLABELLED
from collarkit.recordings.simulated import simulate_dog
from collarkit.recordings.writer import write_recording

DOGS = ("bella", "luna", "max", "milo", "poppy")


def write_recordings(folder: Path) -> None:
    """Five labelled dogs to train on, and two recordings of a sixth that have no labels yet."""
    for seed, dog in enumerate(DOGS):
        write_recording(folder / "dogs" / dog / "walk.csv", simulate_dog(seed))
    for seed, name in enumerate(("park", "garden"), len(DOGS)):
        recording = simulate_dog(seed)
        no_labels = np.full_like(recording.label_codes, UNLABELLED)
        write_recording(folder / "raw" / f"{name}.csv", replace(recording, label_codes=no_labels))


def write_study(folder: Path) -> None:
    """Four days of one collar, and a table that gives two of them to Rex and two to Bella."""
    simulate_days(folder / "dogs.db", days=4)
    days = [date.today() - timedelta(ago) for ago in (4, 3, 2, 1)]
    (folder / "worn.csv").write_text(
        "collar,dog,start,end\n"
        f"simulated-0,Rex,{days[0]},{days[1]}\n"
        f"simulated-0,Bella,{days[2]},{days[3]}\n"
    )


if __name__ == "__main__":
    practice = Path("practice")
    if practice.exists():
        sys.exit("practice/ is already there; move it away to start afresh")
    write_recordings(practice)
    write_study(practice)
    print("wrote practice/, with dogs/, raw/, dogs.db and worn.csv")
