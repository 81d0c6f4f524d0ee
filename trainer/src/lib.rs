//! From a study to a motion model.

mod virtual_sensors;

pub use virtual_sensors::virtual_samples;
