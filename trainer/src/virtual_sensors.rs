//! Simulated sensors that ride on recorded motion.

use kinefold_models::rotation::about_z;
use kinefold_models::{GRAVITY_M_S2, Motion, Placement, Placements, Reading, Rotation, Sample, Vector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const TURN_NOISE_RAD_S: f64 = 0.015;
const FORCE_NOISE_M_S2: f64 = 0.15;
const TILT_NOISE_RAD: f64 = 0.01;
const HEADING_ERROR_RAD: f64 = 0.06;
/// How long an orientation error lasts.
const WANDER_S: f64 = 1.0;
/// Half the span of the second difference that gives acceleration; shorter ones amplify marker jitter.
const ACCELERATION_STEP_S: f64 = 0.04;

/// What sensors at `placements` would read during `motion`, in time order and with noise that `seed` decides.
///
/// Each sensor's axes are its segment's, and all share a north to within a few degrees.
pub fn virtual_samples(motion: &Motion, placements: Placements, rate_hz: f64, seed: u64) -> Vec<Sample> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let duration_s = motion.duration_s();
    let origins: Vec<_> = motion.poses.iter().map(|pose| pose.origins_m(&motion.body)).collect();
    let last = motion.poses.len().min(motion.pelvis_m.len()).saturating_sub(1);
    let position_m = |placement: Placement, frame: usize| {
        let segment = placement.segment();
        let along = motion.poses[frame][segment] * motion.body.tip_m[segment.index()] * seat(placement);
        motion.pelvis_m[frame] + origins[frame][segment.index()] + along
    };
    let step = ((ACCELERATION_STEP_S * motion.rate_hz).round() as usize).max(1).min(last / 2);
    let acceleration_m_s2 = |placement: Placement, time_s: f64| {
        if step == 0 {
            return Vector::zeros();
        }
        let frame = ((time_s * motion.rate_hz).round() as usize).clamp(step, last - step);
        let at = |frame| position_m(placement, frame);
        (at(frame - step) - at(frame) * 2.0 + at(frame + step)) * (motion.rate_hz / step as f64).powi(2)
    };

    let keep = (-1.0 / (rate_hz * WANDER_S)).exp();
    let mut errors: Vec<_> = placements
        .iter()
        .map(|_| (about_z(normal(&mut random).x * HEADING_ERROR_RAD), normal(&mut random) * TILT_NOISE_RAD))
        .collect();
    let mut samples = Vec::new();
    for tick in 0..=(duration_s * rate_hz + 1e-6) as usize {
        let time_s = tick as f64 / rate_hz;
        let (before_s, after_s) = ((time_s - 0.5 / rate_hz).max(0.0), (time_s + 0.5 / rate_hz).min(duration_s));
        let [before, now, after] = [before_s, time_s, after_s].map(|time_s| motion.pose_at(time_s));
        for (placement, (heading, wander)) in placements.iter().zip(&mut errors) {
            let segment = placement.segment();
            *wander = *wander * keep + normal(&mut random) * TILT_NOISE_RAD * (1.0 - keep * keep).sqrt();
            let turn = (before[segment].inverse() * after[segment]).scaled_axis() / (after_s - before_s).max(1e-9);
            let force = acceleration_m_s2(placement, time_s) + Vector::z() * GRAVITY_M_S2;
            let reading = Reading {
                world_from_sensor: Some(*heading * Rotation::from_scaled_axis(*wander) * now[segment]),
                turn_rad_s: Some(turn + normal(&mut random) * TURN_NOISE_RAD_S),
                force_m_s2: Some(
                    now[segment].inverse_transform_vector(&force) + normal(&mut random) * FORCE_NOISE_M_S2,
                ),
            };
            samples.push(Sample { time_s, placement, reading });
        }
    }
    samples
}

/// How far along its segment a sensor sits: near the wrist and the ankle, elsewhere in the middle.
fn seat(placement: Placement) -> f64 {
    match placement {
        Placement::ForearmL | Placement::ForearmR => 0.8,
        Placement::ShankL | Placement::ShankR => 0.65,
        _ => 0.5,
    }
}

/// Three independent standard normal values.
fn normal(random: &mut Xoshiro256PlusPlus) -> Vector {
    Vector::from_fn(|_, _| random.sample(StandardNormal))
}
