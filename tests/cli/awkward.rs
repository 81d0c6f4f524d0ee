//! Studies that strain a neighbour graph must still train and track.

use kinefold_models::{Angle, Motion};

use crate::lab::{Lab, take, worn};

/// The frames of a motion that `frames` picks.
fn picked(motion: &Motion, frames: impl Iterator<Item = usize>) -> Motion {
    let (poses, pelvis_m) = frames.map(|at| (motion.poses[at], motion.pelvis_m[at])).unzip();
    Motion { poses, pelvis_m, ..motion.clone() }
}

/// A squat, and the frame in which it is deepest.
fn squat() -> (Motion, usize) {
    let motion = take(1, "squat");
    let knee = |&at: &usize| Angle::KneeFlexionR.degrees(&motion.poses[at]) as i64;
    let deepest = (0..motion.poses.len()).max_by_key(knee).unwrap();
    (motion, deepest)
}

/// Trains one activity on `takes`, alone and beside an ordinary one, and finds the knee of each of `shown` again.
fn learns(takes: &[Motion], shown: &[Motion]) {
    let (lab, mut study) = (Lab::new(), "activity,motion\n".to_owned());
    for (at, motion) in takes.iter().enumerate() {
        lab.record(&format!("take{at}"), motion, Vec::new());
        study += &format!("odd,take{at}.bvh\n");
    }
    lab.record("walk", &take(2, "walk"), Vec::new());
    for study in [study.clone(), study + "walk,walk.bvh\n"] {
        lab.write("study.csv", &study);
        for method in ["full", "paper"] {
            lab.run(&format!("train study.csv --output model.kfm --method {method}"));
            for truth in shown {
                let pose = lab.track(worn(truth, 5));
                let error_deg = pose.error_deg(Angle::KneeFlexionR, truth);
                assert!(error_deg < 15.0, "{method} is {error_deg}° off after\n{study}");
                assert!(pose.numbers("knee_flexion_r_sd_deg").iter().all(|&sd| sd > 0.0 && sd.is_finite()));
            }
        }
    }
}

#[test]
fn duplicate_frames() {
    let (squat, deepest) = squat();
    let held = picked(&squat, std::iter::repeat_n(deepest, 150));
    learns(&[held.clone(), held.clone()], &[held]);
}

#[test]
fn a_take_of_one_frame() {
    let (squat, deepest) = squat();
    learns(&[picked(&squat, deepest..=deepest)], &[picked(&squat, std::iter::repeat_n(deepest, 150))]);
}

#[test]
fn very_short_takes() {
    let (squat, deepest) = squat();
    let takes = [2, 3, 9].map(|frames| picked(&squat, deepest..deepest + frames));
    learns(&takes, &[picked(&squat, std::iter::repeat_n(deepest, 150))]);
}

#[test]
fn takes_that_are_wholly_unlike() {
    let (squat, deepest) = squat();
    let takes = [picked(&squat, (0..300).map(|at| deepest - 10 + (at % 40_usize).abs_diff(20))), take(1, "wave")];
    learns(&takes, &takes);
}
