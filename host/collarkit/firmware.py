"""Makes the collar's own code importable on the host, as the package `collar`."""

import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

_PACKAGE = Path(__file__).parent
# A wheel carries firmware/, boards/ and models/ inside the package; a checkout has them on top.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]
FIRMWARE = BUNDLED / "firmware"


def _viper(kernel: Callable[..., object]) -> Callable[..., object]:
    import numba  # takes half a second, which commands that run no kernel must not pay

    return numba.njit(cache=True, nogil=True)(kernel)


def register_firmware() -> None:
    """Stand numba in for viper, and register `collar` without touching `sys.path`."""
    micropython = ModuleType("micropython")
    vars(micropython).update(viper=_viper, const=lambda value: value)
    sys.modules["micropython"] = micropython

    spec = importlib.util.spec_from_file_location("collar", FIRMWARE / "collar" / "__init__.py")
    assert spec and spec.loader
    sys.modules["collar"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["collar"])
