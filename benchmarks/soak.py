"""Runs a virtual collar for simulated weeks under random faults: `make soak`."""

import argparse
import math
import sys
import tempfile
from collections import Counter, deque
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
# The injected faults that can cause a gap, by the reason that the collar gives for it.
CAUSES = {
    "the FIFO overflowed": ("overflow", "gc-pause", "flash-stall"),
    "the sensor lost power": ("brown-out",),
    "I2C error 19": ("nack",),
    "I2C error 116": ("timeout", "short-burst"),
    "no sensor answers at 0x68 or 0x69": ("nack", "timeout"),
}
SLACK_S = 1.5  # a gap's time is counted in frames, and a fault's by the clock


def soak(
    seconds: float, seed: int, show: Callable[[str], None], filesystem_mib: int = 2
) -> list[str]:
    """Returns what went wrong."""
    faults = [f"random={seed}", "clone-70", "tick-wrap"]
    with (
        tempfile.TemporaryDirectory() as folder,
        VirtualCollar(
            Path(folder), speed=math.inf, faults=faults, filesystem_mib=filesystem_mib
        ) as virtual,
    ):
        flash(virtual.port, FlashOptions())
        resets = len(virtual.supervisor.resets)
        with connect(virtual.port) as collar:
            problems, heaps, gaps = _follow(collar, seconds, show)
            status = collar.ask("status")
        if len(virtual.supervisor.resets) > resets:
            problems.append(f"the board was reset: {virtual.supervisor.resets[resets:]}")

    reasons = Counter(gap["reason"] for gap in gaps)
    show("; ".join(f"{count} gaps: {reason}" for reason, count in reasons.most_common()))
    problems += [
        f"no injected fault explains the gap at {gap['t']} s: {gap['reason']}"
        for gap in unexplained(gaps, virtual.supervisor.struck)
    ]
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


def unexplained(gaps: list[Message], struck: list[tuple[float, str]]) -> list[Message]:
    """The gaps in which no fault of a fitting kind struck. A fault explains one gap at most."""
    faults, found = deque(struck), []
    lag_s = 1.0  # of the frames behind the clock. It drifts, so each explained gap corrects it
    for gap in gaps:
        start_s = gap["t"] + lag_s
        end_s = start_s + gap["lost"] / 100
        causes = []
        while faults and faults[0][0] <= end_s + (0 if causes else SLACK_S):
            time_s, name = faults.popleft()
            if time_s >= start_s - SLACK_S and name in CAUSES.get(gap["reason"], ()):
                causes.append(time_s)
        if causes:
            lag_s += (causes[0] - (start_s + end_s) / 2) / 20
        else:
            found.append(gap)
    return found


def _follow(
    collar: Collar, seconds: float, show: Callable[[str], None]
) -> tuple[list[str], list[int], list[Message]]:
    """Check that each label follows from the last, or from a reported gap."""
    problems: list[str] = []
    heaps: list[int] = []
    gaps: list[Message] = []
    expected = None
    check_at = CHECK_EVERY_S
    for event in collar.events(timeout=60 + seconds / 100):
        if event["kind"] == "gap":
            gaps.append(event)
            expected = _centiseconds(event) + event["lost"] + 200
        elif event["kind"] == "label":
            if expected not in (None, _centiseconds(event)):
                problems.append(f"a label came at {event['t']} s, not at {expected / 100} s")
            expected = _centiseconds(event) + 100
            if event["t"] >= check_at:
                check_at += CHECK_EVERY_S
                free = collar.ask("status")["heap_free"]
                heaps += [-free] * (event["t"] > SETTLED_S)
                show(f"day {event['t'] / DAY_S:5.2f}: {free} bytes free, {len(gaps)} gaps")
            if event["t"] >= seconds:
                return problems, heaps, gaps
    return [*problems, "the labels stopped"], heaps, gaps


def _centiseconds(event: Message) -> int:
    return round(event["t"] * 100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=float, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--filesystem-mib", type=int, default=2)
    args = parser.parse_args()
    found = soak(
        args.days * DAY_S, args.seed, lambda line: print(line, flush=True), args.filesystem_mib
    )
    print(
        "\n".join(found[:20])
        or "no crash, a flat heap, every sample counted and every gap explained"
    )
    sys.exit(bool(found))
