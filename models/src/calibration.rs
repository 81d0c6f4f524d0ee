//! How the sensors sit on a wearer.

use serde::{Deserialize, Serialize};

use crate::{Placement, Placements, Rotation};

/// How a sensor sits on its limb.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Seat {
    /// The sensor's rotation on its segment.
    pub segment_from_sensor: Rotation,
    /// How far that rotation may be off, about each axis.
    pub sd_rad: f64,
    /// How much further it may be off about the segment's long axis.
    pub twist_sd_rad: f64,
    /// The chance that the segment's front and back are mistaken for each other.
    pub reversed: f64,
}

/// A seat for any of the placements, indexed by [`Placement::index`].
pub type Seats = [Option<Seat>; Placement::COUNT];

/// The posture that a calibration counts from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Posture {
    /// Upright, with the arms hanging and the palms toward the thighs.
    #[default]
    Standing,
    /// The same, with the thighs level.
    Sitting,
}

/// What a wearer's own readings have shown about the sensors.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The best guess for every sensor that was heard.
    pub seats: Seats,
    /// The posture that angles count from.
    pub posture: Posture,
    /// The sensors that were held still in it. The others count from how they first lay.
    pub held: Placements,
    /// The sensors that have moved enough to show where their segment's front is.
    pub oriented: Placements,
}

impl Calibration {
    /// Whether nothing is left to do for these sensors, of which there is at least one.
    pub fn covers(&self, worn: Placements) -> bool {
        !worn.is_empty() && worn.iter().all(|sensor| self.held.contains(sensor) && self.oriented.contains(sensor))
    }
}
