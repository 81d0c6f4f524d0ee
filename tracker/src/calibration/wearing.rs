//! Which seats the tracker uses: the model's, a calibration's, or those that it finds on the way.

use kinefold_models::rotation::{about_y, twist_rad};
use kinefold_models::{
    Angle, Angles, Calibration, Method, MotionModel, Placement, Placements, Pose, Rotation, Seats, Segment,
};

use super::Calibrator;
use crate::Senses;

/// A bare accelerometer feels only the acceleration along gravity; about twice that lies across it.
const SHAKEN_RAD_PER_M_S2: f64 = 0.2;

pub struct Wearing {
    /// Turn the sensors' axes into those that the model was taught in.
    pub for_cues: Seats,
    /// Turn them into the wearer's own segments.
    pub for_joints: Seats,
    /// Each of the wearer's segments in the model's.
    taught_from_own: Pose,
    given: Calibration,
    /// The calibrator, and the placements that it seats.
    finding: Option<(Box<Calibrator>, Placements)>,
}

impl Wearing {
    /// Sensors sit as in training. Those whose joints the model was not taught are calibrated on the way.
    pub fn as_trained(model: Option<&MotionModel>, measured: Angles) -> Self {
        let seats = model.map(|model| model.seats).unwrap_or_default();
        let is_taught = |placement: Placement, model: &MotionModel| {
            let spans = |angle: &Angle| {
                angle.is_measured_by(model.placements())
                    && (angle.distal() == placement || angle.distal().proximal() == Some(placement))
            };
            model.method == Method::Paper || model.outputs.body.is_some() || model.outputs.angles.iter().any(spans)
        };
        let untaught: Placements =
            Placement::ALL.into_iter().filter(|&at| model.is_none_or(|model| !is_taught(at, model))).collect();
        Self {
            for_cues: seats,
            for_joints: seats,
            taught_from_own: Pose::default(),
            given: Calibration::default(),
            finding: (!untaught.is_empty()).then(|| (Box::new(Calibrator::new(measured)), untaught)),
        }
    }

    /// The calibration's seats replace the model's.
    pub fn calibrated(model: Option<&MotionModel>, measured: Angles, calibration: &Calibration) -> Self {
        let mut wearing = Self::as_trained(model, measured);
        if let Some(model) = model {
            wearing.taught_from_own = knee_bias(model, &measured);
        }
        for placement in Placement::ALL {
            let (at, taught_from_own) = (placement.index(), wearing.taught_from_own[placement.segment()]);
            let Some(mut seat) = calibration.seats[at] else {
                // The model's seat must be counted from the wearer's segment too.
                wearing.for_joints[at]
                    .iter_mut()
                    .for_each(|seat| seat.segment_from_sensor = taught_from_own.inverse() * seat.segment_from_sensor);
                continue;
            };
            wearing.for_joints[at] = Some(seat);
            seat.segment_from_sensor = taught_from_own * seat.segment_from_sensor;
            wearing.for_cues[at] = Some(seat);
        }
        if let Some((_, placements)) = &mut wearing.finding {
            *placements = placements.iter().filter(|at| calibration.seats[at.index()].is_none()).collect();
        }
        Self { given: *calibration, ..wearing }
    }

    /// Goes on calibrating, and tells `turned` how far each new seat turns its segment's heading.
    pub fn update(&mut self, step_s: Option<f64>, senses: &Senses, mut turned: impl FnMut(Placement, f64)) {
        let Some((calibrator, placements)) = &mut self.finding else { return };
        if !senses.live().iter().any(|live| placements.contains(live)) || !calibrator.update(step_s, senses) {
            return;
        }
        for placement in placements.iter() {
            let (seat, found) =
                (&mut self.for_joints[placement.index()], calibrator.calibration().seats[placement.index()]);
            if let Some((before, now)) = seat.zip(found) {
                turned(placement, twist_rad(&(before.segment_from_sensor * now.segment_from_sensor.inverse())));
            }
            *seat = found;
        }
    }

    /// Whether all of these sensors are calibrated on this wearer, for everything that they are used for.
    pub fn is_calibrated(&self, live: Placements) -> bool {
        let found = |placement: Placement, one: Placements| {
            self.for_cues[placement.index()].is_none()
                && self.finding.as_ref().is_some_and(|(calibrator, placements)| {
                    placements.contains(placement) && calibrator.calibration().covers(one)
                })
        };
        !live.is_empty()
            && live.iter().all(|placement| {
                let one = Placements::from_iter([placement]);
                self.given.covers(one) || found(placement, one)
            })
    }

    /// A pose of the model's skeleton as one of the wearer's.
    #[inline(always)]
    pub fn own_pose(&self, mut taught: Pose) -> Pose {
        for segment in [Segment::ThighL, Segment::ThighR, Segment::ShankL, Segment::ShankR] {
            taught[segment] *= self.taught_from_own[segment];
        }
        taught
    }

    /// The variance that an angle gains because a front and a back may be swapped, which would reverse that lean,
    /// and because a bare accelerometer takes movement for tilt.
    #[inline(always)]
    pub fn added_variance(&self, angle: Angle, senses: &Senses) -> f64 {
        let variance = |placement: Placement| {
            let (seat, sense) = self.for_joints[placement.index()].zip(senses.get(placement))?;
            let lean_rad = || (seat.segment_from_sensor * sense.up()).z.clamp(-1.0, 1.0).acos();
            let reversed = if seat.reversed > 1e-4 { seat.reversed * (2.0 * lean_rad()).powi(2) } else { 0.0 };
            let shaken_rad = if sense.has_heading { 0.0 } else { SHAKEN_RAD_PER_M_S2 * sense.acceleration_level_m_s2 };
            Some(reversed + shaken_rad.powi(2))
        };
        angle.distal().proximal().into_iter().chain([angle.distal()]).filter_map(variance).sum()
    }
}

/// Some motion capture skeletons never straighten their knees. The straightest upright leg that the model was taught
/// is taken to be the wearer's standing one.
fn knee_bias(model: &MotionModel, measured: &Angles) -> Pose {
    const UPRIGHT_COSINE: f64 = 0.85;
    const STRAIGHTEST_SHARE: f64 = 0.05;
    let nodes = model.activities.iter().flat_map(|activity| &activity.nodes);
    let poses: Vec<Pose> = nodes.filter_map(|node| model.outputs.pose(&node.outputs)).collect();
    let mut bias = Pose::default();
    for (knee, thigh) in [(Angle::KneeFlexionL, Segment::ThighL), (Angle::KneeFlexionR, Segment::ThighR)] {
        let is_upright = |thigh: &Rotation| thigh.to_rotation_matrix()[(2, 2)] > UPRIGHT_COSINE;
        let mut bends_deg: Vec<f64> =
            poses.iter().filter(|pose| is_upright(&pose[thigh])).map(|pose| knee.degrees(pose)).collect();
        bends_deg.sort_unstable_by(f64::total_cmp);
        if let Some(least_deg) = bends_deg.get((bends_deg.len() as f64 * STRAIGHTEST_SHARE) as usize) {
            let half_rad = (least_deg - measured[knee].unwrap_or(0.0)).max(0.0).to_radians() / 2.0;
            (bias[thigh], bias[knee.distal().segment()]) = (about_y(half_rad), about_y(-half_rad));
        }
    }
    bias
}
