# Time since boot that does not wrap, as the board's ticks do every 12.4 days.

import os
import time
from binascii import hexlify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Uptime:
    """Whole seconds and milliseconds are kept apart so that both stay small integers."""

    def __init__(self) -> None:
        self.boot = hexlify(os.urandom(6)).decode()  # tells this boot's times from another's
        self.seconds = 0
        self.ms = 0
        self._ticks = time.ticks_ms()

    def update(self) -> None:
        ticks = time.ticks_ms()
        ms = self.ms + time.ticks_diff(ticks, self._ticks)
        self._ticks = ticks
        self.seconds += ms // 1000
        self.ms = ms % 1000

    def total_ms(self) -> int:
        """Allocates after 12.4 days, so keep it out of the steady state."""
        return self.seconds * 1000 + self.ms

    def ms_at(self, ticks: "Any") -> int:
        return self.total_ms() + time.ticks_diff(ticks, self._ticks)
