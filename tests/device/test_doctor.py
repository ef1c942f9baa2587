import pytest

from collarkit.recordings.options import ReadOptions
from collarkit.recordings.reader import read_recording
from tests.collars import LONG_WALK, hello, json_lines


def examine(cli, *arguments):
    result = cli("doctor", "--json", *arguments)
    (report,) = json_lines(result.out)
    assert report["ok"] == (result.status == 0)
    return {check["name"]: check for check in report["checks"] if check["status"] != "ok"}


def test_a_sound_collar_passes_and_runs_on(cli, collar_factory):
    virtual = collar_factory(faults=["address-69"])
    assert examine(cli) == {}
    assert hello(virtual)["model"] == "starter"


def test_a_real_mpu6050_at_rest_passes(cli, collar_factory, real_data):
    still = read_recording(real_data / "still-mpu6050" / "still.csv.gz", ReadOptions())
    collar_factory(replay=still)
    assert examine(cli) == {}


@pytest.mark.parametrize(
    ("options", "check", "advice"),
    [
        ({"faults": ["no-sensor"]}, "wiring", "SDA to GPIO 21"),
        ({"faults": ["swapped-pins"]}, "wiring", "--sda 22 --scl 21"),
        ({"faults": ["clock=5"]}, "rate", "replace the sensor"),
        ({"faults": ["frozen"]}, "noise", "frozen"),
        ({"faults": ["clone-55"]}, "chip", "other checks"),
        ({"replay": LONG_WALK}, "noise", "lay the collar still"),
        ({"image": None}, "firmware", "collar flash"),
    ],
)
def test_each_failure_comes_with_advice(cli, collar_factory, monkeypatch, options, check, advice):
    monkeypatch.setattr("collarkit.device.doctor._WATCH_S", 0.2)
    collar_factory(**options)
    problems = examine(cli)
    assert list(problems) == [check]
    assert advice in problems[check]["advice"]


def test_a_port_without_permission(cli, monkeypatch):
    def refuse(port):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("collarkit.device.ports._open", refuse)
    assert "dialout" in examine(cli, "--port", "/dev/ttyUSB0")["port"]["advice"]
