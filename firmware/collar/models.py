# The models in flash. Each file is named after its hash; one small file says which comes first.

import gc
import hashlib
import sys
from binascii import hexlify

from collar.storage import load_json, save_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = "/models"
_ORDER = "/models/order.json"
JERK = "collar.jerk"


def installed() -> list[str]:
    """The current model's file, then the previous one's."""
    try:
        return list(load_json(_ORDER).get("models", ()))
    except ValueError:
        return []


def use(names: list[str]) -> None:
    save_json(_ORDER, {"models": names})


def _digest(path: str) -> str:
    sha = hashlib.sha256()
    with open(path, "rb") as file:
        while piece := file.read(512):
            sha.update(piece)
    return hexlify(sha.digest()[:8]).decode()


def load(name: str) -> "Any":
    if name != JERK:
        # Damaged machine code would take the whole chip down, so it must never be imported.
        if _digest("%s/%s.mpy" % (FOLDER, name)) != name:
            raise ValueError("its file is damaged")
        if FOLDER not in sys.path:
            sys.path.append(FOLDER)
    gc.collect()
    __import__(name)
    return sys.modules[name] if name == JERK else sys.modules.pop(name)
