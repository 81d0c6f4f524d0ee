//! From a study to a motion model.

pub mod generated;
mod virtual_sensors;

pub use virtual_sensors::virtual_samples;
