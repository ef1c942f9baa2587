"""What users stored with a released version opens, whole."""

import gzip
import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from collarkit.device.client import connect
from collarkit.export.folder import load_model
from collarkit.recordings.reader import read_recording
from tests.collars import events_until, label_at, labels_of

RELEASE = Path(__file__).with_name("0.1.0")
OUTING = RELEASE / "outing.csv.gz"
EXPECTED = json.loads((RELEASE / "expected.json").read_text("utf-8"))
HOST_ONLY = ("gerencser-svm", "readings-knn")


def unpacked(name, folder):
    (folder / name).write_bytes(gzip.decompress((RELEASE / f"{name}.gz").read_bytes()))
    return folder / name


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    with zipfile.ZipFile(RELEASE / "models.zip") as archive:
        archive.extractall(folder)
    return folder


def live_labels(virtual):
    """As `collar predict` writes them."""
    with connect(virtual.port) as collar:
        rows = labels_of(events_until(collar, label_at(48)))
    return [",".join(map(str, row)) for row in rows]


@pytest.mark.parametrize("name", EXPECTED["labels"])
def test_a_model_predicts_the_same_labels(cli, models, name):
    predict = ("predict", OUTING, "--model", models / name)
    assert cli(*predict).out.split()[1:] == EXPECTED["labels"][name]
    calibrated = cli(*predict, "--calibrate", "0:5")
    assert calibrated.out.split()[1:] == EXPECTED["calibrated_labels"][name]
    assert load_model(models / name).runs_on_collar == (name not in HOST_ONLY)


@pytest.mark.parametrize("name", [name for name in EXPECTED["labels"] if name not in HOST_ONLY])
def test_a_model_can_be_pushed_and_gives_the_same_labels(cli, collar_factory, models, name):
    virtual = collar_factory(replay=read_recording(OUTING), speed=200)
    assert f"runs {name}" in cli("push", models / name).out
    assert live_labels(virtual) == EXPECTED["labels"][name]


def test_the_database_gives_the_same_report(cli, tmp_path):
    result = cli("report", "--db", unpacked("collar.db", tmp_path), "--json", "--timezone", "UTC")
    tables = json.loads(result.out)
    for name in ("days", "bouts", "behaviours"):
        assert len(tables[name]) == len(EXPECTED["report"][name])
        for row, expected in zip(tables[name], EXPECTED["report"][name], strict=True):
            assert row.items() >= expected.items()


def test_a_collar_keeps_all_that_it_held_through_a_flash(cli, collar_factory, tmp_path):
    outing = read_recording(OUTING)
    virtual = collar_factory(unpacked("flash.bin", tmp_path), replay=outing, speed=100)
    flashed = json.loads(cli("flash", "--json").out)
    assert (flashed["name"], flashed["model"], flashed["faults"]) == ("Rex", "forest", {})
    live = live_labels(virtual)
    new_defaults = {"not_worn_minutes": 10, "radio_minutes": 30}  # never set on this collar
    assert json.loads(cli("config", "--json").out) == EXPECTED["settings"] | new_defaults

    assert json.loads(cli("sync", "--db", tmp_path / "a.db", "--json").out)["lost_minutes"] == {}
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        (boot,) = database.execute("SELECT boot FROM epochs WHERE end_s > 70000").fetchone()
        epochs = database.execute(
            """SELECT count(*), sum(length_s), sum(n), sum(jerk_mean), sum(jerk_max),
               sum(still_permille), sum(gyro_mean) FROM epochs WHERE boot = ?""",
            (boot,),
        ).fetchone()
        behaviours = database.execute(
            "SELECT label, round(sum(seconds)) FROM behaviours WHERE boot = ? GROUP BY 1", (boot,)
        ).fetchall()
    assert {"epochs": list(epochs), "behaviours": dict(behaviours)} == EXPECTED["journal"]

    assert cli("record", "--download", "-o", tmp_path / "a.csv").status == 0
    downloaded = read_recording(tmp_path / "a.csv")
    assert np.array_equal(downloaded.frames, outing.frames[:3000])
    assert (downloaded.dog, downloaded.label_names) == ("Rex", ("outing",))

    assert live == EXPECTED["labels_on_the_collar"]
    assert "runs starter" in cli("rollback").out


def test_the_library_example_still_runs(micropython):
    names = {}
    exec((RELEASE / "library_example.txt").read_text("utf-8"), names)
    assert names["live"] == ["walking"] * 10
