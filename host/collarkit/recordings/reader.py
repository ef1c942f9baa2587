"""The one reader behind every command that takes a recording."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

from collarkit.errors import CollarError
from collarkit.progress import Progress, silent
from collarkit.recordings.cells import listed, name_key, quoted
from collarkit.recordings.folders import Found, find_files, name_dogs
from collarkit.recordings.layout import OtherTable, UnknownTable
from collarkit.recordings.options import DEFAULT_OPTIONS, ReadOptions
from collarkit.recordings.recording import Recording
from collarkit.recordings.samples import Samples, to_recording
from collarkit.recordings.table import read_table

_Kept = TypeVar("_Kept")


def read_recordings(
    paths: Sequence[Path], options: ReadOptions = DEFAULT_OPTIONS, progress: Progress = silent
) -> list[Recording]:
    """Read files and folders as the collar's frames: one recording for each dog and run."""
    found = read_each(paths, options, progress, lambda samples: to_recording(samples, ""))
    spellings: dict[str, str] = {}
    recordings = []
    for dog, recording in found:
        labels = (spellings.setdefault(name_key(name), name) for name in recording.label_names)
        recordings.append(replace(recording, dog=dog, label_names=tuple(labels)))
    return _without_copies(recordings) if len(recordings) > 1 else recordings


def read_recording(
    path: Path, options: ReadOptions = DEFAULT_OPTIONS, progress: Progress = silent
) -> Recording:
    return only_one(
        path, [(each.dog, each) for each in read_recordings([path], options, progress)]
    )


def read_samples(
    path: Path, options: ReadOptions = DEFAULT_OPTIONS, progress: Progress = silent
) -> list[tuple[str, Samples]]:
    """Read a file or folder at its own rate and precision: each run, after its dog's name."""
    return read_each([path], options, progress, lambda samples: samples, np.float64)


def only_one(path: Path, found: Sequence[tuple[str, _Kept]]) -> _Kept:
    """The single run among those found in `path`, each of which follows its dog's name."""
    if len(found) > 1:
        dogs = dict(found)
        if len(dogs) > 1:
            choice = f"--dog ({listed(dogs)})"
        else:
            choice = "its file's name" if Path(path).is_dir() else "--run, as they share a --dog"
        raise CollarError(f"{path} holds {len(found)} recordings; choose one with {choice}")
    return found[0][1]


def read_each(
    paths: Sequence[Path],
    options: ReadOptions,
    progress: Progress,
    keep: Callable[[Samples], _Kept],
    dtype: DTypeLike = np.float32,
) -> list[tuple[str, _Kept]]:
    """Each run's dog, and what `keep` makes of its samples, which can then be freed."""
    kept = []
    labels: set[str] = set()
    for file, samples in _read_files(find_files(list(map(Path, paths))), options, progress, dtype):
        kept.append((samples.dog, file.folder, keep(samples)))
        labels.update(map(name_key, samples.label_names))
    folders = name_dogs({folder for dog, folder, _ in kept if not dog}, options.same_name)
    spellings: dict[str, str] = {}
    chosen = []
    for dog, folder, result in kept:
        name = dog or folders[folder]
        spellings.setdefault(name_key(name), name)
        if not options.dog or name_key(name) == name_key(options.dog):
            chosen.append((spellings[name_key(name)], result))
    where = paths[0] if len(paths) == 1 else "the data"
    if not chosen:
        wanted = (("dog", options.dog), ("run", options.run))
        which = " and ".join(f"{kind} {quoted(name)}" for kind, name in wanted if name)
        hint = f" with {which}; `collar inspect` lists what there is" if which else ""
        raise CollarError(f"{where} holds no recordings{hint}")
    if absent := [name for name in options.behaviours if name_key(name) not in labels]:
        raise CollarError(f"nothing in {where} is labelled {listed(absent)}; check --behaviours")
    return chosen


def _read_files(
    files: list[Found], options: ReadOptions, progress: Progress, dtype: DTypeLike
) -> Iterator[tuple[Found, Samples]]:
    sizes = [file.path.stat().st_size for file in files]
    done, total = 0, sum(sizes)

    def on_read(position: int) -> None:
        progress("Reading", done + position, total)

    for file, size in zip(files, sizes, strict=True):
        if size or not file.may_be_notes:
            try:
                for samples in read_table(file.path, options, dtype, on_read):
                    yield file, samples
            except UnknownTable as error:
                if file.named or not (file.may_be_notes or isinstance(error, OtherTable)):
                    raise
        done += size
    progress("Reading", total, total)


def _without_copies(recordings: list[Recording]) -> list[Recording]:
    """A copy of a recording would be scored on what was trained on."""
    kept: dict[tuple[int, int, int], Recording] = {}
    for recording in recordings:
        frames = recording.frames
        key = len(frames), zlib.crc32(frames.data), zlib.adler32(frames[::7].tobytes())
        first = kept.setdefault(key, recording)
        if first is recording:
            continue
        both = f"{first.source} and {recording.source} hold the same samples"
        if first.dog != recording.dog:
            raise CollarError(f"{both}, under two dogs' names; leave one out")
        if not first.label_names:
            kept[key] = recording
        elif recording.label_names and not (
            first.label_names == recording.label_names
            and np.array_equal(first.label_codes, recording.label_codes)
        ):
            raise CollarError(f"{both} with different labels; leave one out")
    return list(kept.values())
