"""Recordings in the collar's own flash: starting one, and fetching them."""

import base64
import io
import json
import os
from itertools import chain, count
from pathlib import Path

from collar.packing import FORMAT
from collarkit.device.blocks import Timeline, read_blocks
from collarkit.device.client import Collar, LostReplyError, Message
from collarkit.errors import CollarError
from collarkit.files import replacing
from collarkit.progress import Progress, silent
from collarkit.recordings.writer import RecordingWriter

_TRIES = 5


def start_recording(
    collar: Collar,
    minutes: float,
    *,
    at_boot: bool = False,
    dog: str | None = None,
    label: str | None = None,
) -> Message:
    collar.require_sensor()
    seconds = max(round(minutes * 60), 1)
    fit = collar.ask("record")["minutes_fit"]
    collar.ask("record", do="start", seconds=seconds, at_boot=at_boot, dog=dog, label=label)
    return {"minutes": minutes, "minutes_fit": fit, "at_boot": at_boot}


def download_recordings(
    collar: Collar,
    out: Path,
    *,
    dog: str | None = None,
    label: str | None = None,
    progress: Progress = silent,
) -> list[Message]:
    """End any recording, and move each boot's file to the host. Nothing is overwritten.

    `out` is a folder, or the name of a CSV file, to which later files add -2, -3 and so on.
    """
    saved, damaged = [], []
    for number, size in collar.ask("record", do="stop")["files"]:
        heading, _, blocks = _fetch(collar, number, size, progress).partition(b"\n")
        if blocks:
            path = _free_name(out, dog or collar.identity["name"] or collar.identity["id"])
            try:
                saved.append(_save(heading, blocks, path, dog, label))
            except ValueError as error:
                damaged.append(f"recording {number} stays on the collar, because {error}")
                continue
        collar.ask("record", do="delete", file=number)
    if damaged:
        raise CollarError(f"{'; '.join(damaged)}. Saved {len(saved)} others beside {out}")
    return saved


def _fetch(collar: Collar, number: int, size: int, progress: Progress) -> bytes:
    data = io.BytesIO()
    failures = 0
    while data.tell() < size:
        try:
            for reply in collar.ask_many("record", do="fetch", file=number, offset=data.tell()):
                data.write(base64.b64decode(reply["data"]))
                failures = 0
                progress(f"recording {number}", data.tell(), size)
            break
        except LostReplyError:
            failures += 1
            if failures == _TRIES:
                raise
    if data.tell() != size:
        raise CollarError(f"recording {number} came short and stays on the collar; try again")
    return data.getvalue()


def _save(
    heading: bytes, blocks: bytes, path: Path, dog: str | None, label: str | None
) -> Message:
    stored = json.loads(heading)
    if stored["format"] != FORMAT:
        raise ValueError(f"it has format {stored['format']}, which needs a newer collarkit")
    timeline = Timeline()
    with replacing(path) as partial:
        with RecordingWriter(partial, dog=dog or stored["dog"]) as writer:
            for block in read_blocks(blocks):
                writer.append(timeline.place(block), block.frames, label or stored["label"])
        with partial.open("ab") as file:
            os.fsync(file.fileno())  # the collar's copy is about to go
    return {"file": str(path), **timeline.summary()}


def _free_name(out: Path, wearer: str) -> Path:
    if not out.name.lower().endswith((".csv", ".csv.gz")):
        out = out / f"{''.join(c if c.isalnum() else '-' for c in wearer)}.csv"
    dot = out.name.lower().rindex(".csv")
    numbered = (out.with_name(f"{out.name[:dot]}-{n}{out.name[dot:]}") for n in count(2))
    return next(path for path in chain([out], numbered) if not path.exists())
