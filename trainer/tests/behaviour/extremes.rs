//! Absurd but finite readings give finite estimates, and tracking recovers from them.

use kinefold_models::{Angle, Estimate, Frame, Reading, Rotation, Vector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::people::*;
use crate::run::{Bars, Run, samples, tracker};

fn is_finite(estimate: &Estimate) -> bool {
    (0.0..=1.0 + 1e-6).contains(&estimate.confidence)
        && estimate.angles.iter().flatten().all(|angle| angle.degrees.is_finite() && angle.sd_degrees > 0.0)
        && estimate.joints_m.iter().flatten().all(|joint| joint.iter().all(|metres| metres.is_finite()))
}

fn stays_finite(sizes: &[f64], steps_s: &[f64]) {
    let mut failed = Vec::new();
    for model in [&*FULL, &*PAPER] {
        for (&size, &step_s) in sizes.iter().flat_map(|size| steps_s.iter().map(move |step_s| (size, step_s))) {
            let (mut tracker, mut random) = (tracker(model), Xoshiro256PlusPlus::seed_from_u64(1));
            let finite = (0..60).all(|tick| {
                let mut frame = Frame { time_s: f64::from(tick) * step_s, ..Frame::default() };
                for placement in WORN {
                    let [axis, turn, force] = [(); 3].map(|()| Vector::from_fn(|_, _| random.random_range(-1.0..1.0)));
                    // Exactly upright and exactly upside down are where formulas divide by zero.
                    let axis = [axis, Vector::zeros(), Vector::x()][random.random_range(0..3)];
                    frame.readings[placement.index()] = Some(Reading {
                        world_from_sensor: Some(Rotation::from_scaled_axis(axis * std::f64::consts::PI)),
                        turn_rad_s: random.random_bool(0.8).then_some(turn * size),
                        force_m_s2: random.random_bool(0.8).then_some(force * size),
                    });
                }
                is_finite(tracker.step(&frame).unwrap())
            });
            failed.extend((!finite).then(|| format!("{:?}: size {size:e}, step {step_s:e} s", model.method)));
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
}

#[test]
fn wild_readings_give_finite_estimates() {
    stays_finite(&[0.0, 1e-300, 30.0, 1e4], &[1e-3, 0.02, 0.4, 1e6]);
}

#[test]
fn readings_at_the_limits_of_a_float_give_finite_estimates() {
    stays_finite(&[1e12, 1e30, 1e300], &[0.02]);
}

#[test]
fn times_at_the_limits_of_a_float_give_finite_estimates() {
    stays_finite(&[30.0], &[1e-300, 1e-12, 1e300]);
}

fn recovers_from_one_sample(sizes: &[f64]) {
    let (truth, mut bars) = (bout(7, SQUAT), Bars::default());
    for &size in sizes {
        let mut read = samples(&truth);
        read[300].reading.turn_rad_s = Some(Vector::repeat(size));
        read[300].reading.force_m_s2 = Some(Vector::repeat(size));
        let run = Run::reading(&FULL, &truth, read).during(3.0..f64::MAX);
        bars.above(format!("{size:e}, label"), run.share(SQUAT), 0.8);
        bars.below(format!("{size:e}, knee"), run.error_deg(&[Angle::KneeFlexionL]), 2.5);
    }
    bars.assert();
}

#[test]
fn tracking_recovers_from_one_wild_sample() {
    recovers_from_one_sample(&[1e3, 1e6]);
}

#[test]
fn tracking_recovers_from_one_sample_whose_square_overflows() {
    recovers_from_one_sample(&[1e30]);
}
