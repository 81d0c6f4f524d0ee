//! Picks the reader or writer for a motion file.

use std::ops::RangeInclusive;
use std::path::Path;

use kinefold_models::{Angle, AngleTable, Angles, Truth};

use crate::format::{Format, extension};
use crate::{Error, Result, SessionReader, mocap, mvnx, opensim, pose_table, write_bvh};

/// The frame rates that a motion may have.
pub(crate) const RATES_HZ: RangeInclusive<f64> = 1.0..=2000.0;
/// Over two hours at 120 Hz, and about 600 MB as poses.
pub(crate) const MAX_FRAMES: usize = 1_000_000;
const AMC_RATE_HZ: f64 = 120.0;

/// Reads BVH, AMC with its ASF `skeleton`, MVNX, OpenSim's coordinates, a pose table or a session. `rate_hz` serves a
/// file that states none.
pub fn read_motion(path: &Path, skeleton: Option<&Path>, rate_hz: Option<f64>) -> Result<Truth> {
    if let Some(rate_hz) = rate_hz {
        check_rate(path, rate_hz)?;
    }
    let refuse = |problem| Err(Error::in_file(path, problem));
    let is_table = ["csv", "tsv", "txt"].contains(&extension(path).as_str());
    let rig = match (Format::of(path)?, skeleton) {
        (Format::Amc, Some(skeleton)) => mocap::read_amc(path, skeleton, rate_hz.unwrap_or(AMC_RATE_HZ))?,
        (Format::Amc, None) => return refuse("an AMC motion needs its ASF file; name it as the skeleton"),
        (Format::Bvh, _) => mocap::read_bvh(path)?,
        (Format::Mvnx, _) => return mvnx::read_motion(path, rate_hz),
        (Format::OpenSim, _) => return opensim::read_coordinates(path).map(Truth::Angles),
        (Format::Session, _) => return session_angles(path).map(Truth::Angles),
        (Format::PoseTable, _) => return pose_table::read_angles(path, rate_hz).map(Truth::Angles),
        (Format::Unknown, _) if is_table => return pose_table::read_angles(path, rate_hz).map(Truth::Angles),
        (Format::Unknown, _) => {
            return refuse("this is no known kind of motion file; use .bvh, .amc, .mvnx, .mot or a .csv pose table");
        }
        _ => return refuse("this holds sensors' readings and no motion; in a study, name it under sensors"),
    };
    check_rate(path, rig.rate_hz)?;
    let bones_path = skeleton.filter(|_| needs_skeleton(path)).unwrap_or(path);
    let motion = mocap::retarget(&rig).map_err(|problem| Error::in_file(bones_path, problem))?;
    Ok(Truth::Motion(Box::new(motion)))
}

fn session_angles(path: &Path) -> Result<AngleTable> {
    let mut table = AngleTable { times_s: Vec::new(), rows: Vec::new() };
    for estimate in SessionReader::open(path)?.estimates() {
        if table.rows.len() == MAX_FRAMES {
            return Err(Error::in_file(path, format!("a motion may have {MAX_FRAMES} frames; convert it to .csv")));
        }
        let (estimate, mut angles) = (estimate?, Angles::default());
        for angle in Angle::ALL {
            angles[angle] = estimate.angles[angle.index()].map(|own| own.degrees);
        }
        table.times_s.push(estimate.time_s);
        table.rows.push(angles);
    }
    if table.rows.iter().all(|angles| *angles == Angles::default()) {
        return Err(Error::in_file(path, "the session has no joint angle; track it again with a model"));
    }
    Ok(table)
}

/// Writes BVH, OpenSim's coordinates (`.mot` or `.sto`) or else a pose table, by the extension. What the format needs
/// and the motion does not know is logged as a warning.
pub fn write_motion(path: &Path, truth: &Truth) -> Result<()> {
    match (extension(path).as_str(), truth) {
        ("mot" | "sto", _) => opensim::write_coordinates(path, truth),
        ("bvh", Truth::Motion(motion)) => write_bvh(path, motion),
        ("bvh", Truth::Angles(table)) => {
            let too_long = || Error::in_file(path, format!("it would have over {MAX_FRAMES} frames; write a .mot"));
            write_bvh(path, &table.animated(MAX_FRAMES).ok_or_else(too_long)?)?;
            let path = path.display();
            tracing::warn!("{path}: only angles are known, so a typical body moves on the spot from time zero");
            // Elevation follows from the shoulder's other angles.
            let posed = Angle::ALL.into_iter().filter(|angle| !angle.name().starts_with("shoulder_elevation"));
            let unknown: Vec<_> = posed.filter(|&angle| !table.always_gives(angle)).map(Angle::name).collect();
            if !unknown.is_empty() {
                tracing::warn!("{path}: BVH has no empty value, so these are 0° where unknown: {}", unknown.join(", "));
            }
            Ok(())
        }
        _ => pose_table::write_truth(path, truth),
    }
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
