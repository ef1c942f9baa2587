# The models in flash, and checking them. Each file is named after its hash, and one small file
# says which comes first.

import gc
import hashlib
import sys
from binascii import hexlify

from collar.features import jerk
from collar.frames import SECOND_BYTES
from collar.inference.pipeline import Pipeline
from collar.storage import load_json, save_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = "/models"
_ORDER = "/models/order.json"
JERK = "jerk"


def installed() -> list[str]:
    """The current model's file, then the previous one's."""
    try:
        return list(load_json(_ORDER).get("models", ()))
    except ValueError:
        return []


def in_order_of_trying() -> list[str]:
    return installed() + [JERK]


def use(names: list[str]) -> None:
    save_json(_ORDER, {"models": names})


def _digest(path: str) -> str:
    sha = hashlib.sha256()
    with open(path, "rb") as file:
        while piece := file.read(512):
            sha.update(piece)
    return hexlify(sha.digest()[:8]).decode()


def load(name: str) -> "Any":
    if name == JERK:
        return jerk
    # Damaged machine code would take the whole chip down, so it must never be imported.
    if _digest("%s/%s.mpy" % (FOLDER, name)) != name:
        raise ValueError("its file is damaged")
    gc.collect()
    sys.path.insert(0, FOLDER)
    try:
        __import__(name)
    finally:
        sys.path.pop(0)
    return sys.modules.pop(name)


def check_vectors(model: "Any") -> "list[list[int]]":
    """Run made-up windows, from nearly still to full scale, through the whole pipeline.

    Each vector is the size of the movement in bits, a digest of the features and the scores, and
    the confidence.
    """
    pipeline = Pipeline(model)
    second = bytearray(SECOND_BYTES)
    vectors = []
    for bits in (3, 7, 10, 12, 16):
        noise = bits
        for i in range(SECOND_BYTES // 2):
            noise = (noise * 1229 + 351) & 0xFFFF
            gravity = 1182 if i % 6 < 3 else 0
            value = gravity + ((noise - 0x8000) >> (16 - bits))
            second[2 * i] = value >> 8 & 255
            second[2 * i + 1] = value & 255
        pipeline.restart()
        pipeline.step(second)
        pipeline.step(second)
        digest = 0
        for numbers in (pipeline.features.values, pipeline.scores):
            for number in numbers:
                digest = (digest * 31 + number) % 1000003
        vectors.append([bits, digest, pipeline.confidence])
    return vectors


def verify(model: "Any", vectors: "list[list[int]]") -> None:
    if check_vectors(model) != vectors:
        raise ValueError("the model's check vectors give other results here than in training")
