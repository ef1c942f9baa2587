# One endless stream of checksummed records, of which flash holds the newest files.
# A file is named after the stream position of its first byte, and the journal's id.
# littlefs commits an append when the file closes, so a power cut leaves all of it or none.

import binascii
import os
import struct

from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

VERSION = const(1)
CONTEXT = const(1)  # JSON: the boot, clock, dog, limits and labels of the epochs that follow
EPOCH = const(2)  # with its behaviours in order
MIXED_EPOCH = const(3)  # with each behaviour's total, as it changed too often

_FILES = const(32)
_FILE_BYTES = const(4 * 4096 - 16)  # four blocks, less the pointers that littlefs keeps in them
MAX_BYTES = const((4 * _FILES + 6) * 4096)  # with the folder, a new file and an append's copies
_REPLY_BYTES = const(384)


def frame(kind: int, payload: bytes) -> bytes:
    record = struct.pack("<H", kind << 13 | len(payload)) + payload
    return record + struct.pack("<H", binascii.crc32(record) & 0xFFFF)


def encode(data: bytes) -> str:
    return binascii.b2a_base64(data)[:-1].decode()


class Journal:
    def __init__(self, folder: str, new_id: str) -> None:
        self._folder = folder
        self._id = new_id  # an erased collar's positions start again, so its id must not
        self._start = self.end = self.synced = 0
        names = self.files()
        if names:
            self._start, self._id = int(names[-1][:10]), names[-1][11:]
            self.end = self._start + os.stat(self.path(names[-1]))[6]
            try:
                with open(self.path("synced")) as file:
                    self.synced = min(int(file.read()), self.end)
            except (OSError, ValueError):
                pass  # never synced

    def files(self) -> "list[str]":
        """Oldest first. Makes the folder if it is missing and flash has room."""
        try:
            os.mkdir(self._folder)
        except OSError:
            pass
        try:
            return sorted([name for name in os.listdir(self._folder) if name[:10].isdigit()])
        except OSError:
            return []

    def fits(self, data: bytes) -> bool:
        """False if a new file must begin, which has to make sense without the older ones."""
        return self._start < self.end <= self._start + _FILE_BYTES - len(data)

    def append(self, data: bytes) -> bool:
        if not self.fits(data):
            self._start = self.end
        try:
            with open(self.path("%010d.%s" % (self._start, self._id)), "ab") as file:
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
                    os.remove(self.path(names[0]))
                    return max(end - max(first, self.synced), 0)
                except OSError:
                    pass
        return None

    def read(self, request: "dict[str, Any]") -> "Iterator[dict[str, Any]]":
        offset = request["offset"]
        while True:
            # Opened for each reply, since the file may grow or go between two of them.
            with open(self.path(request["file"]), "rb") as file:
                file.seek(offset)
                data = file.read(_REPLY_BYTES)
            if not data:
                return
            offset += len(data)
            yield {"data": encode(data)}

    def mark_synced(self, request: "dict[str, Any]") -> "dict[str, Any]":
        end = min(int(request["end"]), self.end)
        if end > self.synced:
            self.synced = end
            try:
                with open(self.path("synced"), "w") as file:
                    file.write(str(end))
            except OSError:
                pass  # flash is full, and the mark in memory lets `evict` make room
        return {"synced": self.synced}

    def path(self, name: str) -> str:
        return self._folder + "/" + name.rpartition("/")[2]
