//! One sensor's raw readings at even steps, a block at a time.

use kinefold_models::{Rotation, Sample, Vector};
use kinefold_tracker::SILENT_S;

const BLOCK_S: f64 = 40.0;
/// Each block repeats so much of the one before that whatever is cut by its end is whole in the next.
pub(crate) const OVERLAP_S: f64 = 8.0;
/// Bounds a block's memory whatever the time stamps say.
const SHORTEST_STEP_S: f64 = 0.001;

/// Rate of turn in rad/s and specific force in m/s², in the sensor's axes. A force that was not sent is zero.
pub(crate) type Motion = [Vector; 2];

/// Readings with no gap among them. Lost samples are interpolated.
pub(crate) struct Block {
    pub start_s: f64,
    pub step_s: f64,
    pub motions: Vec<Motion>,
}

impl Block {
    pub fn time_s(&self, index: f64) -> f64 {
        self.start_s + index * self.step_s
    }

    /// The number of steps in a time; at least one.
    pub fn steps(&self, span_s: f64) -> usize {
        ((span_s / self.step_s).round() as usize).max(1)
    }
}

#[derive(Default)]
pub(crate) struct Trace {
    readings: Vec<(f64, Motion)>,
    last_orientation: Option<(f64, Rotation)>,
    /// Whether the sensor has sent a specific force.
    pub has_force: bool,
}

impl Trace {
    /// Takes the sensor's next sample, and returns the block that it leaves behind.
    pub fn add(&mut self, &Sample { time_s, reading, .. }: &Sample) -> Option<Block> {
        let before = std::mem::replace(&mut self.last_orientation, reading.world_from_sensor.map(|now| (time_s, now)));
        let turned = || {
            let ((before_s, before), now) = before.zip(reading.world_from_sensor)?;
            (time_s > before_s).then(|| (before.inverse() * now).scaled_axis() / (time_s - before_s))
        };
        // Exact zeros are a placeholder or a dead band, and the orientations know better.
        let turn_rad_s = reading.turn_rad_s.filter(|turn| *turn != Vector::zeros()).or_else(turned).unwrap_or_default();
        self.has_force |= reading.force_m_s2.is_some();
        let (first_s, last_s) = self
            .readings
            .first()
            .zip(self.readings.last())
            .map_or((time_s, f64::MIN), |(first, last)| (first.0, last.0));
        if time_s - last_s < SHORTEST_STEP_S {
            return None;
        }
        let is_gap = time_s - last_s > SILENT_S;
        let block = if is_gap || time_s - first_s > BLOCK_S { self.block() } else { None };
        if is_gap || block.is_some() {
            self.readings.retain(|&(kept_s, _)| !is_gap && time_s - kept_s <= OVERLAP_S);
        }
        let held = self.readings.last().map(|(_, [_, force])| *force);
        self.readings.push((time_s, [turn_rad_s, reading.force_m_s2.or(held).unwrap_or_default()]));
        block
    }

    /// The readings that are waiting. Steps are the sensor's own, since interpolation would dampen a tremor.
    pub fn block(&self) -> Option<Block> {
        let (start_s, end_s) = (self.readings.first()?.0, self.readings.last()?.0);
        let mut intervals_s: Vec<f64> = self.readings.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
        let middle = intervals_s.len().checked_sub(1)? / 2;
        let usual_s = *intervals_s.select_nth_unstable_by(middle, f64::total_cmp).1;
        let steps =
            self.readings.windows(2).map(|pair| ((pair[1].0 - pair[0].0) / usual_s).round().max(1.0)).sum::<f64>();
        let step_s = (end_s - start_s) / steps;
        let mut motions = Vec::with_capacity(steps as usize + 1);
        for pair in self.readings.windows(2) {
            let ((from_s, from), (to_s, to)) = (&pair[0], &pair[1]);
            while let Some(at_s) = Some(start_s + motions.len() as f64 * step_s).filter(|at_s| at_s < to_s) {
                motions.push([0, 1].map(|part| from[part].lerp(&to[part], (at_s - from_s) / (to_s - from_s))));
            }
        }
        Some(Block { start_s, step_s, motions })
    }
}
