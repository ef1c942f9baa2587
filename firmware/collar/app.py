# The main loop: drain the FIFO, label each second, keep the diary, serve the console, rest.

import gc
import json
import os
import time

from micropython import const

from collar import settings, storage
from collar.clock import Uptime
from collar.frames import RATE_HZ
from collar.inference import model_files
from collar.inference.pipeline import Pipeline
from collar.journal.diary import Diary
from collar.link import commands
from collar.link.console import Console
from collar.power import Power
from collar.sensor import mpu6050
from collar.sensor.sampler import Sampler

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from collar.recording.recorder import Recorder

_BOARD_FILE = __file__.rpartition("/")[0] + "/board.json"
_RECORDING_PLAN = const("/recording.json")
_CRASHES_PER_MODEL = const(2)
_FROZEN_AFTER_S = const(2)


class App:
    def __init__(self, crashes: int, crash_reason: str, fresh: bool) -> None:
        """`fresh` is false when the boot follows a crash, or a visit by the host's tools."""
        self.uptime = Uptime()
        self.console = Console(self._obey)
        self.settings, settings_fault = settings.load()
        self.board = storage.load_json(_BOARD_FILE)
        self.faults: dict[str, str] = {}
        self._frozen_s = 0
        self.longest_turn_us = self._busy_us = self.busy_last_second_us = 0
        self._recorder: Recorder | None = None
        self.report("firmware", crash_reason)
        self.report("settings", settings_fault)

        self.model_files = model_files.in_order_of_trying()
        for _ in range(min(crashes // _CRASHES_PER_MODEL, len(self.model_files) - 1)):
            self._drop_model("the collar kept crashing with it")
        self._load_model()
        self.diary = Diary(self.uptime, self.console, self.settings)
        self.power = Power(self.uptime, self.settings)
        if _RECORDING_PLAN[1:] in os.listdir("/"):
            self.load_recorder().resume(fresh)
        gc.collect()
        self.sampler = Sampler(self._start_sensor, self, self._wants_gyro())
        self.console.send("start", commands.hello(self))

    def turn(self) -> None:
        started = time.ticks_us()
        sampler, console = self.sampler, self.console
        self.uptime.update()
        sampler.drain()
        # Each of these may stall on the flash, so each starts with the FIFO nearly empty.
        if self._recorder and self._recorder.poll():
            sampler.drain()
        if console.read_command() or console.is_replying():
            self.power.stay_awake()
            sampler.drain()
        self.diary.poll()
        if console.is_busy():
            sampler.drain()
        wrote = console.write_some()
        if not sampler.gyro:
            self.power.check_rate(sampler.rate_centihertz)
        if sampler.gyro != self._wants_gyro():
            sampler.restart("the gyro was switched", not sampler.gyro)

        spent_us = time.ticks_diff(time.ticks_us(), started)
        self._busy_us = min(self._busy_us + spent_us, 1_000_000)
        self.longest_turn_us = max(self.longest_turn_us, spent_us)
        if not console.is_busy():
            self.power.rest(spent_us // 1000, wrote)

    def close(self) -> None:
        try:
            if self._recorder:
                self._recorder.close()
            self.diary.close()
        except Exception as error:  # Ctrl-C must reach the REPL, whatever it cut into
            print("could not close:", repr(error))

    def on_second(self) -> None:
        sampler = self.sampler
        self.busy_last_second_us, self._busy_us = self._busy_us, 0
        if self._recorder:
            self._recorder.add(sampler, RATE_HZ)
        label = self._classify(sampler.second)
        motion = self._pipeline.motion
        self.diary.add_second(motion, label, sampler.gyro)
        if label is not None:
            self._send_label(label)
        self._frozen_s = self._frozen_s + 1 if motion.frozen else 0
        frozen = self._frozen_s >= _FROZEN_AFTER_S
        self.report("sensor", "the sensor's readings are frozen" if frozen else "")

    def on_interruption(self, sound_frames: int, reason: str) -> None:
        self.report("sensor", reason)
        if self._recorder and sound_frames:
            self._recorder.add(self.sampler, sound_frames)
        if self._recorder:
            self._recorder.add_gap()
        self._pipeline.restart()
        self.diary.add_gap()

    def on_gap(self, lost: int, reason: str) -> None:
        self.report("sensor", "")
        fields = '"t":%s,"lost":%d,"reason":%s' % (self._position(), lost, json.dumps(reason))
        self.console.send("gap", fields)

    def _start_sensor(self, gyro: bool) -> mpu6050.Fifo:
        return mpu6050.start(mpu6050.open_bus(self.board), gyro)

    def _obey(self, line: bytes) -> "Iterator[None]":
        return commands.answer(self, line)

    def _classify(self, second: bytearray) -> "str | None":
        while True:
            try:
                return self._pipeline.label if self._pipeline.step(second) else None
            except Exception as error:
                self._drop_model(repr(error))
            self._load_model()

    def _send_label(self, label: str) -> None:
        confidence = _hundredths(self._pipeline.confidence)
        fields = '"t":%s,"label":%s,"confidence":%s'
        self.console.send("label", fields % (self._position(), json.dumps(label), confidence))

    def _position(self) -> str:
        return _hundredths(self.sampler.delivered + self.sampler.lost)

    def _load_model(self) -> None:
        self.model: Any = None  # frees the old one's heap first
        self._pipeline: Any = None
        while True:
            try:
                self.model = model_files.load(self.model_files[0])
                self.make_pipeline()
                return
            except Exception as error:
                self._drop_model(repr(error))

    def make_pipeline(self) -> None:
        rest_jerk = round(self.settings["rest_jerk"] * 1024)
        self._pipeline = Pipeline(self.model, self.settings["standing"], rest_jerk)

    def _drop_model(self, reason: str) -> None:
        if len(self.model_files) == 1:
            raise RuntimeError("the jerk rule failed: " + reason)
        self.model_files.pop(0)
        successor = "jerk" if len(self.model_files) == 1 else "the previous model"
        self.report("model", "fell back to %s, as a model failed: %s" % (successor, reason))

    def report(self, part: str, reason: str) -> None:
        """Keep each part's present fault for `hello`, and announce a new one."""
        if not reason:
            self.faults.pop(part, None)
        elif self.faults.get(part) != reason:
            self.faults[part] = reason
            self.console.send("fault", {"part": part, "reason": reason})

    def _wants_gyro(self) -> bool:
        recording = self._recorder is not None and self._recorder.is_active()
        return recording or self.model.NEEDS_GYRO or not self.power.may_stop_gyro

    def load_recorder(self) -> "Recorder":
        if not self._recorder:
            from collar.recording.recorder import Recorder  # takes heap that most boots never need

            self._recorder = Recorder(self.console, self.uptime, _RECORDING_PLAN, self.report)
        return self._recorder


def _hundredths(value: int) -> str:
    """As text, since the board's floats lose hundredths of a second after two days."""
    return "%d.%02d" % divmod(value, 100)
