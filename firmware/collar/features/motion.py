# The 20 Hz front end that the features and the sleep rule share.
#
# Each sample is the sum of five frames, which averages the sensor's noise down. A central
# difference of those sums spans 0.1 s, so at 2048 counts a g it is jerk in 1/1024 g/s.

from array import array

import micropython
from micropython import const

from collar.pointers import ptr8, ptr32

SAMPLES_PER_S = const(20)
JERK_UNIT = const(1024)  # counts of jerk in one g/s
ZERO = const(163840)  # five frames in offset binary: pointer loads are unsigned on some machines
BUZZ_LIMIT = const(4096)  # a second's buzz when the second differences average 0.1 g
_STILL = const(11264)  # 1.10 g
_KEPT = const(12)  # two samples of the second before, for the central difference
_END = const(132)
_JERK_SUM = const(0)
_JERK_MAX = const(1)
_STILL_COUNT = const(2)
_GYRO_SUM = const(3)


def jerk_counts(g_per_s: float) -> int:
    return round(g_per_s * JERK_UNIT)


@micropython.viper
def decimate(second: ptr8, samples: ptr32) -> int:
    """Sum each five frames into `samples`. Returns 1 if the acceleration never changed."""
    i = 0
    while i < _KEPT:
        samples[i] = samples[i + 120]
        i += 1
    i = 0
    out = _KEPT
    while out < _END:
        end = i + 12
        while i < end:
            high = (
                (second[i] ^ 128)
                + (second[i + 12] ^ 128)
                + (second[i + 24] ^ 128)
                + (second[i + 36] ^ 128)
                + (second[i + 48] ^ 128)
            )
            samples[out] = (
                (high << 8)
                + second[i + 1]
                + second[i + 13]
                + second[i + 25]
                + second[i + 37]
                + second[i + 49]
            )
            out += 1
            i += 2
        i += 48
    i = _KEPT + 6
    while i < _END:
        if samples[i] != samples[i - 6] or samples[i + 1] != samples[i - 5]:
            return 0
        if samples[i + 2] != samples[i - 4]:
            return 0
        i += 6
    return 1


@micropython.viper
def buzz(second: ptr8) -> int:
    """How much moves above 10 Hz, which the sums of five frames hide.

    It is the total size of two second differences in each ten frames, over the three axes.
    """
    total = 0
    i = 0
    while i < 1200:
        end = i + 6
        while i < end:
            b = ((second[i + 12] ^ 128) << 8) + second[i + 13]
            c = ((second[i + 24] ^ 128) << 8) + second[i + 25]
            a = ((second[i] ^ 128) << 8) + second[i + 1] - b - b + c
            d = ((second[i + 36] ^ 128) << 8) + second[i + 37] - c - c + b
            total += (a if a > 0 else 0 - a) + (d if d > 0 else 0 - d)
            i += 2
        i += 114
    return total


@micropython.viper
def measure(samples: ptr32, totals: ptr32, fresh: int) -> int:
    """Total the lengths of jerk and rotation, and count the jerks: a `fresh` second has 18."""
    jerk_count = 0
    jerk_sum = 0
    jerk_max = 0
    still_count = 0
    gyro_sum = 0
    i = _KEPT
    is_gyro = 0
    while i < _END:
        x = samples[i] - ZERO
        y = samples[i + 1] - ZERO
        z = samples[i + 2] - ZERO
        if not is_gyro:
            # Testing the range first keeps the squares from overflowing.
            near = ((x + 16384) | (y + 16384) | (z + 16384)) >> 15 == 0
            if near and x * x + y * y + z * z < _STILL * _STILL:
                still_count += 1
            x -= samples[i - 12] - ZERO
            y -= samples[i - 11] - ZERO
            z -= samples[i - 10] - ZERO
        if x < 0:
            x = 0 - x
        if y < 0:
            y = 0 - y
        if z < 0:
            z = 0 - z
        shift = 0
        while (x | y | z) >> shift > 16383:
            shift += 1
        x >>= shift
        y >>= shift
        z >>= shift
        length = x + y + z
        if length:
            # Newton's square root, from a guess that is within 30%.
            square = x * x + y * y + z * z
            length -= length >> 2
            length = (length + square // length + 1) >> 1
            length = (length + square // length + 1) >> 1
            length <<= shift
        if is_gyro:
            gyro_sum += length
        elif i >= 24 or not fresh:
            jerk_count += 1
            jerk_sum += length
            if length > jerk_max:
                jerk_max = length
        is_gyro ^= 1
        i += 3
    totals[_JERK_SUM] = jerk_sum
    totals[_JERK_MAX] = jerk_max
    totals[_STILL_COUNT] = still_count
    totals[_GYRO_SUM] = (gyro_sum + 2) // 5
    return jerk_count


class Motion:
    """After each `step` the attributes describe that second.

    Jerk is in 1/1024 g/s and `gyro_sum` in counts; lengths are within 0.1% or one unit.
    `samples` holds rows of six sums plus ZERO: two from the second before, then this second's.
    """

    def __init__(self) -> None:
        self.samples = array("i", [ZERO] * _END)
        self._totals = array("i", [0] * 4)
        self._fresh = 1
        self.frozen = False
        self.jerk_count = self.jerk_sum = self.jerk_max = self.still_count = self.gyro_sum = 0
        self.buzz = 0

    def restart(self) -> None:
        self._fresh = 1

    def step(self, second: ptr8) -> None:
        totals = self._totals
        self.frozen = decimate(second, self.samples) == 1
        self.jerk_count = measure(self.samples, totals, self._fresh)
        self._fresh = 0
        self.buzz = buzz(second)
        self.jerk_sum = totals[_JERK_SUM]
        self.jerk_max = totals[_JERK_MAX]
        self.still_count = totals[_STILL_COUNT]
        self.gyro_sum = totals[_GYRO_SUM]
