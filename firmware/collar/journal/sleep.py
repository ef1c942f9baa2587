# Jerk actigraphy: seconds become epochs, and epochs become states. See docs/sleep.md.

import struct

from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from collar.features.motion import Motion

EPOCH_S = const(60)
LONGEST_HOLE_S = const(90)  # a reset costs less, and ends neither a bout nor a quiet stretch
JERK_UNIT = const(1024)  # jerk is counted in 1/1024 g/s

STATES = ("rest", "active", "sleep_like", "restless", "no_data", "not_worn")
# A bout sets one bit, which turns rest into sleep_like and active into restless.
_ACTIVE = const(1)
_IN_BOUT = const(2)
_NO_DATA = const(4)
_NOT_WORN = const(5)
_STATE_BITS = const(7)
SHORTEST_S = const(44)  # a timeline keeps an epoch's length, less this, in the bits above
TIMELINE_EPOCHS = const(1680)  # a day of 25 hours on a fast sensor, and the evening before

_SAMPLES_PER_S = const(20)
_FEWEST_SAMPLES = const(100)
_NO_GYRO = const(0xFFFF)
_COARSE = const(0x8000)  # from 32 g/s up, jerk is stored in steps of 1/32 g/s


class Epoch:
    """Sums sixty seconds, each of them 100 frames of the sensor or a second of silence."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.seconds = self._heard = self._gyro_seconds = 0
        self.jerk_count = self.jerk_sum = self.jerk_max = self.still_count = self.gyro_sum = 0

    def add(self, motion: "Motion | None", has_gyro: bool) -> bool:
        """Count a second, None if it was lost. True when the epoch is full."""
        self.seconds += 1
        if motion and not motion.frozen:
            self._heard += 1
            self.jerk_count += motion.jerk_count
            self.jerk_sum += motion.jerk_sum
            self.jerk_max = max(self.jerk_max, motion.jerk_max)
            self.still_count += motion.still_count
            if has_gyro:
                self._gyro_seconds += 1
                self.gyro_sum += motion.gyro_sum
        return self.seconds == EPOCH_S

    def take(self) -> bytes:
        """The features in eight bytes, which `unpack` reads. The next epoch starts here."""
        samples = self._heard * _SAMPLES_PER_S or 1
        gyro_samples = self._gyro_seconds * _SAMPLES_PER_S
        mean, peak = self.jerk_sum // (self.jerk_count or 1), self.jerk_max
        packed = struct.pack(
            "<4H",
            self._heard << 10 | (self.still_count * 1000 + samples // 2) // samples,
            min(mean, _COARSE + (mean - _COARSE >> 5)),
            min(peak, _COARSE + (peak - _COARSE >> 5)),
            (self.gyro_sum + gyro_samples // 2) // gyro_samples if gyro_samples else _NO_GYRO,
        )
        self.clear()
        return packed


def unpack(packed: "bytes | bytearray") -> "tuple[int, int, int, int, int | None]":
    """Samples, mean and highest jerk, still samples in a thousand, and mean gyro in counts."""
    counts, mean, peak, gyro = struct.unpack_from("<4H", packed)
    return (
        (counts >> 10) * _SAMPLES_PER_S,
        max(mean, _COARSE + (mean - _COARSE << 5)),
        max(peak, _COARSE + (peak - _COARSE << 5)),
        counts & 0x3FF,
        None if gyro == _NO_GYRO else gyro,
    )


class Rule:
    """Labels each epoch as it comes, and relabels earlier ones in `states`."""

    def __init__(self, limits: "Sequence[int]") -> None:
        self.limits = limits  # rest jerk, worn jerk, epochs for a bout, epochs for not_worn
        self.states = bytearray()
        self.in_bout = False
        # The run is the rest epochs so far and the lone active ones among or just after them.
        self._run = self._rests = self._quiet = 0

    def add(self, samples: int, jerk_mean: int, jerk_max: int) -> bool:
        """True when this epoch closed a bout."""
        rest_jerk, worn_jerk, bout_epochs, not_worn_epochs = self.limits
        states = self.states
        state = _NO_DATA if samples < _FEWEST_SAMPLES else int(jerk_mean >= rest_jerk)
        states.append(state)
        self._quiet = self._quiet + 1 if state != _NO_DATA and jerk_max <= worn_jerk else 0
        closed = self.in_bout
        if self._quiet >= not_worn_epochs:
            closed = self._take_off(bout_epochs) and closed
        elif not state:
            self._run += 1
            self._rests += 1
            if closed or self._rests >= bout_epochs:
                for back in range(1, 1 + min(2 if closed else self._run, len(states))):
                    states[-back] |= _IN_BOUT
                self.in_bout = True
            return False
        elif state == _ACTIVE and self._run and not states[-2] & _ACTIVE:
            self._run += 1
            return False
        self._run = self._rests = 0
        self.in_bout = False
        return closed

    def slide(self, packed: bytes, length_s: int) -> bool:
        """Like `add`, but `states` is a timeline of the last day: each state with its length."""
        if len(self.states) == TIMELINE_EPOCHS:
            self.states[:1] = b""
        closed = self.add(*unpack(packed)[:3])
        self.states[-1] |= min(max(length_s - SHORTEST_S, 0), 31) << 3
        return closed

    def _take_off(self, bout_epochs: int) -> bool:
        """Mark the quiet stretch not_worn. True if what led into it is still a bout."""
        states = self.states
        end = len(states)
        first = max(end - self._quiet, 0)
        while end > first:
            end -= 1
            if states[end] & _STATE_BITS == _NOT_WORN:
                return False
            states[end] = states[end] & ~_STATE_BITS | _NOT_WORN
        if end and states[end - 1] & _ACTIVE:
            end -= 1
            states[end] &= ~_IN_BOUT
        first, rests = end, 0
        while first and states[first - 1] & _IN_BOUT:
            first -= 1
            rests += not states[first] & _ACTIVE
            if rests >= bout_epochs:
                return True
        for index in range(first, end):
            states[index] &= ~_IN_BOUT
        return False
