# Calls the user's own `on_label` and `on_event`, and switches them off if they misbehave.

import gc
import json
import sys
import time

import machine
from micropython import const

from collar.heap import unload_seldom_used

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

    from collar.app import App

_HUNG_MS = const(2000)
_SLOW_MS = const(100)
_MOST_SLOW_MS = const(300)  # so that one pause to collect garbage is not held against a hook
_LEAST_FREE_BYTES = const(16 * 1024)  # writing a minute to the journal takes about 11 KB
_LEAST_PIECE_BYTES = const(4096)  # a leak can leave many free bytes, all in tiny pieces


class Hooks:
    """Hears what a link hears. The hooks run as a job, after the second has been journalled."""

    def __init__(self, app: "App", crashes_in_a_row: int) -> None:
        self._app = app
        self._calls: list[tuple[Any, str]] = []
        self._slow_ms = 0
        if crashes_in_a_row:  # a hook that hangs leaves no other trace
            self._switch_off("the collar crashed or hung while they were on")
            return
        try:
            self._timer = machine.Timer(-1)
            __import__("collar_hooks")
        except (Exception, SystemExit) as error:
            self._switch_off(repr(error))

    def send(self, kind: str, content: "Any") -> None:
        if kind == "label" or kind == "event":
            hook = getattr(sys.modules.get("collar_hooks"), "on_" + kind, None)
            if hook:
                self._calls.append((hook, content))

    def poll(self) -> bool:
        """Call one hook. Returns whether there was one to call."""
        if not self._calls:
            return False
        hook, content = self._calls.pop(0)
        fields = json.loads("{%s}" % content)
        started = time.ticks_ms()
        self._timer.init(mode=machine.Timer.ONE_SHOT, period=_HUNG_MS, callback=self._save_journal)
        try:
            hook(fields["label"], fields["confidence"])
        except (Exception, SystemExit) as error:
            self._switch_off(repr(error))
            return True
        finally:
            self._timer.deinit()
        spent_ms = time.ticks_diff(time.ticks_ms(), started)
        if spent_ms >= _SLOW_MS:
            self._slow_ms += spent_ms
        if self._slow_ms >= _MOST_SLOW_MS:
            self._switch_off("a call took %d ms" % spent_ms)
        elif not _has_room():
            self._switch_off("too little memory was left")
        return True

    def _save_journal(self, timer: object) -> None:
        """Runs in the middle of a hook that hangs, before the watchdog resets the collar."""
        self._app.diary.close()

    def _switch_off(self, reason: str) -> None:
        self._calls = []
        sys.modules.pop("collar_hooks", None)  # which frees all that they kept
        self._app.report("hooks", "the hooks are off: " + reason)


def _has_room() -> bool:
    if gc.mem_free() < _LEAST_FREE_BYTES:
        unload_seldom_used()
        gc.collect()
        if gc.mem_free() < _LEAST_FREE_BYTES:
            return False
    try:
        bytearray(_LEAST_PIECE_BYTES)
    except MemoryError:
        return False
    return True
