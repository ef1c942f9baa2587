"""Rates, gaps and resampling."""

import numpy as np
import pytest

from collarkit.errors import CollarError
from collarkit.recordings.recording import COUNTS_PER_UNIT
from tests.recordings.helpers import labels_of, stamped, table

TRUE = np.arange(6000) / 99.3
RANDOM = np.random.default_rng(0)


def stalled(times):
    """The host looks away for a second, and then catches up at 2 ms a sample."""
    return np.maximum(times, np.where(times > 20, 21 + (times - 20) * 0.2, 0))


ARRIVALS = {
    "exact": lambda t: t,
    "rounded to ms": lambda t: t.round(3),
    "jittery": lambda t: np.sort(t + RANDOM.normal(0, 0.002, len(t))),
    "in bursts": lambda t: np.ceil(t * 4) / 4 + (t % 0.25) / 10,
    "in whole seconds": np.floor,
    "with a stall": stalled,
}


@pytest.mark.parametrize("arrival", ARRIVALS)
def test_uneven_stamps_are_not_gaps(read, arrival):
    recording = read(stamped(ARRIVALS[arrival](TRUE + 0.001)))
    assert recording.segments == (slice(0, 6000),)
    assert recording.times[:5900] == pytest.approx(TRUE[:5900], abs=0.03)


@pytest.mark.parametrize("arrival", ARRIVALS)
def test_a_real_gap_is_kept(read, arrival):
    times = TRUE + 0.001 + 5 * (np.arange(6000) >= 2979)
    assert read(stamped(ARRIVALS[arrival](times))).segments == (slice(0, 2979), slice(2979, 6000))


def test_one_lost_sample_is_a_gap(read):
    assert read(stamped(np.delete(TRUE, 50))).segments == (slice(0, 50), slice(50, 5999))


def test_a_collar_that_lost_every_other_second(read):
    recording = read(stamped(np.arange(2000) / 100 + np.arange(2000) // 100))
    assert [each.stop - each.start for each in recording.segments] == [100] * 20


def test_a_logger_that_sleeps_between_short_takes(read):
    recording = read(stamped(np.arange(2000) / 50 + 8 * (np.arange(2000) // 100)))
    assert [each.stop - each.start for each in recording.segments] == [200] * 20
    assert recording.times[200] == 10


@pytest.mark.parametrize("rate_hz", [95, 97.3, 105])
def test_near_100_hz_is_used_sample_for_sample(read, rate_hz):
    recording = read(stamped(np.arange(1000) / rate_hz))
    assert recording.times == pytest.approx(np.arange(1000) / rate_hz, abs=1e-6)


@pytest.mark.parametrize("rate_hz", [8, 12.5, 30, 62.5, 80, 90, 110, 400, 1000])
def test_other_rates_are_resampled(read, rate_hz):
    t = np.arange(round(10 * rate_hz)) / rate_hz
    # What 100 Hz cannot hold must vanish, rather than fold down to 30 Hz.
    too_fast = np.sin(2 * np.pi * 70 * t) * (rate_hz > 140)
    labels = np.where(t < 4, "a", "b")
    recording = read(
        table("t,ax,ay,az,label", t, np.sin(4 * np.pi * t), too_fast, t * 0 + 1, labels)
    )
    expected = np.sin(4 * np.pi * recording.times)
    accel = recording.frames[:, :3] / COUNTS_PER_UNIT[:3]
    assert recording.times == pytest.approx(np.arange(1000) / 100, abs=1e-4)
    assert accel[200:800, 0] == pytest.approx(expected[200:800], abs=0.02)
    assert np.abs(accel[200:800, 1]).max() < 0.002
    assert (accel[:, 2] == 1).all()
    assert labels_of(recording) == ["a"] * 400 + ["b"] * 600


@pytest.mark.parametrize("rate_hz", [30, 52, 60, 62.5, 64, 75, 95, 98, 99.5, 104, 128, 150])
@pytest.mark.parametrize("gap_s", [0, 3])
def test_stamps_in_hundredths_give_the_true_rate_and_only_true_gaps(read, rate_hz, gap_s):
    t = np.arange(round(60 * rate_hz)) / rate_hz
    recording = read(stamped((t + gap_s * (t > 25)).round(2)))
    assert len(recording.segments) == 1 + bool(gap_s)
    assert recording.times[-1] == pytest.approx(60 + gap_s, abs=0.06)


def test_samples_lost_at_random_are_not_taken_for_rounding(read):
    lost = np.random.default_rng(1).choice(np.arange(10, 5990, 3), 40, replace=False)
    assert len(read(stamped(np.delete(np.arange(6000) / 100, lost).round(2))).segments) == 41


def test_stamps_too_coarse_for_the_rate(read):
    recording = read(stamped((np.arange(4000) / 80).round(2)))
    assert len(recording.segments) == 1
    assert len(recording.frames) == pytest.approx(5000, abs=2)


@pytest.mark.parametrize("slow", [1500, 3000, 4500])
def test_a_rate_that_changes_is_refused(read, slow):
    with pytest.raises(CollarError, match="rate changes"):
        read(stamped(np.cumsum([0.02] * slow + [0.01] * (6000 - slow))))
