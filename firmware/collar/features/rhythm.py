# The strength, shape and rhythm of six channels of movement, for body.py.
#
# A negative number loads as unsigned on some machines. Sums of products are still right in their
# low 30 bits, so the kernels restore the sign, with _HALF and _MASK, only where it matters.

import micropython
from micropython import const

from collar.pointers import ptr8, ptr32

_HALF = const(0x20000000)
_MASK = const(0x3FFFFFFF)
_MIDDLE = const(512)  # stands for zero in a signed feature
_LENGTH = const(40)
STRIDE = const(44)  # a channel ends in zeros, so that `correlate` can go four samples at a time
_FLOOR = const(256)  # 3 mg or 0.4 deg/s. Shapes fade below it, where noise would decide them
_SHAPES = const(4)


@micropython.viper
def describe(
    z: ptr32, window: ptr32, frame: ptr32, means: ptr32, values: ptr32, channel: int, last: int
) -> int:
    """Project the channels up to `last` into `z`, at 64 to a deviation, and give their shapes."""
    while channel <= last:
        at = 0 if channel < 3 else 3
        axis = (channel - at) * 3
        ex = ((frame[axis] + _HALF) & _MASK) - _HALF
        ey = ((frame[axis + 1] + _HALF) & _MASK) - _HALF
        ez = ((frame[axis + 2] + _HALF) & _MASK) - _HALF
        mean = means[at] * ex + means[at + 1] * ey + means[at + 2] * ez
        start = channel * STRIDE
        end = start + _LENGTH
        bits = 0
        i = start
        while i < end:
            value = (window[at] * ex + window[at + 1] * ey + window[at + 2] * ez - mean) >> 8
            z[i] = value + _HALF
            bits |= value ^ (value >> 24)
            at += 6
            i += 1

        # Twelve bits keep the sum of squares from overflowing.
        shift = 0
        while bits >> shift > 4095:
            shift += 1
        zero = _HALF >> shift
        square = 0
        i = start
        while i < end:
            value = (z[i] >> shift) - zero
            square += value * value
            i += 1
        square = square // _LENGTH + ((_FLOOR * _FLOOR >> shift) >> shift)
        deviation = (bits >> shift) + _FLOOR + 2
        value = deviation - 1
        while value < deviation:
            deviation = value
            value = (deviation + square // deviation) >> 1
        scale = (64 << 16) // deviation

        size = 0
        skew = 0
        change = 0
        before = (((z[start] >> shift) - zero) * scale + 32768) >> 16
        i = start
        while i < end:
            value = (((z[i] >> shift) - zero) * scale + 32768) >> 16
            z[i] = value
            size += (value >> 16 | 1) * value
            skew += value * value * value
            before -= value
            change += before * before
            before = value
            i += 1

        # A logarithm with 64 steps to the octave, straight between the octaves.
        while deviation >= 128:
            deviation >>= 1
            shift += 1
        at = channel * _SHAPES
        values[at] = (shift << 6) + deviation - 192
        values[at + 1] = change >> 10
        values[at + 2] = size >> 2
        values[at + 3] = _MIDDLE + (skew >> 18)
        channel += 1
    return 0


@micropython.viper
def correlate(z: ptr32, pairs: ptr8, values: ptr32, end: int) -> int:
    """`pairs` holds triples: two channels, and the lag by which the second is taken later."""
    out = 0
    pair = 0
    while pair < end:
        i = (pairs[pair] & 255) * STRIDE  # the masks make these signed for numba
        j = (pairs[pair + 1] & 255) * STRIDE
        stop = j + _LENGTH
        j += pairs[pair + 2]
        total = _HALF
        while j < stop:
            total += z[i] * z[j] + z[i + 1] * z[j + 1] + z[i + 2] * z[j + 2] + z[i + 3] * z[j + 3]
            i += 4
            j += 4
        values[out] = _MIDDLE + (((total & _MASK) - _HALF) >> 9)
        out += 1
        pair += 3
    return 0
