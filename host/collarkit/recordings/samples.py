"""One dog's run as its file has it, and the step from there to the collar's frames."""

from dataclasses import dataclass, field

import numpy as np
import soxr
from numpy.typing import NDArray

from collar.frames import RATE_HZ
from collarkit.recordings.recording import COUNTS_PER_UNIT, Recording, to_frames

# The last term lets in a rate that is on the limit but was measured just outside it.
_RATE_TOLERANCE_HZ = 0.05 * RATE_HZ + 0.01
_ROWS_AT_ONCE = 1 << 15


@dataclass(frozen=True, eq=False)
class Samples:
    """Like a `Recording`, but at the file's own rate and precision."""

    source: str
    dog: str
    """From the file's dog column, or "" without one."""
    run: str
    values: NDArray[np.floating]
    """Rows of ax, ay, az in g, followed by gx, gy, gz in deg/s if there is a gyro."""
    times: NDArray[np.float64]
    segments: tuple[slice, ...]
    rate_hz: float
    label_codes: NDArray[np.int16]
    label_names: tuple[str, ...]
    format: str
    units: dict[str, str | None]
    """The file's own units of "time", "acceleration" and "gyro"."""
    origin: dict[str, str] = field(default_factory=dict)
    """Its "collar_id" and the wall-clock time that it "started_at", if the file has them."""
    first_stamp_s: float = 0.0
    """Where `times` start on the file's own clock."""

    def __repr__(self) -> str:
        return f"<Samples: {len(self.times)} at {self.rate_hz:g} Hz, from {self.source}>"

    @property
    def has_gyro(self) -> bool:
        return bool(self.values.shape[1] > 3)

    @property
    def duration_s(self) -> float:
        """Gaps included, and up to the end of the last sample."""
        return float(self.times[-1]) + 1 / self.rate_hz


def to_recording(samples: Samples, dog: str) -> Recording:
    """Keep a rate near the collar's sample for sample, and resample any other."""
    if abs(samples.rate_hz - RATE_HZ) <= _RATE_TOLERANCE_HZ:
        frames, times, codes = _counts(samples.values), samples.times, samples.label_codes
        segments = samples.segments
    else:
        pieces = [_resample(samples, segment) for segment in samples.segments]
        frames, times, codes = (np.concatenate(part) for part in zip(*pieces, strict=True))
        segments = segments_from(np.cumsum([len(piece[0]) for piece in pieces]))
    return Recording(
        samples.source, dog, frames, times, segments, codes, samples.label_names, samples.has_gyro
    )


def segments_from(ends: NDArray[np.integer]) -> tuple[slice, ...]:
    stops = ends.tolist()
    return tuple(map(slice, [0, *stops], stops))


def _counts(values: NDArray[np.floating]) -> NDArray[np.int16]:
    frames = np.empty((len(values), len(COUNTS_PER_UNIT)), np.int16)
    padded = np.zeros((_ROWS_AT_ONCE, len(COUNTS_PER_UNIT)))
    for start in range(0, len(values), _ROWS_AT_ONCE):
        rows = values[start : start + _ROWS_AT_ONCE]
        padded[: len(rows), : rows.shape[1]] = rows
        frames[start : start + len(rows)] = to_frames(padded[: len(rows)])
    return frames


def _resample(
    samples: Samples, segment: slice
) -> tuple[NDArray[np.int16], NDArray[np.float64], NDArray[np.int16]]:
    values, times = samples.values[segment], samples.times[segment]
    count = len(values)
    step = samples.rate_hz / RATE_HZ
    positions = np.arange(max(1, round(count / step))) * step
    resampled = np.empty((len(positions), values.shape[1]), np.float32)
    for axis, signal in enumerate(values.T):
        # The filter sees zeros beyond the ends, which would make gravity ring there. So it is
        # given only the signal's departure from the line between its ends.
        line = np.linspace(signal[0], signal[-1], count, dtype=np.float32)
        rest = np.append(signal - line, np.zeros(int(step) + 1)).astype(np.float32)
        resampled[:, axis] = soxr.resample(rest, samples.rate_hz, RATE_HZ)[: len(positions)]
        resampled[:, axis] += np.interp(positions, [0, count - 1], signal[[0, -1]])
    edges = np.append(times, times[-1] + 1 / samples.rate_hz)
    new_times = np.interp(positions, np.arange(count + 1), edges)
    codes = samples.label_codes[segment][(positions + 1e-6).astype(np.intp)]
    return _counts(resampled), new_times, codes
