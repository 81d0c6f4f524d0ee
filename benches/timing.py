"""What the benchmarks share: building, and running a command for its time and memory."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Cost:
    """What one process used, from its start to its exit."""

    cpu_s: float
    wall_s: float
    peak_mb: float


def output(command: Sequence[object], folder: Path) -> str:
    done = subprocess.run([str(word) for word in command], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def cost(command: Sequence[object], folder: Path, repeats: int) -> Cost:
    """The median of each figure. GNU time starts the command, since a child of Python inherits Python's peak memory."""
    runs = []
    for _ in range(repeats):
        start_s = time.perf_counter()
        output(["time", "--format=%U %S %M", "--output=cost.txt", *command], folder)
        wall_s = time.perf_counter() - start_s
        user_s, system_s, peak_kib = map(float, (folder / "cost.txt").read_text().split())
        runs.append((user_s + system_s, wall_s, peak_kib * 1024 / 1e6))
    return Cost(*(median(figures) for figures in zip(*runs)))


def build(profile: str, *targets: str) -> dict[str, Path]:
    """The executables of kinefold and any further targets, by their names."""
    command = ["cargo", "build", "--profile", profile, "--bins", *targets, "--message-format=json-render-diagnostics"]
    messages = [json.loads(line) for line in output(command, ROOT).splitlines()]
    return {line["target"]["name"]: Path(line["executable"]) for line in messages if line.get("executable")}
