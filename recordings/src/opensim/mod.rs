//! OpenSim's files. A `.mot` or `.sto` has settings, the line `endheader`, and a table that starts with time.

mod coordinates;
mod mappings;
mod read;
mod write;

use std::path::Path;

pub(crate) use mappings::read_mappings;
pub(crate) use read::read_coordinates;
pub(crate) use write::write_coordinates;
pub use write::write_orientations;

use crate::Result;
use crate::table::Table;

pub(crate) fn open_storage(path: &Path) -> Result<Table> {
    let is_header = |names: &[String]| matches!(names, [time, second, ..] if time == "time" && !second.is_empty());
    let table = Table::find(path, &is_header, "an OpenSim table starts with time, and has tabs between its columns")?;
    table.refuse_repeats(&|name| !name.is_empty())?;
    Ok(table)
}
