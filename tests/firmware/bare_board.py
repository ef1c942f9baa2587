"""Runs under MicroPython: bare_board.py FLASH_FOLDER FIFO_FILE.

Boots the app on a board that itself allocates nothing, and prints how much heap stays in use and
how many labels a locked heap gave.
"""

import gc
import json
import os
import sys
import time

import micropython
import vfs

with open(sys.argv[2], "rb") as file:
    samples = file.read()


class Board:
    """Stands for `machine` and its bus, and for `time`."""

    OUT = 3
    ticks_add, ticks_diff = staticmethod(time.ticks_add), staticmethod(time.ticks_diff)

    def __init__(self):
        self.registers = bytearray(128)
        self.registers[0x75] = 0x68
        self.now_ms = self.waiting = self.read_bytes = 0

    def I2C(self, *arguments, **options):
        return self

    Pin = I2C

    def freq(self, hertz=0):
        return 160_000_000

    def unique_id(self):
        return b"bare"

    def ticks_ms(self):
        return self.now_ms

    def ticks_us(self):
        return self.now_ms * 1000

    def sleep_ms(self, ms):
        self.waiting = 120 * ((self.now_ms + ms) // 100 > self.now_ms // 100)
        self.now_ms += ms

    def writeto_mem(self, address, register, data):
        self.registers[register] = data[0]

    def readfrom_mem(self, address, register, count):
        return self.registers[register : register + count]

    def readfrom_mem_into(self, address, register, buffer):
        if register == 0x74:
            for i in range(len(buffer)):
                buffer[i] = samples[self.read_bytes + i]
            self.read_bytes += len(buffer)
            self.waiting = 0
        elif register == 0x72:
            buffer[0] = 0
            buffer[1] = self.waiting
        else:
            buffer[0] = self.registers[register]


def count_label(app, label):
    global labels
    labels += 1


def main():
    flash = vfs.VfsPosix(sys.argv[1])
    vfs.umount("/")
    vfs.mount(flash, "/")
    os.chdir("/")
    sys.path[:] = ["/lib"]
    board = sys.modules["machine"] = sys.modules["time"] = Board()
    gc.collect()
    before = gc.mem_alloc()

    import collar.boot  # noqa: F401 (it would be in the heap on a board)
    from collar.app import App

    App._send_label = count_label  # the console line is the one thing that may allocate
    app = App(0, "", True)
    while board.now_ms < 65_000:  # past the first minute, whose journal record allocates too
        app.turn()
    earlier = labels
    micropython.heap_lock()
    while board.now_ms < 115_000:
        app.turn()
    micropython.heap_unlock()
    gc.collect()
    print(json.dumps({"resident": gc.mem_alloc() - before, "locked_labels": labels - earlier}))


labels = 0
main()
