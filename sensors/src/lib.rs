//! From the bytes of worn sensors to frames.
//!
//! A [`Source`] says which [`Device`] is worn where and how it is reached. [`Sensors`] reads every source with tokio,
//! decodes it with the device's [`Codec`], stamps the readings on one clock and gives them out in time order, while
//! a [`StatusBoard`] says how each sensor is doing. The [`Aligner`] gathers samples, live or recorded, into frames.
//! An [`Emulator`] stands in for a device, down to its bytes. [`scan`] finds sensors, and an [`Assignment`] makes
//! a kit of them as the wearer shakes each in turn.

mod align;
mod assign;
mod clock;
pub mod devices;
mod driver;
mod emulator;
mod fusion;
mod health;
mod merge;
mod outlet;
mod scan;
mod sensors;
mod source;
mod status;
mod transport;

pub use align::{Aligner, frames};
pub use assign::{Assignment, Layout, Shakes};
pub use devices::{Codec, Device};
pub use emulator::{Emulator, play};
pub use scan::{Finding, Found, scan};
pub use sensors::Sensors;
pub use source::{Link, Source, SourceError};
pub use status::{State, Status, StatusBoard};
