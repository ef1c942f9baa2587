"""Made-up numbers in the layouts of loggers and coding programs, with the right values."""

import json
import shlex

import numpy as np
import pytest

from collarkit.labels.reader import read_labels
from collarkit.recordings.reader import read_samples
from collarkit.recordings.summary import label_seconds
from tests.recordings.helpers import EXPORTS

CASES = json.loads((EXPORTS / "expected.json").read_text("utf-8"))
REFUSED = {
    "geneactiv-native.bin": "GENEActiv's own format; export it as CSV",
    "xsens-dot-free-acceleration.csv": "gravity removed, which hides posture ('FreeAcc_X'",
    "movebank-eobs-bursts.csv": "Movebank's bursts",
}
LABELS = [name for name, case in CASES.items() if "spans" in case["right"]]


def arguments(name, tmp_path):
    _, *words = shlex.split(CASES[name]["command"])
    paths = {word: EXPORTS / word for word in words if (EXPORTS / word).exists()}
    return [(paths | {"out.csv": tmp_path / "out.csv"}).get(word, word) for word in words]


@pytest.mark.parametrize("name", REFUSED)
def test_refusals(cli, tmp_path, name):
    result = cli(*arguments(name, tmp_path))
    assert result.status == 1
    assert REFUSED[name] in result.err


@pytest.mark.parametrize("name", sorted(CASES.keys() - {*REFUSED, *LABELS}))
def test_recordings(cli, tmp_path, name):
    command, right = arguments(name, tmp_path), CASES[name]["right"]
    found = json.loads(cli(*command).out)["recordings"]
    several = right.get("recordings")
    rights = several if isinstance(several, dict) else {"": right}
    assert cli("convert", *command[1:], "-o", tmp_path / "out.csv").status == 0
    converted = read_samples(tmp_path / "out.csv")
    for (device, right), one, (_, samples) in zip(rights.items(), found, converted, strict=True):
        assert samples.run == device or not device
        assert (one["samples"], one["has_gyro"]) == (right["samples"], right["has_gyro"])
        for key in ("rate_hz", "duration_s", "mean_g"):
            assert one[key] == pytest.approx(right[key], abs=0.002)
        gaps = [gap["duration_s"] for gap in one["gap_times"]]
        assert gaps == ([right["gap_s"]] if right.get("gaps") else [])
        if right["has_gyro"]:
            peak = np.abs(samples.values[:, 3:]).max()
            assert peak == pytest.approx(right["gyro_peak_dps"], abs=0.06)


@pytest.mark.parametrize("name", LABELS)
def test_labels(cli, tmp_path, name):
    spans = CASES[name]["right"]["spans"]
    subject = "behaviour" if name.endswith(".eaf") else None
    assert read_labels(EXPORTS / name, subject=subject) == list(map(tuple, spans))
    assert cli(*arguments(name, tmp_path)).status == 0
    [(_, samples)] = read_samples(tmp_path / "out.csv")
    inside = {label: end - start for start, end, label in spans if end <= 100}
    assert label_seconds(samples) == pytest.approx(inside, abs=0.1)
