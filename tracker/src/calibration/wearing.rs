//! Which seats the tracker uses: the model's, a calibration's, or those that it finds on the way.

use kinefold_models::rotation::{about_y, twist_rad};
use kinefold_models::{
    Angle, Angles, Calibration, Method, MotionModel, Origin, Placement, Placements, Pose, Preparation, Rotation, Seat,
    Seats, Segment, Vector,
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
    /// How the sensors sat in training, counted from the wearer's segments.
    trained: Seats,
    /// Each of the wearer's segments in the model's.
    taught_from_own: Pose,
    /// Whether the cues follow the wearer's calibration too, and not only the joints.
    is_own: bool,
    given: Option<Calibration>,
    calibrator: Box<Calibrator>,
    /// The sensors that the calibrator seats.
    finding: Placements,
    origin: Origin,
}

impl Wearing {
    /// Sensors sit as in training, unless they were or are to be calibrated, or the model was not taught their joints.
    pub fn new(model: Option<&MotionModel>, preparation: &Preparation) -> Self {
        let is_taught = |placement: Placement, model: &MotionModel| {
            let spans = |angle: &Angle| {
                angle.is_measured_by(model.placements())
                    && (angle.distal() == placement || angle.distal().proximal() == Some(placement))
            };
            model.method == Method::Paper || model.outputs.body.is_some() || model.outputs.angles.iter().any(spans)
        };
        let (measured, given) = (preparation.measured(), preparation.calibration);
        let is_own = preparation.calibrates || given.is_some();
        let is_open = |placement: Placement| {
            given.is_none_or(|given| given.seats[placement.index()].is_none())
                && (preparation.calibrates || model.is_none_or(|model| !is_taught(placement, model)))
        };
        let taught_from_own = model.filter(|_| is_own).map(|model| knee_bias(model, &measured)).unwrap_or_default();
        let for_cues = model.map(|model| model.seats).unwrap_or_default();
        let trained =
            Placement::ALL.map(|at| Some(turned(&taught_from_own[at.segment()].inverse(), for_cues[at.index()]?)));
        let mut wearing = Self {
            for_cues,
            for_joints: trained,
            trained,
            taught_from_own,
            is_own,
            given,
            calibrator: Box::new(Calibrator::new(measured)),
            finding: Placement::ALL.into_iter().filter(|&placement| is_open(placement)).collect(),
            origin: Origin {
                posture: None,
                given: preparation.measured_deg.iter().fold(0, |bits, (angle, _)| bits | 1 << angle.index()),
            },
        };
        if let Some(given) = &given {
            Placement::ALL.into_iter().for_each(|placement| wearing.adopt(placement, given));
        }
        wearing
    }

    /// Goes on calibrating, and tells `on_turn` how far each new seat turns its segment's heading.
    pub fn update(&mut self, step_s: Option<f64>, senses: &Senses, mut on_turn: impl FnMut(Placement, f64)) {
        if !senses.live().iter().any(|live| self.finding.contains(live)) || !self.calibrator.update(step_s, senses) {
            return;
        }
        let found = *self.calibrator.calibration();
        for placement in self.finding.iter() {
            let before = self.for_joints[placement.index()];
            self.adopt(placement, &found);
            if let Some((before, now)) = before.zip(self.for_joints[placement.index()]) {
                on_turn(placement, twist_rad(&(before.segment_from_sensor * now.segment_from_sensor.inverse())));
            }
        }
    }

    /// Takes a calibration's seat. A guess that it has not finished gives way to the training's, if that agrees.
    fn adopt(&mut self, placement: Placement, calibration: &Calibration) {
        const AGREES_RAD: f64 = 0.7;
        let at = placement.index();
        let Some(found) = calibration.seats[at] else { return };
        let agrees = |trained: &Seat| {
            let apart = found.segment_from_sensor * trained.segment_from_sensor.inverse();
            let tilt_rad = (apart * Vector::z()).angle(&Vector::z());
            AGREES_RAD > if calibration.oriented.contains(placement) { apart.angle() } else { tilt_rad }
        };
        let is_finished = calibration.held.contains(placement) && calibration.oriented.contains(placement);
        let seat = match self.trained[at].filter(|trained| self.is_own && !is_finished && agrees(trained)) {
            Some(trained) => trained,
            None => {
                self.origin.posture = Some(calibration.posture);
                found
            }
        };
        self.for_joints[at] = Some(seat);
        if self.is_own && self.trained[at].is_some() {
            self.for_cues[at] = Some(turned(&self.taught_from_own[placement.segment()], seat));
        }
    }

    /// The calibration that was given, or else the one being made.
    pub fn calibration(&self) -> Option<&Calibration> {
        self.given.as_ref().or((!self.finding.is_empty()).then(|| self.calibrator.calibration()))
    }

    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// Whether all of these sensors are calibrated on this wearer, for everything that they are used for.
    pub fn is_calibrated(&self, live: Placements, model: Option<&MotionModel>) -> bool {
        let is_calibrated = |placement: Placement| {
            let calibration = if self.finding.contains(placement) {
                Some(self.calibrator.calibration())
            } else {
                self.given.as_ref()
            };
            // A model that never found this sensor's seat takes its readings in the axes that it was trained with.
            let is_cued = model.is_none_or(|model| self.is_own && model.seats[placement.index()].is_some());
            is_cued && calibration.is_some_and(|calibration| calibration.covers([placement].into_iter().collect()))
        };
        !live.is_empty() && live.iter().all(is_calibrated)
    }

    /// A pose of the model's skeleton as one of the wearer's.
    pub fn own_pose(&self, mut taught: Pose) -> Pose {
        for segment in [Segment::ThighL, Segment::ThighR, Segment::ShankL, Segment::ShankR] {
            taught[segment] *= self.taught_from_own[segment];
        }
        taught
    }

    /// The reverse of [`Self::own_pose`].
    pub fn taught_pose(&self, own: Pose) -> Pose {
        Pose { world_from_segment: Segment::ALL.map(|segment| own[segment] * self.taught_from_own[segment].inverse()) }
    }

    /// The variance that an angle gains because a front and a back may be swapped, which would reverse that lean,
    /// and because a bare accelerometer takes movement for tilt.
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

fn turned(new_from_segment: &Rotation, seat: Seat) -> Seat {
    Seat { segment_from_sensor: new_from_segment * seat.segment_from_sensor, ..seat }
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
