//! OpenSense's `.sto` table of orientations: a column a sensor.

use std::path::Path;

use super::columns::{Columns, Orientation};
use super::{Clock, Device, check_count};
use crate::Result;
use crate::opensim::open_storage;

pub(super) fn open(path: &Path) -> Result<Vec<Device>> {
    let names = open_storage(path)?.names().to_vec();
    check_count(path, names.len())?;
    let device = |(column, name)| {
        let columns = Columns { orientation: Some(Orientation::Packed(column)), ..Columns::default() };
        let readings = columns.read(open_storage(path)?);
        Ok(Device { path: path.into(), names: vec![name], clock: Clock::SECONDS, readings })
    };
    names.into_iter().enumerate().skip(1).map(device).collect()
}
