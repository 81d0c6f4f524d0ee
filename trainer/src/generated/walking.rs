//! Walking a few strides in a straight line, from standing to standing.

use std::f64::consts::{PI, TAU};

use kinefold_models::Angle::*;
use kinefold_models::Vector;

use super::figure::{Figure, Foot};
use super::timing::{Moment, ease, keyed};

/// The share of a stride, counted from heel strike, at which the toes leave the floor.
const TOE_OFF: f64 = 0.62;
/// The share at which the weight passes over the ankle.
const PASSING: f64 = 0.22;
/// The strides over which speed is gained and lost.
const RAMP: f64 = 0.6;

/// Progress along the floor. Phases count strides, with the left heel striking at whole numbers.
struct Path {
    stride_m: f64,
    start: f64,
    slowing: f64,
}

impl Path {
    /// The share of full speed.
    fn pace(&self, phase: f64) -> f64 {
        ease((phase - self.start) / RAMP) - ease((phase - self.slowing) / RAMP)
    }

    /// The integral of the pace.
    fn distance_m(&self, phase: f64) -> f64 {
        let since = |from: f64| {
            let share = ((phase - from) / RAMP).clamp(0.0, 1.0);
            RAMP * share.powi(3) * (1.0 - share / 2.0) + (phase - from - RAMP).max(0.0)
        };
        self.stride_m * (since(self.start) - since(self.slowing))
    }

    /// The foot that last struck at `strike`, `since` strides later, and the least that its knee bends.
    fn leg(&self, standing: Foot, strike: f64, since: f64) -> (Foot, f64) {
        let [before, here, next] = [-1.0, 0.0, 1.0].map(|strides| {
            let phase = strike + strides + PASSING;
            Vector::new(self.distance_m(phase), standing.place_m.y * (1.0 - 0.35 * self.pace(phase)), 0.0)
        });
        // The short steps at each end roll and lift less.
        let [came, goes] = [here.x - before.x, next.x - here.x].map(|step_m| (step_m / self.stride_m).max(0.0).sqrt());
        let swing = ((since - TOE_OFF) / (1.0 - TOE_OFF)).max(0.0);
        let lift_m = goes * 0.042 * (PI * swing.powf(0.8)).sin().powi(2);
        let pitch = [(0.0, -18.0 * came), (0.12, 0.0), (0.44, 0.0), (0.68, 52.0 * goes), (1.0, -18.0 * goes)];
        let heel_rise_deg = keyed(since, &[(0.35, 0.0), (0.56, 11.0 * goes), (0.9, 0.0)]);
        let foot = Foot {
            place_m: here.lerp(&next, ease(swing / 0.96)) + Vector::z() * lift_m,
            pitch_deg: keyed(since, &pitch) + heel_rise_deg,
        };
        (foot, keyed(since, &[(0.0, 3.0), (0.15, 3.0 + 12.0 * came), (0.35, 3.0)]))
    }
}

pub(super) fn walking(now: &Moment, stand: Figure) -> Figure {
    // At this point of a stride both feet are flat, so the bout starts and ends standing.
    let (phase, last) = (now.phase + 0.35, now.cycles);
    let path = Path { stride_m: 1.22 + 0.1 * now.drift.habit(10), start: 0.5 + PASSING, slowing: last - 0.3 - RAMP };
    let [(left, left_knee), (right, right_knee)] = [0, 1].map(|side| {
        let since = (phase - 0.5 * side as f64).rem_euclid(1.0);
        path.leg(stand.feet[side], phase - since, since)
    });
    // Each wave peaks at the given share of the left leg's stride.
    let wave = |peak: f64| (TAU * (phase - peak)).cos();
    let swing = wave(0.5) * now.about(1.0, 0.35, 11);
    let mut striding = stand.set(&[
        (PelvisTilt, 7.0),
        (PelvisObliquity, 3.0 * wave(0.15)),
        (TrunkFlexion, -3.0),
        (TrunkBend, -4.0 * wave(0.15)),
        (TrunkRotation, 8.0 * wave(0.0)),
        (ShoulderFlexionL, -3.0 + 17.0 * swing),
        (ShoulderFlexionR, -3.0 - 17.0 * swing),
        (ElbowFlexionL, now.about(27.0, 7.0, 12) + 12.0 * wave(0.55)),
        (ElbowFlexionR, now.about(27.0, 7.0, 12) - 12.0 * wave(0.55)),
    ]);
    striding.turn_deg = -5.0 * wave(0.0);
    striding.weight_m.y += 0.022 * wave(0.3);
    let mut figure = stand.toward(&striding, path.pace(phase));
    figure.weight_m.x += path.distance_m(phase);
    figure.feet = [left, right];
    // Straight knees would snap as the weight changes feet in the short first and last steps.
    let stepping = keyed(now.phase, &[(0.0, 0.0), (0.2, 1.0), (last - 0.2, 1.0), (last, 0.0)]);
    let soft_deg = stepping * 8.0 * (1.0 - path.pace(phase));
    figure.set(&[(KneeFlexionL, left_knee + soft_deg), (KneeFlexionR, right_knee + soft_deg)])
}
