//! A posture as a choreographer would give it, and the pose that follows.

use kinefold_models::rotation::{about_y, about_z, from_z_and_y};
use kinefold_models::{Angle, Angles, Body, Pose, Rotation, Segment, Vector};

/// Thigh, shank and foot, left then right.
const LEGS: [[Segment; 3]; 2] =
    [[Segment::ThighL, Segment::ShankL, Segment::FootL], [Segment::ThighR, Segment::ShankR, Segment::FootR]];
/// Shares of the body's mass, at each segment's middle. The arms count as part of the chest.
const MASSES: [(Segment, f64); 8] = [
    (Segment::Pelvis, 0.13),
    (Segment::Lumbar, 0.15),
    (Segment::Chest, 0.31),
    (Segment::Head, 0.07),
    (Segment::ThighL, 0.11),
    (Segment::ThighR, 0.11),
    (Segment::ShankL, 0.06),
    (Segment::ShankR, 0.06),
];
const HEEL_M: f64 = 0.06;
const TOE_OUT_RAD: f64 = 0.12;
/// How far behind the ankles the pelvis sits on a chair.
const SEAT_M: f64 = 0.33;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Foot {
    /// The point of the sole under the ankle, were the foot flat.
    pub place_m: Vector,
    /// Positive raises the heel about the toes; negative raises the toes about the heel.
    pub pitch_deg: f64,
}

/// Figures blend linearly without moving a foot that both have in one place.
#[derive(Debug, Clone, Copy)]
pub(super) struct Figure {
    /// Indexed by [`Angle::index`]. Of the legs' angles only knee flexion counts, as the least that the knee bends.
    pub degrees: [f64; Angle::COUNT],
    /// How far the pelvis is turned to the left.
    pub turn_deg: f64,
    /// The point of the floor under the centre of mass.
    pub weight_m: Vector,
    /// From 0, balanced on the feet, to 1, on a chair.
    pub seated: f64,
    /// Left, then right.
    pub feet: [Foot; 2],
}

impl Figure {
    pub fn set(mut self, angles: &[(Angle, f64)]) -> Self {
        for &(angle, degrees) in angles {
            self.degrees[angle.index()] = degrees;
        }
        self
    }

    /// Sets each angle on both sides of the body.
    pub fn set_both(self, angles: &[(Angle, f64)]) -> Self {
        angles
            .iter()
            .fold(self, |figure, &(angle, degrees)| figure.set(&[(angle, degrees), (angle.mirrored(), degrees)]))
    }

    pub fn toward(&self, other: &Self, share: f64) -> Self {
        let blend = |from: f64, to: f64| from + share * (to - from);
        Self {
            degrees: std::array::from_fn(|at| blend(self.degrees[at], other.degrees[at])),
            turn_deg: blend(self.turn_deg, other.turn_deg),
            weight_m: self.weight_m.lerp(&other.weight_m, share),
            seated: blend(self.seated, other.seated),
            feet: [0, 1].map(|side| Foot {
                place_m: self.feet[side].place_m.lerp(&other.feet[side].place_m, share),
                pitch_deg: blend(self.feet[side].pitch_deg, other.feet[side].pitch_deg),
            }),
        }
    }

    /// Brings a wrist to a point in the chest's frame. `side` is 1 for the left and -1 for the right, and `elbow` is
    /// where a left elbow would point.
    pub fn reach(self, side: f64, wrist_m: Vector, elbow: [f64; 3]) -> Self {
        use Angle::*;
        let body = Body::typical();
        let sided = |left: Segment| if side > 0.0 { left } else { left.mirrored() };
        let [clavicle, upper, lower] = [Segment::ClavicleL, Segment::UpperArmL, Segment::ForearmL].map(sided);
        let span_m = wrist_m - body.origin_m[clavicle.index()] - body.origin_m[upper.index()];
        let mut pose = Pose::default();
        [pose[upper], pose[lower]] =
            bend(&body, [upper, lower], span_m, Vector::new(elbow[0], side * elbow[1], elbow[2]), -1.0);
        self.set(&[ShoulderFlexionL, ShoulderAbductionL, ShoulderRotationL, ElbowFlexionL].map(|left| {
            let angle = if side > 0.0 { left } else { left.mirrored() };
            (angle, angle.degrees(&pose))
        }))
    }

    /// The pose and the pelvis's place: as high as the knees allow, and wherever puts the weight over its point.
    pub fn solve(&self, body: &Body) -> (Pose, Vector) {
        let mut angles = Angles::default();
        for angle in Angle::ALL {
            angles[angle] = Some(self.degrees[angle.index()]);
        }
        let mut pose = angles.pose().turned(self.turn_deg.to_radians());
        let legs = [0, 1].map(|side| {
            let ([thigh, shank, foot], Foot { place_m, pitch_deg }) = (LEGS[side], self.feet[side]);
            let (toe_m, toe_out) = (body.tip_m[foot.index()], about_z([TOE_OUT_RAD, -TOE_OUT_RAD][side]));
            pose[foot] = toe_out * about_y(pitch_deg.to_radians());
            // The pivot slides from heel to toes as the foot passes through flat; a jump would jolt the sensors.
            let pivot_m = Vector::x() * ((toe_m.x - HEEL_M) + (toe_m.x + HEEL_M) * (pitch_deg / 3.0).tanh()) / 2.0;
            let ankle_m = place_m + toe_out * pivot_m - pose[foot] * (pivot_m + Vector::z() * toe_m.z);
            let knee = about_y(self.degrees[[Angle::KneeFlexionL, Angle::KneeFlexionR][side].index()].to_radians());
            let length_m = (body.tip_m[thigh.index()] + knee * body.tip_m[shank.index()]).norm();
            // Where the pelvis would be if the hip were at the ankle.
            (ankle_m - pose[Segment::Pelvis] * body.origin_m[thigh.index()], length_m, toe_out)
        });
        let place_legs = |pose: &mut Pose, pelvis_m: &mut Vector| {
            let [left_m, right_m] = legs.map(|(base_m, length_m, _)| {
                base_m.z + (length_m.powi(2) - (base_m - *pelvis_m).xy().norm_squared()).max(0.0).sqrt()
            });
            // The lower of the two, with the corner rounded more as the legs part.
            let rounding_m = (0.016 * (legs[0].0.x - legs[1].0.x)).hypot(0.0015);
            pelvis_m.z = (left_m + right_m - (left_m - right_m).hypot(rounding_m)) / 2.0;
            for ([thigh, shank, _], (base_m, _, toe_out)) in LEGS.into_iter().zip(legs) {
                [pose[thigh], pose[shank]] = bend(body, [thigh, shank], base_m - *pelvis_m, toe_out * Vector::x(), 1.0);
            }
        };
        let mut pelvis_m = self.weight_m;
        for _ in 0..3 {
            place_legs(&mut pose, &mut pelvis_m);
            let origins_m = pose.origins_m(body);
            let moment = |(segment, share): (Segment, f64)| {
                (origins_m[segment.index()] + pose[segment] * body.tip_m[segment.index()] / 2.0) * share
            };
            pelvis_m = self.weight_m - MASSES.into_iter().map(moment).sum::<Vector>();
        }
        pelvis_m = pelvis_m.lerp(&(Vector::x() * -SEAT_M), self.seated);
        place_legs(&mut pose, &mut pelvis_m);
        (pose, pelvis_m)
    }
}

/// Turns two hinged segments to cover `span_m`, or as much of it as they can, with the hinge pushed toward `pointing`.
/// `front` is 1 for a hinge that points along the segments' X, like a knee, and -1 for an elbow.
fn bend(body: &Body, segments: [Segment; 2], span_m: Vector, pointing: Vector, front: f64) -> [Rotation; 2] {
    let [upper_m, lower_m] = segments.map(|segment| body.tip_m[segment.index()].norm());
    let straight = from_z_and_y(&-span_m, &pointing.cross(&span_m).scale(front));
    let apart_m = span_m.norm();
    let corner_rad = |near_m: f64, far_m: f64| {
        ((near_m * near_m + apart_m * apart_m - far_m * far_m) / (2.0 * near_m * apart_m)).clamp(-1.0, 1.0).acos()
    };
    [-corner_rad(upper_m, lower_m), corner_rad(lower_m, upper_m)].map(|angle_rad| straight * about_y(front * angle_rad))
}
