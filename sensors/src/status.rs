//! How each sensor is doing.

use std::fmt;

use kinefold_models::Placement;
use tokio::sync::watch;

use crate::source::is_bluetooth;

/// The state of the link to one sensor.
#[derive(Debug, Clone, PartialEq)]
pub enum State {
    /// Nothing is known yet.
    Connecting,
    /// Readings arrive at this rate.
    Streaming {
        /// Readings a second.
        rate_hz: f64,
    },
    /// The port is open, but no bytes arrive.
    Silent,
    /// Bytes arrive, but they are not this device's.
    Garbled,
    /// Readings arrive, but they have stopped changing, which a working sensor's never do.
    Frozen,
    /// It is a model that cannot be used, for this reason.
    Unsupported(String),
    /// The port cannot be opened or was closed, for this reason.
    Unplugged(String),
}

impl State {
    /// One word for the state.
    pub const fn name(&self) -> &'static str {
        match self {
            Self::Connecting => "connecting",
            Self::Streaming { .. } => "streaming",
            Self::Silent => "silent",
            Self::Garbled => "garbled",
            Self::Frozen => "frozen",
            Self::Unsupported(_) => "unsupported",
            Self::Unplugged(_) => "unplugged",
        }
    }
}

/// One sensor's state. It displays as a sentence with the cause and the remedy.
#[derive(Debug, Clone, PartialEq)]
pub struct Status {
    /// Where it is worn.
    pub placement: Placement,
    /// Its port or Bluetooth address.
    pub address: String,
    /// How it is doing.
    pub state: State,
    /// The share of its readings lost in the last seconds, where that can be told.
    pub loss: Option<f64>,
    /// The charge left, if it says.
    pub battery_percent: Option<u8>,
    /// What is amiss although it streams, and the remedy.
    pub advice: Option<String>,
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the {} sensor on {} ", self.placement, self.address)?;
        match &self.state {
            State::Connecting => write!(formatter, "has sent nothing yet"),
            State::Streaming { rate_hz } => {
                write!(formatter, "is sending at {rate_hz:.0} Hz")?;
                self.loss.map_or(Ok(()), |loss| write!(formatter, ", {:.0} % lost", loss * 100.0))?;
                self.battery_percent.map_or(Ok(()), |percent| write!(formatter, ", battery {percent} %"))?;
                self.advice.as_ref().map_or(Ok(()), |advice| write!(formatter, "; {advice}"))
            }
            State::Frozen => write!(formatter, "repeats one reading; switch it off and on"),
            State::Unsupported(reason) => write!(formatter, "is not supported: {reason}"),
            State::Unplugged(cause) if is_bluetooth(&self.address) => write!(
                formatter,
                "cannot be reached ({cause}); check that it is on and near, and that no phone is connected to it"
            ),
            State::Silent => write!(formatter, "is silent; check that it is switched on and charged"),
            State::Garbled => write!(formatter, "sends bytes that make no sense; check the device's name"),
            State::Unplugged(cause) => write!(
                formatter,
                "cannot be reached ({cause}); check the cable, the port's name and that no other program has it open"
            ),
        }
    }
}

/// The latest status of every sensor, in the order of their sources. It wakes its readers when a state or advice
/// changes; rate, loss and battery are kept up to date quietly.
pub type StatusBoard = watch::Receiver<Vec<Status>>;
