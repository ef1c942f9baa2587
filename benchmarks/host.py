"""Times the commands that work on files, each as a share of its target: `make bench-host`."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.inputs import build_hours, build_study, build_year, built
from tests.vehkaoja import write_vehkaoja


def measure(target_s: float, *arguments: object, runs: int = 1, memory: bool = True) -> None:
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
    figures = f"{min(times):6.2f} s, {min(times) / target_s:4.0%} of {target_s:3g} s"
    peak = f" {usage.ru_maxrss / 1024:6.0f} MB" if memory else ""
    print(f"{figures}{peak}  collar", *arguments, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the inputs, 1 GB, for the next run")
    parser.add_argument("--ten-days", action="store_true", help="5 GB more, to show the scaling")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(args.folder)

    measure(0.2, "--help", runs=5, memory=False)
    for hours in (1, 24, *[240] * args.ten_days):
        recording = built(Path(f"{hours}h.csv"), build_hours, hours)
        target_s, runs = 10 * max(hours / 24, 1), 1 if hours > 24 else 2
        measure(target_s, "predict", recording, "--model", "starter", runs=runs)
        measure(target_s, "sleep", recording, "--json", runs=runs)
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
