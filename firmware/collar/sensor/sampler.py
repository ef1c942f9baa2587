# Turns the sensor's FIFO into whole seconds. Every sample is delivered or counted in a gap.

import time

from micropython import const

from collar.frames import FRAME_BYTES, RATE_HZ, SECOND_BYTES

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    class Fifo(Protocol):
        name: str

        def frames_waiting(self) -> int: ...
        def read_into(self, frames: memoryview) -> None: ...
        def check_frames(self) -> None: ...

    class Listener(Protocol):
        def on_second(self) -> None: ...
        def on_interruption(self, sound_frames: int, reason: str) -> None: ...
        def on_gap(self, lost: int, reason: str) -> None: ...


_BURST_FRAMES = const(10)  # short enough for the bus's 50 ms time-out
_FRAME_MS = const(10)
_STALLED_MS = const(600)
_RETRY_MS = const(500)
_RATE_SECONDS = const(10)


class SensorError(Exception):
    """The sensor gave no frames, or frames that cannot be trusted."""


class Sampler:
    def __init__(
        self, start_sensor: "Callable[[bool], Fifo]", listener: "Listener", gyro: bool
    ) -> None:
        self.second = bytearray(SECOND_BYTES)
        self.sensor: Fifo | None = None
        self.gyro = gyro
        self.fault = ""
        self.delivered = 0
        self.lost = 0
        self.gaps = 0
        self.rate_centihertz = 0
        self.newest_ticks = time.ticks_ms()  # when the last frame that was read was sampled
        self._start_sensor = start_sensor
        self._listener = listener
        size = _BURST_FRAMES * FRAME_BYTES
        view = memoryview(self.second)
        self._bursts = [view[start : start + size] for start in range(0, SECOND_BYTES, size)]
        self._filled = 0
        self._unaccounted_ms = 0
        self._counted_until = self.newest_ticks
        self._start()

    def drain(self) -> None:
        if self.sensor:
            try:
                self._read(self.sensor)
            except (OSError, SensorError) as error:
                self.restart(_describe(error), self.gyro)
        elif time.ticks_diff(time.ticks_ms(), self._tried_at) >= _RETRY_MS:
            self._start()

    def restart(self, reason: str, gyro: bool) -> None:
        """Alignment is unknown after any fault, so the bus and the chip both start afresh."""
        if not self.fault:
            self.fault = reason
            self._listener.on_interruption(self._filled, reason)
        self.gyro = gyro
        self._start()

    def _start(self) -> None:
        self.sensor = None
        self._filled = 0
        try:
            self.sensor = self._start_sensor(self.gyro)
        except (OSError, SensorError, ValueError) as error:  # ValueError: the chip lacks a pin
            if self.fault != _describe(error):
                self.fault = _describe(error)
                self._listener.on_interruption(0, self.fault)
        now = self._tried_at = self.newest_ticks = self._rate_from = time.ticks_ms()
        self._rate_seconds = 0
        # Added up at each try, because one difference of ticks spans only six days.
        self._unaccounted_ms += time.ticks_diff(now, self._counted_until)
        self._counted_until = now

    def _read(self, sensor: "Fifo") -> None:
        waiting = sensor.frames_waiting()
        now = time.ticks_ms()
        if waiting < _BURST_FRAMES and time.ticks_diff(now, self.newest_ticks) > _STALLED_MS:
            start = self._filled * FRAME_BYTES
            if waiting:
                sensor.read_into(memoryview(self.second)[start : start + waiting * FRAME_BYTES])
            sensor.check_frames()
            self._filled += waiting
            self.newest_ticks = time.ticks_add(self.newest_ticks, waiting * _FRAME_MS)
            raise SensorError("the sensor stopped sampling")
        while waiting >= _BURST_FRAMES:
            sensor.read_into(self._bursts[self._filled // _BURST_FRAMES])
            sensor.check_frames()
            waiting -= _BURST_FRAMES
            self._filled += _BURST_FRAMES
            self.newest_ticks = time.ticks_add(now, -waiting * _FRAME_MS)
            if self._unaccounted_ms:
                self._end_gap()
            if self._filled == RATE_HZ:
                self._deliver()

    def _end_gap(self) -> None:
        lost = (self._unaccounted_ms + _FRAME_MS // 2) // _FRAME_MS
        reason, self.fault, self._unaccounted_ms = self.fault, "", 0
        if self.delivered:  # before the first second there is nothing to have a gap in
            self._listener.on_gap(lost, reason)
            self.lost += lost
            self.gaps += 1

    def _deliver(self) -> None:
        self._filled = 0
        self.delivered += RATE_HZ
        self._counted_until = self.newest_ticks
        self._rate_seconds += 1
        elapsed_ms = time.ticks_diff(self.newest_ticks, self._rate_from)
        if self._rate_seconds == _RATE_SECONDS:
            self.rate_centihertz = _RATE_SECONDS * RATE_HZ * 100_000 // max(elapsed_ms, 1)
            self._rate_from, self._rate_seconds = self.newest_ticks, 0
        self._listener.on_second()


def _describe(error: Exception) -> str:
    return "I2C error %s" % error.args[0] if isinstance(error, OSError) else str(error)
