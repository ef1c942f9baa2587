# The `sleep_hourly` event, in pieces small enough to write between FIFO drains,
# and the recall of the day so far after a restart.

import json
import time

from micropython import const

from collar.journal.sleep import LONGEST_HOLE_S, SHORTEST_S, STATES, TIMELINE_EPOCHS, Rule, unpack
from collar.journal.store import CONTEXT, VERSION, frame

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Iterator

    from collar.journal.store import Journal

_DAY_S = const(86400)
_IN_BOUT = const(2)
_RESTLESS = const(3)
_RECALLED_FILES = const(3)  # two full ones hold a day
_RECORDS_PER_STEP = const(48)


def features(packed: "bytes | bytearray") -> str:
    """An epoch's published features, as the members of a JSON object."""
    samples, mean, peak, still, gyro = unpack(packed)
    if not samples:
        return '"n":0,"jerk_mean":null,"jerk_max":null,"still_pct":null,"gyro_mean":null'
    return '"n":%d,"jerk_mean":%.3f,"jerk_max":%.3f,"still_pct":%.1f,"gyro_mean":%s' % (
        samples,
        mean / 1024,
        peak / 1024,
        still / 10,
        "null" if gyro is None else "%.2f" % (gyro / 16.4),
    )


def _iso(boot_unix_s: "int | None", uptime_s: int) -> str:
    if boot_unix_s is None:
        return "null"
    epoch_s = 946684800 if time.gmtime(0)[0] == 2000 else 0
    return '"%04d-%02d-%02dT%02d:%02d:%02dZ"' % time.gmtime(boot_unix_s + uptime_s - epoch_s)[:6]


def pieces(
    reason: str,
    window: bytearray,
    timeline: bytes,
    end_s: int,
    in_bout: bool,
    boot_unix_s: "int | None",
    zone_s: int,
) -> "Iterator[str]":
    """`window` holds the features of the last epochs of `timeline`, which ends at `end_s`."""
    last_s = end_s - SHORTEST_S - (timeline[-1] >> 3)
    day_s = last_s - (last_s + zone_s + (boot_unix_s or 0)) % _DAY_S
    day = _iso(boot_unix_s, day_s + zone_s)
    yield '"algo":"actigraphy-jerk-v1","epoch_s":60,"day_local":%s,"flush_reason":"%s",' % (
        day if boot_unix_s is None else day[:11] + '"',
        reason,
    )
    lead = '"window_epochs":['
    first = len(timeline) - len(window) // 8
    now_s = end_s - sum([SHORTEST_S + (entry >> 3) for entry in timeline[first:]])
    for index, entry in enumerate(timeline[first:]):
        yield '%s{"t":%s,"state":"%s",%s}' % (
            lead,
            "null" if boot_unix_s is None else (boot_unix_s + now_s) * 1000,
            STATES[entry & 7],
            features(window[index * 8 : index * 8 + 8]),
        )
        lead = ","
        now_s += SHORTEST_S + (entry >> 3)

    yield '],"day_summary":{"sleep_bouts":['
    for entry in timeline:
        now_s -= SHORTEST_S + (entry >> 3)
    since_s = max(now_s, day_s)
    seconds = [0] * len(STATES)
    lead = ""
    start_s = epochs = restless = longest = 0
    for index, entry in enumerate(timeline):
        length_s = SHORTEST_S + (entry >> 3)
        if now_s >= day_s:
            seconds[entry & 7] += length_s
        if entry & _IN_BOUT:
            if not epochs:
                start_s = now_s
            epochs += 1
            restless += entry & 7 == _RESTLESS
        now_s += length_s
        left = len(timeline) - 1 - index
        if epochs and not (left and timeline[index + 1] & _IN_BOUT):
            if now_s - length_s >= day_s:
                minutes = (now_s - start_s + 30) // 60
                longest = max(longest, minutes)
                yield '%s{"start":%s,"end":%s,"duration_min":%d,"restless_min":%d,"open":%s}' % (
                    lead,
                    _iso(boot_unix_s, start_s),
                    _iso(boot_unix_s, now_s),
                    minutes,
                    restless,
                    "true" if in_bout and left < 2 else "false",
                )
                lead = ","
            epochs = restless = 0
    _, active_s, sleep_s, restless_s, no_data_s, not_worn_s = seconds
    yield (
        '],"since":%s,"imu_coverage_hours":%.2f,"sleep_like_hours":%.2f,"active_hours":%.2f,'
        '"not_worn_hours":%.2f,"longest_bout_min":%d,"restlessness_per_sleep_hour":%.2f}'
    ) % (
        _iso(boot_unix_s, since_s),
        (sum(seconds) - no_data_s) / 3600,
        sleep_s / 3600,
        active_s / 3600,
        not_worn_s / 3600,
        longest,
        restless_s * 60 / (sleep_s or 1),
    )


def recall(journal: "Journal", boot: str, boot_unix_s: int) -> "Iterator[Rule | None]":
    """Yields None after each little step, then the rule as it would be without the restarts."""
    rule = Rule(())
    for step, _ in enumerate(_replay(journal, rule, {boot: boot_unix_s})):
        if not step % _RECORDS_PER_STEP:
            yield None
    yield rule


def _replay(journal: "Journal", rule: Rule, boots: "dict[str, int]") -> "Iterator[None]":
    """`boots` has the Unix time at which each began. Those that never knew it are a hole."""
    for kind, payload in _records(journal):
        yield None
        if kind == CONTEXT:
            context = json.loads(payload)
            if context["version"] == VERSION and context["clock"]:
                boots[context["boot"]] = context["clock"][1] - context["clock"][0]
    boot_unix_s, end_s, end_unix_s = None, 0, 0
    for kind, payload in _records(journal):
        yield None
        if kind == CONTEXT:
            context = json.loads(payload)
            boot_unix_s = boots.get(context.get("boot"))
        if not boot_unix_s:
            continue
        if kind == CONTEXT:
            rule.limits, end_s = context["limits"], context["uptime_s"]
            start_s = max(end_s - 60, 0)  # of the epoch that was under way
        else:
            end_s += (payload[0] + (payload[1] << 8) - end_s + 0x8000) % 0x10000 - 0x8000
            start_s = end_s - payload[2]
        hole_s = boot_unix_s + start_s - end_unix_s
        if hole_s > LONGEST_HOLE_S and rule.states:
            for _ in range(min((hole_s + 30) // 60, TIMELINE_EPOCHS)):
                rule.slide(bytes(8), 60)
                yield None
        end_unix_s = boot_unix_s + start_s
        if kind != CONTEXT:
            rule.slide(payload[3:], payload[2])
            end_unix_s += payload[2]


def _records(journal: "Journal") -> "Iterator[tuple[int, bytes]]":
    """The last day's, up to those added meanwhile. Unlike the host, it gives up a damaged file."""
    position = 0
    while position < journal.end:
        names = journal.files()[-_RECALLED_FILES:]
        starts = [int(name[:10]) for name in names] + [journal.end]
        for index, name in enumerate(names):
            position = max(position, starts[index])
            try:
                with open(journal.path(name), "rb") as file:
                    file.seek(position - starts[index])
                    while position < starts[index + 1]:
                        head = file.read(2)
                        kind, size = divmod(int.from_bytes(head, "little"), 1 << 13)
                        rest = file.read(min(size, 2048) + 2)
                        if frame(kind, rest[:-2]) != head + rest:
                            break
                        position += size + 4
                        yield kind, rest[:-2]
            except OSError:
                pass
        position = starts[-1]
