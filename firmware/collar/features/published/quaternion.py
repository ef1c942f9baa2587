# Follows the collar's orientation as a quaternion, and describes its tilt over 2 s.
#
# The start comes from gravity and the gyro is integrated from there, as in the paper on quaternion
# fusion (2022). Three things stop the drift that this leaves: gravity pulls the tilt back, as in
# Mahony's filter; a second at rest measures the gyro's bias, and turns nothing; and the heading,
# which no sensor here can correct, is kept out of the features.

from array import array

import micropython
from micropython import const

from collar.features.motion import ZERO, Motion
from collar.pointers import ptr8, ptr16, ptr32

VERSION = 1

UNIT = const(0x10000000)  # 1 in the stored quaternion; its products use the top 14 bits
OFFSET = const(0x20000000)  # keeps the stored quaternion positive
_MIDDLE = const(32768)  # stands for zero in the sensor's counts, in `ups` and in the features
_LENGTH = const(200)

# Places in `state`, after the quaternion's w, x, y and z.
_BIAS = const(4)
_LAST_GYRO = const(7)
_FRAME = const(10)  # the acceleration, then the rate of turn, each plus _MIDDLE * 2
_PULL = const(16)  # gravity's correction, summed over the second, plus OFFSET

# Shifts that set how quickly gravity corrects the tilt: in 3.7 s, and at rest in 0.5 s.
_MOVING_GAIN = const(17)
_RESTING_GAIN = const(14)
# In sums of five frames, as Motion.samples has them.
_RESTING_ACCEL = const(307)  # a range of 0.03 g
_RESTING_GYRO = const(246)  # a range of 3 deg/s
_MOST_BIAS = const(41000)  # 25 deg/s, summed over a second
_RESTS_AVERAGED = const(8)
_PULL_SECONDS = const(8)


@micropython.viper
def is_steady(samples: ptr32, totals: ptr32) -> int:
    """Total each channel over the second. Returns 1 if none of them moved much."""
    steady = 1
    channel = 0
    while channel < 6:
        i = 12 + channel
        low = samples[i]
        high = samples[i]
        total = 0
        while i < 132:
            value = samples[i]
            total += value
            if value < low:
                low = value
            if value > high:
                high = value
            i += 6
        totals[channel] = total
        if high - low > (_RESTING_ACCEL if channel < 3 else _RESTING_GYRO):
            steady = 0
        channel += 1
    return steady


@micropython.viper
def track(second: ptr8, state: ptr32, ups: ptr16, resting: int) -> int:
    """Turn the quaternion by each frame, and add its idea of up to the window in `ups`."""
    gain = _RESTING_GAIN if resting else _MOVING_GAIN
    half = 1 << (gain - 1)
    at = 0
    out = 0
    while out < 300:
        i = 0
        while i < 3:
            gyro = (second[at + 6] ^ 128) * 256 + second[at + 7]
            rate = 0 if resting else ((gyro + state[_LAST_GYRO + i] + 1) >> 1) - state[_BIAS + i]
            state[_LAST_GYRO + i] = gyro
            state[_FRAME + i] = (second[at] ^ 128) * 256 + second[at + 1] + _MIDDLE
            state[_FRAME + 3 + i] = rate + 2 * _MIDDLE
            ups[out + i] = ups[out + i + 300]
            at += 2
            i += 1
        at += 6
        w = (state[0] - OFFSET + 8192) >> 14
        x = (state[1] - OFFSET + 8192) >> 14
        y = (state[2] - OFFSET + 8192) >> 14
        z = (state[3] - OFFSET + 8192) >> 14
        ux = (x * z - w * y) >> 13
        uy = (y * z + w * x) >> 13
        uz = (w * w - x * x - y * y + z * z) >> 14
        ups[out + 300] = ux + _MIDDLE
        ups[out + 301] = uy + _MIDDLE
        ups[out + 302] = uz + _MIDDLE
        out += 3

        # The acceleration is not normalised, so that a gait's share of it averages to nothing.
        ax = state[_FRAME] - 2 * _MIDDLE
        ay = state[_FRAME + 1] - 2 * _MIDDLE
        az = state[_FRAME + 2] - 2 * _MIDDLE
        gx = (ay * uz - az * uy + half) >> gain
        gy = (az * ux - ax * uz + half) >> gain
        gz = (ax * uy - ay * ux + half) >> gain
        state[_PULL] = state[_PULL] + gx
        state[_PULL + 1] = state[_PULL + 1] + gy
        state[_PULL + 2] = state[_PULL + 2] + gz
        gx += state[_FRAME + 3] - 2 * _MIDDLE
        gy += state[_FRAME + 4] - 2 * _MIDDLE
        gz += state[_FRAME + 5] - 2 * _MIDDLE

        # 357 / 4096 turns counts into half the radians of 10 ms. `excess` keeps the length at 1.
        excess = (w * w + x * x + y * y + z * z - UNIT + 16384) >> 15
        state[0] = state[0] - w * excess - ((x * gx + y * gy + z * gz + 2048) >> 12) * 357
        state[1] = state[1] - x * excess + ((w * gx + y * gz - z * gy + 2048) >> 12) * 357
        state[2] = state[2] - y * excess + ((w * gy + z * gx - x * gz + 2048) >> 12) * 357
        state[3] = state[3] - z * excess + ((w * gz + x * gy - y * gx + 2048) >> 12) * 357
    return 0


@micropython.viper
def summarise(ups: ptr16, values: ptr32) -> int:
    """Write the window's mean of up, then its mean distance from that, for each axis."""
    axis = 0
    while axis < 3:
        mean = _LENGTH // 2
        i = axis
        while i < 3 * _LENGTH:
            mean += ups[i]
            i += 3
        mean //= _LENGTH
        total = _LENGTH // 2
        while i > axis:
            i -= 3
            total += ups[i] - mean if ups[i] > mean else mean - ups[i]
        values[axis] = mean
        values[3 + axis] = total // _LENGTH
        axis += 1
    return 0


@micropython.viper
def length(x: int, y: int, z: int) -> int:
    """Of a vector that is shorter than 2^15."""
    square = x * x + y * y + z * z
    result = 32768
    while result * result - result > square:
        result = (result + square // result) >> 1
    return result


def _tilt(x: int, y: int, z: int, out: ptr32, zero: int, scale: int) -> None:
    """The w, x and y of the least turn that stands this vector up. Its z is always zero."""
    w = length(x, y, z) + z
    if not x and not y and z < 0:
        w, y = 0, 1  # upside down, where a half turn about any level axis will do
    size = length(w, x, y)
    out[0] = zero + w * 16384 // size * scale
    out[1] = zero + y * 16384 // size * scale
    out[2] = zero - x * 16384 // size * scale


def _within(value: int, limit: int) -> int:
    return min(max(value, -limit), limit)


class Features:
    """`state` starts with the quaternion. `ups` holds 2 s of up, as unit vectors of 2^14."""

    def __init__(self, motion: Motion, standing: object, rest_jerk: int) -> None:
        from collar.features import declarations

        self.values, _ = declarations.allocate(declarations.quaternion())
        self.state = array("i", [OFFSET] * (_PULL + 3))
        self.ups = array("H", bytearray(2 * 3 * _LENGTH))
        self._samples = motion.samples
        self._totals = array("i", [0] * 6)
        self._bias = [0, 0, 0]  # summed over a second
        self._rests = 0
        self.restart()

    def restart(self) -> None:
        """The bias outlasts a gap; the orientation does not."""
        self._started = False

    def step(self, second: ptr8) -> None:
        values = self.values
        resting = is_steady(self._samples, self._totals)
        for axis in range(3):
            if abs(self._total(3 + axis)) > _MOST_BIAS:
                resting = 0
        self._learn_bias(resting)
        if not self._started:
            self._start(second)
        track(second, self.state, self.ups, resting)
        summarise(self.ups, values)
        x, y, z = values[0] - _MIDDLE, values[1] - _MIDDLE, values[2] - _MIDDLE
        _tilt(x >> 1, y >> 1, z >> 1, values, _MIDDLE, 1)

    def _total(self, channel: int) -> int:
        return self._totals[channel] - 20 * ZERO

    def _learn_bias(self, resting: int) -> None:
        """Until the first rest, from how hard gravity has to pull. A gait can mislead that."""
        if resting:
            self._rests = min(self._rests + 1, _RESTS_AVERAGED)
        for axis in range(3):
            bias = self._bias[axis]
            if resting:
                bias += (self._total(3 + axis) - bias) // self._rests
            elif not self._rests:
                bias -= (self.state[_PULL + axis] - OFFSET) // _PULL_SECONDS
            self.state[_PULL + axis] = OFFSET
            self._bias[axis] = _within(bias, _MOST_BIAS)
            self.state[_BIAS + axis] = (self._bias[axis] + 50) // 100 + _MIDDLE

    def _start(self, second: ptr8) -> None:
        self._started = True
        x = _within(self._total(0) // 50, 8192)
        y = _within(self._total(1) // 50, 8192)
        z = _within(self._total(2) // 50, 8192)
        _tilt(x, y, z, self.state, OFFSET, 16384)
        self.state[3] = OFFSET
        for axis in range(3):
            high, low = second[6 + 2 * axis] ^ 128, second[7 + 2 * axis]
            self.state[_LAST_GYRO + axis] = high * 256 + low
