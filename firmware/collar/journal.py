# One endless stream of checksummed records, of which flash holds the newest files.
# A file is named after the stream position of its first byte, and the journal's id.
# littlefs commits an append when the file closes, so a power cut leaves all of it or none.

import binascii
import os
import struct

from micropython import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

VERSION = const(1)
CONTEXT = const(1)  # JSON: the boot, clock, dog, limits and labels of the epochs that follow
EPOCH = const(2)  # with its behaviours in order
MIXED_EPOCH = const(3)  # with each behaviour's total, as it changed too often

_FILES = const(32)
_FILE_BYTES = const(4 * 4096 - 16)  # four blocks, less the pointers that littlefs keeps in them
MAX_BYTES = const((4 * _FILES + 4) * 4096)  # with the folder, and the blocks an append copies to
_REPLY_BYTES = const(384)


def frame(kind: int, payload: bytes) -> bytes:
    record = struct.pack("<H", kind << 13 | len(payload)) + payload
    return record + struct.pack("<H", binascii.crc32(record) & 0xFFFF)


def encode(data: bytes) -> str:
    return binascii.b2a_base64(data)[:-1].decode()


class Journal:
    def __init__(self, folder: str, new_id: str) -> None:
        self._folder = folder + "/"
        self.id = new_id  # an erased collar's positions start again, so its id must not
        self._start = self.end = self.synced = 0
        try:
            names = self.files()
            if names:
                self.id = names[-1][11:]
                self._start = int(names[-1][:10])
                self.end = self._start + os.stat(self._folder + names[-1])[6]
                with open(self._folder + "synced") as file:
                    self.synced = min(int(file.read()), self.end)
        except (OSError, ValueError):
            pass  # never synced

    def files(self) -> "list[str]":
        try:
            return sorted([name for name in os.listdir(self._folder) if name[:10].isdigit()])
        except OSError:
            return []

    def fits(self, size: int) -> bool:
        """False if a new file must begin, which has to make sense without the older ones."""
        return self._start < self.end <= self._start + _FILE_BYTES - size

    def append(self, data: bytes) -> bool:
        try:
            if not self.fits(len(data)):
                self._start = self.end
                if not self.files():
                    try:
                        os.mkdir(self._folder[:-1])
                    except OSError:
                        pass  # it is there already, or the write fails too
            with open("%s%010d.%s" % (self._folder, self._start, self.id), "ab") as file:
                file.write(data)
        except OSError:
            return False
        self.end += len(data)
        return True

    def evict(self, only_synced: bool) -> "int | None":
        """Remove the oldest file if one has to go, and tell how much of it was never synced.

        With `only_synced` the filesystem is full, and whatever is synced may go.
        """
        names = self.files()
        if len(names) > 1:
            first, end = int(names[0][:10]), int(names[1][:10])
            if end <= self.synced if only_synced else len(names) > _FILES:
                try:
                    os.remove(self._folder + names[0])
                except OSError:
                    return None
                return max(end - max(first, self.synced), 0)
        return None

    def read(self, request: "dict[str, Any]") -> "Iterator[dict[str, Any]]":
        name, offset = request.get("file"), request.get("offset")
        if name not in self.files() or not isinstance(offset, int) or offset < 0:
            raise ValueError("no such part of the journal")
        while True:
            try:
                # Opened for each reply, since the file may grow or go between two of them.
                with open(self._folder + name, "rb") as file:
                    file.seek(offset)
                    data = file.read(_REPLY_BYTES)
            except OSError:
                raise ValueError("no such part of the journal")
            if not data:
                return
            offset += len(data)
            yield {"data": encode(data)}

    def mark_synced(self, request: "dict[str, Any]") -> "dict[str, Any]":
        end = request.get("end")
        if not isinstance(end, int) or end > self.end:
            raise ValueError("no such part of the journal")
        if end > self.synced:
            self.synced = end
            try:
                with open(self._folder + "synced", "w") as file:
                    file.write(str(end))
            except OSError:
                pass  # flash is full, and the mark in memory lets `evict` make room
        return {}
