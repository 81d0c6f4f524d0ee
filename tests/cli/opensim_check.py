"""Loads kinefold's exports with the real OpenSim, and prints how far they are from kinefold's own tables.

opensim_check.py body MODEL.osim MOTION.mot POSE.csv   degrees between the limbs, then metres between the hips
opensim_check.py sensors MODEL.osim ORIENTATIONS.sto   the rows, then the bodies that OpenSense put a sensor on
"""

import csv
import sys

import numpy as np
import opensim

BODIES = {"hip": "femur", "knee": "tibia", "ankle": "talus", "shoulder": "humerus", "elbow": "ulna", "wrist": "hand"}
LIMBS = [("hip", "knee"), ("knee", "ankle"), ("shoulder", "elbow"), ("elbow", "wrist")]


def body(model_path: str, motion_path: str, pose_path: str) -> None:
    model = opensim.Model(model_path)
    state = model.initSystem()
    table = opensim.TimeSeriesTable(motion_path)
    with open(pose_path) as file:
        rows = list(csv.DictReader(file))
    assert opensim.Storage(motion_path).getSize() == table.getNumRows() == len(rows)
    model.getSimbodyEngine().convertDegreesToRadians(table)
    coordinates = [model.getCoordinateSet().get(name) for name in table.getColumnLabels()]
    misses_deg: dict[tuple[str, str], list[float]] = {}
    hips_m = 0.0
    for row, values in list(zip(rows, table.getMatrix().to_numpy()))[::5]:
        for coordinate, value in zip(coordinates, values):
            if not coordinate.getLocked(state):
                coordinate.setValue(state, value, False)
        model.realizePosition(state)
        theirs, ours = {}, {}
        for joint, name in BODIES.items():
            for side in "lr":
                x, up, right = model.getBodySet().get(f"{name}_{side}").getPositionInGround(state).to_numpy()
                theirs[joint, side] = np.array([x, -right, up])
                ours[joint, side] = np.array([float(row[f"{joint}_{side}_{axis}_m"]) for axis in "xyz"])
        for near, far in LIMBS:
            for side in "lr":
                a, b = (at[far, side] - at[near, side] for at in (ours, theirs))
                miss_deg = np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b)), a @ b))
                misses_deg.setdefault((near, side), []).append(miss_deg)
        hips_m = max(hips_m, float(np.linalg.norm(sum(ours["hip", s] - theirs["hip", s] for s in "lr"))) / 2)
    print(*(f"{max(np.mean(misses_deg[near, side]) for side in 'lr'):.1f}" for near, _ in LIMBS), f"{hips_m:.4f}")


def sensors(model_path: str, orientations_path: str) -> None:
    placer = opensim.IMUPlacer()
    placer.set_model_file(model_path)
    placer.set_orientation_file_for_calibration(orientations_path)
    placer.run(False)
    frames = [part.getAbsolutePathString() for part in placer.getCalibratedModel().getComponentsList()]
    bodies = {path.split("/")[2] for path in frames if path.startswith("/bodyset/") and path.endswith("_imu")}
    print(opensim.TimeSeriesTableQuaternion(orientations_path).getNumRows(), *sorted(bodies))


if __name__ == "__main__":
    opensim.Logger.setLevelString("Off")
    {"body": body, "sensors": sensors}[sys.argv[1]](*sys.argv[2:])
