#!/usr/bin/env python3
"""Measures `kinefold embed` beside scikit-learn, in one run. docs/embed.md gives the method and the figures."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.linalg import subspace_angles
from scipy.sparse import csgraph, diags
from scipy.sparse.linalg import eigsh
from scipy.spatial import cKDTree
from scipy.stats import spearmanr
from sklearn.datasets import make_blobs, make_s_curve, make_swiss_roll
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap, SpectralEmbedding
from sklearn.neighbors import kneighbors_graph

ROOT = Path(__file__).resolve().parent.parent
FACES = ROOT.parent / "shared/data/imaging/frey-faces/frey_faces.npy"
K = 15


def faces() -> np.ndarray:
    return np.load(FACES).reshape(1965, -1).astype(float)


def roll(count: int) -> np.ndarray:
    return make_swiss_roll(count, noise=0.05, random_state=0)[0]


def curved(count: int, dims: int, inner: int) -> np.ndarray:
    """A smooth manifold of `inner` dimensions, with a little noise."""
    rng = np.random.default_rng(0)
    phases = rng.random((count, inner)) @ rng.normal(0, 2, (inner, dims)) + rng.random(dims) * 6
    return np.sin(phases) + rng.normal(0, 0.01, (count, dims))


def helix(count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    turn = rng.random(count) * 20
    return np.c_[np.cos(turn), np.sin(turn), turn / 4] + rng.normal(0, 0.02, (count, 3))


def noise(count: int, dims: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(count, dims))


SHAPES: dict[str, Callable[[], np.ndarray]] = {
    "Swiss roll": lambda: roll(100_000),
    "curved sheet": lambda: curved(20_000, 35, 2),
    "Frey faces": faces,
}
OTHER_SHAPES: dict[str, Callable[[], np.ndarray]] = {
    "small noise": lambda: noise(50, 5),
    "small roll": lambda: roll(300),
    "S curve": lambda: make_s_curve(3000, random_state=0)[0],
    "wide solid": lambda: curved(500, 4096, 3),
    "noise": lambda: noise(5000, 100),
    "five-fold": lambda: curved(20_000, 35, 5),
    "clusters": lambda: make_blobs(10_000, 10, centers=8, random_state=0)[0],
    "helix": lambda: helix(50_000),
}
# ARPACK factorises these graphs, which takes far longer than AMG, so it is not run.
FILLS_IN = {"noise", "five-fold"}


class Bench:
    def __init__(self, binary: Path, folder: Path, repeats: int) -> None:
        self.binary, self.folder, self.repeats = binary, folder, repeats

    def save(self, points: np.ndarray, name: str = "in.npy") -> str:
        if name.endswith(".csv"):
            np.savetxt(self.folder / name, points, fmt="%.8g", delimiter=",")
        else:
            np.save(self.folder / name, points)
        return name

    def run(self, name: str, options: str, before: tuple[str, ...] = ()) -> str:
        command = [*before, str(self.binary), "embed", name, "--output", "out.csv", *options.split()]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
        return done.stderr

    def table(self, name: str = "out.csv") -> np.ndarray:
        return np.loadtxt(self.folder / name, delimiter=",", skiprows=1, ndmin=2)

    def best_seconds(self, *jobs: Callable[[], object]) -> list[float]:
        """The jobs take turns, so that other load falls on all alike. One that takes over 5 s is not repeated."""
        best = [np.inf] * len(jobs)
        for _ in range(self.repeats):
            for at, job in enumerate(jobs):
                if best[at] == np.inf or best[at] < 5:
                    # A library's idle threads spin for a while after its call, and would slow the next job.
                    time.sleep(0.2)
                    start = time.perf_counter()
                    job()
                    best[at] = min(best[at], time.perf_counter() - start)
        return best

    def eigenmaps(self, shapes: dict[str, Callable[[], np.ndarray]]) -> None:
        print("| Input | Size | .npy, s | CSV, s | ARPACK, s | AMG, s | Ratio, .npy | Ratio, CSV |")
        for name, make in shapes.items():
            points, options = make(), f"--neighbours {K} --dims 2"
            array, table = self.save(points), self.save(points, "in.csv")
            peer = lambda solver: SpectralEmbedding(2, n_neighbors=K, eigen_solver=solver, random_state=0, n_jobs=-1)
            jobs = [
                lambda: name in FILLS_IN or peer("arpack").fit(points),
                lambda: peer("amg").fit(points),
                lambda: self.run(array, options),
            ]
            jobs += [lambda: self.run(table, options)] * (points.shape[1] <= 2048)
            arpack, amg, ours, text = [*self.best_seconds(*jobs), np.nan][:4]
            arpack = np.inf if name in FILLS_IN else arpack
            size, bar = " × ".join(f"{length:,}" for length in points.shape), min(arpack, amg)
            print(
                f"| {name} | {size} | {ours:.3f} | {text:.3f} | {arpack:.3f} | {amg:.3f} | {ours / bar:.2f} | {text / bar:.2f} |"
            )

    def speed(self) -> None:
        self.eigenmaps(SHAPES)

    def shapes(self) -> None:
        self.eigenmaps(OTHER_SHAPES)

    def isomap(self) -> None:
        print("| Input | Points | All paths, s | Default, s | scikit-learn, s | Default's angle from it |")
        for name, points in [("Swiss roll", roll(50)), ("Frey faces", faces()), ("Swiss roll", roll(4000))]:
            array, options = self.save(points), f"--method isomap --neighbours {K} --dims 2"
            peer = Isomap(n_neighbors=K, n_components=2, n_jobs=-1)
            exact, usual, theirs = self.best_seconds(
                lambda: self.run(array, f"{options} --landmarks {len(points)}"),
                lambda: self.run(array, options),
                lambda: peer.fit(points),
            )
            print(
                f"| {name} | {len(points):,} | {exact:.3f} | {usual:.3f} | {theirs:.3f} | {degrees(self.table(), peer.embedding_):.2f}° |"
            )

    def agreement(self) -> None:
        print("| Input | Method | Eigenvalues, relative | Largest angle |")
        for name, points in [("Swiss roll", roll(3000)), ("Frey faces", faces())]:
            # scikit-learn counts a point among its own neighbours.
            graph = kneighbors_graph(points, K)
            laplacian = csgraph.laplacian((graph + graph.T) / 2, normed=True)
            values = np.sort(eigsh(laplacian + diags(np.full(len(points), 1e-6)), 4, sigma=0)[0])[1:] - 1e-6
            spectral = SpectralEmbedding(3, n_neighbors=K + 1, random_state=0).fit(points)
            isomap, pca = Isomap(n_neighbors=K, n_components=3).fit(points), PCA(2, svd_solver="full").fit(points)
            for options, theirs, coordinates in [
                ("laplacian --dims 3 --connectivity --keep-repeats", values, spectral.embedding_),
                (f"isomap --dims 3 --landmarks {len(points)}", isomap.kernel_pca_.eigenvalues_, isomap.embedding_),
                ("pca --dims 2", pca.explained_variance_, pca.transform(points)),
                ("mds --dims 2", pca.singular_values_**2, pca.transform(points)),
            ]:
                said = self.run(self.save(points), f"--neighbours {K} --method {options}")
                ours = np.array(re.findall(r"Eigenvalues: (.*);", said)[0].split(","), float)
                print(
                    f"| {name} | {options.split()[0]} | {abs(ours / theirs - 1).max():.0e} | {degrees(self.table(), coordinates):.4f}° |"
                )

    def strip(self) -> None:
        print("| Points | Rank correlation with the width: least of 10 | Median | scikit-learn's median |")
        for count in (500, 2000, 10_000):
            ours, theirs = [], []
            for seed in range(10):
                points = np.random.default_rng(seed).random((count, 2)) * [6, 1]
                self.run(self.save(points), "")
                peer = SpectralEmbedding(2, n_neighbors=K, random_state=0).fit_transform(points)
                ours.append(abs(spearmanr(self.table()[:, 1], points[:, 1])[0]))
                theirs.append(abs(spearmanr(peer[:, 1], points[:, 1])[0]))
            print(f"| {count:,} | {min(ours):.3f} | {np.median(ours):.3f} | {np.median(theirs):.2f} |")

    def projected(self, training: np.ndarray, test: np.ndarray, options: str) -> np.ndarray:
        self.run(self.save(training), f"{options} --save fit.kfe")
        self.run(self.save(test), "--load fit.kfe --reconstruction back.csv")
        return self.table("back.csv")

    def faces(self) -> None:
        print("| Dimensions | PCA | Start | Optimised | Start, --block 50 | Optimised, --block 50 | Folds won |")
        points = faces()
        folds = np.arange(len(points)) // 131 % 5
        methods = ["pca", "cem --steps 0", "cem", "cem --block 50 --steps 0", "cem --block 50"]
        for dims in (2, 3):
            errors = np.zeros((5, len(methods)))
            for fold, at in np.ndindex(errors.shape):
                test = points[folds == fold]
                back = self.projected(points[folds != fold], test, f"--dims {dims} --method {methods[at]}")
                errors[fold, at] = np.mean((back - test) ** 2)
            won = [np.sum(errors[:, at] < errors[:, [0, at - 1]].min(axis=1)) for at in (2, 4)]
            print(
                f"| {dims} | {' | '.join(f'{error:.0f}' for error in errors.mean(axis=0))} | {won[0]} and {won[1]} of 5 |"
            )

    def curve(self) -> None:
        print("| Curve | Points | Noise | Noisy points | Start | Optimised |")
        curves = {
            "arc": lambda t: np.c_[np.cos(4.5 * t), np.sin(4.5 * t)],
            "wave": lambda t: np.c_[3 * t, 0.5 * np.sin(6.3 * t)],
            "spiral": lambda t: (0.5 + 1.5 * t[:, None]) * np.c_[np.cos(9 * t), np.sin(9 * t)],
        }
        for (name, curve), (count, deviation) in [(a, b) for a in curves.items() for b in [(300, 0.1), (1000, 0.1)]]:
            truth, errors = cKDTree(curve(np.linspace(-0.02, 1.02, 20_000))), []
            for seed in range(3):
                rng = np.random.default_rng(seed)
                points = curve(rng.random(count)) + rng.normal(0, deviation, (count, 2))
                fits = [self.projected(points, points, f"--dims 1 --method cem {more}") for more in ("--steps 0", "")]
                errors.append([np.mean(truth.query(fit)[0] ** 2) for fit in [points, *fits]])
            print(
                f"| {name} | {count} | {deviation} | {' | '.join(f'{error:.5f}' for error in np.mean(errors, axis=0))} |"
            )

    def memory(self) -> None:
        print("| A million points | Options | Seconds | Peak, MB |")
        for name, points, options in [
            ("Swiss roll", roll(10**6), f"--neighbours {K} --dims 2"),
            ("Swiss roll", roll(10**6), ""),
            ("Swiss roll", roll(10**6), "--method isomap"),
            ("helix", helix(10**6), ""),
            ("noise", noise(10**6, 3), ""),
        ]:
            seconds, peak_kib = self.run(self.save(points), options, ("time", "--format=%e %M")).split()[-2:]
            print(f"| {name} | {options} | {seconds} | {int(peak_kib) * 1024 / 1e6:.0f} |")


def degrees(a: np.ndarray, b: np.ndarray) -> float:
    return np.degrees(subspace_angles(a, b).max())


def main() -> None:
    parts = ["speed", "shapes", "isomap", "agreement", "strip", "faces", "curve", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/kinefold")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part is called {unknown.pop()}")
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        for part in arguments.parts or parts:
            getattr(Bench(arguments.binary.resolve(), Path(folder), arguments.repeats), part)()
            print(flush=True)


if __name__ == "__main__":
    main()
