"""A downloaded recording keeps its collar's id and the time when it began."""

import json
from datetime import datetime
from types import SimpleNamespace

import numpy as np
import pytest

from collarkit.device.client import connect
from collarkit.device.stored_recordings import _origin
from collarkit.recordings.reader import read_samples
from collarkit.recordings.simulated import simulate_dog
from collarkit.recordings.writer import RecordingWriter
from tests.collars import wait_for

NOON = int(datetime.fromisoformat("2026-07-07T12:00:00+03:00").timestamp())


def inspected(cli, path):
    recordings = json.loads(cli("inspect", path, "--json").out)["recordings"]
    return [(each["collar_id"], each["started_at"]) for each in recordings]


def test_a_download_has_the_collars_id_and_its_start(cli, collar_factory, tmp_path):
    virtual = collar_factory(speed=1)
    with connect(virtual.port) as collar:
        collar_id, asked = collar.identity["id"], datetime.now().astimezone()
        collar.ask("record", do="start", seconds=2, at_boot=False, dog="Rex", label=None)
        wait_for(lambda: not collar.ask("record")["planned"])
    assert cli("record", "--download", "-o", tmp_path / "a.csv").status == 0
    ((found_id, started_at),) = inspected(cli, tmp_path / "a.csv")
    assert found_id == collar_id
    assert abs((datetime.fromisoformat(started_at) - asked).total_seconds()) < 10


@pytest.mark.parametrize(
    ("heading", "end_ms", "expected"),
    [
        ({"boot": "old", "clock": [100, NOON, -250, 180]}, 161_000, "12:00:59.760+03:00"),
        ({"boot": "old", "clock": [4_294_968, NOON, 0, 180]}, 1694, "12:00:00.000+03:00"),
        ({"boot": "now", "clock": None}, 990, "11:00:00.000+03:00"),
        ({"boot": "old", "clock": None}, 990, None),
        ({}, 990, None),
    ],
)
def test_only_a_reading_of_the_same_boot_dates_a_recording(heading, end_ms, expected):
    present = {"collar": "c0ffee", "boot": "now", "clock": [3600, NOON, 0, 180]}
    origin = _origin(heading, present, [SimpleNamespace(frames=range(100), end_ms=end_ms)])
    assert origin["collar_id"] == "c0ffee"
    assert origin.get("started_at") == (expected and f"2026-07-07T{expected}")


def test_label_and_convert_keep_each_runs_origin(cli, tmp_path):
    origins = [("c0ffee", "2026-07-07T12:00:00.250+03:00"), ("0012e4", None)]
    for seed, (collar_id, started_at) in enumerate(origins):
        dog = simulate_dog(seed, [("walking", 4)])
        origin = {"collar_id": collar_id} | ({"started_at": started_at} if started_at else {})
        with RecordingWriter(tmp_path / "in" / f"{seed}.csv", dog="Rex", origin=origin) as writer:
            for half in np.split(np.arange(400), 2):
                writer.append(dog.times[half], dog.frames[half], "walking")
    first = tmp_path / "in" / "0.csv"
    assert first.read_text().count("c0ffee") == 1
    assert "2026-07-07T12:00:00.250+03:00" in cli("inspect", first).out
    (tmp_path / "labels.csv").write_text("start,end,label\n1,3,trotting\n")
    cli("label", first, tmp_path / "labels.csv", "-o", tmp_path / "labelled.csv")
    assert inspected(cli, tmp_path / "labelled.csv") == origins[:1]
    assert read_samples(tmp_path / "labelled.csv")[0][1].label_names == ("trotting",)
    cli("convert", tmp_path / "in", "-o", tmp_path / "both.csv")
    assert inspected(cli, tmp_path / "both.csv") == origins
