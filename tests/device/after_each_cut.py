"""Runs under MicroPython: after_each_cut.py IMAGE TRACE.

Tears each traced flash write in turn, and prints a digest of every file that a boot could read.
"""

import binascii
import hashlib
import struct
import sys

import vfs

with open(sys.argv[1], "rb") as file:
    image = bytearray(file.read())
blocks_read = set()


class Flash:
    def readblocks(self, block, buffer, offset=0):
        blocks_read.add(block)
        start = block * 4096 + offset
        buffer[:] = memoryview(image)[start : start + len(buffer)]

    def writeblocks(self, block, buffer, offset=0):
        raise AssertionError("looking must not write")

    def ioctl(self, operation, block):
        return {4: len(image) // 4096, 5: 4096}.get(operation, 0)


def add_folder(sha, filesystem, folder):
    for name, kind, *_ in sorted(filesystem.ilistdir(folder or "/")):
        path = folder + "/" + name
        if path != "/staging":  # nothing on the collar ever looks in there
            sha.update(path.encode())
            if kind == 0x4000:
                add_folder(sha, filesystem, path)
            else:
                with filesystem.open(path, "rb") as file:
                    sha.update(file.read())


def look():
    blocks_read.clear()
    sha = hashlib.sha256()
    add_folder(sha, vfs.VfsLfs2(Flash(), readsize=1024), "")
    return binascii.hexlify(sha.digest()).decode()


digest, changed_block = look(), None
with open(sys.argv[2], "rb") as trace:
    while head := trace.read(8):
        address, size = struct.unpack("<II", head)
        data = trace.read(size)
        image[address : address + size // 2] = data[: size // 2]
        # If neither this write nor the rest of the last is in a block that the last look read,
        # another look would read the same bytes.
        if address // 4096 in blocks_read or changed_block in blocks_read:
            digest = look()
        print(digest)
        image[address : address + size] = data
        changed_block = address // 4096
