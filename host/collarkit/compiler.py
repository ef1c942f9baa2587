"""Compiles for the board with mpy-cross, since compiling on the board takes most of its heap."""

import functools
import io
import re
import subprocess
import tempfile
import tokenize
from pathlib import Path

import mpy_cross

from collarkit.errors import CollarError
from collarkit.firmware import FIRMWARE

_FORMAT = (6, 3)  # MicroPython 1.23 onward
_ARCHITECTURES = {2: "x64", 10: "xtensawin", 11: "rv32imc"}


def architecture(mpy: int) -> str | None:
    """The -march for a board's `sys.implementation._mpy`, or None if our code cannot run there."""
    if (mpy & 0xFF, mpy >> 8 & 3) != _FORMAT:
        return None
    return _ARCHITECTURES.get(mpy >> 10 & 0xF)


def compile_source(source: str, name: str, arch: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "module.py")
        path.write_text(source, "utf-8")
        compiler = mpy_cross.run(f"-march={arch}", "-s", name, str(path), stderr=subprocess.PIPE)
        complaint = compiler.communicate()[1].decode(errors="replace").split()
        if compiler.returncode:
            raise CollarError(f"mpy-cross could not compile {name}: {' '.join(complaint)}")
        return path.with_suffix(".mpy").read_bytes()


@functools.cache
def compile_firmware(arch: str) -> dict[str, bytes]:
    """The package `collar`, by each file's path within it, such as `sensor/sampler.mpy`."""
    package = FIRMWARE / "collar"
    return {
        path.relative_to(package).with_suffix(".mpy").as_posix(): compile_source(
            _with_short_names(path.read_text("utf-8")), path.stem, arch
        )
        for path in sorted(package.rglob("*.py"))
    }


def _with_short_names(source: str) -> str:
    """Number a module's private names as `_0`, `_1` and so on. Its lines stay where they are.

    MicroPython keeps every different name in its heap for good, and this saves about 10 KB.
    """
    numbers: dict[str, int] = {}
    tokens = list(tokenize.generate_tokens(io.StringIO(source).readline))
    for index, token in enumerate(tokens):
        if token.type == tokenize.NAME and re.fullmatch(r"_[a-z]\w*", token.string):
            number = numbers.setdefault(token.string, len(numbers))
            tokens[index] = token._replace(string=f"_{number}")
    return str(tokenize.untokenize(tokens))
