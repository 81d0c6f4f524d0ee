//! Picks the reader for a recording of sensors.

use std::path::Path;

use kinefold_models::{Kit, Sample};

use crate::format::Format;
use crate::motion::check_rate;
use crate::{Result, SensorTable, SessionReader, exports, is_session};

/// What a vendor's export may leave unsaid.
#[derive(Debug, Clone, Default)]
pub struct Import {
    /// Which device sat where. Without it, the devices' names must say so.
    pub kit: Option<Kit>,
    /// The sample rate, for files that state none.
    pub rate_hz: Option<f64>,
}

/// Samples in time order, read as they are asked for. They end after their first error.
pub type Samples = Box<dyn Iterator<Item = Result<Sample>> + Send>;

/// Opens a session, a sensor table, or a vendor's export as a file or a folder. What is left out is logged as a warning.
pub fn open_samples(path: &Path, import: &Import) -> Result<Samples> {
    if let Some(rate_hz) = import.rate_hz {
        check_rate(path, rate_hz)?;
    }
    if path.is_dir() {
        return exports::open_folder(path, import);
    }
    if is_session(path) {
        return Ok(Box::new(SessionReader::open(path)?.samples()));
    }
    match Format::of(path)? {
        Format::SensorTable | Format::Unknown => Ok(Box::new(SensorTable::open(path)?)),
        format => exports::open_file(path, format, import),
    }
}
