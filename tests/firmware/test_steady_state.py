import pytest

from tests import bare
from tests.collars import OUTING
from tests.models import largest_default_model

PAIRED = {"radio.json": {"key": "00" * 32}, "settings.json": {"radio_minutes": "always"}}


def run_for(hours, model, folder, more_files=None):
    bare.prepare(folder, OUTING.frames, model, more_files)
    start, *lines, result = bare.run(folder, bare.BOARD.with_name("steady_state.py"), hours)
    assert (start["model"], start["faults"]) == (model.name, {})
    assert not [line for line in lines if line["kind"] in ("fault", "gap")]
    return result


def test_the_whole_loop_runs_with_the_heap_locked(tmp_path):
    result = run_for(0, largest_default_model(with_events=True), tmp_path)
    assert result["locked_labels"] == 50
    # Only the function that guards against a failing model is too large for the stack.
    assert result["allocated"] <= 3 * 256


@pytest.mark.parametrize("more_files", [None, PAIRED], ids=["recorder", "radio"])
def test_the_firmware_keeps_within_96_kb_at_the_end_of_a_day(tmp_path, more_files):
    # The day's timeline is full after 28 hours.
    result = run_for(29, largest_default_model(with_events=True), tmp_path, more_files)
    assert bool(result["answered"]) == bool(more_files)
    assert result["resident"] <= 96 * 1024
