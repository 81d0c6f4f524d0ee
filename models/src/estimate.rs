//! What the tracker says about one instant.

use serde::{Deserialize, Serialize};

use crate::{Angle, Joint, Origin, Placements, Pose, Segment, Vector};

/// What the wearer is doing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Activity {
    /// The model's activity with this index.
    Taught(usize),
    /// Movement that fits nothing taught.
    #[default]
    Unknown,
    /// Still for two seconds, and not in a taught hold.
    Rest,
}

impl Activity {
    /// The label in tables, given the model's activity names.
    pub fn label(self, taught: &[String]) -> &str {
        match self {
            Self::Taught(index) => taught.get(index).map_or("unknown", String::as_str),
            Self::Unknown => "unknown",
            Self::Rest => "rest",
        }
    }
}

/// What a value rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    /// Working sensors on the segment, or on both sides of the joint.
    Measured,
    /// The model.
    Inferred,
}

impl Source {
    /// The word in tables.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Inferred => "inferred",
        }
    }
}

/// One clinical angle with its uncertainty.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct AngleEstimate {
    /// The angle.
    pub degrees: f64,
    /// Its standard deviation.
    pub sd_degrees: f64,
    /// What it rests on.
    pub source: Source,
}

/// Once round an activity's manifold.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Repetition {
    /// The index of the model's activity.
    pub activity: usize,
    /// When it began.
    pub start_s: f64,
    /// How far the whole posture went, as a share of a taught repetition.
    pub reach: f64,
}

impl Repetition {
    /// Anything longer is a change of posture, such as an evening in a chair, and is not counted.
    pub const LONGEST_S: f64 = 120.0;
}

/// An angle with its least and greatest value in a taught repetition, in degrees.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaughtRange(pub Angle, pub i16, pub i16);

/// The tracker's answer for one frame. What neither the model nor the sensors know is `None`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The frame's time.
    pub time_s: f64,
    /// What the wearer is doing.
    pub activity: Activity,
    /// The probability of that label, from 0 to 1.
    pub confidence: f64,
    /// How many repetitions of that activity have been counted so far, if it has repetitions.
    pub repetitions: Option<u32>,
    /// The repetition that ended in this frame.
    pub finished: Option<Repetition>,
    /// Whether the sensors were calibrated on this wearer.
    pub calibrated: bool,
    /// What the angles count from.
    pub origin: Origin,
    /// The sensors that are sending.
    pub live: Placements,
    /// The posture, facing +X. Only the segments that have a source mean anything.
    pub pose: Pose,
    /// Indexed by [`Segment::index`].
    pub segments: [Option<Source>; Segment::COUNT],
    /// Indexed by [`Angle::index`].
    pub angles: [Option<AngleEstimate>; Angle::COUNT],
    /// Indexed by [`Joint::index`]. The pelvis is above the origin and the lowest point is at height zero.
    pub joints_m: [Option<Vector>; Joint::COUNT],
}

impl Default for Estimate {
    fn default() -> Self {
        Self {
            time_s: 0.0,
            activity: Activity::Unknown,
            confidence: 0.0,
            repetitions: None,
            finished: None,
            calibrated: false,
            origin: Origin::default(),
            live: Placements::default(),
            pose: Pose::default(),
            segments: [None; Segment::COUNT],
            angles: [None; Angle::COUNT],
            joints_m: [None; Joint::COUNT],
        }
    }
}
