# Keeps the collar's own record: cuts time into epochs, journals them, and tells the console.

import binascii
import json
import os
import struct

from micropython import const

from collar.journal import sleep, summary
from collar.journal import store as journal

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from collar.clock import Uptime
    from collar.features.motion import Motion
    from collar.link.console import Console

_SILENT_MS = const(3000)  # a working sensor delivers a second well within this
_DAY_S = const(86400)
_WINDOW_BYTES = const(60 * 8)
_MOST_LABELS = const(36)
_MOST_RUNS = const(4)  # bounds a record, so that a flickering label cannot crowd out the days
_PICK_LABEL = const(64)


def limits(settings: "dict[str, Any]") -> "tuple[int, ...]":
    """What `sleep.Rule` needs of the settings."""
    return (
        round(settings["rest_jerk"] * sleep.JERK_UNIT),
        round(settings["worn_jerk"] * sleep.JERK_UNIT),
        settings["bout_minutes"],
        settings["not_worn_minutes"],
    )


class Diary:
    def __init__(
        self,
        uptime: "Uptime",
        console: "Console",
        settings: "dict[str, Any]",
        folder: str = "/journal",
    ) -> None:
        self._uptime = uptime
        self._console = console
        self._settings = settings
        token = binascii.hexlify(os.urandom(5)).decode()
        self._journal = journal.Journal(folder, token)
        # With its radio off an ESP32 is not truly random, but the journal's end never repeats.
        self._boot = "%s%x" % (token, self._journal.end)
        self._epoch = sleep.Epoch()
        self._rule = sleep.Rule(limits(settings))
        self._window = bytearray()
        self._labels: list[str | None] = [None] * _MOST_LABELS
        self._label_codes = bytearray(sleep.EPOCH_S)
        self._clock: tuple[int, int, int, int] | None = None
        # The epoch began at `_start_s`, and time is accounted for up to `_heard_s`.
        self._start_s = self._heard_s = uptime.seconds
        self._heard_ms = uptime.ms
        self._gap = self._started = self._described = self._tidy = False
        self._unwritten: list[bytes] = []
        self._dropped = 0
        self._recall: Iterator[sleep.Rule | None] | None = None
        self.commands = {
            "time": self._set_time,
            "journal": self._list,
            "journal_read": self._journal.read,
            "journal_synced": self._journal.mark_synced,
        }

    def configure(self) -> None:
        self._rule.limits = limits(self._settings)
        self._described = False

    def add_gap(self) -> None:
        self._gap = True

    def add_second(self, motion: "Motion", label: "str | None", has_gyro: bool) -> None:
        if not self._started:
            # The first epoch begins with the first frame, as it does in a recording.
            self._started = True
            self._epoch.clear()
            self._start_s = max(self._start_s, self._uptime.seconds - 1)
        elif self._gap:
            self._skip(1500)  # the second at hand, and a half to round the gap
        self._gap = False
        self._heard_s, self._heard_ms = self._uptime.seconds, self._uptime.ms
        labels = self._labels
        if motion.frozen:
            label = None
        if label not in labels and labels[-1] is None:
            labels[labels.index(None, 1)] = label
            self._described = False
        self._label_codes[self._epoch.seconds] = labels.index(label) if label in labels else 0
        if self._epoch.add(motion, has_gyro):
            self._end_epoch()

    def poll(self) -> None:
        """Does one thing to flash at most, since each can stall the board for an erase."""
        self._skip(_SILENT_MS)
        if self._tidy:
            self._tidy = False
            lost = self._journal.evict(False)
            if lost:
                self._console.send("journal_loss", {"reason": "not synced in time", "bytes": lost})
        elif self._unwritten:
            self._write()
        elif self._recall:
            rule = next(self._recall)
            if rule:
                self._recall = None
                if len(rule.states) > len(self._rule.states) and not self._dropped:
                    rule.limits = self._rule.limits
                    self._rule = rule

    def close(self) -> None:
        if self._epoch.seconds and self._heard_s > self._start_s:
            self._end_epoch()
        while self._unwritten:
            self._write()

    def _skip(self, within_ms: int) -> None:
        """Count lost seconds, until the account is within `within_ms` of the present."""
        uptime = self._uptime
        while (uptime.seconds - self._heard_s) * 1000 + uptime.ms - self._heard_ms >= within_ms:
            self._gap = True
            self._heard_s += 1
            self._label_codes[self._epoch.seconds] = 0
            if self._epoch.add(None, False):
                self._end_epoch()

    def _end_epoch(self) -> None:
        rule, start_s = self._rule, self._start_s
        end_s = self._start_s = max(self._heard_s, start_s + 1)
        kind, behaviours = _pack_behaviours(self._label_codes[: self._epoch.seconds])
        packed = self._epoch.take()
        times = struct.pack("<HB", end_s & 0xFFFF, min(end_s - start_s, 255))
        record = journal.frame(kind, times + packed + behaviours)
        self._unwritten.append(record)
        self._console.send("minute", {"context": self._context(), "data": journal.encode(record)})

        reason = "bout_closed" if rule.slide(packed, end_s - start_s) else None
        self._window.extend(packed)
        boot_unix_s, zone_s = None, 0
        if self._clock:
            boot_unix_s, zone_s = self._clock[1] - self._clock[0], self._clock[3] * 60
            if (boot_unix_s + zone_s + end_s) % _DAY_S < end_s - start_s:
                reason = "midnight"
        if reason or len(self._window) == _WINDOW_BYTES:
            event = summary.pieces(
                reason or "hourly",
                self._window,
                bytes(rule.states),
                end_s,
                rule.in_bout,
                boot_unix_s,
                zone_s,
            )
            self._console.send("sleep_hourly", event)
            self._window = bytearray()

    def _context(self) -> "dict[str, Any]":
        return {
            "version": journal.VERSION,
            "boot": self._boot,
            "uptime_s": self._heard_s,
            "clock": self._clock,
            "dog": self._settings["name"],
            "limits": self._rule.limits,
            "labels": [label for label in self._labels if label is not None],
            "dropped": self._dropped,
        }

    def _write(self) -> None:
        data = record = self._unwritten[0]
        if not (self._described and self._journal.fits(data)):
            data = journal.frame(journal.CONTEXT, json.dumps(self._context()).encode()) + data
        new_file = not self._journal.fits(data)
        self._described = self._journal.append(data)
        if self._described:
            self._tidy = new_file
        elif self._journal.evict(True) is not None:
            return  # there is room now, so the next poll tries again
        elif record:
            self._dropped += 1
            self._console.send(
                "journal_loss", {"reason": "flash is full", "minutes": self._dropped}
            )
        self._unwritten.pop(0)

    def _set_time(self, request: "dict[str, Any]") -> "dict[str, Any]":
        unix_s, ms, zone_min = int(request["unix_s"]), int(request["ms"]), int(request["zone_min"])
        # A host that has lost its own clock, and thinks it is 1970, dates nothing.
        if not (16 <= unix_s // 100_000_000 <= 40 and 0 <= ms < 1000 and abs(zone_min) < 1440):
            return {"set": False}
        now_s, old = self._uptime.seconds, self._clock
        if not old:
            self._recall = summary.recall(self._journal, self._boot, unix_s - now_s)
        # A reading that says nothing new is not worth a write, however often hosts connect.
        if not old or old[3] != zone_min or abs(unix_s - now_s - old[1] + old[0]) > 1:
            self._clock = (now_s, unix_s, ms - self._uptime.ms, zone_min)
            self._described = False
            self._unwritten.append(b"")
        return {"set": True}

    def _list(self, request: "dict[str, Any]") -> "dict[str, Any]":
        return {
            "context": self._context(),
            "files": self._journal.files(),
            "end": self._journal.end,
            "synced": self._journal.synced,
        }


def _pack_behaviours(codes: bytearray) -> "tuple[int, bytearray]":
    """A byte under 64 is the seconds of the current label, and moves on to the next label.

    A byte from 64 up picks a label. Label 0 is none, and label 1 is current at first.
    """
    runs: list[list[int]] = []
    for code in codes:
        if runs and runs[-1][0] == code:
            runs[-1][1] += 1
        elif len(runs) <= _MOST_RUNS:
            runs.append([code, 1])
    kind = journal.EPOCH
    if len(runs) > _MOST_RUNS:
        kind = journal.MIXED_EPOCH
        runs = [[code, 0] for code in range(1, max(codes) + 1)]
        for code in codes:
            if code:
                runs[code - 1][1] += 1
    packed, current = bytearray(), 1
    for code, seconds in runs:
        if seconds:
            if code != current:
                packed.append(_PICK_LABEL + code)
            packed.append(seconds)
            current = code + 1
    return kind, packed
