//! Which sensor is worn where, and how it is reached.

use std::fmt;
use std::str::FromStr;

use kinefold_models::{Placement, UnknownName};
use tokio::io::DuplexStream;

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
    /// A pipe in memory.
    Pipe(DuplexStream),
}

impl fmt::Display for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Serial(port) => port,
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
    /// Two sources have one placement.
    #[error("two sensors are placed at {0}; give each its own placement")]
    SharedPlacement(Placement),
    /// Two sources have one port.
    #[error("two sensors are on {0}; give each its own port")]
    SharedPort(String),
}

impl FromStr for Source {
    type Err = SourceError;

    fn from_str(text: &str) -> Result<Self, SourceError> {
        let (placement, rest) = text.split_once('=').ok_or(SourceError::Form)?;
        let (name, port) = rest.split_once(':').filter(|(_, port)| !port.is_empty()).ok_or(SourceError::Form)?;
        let device = devices::ALL.into_iter().find(|device| device.name.eq_ignore_ascii_case(name.trim()));
        Ok(Self {
            placement: placement.parse()?,
            device: device.ok_or_else(|| SourceError::Device(name.into()))?,
            link: Link::Serial(port.into()),
        })
    }
}
