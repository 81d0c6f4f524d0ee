//! One running session: samples go through the aligner and the tracker, and estimates go to listeners.
//!
//! A [`Session`] is fed by [`Session::replay`] from a recording or by [`Session::live`] from sensors. Both take the
//! same steps for each sample, so the same samples give the same estimates. Every output is a [`Listener`].

mod live;
mod recorder;
mod session;

use kinefold_sensors::Status;

pub use recorder::{Provenance, Recorder};
pub use session::{Listener, Session};

/// Why a session ended early. Its listeners are then dropped unfinished, which leaves earlier files as they were
/// and a recording as far as it got.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error(transparent)]
    File(#[from] kinefold_recordings::Error),
    /// The tracker refused a frame.
    #[error(transparent)]
    Track(#[from] kinefold_tracker::TrackError),
    /// No sensor ever sent a reading.
    #[error("no sensor sent a reading:{}", .0.iter().map(|status| format!("\n  {status}")).collect::<String>())]
    NothingHeard(Vec<Status>),
    /// A replay was stopped before its end.
    #[error("interrupted before the end of the input, so no output file was written")]
    Interrupted,
}
