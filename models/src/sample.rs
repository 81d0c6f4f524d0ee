//! What sensors report.

use serde::{Deserialize, Serialize};

use crate::{Placement, Placements, Rotation, Vector};

/// The specific force that a resting sensor feels.
pub const GRAVITY_M_S2: f64 = 9.81;

/// One sensor's values at one instant. Sources give at least an orientation or a specific force.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// Orientation in a world with Z up, whose heading may be this sensor's own.
    pub world_from_sensor: Option<Rotation>,
    /// Rate of turn in sensor coordinates.
    pub turn_rad_s: Option<Vector>,
    /// Specific force in sensor coordinates: upward at rest.
    pub force_m_s2: Option<Vector>,
}

/// A reading with its time and place.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// Time on the clock that all sensors of the session share.
    pub time_s: f64,
    /// Where the sensor is worn.
    pub placement: Placement,
    /// What it read.
    pub reading: Reading,
}

/// The readings that belong to one instant.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Frame {
    /// The instant; it rises from frame to frame.
    pub time_s: f64,
    /// Indexed by [`Placement::index`]. Only new readings appear: bridging a lost sample is the tracker's job.
    pub readings: [Option<Reading>; Placement::COUNT],
}

impl Frame {
    /// The placements that have a reading.
    pub fn placements(&self) -> Placements {
        Placement::ALL.into_iter().filter(|placement| self.readings[placement.index()].is_some()).collect()
    }
}
