# The strength, shape and rhythm of six channels of movement, for body.py.
#
# A negative number loads as unsigned on some machines. Sums of products are still right in their
# low 30 bits, so the kernels restore the sign, with _HALF and _MASK, only where it matters.

import micropython
from micropython import const

from collar.pointers import ptr8, ptr32, uint

_HALF = const(0x20000000)
_MASK = const(0x3FFFFFFF)
_MIDDLE = const(512)  # stands for zero in a signed feature
_LENGTH = const(40)
STRIDE = const(47)  # a channel ends in zeros, which a lagged channel runs into
_FLOOR = const(256)  # 3 mg or 0.4 deg/s. Shapes fade below it, where noise would decide them
_SHAPES = const(4)


@micropython.viper
def describe(
    z: ptr32, value: int, window: ptr32, frame: ptr32, means: ptr32, shapes: ptr32, stop: int
) -> int:
    """Project channels `value` to `stop` into `z`, at 64 to a deviation, and give their shapes.

    Viper keeps only the first two parameters in registers, so `value` then holds each sample.
    """
    channels = uint(z)
    channel = value
    while channel < stop:
        sensor = 0 if channel < 3 else 3
        axis = ptr32(uint(frame) + (channel - sensor) * 12)
        ex = ((axis[0] + _HALF) & _MASK) - _HALF
        ey = ((axis[1] + _HALF) & _MASK) - _HALF
        ez = ((axis[2] + _HALF) & _MASK) - _HALF
        row = ptr32(uint(means) + sensor * 4)
        mean = row[0] * ex + row[1] * ey + row[2] * ez
        start = channels + channel * (STRIDE * 4)
        end = start + _LENGTH * 4
        bits = 0
        row = ptr32(uint(window) + sensor * 4)
        z = ptr32(start)
        while uint(z) < end:
            for k in range(5):
                value = (row[6 * k] * ex + row[6 * k + 1] * ey + row[6 * k + 2] * ez - mean) >> 8
                z[k] = value + _HALF
                bits = value * 2 ^ value | bits  # one bit longer than the longest value
            row = ptr32(uint(row) + 5 * 24)
            z = ptr32(uint(z) + 5 * 4)

        # Twelve bits keep the sum of squares from overflowing.
        shift = 0
        while bits >> shift > 8191:
            shift += 1
        zero = _HALF >> shift
        square = 0
        z = ptr32(start)
        while uint(z) < end:
            for k in range(5):
                value = (z[k] >> shift) - zero
                square = value * value + square
            z = ptr32(uint(z) + 5 * 4)
        square = square // _LENGTH + ((_FLOOR * _FLOOR >> shift) >> shift)
        deviation = (bits >> shift) + _FLOOR + 3
        value = deviation - 1
        while value < deviation:
            deviation = value
            value = (deviation + square // deviation) >> 1
        scale = (64 << 16) // deviation

        size = 0
        skew = 0
        change = 0
        z = ptr32(start)
        before = (((z[0] >> shift) - zero) * scale + 32768) >> 16
        while uint(z) < end:
            for k in range(5):
                value = (((z[k] >> shift) - zero) * scale + 32768) >> 16
                z[k] = value
                size = (value >> 16 | 1) * value + size
                skew = value * value * value + skew
                step = value - before
                change = step * step + change
                before = value
            z = ptr32(uint(z) + 5 * 4)

        # A logarithm with 64 steps to the octave, straight between the octaves.
        while deviation >= 128:
            deviation >>= 1
            shift += 1
        row = ptr32(uint(shapes) + channel * (_SHAPES * 4))
        row[0] = (shift << 6) + deviation - 192
        row[1] = change >> 10
        row[2] = size >> 2
        row[3] = _MIDDLE + (skew >> 18)
        channel += 1
    return 0


@micropython.viper
def correlate(first: ptr32, second: ptr32, pairs: ptr8, values: ptr32, count: int) -> int:
    """`pairs` holds triples: two channels, and the lag by which the second is taken later.

    Pass `z` as both `first` and `second`. A lag of a whole window takes no work.
    """
    z = uint(first)
    i = 0
    while i < count:
        total = _HALF
        if pairs[2] < _LENGTH:
            first = ptr32(z + pairs[0] * (STRIDE * 4))
            second = ptr32(z + pairs[1] * (STRIDE * 4) + pairs[2] * 4)
            for k in range(_LENGTH - 8):
                total += first[k] * second[k]
            if pairs[2] < 8:  # otherwise the rest meets only zeros
                for k in range(_LENGTH - 8, _LENGTH):
                    total += first[k] * second[k]
        values[i] = _MIDDLE + (((total & _MASK) - _HALF) >> 9)
        pairs = ptr8(uint(pairs) + 3)
        i += 1
    return 0
