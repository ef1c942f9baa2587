# Raw samples to the console or to flash, one packed block a second.

import json
import os
import struct
from binascii import b2a_base64

from micropython import const

from collar.frames import RATE_HZ
from collar.journal.store import MAX_BYTES as JOURNAL_BYTES
from collar.recording.packing import BLOCK_HEAD, CRC_BYTES, FORMAT, HEAD_BYTES, Packer
from collar.storage import free_bytes, load_json, save_json

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import BinaryIO

    from collar.clock import Uptime
    from collar.link.console import Console, Fields
    from collar.sensor.sampler import Sampler

_FOLDER = "/recordings"
_NO_SPACE = const(28)  # MicroPython's errno has no name for it
_UPDATE_BYTES = const(160 * 1024)  # a second copy of the firmware, or a new model
_BYTES_PER_MINUTE = const(44_000)  # a dog that walks and runs by turns; at rest it takes half
_SYNC_EVERY_S = const(5)
_FETCH_BYTES = const(1020)


def _numbers() -> list[int]:
    return sorted(int(name) for name in os.listdir(_FOLDER)) if _exists(_FOLDER) else []


def _exists(path: str) -> bool:
    return path[1:] in os.listdir("/")


def _path(number: int) -> str:
    return "%s/%d" % (_FOLDER, number)


def _frames_in(number: int) -> int:
    frames = 0
    with open(_path(number), "rb") as file:
        file.readline()
        while len(head := file.read(HEAD_BYTES)) == HEAD_BYTES:
            size, count, _, _ = struct.unpack(BLOCK_HEAD, head)
            file.seek(size + CRC_BYTES, 1)
            frames += count
    return frames


def _room() -> int:
    """Free flash, less what the journal may still grow by and what an update needs."""
    names = os.listdir("/journal") if _exists("/journal") else []
    journal = sum(os.stat("/journal/" + name)[6] for name in names)
    return max(free_bytes() - max(JOURNAL_BYTES - journal, 0) - _UPDATE_BYTES, 0)


class Recorder:
    def __init__(
        self,
        console: "Console",
        uptime: "Uptime",
        plan_path: str,
        report: "Callable[[str, str], None]",
    ) -> None:
        self._console = console
        self._uptime = uptime
        self._plan_path = plan_path
        self._report = report
        self._packer = Packer()
        self._after_gap = False
        self._stream_until = 0
        self._planned_by = -1
        self._file: BinaryIO | None = None
        self._unwritten: list[bytes] = []
        self._frames_left = self._bytes_left = self._unsynced = 0

    def command(self, request: "Fields") -> "Fields | Iterator[Fields]":
        action = request.get("do", "list")
        if action == "fetch":
            return self._fetch(request["file"], request["offset"])
        if action == "stream":
            # A lease, so that a host that vanishes does not leave the console flooded.
            self._stream_until = self._uptime.seconds + request["seconds"]
            return {}
        if action == "start":
            self._plan(request)
        elif action == "cancel" or (action == "stop" and self._file):  # a plan may go on waiting
            self._finish()
        elif action == "delete" and request["file"] in _numbers():
            os.remove(_path(request["file"]))
        return {
            "minutes_fit": _room() // _BYTES_PER_MINUTE,
            "recording": self._file is not None,
            "planned": _exists(self._plan_path),
            "files": [[number, os.stat(_path(number))[6]] for number in _numbers()],
        }

    def is_active(self) -> bool:
        return self._file is not None or self._uptime.seconds < self._stream_until

    def resume(self, may_begin: bool = True) -> None:
        """Record what is left of the plan into a new file."""
        try:
            plan = load_json(self._plan_path)
            numbers = _numbers()
            earlier = [number for number in numbers if number >= plan["first"]]
            if plan["at_boot"] and not (earlier or may_begin):
                return
            done = sum(_frames_in(number) for number in earlier)
            self._frames_left = plan["seconds"] * RATE_HZ - done
            self._bytes_left = _room()
            self._file = open(_path(max(numbers + [plan["first"] - 1]) + 1), "wb")
            heading = {"format": FORMAT, "dog": plan["dog"], "label": plan["label"]}
            self._unwritten = [json.dumps(heading).encode() + b"\n"]
        except (OSError, ValueError, KeyError) as error:
            self._give_up(repr(error))

    def add(self, sampler: "Sampler", count: int) -> None:
        if not (self.is_active() and sampler.gyro):  # the gyro is on within a turn
            return
        ms = self._uptime.ms_at(sampler.newest_ticks)
        block = self._packer.block(sampler.second, count, self._after_gap, ms)
        self._after_gap = False
        if self._uptime.seconds < self._stream_until:
            self._console.send("samples", {"boot": self._uptime.boot, "block": _base64(block)})
        if self._file and self._frames_left > 0:
            self._unwritten.append(block)
            self._frames_left -= count

    def add_gap(self) -> None:
        self._after_gap = True

    def poll(self) -> bool:
        """Take one step that may stall on the flash, and say whether there was one."""
        if not self._file:
            return False
        try:
            if self._unwritten:
                self._write(self._file)
            elif self._frames_left <= 0:
                self._finish()
            elif self._unsynced >= _SYNC_EVERY_S:
                self._file.flush()
                self._unsynced = 0
            else:
                return False
        except OSError as error:
            self._give_up("the flash is full" if error.errno == _NO_SPACE else repr(error))
        return True

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with file:
                while self._unwritten:
                    self._write(file)

    def _write(self, file: "BinaryIO") -> None:
        block = self._unwritten.pop(0)
        self._bytes_left -= len(block)
        if self._bytes_left < 0:
            raise OSError(_NO_SPACE)
        file.write(block)
        self._unsynced += 1

    def _plan(self, request: "Fields") -> None:
        if self._file:
            if request.get("ref") == self._planned_by:
                return  # the host missed the reply, and asks again
            raise ValueError("a recording is already under way; --download ends and fetches it")
        fit = _room() // _BYTES_PER_MINUTE
        if not 0 < request["seconds"] <= fit * 60:
            advice = "; --download frees the space of earlier ones" if _numbers() else ""
            raise ValueError("only %d minutes fit%s" % (fit, advice))
        if not _exists(_FOLDER):
            os.mkdir(_FOLDER)
        plan = {key: request[key] for key in ("seconds", "at_boot", "dog", "label")}
        save_json(self._plan_path, dict(plan, first=max(_numbers() + [0]) + 1))
        self._planned_by = request.get("ref", -1)
        self._report("recording", "")
        if not request["at_boot"]:
            self.resume()

    def _finish(self) -> None:
        try:
            self.close()
        finally:
            if _exists(self._plan_path):
                os.remove(self._plan_path)

    def _give_up(self, reason: str) -> None:
        self._report("recording", "the recording stopped early: " + reason)
        self._unwritten = []
        try:
            self._finish()
        except OSError:
            pass  # already reported, and labels must go on

    def _fetch(self, number: int, offset: int) -> "Iterator[Fields]":
        with open(_path(number), "rb") as file:
            file.seek(offset)
            while piece := file.read(_FETCH_BYTES):
                yield {"data": _base64(piece)}


def _base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()
