"""Repeats calls on the ESP32-C3's instruction set, under unicorn."""

import functools
import struct
from collections.abc import Sequence
from typing import Any

from unicorn import UC_ARCH_RISCV, UC_HOOK_BLOCK, UC_MODE_RISCV32, Uc
from unicorn import riscv_const as registers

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

ARCH = "rv32imc"
_RETURN = b"\x82\x80"
_STACK_BYTES = 1 << 16
_A0, _A1 = registers.UC_RISCV_REG_A0, registers.UC_RISCV_REG_A1


def run(calls: Sequence[Call], count: bool = True) -> Run:
    """Counting is much the slower part; without it, `instructions` is zero."""
    memory = Memory(calls, ARCH)
    for helper in (*CONVERSIONS, FLOOR_DIVIDE, MODULO):  # any other is an illegal instruction
        memory.data[helper * HELPER_BYTES : helper * HELPER_BYTES + 2] = _RETURN
    size = (len(memory.data) // _STACK_BYTES + 2) * _STACK_BYTES
    cpu: Any = Uc(UC_ARCH_RISCV, UC_MODE_RISCV32)
    cpu.mem_map(BASE, size)
    cpu.mem_write(BASE, bytes(memory.data))
    instructions = 0

    @functools.cache
    def length(address: int, size: int) -> int:
        at, count = address - BASE, 0
        while at < address - BASE + size:
            at += 4 if memory.data[at] & 3 == 3 else 2
            count += 1
        return count

    def on_block(cpu: Any, address: int, size: int, _: object) -> None:
        nonlocal instructions
        if address in memory.code:
            instructions += length(address, size)
        elif (helper := (address - BASE) // HELPER_BYTES) in (FLOOR_DIVIDE, MODULO):
            left, right = ((cpu.reg_read(r) ^ 1 << 31) - (1 << 31) for r in (_A0, _A1))
            cpu.reg_write(_A0, divmod(left, right)[helper == MODULO] & 0xFFFFFFFF)

    last_watched = (memory.code.stop if count else memory.code.start) - 1
    cpu.hook_add(
        UC_HOOK_BLOCK, on_block, begin=BASE + FLOOR_DIVIDE * HELPER_BYTES, end=last_watched
    )
    for entry in memory.entries:
        for register, value in (
            (_A0, memory.function),
            (_A1, entry.argument_count),
            (registers.UC_RISCV_REG_A2, 0),
            (registers.UC_RISCV_REG_A3, entry.arguments),
            (registers.UC_RISCV_REG_SP, BASE + size),
            (registers.UC_RISCV_REG_RA, BASE),
        ):
            cpu.reg_write(register, value)
        cpu.emu_start(entry.code, BASE)
        cpu.mem_write(entry.result, struct.pack("<I", cpu.reg_read(_A0)))
    return Run(memory.effects(bytes(cpu.mem_read(BASE, len(memory.data)))), instructions)
