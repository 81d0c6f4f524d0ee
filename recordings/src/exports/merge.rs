//! Puts the devices of an export on one clock, through lost packets and counters that wrap.

use kinefold_models::{Placement, Reading, Sample};

use super::Device;
use crate::sensor_units::UnitCheck;
use crate::{Error, Result, Samples};

/// Devices that start further apart than this were not recorded together.
const MAX_STAGGER_S: f64 = 30.0;
/// More rows than this with one stamp are not a packet that was sent again.
const MAX_REPEATS: usize = 8;
const NOT_TOGETHER: &str = "so they do not share a clock; use the files of one synchronised recording";

/// One device, holding its next reading.
struct Lane {
    placement: Placement,
    device: Device,
    ticks_per_s: f64,
    /// The latest stamp as the file has it, and the same counted from the recording's start without wrapping.
    stamp: f64,
    ticks: f64,
    reading: Reading,
    units: UnitCheck,
}

pub(super) fn merge(devices: Vec<(Placement, Device)>, rate_hz: Option<f64>) -> Result<Samples> {
    let lanes = devices.into_iter().map(|(placement, device)| Lane::start(placement, device, rate_hz));
    let mut lanes = lanes.collect::<Result<Vec<_>>>()?;
    let last_start_s = synchronise(&mut lanes)?;
    Ok(Box::new(std::iter::from_fn(move || {
        let at = (0..lanes.len()).min_by(|&a, &b| lanes[a].time_s().total_cmp(&lanes[b].time_s()))?;
        let lane = &mut lanes[at];
        let sample = Sample { time_s: lane.time_s(), placement: lane.placement, reading: lane.reading };
        match lane.advance(last_start_s) {
            Ok(true) => {}
            Ok(false) => drop(lanes.remove(at)),
            Err(error) => {
                lanes.clear();
                return Some(Err(error));
            }
        }
        Some(Ok(sample))
    })))
}

/// Counts every lane from the earliest first sample, and returns the time of the latest.
fn synchronise(lanes: &mut [Lane]) -> Result<f64> {
    let Some(first) = lanes.first() else { return Ok(0.0) };
    let (stamp, ticks_per_s, clock, first_name) =
        (first.stamp, first.ticks_per_s, first.device.clock, first.device.names[0].clone());
    let alone = lanes.len() == 1;
    for lane in lanes.iter_mut().filter(|_| !clock.has_origin) {
        lane.ticks = lane.ticks_since(stamp);
        if !lane.device.clock.shared && !alone {
            return Err(lane.error(format!("the devices were not synchronised, {NOT_TOGETHER}")));
        } else if lane.ticks_per_s != ticks_per_s || lane.device.clock.wraps_at != clock.wraps_at {
            return Err(lane.error(format!("it counts time at another rate than {first_name}, {NOT_TOGETHER}")));
        } else if lane.time_s().abs() > MAX_STAGGER_S {
            return Err(lane.error(format!("it starts {:.0} s from {first_name}, {NOT_TOGETHER}", lane.time_s().abs())));
        }
    }
    if !clock.has_origin {
        let earliest = lanes.iter().map(|lane| lane.ticks).fold(0.0, f64::min);
        lanes.iter_mut().for_each(|lane| lane.ticks -= earliest);
    }
    Ok(if clock.has_origin { f64::MIN } else { lanes.iter().map(Lane::time_s).fold(0.0, f64::max) })
}

impl Lane {
    fn start(placement: Placement, mut device: Device, rate_hz: Option<f64>) -> Result<Self> {
        let Some(ticks_per_s) = device.clock.ticks_per_s.or(rate_hz) else {
            let remedy = "give the rate that it was recorded at with --rate-hz, or in a study's rate_hz column";
            return Err(Error::in_file(&device.path, format!("it has no time stamps and states no rate; {remedy}")));
        };
        let Some((stamp, reading)) = next_with_tilt(&mut device)? else {
            let problem = format!("{} has no sample with an orientation or acceleration", device.names[0]);
            return Err(Error::in_file(
                &device.path,
                format!("{problem}; export it again, or leave it out of the kit"),
            ));
        };
        Ok(Self { placement, device, ticks_per_s, stamp, ticks: stamp, reading, units: UnitCheck::default() })
    }

    fn time_s(&self) -> f64 {
        self.ticks / self.ticks_per_s
    }

    /// How far the latest stamp is past another, by the shorter way round.
    fn ticks_since(&self, stamp: f64) -> f64 {
        let step = self.stamp - stamp;
        self.device.clock.wraps_at.map_or(step, |wrap| (step + wrap / 2.0).rem_euclid(wrap) - wrap / 2.0)
    }

    /// Checks the reading that it holds, moves to the next, and returns whether there was one.
    fn advance(&mut self, last_start_s: f64) -> Result<bool> {
        self.units.add(self.time_s(), &self.reading).map_err(|problem| self.error(problem))?;
        let mut repeats = 0;
        while let Some((stamp, reading)) = next_with_tilt(&mut self.device)? {
            let before = std::mem::replace(&mut self.stamp, stamp);
            let step = self.ticks_since(before);
            if step < 0.0 {
                return Err(self.error(format!("its stamp goes back from {before} to {stamp}; split the file there")));
            }
            if step > 0.0 {
                self.ticks = if self.device.clock.has_origin { stamp } else { self.ticks + step };
                self.reading = reading;
                return Ok(true);
            }
            repeats += 1;
            if repeats > MAX_REPEATS {
                let problem = format!("its stamp stays at {stamp}, as if a spreadsheet had rounded it");
                return Err(self.error(format!("{problem}; use the original export")));
            }
        }
        if self.time_s() < last_start_s {
            return Err(self.error(format!("it ends before another device starts, {NOT_TOGETHER}")));
        }
        self.units.finish().map(|()| false).map_err(|problem| self.error(problem))
    }

    fn error(&self, problem: String) -> Error {
        Error::in_file(&self.device.path, format!("{}: {problem}", self.placement))
    }
}

/// Exports keep an empty row for a lost packet.
fn next_with_tilt(device: &mut Device) -> Result<Option<(f64, Reading)>> {
    let is_empty = |reading: &Reading| reading.world_from_sensor.is_none() && reading.force_m_s2.is_none();
    device.readings.find(|row| !row.as_ref().is_ok_and(|(_, reading)| is_empty(reading))).transpose()
}
