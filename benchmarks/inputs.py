"""Large inputs for the benchmarks, all from simulated dogs."""

from collections.abc import Callable
from datetime import date, timedelta
from multiprocessing import Process
from pathlib import Path

from collarkit.activity.database import open_database, transaction
from collarkit.activity.simulated import simulate_days
from collarkit.recordings.simulated import BEHAVIOURS, simulate_dog
from collarkit.recordings.writer import RecordingWriter

DAY_S = 86400
DISTINCT_DAYS = 14


def built(path: Path, build: Callable[..., object], *arguments: object) -> Path:
    if not path.exists():
        print(f"building {path}", flush=True)
        # Apart, because a child's peak of memory starts at its parent's.
        builder = Process(target=build, args=(path, *arguments))
        builder.start()
        builder.join()
    return path


def build_hours(path: Path, hours: int) -> None:
    plan = [("lying", 2400), *((name, 200) for name in BEHAVIOURS)]
    with RecordingWriter(path) as writer:
        for hour in range(hours):
            dog = simulate_dog(hour, plan)
            writer.append(dog.times + 3600 * hour, dog.frames)


def build_year(path: Path) -> None:
    """Two simulated weeks, repeated for a year."""
    simulate_days(path, DISTINCT_DAYS, last=date.today() - timedelta(366 - DISTINCT_DAYS))
    with open_database(path) as database, transaction(database):
        (end_s,) = database.execute("SELECT max(end_s) FROM epochs").fetchone()
        for table in ("epochs", "behaviours"):
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            for days in range(DISTINCT_DAYS, 365, DISTINCT_DAYS):
                moved = ", ".join(columns).replace("end_s", f"end_s + {days * DAY_S}")
                first_s = end_s - DISTINCT_DAYS * DAY_S
                database.execute(
                    f"INSERT INTO {table} SELECT {moved} FROM {table} WHERE end_s BETWEEN ? AND ?",
                    (first_s + 1, min(end_s, first_s + (365 - days) * DAY_S)),
                )
