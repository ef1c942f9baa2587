# The default features: 2 s of movement in a frame that the movement itself defines.
#
# Up is the mean acceleration. Forward is the horizontal direction that keeps time with the rise
# and fall, and side completes the frame. So the six channels (up, forward, side, yaw, roll, pitch)
# do not depend on how the sensor sits, and a gyro's bias leaves with their means. Only the
# posture features name the sensor's axes. Signs are restored as collar.rhythm explains.

from array import array

import micropython
from micropython import const

from collar.features.motion import Motion
from collar.features.rhythm import PAIRS, STRIDE, correlate, describe
from collar.pointers import ptr8, ptr32

VERSION = 1

_HALF = const(0x20000000)
_MASK = const(0x3FFFFFFF)
_ZERO = const(163840)  # as in Motion.samples
_LENGTH = const(40)
_MIDDLE = const(512)
_UNIT_ZERO = const(2056)  # makes a unit vector's parts positive, rounding included

# Places in `frame`. Unit vectors have length 2048.
_UP = const(0)
_FORWARD = const(3)
_SIDE = const(6)
_MEANS = const(9)
_SPIN = const(15)
_STANDING = const(18)  # the posture that tilt is measured from: one of the next two, or zero
_CALIBRATION = const(21)
_GAIT = const(24)  # the mean of up in a steady gait, plus _UNIT_ZERO, in 16ths
_GAIT_SECONDS = const(27)
_STEADY_SECONDS = const(28)

# Places in `values`, as collarkit.export.feature_sets names them.
_POSTURE = const(24)
_FROM_STANDING = const(33)
_MEASURED = const(42)
_LOAD = const(43)
_PAIRS_AT = const(45)

_GAIT_LEVEL = const(294)  # 0.08 g up and down
_GAIT_RHYTHM = const(200)  # 0.63 between the highest and the lowest autocorrelation
_SLIPPED = const(900)  # the chord of 25 degrees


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
    distance = 1600
    lean = 0
    sway = 0
    known = 0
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
        turn = frame[_STANDING + j] * frame[_UP + k] - frame[_STANDING + k] * frame[_UP + j]
        turn = ((turn + _HALF) & _MASK) - _HALF
        known |= standing
        distance += (up - standing) * (up - standing)
        lean += forward * standing
        sway += side * standing

        # Each is the same with the collar back to front.
        values[_POSTURE + i] = (up if up > 0 else 0 - up) >> 2
        values[_POSTURE + 3 + i] = _MIDDLE + ((forward if up > 0 else 0 - forward) >> 3)
        values[_POSTURE + 6 + i] = (side if side > 0 else 0 - side) >> 3
        up = up - standing if standing > 0 else standing - up
        values[_FROM_STANDING + i] = 2 * _MIDDLE + 8 + (up >> 2)
        values[_FROM_STANDING + 3 + i] = (turn if turn > 0 else 0 - turn) >> 13
        i += 1

    octaves = 0
    while distance >= 128:
        distance >>= 1
        octaves += 1
    values[_FROM_STANDING + 6] = (octaves << 6) + distance - 192
    values[_FROM_STANDING + 7] = _MIDDLE + (lean >> 14)
    values[_FROM_STANDING + 8] = (sway if sway > 0 else 0 - sway) >> 14
    i = _FROM_STANDING
    while i < _LOAD and not known:
        values[i] = 0
        i += 1

    # Dead zones wider than the sensor's offset (0.15 g) and bias (50 deg/s).
    gravity = gravity - 10240 if gravity > 10240 else 10240 - gravity
    values[_LOAD] = (gravity - 1536) >> 6 if gravity > 1536 else 0
    values[_LOAD + 1] = (spin - 4100) >> 7 if spin > 4100 else 0
    return 0


@micropython.viper
def follow_gait(frame: ptr32, values: ptr32) -> int:
    """Learn the posture of a steady gait. It stands in for a missing or slipped calibration.

    Returns 1 if the standing posture has changed, and needs normalising.
    """
    highest = 0
    lowest = 2 * _MIDDLE
    i = _PAIRS_AT
    while i < _PAIRS_AT + 5:
        highest = values[i] if values[i] > highest else highest
        lowest = values[i] if values[i] < lowest else lowest
        i += 1
    if values[0] < _GAIT_LEVEL or highest - lowest < _GAIT_RHYTHM:
        frame[_STEADY_SECONDS] = 0
        return 0
    if frame[_STEADY_SECONDS] < 3:  # a shake or a scratch is over by then
        frame[_STEADY_SECONDS] = frame[_STEADY_SECONDS] + 1
        return 0

    seconds = frame[_GAIT_SECONDS] + 1 if frame[_GAIT_SECONDS] < 16 else 16
    frame[_GAIT_SECONDS] = seconds
    distance = 0
    i = 0
    while i < 3:
        up = ((frame[_UP + i] + _UNIT_ZERO) & _MASK) << 4
        gait = (frame[_GAIT + i] * (seconds - 1) + up) // seconds
        frame[_GAIT + i] = gait
        gait = (gait >> 4) - ((frame[_CALIBRATION + i] + _UNIT_ZERO) & _MASK)
        distance += gait * gait
        i += 1
    if seconds < 4:
        return 0
    # No calibration is the zero vector, which is far from every posture.
    trusted = distance < _SLIPPED * _SLIPPED
    values[_MEASURED] = 64 if trusted else 0
    i = 0
    while i < 3:
        frame[_STANDING + i] = (
            frame[_CALIBRATION + i] if trusted else (frame[_GAIT + i] >> 4) - _UNIT_ZERO
        )
        i += 1
    return 1


class Features:
    def __init__(
        self, motion: Motion, standing: "tuple[int, int, int] | None", rest_jerk: int
    ) -> None:
        self.values = array("i", [0] * (_PAIRS_AT + len(PAIRS) // 3))
        self._samples = motion.samples
        self._window = array("i", [_ZERO] * (6 * _LENGTH))
        self._z = array("i", [0] * (6 * STRIDE))
        frame = self._frame = array("i", [0] * (_STEADY_SECONDS + 1))
        for axis, mean in enumerate(standing or ()):
            frame[_CALIBRATION + axis] = frame[_STANDING + axis] = int(mean)
        normalise(frame, _STANDING)
        self.values[_MEASURED] = 64 if normalise(frame, _CALIBRATION) else 0
        self.restart()

    def restart(self) -> None:
        """Only the posture that was learnt outlasts a gap."""
        self._whole = False
        self._frame[_STEADY_SECONDS] = 0

    def step(self, second: ptr8) -> None:
        window, z, frame = self._window, self._z, self._frame
        values = self.values
        slide(window, self._samples, frame)
        if not self._whole:
            self._whole = True
            return
        gravity = normalise(frame, _UP)
        describe(z, window, frame, values, 0, 0)
        find_side(window, z, frame)
        normalise(frame, _SIDE)
        posture(frame, values, gravity, normalise(frame, _SPIN))
        describe(z, window, frame, values, 1, 5)
        correlate(z, PAIRS, values, len(PAIRS))  # type: ignore[arg-type]
        if follow_gait(frame, values):
            normalise(frame, _STANDING)
