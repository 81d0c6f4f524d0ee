//! Still postures, and whether the wearer stands or sits in them.

use kinefold_models::{Angle, Angles, Placement, Pose, Posture, Vector};
use nalgebra::{Matrix6, Vector6};

use super::glimpses::Glimpses;
use crate::Senses;

/// A posture is held once no sensor has tilted further than this for this long.
const SWAY_RAD: f64 = 0.06;
const HELD_S: f64 = 1.5;

/// Up in each sensor's axes, indexed by placement.
pub(crate) type Ups = [Option<Vector>; Placement::COUNT];

/// The pose of a posture in which some angles were measured.
pub(crate) fn pose_of(posture: Posture, measured: &Angles) -> Pose {
    let mut angles = *measured;
    for side in [|angle| angle, Angle::mirrored] {
        let is_seated = posture == Posture::Sitting;
        let knee_deg = *angles[side(Angle::KneeFlexionL)].get_or_insert(if is_seated { 90.0 } else { 0.0 });
        // Someone who stands on a bent knee still has the hip above the ankle, and the foot flat.
        let hip_deg = *angles[side(Angle::HipFlexionL)].get_or_insert(if is_seated { 90.0 } else { knee_deg / 2.0 });
        angles[side(Angle::AnkleDorsiflexionL)].get_or_insert(knee_deg - hip_deg);
        angles[side(Angle::ForearmPronationL)].get_or_insert(90.0);
    }
    angles.pose()
}

/// Watches for postures that are held.
#[derive(Default)]
pub(crate) struct Stillness {
    sums: Ups,
    held_s: f64,
}

impl Stillness {
    /// Returns the mean posture each time that one has been held for long enough.
    pub fn update(&mut self, step_s: f64, senses: &Senses) -> Option<Ups> {
        let ups = Placement::ALL.map(|placement| senses.get(placement).map(|sense| sense.mean_up[1]));
        let stays = |(sum, up): (&Option<Vector>, &Option<Vector>)| match (sum, up) {
            (Some(sum), Some(up)) => (sum.normalize() - up).norm() < SWAY_RAD,
            _ => sum.is_none() && up.is_none(),
        };
        if step_s > HELD_S / 4.0 || !self.sums.iter().zip(&ups).all(stays) {
            *self = Self { sums: ups, held_s: 0.0 };
            return None;
        }
        self.sums.iter_mut().flatten().zip(ups.iter().flatten()).for_each(|(sum, up)| *sum += up);
        self.held_s += step_s;
        (self.held_s >= HELD_S).then(|| std::mem::take(self).sums.map(|sum| sum.map(|sum| sum.normalize())))
    }
}

/// Roughly where the hip lies from each thigh's sensor, if movement has shown it.
///
/// One gravity reading cannot tell a level thigh from an upright one. But the height between the sensor and its
/// neighbour is the sum of two levers' heights, so their upward accelerations give the levers.
#[derive(Default)]
pub(crate) struct Thighs {
    pub toward_hip: Ups,
}

impl Thighs {
    pub fn find(glimpses: &Glimpses) -> Self {
        /// Levers that movement has not shown shrink to nothing, and one this short is not believed.
        const RIDGE: f64 = 1.5;
        const SHORTEST_M: f64 = 0.08;
        /// The swing of walking is too small to show a lever's length, only its offset from the bone.
        const WIDE_COSINE: f64 = 0.5;
        let mut thighs = Self::default();
        for (thigh, shank) in [(Placement::ThighL, Placement::ShankL), (Placement::ThighR, Placement::ShankR)] {
            let mut ups = glimpses.rows.iter().filter_map(|row| Some(row[thigh.index()]?.up));
            if !ups.next().is_some_and(|first| ups.any(|up| up.dot(&first) < WIDE_COSINE)) {
                continue;
            }
            let mut lever_m = Vector::zeros();
            for (other, sign) in [(shank, 1.0), (Placement::Pelvis, -1.0)] {
                let (mut squares, mut products) =
                    (Matrix6::identity() * (RIDGE / glimpses.interval_s), Vector6::zeros());
                for (own, other) in glimpses.rows.iter().filter_map(|row| row[thigh.index()].zip(row[other.index()])) {
                    let slopes = Vector6::from_iterator(own.lift_per_m.iter().chain(&other.lift_per_m).copied());
                    squares += slopes * slopes.transpose();
                    products += slopes * (sign * (own.lift_m_s2 - other.lift_m_s2));
                }
                lever_m += squares.cholesky().map_or(Vector::zeros(), |squares| squares.solve(&products).xyz());
            }
            thighs.toward_hip[thigh.index()] = lever_m.try_normalize(SHORTEST_M);
        }
        thighs
    }

    /// How far from upright the more upright thigh is in a posture.
    pub fn lean_rad(&self, ups: &Ups) -> Option<f64> {
        self.toward_hip.iter().zip(ups).filter_map(|(hip, up)| Some(hip.as_ref()?.angle(up.as_ref()?))).reduce(f64::min)
    }
}
