# Tells the console why the firmware keeps crashing, for a while, before it is tried again.

import time

import machine
from micropython import const

from collar.link.protocol import Link
from collar.link.serial import Serial

_RETRY_AFTER_S = const(600)


def announce(watchdog: machine.WDT, reason: str) -> None:
    link = Link(Serial(), lambda name, request: {})
    for _ in range(_RETRY_AFTER_S):
        watchdog.feed()
        link.send("crash_loop", {"reason": reason})
        link.write_some()
        time.sleep_ms(1000)
