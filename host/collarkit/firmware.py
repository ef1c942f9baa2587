"""Makes the collar's own code importable on the host, as the package `collar`."""

import functools
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

_PACKAGE = Path(__file__).parent
# A wheel carries firmware/, boards/ and models/ inside the package; a checkout has them on top.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]
FIRMWARE = BUNDLED / "firmware"
_POINTER_ITEMS = {"ptr8": "uint8", "ptr16": "uint16", "ptr32": "int32"}


def _viper(kernel: Callable[..., int]) -> Callable[..., int]:
    """Compile a kernel when it is first called, with the types that its annotations give.

    As on the collar, a pointer takes any buffer and does not check the size of its items. To find
    the arguments' types at each call would take numba longer than most kernels run.
    """
    compiled: Any = None

    @functools.wraps(kernel)
    def call(*arguments: object) -> int:
        nonlocal compiled
        if compiled is None:
            import numba  # takes half a second, which commands that run no kernel must not pay
            from numba import types

            kinds = [kind for name, kind in kernel.__annotations__.items() if name != "return"]
            signature = tuple(
                types.int64 if kind is int else types.PyArray(getattr(types, kind), 1, "C")
                for kind in kinds
            )
            compiled = numba.njit(cache=True, nogil=True)(kernel).compile(signature)
        return compiled(*arguments)  # type: ignore[no-any-return]

    return call


def register_firmware() -> None:
    """Stand numba in for viper, and register `collar` without touching `sys.path`."""
    micropython = ModuleType("micropython")
    vars(micropython).update(viper=_viper, const=lambda value: value)
    sys.modules["micropython"] = micropython
    pointers = ModuleType("collar.pointers")
    vars(pointers).update(_POINTER_ITEMS)
    sys.modules["collar.pointers"] = pointers

    spec = importlib.util.spec_from_file_location("collar", FIRMWARE / "collar" / "__init__.py")
    assert spec and spec.loader
    sys.modules["collar"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["collar"])
