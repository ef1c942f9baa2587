# The default features: 2 s of movement in a frame that the movement itself defines.
#
# Up is the mean acceleration. Forward is the horizontal direction that keeps time with the rise
# and fall, and side completes the frame. So the six channels (up, forward, side, yaw, roll, pitch)
# do not depend on how the sensor sits, and a gyro's bias leaves with their means. Only the
# posture features name the sensor's axes. docs/models.md lists them all.
#
# A negative number loads as unsigned on some machines. Sums of products are still right in their
# low 30 bits, so the kernels restore the sign with _HALF and _MASK only where it matters.

from array import array

import micropython
from micropython import const

from collar.motion import Motion
from collar.pointers import ptr8, ptr32

VERSION = 1

_HALF = const(0x20000000)
_MASK = const(0x3FFFFFFF)
_ZERO = const(163840)  # as in Motion.samples
_LENGTH = const(40)
_STRIDE = const(44)  # a channel ends in zeros, so that `correlate` can go four at a time
_FLOOR = const(65536)  # 3 mg or 0.4 deg/s in 2048ths: shapes below it fade, as noise decides them
_MIDDLE = const(512)  # stands for zero in a signed feature

# Places in `frame`. Unit vectors have length 2048.
_UP = const(0)
_FORWARD = const(3)
_SIDE = const(6)
_STANDING = const(9)
_SPIN = const(12)
_MEANS = const(15)

_SHAPES = const(7)
_POSTURE = const(42)
_PAIRS_AT = const(62)
# Two channels and a lag in samples, as letters from "a".
PAIRS = (
    b"aacaadaaeaagaaiaakaamaap"
    b"bbcbbdbbebbgbbibbkbbmbbp"
    b"cccccdcceccgccicckccmccp"
    b"ddcdddddeddgddiddkddmddp"
    b"eeceedeeeeegeeieekeemeep"
    b"ffcffdffeffgffiffkffmffp"
    b"abaabbbababcbacabebae"
    b"afaafbfabafcfacafefae"
    b"bfabfbfbbbfcfbcbfefbe"
    b"ceacebecbcececcceeece"
    b"cdacdbdcbcdcdcccdedce"
    b"deadebedbdecedcdeeede"
)


@micropython.viper
def slide(window: ptr32, samples: ptr32, frame: ptr32) -> int:
    """Move the window on by a second and take its means."""
    channel = 0
    while channel < 6:
        total = 20
        i = channel
        while i < 120:
            old = window[i + 120]
            new = samples[i + 12]
            window[i] = old
            window[i + 120] = new
            total += old + new
            i += 6
        total //= _LENGTH
        frame[_MEANS + channel] = total
        frame[channel if channel < 3 else channel + _SPIN - 3] = total - _ZERO
        channel += 1
    return 0


@micropython.viper
def normalise(frame: ptr32, at: int) -> int:
    """Scale a vector to length 2048, or leave it zero. Returns the length that it had."""
    x = ((frame[at] + _HALF) & _MASK) - _HALF
    y = ((frame[at + 1] + _HALF) & _MASK) - _HALF
    z = ((frame[at + 2] + _HALF) & _MASK) - _HALF
    shift = 0
    while ((x + 16384) | (y + 16384) | (z + 16384)) >> 15:
        x >>= 1
        y >>= 1
        z >>= 1
        shift += 1
    square = x * x + y * y + z * z
    if square == 0:
        return 0
    length = 32768
    better = 28378  # the longest that it can be
    while better < length:
        length = better
        better = (length + square // length) >> 1
    frame[at] = (x * 2048 + (length >> 1)) // length
    frame[at + 1] = (y * 2048 + (length >> 1)) // length
    frame[at + 2] = (z * 2048 + (length >> 1)) // length
    return length << shift


@micropython.viper
def describe(z: ptr32, window: ptr32, frame: ptr32, values: ptr32, channel: int, last: int) -> int:
    """Project the channels up to `last` into `z`, at 64 to a deviation, and give their shapes."""
    while channel <= last:
        at = 0 if channel < 3 else 3
        axis = (channel - at) * 3
        ex = ((frame[axis] + _HALF) & _MASK) - _HALF
        ey = ((frame[axis + 1] + _HALF) & _MASK) - _HALF
        ez = ((frame[axis + 2] + _HALF) & _MASK) - _HALF
        mean = frame[_MEANS + at] * ex + frame[_MEANS + at + 1] * ey + frame[_MEANS + at + 2] * ez
        start = channel * _STRIDE
        end = start + _LENGTH
        high = 0
        low = 0
        i = start
        while i < end:
            value = (window[at] * ex + window[at + 1] * ey + window[at + 2] * ez - mean) >> 8
            z[i] = value + _HALF
            if value > high:
                high = value
            if value < low:
                low = value
            at += 6
            i += 1

        shift = 0
        while (high - low) >> shift > 4095:
            shift += 1
        square = 0
        i = start
        while i < end:
            value = (z[i] - _HALF) >> shift
            square += value * value
            i += 1
        value = (_FLOOR >> 8) >> shift
        square = square // _LENGTH + value * value
        deviation = 4200
        value = 4199
        while value < deviation:
            deviation = value
            value = (deviation + square // deviation) >> 1
        scale = (64 << 16) // deviation

        size = 0
        skew = 0
        change = 0
        change_skew = 0
        before = (((z[start] - _HALF) >> shift) * scale + 32768) >> 16
        i = start
        while i < end:
            value = (((z[i] - _HALF) >> shift) * scale + 32768) >> 16
            z[i] = value
            size += (value ^ (value >> 16)) - (value >> 16)
            skew += value * value * value
            before = value - before
            square = before * before
            change += square
            change_skew += (square * before) >> 4
            before = value
            i += 1

        # A logarithm with 64 steps to the octave, straight between the octaves.
        octaves = shift
        while deviation >= 128:
            deviation >>= 1
            octaves += 1
        at = channel * _SHAPES
        values[at] = (octaves << 6) + deviation - 192
        values[at + 1] = change >> 10
        values[at + 2] = ((high >> shift) * scale) >> 15
        values[at + 3] = (((0 - low) >> shift) * scale) >> 15
        values[at + 4] = size >> 2
        values[at + 5] = _MIDDLE + (skew >> 18)
        values[at + 6] = _MIDDLE + change_skew // ((change >> 4) + 256)
        channel += 1
    return 0


@micropython.viper
def find_side(window: ptr32, z: ptr32, frame: ptr32) -> int:
    """Side is up, crossed with the acceleration's covariance with the change of `up`."""
    x = 0
    y = 0
    w = 0
    total = 0
    at = 6
    i = 0
    while i < _LENGTH - 2:
        rise = (((z[i + 2] - z[i] + _HALF) & _MASK) - _HALF) >> 1
        x += window[at] * rise
        y += window[at + 1] * rise
        w += window[at + 2] * rise
        total += rise
        at += 6
        i += 1
    x -= frame[_MEANS] * total
    y -= frame[_MEANS + 1] * total
    w -= frame[_MEANS + 2] * total
    while ((x + 65536) | (y + 65536) | (w + 65536)) >> 17:
        x >>= 1
        y >>= 1
        w >>= 1
    frame[_SIDE] = frame[_UP + 1] * w - frame[_UP + 2] * y
    frame[_SIDE + 1] = frame[_UP + 2] * x - frame[_UP] * w
    frame[_SIDE + 2] = frame[_UP] * y - frame[_UP + 1] * x
    return 0


@micropython.viper
def posture(frame: ptr32, values: ptr32, gravity: int, spin: int) -> int:
    """Complete the frame, and describe how it lies to the sensor's axes and to standing."""
    distance = 0
    lean = 0
    list_ = 0
    calibrated = 0
    i = 0
    while i < 3:
        j = i + 1 if i < 2 else 0
        k = 3 - i - j
        up = ((frame[_UP + i] + _HALF) & _MASK) - _HALF
        side = ((frame[_SIDE + i] + _HALF) & _MASK) - _HALF
        standing = ((frame[_STANDING + i] + _HALF) & _MASK) - _HALF
        forward = frame[_SIDE + j] * frame[_UP + k] - frame[_SIDE + k] * frame[_UP + j]
        forward = (((forward + _HALF) & _MASK) - _HALF) >> 11
        frame[_FORWARD + i] = forward
        roll = frame[_STANDING + j] * frame[_UP + k] - frame[_STANDING + k] * frame[_UP + j]
        roll = ((roll + _HALF) & _MASK) - _HALF
        calibrated |= standing
        distance += (up - standing) * (up - standing)
        lean += forward * standing
        list_ += side * standing

        # Each is the same with the collar back to front.
        at = _POSTURE + 5 * i
        values[at] = (up if up > 0 else 0 - up) >> 2
        values[at + 1] = _MIDDLE + ((forward if up > 0 else 0 - forward) >> 3)
        values[at + 2] = (side if side > 0 else 0 - side) >> 3
        values[at + 3] = 1024 + ((up - standing if standing > 0 else standing - up) >> 2)
        values[at + 4] = (roll if roll > 0 else 0 - roll) >> 13
        i += 1

    distance += 1600
    octaves = 0
    while distance >= 128:
        distance >>= 1
        octaves += 1
    at = _POSTURE + 15
    values[at] = (octaves << 6) + distance - 192
    values[at + 1] = _MIDDLE + (lean >> 14)
    values[at + 2] = (list_ if list_ > 0 else 0 - list_) >> 14
    if not calibrated:
        values[at] = 0
        i = _POSTURE + 3
        while i < at:
            values[i] = 1024
            i += 5
    # Dead zones wider than the sensor's offset (0.15 g) and bias (50 deg/s).
    gravity = gravity - 10240 if gravity > 10240 else 10240 - gravity
    values[at + 3] = (gravity - 1536) >> 6 if gravity > 1536 else 0
    values[at + 4] = (spin - 4100) >> 7 if spin > 4100 else 0
    return 0


@micropython.viper
def correlate(z: ptr32, pairs: ptr8, values: ptr32, end: int) -> int:
    """Each pair's correlation, with the second channel `lag` samples later."""
    out = _PAIRS_AT
    pair = 0
    while pair < end:
        i = (pairs[pair] - 97) * _STRIDE
        j = (pairs[pair + 1] - 97) * _STRIDE
        stop = j + _LENGTH
        j += pairs[pair + 2] - 97
        total = _HALF
        while j < stop:
            total += z[i] * z[j] + z[i + 1] * z[j + 1] + z[i + 2] * z[j + 2] + z[i + 3] * z[j + 3]
            i += 4
            j += 4
        values[out] = _MIDDLE + (((total & _MASK) - _HALF) >> 9)
        out += 1
        pair += 3
    return 0


def names() -> "list[str]":
    channels = ("up", "forward", "side", "yaw", "roll", "pitch")
    shapes = ("level", "roughness", "peak", "trough", "fullness", "skew", "change_skew")
    along = ("tilt", "heading", "across", "tilt_from_standing", "turn_from_standing")
    return (
        [channel + "_" + shape for channel in channels for shape in shapes]
        + [name + "_" + axis for axis in "xyz" for name in along]
        + ["angle_from_standing", "lean_from_standing", "list_from_standing", "load", "spin"]
        + [
            "%s_%s_lag%d"
            % (channels[PAIRS[i] - 97], channels[PAIRS[i + 1] - 97], PAIRS[i + 2] - 97)
            for i in range(0, len(PAIRS), 3)
        ]
    )


class Features:
    def __init__(
        self, motion: Motion, standing: "tuple[int, int, int] | None", rest_jerk: int
    ) -> None:
        self.values = array("i", [0] * (_PAIRS_AT + len(PAIRS) // 3))
        self._samples = motion.samples
        self._window = array("i", [_ZERO] * (6 * _LENGTH))
        self._z = array("i", [0] * (6 * _STRIDE))
        self._frame = array("i", [0] * (_MEANS + 6))
        for axis, mean in enumerate(standing or ()):
            self._frame[_STANDING + axis] = int(mean)
        normalise(self._frame, _STANDING)

    def restart(self) -> None:
        """Nothing is remembered beyond the window."""

    def step(self, second: ptr8) -> None:
        window, z, frame = self._window, self._z, self._frame
        values = self.values
        slide(window, self._samples, frame)
        gravity = normalise(frame, _UP)
        describe(z, window, frame, values, 0, 0)
        find_side(window, z, frame)
        normalise(frame, _SIDE)
        posture(frame, values, gravity, normalise(frame, _SPIN))
        describe(z, window, frame, values, 1, 5)
        correlate(z, PAIRS, values, len(PAIRS))  # type: ignore[arg-type]
