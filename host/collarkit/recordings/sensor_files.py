"""Joins sensors that were saved in separate files, each at its own rate, into one recording."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from collarkit.errors import CollarError
from collarkit.recordings.columns import leaves_out_gyro
from collarkit.recordings.layout import OtherSensor, Sensor, SensorFile
from collarkit.recordings.lazy import Array, all_true_rows, chunks, differences, mapped, part
from collarkit.recordings.options import ReadOptions
from collarkit.recordings.samples import AnySamples, segments_from
from collarkit.recordings.scratch import Scratch, Spool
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
    files: Mapping[TextFile, SensorFile], options: ReadOptions, dtype: DTypeLike, scratch: Scratch
) -> Iterator[AnySamples]:
    """The recording at the accelerometer's times, to which the others are interpolated.

    Raises OtherSensor if the files hold no acceleration.
    """
    by_sensor = {each.sensor: file for file, each in files.items()}

    def read(sensor: Sensor) -> list[Signal]:
        file = by_sensor.get(sensor)
        if not file or not (layout := files[file].layout):
            return []
        try:
            fresh = replace(layout, names=[*layout.names], stated_units={**layout.stated_units})
            return list(read_signals(file, options, dtype, scratch, lambda done: None, fresh))
        except NoSamples:  # The apps write a file for a sensor that the phone lacks.
            return []

    for sensors in _ACCELERATION:
        if by_sensor.keys() >= set(sensors) and all(parts := list(map(read, sensors))):
            break
    else:
        if options.run or options.dog:
            return
        file, best = min(files.items(), key=lambda each: each[1].sensor is Sensor.OTHER)
        if best.sensor not in (Sensor.GYRO, Sensor.GRAVITY, Sensor.OTHER):
            raise CollarError(f"{file.shown} has no samples")
        raise OtherSensor(f"{file.shown} holds {best.sensor.value}", _WAY_OUT)
    gyros = [] if leaves_out_gyro(options) else read(Sensor.GYRO)
    if len(parts[0]) > 1 and (gyros or parts[1:]):
        raise CollarError(f"{parts[0][0].source} is one of several runs", "split the files")
    for signal in parts[0]:
        for gravity, *_ in parts[1:]:
            signal = _with_gravity(signal, gravity, scratch)
        if any(each.inverted for each in files.values()):
            signal = signal._replace(values=mapped(np.negative, signal.values))
        try:
            yield to_samples(_with_gyro(signal, gyros[0], scratch) if gyros else signal, options)
        except GravityRemoved as error:
            raise GravityRemoved(error.cause, _WAY_OUT) from None


def _with_gravity(signal: Signal, gravity: Signal, scratch: Scratch) -> Signal:
    values, known = _at_times_of(signal, gravity, scratch)
    if len(known) < 2:
        raise CollarError(f"{gravity.source} does not cover the time of {signal.source}")
    summed = mapped(np.add, signal.values, values)
    return _where(signal._replace(values=summed), known, gravity.source)


def _with_gyro(signal: Signal, gyro: Signal, scratch: Scratch) -> Signal:
    values, known = _at_times_of(signal, gyro, scratch)
    count = len(values)
    allowed = max(_GREATEST_LOSS_SHARE * count, _UNREMARKABLE_LOSS_S * signal.timing.rate_hz)
    if count - len(known) > min(allowed, count / 2):
        share = f"{len(known) / count:.0%}"
        warn(__name__, f"{gyro.source} covers only {share} of the recording, and was left out")
        return signal
    if "gx" in gyro.layout.stated_units:
        signal.layout.stated_units["gx"] = gyro.layout.stated_units["gx"]
    both = mapped(lambda *sensors: np.hstack(sensors), signal.values, values)
    return _where(signal._replace(values=both), known, gyro.source)


def _at_times_of(signal: Signal, other: Signal, scratch: Scratch) -> tuple[Array, Array]:
    """The other sensor's values at each of the signal's samples, and the rows that are known."""
    if not (signal.timing.unit and other.timing.unit):
        raise CollarError(f"{other.source} cannot be joined to the acceleration without times")
    shift = other.timing.first_stamp_s - signal.timing.first_stamp_s
    all_others = mapped(lambda times: times + shift, other.timing.times)
    reach = max(_REACH_S, _REACH_PERIODS / other.timing.rate_hz)
    values, known = Spool(scratch, signal.values[:0].dtype, 3), Spool(scratch, np.intp)
    for rows in chunks(0, len(signal.values)):
        times = signal.timing.times[rows]
        first = max(0, min(bisect_left(all_others, times[0]), len(all_others) - 1) - 1)
        near = slice(first, max(first + 1, bisect_right(all_others, times[-1])) + 1)
        others = all_others[near]
        values.append(np.stack([np.interp(times, others, own) for own in other.values[near].T], 1))
        after = np.searchsorted(others, times).clip(1, len(others) - 1)
        distance = np.minimum(np.abs(others[after] - times), np.abs(others[after - 1] - times))
        known.append(rows.start + np.flatnonzero(distance <= reach))
    return values.rows(), known.rows()


def _where(signal: Signal, rows: Array, other: str) -> Signal:
    """Only the samples in `rows`, with gaps where the others were."""
    timing, lost = signal.timing, len(signal.values) - len(rows)
    if not lost:
        return signal
    if (lost_s := lost / timing.rate_hz) > _UNREMARKABLE_LOSS_S:
        warn(__name__, f"{other} lacks {lost_s:.1f} s of the recording, which were left out")
    starts = np.array([each.start for each in timing.segments])
    resumes = mapped(
        lambda steps, later: (steps > 1) | np.isin(later, starts),
        differences(rows),
        part(rows, 1, len(rows)),
    )
    start = float(timing.times[int(rows[0])])
    kept_timing = timing._replace(
        times=mapped(lambda own: (timing.times[own] - start).round(6), rows),
        segments=segments_from(np.append(all_true_rows(resumes) + 1, len(rows))),
        first_stamp_s=timing.first_stamp_s + start,
    )
    return signal._replace(
        values=mapped(lambda own: signal.values[own], rows),
        timing=kept_timing,
        label_codes=mapped(lambda own: signal.label_codes[own], rows),
    )
