//! The Rajagopal model's coordinates in terms of the clinical angles.

use kinefold_models::rotation::{about_x, about_y, about_z, mirror};
use kinefold_models::{Angle, Angles, Pose, Rotation, Segment};

/// Coordinates that are a clinical angle, with its sign. Limbs are given for the right side.
const PLAIN: [(&str, Angle, f64); 12] = [
    ("hip_flexion_r", Angle::HipFlexionR, 1.0),
    ("hip_adduction_r", Angle::HipAdductionR, 1.0),
    ("hip_rotation_r", Angle::HipRotationR, 1.0),
    ("knee_angle_r", Angle::KneeFlexionR, 1.0),
    ("ankle_angle_r", Angle::AnkleDorsiflexionR, 1.0),
    ("lumbar_extension", Angle::TrunkFlexion, -1.0),
    ("lumbar_bending", Angle::TrunkBend, 1.0),
    ("lumbar_rotation", Angle::TrunkRotation, 1.0),
    ("elbow_flex_r", Angle::ElbowFlexionR, 1.0),
    ("pro_sup_r", Angle::ForearmPronationR, 1.0),
    ("wrist_flex_r", Angle::WristFlexionR, 1.0),
    ("wrist_dev_r", Angle::WristDeviationR, 1.0),
];

/// Every plain coordinate, on both sides.
pub(super) fn plain() -> impl Iterator<Item = (String, Angle, f64)> {
    PLAIN.into_iter().flat_map(|(name, angle, sign)| {
        let left = name.strip_suffix("_r").map(|stem| (format!("{stem}_l"), angle.mirrored(), sign));
        std::iter::once((name.to_owned(), angle, sign)).chain(left)
    })
}

/// A joint that OpenSim turns by the hip's sequence, and the clinical angles describe otherwise.
pub(super) struct Ball {
    pub names: [&'static str; 3],
    near: Option<Segment>,
    far: Segment,
    /// The angles that fix the first two coordinates.
    pub swing: [Angle; 2],
    /// The one that the third needs as well. The pelvis's is its heading, which is no clinical angle.
    pub twist: Option<Angle>,
}

pub(super) const BALLS: [Ball; 3] = [
    Ball {
        names: ["pelvis_tilt", "pelvis_list", "pelvis_rotation"],
        near: None,
        far: Segment::Pelvis,
        swing: [Angle::PelvisTilt, Angle::PelvisObliquity],
        twist: None,
    },
    Ball {
        names: ["arm_flex_r", "arm_add_r", "arm_rot_r"],
        near: Some(Segment::Chest),
        far: Segment::UpperArmR,
        swing: [Angle::ShoulderFlexionR, Angle::ShoulderAbductionR],
        twist: Some(Angle::ShoulderRotationR),
    },
    Ball {
        names: ["arm_flex_l", "arm_add_l", "arm_rot_l"],
        near: Some(Segment::Chest),
        far: Segment::UpperArmL,
        swing: [Angle::ShoulderFlexionL, Angle::ShoulderAbductionL],
        twist: Some(Angle::ShoulderRotationL),
    },
];

impl Ball {
    fn sided(&self, rotation: Rotation) -> Rotation {
        if self.far.is_left() { mirror(&rotation) } else { rotation }
    }

    /// Its coordinates in a pose.
    pub fn degrees(&self, pose: &Pose) -> [f64; 3] {
        let mut as_hip = Pose::default();
        as_hip[Segment::ThighR] =
            self.sided(self.near.map_or(pose[self.far], |near| pose[near].inverse() * pose[self.far]));
        [Angle::HipFlexionR, Angle::HipAdductionR, Angle::HipRotationR].map(|angle| angle.degrees(&as_hip))
    }

    /// Sets the clinical angles that these coordinates fix. A model without one of them cannot move that way.
    pub fn set_angles(&self, degrees: [Option<f64>; 3], angles: &mut Angles) {
        let [flexion, sideways, axial] = degrees.map(|degrees| degrees.unwrap_or(0.0).to_radians());
        let mut pose = Pose::default();
        pose[self.far] = self.sided(about_y(-flexion) * about_x(sideways) * about_z(axial));
        let elevation = [Angle::ShoulderElevationR, Angle::ShoulderElevationL][usize::from(self.far.is_left())];
        let all = [Some(self.swing[0]), Some(self.swing[1]), self.twist, self.near.map(|_| elevation)];
        for (angle, source) in all.into_iter().zip([0, 1, 2, 0]) {
            if let (Some(angle), Some(_)) = (angle, degrees[source]) {
                angles[angle] = Some(angle.degrees(&pose));
            }
        }
    }
}
