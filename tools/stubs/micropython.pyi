# What collarkit/firmware.py stands in for, so that mypy knows the firmware's constants.

from typing import TypeVar

_T = TypeVar("_T")

def const(value: _T) -> _T: ...
def viper(kernel: _T) -> _T: ...
