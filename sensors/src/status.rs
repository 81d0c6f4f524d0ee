//! How each sensor is doing.

use std::fmt;

use kinefold_models::Placement;
use tokio::sync::watch;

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
            Self::Unplugged(_) => "unplugged",
        }
    }
}

/// One sensor's state. It displays as a sentence with the cause and the remedy.
#[derive(Debug, Clone, PartialEq)]
pub struct Status {
    /// Where it is worn.
    pub placement: Placement,
    /// Its port.
    pub address: String,
    /// How it is doing.
    pub state: State,
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the {} sensor on {} ", self.placement, self.address)?;
        match &self.state {
            State::Connecting => write!(formatter, "has sent nothing yet"),
            State::Streaming { .. } => write!(formatter, "is sending"),
            State::Silent => write!(formatter, "is silent; check that it is switched on and charged"),
            State::Garbled => write!(formatter, "sends bytes that make no sense; check the device's name"),
            State::Unplugged(cause) => write!(
                formatter,
                "cannot be reached ({cause}); check the cable, the port's name and that no other program has it open"
            ),
        }
    }
}

/// The latest status of every sensor, in the order of their sources.
pub type StatusBoard = watch::Receiver<Vec<Status>>;
