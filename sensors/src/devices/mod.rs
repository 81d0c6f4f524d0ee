//! Wire protocols, one file a device. They know no ports and no clock.

mod dot;
mod lines;
mod table;
mod values;
mod witmotion;
mod ximu3;
mod xsens;

use kinefold_models::{Placement, Reading, Sample};
use uuid::Uuid;

pub use dot::DOT;
pub use table::TABLE;
pub use witmotion::WITMOTION;
pub use ximu3::XIMU3;
pub use xsens::XSENS;

/// Every device that a source may name.
pub const ALL: [&Device; 5] = [&XSENS, &DOT, &WITMOTION, &XIMU3, &TABLE];

/// One make of sensor.
#[derive(Debug)]
pub struct Device {
    /// Its name in a source.
    pub name: &'static str,
    /// How it is reached by cable.
    pub serial: Option<Serial>,
    /// How it is reached by Bluetooth LE.
    pub bluetooth: Option<Bluetooth>,
    /// Makes a codec for a new connection.
    pub codec: fn() -> Box<dyn Codec>,
    /// What the user can do when it stays too slow.
    pub rate_remedy: &'static str,
}

/// A device on a serial port.
#[derive(Debug)]
pub struct Serial {
    /// The baud rates that it may be set to, likeliest first.
    pub baud_rates: &'static [u32],
    /// The bytes that it sends for a sample, whose time is taken as the device's own.
    pub encode: fn(&Sample) -> Vec<u8>,
}

/// A device on Bluetooth LE.
#[derive(Debug)]
pub struct Bluetooth {
    /// Whether it advertises like this.
    pub advertises: fn(&btleplug::api::PeripheralProperties) -> bool,
    /// Pairs of characteristics that stand in for a serial port: the one that notifies, and the one that is written.
    pub streams: &'static [(Uuid, Uuid)],
    /// The notification that it sends for a sample.
    pub encode: fn(&Sample) -> Vec<u8>,
}

/// One connection's protocol: bytes to readings, and the commands that set the sensor up.
pub trait Codec: Send {
    /// Adds what these bytes complete. How a stream is split makes no difference, and noise is skipped.
    fn decode(&mut self, bytes: &[u8], decoded: &mut Decoded);

    /// The same for the value of a Bluetooth characteristic.
    fn decode_value(&mut self, _characteristic: Uuid, value: &[u8], decoded: &mut Decoded) {
        self.decode(value, decoded);
    }

    /// Adds a reading that was waiting for more bytes, when none will come.
    fn flush(&mut self, _decoded: &mut Decoded) {}

    /// What to do next. It is asked many times a second, whenever no command is under way. None need be answered.
    fn command(&mut self, _situation: &Situation) -> Option<Command> {
        None
    }
}

/// What a codec made of some bytes.
#[derive(Debug, Default, PartialEq)]
pub struct Decoded {
    /// The readings, oldest first.
    pub measurements: Vec<Measurement>,
    /// The charge left, if it was stated.
    pub battery_percent: Option<u8>,
    /// Whether a message with no reading was understood, which shows that the baud rate is right.
    pub understood: bool,
    /// Why this model cannot be used, and what to do instead.
    pub unsupported: Option<&'static str>,
}

impl Decoded {
    /// Adds a reading, unless it gives no tilt or holds a value that no worn sensor reads.
    fn add(&mut self, device_time_s: Option<f64>, placement: Option<Placement>, reading: Reading) {
        if values::is_plausible(&reading) && (reading.world_from_sensor.is_some() || reading.force_m_s2.is_some()) {
            self.measurements.push(Measurement { device_time_s, placement, reading });
        }
    }
}

/// A reading as the device sent it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Measurement {
    /// The device's own time, carried past the wrap of its counter.
    pub device_time_s: Option<f64>,
    /// Where the device says that it is worn.
    pub placement: Option<Placement>,
    /// In kinefold's units, and with east, north and up as the world's axes where the device knows north.
    pub reading: Reading,
}

/// What a codec may know of its connection.
#[derive(Debug, Clone, Copy, Default)]
pub struct Situation {
    /// The time since the last command was carried out, or since connecting.
    pub idle_s: f64,
    /// `None` on Bluetooth.
    pub baud_rate: Option<u32>,
    /// Readings a second, once enough have come to tell.
    pub rate_hz: Option<f64>,
    /// The share of readings lost of late, where that can be told.
    pub loss: Option<f64>,
}

impl Situation {
    /// Whether the sensor should be asked for a higher rate.
    fn is_slow(&self) -> bool {
        self.rate_hz.is_some_and(|rate_hz| rate_hz < 40.0)
    }
}

/// Something for the link to do.
#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    /// Sends bytes down the stream.
    Send(Vec<u8>),
    /// Tries this baud rate as soon as the readings stop.
    ExpectBaudRate(u32),
    /// Reads a characteristic; its value goes to [`Codec::decode_value`].
    Read(Uuid),
    /// Writes a characteristic.
    Write(Uuid, Vec<u8>),
    /// Asks for a characteristic's notifications.
    Subscribe(Uuid),
}
