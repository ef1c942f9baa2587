"""Installs firmware and models. Each is uploaded, hashed and tried before it is switched to."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from collarkit.compiler import architecture, compile_firmware, compile_source
from collarkit.device.boards import Board, all_boards, load_board
from collarkit.device.client import Message
from collarkit.device.micropython_image import install_micropython
from collarkit.device.repl import BoardError, NoMicroPythonError, Repl, digest
from collarkit.errors import CollarError
from collarkit.export.folder import load_model
from collarkit.export.model import Model
from collarkit.firmware import FIRMWARE
from collarkit.progress import Progress, silent

_OUR_MAIN = "# collarkit"
_HEAP_BYTES = 110 * 1024


class _OldMicroPythonError(NoMicroPythonError):
    pass


def _refuse(question: str) -> bool:
    return False


class FlashOptions(NamedTuple):
    board: str | None = None
    """May be left out for a board that was flashed before."""
    sda: int | None = None
    scl: int | None = None
    image: Path | None = None
    """A MicroPython image to use in place of the board's pinned one."""
    may_erase: Callable[[str], bool] = _refuse
    """Asked about a board on which no MicroPython answers."""
    may_replace: Callable[[str], bool] = _refuse
    """Asked about someone else's main.py, or an old MicroPython and its files."""


def flash(port: str, options: FlashOptions, progress: Progress = silent) -> Message:
    """Install the firmware, and `starter` if there is no model. Returns the collar's hello."""
    board = load_board(options.board) if options.board else None
    try:
        return _flash_firmware(port, options, progress)
    except NoMicroPythonError as problem:
        if not board or not board.image:
            raise
        if isinstance(problem, _OldMicroPythonError):
            allowed = options.may_replace(
                f"{port} has an old MicroPython. Erase it and its files?"
            )
        else:
            allowed = options.may_erase(
                f"No MicroPython answers on {port}. Erase the whole board?"
            )
        if not allowed:
            cause = str(problem).partition("; ")[0]
            raise CollarError(
                f"{cause}. The board was not erased; --port with --yes allows it"
            ) from None
    port = install_micropython(port, board, options.image, progress)
    try:
        return _flash_firmware(port, options, progress)
    except NoMicroPythonError as problem:
        raise CollarError(
            "MicroPython was written, but does not start or is older than 1.23; "
            "press the reset button, and run `collar flash` again"
        ) from problem


def push(port: str, model: Model, progress: Progress = silent) -> Message:
    """Switch to `model`, keeping the present one for rollback. Returns the collar's hello."""
    source = model.source  # refuses a host-only model before the collar is stopped
    with Repl(port) as repl:
        _require_firmware(repl)
        with _installing(repl):
            name = _install_model(repl, model, source, progress)
        hello = _restart(repl)
    if hello["model_file"] != name:
        raise CollarError(f"the collar did not keep {model.name}: {hello['faults'].get('model')}")
    return hello


def rollback(port: str) -> Message:
    """Swap the present model with the previous one."""
    with Repl(port) as repl:
        _require_firmware(repl)
        with _installing(repl):
            repl.call("roll_back")
        return _restart(repl)


def chip_of(facts: dict[str, Any]) -> str:
    if facts["platform"] in ("linux", "darwin"):
        return "virtual"
    return str(facts["machine"]).rpartition(" with ")[2].lower().replace("-", "")


def stored_board(facts: dict[str, Any]) -> Board | None:
    """The board that the last flash named, with the pins that it was given."""
    with suppress(ValueError, TypeError, KeyError):
        wiring = json.loads(facts["wiring"])
        return all_boards()[wiring["name"]]._replace(sda=wiring["sda"], scl=wiring["scl"])
    return None


def choose_board(
    facts: dict[str, Any], name: str | None, sda: int | None = None, scl: int | None = None
) -> Board:
    chip, board = chip_of(facts), stored_board(facts)
    name = name or (board.name if board else "virtual" if chip == "virtual" else None)
    if not name:
        fitting = ", ".join(other.name for other in all_boards().values() if other.chip == chip)
        raise CollarError(f"name this {chip} board with --board ({fitting or 'none is known'})")
    if not board or board.name != name:
        board = load_board(name)
    if board.chip != chip:
        raise CollarError(f"the chip is {chip}, but board {name} has {board.chip}; check --board")
    board = board._replace(sda=board.sda if sda is None else sda)
    board = board._replace(scl=board.scl if scl is None else scl)
    if board.sda == board.scl or not {board.sda, board.scl} <= set(board.free_pins):
        pins = ", ".join(map(str, board.free_pins))
        raise CollarError(f"--sda and --scl must be two different pins out of {pins}")
    return board


def has_our_main(facts: dict[str, Any]) -> bool:
    return str(facts["main"]).startswith(_OUR_MAIN)


def _flash_firmware(port: str, options: FlashOptions, progress: Progress) -> Message:
    with Repl(port) as repl:
        board = choose_board(repl.facts, options.board, options.sda, options.scl)
        arch = _architecture(repl)
        foreign = repl.facts["main"] is not None and not has_our_main(repl.facts)
        question = f"{port} has someone else's main.py. Replace it, keeping it as main.py.old?"
        if foreign and not options.may_replace(question):
            raise CollarError(f"{port} has someone else's main.py; --port with --yes replaces it")

        wiring = json.dumps({"format": 1, **board.wiring()}).encode()
        main = (FIRMWARE / "main.py").read_text("utf-8")
        with _installing(repl):
            sent = _install_firmware(
                repl, compile_firmware(arch) | {"board.json": wiring}, progress
            )
        repl.clear_memory()  # the trial filled it
        with _installing(repl):
            if not repl.call("has_model"):
                starter = load_model("starter")
                _install_model(repl, starter, starter.source, progress)
        if repl.facts["main"] != main:  # last, so that a first install starts whole or not at all
            with _installing(repl):
                repl.upload("/staging/main", main.encode(), lambda count: None)
                repl.call("switch_main", "/main.py.old" if foreign else None)
            sent += 1
        return _restart(repl) | {"files_sent": sent}


def _install_firmware(repl: Repl, files: dict[str, bytes], progress: Progress) -> int:
    present = repl.call("firmware_digests")
    wanted = {name: digest(data) for name, data in files.items()}
    if present == wanted:
        return 0
    on_sent = _meter(f"firmware to {repl.port}", sum(map(len, files.values())), progress)
    repl.call("stage_firmware", sorted({name.rpartition("/")[0] for name in files} - {""}))
    sent = 0
    for name, data in files.items():
        if present.get(name) == wanted[name] and repl.call("keep", name) == wanted[name]:
            on_sent(len(data))
        else:
            repl.upload(f"/staging/collar/{name}", data, on_sent)
            sent += 1
    try:
        repl.call("switch_firmware")
    except BoardError as error:
        raise CollarError(f"the new firmware failed its trial and is not used: {error}") from None
    return sent


def _install_model(repl: Repl, model: Model, source: str, progress: Progress) -> str:
    code = compile_source(source, "model.py", _architecture(repl))
    too_big = CollarError(
        f"{model.name} ({len(code) // 1024} KB) does not fit the collar's memory, "
        "so the old model stays; train a smaller one"
    )
    if len(code) > _HEAP_BYTES:
        raise too_big
    repl.upload("/staging/model", code, _meter(f"model to {repl.port}", len(code), progress))
    try:
        repl.call("install_model", digest(code), model.check_vectors)
    except BoardError as error:
        if str(error).startswith("MemoryError"):
            raise too_big from None
        raise CollarError(
            f"the collar refused {model.name} and keeps the old model: {error}; "
            "run `collar flash`, or train it again"
        ) from None
    return digest(code)


@contextmanager
def _installing(repl: Repl) -> Iterator[None]:
    """An empty staging folder for the block. What an interrupted run left is cleared up first."""
    repl.guard()
    repl.load("install")
    repl.call("tidy")
    repl.call("stage")
    try:
        yield
    finally:
        with suppress(CollarError):  # the next run will, if the cable is out
            repl.call("tidy")


def _meter(task: str, total: int, progress: Progress) -> Callable[[int], None]:
    done = 0

    def on_sent(count: int) -> None:
        nonlocal done
        done += count
        progress(task, done, total)

    return on_sent


def _architecture(repl: Repl) -> str:
    if arch := architecture(repl.facts["mpy"]):
        return arch
    raise _OldMicroPythonError(
        f"MicroPython {repl.facts['version']} on {repl.port} cannot load this firmware; "
        "`collar flash --board NAME` installs 1.29"
    )


def _require_firmware(repl: Repl) -> None:
    if not has_our_main(repl.facts):
        raise CollarError(f"the board on {repl.port} is not a collar yet; run `collar flash`")


def _restart(repl: Repl) -> Message:
    with repl.restart() as collar:
        return {**collar.identity, "port": collar.port}
