"""Repeats calls on the instruction set of the ESP32 and ESP32-S3, under qemu-user."""

import struct
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tools.machine_code.calls import Call
from tools.machine_code.memory import (
    BASE,
    CONVERSIONS,
    FLOOR_DIVIDE,
    HELPER_BYTES,
    MODULO,
    Memory,
    Run,
)

ARCH = "xtensawin"
QEMU = "qemu-xtensa"
_CPU = "de233_fpu"  # has the ESP32's register windows, multiplier and divider
_PAGE = 4096

_ENTRY, _RETW, _CALLX8_A8, _SYSCALL = 0x004136, 0x000090, 0x0008E0, 0x005000
_ADD, _OR, _XOR, _QUOS, _REMS = 0x80, 0x20, 0x30, 0xD2, 0xF2
_BEQZ, _BGEZ = 0x16, 0xD6
_WRITE, _EXIT = 13, 118


def run(calls: Sequence[Call], count: bool = True) -> Run:
    """Counting is much the slower part; without it, `instructions` is zero."""
    memory = Memory(calls, ARCH)
    for helper, code in _helpers().items():
        memory.data[helper * HELPER_BYTES : helper * HELPER_BYTES + len(code)] = code
    start = _add_driver(memory)
    with tempfile.TemporaryDirectory() as folder:
        program, log = Path(folder, "calls.elf"), Path(folder, "log")
        program.write_bytes(_elf(memory.data, start))
        program.chmod(0o755)
        log.touch()
        tracing = [_one_by_one(), "-d", "exec,nochain", "-D", str(log)] if count else []
        command = [QEMU, "-cpu", _CPU, *tracing, str(program)]
        after = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout
        with log.open() as lines:
            steps = (int(line.split("/")[1], 16) for line in lines if line.startswith("Trace"))
            return Run(memory.effects(after), sum(step in memory.code for step in steps))


def _one_by_one() -> str:
    usage = subprocess.run([QEMU, "-h"], capture_output=True, text=True).stdout
    return "-one-insn-per-tb" if "-one-insn-per-tb" in usage else "-singlestep"  # before QEMU 8.1


def _assemble(*instructions: int) -> bytes:
    return b"".join(instruction.to_bytes(3, "little") for instruction in instructions)


def _arithmetic(operation: int, into: int, left: int, right: int) -> int:
    return operation << 16 | into << 12 | left << 8 | right << 4


def _skip(condition: int, register: int, instructions: int) -> int:
    return (3 * instructions - 1) << 12 | register << 8 | condition


def _movi(register: int, value: int) -> int:
    return value << 16 | 0xA002 | register << 4


def _helpers() -> dict[int, bytes]:
    """The hardware truncates where Python floors; the two differ when the signs do."""
    remainder = [_ENTRY, _arithmetic(_REMS, 4, 2, 3), _arithmetic(_XOR, 5, 4, 3)]
    if_signs_differ = [_skip(_BEQZ, 4, 2), _skip(_BGEZ, 5, 1)]
    quotient, less_one = _arithmetic(_QUOS, 2, 2, 3), 0xFFC222
    keep_remainder, add_divisor = _arithmetic(_OR, 2, 4, 4), _arithmetic(_ADD, 2, 2, 3)
    return {
        **dict.fromkeys(CONVERSIONS, _assemble(_ENTRY, _RETW)),
        FLOOR_DIVIDE: _assemble(*remainder, quotient, *if_signs_differ, less_one, _RETW),
        MODULO: _assemble(*remainder, keep_remainder, *if_signs_differ, add_divisor, _RETW),
    }


def _add_driver(memory: Memory) -> int:
    """Add a program that makes each call, then writes the memory to stdout. Returns its start."""
    size = len(memory.data)
    memory.add(bytes(_PAGE))
    values = {BASE, size, memory.function, *(word for entry in memory.entries for word in entry)}
    literals = {value: memory.add_words(value) for value in values}
    start = memory.add(b"")

    def load(register: int, value: int) -> None:
        offset = literals[value] - (BASE + len(memory.data) + 3 & ~3)
        assert offset >= -(1 << 18), "too many calls for one program"
        memory.data += _assemble((offset >> 2 & 0xFFFF) << 8 | register << 4 | 1)

    store_a10_at_a3 = 0x0063A2
    for entry in memory.entries:
        load(3, entry.result)
        load(8, entry.code)
        load(10, memory.function)
        load(11, entry.argument_count)
        load(13, entry.arguments)
        memory.data += _assemble(_movi(12, 0), _CALLX8_A8, store_a10_at_a3)
    load(3, BASE)
    load(4, size)
    memory.data += _assemble(_movi(2, _WRITE), _movi(6, 1), _SYSCALL)
    memory.data += _assemble(_movi(2, _EXIT), _movi(6, 0), _SYSCALL)
    return start


def _elf(data: bytearray, start: int) -> bytes:
    """One segment that can be read, written and run."""
    header = b"\x7fELF\1\1\1" + bytes(9)
    header += struct.pack("<HHIIIIIHHHHHH", 2, 94, 1, start, 52, 0, 0x300, 52, 32, 1, 0, 0, 0)
    header += struct.pack("<8I", 1, _PAGE, BASE, BASE, len(data), len(data), 7, _PAGE)
    return header.ljust(_PAGE, b"\0") + data
