//! OpenSim's coordinates in, as clinical angles.

use std::path::Path;

use kinefold_models::{Angle, AngleTable, Angles};

use super::coordinates::{BALLS, plain};
use super::open_storage;
use crate::Result;
use crate::pose_table::push_row;
use crate::table::Table;

/// No knee goes this far past straight, so a larger angle is flexion whichever its sign.
const SURELY_BENT_DEG: f64 = 15.0;
const KNEES: [Angle; 2] = [Angle::KneeFlexionL, Angle::KneeFlexionR];

pub(crate) fn read_coordinates(path: &Path) -> Result<AngleTable> {
    let mut table = open_storage(path)?;
    // A states file names a coordinate by its path in the model.
    let find = |name: &str| {
        table.column(name).or(table.names().iter().position(|own| own.ends_with(&format!("_{name}_value"))))
    };
    let columns: Vec<_> = plain().filter_map(|(name, angle, sign)| Some((find(&name)?, angle, sign))).collect();
    let ball_columns = BALLS.map(|ball| ball.names.map(find));
    let is_rajagopal = find("knee_angle_r_beta").or(find("knee_angle_l_beta")).is_some();
    if columns.is_empty() && ball_columns.as_flattened().iter().all(Option::is_none) {
        return Err(table.header_error("no column is a coordinate such as knee_angle_r; give inverse kinematics"));
    }
    let degrees_per_unit = degrees_per_unit(&table)?;
    let mut read = AngleTable { times_s: Vec::new(), rows: Vec::new() };
    while table.advance()? {
        let degrees = |column| Ok(table.measurement(column)?.map(|value| value * degrees_per_unit));
        let mut angles = Angles::default();
        for &(column, angle, sign) in &columns {
            angles[angle] = degrees(column)?.map(|degrees: f64| degrees * sign);
        }
        for (ball, columns) in BALLS.iter().zip(ball_columns) {
            let [a, b, c] = columns.map(|column| column.map_or(Ok(None), degrees));
            ball.set_angles([a?, b?, c?], &mut angles);
        }
        push_row(&mut read, &table, table.required_number(0)?, angles)?;
    }
    if read.rows.is_empty() {
        return Err(table.file_error("the table has no rows; export it again"));
    }
    settle_knees(path, &mut read.rows, is_rajagopal);
    Ok(read)
}

fn degrees_per_unit(table: &Table) -> Result<f64> {
    let says_degrees = table.preamble().iter().flatten().any(|line| line.starts_with("Angles are in degrees"));
    match table.setting("indegrees").map(|answer| answer.to_lowercase()).as_deref() {
        Some("yes") => Ok(1.0),
        Some("no") => Ok(1_f64.to_degrees()),
        None if says_degrees => Ok(1.0),
        _ => Err(table.file_error("it does not state its unit; add inDegrees=yes or inDegrees=no above endheader")),
    }
}

/// Flexion is positive in Rajagopal's model and negative in gait2392, under the same name.
fn settle_knees(path: &Path, rows: &mut [Angles], is_rajagopal: bool) {
    let values = rows.iter().flat_map(|row| KNEES.map(|knee| row[knee])).flatten();
    let Some(furthest) = values.max_by(|a, b| a.abs().total_cmp(&b.abs())) else { return };
    let sign = if is_rajagopal { Some(1.0) } else { (furthest.abs() > SURELY_BENT_DEG).then(|| furthest.signum()) };
    if sign.is_none() {
        tracing::warn!(
            "{}: the knees are left out: they bend too little to show which sign is flexion",
            path.display()
        );
    }
    for row in rows {
        for knee in KNEES {
            row[knee] = row[knee].zip(sign).map(|(degrees, sign)| degrees * sign);
        }
    }
}
