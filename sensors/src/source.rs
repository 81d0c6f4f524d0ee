//! Which sensor is worn where, and how it is reached.

use std::fmt;
use std::str::FromStr;

use btleplug::api::BDAddr;
use kinefold_models::{KitEntry, Placement, UnknownName};
use tokio::io::DuplexStream;
use uuid::Uuid;

use crate::{Device, devices};

/// One worn sensor, written `PLACEMENT=DEVICE:ADDRESS`.
#[derive(Debug)]
pub struct Source {
    /// Where it is worn.
    pub placement: Placement,
    /// What it is.
    pub device: &'static Device,
    /// How its bytes arrive.
    pub link: Link,
}

/// A way for bytes to arrive.
#[derive(Debug)]
pub enum Link {
    /// The serial port with this name.
    Serial(String),
    /// The Bluetooth LE device with this address or, on macOS, this id.
    Bluetooth(String),
    /// A pipe in memory.
    Pipe(DuplexStream),
}

impl fmt::Display for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Serial(address) | Self::Bluetooth(address) => address,
            Self::Pipe(_) => "a pipe in memory",
        })
    }
}

/// Why sources cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    /// The text has another form.
    #[error("write a sensor as PLACEMENT=DEVICE:ADDRESS, such as shank_l=witmotion:/dev/ttyUSB0")]
    Form,
    /// No such placement.
    #[error(transparent)]
    Placement(#[from] UnknownName),
    /// No such device.
    #[error("{0:?} is not a known device; use one of {known}", known = devices::ALL.map(|device| device.name).join(", "))]
    Device(String),
    /// A kit's entry names no device.
    #[error("the {0} sensor has no device; fill in the kit's device column")]
    NoDevice(Placement),
    /// A port was given for a device that has none.
    #[error("{0} needs a Bluetooth address, such as D4:22:CD:00:00:01; `kinefold sensors scan` lists them")]
    NeedsBluetooth(&'static str),
    /// A Bluetooth address was given for a wired device.
    #[error("{0} needs a serial port, such as /dev/ttyUSB0 or COM3; `kinefold sensors scan` lists them")]
    NeedsPort(&'static str),
    /// Two sources have one placement.
    #[error("two sensors are placed at {0}; give each its own placement")]
    SharedPlacement(Placement),
    /// Two sources have one port.
    #[error("two sensors are on {0}; give each its own port or address")]
    SharedPort(String),
}

impl Source {
    fn new(placement: Placement, name: &str, address: &str) -> Result<Self, SourceError> {
        let device = devices::ALL.into_iter().find(|device| device.name.eq_ignore_ascii_case(name.trim()));
        let device = device.ok_or_else(|| SourceError::Device(name.into()))?;
        let link = match is_bluetooth(address) {
            true if device.bluetooth.is_some() => Link::Bluetooth(address.to_uppercase()),
            false if device.serial.is_some() => Link::Serial(address.into()),
            true => return Err(SourceError::NeedsPort(device.name)),
            false => return Err(SourceError::NeedsBluetooth(device.name)),
        };
        Ok(Self { placement, device, link })
    }
}

impl FromStr for Source {
    type Err = SourceError;

    fn from_str(text: &str) -> Result<Self, SourceError> {
        let (placement, rest) = text.split_once('=').ok_or(SourceError::Form)?;
        let (name, address) =
            rest.split_once(':').filter(|(_, address)| !address.is_empty()).ok_or(SourceError::Form)?;
        Self::new(placement.parse()?, name, address)
    }
}

impl TryFrom<&KitEntry> for Source {
    type Error = SourceError;

    fn try_from(KitEntry { placement, device, address }: &KitEntry) -> Result<Self, SourceError> {
        Self::new(*placement, device.as_deref().ok_or(SourceError::NoDevice(*placement))?, address)
    }
}

pub(crate) fn is_bluetooth(address: &str) -> bool {
    BDAddr::from_str_delim(address).is_ok() || Uuid::try_parse(address).is_ok()
}
