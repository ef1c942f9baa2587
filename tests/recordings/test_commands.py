"""The writer, `collar convert` and `collar inspect`."""

import json

import numpy as np
import pytest
from matplotlib.image import imread

from collarkit.errors import CollarError
from collarkit.recordings.reader import read_recording, read_recordings
from collarkit.recordings.writer import RecordingWriter, write_recording
from tests.recordings.helpers import CLEAN, DOG, LABELS, VALUES, labels_of, save, stamped, table


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_every_count_reads_back_as_itself(tmp_path, name):
    every = np.arange(-32768, 32768, dtype=np.int16)[:, None].repeat(6, axis=1)
    frames = np.vstack([every, *[DOG.frames] * 200])
    times = np.arange(len(frames)) / 101.7 + 3 * (np.arange(len(frames)) >= 500)
    with RecordingWriter(tmp_path / name, dog='=Rex, "jr"') as writer:
        writer.append(times[:500], frames[:500], "-lying, café")
        writer.append(times[:0], frames[:0])
        writer.append(times[500:], frames[500:])
    back = read_recording(tmp_path / name)
    assert np.array_equal(back.frames, frames)
    assert (back.dog, labels_of(back)[499:501]) == ('=Rex, "jr"', ["-lying, café", ""])
    assert back.segments == (slice(0, 500), slice(500, len(frames)))
    with pytest.raises(CollarError, match="overwrite"):
        RecordingWriter(tmp_path / name)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_a_crash_at_any_byte_keeps_what_came_before(tmp_path, read, name):
    path = tmp_path / name
    with RecordingWriter(path, dog="Rex") as writer:
        writer.append(DOG.times[:200], DOG.frames[:200], "standing")
        flushed = path.stat().st_size
        writer.append(DOG.times[200:], DOG.frames[200:], "standing")
    for size in range(flushed, flushed + 140):
        back = read(path.read_bytes()[:size])
        assert len(back.frames) >= 200
        assert np.array_equal(back.frames, DOG.frames[: len(back.frames)])
        assert (back.dog, set(labels_of(back))) == ("Rex", {"standing"})


def test_a_whole_recording_reads_back(tmp_path):
    write_recording(tmp_path / "a.csv", DOG)
    back = read_recording(tmp_path / "a.csv")
    assert np.array_equal(back.frames, DOG.frames)
    assert labels_of(back) == LABELS


def test_convert_keeps_rate_and_precision(cli, tmp_path):
    text = "timestamp,accX,accY,accZ\n" + "".join(
        f"{16 * n},0,1.2106993,9.80665\n" for n in range(3)
    )
    cli("convert", save(tmp_path / "in.csv", text), "-o", tmp_path / "ours.csv")
    assert (tmp_path / "ours.csv").read_text().split()[::2] == [
        "t,ax,ay,az",
        "0.016,0,0.123456971,1",
    ]
    cli("convert", tmp_path / "ours.csv", "-o", tmp_path / "out.csv", "--format", "edge-impulse")
    assert (tmp_path / "out.csv").read_text().split()[0] == "timestamp,accX,accY,accZ"
    values = [np.loadtxt(tmp_path / n, delimiter=",", skiprows=1) for n in ("in.csv", "out.csv")]
    assert values[1] == pytest.approx(values[0], abs=1e-8)


def test_edge_impulse_output_keeps_gyro_and_labels(cli, tmp_path):
    source = save(tmp_path / "in.csv", CLEAN)
    cli("convert", source, "-o", tmp_path / "out.csv", "--format", "edge-impulse")
    back = read_recording(tmp_path / "out.csv")
    assert np.array_equal(back.frames, DOG.frames)
    assert labels_of(back) == LABELS


def test_a_folder_converts_to_one_file_with_its_dogs_and_runs(cli, tmp_path):
    for seed, name in enumerate(["bo/a.csv", "rex/a.csv", "rex/b.csv"]):
        save(tmp_path / "in" / name, stamped(DOG.times, seed))
    cli("convert", tmp_path / "in", "-o", tmp_path / "all.csv.gz")
    assert [each.dog for each in read_recordings([tmp_path / "all.csv.gz"])] == [
        "bo",
        "rex",
        "rex",
    ]


def test_convert_overwrites_only_when_asked_and_never_its_input(cli, tmp_path):
    source, output = save(tmp_path / "in.csv", CLEAN), save(tmp_path / "out.csv", "precious")
    assert "one of the inputs" in cli("convert", source, "-o", source, "--force").err
    assert "would hold CSV" in cli("convert", source, "-o", tmp_path / "out.zip").err
    assert "--force" in cli("convert", source, "-o", output).err
    assert (source.read_text(), output.read_text()) == (CLEAN, "precious")
    assert cli("convert", source, "-o", output, "--force").status == 0
    assert output.read_text().startswith("t,ax")


def test_inspect_finds_gaps_clipping_and_frozen_stretches(cli, tmp_path):
    values = VALUES.copy()
    values[20:170, :3] = values[20, :3]
    values[300:310:2, 0] = 1.9999
    labels = [label.replace("trotting", "$\\x^ \x1b[2J") for label in LABELS]
    times = DOG.times + 2.5 * (DOG.times >= 2)
    path = save(
        tmp_path / "rex/a.csv", table("t,ax,ay,az,gx,gy,gz,label", times, *values.T, labels)
    )
    report = json.loads(cli("inspect", path, "--json", "--plot", tmp_path / "a.png").out)
    [only] = report["recordings"]
    assert (report["rate_hz"], report["samples"], report["duration_s"]) == (100, 400, 6.5)
    assert (report["gaps"], only["gap_times"]) == (1, [{"t": 2, "duration_s": 2.5}])
    assert (report["clipped"], only["frozen_times"]) == (5, [{"t": 0.2, "duration_s": 1.5}])
    assert report["mean_g"] == pytest.approx(
        np.linalg.norm(values[:, :3], axis=1).mean(), abs=1e-4
    )
    assert report["dogs"] == {"rex": {"standing": 2, labels[-1]: 2}}
    assert imread(tmp_path / "a.png").std() > 0.05
    shown = cli("inspect", path).out
    assert "2.5 s at 2.00" in shown
    assert "\x1b" not in shown
