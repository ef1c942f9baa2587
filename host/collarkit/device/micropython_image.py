"""Puts MicroPython on a blank board. esptool is GPL, so it runs as a program of its own."""

import re
import subprocess
import sys
import time
from pathlib import Path

import platformdirs

from collarkit.device.boards import Board
from collarkit.device.ports import usb_sockets
from collarkit.errors import CollarError
from collarkit.files import OutputKind, writing
from collarkit.progress import Progress

DOWNLOADS = "https://micropython.org/resources/firmware/"
ESPTOOL = [sys.executable, "-m", "esptool"]
_BAUDS = (460800, 115200)  # some USB bridges and cables cannot do the first
_FIRST_BOOT_S = 3
_IMAGE_MAGIC = 0xE9
_CHIP_IDS = {"esp32": 0, "esp32c3": 5, "esp32s3": 9}


def install_micropython(port: str, board: Board, image: Path | None, progress: Progress) -> str:
    """Erase the board and write the image. Returns the port at which it comes back."""
    image = image or _download(board)
    _check_image(image, board)
    socket = usb_sockets().get(port)
    for baud in _BAUDS:
        command = [*ESPTOOL, "--chip", board.chip, "--port", port, "--baud", str(baud)]
        command += ["write-flash", "--erase-all", hex(board.offset), str(image.absolute())]
        failure = _run(command, f"MicroPython to {port}", progress)
        if not failure:
            time.sleep(_FIRST_BOOT_S)
            # Native USB comes back under MicroPython's own USB id, and perhaps another name.
            return next((name for name, at in usb_sockets().items() if at == socket), port)
        if "Wrong chip" in failure:
            raise CollarError(f"the chip on {port} does not match {board.name}: {failure}")
    raise CollarError(f"esptool failed on {port}; hold BOOT while plugging it in. {failure}")


def _run(command: list[str], task: str, progress: Progress) -> str:
    """Returns esptool's complaint, or nothing."""
    output = ""
    progress(task, 0, 100)
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as esptool:
        for line in esptool.stdout or ():
            output += line
            if percent := re.search(r"([\d.]+) ?%", line):
                progress(task, float(percent[1]), 100)
    if not esptool.returncode:
        return ""
    return " ".join(output.rpartition("error occurred:")[2].split())[-300:] or "It gave no reason."


def _download(board: Board) -> Path:
    import urllib.request  # slow to import, and seldom needed
    from http.client import HTTPException

    path = platformdirs.user_cache_path("collarkit") / board.image
    if not path.exists():
        url = DOWNLOADS + board.image
        try:
            with (
                urllib.request.urlopen(url, timeout=30) as response,
                writing(path, OutputKind("an image"), overwrite=True) as partial,
            ):
                partial.write_bytes(response.read())
                _check_image(partial, board)
        except (OSError, HTTPException) as error:
            raise CollarError(f"could not fetch {url} ({error}); pass --image FILE") from None
    return path


def _check_image(image: Path, board: Board) -> None:
    """Before the board is erased, not after."""
    with image.open("rb") as file:
        header = file.read(24)
    if len(header) < 24 or header[0] != _IMAGE_MAGIC:
        raise CollarError(f"{image} is not an ESP32 firmware image; use the .bin file")
    if header[12] != _CHIP_IDS.get(board.chip, header[12]):
        raise CollarError(f"{image} was built for another chip than {board.name}'s {board.chip}")
