//! x-IMU3 logs: a folder a device, with a file for each kind of message.

use std::path::Path;

use kinefold_models::{GRAVITY_M_S2, Reading};

use super::columns::{Columns, Orientation, find};
use super::{Clock, Device, Readings, name_of};
use crate::table::Table;
use crate::{Error, Result};

const ORIENTATION_FILES: [&str; 3] = ["Quaternion.csv", "EulerAngles.csv", "RotationMatrix.csv"];
const INERTIAL_FILE: &str = "Inertial.csv";
/// How old an inertial reading may be and still go with an orientation.
const FRESH_US: f64 = 25_000.0;

/// The device whose folder this is, if it is one.
pub(super) fn open(folder: &Path) -> Result<Option<Device>> {
    let first_of = |names: &[&str]| names.iter().map(|name| folder.join(name)).find(|path| path.is_file());
    let readings = match (first_of(&ORIENTATION_FILES), first_of(&[INERTIAL_FILE])) {
        (None, None) => return Ok(None),
        (Some(only), None) | (None, Some(only)) => read(&only)?,
        (Some(orientation), Some(inertial)) => join(read(&orientation)?, read(&inertial)?),
    };
    let name = name_of(&folder.canonicalize().map_err(|cause| Error::read(folder, cause))?);
    Ok(Some(Device { path: folder.into(), names: vec![name], clock: Clock::MICROSECONDS, readings }))
}

/// The device that one of its files belongs to, or a renamed file by itself.
pub(super) fn open_beside(path: &Path) -> Result<Device> {
    let name = name_of(path);
    if (ORIENTATION_FILES.contains(&name.as_str()) || name == INERTIAL_FILE)
        && let Some(device) = open(&path.with_file_name("."))?
    {
        return Ok(device);
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().into();
    Ok(Device { path: path.into(), names: vec![stem, name], clock: Clock::MICROSECONDS, readings: read(path)? })
}

fn read(path: &Path) -> Result<Readings> {
    let expected = "an x-IMU3 log needs Quaternion.csv, EulerAngles.csv, RotationMatrix.csv or Inertial.csv";
    let known = ["timestamp_us", "w", "w_element", "roll_deg", "xx", "xx_element", "accelerometer_x_g"];
    let table = Table::open(path, &|name| known.contains(&name), expected)?;
    let ending = if table.names().iter().any(|name| name.ends_with("_element")) { "_element" } else { "" };
    let quaternion = ["w", "x", "y", "z"].map(|name| format!("{name}{ending}"));
    let matrix = ["xx", "xy", "xz", "yx", "yy", "yz", "zx", "zy", "zz"].map(|name| format!("{name}{ending}"));
    let columns = Columns {
        stamp: table.required_column("timestamp_us")?,
        orientation: find(&table, "", quaternion.each_ref().map(String::as_str))?
            .map(Orientation::Quaternion)
            .or(find(&table, "", matrix.each_ref().map(String::as_str))?.map(Orientation::Matrix))
            .or(find(&table, "", ["roll_deg", "pitch_deg", "yaw_deg"])?.map(Orientation::Euler)),
        turn: find(&table, "gyroscope_", ["x_deg_s", "y_deg_s", "z_deg_s"])?.map(|at| (at, 1_f64.to_radians())),
        force: find(&table, "accelerometer_", ["x_g", "y_g", "z_g"])?.map(|at| (at, GRAVITY_M_S2)),
        ..Columns::default()
    };
    Ok(columns.read(table))
}

/// Gives each orientation the latest inertial reading, since the two may be logged at different rates.
fn join(orientations: Readings, inertials: Readings) -> Readings {
    let (mut inertials, mut latest) = (inertials.peekable(), None);
    Box::new(orientations.map(move |row| {
        let (stamp, Reading { world_from_sensor, .. }) = row?;
        while let Some(inertial) = inertials.next_if(|next| !next.as_ref().is_ok_and(|(own, _)| *own > stamp)) {
            latest = Some(inertial?);
        }
        let inertial = latest.filter(|(own, _)| stamp - own <= FRESH_US).unwrap_or_default().1;
        Ok((stamp, Reading { world_from_sensor, ..inertial }))
    }))
}
