#!/usr/bin/env python3
"""Measures the speed and memory of training and tracking, beside OpenSense. docs/speed.md gives the method."""

import argparse
import csv
import json
import sys
import tempfile
from pathlib import Path
from statistics import mean, median, quantiles

from timing import ROOT, build, cost, output

METHODS = ("full", "paper")
PERSON = "bk"
COPIES = 10


def write_studies(hdm05: Path, folder: Path) -> None:
    """Every third take of each movement is tracked, and the others train."""
    takes = sorted(hdm05.glob(f"HDM_{PERSON}_*.amc"))
    if not takes:
        sys.exit(f"{hdm05} has no takes of actor {PERSON}; see docs/speed.md for --data")
    movements: dict[str, list[Path]] = {}
    for take in takes:
        movements.setdefault(take.name.split("_")[2], []).append(take)
    tracked = [take for own in movements.values() for take in own[2::3]]
    taught = [take for take in takes if take not in tracked]
    print(f"{len(movements)} activities; {len(taught)} takes train and {len(tracked)} are tracked", file=sys.stderr)
    for name, chosen, copies in (("tracked", tracked, 1), ("small", taught, 1), ("large", taught, COPIES)):
        with (folder / f"{name}.csv").open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["activity", "person", "motion", "skeleton", "rate_hz"])
            for copy in range(copies):
                # Each copy has its own files, pace and sensor noise, so that it is new work for the trainer.
                rate_hz = 120 + 2 * (copy - copies // 2)
                for take in chosen:
                    own = folder / f"{name}-{copy}-{take.name}"
                    own.write_bytes(take.read_bytes())
                    table.writerow([take.name.split("_")[2], PERSON, own.name, hdm05 / f"HDM_{PERSON}.asf", rate_hz])


def measure(method: str, programs: dict[str, Path], folder: Path, repeats: int, opensense_s: float) -> dict[str, str]:
    """One column of the table."""
    kinefold = programs["kinefold"]
    training, passes_us = [], []
    for size in ("small", "large"):
        model = f"{size}.kfm"
        training.append(
            cost([kinefold, "train", f"{size}.csv", "--method", method, "--output", model], folder, repeats)
        )
        lines = output([programs["frames"], "steps", model, "session.csv"], folder).splitlines()
        passes_us.append([json.loads(line) for line in lines])
    small, large = training
    steps_us, large_steps_us = ([min(times) for times in zip(*passes)] for passes in passes_us)
    track = cost(
        [kinefold, "track", "--model", "small.kfm", "--input", "session.csv", "--output", "pose.csv"], folder, repeats
    )
    with (folder / "pose.csv").open() as poses:
        frames = sum(1 for _ in poses) - 1
    if frames != len(steps_us):
        sys.exit(f"track wrote {frames} rows for {len(steps_us)} frames")
    frame_s, quarter = track.cpu_s / frames, frames // 4

    def tail(times_us: list[float]) -> float:
        return quantiles(times_us, n=1000)[-1] / median(times_us)

    return {
        "OpenSense, CPU a frame": f"{opensense_s * 1e3:.1f} ms",
        "`track` from file to file, CPU a frame": f"{frame_s * 1e6:.0f} µs",
        "Times faster than OpenSense": f"{opensense_s / frame_s:.0f}",
        "`track`, peak memory": f"{track.peak_mb:.0f} MB",
        "Median step": f"{median(steps_us):.0f} µs",
        "Slowest step in a thousand, over the median": f"{tail(steps_us):.2f}",
        "The same in a single pass, pauses included": f"{median(map(tail, passes_us[0])):.2f}",
        "Step in the last quarter, over the first": f"{mean(steps_us[-quarter:]) / mean(steps_us[:quarter]):.2f}",
        "Step with ten times the training, over the usual": f"{mean(large_steps_us) / mean(steps_us):.2f}",
        "`train`, elapsed": f"{small.wall_s:.2f} s",
        "`train`, CPU": f"{small.cpu_s:.2f} s",
        "`train`, peak memory": f"{small.peak_mb:.0f} MB",
        "Ten times the frames, CPU over the usual": f"{large.cpu_s / small.cpu_s:.1f}",
        "Ten times the frames, memory over the usual": f"{large.peak_mb / small.peak_mb:.1f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument(
        "--data", type=Path, default=ROOT.parent / "shared/data/motion", help="holds hdm05/ and opensense-walk/"
    )
    parser.add_argument("--profile", default="release", help="the Cargo profile to build")
    parser.add_argument(
        "--binary", type=Path, help="a kinefold to run in place of the one built; steps are timed in this checkout"
    )
    parser.add_argument("--frames", type=int, default=36_000, help="the session's length, at 60 Hz")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each command")
    arguments = parser.parse_args()
    if arguments.frames < 1000 or arguments.repeats < 1:
        parser.error("--frames must be at least 1000, and --repeats at least 1")
    data = arguments.data.resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_studies(data / "hdm05", folder)
        programs = build(arguments.profile, "--bench", "frames")
        if arguments.binary:
            programs["kinefold"] = arguments.binary.resolve()
        output([programs["frames"], "session", "tracked.csv", arguments.frames, "session.csv"], folder)
        opensense = output([sys.executable, ROOT / "benches/opensense.py", data / "opensense-walk"], folder)
        opensense_s = float(opensense.split()[-1])
        columns = [measure(method, programs, folder, arguments.repeats, opensense_s) for method in METHODS]
    print("| Measure | Default | `--method paper` |\n|---|---|---|")
    for row in columns[0]:
        print(f"| {row} | {' | '.join(column[row] for column in columns)} |")


if __name__ == "__main__":
    main()
