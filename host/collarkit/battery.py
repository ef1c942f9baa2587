"""A lithium-polymer cell's charge, estimated from its voltage."""

from itertools import pairwise

# A typical curve at a light load, which ends where a collar stops. Cells differ by ten points.
_CURVE = ((3300, 0), (3600, 5), (3700, 15), (3800, 40), (3900, 65), (4000, 80), (4200, 100))


def charge_percent(millivolts: int) -> int:
    """Return the charge, to the nearest 5%. A cell that is being charged reads too high."""
    percent = 0.0
    for (low_mv, low), (high_mv, high) in pairwise(_CURVE):
        percent += (high - low) * min(max((millivolts - low_mv) / (high_mv - low_mv), 0), 1)
    return round(percent / 5) * 5
