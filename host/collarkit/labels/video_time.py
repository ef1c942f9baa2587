"""A time in a video, as people type it. The command line's parser uses this, so it is light."""

import re

_MAX_SECONDS = 10**8
_TIME = re.compile(
    r"(-?)(?:(?:(\d{1,4}):)?(\d{1,4}):(?=[0-5]?\d(?!\d)))?(\d*\.?\d*(?:[eE][+-]?\d+)?)", re.ASCII
)


def parse_time(text: str) -> float:
    """Seconds from 83.5, 1:23.5 or 0:01:23.5. Raises ValueError for anything else."""
    parts = _TIME.fullmatch(text.strip()[:100].removeprefix("+"))
    if parts:
        sign, hours, minutes, seconds = parts.groups(default="0")
        total = int(hours) * 3600 + int(minutes) * 60 + float(seconds)
        if total < _MAX_SECONDS:
            return -total if sign else total
    raise ValueError(f"{text} is not a time")
