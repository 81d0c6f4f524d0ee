//! OpenSim's storage files, `.mot` and `.sto`: settings, the line `endheader`, and a table that starts with time.

use std::path::Path;

use crate::Result;
use crate::table::Table;

pub(crate) fn open_storage(path: &Path) -> Result<Table> {
    let is_header = |names: &[String]| matches!(names, [time, second, ..] if time == "time" && !second.is_empty());
    let table = Table::find(path, &is_header, "an OpenSim table's first column is time")?;
    table.refuse_repeats(&|name| !name.is_empty())?;
    Ok(table)
}
