"""Simulated inputs of any size, for benches/commands.py."""

import csv
import shutil
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.ndimage import affine_transform, gaussian_filter, map_coordinates, shift


def study(folder: Path, takes: int) -> None:
    """Rows of the demo's study in turn, each with files of its own."""
    with (folder.parent / "example/study.csv").open() as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["activity"])
    lines = ["activity,person,motion,sensors"]
    for number in range(takes):
        row = rows[number % len(rows)]
        names = [f"{number}-{row[column]}" for column in ("motion", "sensors")]
        for name, column in zip(names, ("motion", "sensors")):
            shutil.copy(folder.parent / "example" / row[column], folder / name)
        lines.append(",".join([row["activity"], f"{row['person']}_{number // len(rows)}", *names]))
    (folder / "study.csv").write_text("\n".join(lines))


def sensors(folder: Path, minutes: float) -> None:
    """The demo's performance over and over, at 50 Hz."""
    header, *rows = (folder.parent / "example/simulated_performance.csv").read_text().splitlines()
    frames = [[row.partition(",")[2] for row in rows[at : at + 6]] for at in range(0, len(rows), 12)]
    with (folder / "sensors.csv").open("w") as file:
        print(header, file=file)
        for tick in range(round(minutes * 3000)):
            file.writelines(f"{tick / 50:.2f},{row}\n" for row in frames[tick % len(frames)])


def motion(folder: Path, minutes: float) -> None:
    """The same as a BVH file, at its own 100 Hz."""
    head, _, rest = (folder.parent / "example/simulated_performance.bvh").read_text().partition("Frames:")
    _, step, *rows = rest.splitlines()
    count = round(minutes * 6000)
    with (folder / "motion.bvh").open("w") as file:
        file.write(f"{head}Frames: {count}\n{step}\n")
        file.writelines(rows[at % len(rows)] + "\n" for at in range(count))


def points(count: int, random: Generator) -> np.ndarray:
    """A twisted band in twelve dimensions."""
    along, across = random.random((2, count, 1))
    phases = 5 * along * random.normal(size=12) + 2 * across * along * random.normal(size=12) + across
    return np.sin(phases) + random.normal(0, 0.01, (count, 12))


def texture(shape: tuple[int, ...], grain: float, random: Generator) -> np.ndarray:
    values = gaussian_filter(random.standard_normal(shape, dtype=np.float32), grain)
    return values / values.std()


def grey(values: np.ndarray, random: Generator) -> np.ndarray:
    return np.clip(120 + 35 * values + random.normal(0, 4, values.shape), 0, 255).astype(np.uint8)


def breathing(frames: int, random: Generator) -> np.ndarray:
    body = texture((192, 192), 3, random)
    depths = 6 * np.sin(np.arange(frames) * np.pi / 19) ** 4
    return np.stack([grey(shift(body, (depth, 0), order=1, mode="nearest"), random) for depth in depths])


def endoscopy(frames: int, random: Generator) -> np.ndarray:
    """A view that wanders over a wall, and loses its focus now and then."""
    wall = texture((1024, 1024), 1.5, random) + texture((1024, 1024), 12, random)
    walls = [grey(values / 1.5, random) for values in (wall, gaussian_filter(wall, 6))]
    corners = (np.cumsum(random.normal(0, 3, (frames, 2)), axis=0) + 400).astype(int) % 830
    views = np.stack([walls[at % 50 > 42][y : y + 144, x : x + 192] for at, (y, x) in enumerate(corners)])
    return np.stack([views, views // 2, views // 3], axis=-1)


def modalities(side: int, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    body = texture((side,) * 3, side / 25, random)
    turn = np.array([[1, 0, 0], [0, np.cos(0.1), -np.sin(0.1)], [0, np.sin(0.1), np.cos(0.1)]])
    return grey(body, random), grey(np.abs(affine_transform(body, turn, side / 40, order=1, mode="nearest")), random)


def body(random: Generator) -> np.ndarray:
    """Thirty slices, whose lungs give way to a spine and then to hips."""
    z, y, x = np.meshgrid(np.linspace(0, 1, 30), *[np.linspace(-1, 1, 128)] * 2, indexing="ij")
    x, y = x * random.uniform(1.1, 1.3), y * random.uniform(1.4, 1.7)
    pair = np.hypot(np.abs(x) - 0.45, y)
    inside = 1.0 - 0.8 * (pair < 0.4 - z) + (pair < z - 0.65) + (np.hypot(x, y - 0.6) < 0.15)
    return grey(3 * inside * (np.hypot(x, y) < 1) - 3.3, random)


def brain(age: float, random: Generator) -> np.ndarray:
    """A slice whose ventricles grow with age."""
    grid = np.mgrid[:160, :160].astype(float)
    y, x = (grid - 80) / 70
    plain = 3.0 * (np.hypot(x * 1.2, y) < 1) - 2.5 * (np.hypot(3 * np.abs(x) - 0.4, y) < age / 220) - 3.3
    warp = np.stack([texture((160, 160), 14, random) for _ in range(2)])
    return grey(map_coordinates(gaussian_filter(plain, 1), grid + 1.5 * warp, order=1, mode="nearest"), random)
