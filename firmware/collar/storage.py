# Small versioned JSON files that a power cut leaves whole, and what is left of the flash.

import json
import os

from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

_FORMAT = const(1)


def load_json(path: str) -> "dict[str, Any]":
    """A missing file is empty. A damaged or newer one raises ValueError."""
    try:
        with open(path) as file:
            stored = json.load(file)
    except OSError:
        return {}
    if not isinstance(stored, dict) or stored.pop("format", None) != _FORMAT:
        raise ValueError("not format %d" % _FORMAT)
    return stored


def save_json(path: str, values: "dict[str, Any]") -> None:
    with open(path + ".new", "w") as file:
        file.write(json.dumps(dict(values, format=_FORMAT)))
    os.rename(path + ".new", path)


def free_bytes() -> int:
    block, _, blocks, free = os.statvfs("/")[:4]
    # littlefs counts some blocks twice, so on a full flash the difference wraps round.
    return block * free if 0 <= free <= blocks else 0
