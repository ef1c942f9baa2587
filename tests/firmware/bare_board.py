"""Runs under MicroPython: bare_board.py FILES_FOLDER FIFO_FILE HOURS.

Boots the app on a board that itself allocates nothing. Prints how many labels a locked heap gave,
and how much heap is in use after that many hours, with the recorder loaded.
"""
# ruff: noqa: PTH116, PTH208

import gc
import json
import os
import sys
import time

import micropython
import vfs

BLOCK = 4096
with open(sys.argv[2], "rb") as file:
    bursts = [bytearray(file.read(120)) for _ in range(os.stat(sys.argv[2])[6] // 120)]


class Board:
    """Stands for `machine` with its bus and RTC, for `time`, and for `flashbdev`."""

    WDT_RESET, HARD_RESET = 3, 2
    ticks_add, ticks_diff = staticmethod(time.ticks_add), staticmethod(time.ticks_diff)
    gmtime = staticmethod(time.gmtime)

    def __init__(self):
        self.registers = bytearray(128)
        self.registers[0x75] = 0x68
        self.now_ms = self.waiting = self.bursts_read = 0
        self.bdev, self.flash = self, open(sys.argv[2] + ".flash", "w+b")  # noqa: SIM115
        self.flash.seek(512 * BLOCK)
        self.flash.write(b"!")

    def I2C(self, *arguments, **options):
        return self

    Pin = RTC = I2C

    def memory(self, data=None):
        return b""

    def reset_cause(self):
        return 1

    def freq(self, hertz=0):
        return 160_000_000

    def unique_id(self):
        return b"bare"

    def ticks_ms(self):
        return self.now_ms

    def ticks_us(self):
        return self.now_ms * 1000

    def sleep_ms(self, ms):
        """Every wait is half a second, so that a day takes few turns."""
        self.waiting = 600
        self.now_ms += 500

    def writeto_mem(self, address, register, data):
        self.registers[register] = data[0]

    def readfrom_mem(self, address, register, count):
        return self.registers[register : register + count]

    def readfrom_mem_into(self, address, register, buffer):
        if register == 0x74:
            copy(buffer, bursts[self.bursts_read % len(bursts)])
            self.bursts_read += 1
            self.waiting -= 120
        elif register == 0x72:
            buffer[0] = self.waiting >> 8
            buffer[1] = self.waiting & 255
        else:
            buffer[0] = self.registers[register]

    def readblocks(self, block, buffer, offset):
        self.flash.seek(block * BLOCK + offset)
        self.flash.readinto(buffer)

    def writeblocks(self, block, data, offset):
        self.flash.seek(block * BLOCK + offset)
        self.flash.write(data)

    def ioctl(self, operation, block):
        return 512 if operation == 4 else BLOCK if operation == 5 else 0


@micropython.viper
def copy(target: ptr32, source: ptr32):  # noqa: F821
    """A slice would allocate."""
    for i in range(30):
        target[i] = source[i]


def copy_folder(source, littlefs, folder):
    for name in os.listdir(source + folder):
        path = folder + "/" + name
        if os.stat(source + path)[0] & 0x4000:
            littlefs.mkdir(path)
            copy_folder(source, littlefs, path)
        else:
            with open(source + path, "rb") as file, littlefs.open(path, "wb") as target:
                target.write(file.read())


def count_label(app, label):
    global labels
    labels += 1


def run_until(app, board, second):
    while board.now_ms < second * 1000:
        app.turn()


def main():
    board = Board()
    vfs.VfsLfs2.mkfs(board)
    littlefs = vfs.VfsLfs2(board)
    copy_folder(sys.argv[1], littlefs, "")
    vfs.umount("/")
    vfs.mount(littlefs, "/")
    sys.path[:] = ["/lib"]
    sys.modules["machine"] = sys.modules["time"] = sys.modules["flashbdev"] = board
    gc.collect()
    before = gc.mem_alloc()

    import collar.boot  # noqa: F401 (it would be in the heap on a board)
    from collar.crashes import Crashes
    from collar.storage import remount

    remount()
    from collar.app import App

    App.send_label = count_label  # the console line is the one thing that may allocate
    app = App(Crashes())
    from collar.link.commands import run

    run(app, "time", {"unix_s": 1783416240, "ms": 0, "zone_min": 0})
    app.load_recorder()
    run_until(app, board, 65)  # past the first minute, whose journal record allocates too
    earlier = labels
    report_event, App.report_event = App.report_event, lambda app: None  # it makes a line too
    micropython.heap_lock()
    run_until(app, board, 115)
    micropython.heap_unlock()
    App.report_event = report_event
    locked_labels = labels - earlier
    run_until(app, board, int(sys.argv[3]) * 3600 - 30)
    gc.collect()
    print(json.dumps({"resident": gc.mem_alloc() - before, "locked_labels": locked_labels}))


labels = 0
main()
