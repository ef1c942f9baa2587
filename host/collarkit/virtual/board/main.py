# Assembles the board, mounts its flash, and boots as an ESP32 does.

import builtins
import gc
import json
import os
import sys

import vfs
from board import modules
from board.bus import Bus
from board.clock import Clock
from board.faults import PassingFaults
from board.flash import Flash
from board.link import Link
from board.repl import Repl
from board.sensor import Sensor
from board.uart import Uart
from board.wearer import Wearer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HEAP_BYTES = 128 * 1024
_BOOT_US = 300_000
_ROM_NOISE = (
    b'\xfe\x00\x9c{"kind":\xe0ets Jun  8 2016\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\n\xf8'
)


def boot() -> None:
    config = json.loads(str(os.getenv("BOARD")))
    link = Link(config)
    clock = Clock(link, float(config["speed"]))
    passing = PassingFaults(link, clock, config["passing"])
    uart = Uart(link, clock, passing)
    wearer = Wearer(config, clock)

    def wait_for_reader() -> None:
        """A replay waits with the clock stopped, but commands are still answered."""
        while wearer.is_replay and not link.has_reader() and not clock.held:
            clock.held = uart.has_input(20) or bool(config["air_fd"])
            clock.wait_for_host(0)

    sensor = Sensor(wearer, clock, link.faults, wait_for_reader)
    if config["cause"] != "power":
        sensor.leave_running()
    timing = modules.Time(clock, uart, link, passing)
    if config["air_fd"]:
        from board.bluetooth import Bluetooth

        loaded: dict[str, Any] = sys.modules
        timing.radio = loaded["bluetooth"] = Bluetooth(config["air_fd"], link, clock, passing)
    bus = Bus(sensor, clock, passing, link.faults)
    modules.install(modules.Machine(config, link, clock, bus, timing), timing, uart)
    builtins.__repl_print__ = _echo  # type: ignore[attr-defined]
    _mount(Flash(config["image"], config["trace"], link, clock))
    if config["cause"] not in ("soft", "raw"):
        clock.spend(_BOOT_US)
        if "reset-on-connect" in link.faults:
            uart.receive(deaf=True)  # what the host typed at once falls into the boot
        if "boot-noise" in link.faults:
            uart.write(_ROM_NOISE)

    repl = Repl(uart, link)
    gc.collect()
    ballast = bytearray(gc.mem_free() - _HEAP_BYTES)
    link.kept["own_heap"] = gc.mem_alloc()
    repl.run_file("boot.py")
    if config["cause"] != "raw":
        repl.run_file("main.py")
    repl.serve(raw=config["cause"] == "raw")
    del ballast


def _mount(flash: Flash) -> None:
    littlefs: Any = vfs.VfsLfs2
    try:
        filesystem = littlefs(flash)
    except OSError:
        littlefs.mkfs(flash)
        filesystem = littlefs(flash)
    loaded: dict[str, Any] = sys.modules
    loaded["flashbdev"] = modules.FlashBdev(flash)
    vfs.umount("/")
    vfs.mount(filesystem, "/")
    os.chdir("/")
    sys.path[:] = ["", "/lib"]


def _echo(value: object) -> None:
    if value is not None:
        print(repr(value))
