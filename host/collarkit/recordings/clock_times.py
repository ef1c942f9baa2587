"""Dates and times of day as seconds."""

import re
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

DAY_S = 86400
_STAMP = (
    r"^\s*(?:(?P<date>\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4})[ T,]+)?"
    r"(?P<hours>\d{1,2}):(?P<minutes>[0-5]?\d):(?P<seconds>[0-5]?\d(?:[.,]\d+)?)"
    r"\s*(?P<half>[AaPp][Mm])?\s*(?:Z|UTC|GMT)?\s*$"
)


class BadTime(ValueError):
    def __init__(self, row: int) -> None:
        self.row = row


class ClockTimes:
    """Converts one file's stamps, batch by batch and in order. Only their differences count."""

    def __init__(self) -> None:
        self._days: dict[str, int] = {}
        self._last = 0.0

    def seconds(self, stamps: pa.Array) -> NDArray[np.float64]:
        for kind in (pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
            with suppress(pa.ArrowInvalid):  # ISO 8601 is the usual form, and much the fastest.
                stamps[:1].cast(kind)
                return np.asarray(stamps.cast(kind).cast(pa.int64()).to_numpy() / 1e9)
        parts = pc.extract_regex(stamps, _STAMP)
        if parts.null_count:
            raise BadTime(pc.index(parts.is_null(), True).as_py())
        hours, minutes, seconds = (
            pc.replace_substring(parts.field(name), ",", ".").cast(pa.float64()).to_numpy()
            for name in ("hours", "minutes", "seconds")
        )
        half = pc.utf8_lower(parts.field("half"))
        morning, evening = (np.asarray(pc.equal(half, word)) for word in ("am", "pm"))
        hours = np.where(morning | evening, hours % 12 + 12 * evening, hours)
        times: NDArray[np.float64] = hours * 3600 + minutes * 60 + seconds
        dates = parts.field("date").dictionary_encode()
        if dates.dictionary.to_pylist() == [""]:
            times = np.unwrap(np.append(self._last or times[0], times), period=DAY_S)[1:]
            self._last = times[-1]
            return times
        codes = dates.indices.to_numpy()
        days = [self._day(text) for text in dates.dictionary.to_pylist()]
        if None in days:
            raise BadTime(int(np.argmax(codes == days.index(None))))
        return np.asarray(times + DAY_S * np.array(days)[codes])

    def _day(self, text: str) -> int | None:
        """Whether 1/2 and 2/2 are a day or a month apart is unsaid: the nearer is taken."""
        readings = _readings(text)
        if readings and text not in self._days:
            before = next(reversed(self._days), text)
            earlier = _readings(before)
            steps = [day - earlier[order] for order, day in readings.items() if order in earlier]
            if steps:
                start = self._days.get(before, min(readings.values()))
                self._days[text] = start + min(steps, key=lambda step: (step < 0, abs(step)))
        return self._days.get(text)


def _readings(text: str) -> dict[str, int]:
    """The days since 1970 that a date can mean, by the order of its parts."""
    readings = {}
    for order in ("ymd",) if re.match(r"\d{4}", text) else ("dmy", "mdy"):
        with suppress(ValueError):
            part = dict(zip(order, map(int, re.split("[-/.]", text)), strict=True))
            year = part["y"] + (2000 if part["y"] < 100 else 0)
            readings[order] = (date(year, part["m"], part["d"]) - date(1970, 1, 1)).days
    return readings
