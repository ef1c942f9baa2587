# Keeps seldom-used code out of the heap.

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def borrow(name: str) -> "Any":
    """Import a module of this package, to be collected as soon as the caller lets go of it.

    Not for modules with kernels: an ESP32 never frees machine code.
    """
    kept = list(sys.modules)
    module = __import__("collar." + name, None, None, ("_",))
    for key in list(sys.modules):
        if key not in kept and key.startswith("collar."):
            del sys.modules[key]
            delattr(sys.modules["collar"], key[7:])
    return module
