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


class Flash:
    def readblocks(self, block, buffer, offset=0):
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


with open(sys.argv[2], "rb") as trace:
    while head := trace.read(8):
        address, size = struct.unpack("<II", head)
        data = trace.read(size)
        image[address : address + size // 2] = data[: size // 2]
        sha = hashlib.sha256()
        add_folder(sha, vfs.VfsLfs2(Flash()), "")
        print(binascii.hexlify(sha.digest()).decode())
        image[address : address + size] = data
