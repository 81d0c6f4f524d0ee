//! From sensors to frames: the [`Aligner`] gathers time-ordered samples into one frame an instant.

mod align;

pub use align::{Aligner, frames};
