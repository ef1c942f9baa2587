# Sent to the board's REPL at the start of every visit.

import binascii
import json
import os
import sys

import machine

HOME = "/lib/collar"
# Earlier on the import path than HOME, so one rename to here switches the whole firmware.
OVERRIDE = "/collar"
watchdog: "machine.WDT | None" = None


def reply(result: object) -> None:
    if watchdog:
        watchdog.feed()
    print(json.dumps(result))


def exists(path: str) -> bool:
    try:
        return bool(os.stat(path))
    except OSError:
        return False


def text(path: str) -> "str | None":
    if not exists(path):
        return None
    with open(path, "rb") as file:
        return "".join(chr(byte & 127) for byte in file.read(400))


def describe() -> object:
    about = sys.implementation
    home = OVERRIDE if exists(OVERRIDE) else HOME
    return {
        "id": binascii.hexlify(machine.unique_id()).decode(),
        "platform": sys.platform,
        "machine": about._machine,
        "version": "%d.%d.%d" % about.version[:3],
        "mpy": getattr(about, "_mpy", 0),
        "main": text("/main.py"),
        "wiring": text(home + "/board.json"),
    }


def guard(ms: int) -> None:
    global watchdog
    watchdog = machine.WDT(timeout=ms)
    machine.RTC().memory(b"visit")  # tells collar.boot that the coming reset is no power-up
