//! ASF/AMC on a small skeleton whose answers can be worked out on paper.
#![allow(clippy::unwrap_used)]

use kinefold_models::{Angle, Joint, Motion, Truth, Vector};
use kinefold_recordings::read_motion;

/// A T-pose with Y up, facing +Z, in inches. The legs are spread by 20°, as in the CMU skeletons.
fn skeleton(thumb: &str) -> String {
    let bone = |name: &str, direction: &str, length: u32, roll: f64, dofs: &str| {
        format!("begin\nname {name}\ndirection {direction}\nlength {length}\naxis 0 0 {roll} XYZ\ndof {dofs}\nend\n")
    };
    let mut bones = bone("thorax", "0 1 0", 20, 0.0, "") + &bone("head", "0 1 0", 9, 0.0, "");
    let mut links = "root thorax\nthorax head\n".to_owned();
    for (side, x) in [("l", 1.0), ("r", -1.0)] {
        let (out, down) = (format!("{x} 0 0"), format!("{} -0.9396926 0", 0.3420201 * x));
        for (name, parent, direction, length, roll, dofs) in [
            ("hipjoint", "root", out.as_str(), 4, 0.0, ""),
            ("femur", "hipjoint", &down, 17, 20.0 * x, "rx rz"),
            ("tibia", "femur", &down, 16, 20.0 * x, "rx"),
            ("foot", "tibia", "0 0 1", 6, 0.0, ""),
            ("clavicle", "thorax", &out, 7, 0.0, ""),
            ("humerus", "clavicle", &out, 12, 0.0, "rz"),
            ("radius", "humerus", &out, 10, 0.0, "ry"),
            ("hand", "radius", &out, 6, 0.0, ""),
            ("thumb", "radius", thumb, 3, 0.0, ""),
        ] {
            bones += &bone(&format!("{side}{name}"), direction, length, roll, dofs);
            links +=
                &format!("{}{parent} {side}{name}\n", if ["root", "thorax"].contains(&parent) { "" } else { side });
        }
    }
    format!(
        ":units\nlength 1\nangle deg\n:root\norder TX TY TZ RX RY RZ\naxis XYZ\n:bonedata\n{bones}:hierarchy\n{links}"
    )
}

/// The rest pose; then the left hip flexed by 90°, and the right limbs hanging with a bent knee and elbow.
const FRAMES: &str = ":FULLY-SPECIFIED\n:DEGREES
1\nroot 0 40 0 0 0 0
lfemur 0 0\nltibia 0\nrfemur 0 0\nrtibia 0\nlhumerus 0\nlradius 0\nrhumerus 0\nrradius 0
2\nroot 0 40 10 0 0 0
lfemur -90 -20\nltibia 90\nrfemur 0 20\nrtibia 35\nlhumerus 0\nlradius 0\nrhumerus 90\nrradius 60
";

fn read(skeleton: &str, frames: &str) -> Result<Box<Motion>, String> {
    let folder = tempfile::tempdir().unwrap();
    let [asf, amc] = ["body.asf", "take.amc"].map(|name| folder.path().join(name));
    std::fs::write(&asf, skeleton).unwrap();
    std::fs::write(&amc, frames).unwrap();
    match read_motion(&amc, Some(&asf), None).map_err(|error| error.to_string())? {
        Truth::Motion(motion) => Ok(motion),
        Truth::Angles(_) => panic!("an AMC holds the whole body"),
    }
}

#[test]
fn angles_and_lengths_are_anatomical_whatever_the_rest_pose() {
    let motion = read(&skeleton("0 0 1"), FRAMES).unwrap();
    for (frame, angle, expected) in [
        (0, Angle::KneeFlexionL, 0.0),
        (0, Angle::HipAdductionL, -20.0),
        (0, Angle::HipAdductionR, -20.0),
        (0, Angle::ShoulderAbductionR, 90.0),
        (1, Angle::HipFlexionL, 90.0),
        (1, Angle::KneeFlexionL, 90.0),
        (1, Angle::HipAdductionR, 0.0),
        (1, Angle::KneeFlexionR, 35.0),
        (1, Angle::ShoulderElevationR, 0.0),
        (1, Angle::ElbowFlexionR, 60.0),
        (1, Angle::ElbowFlexionL, 0.0),
    ] {
        let found = angle.degrees(&motion.poses[frame]);
        assert!((found - expected).abs() < 0.01, "{angle} in frame {frame} is {found}");
    }
    let joints_m = motion.poses[1].facing_forward().joints_m(&motion.body);
    assert!((joints_m[Joint::AnkleL.index()] - Vector::new(17.0, 4.0, -16.0) * 0.0254).norm() < 1e-4);
    assert!((motion.pelvis_m[1].z - 40.0 * 0.0254).abs() < 1e-9);
    assert_eq!(motion.rate_hz, 120.0);
}

#[test]
fn the_thumbs_tell_which_way_the_palms_face_at_rest() {
    for (thumb, expected) in [("0 0 1", 90.0), ("0 -0.6 0.8", 90.0), ("0 1 0", 0.0), ("0 0.8 0.6", 0.0)] {
        let rest = read(&skeleton(thumb), FRAMES).unwrap().poses[0];
        for angle in [Angle::ForearmPronationL, Angle::ForearmPronationR] {
            assert!((angle.degrees(&rest) - expected).abs() < 0.01, "{angle} with the thumb along {thumb}");
        }
    }
}

#[test]
fn a_motion_that_does_not_fit_its_skeleton_is_refused() {
    for (from, to, cause) in [
        ("rtibia 35\n", "", "lacks \"rtibia\""),
        ("rtibia 35", "tail 35", "is not in"),
        ("rtibia 35", "rtibia 35 1", "more values"),
        ("rtibia 35", "rtibia NaN", "NaN"),
        ("\n2\n", "\n5\n", "frame 5 follows frame 1"),
    ] {
        let error = read(&skeleton("0 0 1"), &FRAMES.replace(from, to)).unwrap_err();
        assert!(error.contains("take.amc, line") && error.contains(cause), "{error}");
    }
}
