#!/usr/bin/env python3
"""Measures `kinefold imaging register` beside SimpleITK's mutual information. docs/imaging/register.md gives the method."""

import argparse
import itertools
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import SimpleITK as sitk

ROOT = Path(__file__).resolve().parent.parent
PAIRS = (("t1", "t2"), ("t1", "pd"), ("t2", "pd"))
SLICES = (60, 90, 120)
# Boxes within the head, as (corner, size) in voxels. Moved boxes are cut from the moved head, so none has background.
CROPS = {2: ((45, 58), (90, 100)), 3: ((50, 63, 50), (80, 90, 60))}
FAILURE_MM = 2.0


def moved_pair(
    fixed: sitk.Image, moving: sitk.Image, is_crop: bool, random: np.random.Generator
) -> tuple[sitk.Image, sitk.Image, sitk.Transform]:
    """The fixed image, the moving one after a random motion, and the true transform from fixed to moving."""
    dims = fixed.GetDimension()
    truth = sitk.Euler2DTransform() if dims == 2 else sitk.Euler3DTransform()
    truth.SetCenter(fixed.TransformContinuousIndexToPhysicalPoint([(side - 1) / 2 for side in fixed.GetSize()]))
    turns = np.radians(random.uniform(-10, 10, 1 if dims == 2 else 3))
    truth.SetParameters([*turns, *random.uniform(-15, 15, dims)])
    moving = sitk.Resample(moving, truth.GetInverse(), sitk.sitkLinear)
    if is_crop:
        corner, size = CROPS[dims]
        fixed, moving = (sitk.RegionOfInterest(image, size, corner) for image in (fixed, moving))
    return fixed, moving, truth


def landmark_error_mm(image: sitk.Image, found: sitk.Transform, truth: sitk.Transform) -> float:
    """The RMS distance over a lattice of landmarks at 10, 50 and 90 % of each side."""
    indices = itertools.product(*([share * side for share in (0.1, 0.5, 0.9)] for side in image.GetSize()))
    points = [image.TransformContinuousIndexToPhysicalPoint(index) for index in indices]
    misses = [np.subtract(found.TransformPoint(point), truth.TransformPoint(point)) for point in points]
    return float(np.sqrt(np.mean(np.sum(np.square(misses), axis=1))))


def by_kinefold(binary: Path, method: str, folder: Path) -> tuple[sitk.Transform, float, float]:
    """The transform, the seconds of the alignment, and those of the whole process with its files and report."""
    command = [binary, "imaging", "register", "fixed.mha", "moving.mha", "--output", "out", "--method", method]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    whole_s = time.perf_counter() - start
    if "share no structure" in done.stderr:  # The images slid off each other.
        return sitk.Transform(sitk.ReadImage(folder / "fixed.mha").GetDimension(), sitk.sitkIdentity), whole_s, whole_s
    done.check_returncode()
    aligning_s = float(re.search(r"Aligned in (\S+) s", done.stdout)[1])
    return sitk.ReadTransform(str(folder / "out/transform.tfm")), aligning_s, whole_s


def by_simpleitk(folder: Path) -> tuple[sitk.Transform, float, float]:
    """The same, where the whole is reading, aligning, and writing the transform and the moved image."""
    start = time.perf_counter()
    fixed, moving = (sitk.ReadImage(folder / name, sitk.sitkFloat32) for name in ("fixed.mha", "moving.mha"))
    read = time.perf_counter()
    is_flat = fixed.GetDimension() == 2
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    # At most 10,000 samples at each scale, which is about what kinefold takes.
    voxels = fixed.GetNumberOfPixels()
    method.SetMetricSamplingPercentagePerLevel(
        [min(1.0, 10_000 * shrink ** fixed.GetDimension() / voxels) for shrink in (4, 2, 1)], 1
    )
    # Gradients of the whole images would take longer than the search.
    method.SetMetricUseFixedImageGradientFilter(False)
    method.SetMetricUseMovingImageGradientFilter(False)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.01, 200, gradientMagnitudeTolerance=1e-8)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([4, 2, 1])
    method.SetSmoothingSigmasPerLevel([2, 1, 0])
    rigid = sitk.Euler2DTransform() if is_flat else sitk.Euler3DTransform()
    method.SetInitialTransform(
        sitk.CenteredTransformInitializer(fixed, moving, rigid, sitk.CenteredTransformInitializerFilter.GEOMETRY)
    )
    try:
        found = method.Execute(fixed, moving)
    except RuntimeError:  # The images slid off each other.
        found = rigid
    aligning_s = time.perf_counter() - read
    sitk.WriteTransform(found, str(folder / "itk.tfm"))
    sitk.WriteImage(sitk.Resample(moving, fixed, found), folder / "itk.nii.gz")
    return found, aligning_s, time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/kinefold")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data/imaging/brainweb-t1-t2-pd")
    parser.add_argument("--starts", type=int, nargs=2, default=(30, 3), help="for each pair of slices, and of volumes")
    parser.add_argument("--methods", nargs="+", default=("laplacian", "entropy", "intensity", "simpleitk"))
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    volumes = {name: sitk.ReadImage(options.data / f"volumes/{name}.mha") for name in ("t1", "t2", "pd")}
    random = np.random.default_rng(options.seed)
    print(
        "| Images | Method | RMS error (mm): T1-T2, T1-PD, T2-PD | Failures | Aligning (s) | Whole (s) |\n|---|---|---|---|---|---|"
    )
    for (dims, starts), is_crop in itertools.product(zip((2, 3), options.starts), (False, True)):
        runs = defaultdict(list)
        for names, start in itertools.product(PAIRS, range(starts)):
            images = [volumes[name][:, :, SLICES[start % 3]] if dims == 2 else volumes[name] for name in names]
            fixed, moving, truth = moved_pair(*images, is_crop, random)
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                sitk.WriteImage(fixed, folder / "fixed.mha")
                sitk.WriteImage(moving, folder / "moving.mha")
                for method in options.methods:
                    is_peer = method == "simpleitk"
                    found, *times = (
                        by_simpleitk(folder) if is_peer else by_kinefold(options.binary.resolve(), method, folder)
                    )
                    runs[method].append([landmark_error_mm(fixed, found, truth), *times])
        title = f"{'cropped' if is_crop else 'whole'} {'slices' if dims == 2 else 'volumes'}"
        for method, rows in runs.items():
            errors, aligning, whole = np.transpose(rows)
            by_pair = ", ".join(f"{np.sqrt(np.mean(pair**2)):.2f}" for pair in errors.reshape(len(PAIRS), -1))
            failures = f"{np.sum(errors > FAILURE_MM)} of {len(errors)}"
            print(
                f"| {title} | {method} | {by_pair} | {failures} | {np.median(aligning):.3f} | {np.median(whole):.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
