import json
from datetime import datetime, timedelta
from types import SimpleNamespace

from collar.features.motion import Motion
from collar.journal.sleep import STATES
from collar.settings import is_other_dog
from collarkit.activity.days import read_activity
from collarkit.activity.simulated import DeskCollar


def motion(mean, peak, frozen=False):
    """A second with this mean and highest jerk, in g/s."""
    return SimpleNamespace(
        frozen=frozen,
        samples=Motion().samples,
        jerk_count=20,
        jerk_sum=round(20 * 1024 * mean),
        jerk_max=round(1024 * peak),
        still_count=20,
        buzz=0,
        gyro_sum=20 * 41,
    )


ASLEEP, AWAKE, TABLE, FROZEN = (
    motion(0.07, 1),
    motion(5, 40),
    motion(0.04, 0.1),
    motion(0, 0, True),
)


class Bench(DeskCollar):
    """A desk collar that lives by the minute, and keeps what it sends."""

    def __init__(self, folder, collar_id="c0ffee", name="Rex"):
        self.events = []
        super().__init__(folder / collar_id, collar_id, name)

    def send(self, kind, fields):
        pieces = [json.dumps(fields)[1:-1]] if isinstance(fields, dict) else list(fields())
        assert kind != "sleep_hourly" or max(map(len, pieces)) < 300
        self.events.append(json.loads(f'{{"kind":"{kind}",{"".join(pieces)}}}'))

    def only_file(self):
        (path,) = self.folder.rglob("0*.*")
        return path

    def sent(self, kind):
        return [event for event in self.events if event["kind"] == kind]

    def spend(self, minutes, second, label="lying", sensor_rate=1):
        """`second` is None while the sensor is dead."""
        for _ in range(round(minutes * 60 * sensor_rate)):
            carry, self.uptime.ms = divmod(self.uptime.ms + round(1000 / sensor_rate), 1000)
            self.uptime.seconds += carry
            self.add_second(second, label)

    def tell_time(self, text, late_s=0):
        self.set_time(datetime.fromisoformat(text) + timedelta(seconds=late_s))

    def configure(self, **changes):
        new_dog = is_other_dog(self.settings["name"], changes.get("name", self.settings["name"]))
        self.settings.update(changes)
        self.diary.configure(new_dog)


def one_dog(database, **options):
    (activity,) = read_activity(database, **options)
    return activity


def minutes(day):
    """The states that a day has a record of."""
    counts = {state: round(day.hours[state] * 60) for state in STATES if state != "no_data"}
    return {state: count for state, count in counts.items() if count}


def as_written(cell):
    """A table's cell as its CSV file has it."""
    return "" if cell is None else str(cell).upper() if isinstance(cell, bool) else str(cell)
