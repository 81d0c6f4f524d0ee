//! Neither the way that the wearer faces nor a sensor's idea of north spoils a measured joint.

use std::f64::consts::TAU;

use kinefold_models::Angle::{self, *};
use kinefold_models::rotation::about_z;
use kinefold_models::{Motion, Placement, Sample};

use crate::people::*;
use crate::run::{Bars, Run, mean, samples};

const HINGES: [(&str, Angle); 4] =
    [(SQUAT, KneeFlexionL), (SQUAT, HipFlexionL), (WALK, KneeFlexionL), (WAVE, ElbowFlexionR)];

fn disturbed(truth: &Motion, offset_rad: impl Fn(&Sample) -> f64) -> Run {
    let mut read = samples(truth);
    for sample in &mut read {
        let turn = about_z(offset_rad(sample));
        sample.reading.world_from_sensor = sample.reading.world_from_sensor.map(|orientation| turn * orientation);
    }
    Run::reading(&FULL, truth, read)
}

fn own_north_rad(sample: &Sample) -> f64 {
    2.4 * sample.placement.index() as f64
}

fn hinges_hold(run: impl Fn(Motion) -> Run) {
    let mut bars = Bars::default();
    for (activity, angle) in HINGES {
        bars.below(format!("{activity}, {angle}"), run(bout(7, activity)).error_deg(&[angle]), 2.5);
    }
    bars.assert();
}

#[test]
fn each_sensor_may_have_its_own_north() {
    hinges_hold(|truth| disturbed(&truth, own_north_rad));
}

#[test]
fn a_heading_may_jump() {
    let jumps =
        |sample: &Sample| sample.time_s > 2.0 && [Placement::ThighL, Placement::ForearmR].contains(&sample.placement);
    hinges_hold(|truth| disturbed(&truth, |sample| if jumps(sample) { 1.2 } else { 0.0 }));
}

#[test]
fn the_wearer_may_turn_full_circles() {
    hinges_hold(|mut truth| {
        for (frame, pose) in truth.poses.iter_mut().enumerate() {
            *pose = pose.turned(TAU * frame as f64 / truth.rate_hz / 4.0);
        }
        Run::of(&FULL, &truth)
    });
}

#[test]
fn the_direction_faced_changes_nothing() {
    let mut bars = Bars::default();
    for activity in TAUGHT {
        let truth = bout(7, activity);
        let ahead = Run::of(&FULL, &truth);
        for facing_rad in [1.0, TAU / 2.0, -2.0] {
            let turned = disturbed(&truth, |_| facing_rad);
            let apart = |angle| {
                mean(ahead.angle(angle).zip(turned.angle(angle)).map(|(a, b)| (a.0.degrees - b.0.degrees).abs()))
            };
            bars.below(
                format!("{activity}, {facing_rad:.1}"),
                Angle::ALL.map(apart).into_iter().fold(0.0, f64::max),
                0.2,
            );
            bars.below("label", (ahead.share(activity) - turned.share(activity)).abs(), 0.02);
        }
    }
    bars.assert();
}

#[test]
fn a_patients_knee_needs_no_shared_north() {
    let mut bars = Bars::default();
    for activity in [SQUAT, WALK] {
        let run = disturbed(&with_knee(bout(7, activity), |degrees| (0.6 * degrees).max(15.0)), own_north_rad);
        let [least, greatest] = run.extremes_off_deg(KneeFlexionL);
        bars.below(format!("{activity}, straighter by"), -least, 2.5);
        bars.below(format!("{activity}, range off by"), (greatest - least).abs(), 2.5);
    }
    bars.assert();
}

#[test]
fn measured_deviations_hold_in_untaught_movement_with_no_shared_north() {
    let mut bars = Bars::default();
    for activity in UNTAUGHT {
        let run = disturbed(&bout(7, activity), own_north_rad);
        for angle in Angle::ALL.into_iter().filter(|angle| angle.is_measured_by(worn())) {
            let what = format!("{activity}, {angle} ({:.1}° off) within 2 sd", run.error_deg(&[angle]));
            bars.above(what, run.within(2.0, &[angle]), 0.8);
        }
    }
    bars.assert();
}
