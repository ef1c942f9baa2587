"""Joins sensors that were saved in separate files, each at its own rate, into one recording."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike, NDArray

from collarkit.errors import CollarError
from collarkit.recordings.columns import leaves_out_gyro
from collarkit.recordings.layout import OtherSensor, Sensor, SensorFile
from collarkit.recordings.options import ReadOptions
from collarkit.recordings.samples import Samples, segments_from
from collarkit.recordings.streams import TextFile
from collarkit.recordings.table import NoSamples, Signal, read_signals, to_samples
from collarkit.recordings.units import GravityRemoved
from collarkit.text import warn

# The sensors whose sum is the acceleration, best first. The last is checked for gravity.
_ACCELERATION = (
    (Sensor.TOTAL,),
    (Sensor.LINEAR, Sensor.GRAVITY),
    (Sensor.UNCALIBRATED,),
    (Sensor.LINEAR,),
)
_WAY_OUT = "give the whole folder or zip, with the total acceleration or with gravity in it"
_REACH_S, _REACH_PERIODS = 0.1, 1.5
"""How far from another sensor's nearest sample its value still counts as known."""
_UNREMARKABLE_LOSS_S = 1
_GREATEST_LOSS_SHARE = 0.1


def join_sensors(
    files: Mapping[TextFile, SensorFile], options: ReadOptions, dtype: DTypeLike
) -> Iterator[Samples]:
    """The recording at the accelerometer's times, to which the others are interpolated.

    Raises OtherSensor if the files hold no acceleration.
    """
    by_sensor = {part.sensor: file for file, part in files.items()}

    def read(sensor: Sensor) -> list[Signal]:
        file = by_sensor.get(sensor)
        if not file or not (layout := files[file].layout):
            return []
        try:
            fresh = replace(layout, names=[*layout.names], stated_units={**layout.stated_units})
            return list(read_signals(file, options, dtype, lambda done: None, fresh))
        except NoSamples:  # The apps write a file for a sensor that the phone lacks.
            return []

    for sensors in _ACCELERATION:
        if by_sensor.keys() >= set(sensors) and all(parts := list(map(read, sensors))):
            break
    else:
        if options.run or options.dog:
            return
        file, part = min(files.items(), key=lambda each: each[1].sensor is Sensor.OTHER)
        if part.sensor not in (Sensor.GYRO, Sensor.GRAVITY, Sensor.OTHER):
            raise CollarError(f"{file.shown} has no samples")
        raise OtherSensor(f"{file.shown} holds {part.sensor.value}", _WAY_OUT)
    gyros = [] if leaves_out_gyro(options) else read(Sensor.GYRO)
    if len(parts[0]) > 1 and (gyros or parts[1:]):
        raise CollarError(f"{parts[0][0].source} is one of several runs", "split the files")
    for signal in parts[0]:
        for gravity, *_ in parts[1:]:
            signal = _with_gravity(signal, gravity)
        if any(part.inverted for part in files.values()):
            np.negative(signal.values, out=signal.values)
        try:
            yield to_samples(_with_gyro(signal, gyros[0]) if gyros else signal, options)
        except GravityRemoved as error:
            raise GravityRemoved(error.cause, _WAY_OUT) from None


def _with_gravity(signal: Signal, gravity: Signal) -> Signal:
    values, known = _at_times_of(signal, gravity)
    if known.sum() < 2:
        raise CollarError(f"{gravity.source} does not cover the time of {signal.source}")
    return _where(signal._replace(values=signal.values + values), known, gravity.source)


def _with_gyro(signal: Signal, gyro: Signal) -> Signal:
    values, known = _at_times_of(signal, gyro)
    allowed = max(_GREATEST_LOSS_SHARE * len(known), _UNREMARKABLE_LOSS_S * signal.timing.rate_hz)
    if (~known).sum() > min(allowed, len(known) / 2):
        warn(
            __name__,
            f"{gyro.source} covers only {known.mean():.0%} of the recording, and was left out",
        )
        return signal
    if "gx" in gyro.layout.stated_units:
        signal.layout.stated_units["gx"] = gyro.layout.stated_units["gx"]
    return _where(signal._replace(values=np.hstack([signal.values, values])), known, gyro.source)


def _at_times_of(signal: Signal, other: Signal) -> tuple[NDArray[np.floating], NDArray[np.bool]]:
    """The other sensor's values at each of the signal's samples, and where they are known."""
    if not (signal.timing.unit and other.timing.unit):
        raise CollarError(f"{other.source} cannot be joined to the acceleration without times")
    times = signal.timing.times
    others = other.timing.times + (other.timing.first_stamp_s - signal.timing.first_stamp_s)
    values = np.stack([np.interp(times, others, axis) for axis in other.values.T], axis=1)
    after = np.searchsorted(others, times).clip(1, len(others) - 1)
    distance = np.minimum(np.abs(others[after] - times), np.abs(others[after - 1] - times))
    reach = max(_REACH_S, _REACH_PERIODS / other.timing.rate_hz)
    return values.astype(signal.values.dtype), distance <= reach


def _where(signal: Signal, known: NDArray[np.bool], other: str) -> Signal:
    """Only the `known` samples, with gaps where the others were."""
    if known.all():
        return signal
    timing, rows = signal.timing, np.flatnonzero(known)
    if (lost_s := (len(known) - len(rows)) / timing.rate_hz) > _UNREMARKABLE_LOSS_S:
        warn(__name__, f"{other} lacks {lost_s:.1f} s of the recording, which were left out")
    resumes = (np.diff(rows) > 1) | np.isin(rows[1:], [each.start for each in timing.segments])
    start = float(timing.times[rows[0]])
    timing = timing._replace(
        times=(timing.times[rows] - start).round(6),
        segments=segments_from(np.append(np.flatnonzero(resumes) + 1, len(rows))),
        first_stamp_s=timing.first_stamp_s + start,
    )
    codes = signal.label_codes[rows]
    return signal._replace(values=signal.values[rows], timing=timing, label_codes=codes)
