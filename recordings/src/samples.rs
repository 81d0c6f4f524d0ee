//! Picks the reader for a recording of sensors.

use std::path::Path;

use kinefold_models::{Kit, Sample};

use crate::format::Format;
use crate::{Result, SensorTable, SessionReader, open_export};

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

/// Opens a session, a sensor table, or a vendor's export as a file or a folder.
pub fn open_samples(path: &Path, import: &Import) -> Result<Samples> {
    match Format::of(path)? {
        Format::Session => Ok(Box::new(SessionReader::open(path)?.samples())),
        Format::SensorTable | Format::Unknown if !path.is_dir() => Ok(Box::new(SensorTable::open(path)?)),
        _ => open_export(&[path], import),
    }
}
