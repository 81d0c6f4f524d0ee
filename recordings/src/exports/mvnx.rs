//! The sensors of an MVN suit.

use std::path::Path;

use kinefold_models::Reading;

use super::columns::force_from_free;
use super::{Clock, Device, plain_placement};
use crate::mvnx::read_frames;
use crate::{Error, Result};

const ELEMENTS: [&str; 4] =
    ["sensorOrientation", "sensorAngularVelocity", "sensorAcceleration", "sensorFreeAcceleration"];

pub(super) fn open(path: &Path, rate_hz: Option<f64>) -> Result<Vec<Device>> {
    let mut lanes: Vec<Vec<Reading>> = Vec::new();
    let (suit, rate_hz) = read_frames(path, &ELEMENTS, rate_hz, |suit, frame| {
        let ([orientation, vectors @ ..], count) = (ELEMENTS, suit.sensors.len());
        let [turns, forces, frees] = vectors.map(|name| frame.vectors(name, count));
        let (turns, forces, frees) = (turns?, forces?, frees?);
        lanes.resize(count, Vec::new());
        for (at, (lane, rotation)) in lanes.iter_mut().zip(frame.rotations(orientation, count)?).enumerate() {
            let from_free = frees.as_ref().map(|frees| force_from_free(&rotation, &frees[at]));
            lane.push(Reading {
                world_from_sensor: Some(rotation),
                turn_rad_s: turns.as_ref().map(|turns| turns[at]),
                force_m_s2: forces.as_ref().map(|forces| forces[at]).or(from_free),
            });
        }
        Ok(())
    })?;
    let clock = Clock { ticks_per_s: Some(rate_hz), ..Clock::SECONDS };
    let mut devices = Vec::new();
    for (label, lane) in suit.sensors.into_iter().zip(lanes) {
        if plain_placement(&label).is_none() {
            tracing::warn!("{}: {} is left out: it is no placement", path.display(), label.escape_debug());
            continue;
        }
        let readings = Box::new(lane.into_iter().enumerate().map(|(frame, reading)| Ok((frame as f64, reading))));
        devices.push(Device { path: path.into(), names: vec![label], clock, readings });
    }
    if devices.is_empty() {
        return Err(Error::in_file(path, "it lists no worn sensor; tick the sensors' data in MVN's export options"));
    }
    Ok(devices)
}
