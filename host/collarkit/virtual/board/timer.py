# One timer that fires once. As on a board, its callback runs in the middle of other code.

import _thread
import time

import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from board.clock import Clock

_STANDSTILL_MS = 500


class Timer:
    ONE_SHOT = 0
    clock: "Clock"
    timing: "Any"

    def __init__(self, id: int) -> None:
        self._callback: Any = None
        self._due_us = 0
        self.timing.timer = self
        _thread.start_new_thread(self._watch_for_standstill, (self._fire,))

    def init(self, *, mode: int, period: int, callback: "Any") -> None:
        if mode != self.ONE_SHOT:
            raise ValueError("only a one-shot timer is imitated here")
        self._callback, self._due_us = callback, self.clock.now_us + period * 1000

    def deinit(self) -> None:
        self._callback = None

    def fire_if_due(self) -> None:
        if self.clock.now_us >= self._due_us:
            self._fire(None)

    def _fire(self, _: None) -> None:
        callback, self._callback = self._callback, None
        if callback:
            callback(self)

    def _watch_for_standstill(self, fire: "Any") -> None:
        """Code that only computes never moves the virtual clock, so real time has to tell."""
        while True:
            before_us, was_set = self.clock.now_us, self._callback
            time.sleep_ms(_STANDSTILL_MS)
            if was_set and self._callback is was_set and self.clock.now_us == before_us:
                micropython.schedule(fire, None)
