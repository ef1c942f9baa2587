# Viper knows these names by itself. They are here so that CPython and mypy can read the kernels.

from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Protocol

    class _Pointer(Protocol):
        def __getitem__(self, __index: int) -> int: ...
        def __setitem__(self, __index: int, __value: int) -> None: ...

    ptr8 = _Pointer
    ptr16 = _Pointer
    ptr32 = _Pointer
else:
    ptr8 = ptr16 = ptr32 = object
