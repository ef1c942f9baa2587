import json
import os
import subprocess
from pathlib import Path

from collarkit.compiler import compile_firmware, compile_source
from collarkit.device.boards import load_board
from collarkit.device.repl import digest
from collarkit.export.folder import load_model
from collarkit.recordings.recording import fifo_bytes
from tests.collars import OUTING
from tests.models import largest_default_model


def run_on_bare_board(micropython, model, folder, hours):
    code = compile_source(model.source, "model.py", "x64")
    files = {f"lib/collar/{name}": data for name, data in compile_firmware("x64").items()}
    files["lib/collar/board.json"] = json.dumps(
        {"format": 1, **load_board("virtual").wiring()}
    ).encode()
    files["models/order.json"] = json.dumps({"format": 1, "models": [digest(code)]}).encode()
    files[f"models/{digest(code)}.mpy"] = code
    files = {f"flash/{name}": data for name, data in files.items()}
    for name, data in (files | {"fifo": fifo_bytes(OUTING.frames)}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    script = Path(__file__).with_name("bare_board.py")
    command = [
        micropython,
        "-X",
        "heapsize=320K",
        script,
        folder / "flash",
        folder / "fifo",
        str(hours),
    ]
    silence, keyboard = os.pipe()
    ran = subprocess.run(command, stdin=silence, capture_output=True, text=True, timeout=200)
    os.close(silence)
    os.close(keyboard)
    assert ran.returncode == 0, ran.stderr
    start, *_, result = map(json.loads, ran.stdout.splitlines())
    assert (start["model"], start["faults"]) == (model.name, {})
    return result


def test_the_whole_loop_runs_with_the_heap_locked(micropython, tmp_path):
    result = run_on_bare_board(micropython, load_model("starter"), tmp_path, hours=0)
    assert result["locked_labels"] == 50


def test_the_firmware_keeps_within_96_kb_at_the_end_of_a_day(micropython, tmp_path):
    # The day's timeline is full after 28 hours.
    result = run_on_bare_board(micropython, largest_default_model(), tmp_path, hours=29)
    assert result["resident"] <= 96 * 1024
