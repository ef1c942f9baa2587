# The 54 features of Kumpulainen et al. (2021): 27 for each sensor, over 2 s at the full 100 Hz.
#
# All are in counts. Means and quantiles have the standing posture taken off, and 32768 added.

from array import array

import micropython
from micropython import const

from collar.pointers import ptr8, ptr16, ptr32

VERSION = 1

_LENGTH = const(200)
_ZERO = const(32768)
_MOST = const(65535)
_LARGEST_DEVIATION = const(3200)  # 200 squares of it stay under 2^31

# Places among one sensor's values.
_ACTIVITY = const(0)
_OFFSET = const(1)
_CROSSINGS = const(2)
_MEANS = const(3)
_QUANTILES = const(6)


@micropython.viper
def slide(window: ptr16, second: ptr8, ordered: ptr16, channel: int) -> int:
    """Move one channel on by a second, and sort a copy into `ordered`. Returns its sum."""
    at = channel * _LENGTH
    byte = channel * 2
    total = 0
    i = 0
    while i < _LENGTH:
        if i < 100:
            value = window[at + 100] & _MOST  # the mask makes it signed for numba
        else:
            value = ((second[byte] ^ 128) * 256 + second[byte + 1]) & _MOST
            byte += 12
        window[at] = value
        ordered[i] = value
        total += value
        at += 1
        i += 1
    gap = 40
    while gap:  # Shell's sort, with gaps of 40, 13, 4 and 1
        i = gap
        while i < _LENGTH:
            value = ordered[i] & _MOST
            at = i
            while at >= gap and ordered[at - gap] > value:
                ordered[at] = ordered[at - gap]
                at -= gap
            ordered[at] = value
            i += 1
        gap //= 3
    return total


@micropython.viper
def spread(window: ptr16, channel: int, total: int, shift: int, crossings: ptr32) -> int:
    """Count the crossings of the mean. Returns the variance of (200 * sample) >> shift."""
    at = channel * _LENGTH
    end = at + _LENGTH
    squares = 0
    count = 0
    before = window[at] * _LENGTH - total
    while at < end:
        deviation = window[at] * _LENGTH - total
        if (deviation ^ before) < 0:
            count += 1
        before = deviation
        deviation >>= shift
        squares += deviation * deviation
        at += 1
    crossings[0] = count
    return squares // _LENGTH


@micropython.viper
def root(square: int) -> int:
    result = 0
    bit = 16384
    while bit:
        if (result + bit) * (result + bit) <= square:
            result += bit
        bit >>= 1
    return result


class Features:
    def __init__(
        self, motion: object, standing: "tuple[int, int, int] | None", rest_jerk: int
    ) -> None:
        from collar.features import declarations

        self.values, self._groups = declarations.allocate(declarations.kumpulainen())
        self._standing = [int(mean) for mean in standing or (0, 0, 0)] + [0, 0, 0]
        self._window = array("H", bytearray(2 * 6 * _LENGTH))
        self._ordered = array("H", bytearray(2 * _LENGTH))
        self._crossings = array("i", [0])

    def restart(self) -> None:
        """Two steps replace the whole window."""

    def step(self, second: ptr8) -> None:
        self._describe(second, 0)
        self._describe(second, 1)

    def _describe(self, second: ptr8, sensor: int) -> None:
        values, ordered, window = self._groups[sensor], self._ordered, self._window
        activity = crossings = squares = 0
        for axis in range(3):
            channel = 3 * sensor + axis
            standing = self._standing[channel]
            total = slide(window, second, ordered, channel)
            shift = 0
            while (ordered[-1] - ordered[0]) * _LENGTH >> shift > _LARGEST_DEVIATION:
                shift += 1
            activity += root(spread(window, channel, total, shift, self._crossings)) << shift
            crossings += self._crossings[0]
            mean = min(max((total + 100) // _LENGTH - standing, 0), _MOST)
            values[_MEANS + axis] = mean
            half = (mean - _ZERO) >> 1  # halved, so that three squares stay under 2^30
            squares += half * half
            for sixth in range(7):
                value = ordered[(sixth * (_LENGTH - 1) + 3) // 6] - standing
                value = 0 if value < 0 else _MOST if value > _MOST else value
                values[_QUANTILES + 7 * axis + sixth] = value
        values[_ACTIVITY] = min((activity + 100) // _LENGTH, _MOST)
        values[_OFFSET] = 2 * root(squares)
        values[_CROSSINGS] = crossings
