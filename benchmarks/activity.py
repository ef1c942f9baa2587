"""Times `collar report` on a year, and `collar sleep` and `collar sync` on a simulated day.

Run as `python benchmarks/activity.py FOLDER`; year.db, year.html and day.csv stay in FOLDER.
"""

import os
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from multiprocessing import Process
from pathlib import Path

from collarkit.activity.database import open_database, transaction
from collarkit.activity.simulated import simulate_days
from collarkit.device.install import FlashOptions, flash
from collarkit.recordings.writer import write_recording
from collarkit.virtual.collar import VirtualCollar
from collarkit.virtual.dog import BEHAVIOURS, simulate_dog

DAY_S = 86400
DISTINCT_DAYS = 14


def build_year(path: Path) -> None:
    """Two simulated weeks, repeated for a year."""
    path.unlink(missing_ok=True)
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


def build_day(path: Path) -> None:
    hour = [("lying", 2400), *((name, 200) for name in BEHAVIOURS)]
    write_recording(path, simulate_dog(1, hour * 24))


def measure_sync(folder: Path) -> None:
    """The virtual collar runs in real time, and charges for each byte at 115200 baud."""
    simulate_days(folder / "source.db")
    (folder / "journal").mkdir()
    with open_database(folder / "source.db") as database:
        for name, data in database.execute("SELECT name, data FROM journal_files"):
            (folder / "journal" / name).write_bytes(data)
    with VirtualCollar(folder / "collar", speed=100) as collar:
        copy = ["connect", collar.port, "cp", "-r", str(folder / "journal"), ":"]
        subprocess.run([sys.executable, "-m", "mpremote", *copy], check=True, capture_output=True)
        flash(collar.port, FlashOptions())
    with VirtualCollar(folder / "collar") as collar:
        measure("sync", "--port", collar.port, "--db", folder / "synced.db")


def measure(*arguments: object) -> None:
    started = time.perf_counter()
    command = [Path(sys.executable).with_name("collar"), *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = time.perf_counter() - started
    print(f"{seconds:5.1f} s {usage.ru_maxrss / 1024:5.0f} MB  collar", *arguments)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    for build, name in ((build_year, "year.db"), (build_day, "day.csv")):
        if not Path(name).exists():
            # Apart, or the commands would inherit the builder's peak of memory.
            builder = Process(target=build, args=(Path(name),))
            builder.start()
            builder.join()
    measure("report", "--db", "year.db", "-o", "year.html", "--csv", "tables")
    measure("sleep", "day.csv", "--json")
    measure("sleep", "day.csv", "--json", "--sweep")
    with tempfile.TemporaryDirectory() as scratch:
        measure_sync(Path(scratch))
