"""Files that take every branch of the reader, with their faults on and beside round rows."""

import gzip
from datetime import datetime, timedelta

import numpy as np

from collarkit.recordings.recording import COUNTS_PER_UNIT
from collarkit.recordings.simulated import simulate_dog
from tests.recordings.helpers import HEADER, labels_of, save, table
from tests.recordings.test_sensor_files import fill, phyphox

ROWS = 4000
_PLAN = [("standing", 10), ("trotting", 10), ("lying", 7), ("walking", 13)]
_DOG = simulate_dog(2, _PLAN, [("shaking", 8.7, 1), ("shaking", 29.6, 0.5)])


def _values(rows):
    values = np.resize(np.round(_DOG.frames / COUNTS_PER_UNIT, 5), (rows, 6))
    values[2100:2500] = values[2100]  # frozen
    values[[599, 600, 601, 1500], 0] = 4  # piled up at the end of a range
    values[1200, 4] = 2000
    return values


def _times(rows, rate_hz):
    """Pauses at rows 600, 1201 and 2999, and one sample lost just after the last."""
    row = np.arange(rows)
    return (row + (row >= 3000)) / rate_hz + np.searchsorted([600, 1201, 2999], row, "right") * 3.5


def _ours(times):
    labels = np.resize(labels_of(_DOG), len(times))
    return table(HEADER, np.round(times, 6), *_values(len(times)).T, labels)


def _clock_change(rows):
    """In spring the clocks go forward, here at row 1200."""
    start = datetime(2025, 3, 30, 1, 59, 48)
    stamps = [start + timedelta(seconds=row / 100 + 3600 * (row >= 1200)) for row in range(rows)]
    return table("", [f"{each:%F %T.%f}" for each in stamps], *_values(rows).T[:3])


def _wrapping(rows):
    stamps = (2**32 - 18000 + np.round(_times(rows, 100) * 1000).astype(int)) % 2**32
    values = _values(rows) * ([9.80665] * 3 + [1] * 3)
    return table("millis,accX,accY,accZ,gyroX,gyroY,gyroZ", stamps, *values.round(5).T)


def _two_files(rows):
    values, times = _values(rows).T, _times(rows, 50)
    kept = (np.arange(rows) < 1800) | (np.arange(rows) >= 1900)
    gyro = np.radians(values[3:, kept])
    return {
        "Accelerometer.csv": phyphox("Acceleration", "m/s^2", times, values[:3] * 9.80665),
        "Gyroscope.csv": phyphox("Gyroscope", "rad/s", times[kept] + 0.003, gyro),
    }


def _jittery(times):
    return np.sort(times + np.random.default_rng(0).normal(0, 0.002, len(times)))


KINDS = {
    "ours.csv": lambda rows: _ours(_times(rows, 100)),
    "packed.csv.gz": lambda rows: gzip.compress(_ours(_times(rows, 99.3)).encode(), 1),
    "slow.csv": lambda rows: _ours(_times(rows, 30)),
    "fast.csv": lambda rows: _ours(_times(rows, 208)),
    "rounded.csv": lambda rows: _ours(_times(rows, 60).round(2)),
    "jittery.csv": lambda rows: _ours(_jittery(_times(rows, 99.3))),
    "bursts.csv": lambda rows: _ours(np.ceil(_times(rows, 52) * 8) / 8),
    "clock-change.csv": _clock_change,
    "wrapping.csv": _wrapping,
    "sensors": _two_files,
}


def write_awkward(path, rows=ROWS):
    """Write the kind that `path` is named after."""
    content = KINDS[path.name](rows)
    return fill(path, content) if isinstance(content, dict) else save(path, content)
