import json
import os
import subprocess
from pathlib import Path

from collarkit.compiler import compile_firmware, compile_source
from collarkit.device.boards import load_board
from collarkit.device.repl import digest
from collarkit.export.folder import load_model
from collarkit.recordings.recording import fifo_bytes
from collarkit.recordings.simulated import simulate_dog


def run_on_bare_board(micropython, model, folder):
    code = compile_source(model.source, "model.py", "x64")
    files = {f"lib/collar/{name}": data for name, data in compile_firmware("x64").items()}
    files["lib/collar/board.json"] = json.dumps(
        {"format": 1, **load_board("virtual").wiring()}
    ).encode()
    files["models/order.json"] = json.dumps({"format": 1, "models": [digest(code)]}).encode()
    files[f"models/{digest(code)}.mpy"] = code
    files["fifo"] = fifo_bytes(simulate_dog(1).frames)
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    command = [micropython, Path(__file__).with_name("bare_board.py"), folder, folder / "fifo"]
    silence, keyboard = os.pipe()
    ran = subprocess.run(command, stdin=silence, capture_output=True, text=True, timeout=60)
    os.close(silence)
    os.close(keyboard)
    assert ran.returncode == 0, ran.stderr
    start, *_, result = map(json.loads, ran.stdout.splitlines())
    assert (start["model"], start["faults"]) == (model.name, {})
    return result


def test_the_whole_loop_runs_with_the_heap_locked(micropython, tmp_path):
    result = run_on_bare_board(micropython, load_model("starter"), tmp_path)
    assert result["locked_labels"] == 50
    assert result["resident"] <= 96 * 1024


def test_the_whole_firmware_keeps_96_kb_with_the_largest_default_model(
    micropython, hard_model, tmp_path
):
    assert run_on_bare_board(micropython, hard_model, tmp_path)["resident"] <= 96 * 1024
