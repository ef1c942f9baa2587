"""Times the commands that work on files, each as a share of its target: `make bench-host`."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.inputs import build_hours, build_study, build_year, built
from tests.vehkaoja import write_vehkaoja

_MOST_MB = 1000
_MOST_SHARE_OF_LOADTXT = 0.25
_LOADTXT = """
import sys, time, numpy
started = time.perf_counter()
numpy.loadtxt(sys.argv[1], delimiter=",", skiprows=1, usecols=range(7))
print(time.perf_counter() - started)
"""


class Measured(NamedTuple):
    seconds: float
    peak_mb: float


def measure(
    target_s: float | None, *arguments: object, runs: int = 1, memory: bool = True
) -> Measured:
    """The quickest of the runs, each a fresh process."""
    command = [Path(sys.executable).with_name("collar"), *map(str, arguments)]
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - started)
        if status:
            raise SystemExit(f"collar {' '.join(map(str, arguments))} failed")
    result = Measured(min(times), usage.ru_maxrss / 1024)
    share = f", {result.seconds / target_s:4.0%} of {target_s:3g} s" if target_s else ""
    peak = f" {result.peak_mb:6.0f} MB" if memory else ""
    print(f"{result.seconds:6.2f} s{share:15}{peak}  collar", *arguments, flush=True)
    return result


def measure_recordings(days: int) -> None:
    """The commands that take one recording, on an hour, a day and `days` days."""
    peak_mb = 0.0
    for hours in (1, 24, 24 * days):
        recording = built(Path(f"{hours}h.csv"), build_hours, hours)
        target_s, runs = 10 * max(hours / 24, 1), 1 if hours > 24 else 2
        # It comes just before `predict`, so that both find the machine equally busy.
        loadtxt_s = _loadtxt_s(Path("24h.csv")) if hours > 24 else 0
        predict = measure(target_s, "predict", recording, "--model", "starter", runs=runs)
        others = [
            measure(target_s, "sleep", recording, "--json", runs=runs),
            measure(None, "inspect", recording, runs=runs),
            measure(None, "convert", recording, "-o", "converted.csv", "--force"),
        ]
        Path("converted.csv").unlink()
        peak_mb = max(peak_mb, *(each.peak_mb for each in (predict, *others)))
    print(f"The highest peak of memory is {peak_mb:.0f} MB (target {_MOST_MB} MB).")
    print(
        f"Each of {days} days takes `predict` {predict.seconds / days / loadtxt_s:.2f} of the "
        f"{loadtxt_s:.1f} s that a day takes numpy.loadtxt (target {_MOST_SHARE_OF_LOADTXT}).",
        flush=True,
    )


def _loadtxt_s(path: Path) -> float:
    return float(subprocess.check_output([sys.executable, "-c", _LOADTXT, path]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the inputs, 8 GB, for the next run")
    parser.add_argument(
        "--days", type=int, choices=range(2, 101), default=14, metavar="N", help="of the long file"
    )
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(args.folder)

    measure(0.2, "--help", runs=5, memory=False)
    measure_recordings(args.days)
    year, study = built(Path("bouts-year.db"), build_year), built(Path("study.db"), build_study)
    measure(5, "report", "--db", year, "-o", "year.html", runs=2)
    of_study = ("report", "--db", study, "--deployments", "study.csv", "-o", "study.html")
    measure(10, *of_study, runs=2)
    measure(10, *of_study, "--csv", "study", runs=2)
    if data := os.environ.get("COLLAR_DATA"):
        measure(20, "train", Path(data, "people"), "-o", "people", runs=2)
        four_labels = ("--behaviours", "grazing,resting,standing,walking")
        measure(20, "compare", Path(data, "cows"), *four_labels)
    dogs = built(Path("DogMoveData.zip"), write_vehkaoja)
    measure(20, "inspect", dogs)
    measure(60, "train", dogs, "-o", "dogs")


if __name__ == "__main__":
    main()
