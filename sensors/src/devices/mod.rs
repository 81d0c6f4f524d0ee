//! Wire protocols, one file a device. They know no ports and no clock.

mod witmotion;

use kinefold_models::Reading;

pub use witmotion::WITMOTION;

/// Every device that a source may name.
pub(crate) const ALL: [&Device; 1] = [&WITMOTION];

/// Decodes one sensor's byte stream.
pub trait Codec: Send {
    /// Appends the readings that these bytes complete. How the stream is split makes no difference; noise is skipped.
    fn decode(&mut self, bytes: &[u8], readings: &mut Vec<Reading>);
}

/// One make of sensor.
#[derive(Debug)]
pub struct Device {
    /// Its name in a source.
    pub name: &'static str,
    /// The baud rates that it may be set to, likeliest first.
    pub baud_rates: &'static [u32],
    /// Makes a decoder for a new connection.
    pub codec: fn() -> Box<dyn Codec>,
    /// The bytes that the device sends for a reading.
    pub encode: fn(&Reading) -> Vec<u8>,
}
