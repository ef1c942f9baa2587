"""Times the reader on large generated files, beside the cost of parsing them whole with Arrow.

Run from the repository's root as `python -m benchmarks.loading FOLDER`. The files, about 1 GB,
stay in FOLDER for the next run.
"""

import os
import subprocess
import sys
import time
from multiprocessing import Process
from pathlib import Path

from collarkit.recordings.writer import write_recording
from collarkit.virtual.dog import BEHAVIOURS, simulate_dog
from tests.vehkaoja import write_vehkaoja

READER = "from collarkit.recordings.reader import read_recordings; read_recordings([path])"
ARROW = """
import zipfile, pyarrow.csv
for file in sorted(path.rglob("*.csv.gz")) if path.is_dir() else [path]:
    zipped = file.suffix == ".zip"
    pyarrow.csv.read_csv(zipfile.ZipFile(file).open("DogMoveData.csv") if zipped else file)
"""


def write_day(path: Path) -> None:
    write_recording(path, simulate_dog(1, [(name, 3600) for name in BEHAVIOURS * 4]))


def measure(code: str, path: Path) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak megabytes of a fresh process, imports included."""
    started = time.perf_counter()
    script = f"import sys, pathlib; path = pathlib.Path(sys.argv[1])\n{code}"
    process = subprocess.Popen([sys.executable, "-c", script, path])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"reading {path} failed")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    writers = {folder / "DogMoveData.zip": write_vehkaoja, folder / "day.csv": write_day}
    for path, write in writers.items():
        if not path.exists():
            # Children start with their parent's peak memory, so this one must stay small.
            process = Process(target=write, args=[path])
            process.start()
            process.join()
    real = [Path(data, "people")] if (data := os.environ.get("COLLAR_DATA")) else []
    for path in [*writers, *real]:
        seconds, cpu, peak = measure(READER, path)
        _, plain_cpu, plain_peak = measure(ARROW, path)
        print(
            f"{path.name:16} {seconds:5.1f} s, {cpu:5.1f} s of CPU, {peak:4.0f} MB; "
            f"{cpu / plain_cpu:.2f} of Arrow's CPU time, {peak / plain_peak:.2f} of its memory"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
