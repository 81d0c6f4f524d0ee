//! Why a study could not be learned.

use kinefold_models::Placement;

/// Why training failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be used.
    #[error(transparent)]
    File(#[from] kinefold_recordings::Error),
    /// A take makes no sense.
    #[error("{origin}: {problem}")]
    Take {
        /// Where the take was listed.
        origin: String,
        /// The cause and the remedy.
        problem: String,
    },
    /// A sensor does not move with the segment that it is said to be on.
    #[error(
        "{origin}: the sensor at {placement} is {miss_deg:.0}° from that limb's motion however it is turned; check \
         that the files belong together, that they share a clock, and that left and right are not swapped"
    )]
    Unpaired {
        /// Where the take was listed.
        origin: String,
        /// The sensor.
        placement: Placement,
        /// The mean miss of the best fit.
        miss_deg: f64,
    },
    /// There is nothing to learn from.
    #[error("there are no takes to train on")]
    NoTakes,
    /// The takes have no sensor in common.
    #[error("no sensor is worn in every take; train takes with different sensors as separate models")]
    NoCommonSensor,
    /// There are more labels than a model holds.
    #[error("the study has {found} activities and a model holds {most}; split the study, or check the activity column")]
    TooManyActivities {
        /// How many there are.
        found: usize,
        /// The limit.
        most: usize,
    },
    /// An evaluation has nothing to set aside.
    #[error("all rows share one recording, so none can be held out; add a take in another file")]
    NothingToHoldOut,
    /// A held-out take could not be tracked.
    #[error(transparent)]
    Track(#[from] kinefold_tracker::TrackError),
    /// The numerical work failed.
    #[error("training failed: {0}")]
    Manifold(#[from] kinefold_manifold::Error),
}

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;
