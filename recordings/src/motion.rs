//! Picks the reader for a motion file.

use std::ops::RangeInclusive;
use std::path::Path;

use kinefold_models::Truth;

use crate::format::extension;
use crate::{Error, Result, mocap, pose_table};

/// The frame rates that a motion may have.
pub(crate) const RATES_HZ: RangeInclusive<f64> = 1.0..=2000.0;
/// Over two hours at 120 Hz, and about 600 MB as poses.
pub(crate) const MAX_FRAMES: usize = 1_000_000;
const AMC_RATE_HZ: f64 = 120.0;

/// Reads BVH, AMC with its ASF `skeleton`, or a pose table, by the file's extension. `rate_hz` serves a file that
/// states none.
pub fn read_motion(path: &Path, skeleton: Option<&Path>, rate_hz: Option<f64>) -> Result<Truth> {
    if let Some(rate_hz) = rate_hz {
        check_rate(path, rate_hz)?;
    }
    let rig = match (extension(path).as_str(), skeleton) {
        ("amc", Some(skeleton)) => mocap::read_amc(path, skeleton, rate_hz.unwrap_or(AMC_RATE_HZ))?,
        ("amc", None) => return Err(Error::in_file(path, "an AMC motion needs its ASF file; name it as the skeleton")),
        ("bvh", _) => mocap::read_bvh(path)?,
        ("csv" | "tsv" | "txt", _) => return pose_table::read_angles(path, rate_hz).map(Truth::Angles),
        _ => {
            return Err(Error::in_file(
                path,
                "this is no known kind of motion file; use .bvh, .amc or a .csv pose table",
            ));
        }
    };
    check_rate(path, rig.rate_hz)?;
    let bones_path = skeleton.filter(|_| needs_skeleton(path)).unwrap_or(path);
    let motion = mocap::retarget(&rig).map_err(|problem| Error::in_file(bones_path, problem))?;
    Ok(Truth::Motion(Box::new(motion)))
}

pub(crate) fn needs_skeleton(path: &Path) -> bool {
    extension(path) == "amc"
}

pub(crate) fn check_rate(path: &Path, rate_hz: f64) -> Result<()> {
    if RATES_HZ.contains(&rate_hz) {
        return Ok(());
    }
    let (least, most) = RATES_HZ.into_inner();
    Err(Error::in_file(path, format!("{rate_hz} frames a second is outside {least} to {most}; correct the rate")))
}
