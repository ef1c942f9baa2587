"""Reads the records that `collar.diary` writes."""

import json
import struct
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from collar.journal import store as journal
from collar.journal.sleep import EPOCH_S, unpack
from collarkit.errors import CollarError

Context = dict[str, Any]
"""The boot, clock reading, dog, limits and labels that hold for the epochs after it."""

_FRAME_BYTES = 4
_FIXED_BYTES = 11
_PICK_LABEL = 64
_MOST_EPOCH_BYTES = 64


class Behaviour(NamedTuple):
    label: str
    start_s: int | None
    """Seconds into the epoch; None when the label changed too often to keep the order."""
    seconds: float


class Minute(NamedTuple):
    end_s: int
    """Seconds since the boot."""
    length_s: int
    features: tuple[int, int, int, int, int | None]
    behaviours: list[Behaviour]


class Part(NamedTuple):
    context: Context
    minutes: list[Minute]


def check_version(context: Context) -> Context:
    if context["version"] > journal.VERSION:
        raise CollarError(
            f"the collar's journal has format {context['version']}, and this collarkit reads "
            f"{journal.VERSION}; upgrade collarkit"
        )
    return context


def parse(data: bytes, context: Context | None = None) -> tuple[list[Part], int]:
    """A journal file's sound records, and how many of its bytes were of no use."""
    parts = [Part(check_version(context), [])] if context else []
    end_s = context["uptime_s"] if context else 0
    known = bool(context)
    used = position = 0
    for start, kind, payload in _frames(data):
        skipped = start - position
        position = start + len(payload) + _FRAME_BYTES
        if kind == journal.CONTEXT:
            parts.append(Part(check_version(json.loads(payload)), []))
            end_s, known = parts[-1].context["uptime_s"], True
        elif known:
            minute = _minute(kind, payload, end_s, parts[-1].context["labels"])
            # Damage that missing epochs do not explain may hide the start of another boot.
            missing = round((minute.end_s - minute.length_s - end_s) / EPOCH_S)
            known = not skipped or 0 < missing <= skipped <= missing * _MOST_EPOCH_BYTES
            if known:
                parts[-1].minutes.append(minute)
                end_s = minute.end_s
        used += known * (position - start)
    return parts, len(data) - used


def _frames(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each record whose checksum holds; after damage, the search goes on byte by byte."""
    start = 0
    while start + _FRAME_BYTES <= len(data):
        kind, size = divmod(int.from_bytes(data[start : start + 2], "little"), 1 << 13)
        end = start + 2 + size
        payload = data[start + 2 : end]
        if kind == journal.CONTEXT:
            plausible = payload.startswith(b'{"')
        else:
            plausible = (
                kind in (journal.EPOCH, journal.MIXED_EPOCH)
                and _FIXED_BYTES <= size < _MOST_EPOCH_BYTES
            )
        if plausible and data[end : end + 2] == struct.pack("<I", zlib.crc32(data[start:end]))[:2]:
            yield start, kind, payload
            start = end + 2
        else:
            start += 1


def _minute(kind: int, payload: bytes, near_s: int, labels: list[str]) -> Minute:
    low_bits, length_s = struct.unpack_from("<HB", payload)
    # A second of the sensor's is not quite one of the clock's, unless the epoch was cut short.
    scale = length_s / EPOCH_S if length_s >= 0.85 * EPOCH_S else 1
    behaviours = []
    code, second = 1, 0
    for byte in payload[_FIXED_BYTES:]:
        if byte >= _PICK_LABEL:
            code = byte - _PICK_LABEL
            continue
        if 0 < code <= len(labels):
            start_s = round(second * scale) if kind == journal.EPOCH else None
            behaviours.append(Behaviour(labels[code - 1], start_s, byte * scale))
        code, second = code + 1, second + byte
    end_s = near_s + (low_bits - near_s + 0x8000) % 0x10000 - 0x8000
    return Minute(end_s, length_s, unpack(payload[3:]), behaviours)
