# Changes the firmware and the models. At every instant the flash holds one whole version.

import binascii
import gc
import hashlib
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from on_board.facts import HOME, OVERRIDE, exists

STAGING = "/staging"
SPARE_HEAP = 24 * 1024  # with what this script takes, enough for the app's buffers and recorder
target: "Any" = None
gc.threshold(2048)  # as at boot, against fragmenting the heap


def remove(path: str) -> None:
    if exists(path):
        if os.stat(path)[0] & 0x4000:
            for name in os.listdir(path):
                remove(path + "/" + name)
        os.remove(path)


def tidy() -> None:
    remove(STAGING)
    if exists(OVERRIDE):
        remove(HOME)
        if not exists("/lib"):
            os.mkdir("/lib")
        os.rename(OVERRIDE, HOME)


def digest(path: str, copy: "Any" = None) -> str:
    sha = hashlib.sha256()
    with open(path, "rb") as file:
        while piece := file.read(512):
            sha.update(piece)
            if copy:
                copy.write(piece)
    return binascii.hexlify(sha.digest()[:8]).decode()


def begin_upload(path: str) -> None:
    global target
    target = open(path, "wb")


def upload(data: bytes) -> None:
    target.write(binascii.a2b_base64(data))


def end_upload(path: str) -> str:
    target.close()
    return digest(path)


def stage() -> None:
    os.mkdir(STAGING)


def install_model(name: str, vectors: "list[list[int]]") -> None:
    from collar.inference import model_files as models

    older = [other for other in models.installed() if other != name and works(other)][:1]
    __import__("collar.app")  # so that the heap is as full as it will be
    path = "%s/%s.mpy" % (models.FOLDER, name)
    if not exists(models.FOLDER):
        os.mkdir(models.FOLDER)
    os.rename(STAGING + "/model", path)
    try:
        model = models.load(name)
        models.verify(model, vectors)
        gc.collect()
        if gc.mem_free() < SPARE_HEAP:
            raise MemoryError
        models.use([name] + older)
    finally:
        for file in os.listdir(models.FOLDER):
            if file.endswith(".mpy") and file[:-4] not in models.installed():
                os.remove(models.FOLDER + "/" + file)


def works(name: str) -> bool:
    from collar.inference import model_files as models

    try:
        return bool(models.check_vectors(models.load(name)))
    except Exception:
        return False


def roll_back() -> None:
    from collar.inference import model_files as models

    names = models.installed()
    if len(names) < 2 or not works(names[1]):
        raise ValueError("there is no working previous model; `collar push` one")
    models.use([names[1], names[0]])


def files_in(folder: str) -> "list[str]":
    """Their paths within the folder."""
    found = []
    for name, kind in [entry[:2] for entry in os.ilistdir(folder)]:
        inner = files_in(folder + "/" + name) if kind & 0x4000 else None
        found += [name] if inner is None else [name + "/" + each for each in inner]
    return found


def firmware_digests() -> object:
    return {name: digest(HOME + "/" + name) for name in files_in(HOME)} if exists(HOME) else {}


def stage_firmware(folders: "list[str]") -> None:
    os.mkdir(STAGING + "/collar")
    for folder in folders:
        os.mkdir(STAGING + "/collar/" + folder)


def keep(name: str) -> str:
    path = STAGING + "/collar/" + name
    with open(path, "wb") as copy:
        digest(HOME + "/" + name, copy)
    return digest(path)


def switch_firmware() -> None:
    sys.path.insert(0, STAGING)
    for name in ("boot", "app", "recording.recorder"):
        __import__("collar." + name)
    if not works("jerk"):
        raise ValueError("the new firmware's kernels do not run on this board")
    sys.path.pop(0)
    os.rename(STAGING + "/collar", OVERRIDE)


def has_model() -> bool:
    from collar.inference import model_files as models

    return any(works(name) for name in models.installed())


def switch_main(backup: "str | None") -> None:
    if backup:
        while exists(backup):
            backup += "~"
        os.rename("/main.py", backup)
    os.rename(STAGING + "/main", "/main.py")
