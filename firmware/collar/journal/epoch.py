# Adds seconds of movement up into an epoch's measures.

from micropython import const

from collar.features.motion import SAMPLES_PER_S

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collar.features.motion import Motion
    from collar.journal.codec import Epoch

EPOCH_S = const(60)


class EpochSums:
    """Sums sixty seconds, each of them 100 frames of the sensor or a second of silence."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.seconds = self._live_seconds = self._gyro_seconds = 0
        self.jerk_count = self.jerk_sum = self.jerk_max = self.still_count = self.gyro_sum = 0

    def add(self, motion: "Motion | None", has_gyro: bool) -> bool:
        """Count a second, which is None if it was lost. Returns True when the epoch is full."""
        self.seconds += 1
        if motion and not motion.frozen:
            self._live_seconds += 1
            self.jerk_count += motion.jerk_count
            self.jerk_sum += motion.jerk_sum
            self.jerk_max = max(self.jerk_max, motion.jerk_max)
            self.still_count += motion.still_count
            if has_gyro:
                self._gyro_seconds += 1
                self.gyro_sum += motion.gyro_sum
        return self.seconds == EPOCH_S

    def take(self, end_s: int, length_s: int) -> "Epoch":
        """The epoch's fields, as `codec.FIELDS` names them. The next epoch starts here."""
        samples = self._live_seconds * SAMPLES_PER_S
        gyro_samples = self._gyro_seconds * SAMPLES_PER_S
        epoch = {
            "end_s": end_s,
            "length_s": length_s,
            "n": samples,
            "jerk_mean": self.jerk_sum // (self.jerk_count or 1),
            "jerk_max": self.jerk_max,
            "still_permille": _mean(self.still_count * 1000, samples) or 0,
            "gyro_mean": _mean(self.gyro_sum, gyro_samples),
        }
        self.clear()
        return epoch


def _mean(total: int, count: int) -> "int | None":
    return (total + count // 2) // count if count else None
