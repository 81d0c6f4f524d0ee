//! Simulated people doing eleven activities, so that the demo and the tests need no recordings.
//!
//! Each activity is a function from a moment in its cycle to a figure: where the feet and the weight are, and the
//! angles of the upper body. The legs follow from that, so planted feet stay planted. Every bout starts and ends
//! standing, which lets bouts follow each other without a seam. The movement is invented, not measured.

mod activities;
mod figure;
mod timing;
mod walking;

use kinefold_models::{Body, Motion, Vector};

use activities::{ACTIVITIES, Script, standing};
use timing::{Drift, Moment, ease};

/// Frames a second in generated motion.
pub const RATE_HZ: f64 = 100.0;

/// The part of a performance that shows one activity.
#[derive(Debug, Clone, PartialEq)]
pub struct Stretch {
    /// Its label.
    pub activity: &'static str,
    /// When it begins.
    pub start_s: f64,
    /// When the next begins.
    pub end_s: f64,
}

/// One take of each activity, each about `duration_s` long. The seed decides the person's size, pace and manner.
pub fn takes(seed: u64, duration_s: f64) -> Vec<(&'static str, Motion)> {
    ACTIVITIES.iter().filter_map(|script| Some((script.name, take(seed, script.name, duration_s)?))).collect()
}

/// The take of one of those activities.
pub fn take(seed: u64, activity: &str, duration_s: f64) -> Option<Motion> {
    let at = ACTIVITIES.iter().position(|script| script.name == activity)?;
    let mut stage = Stage::new(seed, 100.0 * at as f64);
    stage.perform(&ACTIVITIES[at], duration_s);
    Some(stage.finish())
}

/// One person doing every activity in turn, each for about `bout_s`, without a break.
pub fn performance(seed: u64, bout_s: f64) -> (Motion, Vec<Stretch>) {
    let mut stage = Stage::new(seed, 5000.0);
    let stretches = ACTIVITIES.iter().map(|script| stage.perform(script, bout_s)).collect();
    (stage.finish(), stretches)
}

/// A person and what they have done so far.
struct Stage {
    drift: Drift,
    /// Where on the drift this motion starts, so that no two motions of one person are alike.
    drift_from_s: f64,
    /// The person's size against the typical body, on which figures are posed.
    scale: f64,
    walked_m: f64,
    motion: Motion,
}

impl Stage {
    fn new(seed: u64, drift_from_s: f64) -> Self {
        let drift = Drift::new(seed);
        let scale = 1.0 + 0.06 * drift.habit(0);
        let Body { origin_m, tip_m } = Body::typical();
        let body = Body { origin_m: origin_m.map(|origin| origin * scale), tip_m: tip_m.map(|tip| tip * scale) };
        let motion = Motion { rate_hz: RATE_HZ, body, poses: Vec::new(), pelvis_m: Vec::new() };
        Self { drift, drift_from_s, scale, walked_m: 0.0, motion }
    }

    /// A body has mass: this rounds off, over about 30 ms, the corners where the weight changes feet.
    fn finish(mut self) -> Motion {
        let Motion { poses, pelvis_m, .. } = &mut self.motion;
        for _ in 0..6 {
            for frame in 1..poses.len() {
                poses[frame - 1] = poses[frame - 1].toward(&poses[frame], 0.5);
                pelvis_m[frame - 1] = pelvis_m[frame - 1].lerp(&pelvis_m[frame], 0.5);
            }
            // Each pass shifts time by half a frame, so the next goes the other way.
            poses.reverse();
            pelvis_m.reverse();
        }
        self.motion
    }

    fn now_s(&self) -> f64 {
        self.motion.poses.len() as f64 / RATE_HZ
    }

    fn perform(&mut self, script: &Script, about_s: f64) -> Stretch {
        let (start_s, typical) = (self.now_s(), Body::typical());
        let period_s = script.period_s * (1.0 + 0.1 * self.drift.at(1, self.drift_from_s + start_s));
        let cycles = ((about_s - 2.0 * script.lead_s) / period_s).round().max(script.fewest_cycles);
        let duration_s = cycles * period_s + 2.0 * script.lead_s;
        let mut walked_m = 0.0;
        for frame in 0..(duration_s * RATE_HZ).ceil() as usize {
            let time_s = frame as f64 / RATE_HZ;
            let drift_s = self.drift_from_s + start_s + time_s;
            let done = ((time_s - script.lead_s) / (cycles * period_s)).clamp(0.0, 1.0);
            // The pace wavers, but the bout still ends on a whole cycle.
            let waver = 0.15 / period_s * self.drift.at(2, drift_s) * (done * std::f64::consts::PI).sin();
            let moment = Moment { phase: done * cycles + waver, cycles, drift: &self.drift, drift_s };
            let stand = standing(&moment);
            let engaged = ease(time_s.min(duration_s - time_s) / script.lead_s);
            let figure = (script.figure)(&moment, stand);
            let figure = if script.lead_s > 0.0 { stand.toward(&figure, engaged) } else { figure };
            let (pose, pelvis_m) = figure.solve(&typical);
            self.motion.poses.push(pose);
            self.motion.pelvis_m.push((pelvis_m + Vector::x() * self.walked_m) * self.scale);
            walked_m = figure.feet[0].place_m.x;
        }
        self.walked_m += walked_m;
        Stretch { activity: script.name, start_s, end_s: self.now_s() }
    }
}
