//! Tells what a file is: by its extension where that settles it, and otherwise by the words at its start.

use std::io::Read;
use std::path::Path;

use crate::{Error, Result, is_session, text};

const HEAD_BYTES: u64 = 1 << 14;

/// The kinds of file that can be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// A session.
    Session,
    /// A sensor table.
    SensorTable,
    /// A pose table.
    PoseTable,
    /// An export of Xsens MT Manager or Movella DOT, which share their columns' names.
    Xsens,
    /// An export of APDM Motion Studio.
    Apdm,
    /// A file of an x-IMU3 log.
    Ximu3,
    /// OpenSense's table of orientations.
    OpenSense,
    /// OpenSim's table of coordinates.
    OpenSim,
    /// Xsens MVN's export, which holds both a motion and sensors.
    Mvnx,
    /// Biovision's motion format.
    Bvh,
    /// Acclaim's motion format.
    Amc,
    /// None of them, a folder, or a pipe, which cannot be read twice.
    Unknown,
}

const WITMOTION: (&str, &str) = ("a WitMotion log", "record the sensors with kinefold, or write a sensor table");
const SHIMMER: (&str, &str) = ("a Shimmer export", "write its readings as a sensor table");

impl Format {
    /// The format of a file. One that is known and cannot be read is refused by name.
    pub fn of(path: &Path) -> Result<Self> {
        let refuse = |(name, remedy)| Err(Error::in_file(path, format!("{name} cannot be read; {remedy}")));
        let markers = "solve its markers for a skeleton, and export BVH or an OpenSim .mot";
        if path.is_dir() {
            return Ok(Self::Unknown);
        } else if is_session(path) {
            return Ok(Self::Session);
        }
        match extension(path).as_str() {
            "bvh" => return Ok(Self::Bvh),
            "amc" => return Ok(Self::Amc),
            "mvnx" => return Ok(Self::Mvnx),
            "c3d" => return refuse(("a C3D file", markers)),
            "trc" => return refuse(("a TRC file", markers)),
            "fbx" => return refuse(("an FBX file", "export it as BVH")),
            "mtb" => return refuse(("an Xsens .mtb log", "export it as text from MT Manager")),
            "mvn" => return refuse(("an Xsens .mvn recording", "export it as MVNX")),
            "h5" => return refuse(("an HDF5 file", "export it as CSV, as APDM Motion Studio can")),
            "ximu3" => return refuse(("a binary x-IMU3 log", "convert it to CSV in the x-IMU3 program")),
            "gz" | "zip" => return refuse(("a compressed file", "unpack it first")),
            _ => {}
        }
        if !path.metadata().map_err(|cause| Error::read(path, cause))?.is_file() {
            return Ok(Self::Unknown);
        }
        let mut head = Vec::new();
        text::open(path)?.take(HEAD_BYTES).read_to_end(&mut head).map_err(|cause| Error::read(path, cause))?;
        let words = format!("_{}_", words(&String::from_utf8_lossy(&head)).join("_"));
        let has = |phrase: &str| words.contains(&format!("_{phrase}_"));
        Ok(if has("endheader") {
            if has("datatype_quaternion") { Self::OpenSense } else { Self::OpenSim }
        } else if has("placement") && has("time_s") {
            Self::SensorTable
        } else if has("packetcounter") || has("sampletimefine") {
            Self::Xsens
        } else if has("timestamp_us") {
            Self::Ximu3
        } else if has("device_name") && has("acceleration_x_g") || is_witmotion_binary(&head) {
            return refuse(WITMOTION);
        } else if has("format_7") || has("acceleration_x") && has("angular_velocity_x") || has("orientation_scalar") {
            Self::Apdm
        } else if has("shimmer") || has("accel_ln_x") || has("accel_wr_x") {
            return refuse(SHIMMER);
        } else if kinefold_models::Angle::ALL.iter().any(|angle| has(&format!("{angle}_deg"))) {
            Self::PoseTable
        } else {
            Self::Unknown
        })
    }

    /// Whether it holds a body's movement.
    pub fn has_motion(self) -> bool {
        matches!(self, Self::Session | Self::PoseTable | Self::OpenSim | Self::Mvnx | Self::Bvh | Self::Amc)
    }
}

/// Every packet starts with 0x55 and a type from 0x50 to 0x61.
fn is_witmotion_binary(head: &[u8]) -> bool {
    matches!(head, [0x55, 0x50..=0x61, ..]) && head.contains(&0)
}

pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The runs of letters and digits, in lower case.
pub(crate) fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}
