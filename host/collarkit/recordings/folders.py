"""Finds the recordings among files and folders, and names a dog after each folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from collarkit.errors import CollarError
from collarkit.recordings.cells import clean_name, name_key
from collarkit.recordings.streams import TABLE_SUFFIXES, is_clutter

_RECORDING_SUFFIXES = (*TABLE_SUFFIXES, ".zip")
_MAYBE_SUFFIXES = (".txt", ".log", ".dat")
_NATIVE_SUFFIXES = (".cwa", ".gt3x")


class Found(NamedTuple):
    path: Path
    named: bool
    """Whether the user named this file, rather than a folder above it."""

    @property
    def may_be_notes(self) -> bool:
        return not self.named and _suffix(self.path) in _MAYBE_SUFFIXES

    @property
    def folder(self) -> Path:
        return self.path.parent.resolve()


def find_files(paths: Sequence[Path]) -> list[Found]:
    """Each file once, however many ways it is reached."""
    files: dict[Path, Found] = {}
    for path in paths:
        if not path.exists():
            raise CollarError(f"{path} does not exist")
        found = list(_walk(path, set())) if path.is_dir() else [Found(path, named=True)]
        if not found:
            raise CollarError(f"{path} holds no recordings (.csv, .tsv, .gz or .zip files)")
        for file in found:
            if _suffix(file.path) in _NATIVE_SUFFIXES:
                raise CollarError(f"{file.path} is in its logger's own format; export it as CSV")
            files.setdefault(file.path.resolve(), file)
    return list(files.values())


def name_dogs(folders: set[Path], same_name: str | None) -> dict[Path, str]:
    """monday/rex and friday/rex are one dog, and rex/monday and bo/monday two: the user says."""
    namesakes: dict[str, list[Path]] = {}
    for folder in sorted(folders):
        namesakes.setdefault(name_key(folder.name), []).append(folder)
    names: dict[Path, str] = {}
    for group in namesakes.values():
        if len(group) == 1 or same_name == "one-dog":
            names |= dict.fromkeys(group, clean_name(group[0].name) or "dog")
        elif same_name == "different-dogs":
            shared = len(set.intersection(*(set(folder.parents) for folder in group)))
            names |= {folder: "/".join(folder.parts[shared:]) for folder in group}
        else:
            raise CollarError(
                f"{group[0]} and {group[1]} would give their dogs one name; "
                "say which they hold with --same-name one-dog or --same-name different-dogs"
            )
    return names


def _walk(folder: Path, seen: set[Path]) -> Iterator[Found]:
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if is_clutter(path.name):
            continue
        if path.is_dir():
            yield from _walk(path, seen)
        elif _suffix(path) in _RECORDING_SUFFIXES + _MAYBE_SUFFIXES + _NATIVE_SUFFIXES:
            yield Found(path, named=False)


def _suffix(path: Path) -> str:
    """The suffix under any .gz; a bare .gz is taken to hold CSV."""
    name = path.name.lower()
    return Path(name.removesuffix(".gz")).suffix or (".csv" if name.endswith(".gz") else "")
