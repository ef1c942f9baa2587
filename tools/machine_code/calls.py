"""Notes the kernel calls that the firmware makes on the host, so that a target can repeat them."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from tools.machine_code.mpy import kernel_names


class Kernel(NamedTuple):
    name: str
    source: str
    """Of its whole module."""


class Effect(NamedTuple):
    result: int
    buffers: list[bytes]


class Call(NamedTuple):
    kernel: Kernel
    arguments: list[int | bytearray]
    """As they were before. A buffer that was passed twice is one object here too."""
    effect: Effect


def loaded_firmware() -> dict[ModuleType, str]:
    """The firmware modules that have been imported, with their sources."""
    return {
        module: Path(str(module.__file__)).read_text("utf-8")
        for name, module in list(sys.modules.items())
        if name.startswith("collar.")
    }


@contextmanager
def noting_calls(sources: dict[ModuleType, str]) -> Iterator[list[Call]]:
    """Yields a list that grows by each call of these modules' kernels, from any thread."""
    calls: list[Call] = []
    kernels = {
        id(getattr(module, name)): Kernel(name, source)
        for module, source in sources.items()
        for name in kernel_names(source)
    }
    with ExitStack() as stack:
        for module in sources:
            for name, value in list(vars(module).items()):
                if id(value) in kernels:
                    stack.callback(setattr, module, name, value)
                    setattr(module, name, _noting(value, kernels[id(value)], calls))
        yield calls


def _noting(function: Callable[..., Any], kernel: Kernel, calls: list[Call]) -> Callable[..., Any]:
    def noted(*arguments: Any) -> Any:
        buffers = [argument for argument in arguments if not isinstance(argument, int)]
        copies = {id(buffer): bytearray(memoryview(buffer)) for buffer in buffers}
        result = function(*arguments)
        effect = Effect(int(result), [bytes(memoryview(buffer)) for buffer in buffers])
        calls.append(Call(kernel, [copies.get(id(a), a) for a in arguments], effect))
        return result

    return noted
