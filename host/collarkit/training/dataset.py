"""What is checked and settled about training data before any model is fitted."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from collar.frames import RATE_HZ
from collar.inference.pipeline import UNKNOWN
from collarkit.errors import CollarError
from collarkit.export.model import MAX_LABELS, MAX_NAME_LENGTH
from collarkit.recordings.recording import UNLABELLED, Recording
from collarkit.training.wearing import without_gyro

MIN_LABEL_S = 10


@dataclass(frozen=True, eq=False)
class Dataset:
    recordings: list[Recording]
    seconds: dict[str, float]
    """How much there is of each label that will be learnt, in order of name."""
    has_gyro: bool
    notes: list[str]
    """What was left out or changed, for people."""
    assumed_standing: tuple[int, ...] | None = None
    """As the model will have it."""

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.seconds)


def fingerprint(recording: Recording) -> str:
    """Knows a recording again under another name, with or without its gyro."""
    return hashlib.sha256(recording.frames[:, :3].astype("<i2").tobytes()).hexdigest()[:12]


def label_seconds(recordings: Sequence[Recording]) -> dict[str, float]:
    frames: Counter[str] = Counter()
    for recording in recordings:
        counts = np.bincount(recording.label_codes[recording.label_codes != UNLABELLED])
        frames.update(dict(zip(recording.label_names, counts.tolist(), strict=False)))
    return {name: n / RATE_HZ for name, n in sorted(frames.items()) if n and name != UNKNOWN}


def merged(recording: Recording, new_names: Mapping[str, str]) -> Recording:
    """With labels renamed; those that get the same name become one."""
    renamed = [new_names.get(name, name) for name in recording.label_names]
    names = tuple(dict.fromkeys(renamed))
    codes = np.array([*map(names.index, renamed), UNLABELLED], np.int16)
    return replace(recording, label_codes=codes[recording.label_codes], label_names=names)


def prepare(recordings: Sequence[Recording], use_gyro: bool = True) -> Dataset:
    notes = []
    # A copy under another dog's name would be scored by a model that was trained on it.
    distinct: dict[tuple[str, bytes], Recording] = {}
    for recording in recordings:
        labelling = repr(recording.label_names).encode() + recording.label_codes.tobytes()
        key = fingerprint(recording), hashlib.sha256(labelling).digest()
        if key in distinct:
            notes.append(f"Left out {recording.source}: it repeats {distinct[key].source}.")
        elif label_seconds([recording]):
            distinct[key] = recording
        else:
            notes.append(f"Left out {recording.source}: it has no labels.")
    kept = list(distinct.values())
    if not kept:
        raise CollarError("the data has no labels; add a label column, or use `collar label`")

    found = label_seconds(kept)
    seconds = {name: length for name, length in found.items() if length >= MIN_LABEL_S}
    _check_labels(found, seconds)
    if thin := [name for name in found if name not in seconds]:
        notes.append(f"Left out labels with under {MIN_LABEL_S} s of data: {', '.join(thin)}.")

    lacking = [recording.source for recording in kept if not recording.has_gyro]
    if use_gyro and 0 < len(lacking) < len(kept):
        notes.append(f"The model uses no gyro, because {lacking[0]} has none.")
    has_gyro = use_gyro and not lacking
    if not has_gyro:
        kept = [without_gyro(r) if r.has_gyro else r for r in kept]
    return Dataset(kept, seconds, has_gyro, notes)


def _check_labels(found: dict[str, float], usable: dict[str, float]) -> None:
    if len(found) == 1:
        raise CollarError(
            f"the data has only one label ({next(iter(found))}); record a second behaviour"
        )
    if len(usable) < 2:
        raise CollarError(
            f"too little data: training needs {MIN_LABEL_S} s each of two labels, and "
            f"{'only ' + next(iter(usable)) if usable else 'none'} has that; record more"
        )
    if len(usable) > MAX_LABELS:
        raise CollarError(
            f"the data has {len(usable)} labels and a model holds {MAX_LABELS}; merge some"
        )
    for name in usable:
        if len(name) > MAX_NAME_LENGTH:
            raise CollarError(
                f"the label {name[:20]}... is over {MAX_NAME_LENGTH} characters; shorten it"
            )
