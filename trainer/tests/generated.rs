//! Generated motion must be something that a body could do.
#![allow(clippy::unwrap_used)]

use kinefold_models::{Angle, Joint, Motion, Segment, Vector};
use kinefold_trainer::generated::{RATE_HZ, performance, takes};

/// Checks every frame of several people's performances, given the activity, the frame's number and the joints.
fn each_frame(mut check: impl FnMut(&str, &Motion, usize, &dyn Fn(Joint, usize) -> Vector)) {
    for seed in 0..4 {
        let (motion, stretches) = performance(seed, 6.0);
        let joints: Vec<_> = motion.poses.iter().map(|pose| pose.joints_m(&motion.body)).collect();
        let at = |joint: Joint, frame: usize| motion.pelvis_m[frame] + joints[frame][joint.index()];
        for frame in 1..motion.poses.len() - 1 {
            let stretch = stretches.iter().find(|stretch| frame as f64 / RATE_HZ < stretch.end_s).unwrap();
            check(stretch.activity, &motion, frame, &at);
        }
    }
}

#[test]
fn feet_neither_sink_nor_slide_and_only_a_jump_leaves_the_floor() {
    each_frame(|activity, motion, frame, at| {
        let mut lowest_m = f64::MAX;
        for (ankle, foot) in [(Joint::AnkleL, Segment::FootL), (Joint::AnkleR, Segment::FootR)] {
            let toe_m = motion.body.tip_m[foot.index()];
            for point_m in [toe_m, Vector::new(-0.35 * toe_m.x, 0.0, toe_m.z)] {
                let [before, now] =
                    [frame - 1, frame].map(|frame| at(ankle, frame) + motion.poses[frame][foot] * point_m);
                assert!(now.z > -0.003, "{activity} sinks at frame {frame}");
                let speed_m_s = (now - before).xy().norm() * RATE_HZ;
                assert!(now.z.max(before.z) > 0.001 || speed_m_s < 0.6, "{activity} slides at {speed_m_s} in {frame}");
                lowest_m = lowest_m.min(now.z);
            }
        }
        assert!(lowest_m < 0.003 || activity == "jumping_jack", "{activity} floats at frame {frame}");
    });
}

#[test]
fn joints_stay_in_range_and_nothing_jolts() {
    each_frame(|activity, motion, frame, at| {
        for (left, range) in [
            (Angle::KneeFlexionL, 0.0..130.0),
            (Angle::HipFlexionL, -25.0..135.0),
            (Angle::AnkleDorsiflexionL, -45.0..42.0),
            (Angle::ElbowFlexionL, 0.0..145.0),
        ] {
            for angle in [left, left.mirrored()] {
                let degrees = angle.degrees(&motion.poses[frame]);
                assert!(range.contains(&degrees), "{activity}: {angle} is {degrees} at frame {frame}");
            }
        }
        for joint in Joint::ALL {
            let push_m_s2 =
                (at(joint, frame - 1) - 2.0 * at(joint, frame) + at(joint, frame + 1)).norm() * RATE_HZ.powi(2);
            assert!(push_m_s2 < 130.0, "{activity}: {joint} jolts at {push_m_s2} m/s² in frame {frame}");
        }
    });
}

#[test]
fn arms_stay_out_of_the_body() {
    use Joint::*;
    let solid = [(Pelvis, Chest, 0.12), (Chest, Neck, 0.12), (Neck, HeadTop, 0.09)];
    let legs = [(HipL, KneeL, 0.08), (HipR, KneeR, 0.08), (KneeL, AnkleL, 0.07), (KneeR, AnkleR, 0.07)];
    each_frame(|activity, _, frame, at| {
        for (elbow, wrist) in [(ElbowL, WristL), (ElbowR, WristR)] {
            for point in [0.0, 0.5, 1.0].map(|share| at(elbow, frame).lerp(&at(wrist, frame), share)) {
                for (from, to, radius_m) in solid.into_iter().chain(legs) {
                    let (offset, axis) = (point - at(from, frame), at(to, frame) - at(from, frame));
                    let away_m = (offset - axis * (offset.dot(&axis) / axis.norm_squared()).clamp(0.0, 1.0)).norm();
                    assert!(away_m > radius_m, "{activity}: {wrist} is {away_m} m from {from}-{to} in frame {frame}");
                }
            }
        }
    });
}

#[test]
fn a_seed_decides_the_takes() {
    let first = takes(1, 4.0);
    assert_eq!(first.len(), 11);
    assert!(first == takes(1, 4.0));
    assert!(first.iter().zip(takes(2, 4.0)).all(|(a, b)| a.0 == b.0 && a.1.poses[50] != b.1.poses[50]));
}
