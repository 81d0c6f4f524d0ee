//! Image and video input, and the offline imaging modes.
//!
//! [`input`] reads every format as a [`Scan`], or as a stream of [`Frame`]s. A mode works on grey [`Image`]s, each on
//! a [`Grid`] that places it in the patient, and lays them out with the manifold engine. It reports its steps to a
//! [`Progress`], draws with [`picture`], and hands back [`Outputs`], which are written together or not at all.

mod collection;
pub mod endoscopy;
mod error;
mod filter;
pub mod gate;
mod grid;
mod image;
pub mod input;
pub mod output;
pub mod picture;
pub mod population;
pub mod register;
mod resample;
mod scan;
pub mod slices;
pub mod statistics;

pub use error::{Error, Result};
pub use grid::Grid;
pub use image::Image;
pub use output::Outputs;
pub use scan::{Frame, Scan};

/// Hears the name of the current step, how much of it is done, and how much there is (0 if that is unknown).
pub type Progress<'a> = &'a (dyn Fn(&str, usize, usize) + Sync);
