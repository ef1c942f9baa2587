# The main loop: drain the FIFO, label each second, keep the diary, serve the console, rest.

import gc
import json
import sys
import time

from micropython import const

from collar import storage
from collar.clock import Uptime
from collar.features.motion import jerk_counts
from collar.frames import RATE_HZ
from collar.inference.pipeline import UNKNOWN, Pipeline
from collar.journal.diary import Diary
from collar.link import commands
from collar.link.protocol import Link
from collar.link.serial import Serial
from collar.power import Power
from collar.recording import has_files
from collar.sensor.sampler import Sampler

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from collar.crashes import Crashes
    from collar.link.protocol import Content, Transport
    from collar.recording.recorder import Recorder
    from collar.sensor.mpu6050 import Fifo

_BOARD_FILE = __file__.rpartition("/")[0] + "/board.json"
_CRASHES_PER_MODEL = const(2)
_FROZEN_AFTER_S = const(2)
_LATEST_JOB_US = const(20_000)  # no job starts later in a turn, since one may take 300 ms
# These run seldom, and the heap's budget has no room to keep them. So they are imported where they
# are used, and unloaded afterwards. None may have a kernel, since machine code is never freed.
_SELDOM_USED = (
    "collar.settings",
    "collar.features.declarations",
    "collar.features.jerk",
    "collar.inference.model_files",
    "collar.journal.codec",
    "collar.journal.commands",
    "collar.journal.hourly",
    "collar.journal.recall",
    "collar.recording.commands",
    "collar.sensor.mpu6050_setup",
)


class App:
    def __init__(self, crashes: "Crashes") -> None:
        from collar import settings
        from collar.inference import model_files

        self.uptime = Uptime()
        self.faults: dict[str, str] = {}
        self.longest_turn_us = self._busy_us = self.busy_last_second_us = 0
        self._crashes = crashes
        self._frozen_s = 0
        self._recorder: Recorder | None = None
        self._links: list[Any] = []
        # Each job takes one step that fits between two drains, and returns whether it had one.
        self.jobs: list[Callable[[], bool]] = [self._switch_gyro]
        self._next_job = 0
        self._was_busy = False

        self.add_link(Serial())
        self.report("firmware", crashes.reason)
        self.settings, settings_fault = settings.load()
        self.report("settings", settings_fault)
        self.radio: str | None = None  # "on" or "off", if it has started in this boot
        if storage.exists("/radio.json"):
            from collar.link.radio import start

            start(self, crashes)
        self.board = storage.load_json(_BOARD_FILE)
        self.power = Power(self.uptime, self.settings)
        self.diary = Diary(self.uptime, self.send, self.settings)
        self.jobs.append(self.diary.poll)

        self.model_files = model_files.in_order_of_trying()
        for _ in range(min(crashes.of_model // _CRASHES_PER_MODEL, len(self.model_files) - 1)):
            self._drop_model("the collar kept crashing with it")
        self._load_model()
        _unload_seldom_used()
        if has_files():
            from collar.recording.commands import resume

            resume(self, crashes.is_power_up)
        if storage.exists("/collar_hooks.mpy"):
            from collar.hooks import Hooks

            hooks = Hooks(self, crashes.count)
            self._links.append(hooks)
            self.jobs.append(hooks.poll)
        gc.collect()
        self.sampler = Sampler(self._start_sensor, self, self._wants_gyro())
        self.send("start", commands.hello(self))

    def turn(self) -> None:
        """Drain the FIFO, then take the jobs in rotation. Rest if none had anything to do."""
        started = time.ticks_us()
        self.uptime.update()
        self.sampler.drain()
        jobs, busy = self.jobs, False
        for _ in range(len(jobs)):
            if time.ticks_diff(time.ticks_us(), started) > _LATEST_JOB_US:
                busy = True
                break
            self._next_job = (self._next_job + 1) % len(jobs)
            busy |= jobs[self._next_job]()

        spent_us = time.ticks_diff(time.ticks_us(), started)
        self._busy_us = min(self._busy_us + spent_us, 1_000_000)
        self.longest_turn_us = max(self.longest_turn_us, spent_us)
        if not busy:
            if self._was_busy:
                _unload_seldom_used()
            self.power.rest(spent_us // 1000, self._was_busy)
        self._was_busy = busy

    def close(self) -> None:
        """Write what is still in memory to the flash."""
        try:
            self._restart_pipeline()
            if self._recorder:
                self._recorder.close()
            self.diary.close()
        except Exception as error:  # Ctrl-C must reach the REPL, whatever it cut into
            print("could not close:", repr(error))

    def send(self, kind: str, content: "Content") -> None:
        """Queue a line for every host."""
        for link in self._links:
            link.send(kind, content)

    def report(self, part: str, reason: str) -> None:
        """Keep each part's present fault for `hello`, and announce a new one."""
        if not reason:
            self.faults.pop(part, None)
        elif self.faults.get(part) != reason:
            self.faults[part] = reason
            self.send("fault", {"part": part, "reason": reason})

    def change_setting(self, key: str, value: object) -> None:
        """Store a setting and put it into effect. Raises ValueError for a bad one."""
        from collar import settings

        name = self.settings["name"]
        self.report("settings", settings.store(self.settings, key, value))
        new_dog = settings.is_other_dog(name, self.settings["name"])
        self.diary.configure(new_dog)
        self.power.configure()
        if key in ("standing", "rest_jerk") or new_dog:
            self._restart_pipeline()
            self._make_pipeline()

    def load_recorder(self) -> "Recorder":
        if not self._recorder:
            from collar.recording.recorder import Recorder  # its kernel takes executable RAM

            self._recorder = Recorder(self)
            self.jobs.append(self._recorder.poll)
        return self._recorder

    def on_second(self) -> None:
        sampler = self.sampler
        self.busy_last_second_us, self._busy_us = self._busy_us, 0
        if self._recorder:
            self._recorder.add(sampler, RATE_HZ)
        label = self._classify(sampler.second)
        motion = self._pipeline.windows.motion
        lasting = label and getattr(self._pipeline.labeller, "lasting_label", label)
        self.diary.add_second(motion, lasting, sampler.gyro)
        if label is not None:
            self.send_label(label)
            self.report_event()
        self._frozen_s = self._frozen_s + 1 if motion.frozen else 0
        frozen = self._frozen_s >= _FROZEN_AFTER_S
        self.report("sensor", "the sensor's readings are frozen" if frozen else "")

    def on_interruption(self, sound_frames: int, reason: str) -> None:
        self.report("sensor", reason)
        if self._recorder:
            if sound_frames:
                self._recorder.add(self.sampler, sound_frames)
            self._recorder.add_gap()
        self._restart_pipeline()
        self.diary.add_gap()

    def on_gap(self, lost: int, reason: str) -> None:
        self.report("sensor", "")
        self.send("gap", '"t":%s,"lost":%d,"reason":%s' % (self._t(), lost, json.dumps(reason)))

    def add_link(self, transport: "Transport") -> None:
        link = Link(transport, lambda name, request: commands.run(self, name, request))

        def serve() -> bool:
            talking = link.serve()
            if talking:
                self.power.stay_awake()
            return talking

        self._links.append(link)
        self.jobs += [serve, link.write_some]

    def is_recording(self) -> bool:
        return self._recorder is not None and self._recorder.is_active()

    def _start_sensor(self, gyro: bool) -> "Fifo":
        from collar.sensor.mpu6050_setup import open_bus, start

        return start(open_bus(self.board, self._crashes.suspect_bus), gyro)

    def _wants_gyro(self) -> bool:
        return self.is_recording() or self.model.NEEDS_GYRO or not self.power.may_stop_gyro

    def _switch_gyro(self) -> bool:
        sampler = self.sampler
        if not sampler.gyro:
            self.power.check_rate(sampler.rate_centihertz)
        if sampler.gyro == self._wants_gyro():
            return False
        sampler.restart("the gyro was switched", not sampler.gyro)
        return True

    def _classify(self, second: bytearray) -> "str | None":
        while True:
            self._crashes.mark_in_model()
            try:
                ended = self._pipeline.step(second)
            except Exception as error:
                self._drop_model(repr(error))
            else:
                self._crashes.mark_running()
                return self._pipeline.labeller.label if ended else None
            self._load_model()

    def send_label(self, label: str) -> None:
        confidence = _hundredths(self._pipeline.labeller.confidence)
        fields = '"t":%s,"label":%s,"confidence":%s'
        self.send("label", fields % (self._t(), json.dumps(label), confidence))

    def _restart_pipeline(self) -> None:
        self._pipeline.restart()
        self.report_event()

    def report_event(self) -> None:
        """Send and journal the event that has just ended, if one has."""
        found = self._pipeline.labeller
        if found.event:
            self.diary.add_event(found.event, found.start_ago, found.end_ago)
            start, end = self._t(found.start_ago), self._t(found.end_ago)
            label, confidence = json.dumps(found.event), _hundredths(found.event_confidence)
            fields = '"start":%s,"end":%s,"label":%s,"confidence":%s'
            self.send("event", fields % (start, end, label, confidence))

    def _t(self, frames_ago: int = 0) -> str:
        """Seconds since sampling began, counted in frames."""
        return _hundredths(self.sampler.delivered + self.sampler.lost - frames_ago)

    def _load_model(self) -> None:
        from collar.inference import model_files

        self.model: Any = None  # frees the old one's heap first
        self._pipeline: Any = None
        self._crashes.mark_in_model()
        while not self._pipeline:
            try:
                self.model = model_files.load(self.model_files[0])
                self._make_pipeline()
            except Exception as error:
                self._drop_model(repr(error))
        self._crashes.mark_running()
        self.diary.use_model(self.model.NAME, self.model_files[0], self.model.LABELS + (UNKNOWN,))

    def _make_pipeline(self) -> None:
        rest_jerk = jerk_counts(self.settings["rest_jerk"])
        self._pipeline = None  # the heap may have no room for two
        self._pipeline = Pipeline(self.model, self.settings["standing"], rest_jerk)

    def _drop_model(self, reason: str) -> None:
        if len(self.model_files) == 1:
            raise RuntimeError("the jerk rule failed: " + reason)
        self.model_files.pop(0)
        successor = "jerk" if len(self.model_files) == 1 else "the previous model"
        self.report("model", "fell back to %s, as a model failed: %s" % (successor, reason))


def _unload_seldom_used() -> None:
    """Whatever still uses one of them keeps it until it is done."""
    for name in _SELDOM_USED:
        if sys.modules.pop(name, None):
            package, _, module = name.rpartition(".")
            delattr(sys.modules[package], module)


def _hundredths(value: int) -> str:
    """As text, since the board's floats lose hundredths of a second after two days."""
    return "%d.%02d" % divmod(value, 100)
