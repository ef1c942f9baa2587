# Keeps the board reachable whatever the app does: the watchdog, Ctrl-C and crash loops.

import gc
import io
import sys
import time

import machine
from micropython import const

from collar.link.console import Console

_WATCHDOG_MS = const(8000)
# The watchdog cannot be stopped, only lengthened. A week is near the most that its timer holds.
_REPL_WATCHDOG_MS = const(7 * 24 * 3600 * 1000)
_OURS = b"ck\1"  # another program may have left RTC memory
_MOST_CRASHES = const(6)
_RETRY_AFTER_S = const(600)
_HEALTHY_AFTER_S = const(60)


def run() -> None:
    try:
        watchdog = machine.WDT(timeout=_WATCHDOG_MS)
        crashes, reason = _recall()
        fresh = not crashes and machine.RTC().memory() != b"visit"
        # Otherwise each import of these searches the whole path in flash first.
        for name in ("binascii", "json", "machine", "os", "struct", "time"):
            sys.modules[name] = __import__(name)
        try:
            if crashes < _MOST_CRASHES:
                # Counted beforehand, because a hang or a panic leaves no chance to do it after.
                _remember(crashes + 1, "")
                _run_app(watchdog, crashes, reason, fresh)
            else:
                _report_crash_loop(watchdog, reason)
                _remember(0, reason)
        except Exception as error:
            trace = io.StringIO()
            sys.print_exception(error, trace)
            print(trace.getvalue())
            _remember(_crash_count() or 1, trace.getvalue()[-300:])
        machine.reset()
    except KeyboardInterrupt:
        machine.WDT(timeout=_REPL_WATCHDOG_MS)
        _remember(0, "")


def _run_app(watchdog: machine.WDT, crashes: int, reason: str, fresh: bool) -> None:
    # Collecting often packs what stays, which keeps a large piece of the heap whole for a model or
    # the recorder. Later there is little garbage but the console's.
    gc.threshold(2048)
    from collar.app import App  # here, so that a broken module counts as a crash

    app = App(crashes, reason, fresh)
    gc.threshold(8192)
    try:
        while app.uptime.seconds < _HEALTHY_AFTER_S:
            watchdog.feed()
            app.turn()
        _remember(1, "")
        while True:
            watchdog.feed()
            app.turn()
    except KeyboardInterrupt:
        app.close()
        raise


def _report_crash_loop(watchdog: machine.WDT, reason: str) -> None:
    console = Console(lambda line: iter(()))
    for _ in range(_RETRY_AFTER_S):
        watchdog.feed()
        console.send("crash_loop", {"reason": reason})
        console.write_some()
        time.sleep_ms(1000)


def _remember(crashes: int, reason: str) -> None:
    """RTC memory outlasts a reset but not a power cut, and costs no flash wear."""
    machine.RTC().memory(_OURS + bytes([crashes]) + reason.encode())


def _crash_count() -> int:
    memory = machine.RTC().memory()
    return memory[3] if memory.startswith(_OURS) else 0


def _recall() -> tuple[int, str]:
    cause = machine.reset_cause()
    if not _crash_count() or cause not in (machine.WDT_RESET, machine.HARD_RESET):
        return 0, ""
    silent = "the watchdog ended a hang" if cause == machine.WDT_RESET else "the chip panicked"
    return _crash_count(), machine.RTC().memory()[4:].decode() or silent
