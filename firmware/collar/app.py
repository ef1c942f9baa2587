# The main loop: drain the FIFO, label each second, keep the diary, serve the console, rest.

import gc
import json
import os
import sys
import time
from binascii import hexlify

import machine
from micropython import const

from collar import VERSION, models
from collar.clock import Uptime
from collar.console import Console
from collar.diary import Diary
from collar.frames import RATE_HZ
from collar.pipeline import Pipeline
from collar.power import Power
from collar.sampler import Sampler, open_bus
from collar.settings import DEFAULTS, Settings
from collar.storage import free_bytes, load_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from collar.console import Fields
    from collar.recorder import Recorder

BOARD_FILE = __file__.rpartition("/")[0] + "/board.json"
RECORDING_PLAN = "/recording.json"
_CRASHES_PER_MODEL = const(2)
_FROZEN_AFTER_S = const(2)


class App:
    def __init__(self, crashes: int, crash_reason: str) -> None:
        self.uptime = Uptime()
        self._console = Console()
        self._settings = Settings()
        self._board = load_json(BOARD_FILE)
        self._faults: dict[str, str] = {}
        self._frozen_s = 0
        self._longest_turn_us = self._busy_us = self._busy_last_second_us = 0
        self._recorder: Recorder | None = None
        self._report("firmware", crash_reason)
        self._report("settings", self._settings.fault)

        self._models = models.installed() + [models.JERK]
        for _ in range(min(crashes // _CRASHES_PER_MODEL, len(self._models) - 1)):
            self._drop_model("the collar kept crashing with it")
        self._load_model()
        self._diary = Diary(self.uptime, self._console, self._settings)
        self._power = Power(self.uptime, self._settings)
        self._console.commands = dict(
            self._diary.commands,
            hello=self._hello,
            status=self._status,
            config=self._config,
            record=self._record,
        )
        if RECORDING_PLAN[1:] in os.listdir("/"):
            self._load_recorder().resume()
        gc.collect()
        self._sampler = Sampler(lambda: open_bus(self._board), self, self._wants_gyro())
        self._console.send("start", self._hello({}))

    def turn(self) -> None:
        started = time.ticks_us()
        sampler, console = self._sampler, self._console
        self.uptime.update()
        sampler.drain()
        # Each of these may stall on the flash, so each starts with the FIFO nearly empty.
        if self._recorder and self._recorder.poll():
            sampler.drain()
        if console.read_commands():
            self._power.stay_awake()
            sampler.drain()
        self._diary.poll()
        if console.is_busy():
            sampler.drain()
        wrote = console.write_some()
        if not sampler.gyro:
            self._power.check_rate(sampler.rate_centihertz)
        if sampler.gyro != self._wants_gyro():
            sampler.gyro = not sampler.gyro
            sampler.restart("the gyro was switched")

        spent_us = time.ticks_diff(time.ticks_us(), started)
        self._busy_us = min(self._busy_us + spent_us, 1_000_000)
        self._longest_turn_us = max(self._longest_turn_us, spent_us)
        if not console.is_busy():
            self._power.rest(spent_us // 1000, wrote)

    def close(self) -> None:
        try:
            if self._recorder:
                self._recorder.close()
            self._diary.close()
        except Exception as error:  # Ctrl-C must reach the REPL, whatever it cut into
            print("could not close:", repr(error))

    def on_second(self) -> None:
        sampler = self._sampler
        self._busy_last_second_us, self._busy_us = self._busy_us, 0
        if self._recorder:
            self._recorder.add(sampler, RATE_HZ)
        label = self._classify(sampler.second)
        motion = self._pipeline.motion
        self._diary.add_second(motion, label, sampler.gyro)
        if label is not None:
            self._send_label(label)
        self._frozen_s = self._frozen_s + 1 if motion.frozen else 0
        frozen = self._frozen_s >= _FROZEN_AFTER_S
        self._report("sensor", "the sensor's readings are frozen" if frozen else "")

    def on_interruption(self, sound_frames: int, reason: str) -> None:
        self._report("sensor", reason)
        if self._recorder and sound_frames:
            self._recorder.add(self._sampler, sound_frames)
        if self._recorder:
            self._recorder.add_gap()
        self._pipeline.restart()
        self._diary.add_gap()

    def on_gap(self, lost: int, reason: str) -> None:
        self._report("sensor", "")
        fields = '"t":%s,"lost":%d,"reason":%s' % (self._position(), lost, json.dumps(reason))
        self._console.send("gap", fields)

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
        self._console.send("label", fields % (self._position(), json.dumps(label), confidence))

    def _position(self) -> str:
        return _hundredths(self._sampler.delivered + self._sampler.lost)

    def _load_model(self) -> None:
        self._model: Any = None  # frees the old one's heap first
        self._pipeline: Any = None
        while True:
            try:
                self._model = models.load(self._models[0])
                self._make_pipeline()
                return
            except Exception as error:
                self._drop_model(repr(error))

    def _make_pipeline(self) -> None:
        rest_jerk = round(self._settings["rest_jerk"] * 1024)
        self._pipeline = Pipeline(self._model, self._settings["standing"], rest_jerk)

    def _drop_model(self, reason: str) -> None:
        if len(self._models) == 1:
            raise RuntimeError("the jerk rule failed: " + reason)
        self._models.pop(0)
        successor = "jerk" if len(self._models) == 1 else "the previous model"
        self._report("model", "fell back to %s, as a model failed: %s" % (successor, reason))

    def _report(self, part: str, reason: str) -> None:
        """Keep each part's present fault for `hello`, and announce a new one."""
        if not reason:
            self._faults.pop(part, None)
        elif self._faults.get(part) != reason:
            self._faults[part] = reason
            self._console.send("fault", {"part": part, "reason": reason})

    def _wants_gyro(self) -> bool:
        recording = self._recorder is not None and self._recorder.is_active()
        return recording or self._model.NEEDS_GYRO or not self._power.may_stop_gyro

    def _load_recorder(self) -> "Recorder":
        if not self._recorder:
            from collar.recorder import Recorder  # takes heap that most boots never need

            self._recorder = Recorder(self._console, self.uptime, RECORDING_PLAN, self._report)
        return self._recorder

    def _hello(self, request: "Fields") -> "Fields":
        sensor = self._sampler.sensor
        return {
            "id": hexlify(machine.unique_id()).decode(),
            "boot": self.uptime.boot,
            "name": self._settings["name"],
            "firmware": VERSION,
            "micropython": "%d.%d.%d" % sys.implementation.version[:3],
            "board": self._board["name"],
            "sensor": sensor.name if sensor else None,
            "model": self._model.NAME,
            "model_file": self._models[0],
            "faults": self._faults,
        }

    def _status(self, request: "Fields") -> "Fields":
        sampler = self._sampler
        gc.collect()
        return dict(
            self._hello(request),
            uptime_s=self.uptime.seconds,
            samples=sampler.delivered,
            lost=sampler.lost,
            gaps=sampler.gaps,
            rate_hz=sampler.rate_centihertz / 100 or None,
            gyro=sampler.gyro,
            busy_us_per_s=self._busy_last_second_us,
            longest_loop_us=self._longest_turn_us,
            heap_used=gc.mem_alloc(),
            heap_free=gc.mem_free(),
            flash_free=free_bytes(),
        )

    def _config(self, request: "Fields") -> "Fields":
        key = request.get("key")
        if key is not None:
            self._settings.store(key, request["value"])
            self._report("settings", "")
            self._diary.configure()
            self._power.configure()
            if key in ("standing", "rest_jerk"):
                self._make_pipeline()
        return {"settings": {key: self._settings[key] for key in DEFAULTS}}

    def _record(self, request: "Fields") -> "Fields | Iterator[Fields]":
        return self._load_recorder().command(request)


def _hundredths(value: int) -> str:
    """As text, since the board's floats lose hundredths of a second after two days."""
    return "%d.%02d" % divmod(value, 100)
