# Measures the sensor for `collar doctor`, with the firmware's own driver.

import struct
import time

from collar.sensor.mpu6050_setup import ADDRESSES, open_bus, start

_SECONDS = 3


def scan(wiring: "dict[str, int]") -> object:
    return [address for address in open_bus(wiring).scan() if address in ADDRESSES]


def measure(wiring: "dict[str, int]") -> object:
    sensor = start(open_bus(wiring))
    started = time.ticks_ms()
    frame = memoryview(bytearray(12))
    count = elapsed_ms = 0
    sums, squares = [0] * 6, [0] * 6
    while elapsed_ms < _SECONDS * 1000:
        time.sleep_ms(100)
        elapsed_ms = time.ticks_diff(time.ticks_ms(), started)
        for _ in range(sensor.frames_waiting()):
            sensor.read_into(frame)
            count += 1
            for axis, value in enumerate(struct.unpack(">6h", frame)):
                sums[axis] += value
                squares[axis] += value * value
        sensor.check_frames()
    return {
        "name": sensor.name,
        "count": count,
        "ms": elapsed_ms,
        "sums": sums,
        "squares": squares,
    }
