"""OpenSense's inverse kinematics on its own walking example. Prints the CPU seconds a frame.

Run it in an empty folder, where OpenSim leaves its files: opensense.py EXAMPLE_FOLDER
"""

import math
import sys
import time
from pathlib import Path

import opensim

WALKING_S = (7.25, 15.0)
ORIENTATIONS = "orientations.sto"


def write_orientations(example: Path) -> None:
    """OpenSim reads only exports of one length, so each is cut to the packets that all of them have."""
    exports = {path.name: path.read_text().splitlines() for path in example.glob("MT_*.txt")}
    shared = set.intersection(*({line.split("\t")[0] for line in lines} for lines in exports.values()))
    for name, lines in exports.items():
        kept = [line for line in lines if line.startswith("//") or line.split("\t")[0] in shared]
        Path(name).write_text("\n".join(kept) + "\n")
    reader = opensim.XsensDataReader(opensim.XsensDataReaderSettings(str(example / "myIMUMappings.xml")))
    tables = reader.read("./")
    opensim.STOFileAdapterQuaternion.write(reader.getOrientationsTable(tables), ORIENTATIONS)


def cpu_s_a_frame(example: Path) -> float:
    """Times the inverse kinematics alone: not the import, the conversion or the calibration."""
    sensor_to_opensim = opensim.Vec3(-math.pi / 2, 0, 0)
    placer = opensim.IMUPlacer()
    placer.set_model_file(str(example / "Rajagopal_2015.osim"))
    placer.set_orientation_file_for_calibration(ORIENTATIONS)
    placer.set_sensor_to_opensim_rotations(sensor_to_opensim)
    placer.set_base_imu_label("pelvis_imu")
    placer.set_base_heading_axis("z")
    placer.run(False)
    placer.getCalibratedModel().printToXML("calibrated.osim")

    tool = opensim.IMUInverseKinematicsTool()
    tool.set_model_file("calibrated.osim")
    tool.set_orientations_file(ORIENTATIONS)
    tool.set_sensor_to_opensim_rotations(sensor_to_opensim)
    tool.set_results_directory("results")
    for end, time_s in enumerate(WALKING_S):
        tool.set_time_range(end, time_s)
    start_s = time.process_time()
    tool.run(False)
    spent_s = time.process_time() - start_s
    frames: int = opensim.TimeSeriesTable(str(next(Path("results").glob("*.mot")))).getNumRows()
    return spent_s / frames


if __name__ == "__main__":
    opensim.Logger.setLevelString("Off")
    write_orientations(Path(sys.argv[1]))
    print(cpu_s_a_frame(Path(sys.argv[1])))
