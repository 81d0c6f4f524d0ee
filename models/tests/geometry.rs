//! Clinical angles against postures whose joint centres are known, and their properties.

use kinefold_models::rotation::{between, from_z_and_y};
use kinefold_models::{Angle, Angles, Body, Joint, Placement, Pose, Rotation, Vector};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn direction(set: &[(Angle, f64)], from: Joint, to: Joint) -> Vector {
    let mut angles = Angles::default();
    set.iter().for_each(|&(angle, degrees)| angles[angle] = Some(degrees));
    let joints = angles.pose().joints_m(&Body::typical());
    (joints[to.index()] - joints[from.index()]).normalize()
}

#[test]
fn positive_angles_move_limbs_the_way_their_names_say() {
    let (forward, left, up) = (Vector::x(), Vector::y(), Vector::z());
    let cases = [
        (Angle::HipFlexionL, Joint::HipL, Joint::KneeL, forward),
        (Angle::HipAdductionR, Joint::HipR, Joint::KneeR, left),
        (Angle::HipAdductionL, Joint::HipL, Joint::KneeL, -left),
        (Angle::KneeFlexionR, Joint::KneeR, Joint::AnkleR, -forward),
        (Angle::ShoulderFlexionL, Joint::ShoulderL, Joint::ElbowL, forward),
        (Angle::ShoulderAbductionL, Joint::ShoulderL, Joint::ElbowL, left),
        (Angle::ShoulderAbductionR, Joint::ShoulderR, Joint::ElbowR, -left),
        (Angle::ElbowFlexionR, Joint::ElbowR, Joint::WristR, forward),
        (Angle::WristFlexionR, Joint::WristR, Joint::FingertipR, forward),
        (Angle::TrunkFlexion, Joint::Chest, Joint::Neck, forward),
        (Angle::TrunkBend, Joint::Chest, Joint::Neck, -left),
        (Angle::PelvisObliquity, Joint::HipR, Joint::HipL, up),
    ];
    for (angle, from, to, expected) in cases {
        assert!((direction(&[(angle, 90.0)], from, to) - expected).norm() < 1e-9, "{angle}");
    }
    assert!(direction(&[(Angle::AnkleDorsiflexionL, 40.0)], Joint::AnkleL, Joint::ToeL).z > 0.0);
    let inward =
        direction(&[(Angle::ShoulderRotationR, 90.0), (Angle::ElbowFlexionR, 90.0)], Joint::ElbowR, Joint::WristR);
    assert!((inward - left).norm() < 1e-9);
}

#[test]
fn names_are_read_as_people_type_them() {
    assert_eq!(" Upper Arm-L ".parse(), Ok(Placement::UpperArmL));
    assert!("wrist".parse::<Placement>().unwrap_err().to_string().contains("forearm_l"));
    assert!(Placement::ALL.iter().all(|placement| placement.name() == placement.segment().name()));
}

fn vectors() -> impl Strategy<Value = Vector> {
    prop::array::uniform3(-1.0..1.0f64).prop_map(Vector::from)
}

fn angle_sets() -> impl Strategy<Value = Angles> {
    prop::collection::vec(-70.0..70.0f64, Angle::COUNT).prop_map(|values| {
        let mut angles = Angles::default();
        Angle::ALL.into_iter().zip(values).for_each(|(angle, degrees)| angles[angle] = Some(degrees));
        angles
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn angles_survive_a_pose_whichever_way_it_faces(angles in angle_sets(), heading_rad in -7.0..7.0f64) {
        let pose: Pose = angles.pose().turned(heading_rad);
        for angle in Angle::ALL.into_iter().filter(|angle| !angle.name().contains("elevation")) {
            prop_assert!((angle.degrees(&pose) - angles[angle].unwrap()).abs() < 1e-6, "{}", angle);
            let (twin, sign) = angle.in_mirror();
            prop_assert!((sign * twin.degrees(&pose.mirrored()) - angle.degrees(&pose)).abs() < 1e-6, "{}", angle);
        }
    }

    #[test]
    fn slopes_match_finite_differences(angles in angle_sets(), turn in vectors()) {
        let pose = angles.pose();
        for angle in Angle::ALL {
            let mut moved = pose;
            moved[angle.distal().segment()] *= Rotation::from_scaled_axis(turn * 1e-6);
            let (value, slope) = angle.measure(&pose);
            prop_assert!(((angle.measure(&moved).0 - value) / 1e-6 - slope.dot(&turn)).abs() < 1e-3, "{}", angle);
        }
    }

    #[test]
    fn a_frame_is_recovered_from_two_axes(axis in vectors()) {
        let frame = Rotation::from_scaled_axis(axis * 3.0);
        prop_assert!(from_z_and_y(&(frame * Vector::z()), &(frame * Vector::y())).angle_to(&frame) < 1e-6);
        prop_assert!((between(&axis, &-axis) * axis + axis).norm() < 1e-9);
    }
}
