"""The user's own code runs on the collar, and cannot bring it down."""

from pathlib import Path

import pytest

from collarkit.activity.database import open_database
from collarkit.activity.sync import sync
from collarkit.device.client import connect
from collarkit.device.install import flash
from tests.collars import assert_one_line, events_until, hello, label_at, on_board, wait_for

EXAMPLE = Path(__file__).parents[2] / "examples" / "hooks.py"
NOTING = """
def on_label(label, confidence):
    if label == "running" and 0 < confidence <= 1:
        with open("/heard", "w") as file:
            file.write(label)
"""


def test_hooks_hear_labels_and_stay_until_they_are_removed(cli, collar_factory, tmp_path):
    virtual = collar_factory(speed=100)
    (tmp_path / "mine.py").write_text(NOTING)
    assert cli("flash", "--hooks", tmp_path / "mine.py").status == 0
    assert cli("flash").status == 0
    with connect(virtual.port) as collar:
        events_until(collar, lambda event: event.get("label") == "running")
        collar.ask("status")
    assert on_board(virtual, "result = open('/heard').read()") == "running"
    assert cli("flash", "--no-hooks").status == 0
    assert on_board(virtual, "result = exists('/collar_hooks.mpy')") is False


def test_the_example_runs(collar_factory):
    virtual = collar_factory(speed=100)
    flash(virtual.port, hooks=EXAMPLE)
    with connect(virtual.port) as collar:
        events_until(collar, label_at(20))
        assert collar.ask("status")["faults"] == {}


# It leaves most of the memory free, but all in small pieces.
FRAGMENTING = """if not kept:
        pieces = [None] * 200
        try:
            for index in range(200):
                pieces[index] = bytes(200)
        except MemoryError:
            pass
        for index in range(200):
            if index % 4:
                pieces[index] = None
        kept.append(pieces)"""


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("raise SystemExit", "SystemExit"),
        ("time.sleep_ms(150)", "a call took 15"),
        ("time.sleep(3600)", "crashed or hung"),
        ("kept.append(bytes(200))", "too little memory"),
        pytest.param(FRAGMENTING, "too little memory", id="fragmenting"),
    ],
)
def test_a_bad_hook_is_switched_off_and_costs_nothing_else(collar_factory, tmp_path, body, reason):
    virtual = collar_factory(speed=100)
    source = f"import time\nkept = []\ndef on_label(label, sure):\n    {body}\n"
    (tmp_path / "bad.py").write_text(source)
    flash(virtual.port, hooks=tmp_path / "bad.py")
    wait_for(lambda: "hooks" in hello(virtual)["faults"])
    with connect(virtual.port) as collar:
        events_until(collar, lambda event: event["kind"] == "minute")
        status = collar.ask("status")
        # A minute's record has just loaded modules, which go at the collar's next idle turn.
        wait_for(lambda: collar.ask("status")["heap_free"] > 32 * 1024, timeout=5)
    assert reason in status["faults"]["hooks"]
    assert (status["model"], status["lost"]) == ("starter", 0)
    assert virtual.supervisor.resets.count("watchdog") == ("hung" in reason)


@pytest.mark.parametrize("hang", ["time.sleep(3600)", "while True: pass"])
def test_a_hook_that_hangs_does_not_cost_the_minute_under_way(collar_factory, tmp_path, hang):
    virtual = collar_factory(speed=100)
    source = f"""import time
calls = []
def on_label(label, sure):
    calls.append(label)
    if len(calls) == 40:
        {hang}
"""
    (tmp_path / "bad.py").write_text(source)
    flash(virtual.port, hooks=tmp_path / "bad.py")
    wait_for(lambda: "watchdog" in virtual.supervisor.resets)
    with connect(virtual.port) as collar:
        sync(collar, tmp_path / "dogs.db")
    with open_database(tmp_path / "dogs.db") as database:
        assert (41 * 20,) in database.execute("SELECT n FROM epochs").fetchall()


@pytest.mark.parametrize(
    ("text", "cause"), [("def on_label(:", "line 1"), ("x = 1", "neither"), (None, "cannot read")]
)
def test_a_mistake_in_the_file_is_found_before_any_port_is_opened(cli, tmp_path, text, cause):
    if text:
        (tmp_path / "mine.py").write_text(text)
    assert_one_line(cli("flash", "--hooks", tmp_path / "mine.py", "--port", "/nowhere"), cause)
