"""A target's memory for a list of calls: kernels, arguments, and a stand-in for the runtime."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from tools.machine_code.calls import Call, Effect
from tools.machine_code.mpy import machine_code

BASE = 0x1000_0000
HELPER_BYTES = 32
HELPERS = 80
# Places in MicroPython's table of runtime helpers (py/nativeglue.h). A kernel may use no others.
CONVERSIONS = (3, 4)
FLOOR_DIVIDE, MODULO = 46, 47
_CONSTANTS = 256


class Run(NamedTuple):
    effects: list[Effect]
    instructions: int
    """Those of the kernels themselves; the helpers' are left out."""


class Entry(NamedTuple):
    """A call, as its address and what goes in the registers."""

    code: int
    argument_count: int
    arguments: int
    result: int


class Memory:
    """The helpers' slots come first, at BASE, for the target to fill."""

    def __init__(self, calls: Sequence[Call], arch: str) -> None:
        self.data = bytearray(HELPERS * HELPER_BYTES)
        kernels = {
            kernel: self.add(machine_code(kernel.source, arch)[kernel.name])
            for kernel in dict.fromkeys(call.kernel for call in calls)
        }
        self.code = range(BASE + HELPERS * HELPER_BYTES, BASE + len(self.data))
        self.add(bytes(4096))  # emulators slow down badly on writes to a page that holds code
        # A kernel finds the helpers through its function object, its module and a constant.
        table = self.add_words(*range(BASE, self.code.start, HELPER_BYTES))
        module = self.add_words(0, 0, 0, self.add_words(*[table] * _CONSTANTS))
        self.function = self.add_words(0, module)
        self._buffers: list[list[slice]] = []
        self.entries = [self._add_call(call, kernels[call.kernel]) for call in calls]

    def add(self, data: bytes | bytearray) -> int:
        self.data += bytes(-len(self.data) % 4)
        self.data += data
        return BASE + len(self.data) - len(data)

    def add_words(self, *words: int) -> int:
        return self.add(struct.pack(f"<{len(words)}I", *(word & 0xFFFFFFFF for word in words)))

    def effects(self, after: bytes) -> list[Effect]:
        return [
            Effect(
                struct.unpack_from("<i", after, entry.result - BASE)[0],
                [after[span] for span in spans],
            )
            for entry, spans in zip(self.entries, self._buffers, strict=True)
        ]

    def _add_call(self, call: Call, code: int) -> Entry:
        buffers = [argument for argument in call.arguments if isinstance(argument, bytearray)]
        places = {id(buffer): self.add(buffer) for buffer in buffers}
        words = [a if isinstance(a, int) else places[id(a)] for a in call.arguments]
        starts = [places[id(buffer)] - BASE for buffer in buffers]
        self._buffers.append([slice(s, s + len(b)) for s, b in zip(starts, buffers, strict=True)])
        return Entry(code, len(words), self.add_words(*words), self.add_words(0))
