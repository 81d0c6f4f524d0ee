//! Xsens MT Manager and Movella DOT: a file a device, with settings above the header.

use std::f64::consts::PI;
use std::path::Path;

use kinefold_models::rotation::about_x;

use super::columns::{Columns, Orientation, find};
use super::{Clock, Device, name_of};
use crate::Result;
use crate::format::words;
use crate::motion::check_rate;
use crate::table::Table;

const XYZ: [&str; 3] = ["x", "y", "z"];
const MATRIX: [&str; 9] = ["1_1", "1_2", "1_3", "2_1", "2_2", "2_3", "3_1", "3_2", "3_3"];
const PACKETS_WRAP_AT: f64 = 65_536.0;
const FINE_TIME_WRAPS_AT: f64 = 4_294_967_296.0;
const MT_FINE_TICKS_PER_S: f64 = 1e4;

pub(super) fn open(path: &Path) -> Result<Device> {
    let known = ["packetcounter", "sampletimefine", "acc_x", "quat_q0", "quat_w", "mat_1_1", "roll", "euler_x"];
    let expected = "an Xsens or Movella export has PacketCounter or SampleTimeFine, and an orientation or Acc_X";
    let mut table = Table::open(path, &|name| known.contains(&name), expected)?;
    let is_dot = is_dot(&table)?;
    let (stamp, clock) = if is_dot { dot_clock(&table)? } else { mt_clock(path, &mut table)? };
    let orientation = find(&table, "quat_", if is_dot { ["w", "x", "y", "z"] } else { ["q0", "q1", "q2", "q3"] })?
        .map(Orientation::Quaternion)
        .or(find(&table, "mat_", MATRIX)?.map(Orientation::Matrix))
        .or(find(&table, "euler_", XYZ)?.or(find(&table, "", ["roll", "pitch", "yaw"])?).map(Orientation::Euler));
    let z_is_down = table.setting("coordinate_system").is_some_and(|system| system.eq_ignore_ascii_case("ned"));
    let columns = Columns {
        stamp,
        orientation,
        world_from_vendor: about_x(if z_is_down { PI } else { 0.0 }),
        turn: find(&table, "gyr_", XYZ)?.map(|columns| (columns, if is_dot { 1_f64.to_radians() } else { 1.0 })),
        force: find(&table, "acc_", XYZ)?.map(|columns| (columns, 1.0)),
        free_acceleration: find(&table, "freeacc_", XYZ)?.or(find(&table, "freeacc_", ["e", "n", "u"])?),
    };
    if columns.orientation.is_none() && columns.force.is_none() {
        return Err(table.header_error("no tilt can be found; export an orientation, or Acc_X to Acc_Z as well"));
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    // MT Manager ends a file's name with the device's id, and the DOT app starts it with the tag and then the date.
    let id = if is_dot {
        let is_date = |part: &&str| part.len() == 8 && part.bytes().all(|byte| byte.is_ascii_digit());
        Some(stem.split('_').take_while(|part| !is_date(part)).collect::<Vec<_>>().join("_"))
    } else {
        let is_id = |word: &String| word.len() == 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        table.setting("deviceid").or(words(&stem).pop().filter(is_id).map(|id| id.to_uppercase()))
    };
    let names = [id, Some(stem), table.setting("devicetag"), Some(name_of(path))];
    let names = names.into_iter().flatten().filter(|name| !name.is_empty()).collect();
    Ok(Device { path: path.into(), names, clock, readings: columns.read(table) })
}

/// The two differ in their units of time and of turn, so a file that could be either is refused.
fn is_dot(table: &Table) -> Result<bool> {
    let has_column = |names: &[&str]| names.iter().any(|name| table.column(name).is_some());
    let has_line = |start: &str| table.preamble().iter().flatten().any(|cell| cell.starts_with(start));
    if has_column(&["quat_w", "euler_x"]) || table.setting("devicetag").is_some() {
        Ok(true)
    } else if has_column(&["quat_q0", "mat_1_1", "roll"]) || has_line("//") {
        Ok(false)
    } else if has_line("sep=") {
        Ok(true)
    } else {
        Err(table.header_error("this could be from MT Manager or Movella DOT; keep the lines above the header"))
    }
}

/// A DOT's packet counter starts anew in each file, so only its time is shared.
fn dot_clock(table: &Table) -> Result<(usize, Clock)> {
    let shared = table.setting("syncstatus").is_none_or(|status| status.eq_ignore_ascii_case("synced"));
    let clock = Clock { wraps_at: Some(FINE_TIME_WRAPS_AT), shared, ..Clock::MICROSECONDS };
    Ok((table.required_column("sampletimefine")?, clock))
}

fn mt_clock(path: &Path, table: &mut Table) -> Result<(usize, Clock)> {
    let stated = table.setting("update_rate").or(table.setting("sample_rate"));
    let rate_hz = stated.and_then(|rate| rate.to_lowercase().replace("hz", "").replace(',', ".").trim().parse().ok());
    rate_hz.map(|rate_hz| check_rate(path, rate_hz)).transpose()?;
    if let Some(fine) = table.column("sampletimefine")
        && (rate_hz.is_none() || table.column("packetcounter").is_none())
        && table.peek()?
        && table.measurement(fine)?.is_some()
    {
        let ticks_per_s = Some(MT_FINE_TICKS_PER_S);
        return Ok((fine, Clock { ticks_per_s, wraps_at: Some(FINE_TIME_WRAPS_AT), ..Clock::MICROSECONDS }));
    }
    let clock = Clock { ticks_per_s: rate_hz, wraps_at: Some(PACKETS_WRAP_AT), ..Clock::MICROSECONDS };
    Ok((table.required_column("packetcounter")?, clock))
}
