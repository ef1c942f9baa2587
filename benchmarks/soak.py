"""Runs a virtual collar for simulated weeks under random faults: `make soak`."""

import argparse
import math
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from collarkit.device.client import Collar, Message, connect
from collarkit.device.install import FlashOptions, flash
from collarkit.virtual.collar import VirtualCollar

DAY_S = 86_400
CHECK_EVERY_S = DAY_S // 4
# The diary's timeline grows for 28 hours. The readings also catch lines that wait to be written.
SETTLED_S = 30 * 3600
MOST_HEAP_GROWTH = 1024


def soak(seconds: float, seed: int, show: Callable[[str], None]) -> list[str]:
    """Returns what went wrong."""
    faults = [f"random={seed}", "clone-70", "tick-wrap"]
    with (
        tempfile.TemporaryDirectory() as folder,
        VirtualCollar(Path(folder), speed=math.inf, faults=faults) as virtual,
    ):
        flash(virtual.port, FlashOptions())
        resets = len(virtual.supervisor.resets)
        with connect(virtual.port) as collar:
            problems, heaps, gaps = _follow(collar, seconds, show)
            status = collar.ask("status")
        if len(virtual.supervisor.resets) > resets:
            problems.append(f"the board was reset: {virtual.supervisor.resets[resets:]}")

    show("; ".join(f"{count} gaps: {reason}" for reason, count in gaps.most_common()))
    # The sensor samples at exactly 100 Hz, so uptime says how many samples there have been.
    # Up to three seconds are still on their way, and each gap's length is rounded to a sample.
    unaccounted = status["uptime_s"] * 100 - status["samples"] - status["lost"]
    show(f"{status['samples']} samples processed, {status['lost']} in gaps, {unaccounted} neither")
    if abs(unaccounted) > 300 + status["gaps"]:
        problems.append(f"{unaccounted} samples were neither processed nor in a gap")
    if not gaps:
        problems.append("no fault struck")
    half = len(heaps) // 2
    if half and min(heaps[half:]) - min(heaps[:half]) > MOST_HEAP_GROWTH:
        problems.append(f"the heap grew: {heaps}")
    return problems


def _follow(
    collar: Collar, seconds: float, show: Callable[[str], None]
) -> tuple[list[str], list[int], Counter[str]]:
    """Check that each label follows from the last, or from a reported gap."""
    problems: list[str] = []
    heaps: list[int] = []
    gaps: Counter[str] = Counter()
    expected = None
    check_at = CHECK_EVERY_S
    for event in collar.events(timeout=60 + seconds / 100):
        if event["kind"] == "gap":
            gaps[event["reason"]] += 1
            expected = _centiseconds(event) + event["lost"] + 200
        elif event["kind"] == "label":
            if expected not in (None, _centiseconds(event)):
                problems.append(f"a label came at {event['t']} s, not at {expected / 100} s")
            expected = _centiseconds(event) + 100
            if event["t"] >= check_at:
                check_at += CHECK_EVERY_S
                free = collar.ask("status")["heap_free"]
                heaps += [-free] * (event["t"] > SETTLED_S)
                show(f"day {event['t'] / DAY_S:5.2f}: {free} bytes free, {gaps.total()} gaps")
            if event["t"] >= seconds:
                return problems, heaps, gaps
    return [*problems, "the labels stopped"], heaps, gaps


def _centiseconds(event: Message) -> int:
    return round(event["t"] * 100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=float, default=14)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    found = soak(args.days * DAY_S, args.seed, lambda line: print(line, flush=True))
    print("\n".join(found[:20]) or "no crash, a flat heap, and every sample accounted for")
    sys.exit(bool(found))
