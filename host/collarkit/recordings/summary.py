"""What `collar inspect` says of recordings: their rate, units, faults and labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collarkit.recordings.cells import name_key
from collarkit.recordings.recording import COUNTS_PER_UNIT
from collarkit.recordings.samples import Samples

_ACCEL_RANGES_G = (2, 3, 4, 6, 8, 16)
_GYRO_RANGES_DPS = (250, 500, 1000, 2000)
_FROZEN_S = 1


@dataclass(frozen=True)
class Interval:
    t: float
    duration_s: float


@dataclass(frozen=True)
class Summary:
    source: str
    format: str
    units: dict[str, str | None]
    has_gyro: bool
    rate_hz: float
    samples: int
    duration_s: float
    mean_g: float
    clipped: int
    gap_times: list[Interval]
    frozen_times: list[Interval]
    labels: dict[str, float]
    collar_id: str | None
    started_at: str | None


def summarise(samples: Samples) -> Summary:
    times, period, accel = samples.times, 1 / samples.rate_hz, samples.values[:, :3]
    return Summary(
        source=samples.source,
        format=samples.format,
        units=samples.units,
        has_gyro=samples.has_gyro,
        rate_hz=samples.rate_hz,
        samples=len(times),
        duration_s=round(samples.duration_s, 3),
        mean_g=round(float(np.sqrt(np.einsum("ij,ij->i", accel, accel, dtype=float)).mean()), 4),
        clipped=int(_clipped(samples.values).sum()),
        gap_times=[
            _interval(times[before.stop - 1] + period, times[after.start])
            for before, after in pairwise(samples.segments)
        ],
        frozen_times=[_interval(times[a], times[b] + period) for a, b in _frozen(samples)],
        labels=label_seconds(samples),
        collar_id=samples.origin.get("collar_id"),
        started_at=samples.origin.get("started_at"),
    )


def label_seconds(samples: Samples) -> dict[str, float]:
    return {
        name: round(int(np.count_nonzero(samples.label_codes == code)) / samples.rate_hz, 3)
        for code, name in enumerate(samples.label_names)
    }


def overview(found: Sequence[tuple[str, Summary]]) -> dict[str, Any]:
    """The totals of several dogs' summaries, with each dog's labels and each summary."""
    summaries = [summary for _, summary in found]
    count = sum(summary.samples for summary in summaries)
    longest = max(summaries, key=lambda summary: summary.samples)
    spellings = {name_key(name): name for each in reversed(summaries) for name in each.labels}
    return {
        "format": longest.format,
        "units": longest.units,
        "has_gyro": all(summary.has_gyro for summary in summaries),
        "rate_hz": longest.rate_hz,
        "samples": count,
        "duration_s": round(sum(summary.duration_s for summary in summaries), 3),
        "gaps": sum(len(summary.gap_times) for summary in summaries),
        "mean_g": round(sum(each.mean_g * each.samples for each in summaries) / count, 4),
        "clipped": sum(summary.clipped for summary in summaries),
        "frozen": sum(len(summary.frozen_times) for summary in summaries),
        "labels": _total(summaries, spellings),
        "dogs": {
            dog: _total((summary for name, summary in found if name == dog), spellings)
            for dog in dict(found)
        },
        "recordings": [{"dog": dog} | asdict(summary) for dog, summary in found],
    }


def _total(summaries: Iterable[Summary], spellings: dict[str, str]) -> dict[str, float]:
    total: Counter[str] = Counter()
    for summary in summaries:
        total.update({spellings[name_key(name)]: time for name, time in summary.labels.items()})
    return {name: round(total[name], 3) for name in sorted(total, key=str.casefold)}


def _interval(start: float, end: float) -> Interval:
    return Interval(round(float(start), 3), round(float(end - start), 3))


def _clipped(values: NDArray[np.floating]) -> NDArray[np.bool]:
    """The samples at the end of the collar's range, or piled up at the end of a smaller one."""
    clipped = np.zeros(len(values), bool)
    for axis, signal in enumerate(values.T):
        ranges = np.array(_ACCEL_RANGES_G if axis < 3 else _GYRO_RANGES_DPS)
        full_scale = 32766.5 / COUNTS_PER_UNIT[axis]
        for extreme in (signal.min(), signal.max()):
            if abs(extreme) > full_scale:
                clipped |= np.abs(signal) > full_scale
            elif (np.abs(abs(extreme) / ranges - 1) < 0.03).any():
                at_extreme = signal == extreme
                clipped |= at_extreme & (at_extreme.sum() > 2)
    return clipped


def _frozen(samples: Samples) -> list[list[int]]:
    """The first and last row of each stretch of one acceleration: a live sensor has noise."""
    same = np.ones(len(samples.times) - 1, bool)
    for signal in samples.values.T[:3]:
        same &= signal[1:] == signal[:-1]
    edges = np.flatnonzero(np.diff(same, prepend=False, append=False)).reshape(-1, 2)
    long = edges[:, 1] - edges[:, 0] + 1 >= round(_FROZEN_S * samples.rate_hz)
    return list(edges[long].tolist())
