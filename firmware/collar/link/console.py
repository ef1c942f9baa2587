# One JSON object a line out, one-line commands in. Nothing here holds up sampling for long.

import json
import select
import sys
import time
from binascii import crc32

from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    Fields = dict[str, Any]

_LONGEST_COMMAND = const(256)  # the board's input buffer holds 260 bytes
_PIECE_BYTES = const(400)
_BYTES_PER_TURN = const(700)  # with one more piece, 95 ms of UART
# Native USB blocks for 200 to 500 ms a write while the port is open but unread.
_STALLED_WRITE_MS = const(150)
_MUTE_MS = const(30_000)


def _render(fields: "Fields") -> str:
    return json.dumps(fields, separators=(",", ":"))[1:-1]


class Console:
    def __init__(self, answer: "Callable[[bytes], Iterator[None]]") -> None:
        """`answer` takes a command, and sends one reply at each step."""
        self._answer = answer
        self._seq = 0
        self._queue: list[tuple[str, Fields | str | Iterator[str]]] = []
        self._line: Iterator[bytes] | None = None
        self._replies: Iterator[None] | None = None
        self._muted_at: Any = None
        self._typed = bytearray()
        self._input = select.poll()
        self._input.register(sys.stdin, select.POLLIN)

    def send(self, kind: str, fields: "Fields | str | Iterator[str]") -> None:
        """Queue a line: a dict, its JSON without the braces, or a generator of pieces of that."""
        self._queue.append((kind, fields))

    def is_replying(self) -> bool:
        return self._replies is not None

    def is_busy(self) -> bool:
        return bool(self._line or self._queue or self._replies)

    def read_command(self) -> bool:
        """Run at most one command, and say whether anything at all was typed."""
        heard = False
        for _ in range(_LONGEST_COMMAND):
            if not self._has_input():
                break
            heard = True
            self._muted_at = None
            byte = sys.stdin.buffer.read(1)
            if byte not in b"\r\n":
                if len(self._typed) < _LONGEST_COMMAND:
                    self._typed += byte
            elif self._typed:
                # A new command ends the replies to the last one, whose sender may be gone.
                self._replies = self._answer(bytes(self._typed))
                self._typed = bytearray()
                self._queue_next_reply()
                break
        return heard

    def write_some(self) -> bool:
        """Write as much as fits between two FIFO drains, and say whether there was anything."""
        written = 0
        while written < _BYTES_PER_TURN:
            if not self._line:
                if not self._queue:
                    self._queue_next_reply()
                if not self._queue:
                    break
                self._line = self._pieces(*self._queue.pop(0))
            try:
                piece = next(self._line)
            except StopIteration:
                self._line = None
            else:
                self._write(piece)
                written += len(piece)
        return written > 0

    def _has_input(self) -> bool:
        for _ in self._input.ipoll(0):  # unlike poll(), this allocates nothing
            return True
        return False

    def _queue_next_reply(self) -> None:
        if self._replies:
            try:
                next(self._replies)
            except StopIteration:
                self._replies = None

    def _pieces(self, kind: str, fields: "Fields | str | Iterator[str]") -> "Iterator[bytes]":
        if isinstance(fields, dict):
            fields = _render(fields)
        pending = ('{"kind":"%s","seq":%d,' % (kind, self._seq)).encode()
        self._seq += 1
        crc = 0
        for text in (fields,) if isinstance(fields, str) else fields:
            pending += text.encode()
            while len(pending) > _PIECE_BYTES:
                piece, pending = pending[:_PIECE_BYTES], pending[_PIECE_BYTES:]
                crc = crc32(piece, crc)
                yield piece
        yield pending + (',"crc":%d}\r\n' % crc32(pending, crc)).encode()

    def _write(self, piece: bytes) -> None:
        started = time.ticks_ms()
        if self._muted_at is not None and time.ticks_diff(started, self._muted_at) < _MUTE_MS:
            return
        sys.stdout.buffer.write(piece)
        stalled = time.ticks_diff(time.ticks_ms(), started) > _STALLED_WRITE_MS
        self._muted_at = started if stalled else None
