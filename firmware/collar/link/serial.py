# The transport over USB: MicroPython's own console.

import select
import sys
import time

from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

# While nobody reads it, the ESP32-C3's USB blocks a write for 200 ms, which the FIFO outlasts.
_SHORT_STALL_MS = const(150)
_QUIET_MS = const(30_000)
# The ESP32-S3's blocks for 500 ms or twice that, also once its cable is pulled. That loses frames.
_LONG_STALL_MS = const(400)
_US_PER_BYTE = const(87)  # at 115200 baud
_BUFFER_US = const(128 * _US_PER_BYTE)  # the most that the UART can hold


class Serial:
    """Drops its output after a write has stalled, until the host shows that it is back."""

    def __init__(self) -> None:
        self._stalled_at: Any = None
        self._waits_for_host = False
        self._sent_at_us: Any = time.ticks_us()  # when the UART will have sent all that it has
        self._input = select.poll()
        self._input.register(sys.stdin, select.POLLIN)

    def read_byte(self) -> "bytes | None":
        for _ in self._input.ipoll(0):  # unlike poll(), this allocates nothing
            self._stalled_at, self._waits_for_host = None, False
            return sys.stdin.buffer.read(1)
        return None

    def wait(self, ms: int) -> bool:
        """Wait this long, or until something is typed. Returns whether something was."""
        for _ in self._input.ipoll(ms):
            return True
        return False

    def flush(self) -> None:
        """Wait until the UART has sent all that was written, which light sleep would garble."""
        if us := self._unsent_us():
            time.sleep_us(us)

    def _unsent_us(self) -> int:
        us = time.ticks_diff(self._sent_at_us, time.ticks_us())
        return min(us, _BUFFER_US) if us > 0 else 0

    def is_ready(self) -> bool:
        return True

    def write(self, data: bytes) -> None:
        started = time.ticks_ms()
        if self._waits_for_host:
            return
        if self._stalled_at is not None and time.ticks_diff(started, self._stalled_at) < _QUIET_MS:
            return
        line_us = self._unsent_us() + len(data) * _US_PER_BYTE
        self._sent_at_us = time.ticks_add(time.ticks_us(), line_us)
        sys.stdout.buffer.write(data)
        spent_ms = time.ticks_diff(time.ticks_ms(), started)
        self._stalled_at = started if spent_ms > _SHORT_STALL_MS else None
        self._waits_for_host = spent_ms > _LONG_STALL_MS
