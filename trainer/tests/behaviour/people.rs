//! Simulated people, and the models that the tests share.

use std::sync::{Arc, LazyLock, OnceLock};

use kinefold_models::Placement::*;
use kinefold_models::{Angle, Angles, Method, Motion, MotionModel, Placement, Placements, Rotation, Segment, Vector};
use kinefold_trainer::{Options, Take, generated, train};

pub const SQUAT: &str = "knee_bends";
pub const WALK: &str = "walking";
pub const WAVE: &str = "waving";
pub const TAUGHT: [&str; 3] = [SQUAT, WALK, WAVE];
pub const UNTAUGHT: [&str; 4] = ["jumping_jack", "golfing", "binding_laces", "clapping"];
/// The seeds of the people who train the shared models, and of some who do not.
pub const TEACHERS: [u64; 3] = [1, 2, 3];
pub const STRANGERS: [u64; 3] = [7, 8, 9];
/// The left knee and the right elbow lie between sensors; the right knee does not.
pub const WORN: [Placement; 6] = [Pelvis, UpperArmR, ForearmR, ThighL, ShankL, ShankR];

pub static FULL: LazyLock<Arc<MotionModel>> = LazyLock::new(|| model(&study(&TEACHERS), Options::default()));
pub static PAPER: LazyLock<Arc<MotionModel>> =
    LazyLock::new(|| model(&study(&TEACHERS), Options { method: Method::Paper, placements: None }));

/// Generating motion costs more than tracking it, so each person's is kept.
type PerPerson<T> = [OnceLock<T>; 10];

pub fn worn() -> Placements {
    WORN.into_iter().collect()
}

/// A take for training.
pub fn lesson(person: u64, activity: &str) -> Motion {
    static TAKES: PerPerson<Vec<(&str, Motion)>> = [const { OnceLock::new() }; 10];
    let takes = TAKES[person as usize].get_or_init(|| generated::takes(person, 6.0));
    takes.iter().find(|(name, _)| *name == activity).unwrap().1.clone()
}

/// A bout for tracking: it differs from the same person's lesson.
pub fn bout(person: u64, activity: &str) -> Motion {
    static PERFORMANCES: PerPerson<(Motion, Vec<generated::Stretch>)> = [const { OnceLock::new() }; 10];
    let (motion, stretches) = PERFORMANCES[person as usize].get_or_init(|| generated::performance(person, 6.0));
    let stretch = stretches.iter().find(|stretch| stretch.activity == activity).unwrap();
    let [first, end] = [stretch.start_s, stretch.end_s].map(|time_s| (time_s * motion.rate_hz).round() as usize);
    let (poses, pelvis_m) = (motion.poses[first..end].to_vec(), motion.pelvis_m[first..end].to_vec());
    Motion { rate_hz: motion.rate_hz, body: motion.body.clone(), poses, pelvis_m }
}

pub fn take(person: u64, activity: &str, motion: Motion, placements: Placements) -> Take {
    let seed = 1000 * person + activity.bytes().map(u64::from).sum::<u64>() % 1000;
    Take::simulated(activity, &person.to_string(), motion, placements, seed)
}

pub fn study_wearing(people: &[u64], placements: Placements) -> Vec<Take> {
    let own = |&person: &u64| TAUGHT.map(|activity| take(person, activity, lesson(person, activity), placements));
    people.iter().flat_map(own).collect()
}

pub fn study(people: &[u64]) -> Vec<Take> {
    study_wearing(people, worn())
}

pub fn model(takes: &[Take], options: Options) -> Arc<MotionModel> {
    Arc::new(train(&takes.iter().collect::<Vec<_>>(), &options, &|_| ()).unwrap().model)
}

/// The same motion with the left knee's flexion changed; both are in degrees.
pub fn with_knee(mut motion: Motion, change: impl Fn(f64) -> f64) -> Motion {
    for pose in &mut motion.poses {
        let degrees = Angle::KneeFlexionL.degrees(pose);
        let turn =
            Rotation::from_scaled_axis(pose[Segment::ThighL] * Vector::y() * (change(degrees) - degrees).to_radians());
        for segment in [Segment::ShankL, Segment::FootL] {
            pose[segment] = turn * pose[segment];
        }
    }
    motion
}

/// The motion, and then its last pose held.
pub fn then_still(mut motion: Motion, seconds: f64) -> Motion {
    let frames = motion.poses.len() + (seconds * motion.rate_hz) as usize;
    motion.poses.resize(frames, *motion.poses.last().unwrap());
    motion.pelvis_m.resize(frames, *motion.pelvis_m.last().unwrap());
    motion
}

/// Standing on the right leg with the left knee raised and the right arm out, without moving.
pub fn stork(person: u64, seconds: f64) -> Motion {
    let mut motion = lesson(person, SQUAT);
    let mut angles = Angles::of(&motion.poses[0]);
    for (angle, degrees) in [(Angle::HipFlexionL, 70.0), (Angle::KneeFlexionL, 80.0), (Angle::ShoulderAbductionR, 80.0)]
    {
        angles[angle] = Some(degrees + person as f64);
    }
    motion.poses = vec![angles.pose()];
    motion.pelvis_m.truncate(1);
    then_still(motion, seconds)
}
