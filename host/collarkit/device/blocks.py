"""Unpacks the blocks that the collar packs, and gives each frame its real time."""

import struct
import zlib
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from collar.frames import RATE_HZ
from collar.recording.packing import (
    BLOCK_HEAD,
    CRC_BYTES,
    ESCAPE,
    HEAD_BYTES,
    SECOND_ORDER,
    SPARSE,
)

_AXES = 6


class Block(NamedTuple):
    frames: NDArray[np.int16]
    after_gap: bool
    end_ms: int
    """The collar's uptime at the last frame, which wraps at 2^32."""


def read_blocks(data: bytes) -> tuple[list[Block], int]:
    """The sound blocks, and how many bytes were in none of them."""
    blocks, start, damaged = [], 0, 0
    while start < len(data):
        head = data[start : start + HEAD_BYTES].ljust(HEAD_BYTES, b"\0")
        size, count, after_gap, end_ms = struct.unpack(BLOCK_HEAD, head)
        end = start + HEAD_BYTES + size
        if data[end : end + CRC_BYTES] == struct.pack("<I", zlib.crc32(data[start:end])):
            packed = np.frombuffer(data[start + HEAD_BYTES : end], np.uint8)
            frames = _unpack(packed[:_AXES].copy(), np.unpackbits(packed[_AXES:]), count)
            blocks.append(Block(frames, bool(after_gap), end_ms))
            start = end + CRC_BYTES
        else:
            start += 1
            damaged += 1
    return blocks, damaged


# The signature makes it compile at import, and not while the first samples wait.
@numba.njit("i2[:, :](u1[:], u1[:], i8)", cache=True, boundscheck=True)
def _unpack(modes: NDArray[np.uint8], bits: NDArray[np.uint8], count: int) -> NDArray[np.int16]:
    frames = np.empty((count, _AXES), np.int16)
    at = 0
    for axis in range(_AXES):
        mode = modes[axis]
        value = step = 0
        for i in range(count):
            residual = 0
            if mode & SPARSE:
                at += 1
            if not mode & SPARSE or bits[at - 1]:
                while residual < ESCAPE and bits[at]:
                    residual += 1
                    at += 1
                if residual == ESCAPE:
                    residual, width = 0, 16
                else:
                    at, width = at + 1, mode & 15
                for _ in range(width):
                    residual = residual * 2 + bits[at]
                    at += 1
            change = (residual >> 1) ^ -(residual & 1)
            step = step + change if mode & SECOND_ORDER else change
            value += step
            frames[i, axis] = ((value + 0x8000) & 0xFFFF) - 0x8000
    return frames


class Timeline:
    """Times from the board's crystal, since the sensor's own clock drifts 36 s an hour."""

    def __init__(self) -> None:
        self.samples = 0
        self.lost = 0
        self.end_s = 0.0
        self._end_ms: int | None = None

    def summary(self) -> dict[str, float | None]:
        steps = self.samples + self.lost - 1
        return {
            "samples": self.samples,
            "lost": self.lost,
            "duration_s": round(self.end_s, 2),
            "rate_hz": round(steps / self.end_s, 2) if self.end_s else None,
        }

    def place(self, block: Block, elapsed_s: float | None = None) -> NDArray[np.float64]:
        """Each frame's time. `elapsed_s` since the last block stands in across a reboot."""
        count = len(block.frames)
        nominal_s = count / RATE_HZ
        if self._end_ms is None:
            elapsed_s, span_s = nominal_s - 1 / RATE_HZ, nominal_s
        else:
            if elapsed_s is None:
                elapsed_s = (block.end_ms - self._end_ms) % (1 << 32) / 1000
            span_s = elapsed_s = max(elapsed_s, nominal_s / 2)
            # A block that was lost on the way leaves a whole second too many.
            if elapsed_s > nominal_s + (0 if block.after_gap else 0.5):
                span_s = nominal_s
                self.lost += round((elapsed_s - nominal_s) * RATE_HZ)
        self._end_ms = block.end_ms
        self.end_s += elapsed_s
        self.samples += count
        return self.end_s - np.arange(count - 1, -1, -1, dtype=np.float64) * (span_s / count)
