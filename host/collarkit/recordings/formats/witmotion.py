"""WitMotion's phone app and Windows programs, whose logs may hold several sensors.

Checked against Gyroflow's telemetry-parser and other public parsers of all three layouts. The
host's time is taken, since the chip's is often empty or was never set.
"""

from collarkit.recordings.head import Head
from collarkit.recordings.layout import Layout
from collarkit.recordings.options import ReadOptions


def recognise(head: Head, options: ReadOptions) -> Layout | None:
    table = head.table_with("devicename|chiptime|address", "(?:a|acc|acceleration)xg")
    if not table or not table.has_acceleration:
        return None
    times = table.find("times?")
    return table.layout("WitMotion", {"t": times} if times else {})
