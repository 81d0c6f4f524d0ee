//! From a study to a motion model.
//!
//! [`load_takes`] reads what a study names into [`Take`]s, giving [`virtual_samples`] to those with only motion.
//! [`train`] learns how the sensors sit, turns the takes into rows of cues and poses, and learns from them a manifold
//! for each activity, a correction and their errors. `docs/method.md` gives the reasons. [`evaluation`]
//! cross-validates all of it, and [`generated`] makes the demo's motion.

mod columns;
mod correction;
mod error;
pub mod evaluation;
mod examples;
pub mod generated;
mod manifolds;
mod metric;
mod seating;
mod self_seating;
mod session_takes;
mod take;
mod train;
mod uncertainty;
mod virtual_sensors;

pub use error::{Error, Result};
pub use session_takes::session_takes;
pub use take::{Recording, Take, load_takes};
pub use train::{Options, Progress, Summary, Trained, train};
pub use virtual_sensors::virtual_samples;
