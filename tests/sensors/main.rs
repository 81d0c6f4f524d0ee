//! The binary against emulated sensors: serial ones on pseudo-terminals, Bluetooth ones behind a fake BlueZ.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod bluetooth;
mod rig;
mod serial;
mod soak;

use std::path::Path;

use kinefold_models::{Placement, Sample};
use kinefold_recordings::SensorTable;

/// One sensor's rows of the `out.csv` that a run wrote.
fn rows(folder: &Path, placement: Placement) -> Vec<Sample> {
    let all = SensorTable::open(&folder.join("out.csv")).unwrap().map(Result::unwrap);
    all.filter(|sample| sample.placement == placement).collect()
}

fn numbers(samples: &[Sample]) -> Vec<u32> {
    samples.iter().map(|sample| rig::number(&sample.reading)).collect()
}
