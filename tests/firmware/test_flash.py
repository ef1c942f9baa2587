"""The loop keeps up with the sensor, however old the journal and however long the recording."""

import base64
import json
import math

import pytest

from collarkit.device.blocks import read_blocks
from collarkit.device.client import connect
from collarkit.device.install import FlashOptions, flash
from collarkit.recordings.reader import read_recording
from collarkit.virtual.collar import VirtualCollar
from tests.collars import LONG_WALK, events_until, hello, label_at, on_board, wait_for

LONGEST_TURN_US = 320_000
FULL_JOURNAL_OF_VERSION_1 = """
import os
os.mkdir("/journal")
for number in range(32):
    with open("/journal/%010d.0123456789" % (number * 16368), "wb") as file:
        for _ in range(16):
            file.write(bytes(1023 if number < 31 else 1000))
"""
# Only the blocks' heads are read, so the rest is zeros.
LONG_RECORDING = """
import json, os, struct
os.mkdir("/recordings")
with open("/recordings/1", "wb") as file:
    file.write(b'{"format": 1}\\n')
    for _ in range(90 * 60):
        file.write(struct.pack("<HBBI", 788, 100, 0, 0) + bytes(792))
with open("/recording.json", "w") as file:
    json.dump(dict(format=1, seconds=5460, at_boot=False, dog=None, label=None, first=1), file)
"""


@pytest.fixture(scope="module", params=[2, 6], ids=["2 MiB", "6 MiB"])
def full_journal(request, micropython, tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    with VirtualCollar(folder, LONG_WALK, math.inf, filesystem_mib=request.param) as virtual:
        on_board(virtual, FULL_JOURNAL_OF_VERSION_1)
        flash(virtual.port, FlashOptions())
    return folder / "flash.bin"


def test_no_turn_is_too_long_with_a_full_journal(cli, collar_factory, full_journal):
    # Two hours see a new file begin, the oldest go, and the folder rewritten.
    virtual = collar_factory(full_journal, speed=math.inf, faults=["clone-70"])
    assert cli("record", "--on-collar", 20).status == 0
    with connect(virtual.port) as collar:
        events_until(collar, label_at(2 * 3600), timeout=200)
        assert collar.ask("journal")["files"][0].startswith("0000016368.")
        collar.ask("config", key="name", value="Rex")
        assert collar.ask("record", do="delete", file=1)["files"] == []
        status = collar.ask("status")
    assert (status["lost"], status["faults"], virtual.supervisor.resets) == (0, {}, [])
    assert 80_000 < status["longest_loop_us"] <= LONGEST_TURN_US


def test_a_recording_of_90_minutes_goes_on_after_a_reset(collar_factory):
    virtual = collar_factory(None, speed=math.inf, filesystem_mib=6, faults=["clone-70"])
    on_board(virtual, LONG_RECORDING)
    flash(virtual.port, FlashOptions())
    with connect(virtual.port) as collar:
        wait_for(lambda: not collar.ask("record")["planned"])
        status = collar.ask("status")
        parts = collar.ask_many("record", do="fetch", file=2, offset=0)
        data = b"".join(base64.b64decode(part["data"]) for part in parts)
    assert "watchdog" not in virtual.supervisor.resets
    assert (status["lost"], status["faults"]) == (0, {})
    assert status["longest_loop_us"] <= LONGEST_TURN_US
    assert sum(len(block.frames) for block in read_blocks(data.partition(b"\n")[2])[0]) == 6000


def test_a_recording_that_stopped_early_is_reported_until_it_is_downloaded(
    cli, collar_factory, tmp_path
):
    virtual = collar_factory(speed=200)
    cli("record", "--on-collar", 10, "--at-boot")
    with connect(virtual.port) as collar:
        room_kb = collar.ask("record")["minutes_fit"] * 48
    fill = f"for _ in range({room_kb - 60}): f.write(bytes(1024))"
    on_board(virtual, f"with open('/mine', 'wb') as f:\n {fill}")
    virtual.power_cycle()
    wait_for(lambda: "recording" in hello(virtual)["faults"])
    with connect(virtual.port) as collar:
        wait_for(lambda: not collar.ask("record")["planned"])
    virtual.power_cycle()
    assert "stopped early: the flash is full" in hello(virtual)["faults"]["recording"]
    assert "stopped early" in cli("record", "--download", "-o", tmp_path / "a.csv").err
    assert 3000 < len(read_recording(tmp_path / "a.csv").frames) < 60_000
    virtual.power_cycle()
    assert hello(virtual)["faults"] == {}


def test_what_the_firmware_wrote_reads_back_through_micropythons_own_mount(cli, collar_factory):
    virtual = collar_factory()
    name = "🐕" * 32
    cli("config", "name", name)
    cli("config", "standing", [355, -100, 2017])
    text = on_board(virtual, "result = open('/settings.json').read()")
    assert len(text.encode()) > 128  # larger than what that mount keeps inside a folder's block
    assert json.loads(text) == {"format": 1, "name": name, "standing": [355, -100, 2017]}
    assert "calibration" not in cli("config", "name", name).err
    assert "is cleared" in cli("config", "name", "Rex").err
