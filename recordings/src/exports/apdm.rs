//! APDM Motion Studio: all devices side by side in one table.

use std::path::Path;

use super::columns::{Columns, Orientation, find};
use super::{Clock, Device, check_count};
use crate::Result;
use crate::error::quoted;
use crate::format::words;
use crate::table::Table;

const XYZ: [&str; 3] = ["x", "y", "z"];
const FIRST_COLUMNS: [&str; 2] = ["_acceleration_x", "_orientation_scalar"];
const UNITS: [(&str, &[&str]); 3] =
    [("time", &["s"]), ("_acceleration_x", &["m_s_2", "m_s2", "m_s²"]), ("_angular_velocity_x", &["rad_s"])];

pub(super) fn open(path: &Path) -> Result<Vec<Device>> {
    let (table, _) = open_table(path)?;
    let label = |name: &String| FIRST_COLUMNS.iter().find_map(|ending| name.strip_suffix(ending)).map(String::from);
    let mut labels: Vec<String> = table.names().iter().filter_map(label).collect();
    labels.dedup();
    check_count(path, labels.len())?;
    let device = |label: String| {
        let (table, clock) = open_table(path)?;
        let group = |name: &str| format!("{label}_{name}_");
        let columns = Columns {
            stamp: table.required_column("time")?,
            orientation: find(&table, &group("orientation"), ["scalar", "x", "y", "z"])?.map(Orientation::Quaternion),
            turn: find(&table, &group("angular_velocity"), XYZ)?.map(|columns| (columns, 1.0)),
            force: find(&table, &group("acceleration"), XYZ)?.map(|columns| (columns, 1.0)),
            ..Columns::default()
        };
        Ok(Device { path: path.into(), names: vec![label], clock, readings: columns.read(table) })
    };
    labels.into_iter().map(device).collect()
}

/// The table, with names such as `lumbar_acceleration_x` whichever header it has.
fn open_table(path: &Path) -> Result<(Table, Clock)> {
    let is_known = |name: &str| XYZ.contains(&name) || FIRST_COLUMNS.iter().any(|ending| name.ends_with(ending));
    let expected = "an APDM export has Time and columns such as Lumbar/Acceleration/X";
    let mut table = Table::find(path, &|names| names.iter().any(|name| is_known(name)) && names.len() > 4, expected)?;
    if table.column("x").is_some() {
        let names = format_7_names(&table).ok_or_else(|| table.header_error(expected))?;
        table.rename(names);
        return Ok((table, Clock::MICROSECONDS));
    }
    table.refuse_repeats(&is_known)?;
    let time = table.required_column("time")?;
    if table.peek()? && table.number(time).is_err() {
        for (column, name) in table.names().iter().enumerate() {
            let typed = table.text(column)?;
            if let Some((_, units)) = UNITS.iter().find(|(ending, _)| name.ends_with(ending))
                && !units.contains(&words(typed).join("_").as_str())
            {
                return Err(table.error(format!("{name} is in {}; export s, m/s^2 and rad/s", quoted(typed))));
            }
        }
        table.advance()?;
    }
    Ok((table, Clock::SECONDS))
}

/// Three rows head the table: each device's id and label, the quantities, and the axes.
fn format_7_names(table: &Table) -> Option<Vec<String>> {
    let row = |first: &str| table.preamble().iter().rfind(|cells| cells[0].to_lowercase().starts_with(first));
    let (devices, quantities) = (row("format")?, row("time")?);
    let starts: Vec<usize> =
        (0..quantities.len()).filter(|&at| quantities[at].eq_ignore_ascii_case("accelerometer")).collect();
    let (mut device, mut quantity) = (String::new(), String::new());
    let mut names = vec!["time".to_owned()];
    for (at, axis) in table.names().iter().enumerate().skip(1) {
        if starts.contains(&at) {
            let end = starts.iter().copied().find(|&start| start > at).unwrap_or(usize::MAX);
            device = words(&devices.get(at..end.min(devices.len()))?.join(" ")).join("_");
        }
        if let Some(named) = quantities.get(at).filter(|named| !named.is_empty()) {
            quantity =
                named.to_lowercase().replace("accelerometer", "acceleration").replace("gyroscope", "angular_velocity");
        }
        names.push(format!("{device}_{quantity}_{}", if axis == "s" { "scalar" } else { axis }));
    }
    (!starts.is_empty()).then_some(names)
}
