//! The simulated patient, who has a stiff right knee and does as the home page says.

use kinefold_clinic::{Plan, Step};
use kinefold_models::{Angle, Angles, Motion, Sample};
use kinefold_sensors::devices::WITMOTION;
use kinefold_sensors::{Emulator, Source, play};
use kinefold_trainer::{generated, virtual_samples};
use tokio::sync::watch;

pub const ACTIVITIES: [&str; 3] = ["knee_bends", "sit_to_stand", "walking"];
/// What the calibration asks for: a bow and a few steps.
const EASY_MOVEMENTS: [(Option<&str>, f64); 2] = [(Some("picking_up"), 3.0), (Some("walking"), 3.0)];
const SEED: u64 = 11;
const RATE_HZ: f64 = 50.0;

pub struct Patient {
    /// The share of a healthy knee's bend that the right one makes.
    pub knee_freedom: f64,
    /// Decides the sensors' noise, and varies the pace a little.
    pub day: u64,
}

impl Patient {
    /// One bout, or standing still if there is no activity. It lasts until one sample after its last.
    fn samples(&self, activity: Option<&str>, duration_s: f64) -> Vec<Sample> {
        let Some(mut motion) = generated::take(SEED, activity.unwrap_or(ACTIVITIES[0]), duration_s) else {
            return Vec::new();
        };
        if activity.is_none() {
            let frames = (duration_s * motion.rate_hz) as usize;
            motion =
                Motion { poses: vec![motion.poses[0]; frames], pelvis_m: vec![motion.pelvis_m[0]; frames], ..motion };
        }
        motion.rate_hz *= 1.0 + 0.015 * (self.day * 5 % 4) as f64;
        for pose in &mut motion.poses {
            let mut angles = Angles::of(pose);
            angles[Angle::KneeFlexionR] =
                angles[Angle::KneeFlexionR].map(|degrees| degrees.min(110.0 * self.knee_freedom));
            *pose = angles.pose();
        }
        virtual_samples(&motion, Plan::default().placements.into_iter().collect(), RATE_HZ, self.day)
    }

    /// A whole session: the calibration, the exercises and a walk.
    pub fn visit(&self) -> Vec<Sample> {
        let exercises = [(Some("knee_bends"), 15.0), (Some("sit_to_stand"), 23.0), (Some("walking"), 12.0)];
        self.bouts(&[&[(None, 4.0)][..], &EASY_MOVEMENTS, &exercises].concat())
    }

    fn bouts(&self, bouts: &[(Option<&str>, f64)]) -> Vec<Sample> {
        let mut all: Vec<Sample> = Vec::new();
        for &(activity, duration_s) in bouts {
            let start_s = all.last().map_or(0.0, |last| last.time_s + 1.0 / RATE_HZ);
            all.extend(
                self.samples(activity, duration_s)
                    .into_iter()
                    .map(|sample| Sample { time_s: start_s + sample.time_s, ..sample }),
            );
        }
        all
    }
}

/// Sensors on a patient who follows the steps until the session is over.
pub fn emulate(steps: watch::Receiver<Step>) -> Vec<Source> {
    let emulator = |placement| Emulator::piped(placement, &WITMOTION);
    let (mut emulators, sources): (Vec<_>, _) = Plan::default().placements.into_iter().map(emulator).unzip();
    let patient = Patient { knee_freedom: 0.92, day: 20 };
    tokio::spawn(async move {
        loop {
            let step = steps.borrow().clone();
            let samples = match &step {
                Step::Start | Step::Pain | Step::Summary { .. } => return,
                Step::Move { .. } => patient.bouts(&EASY_MOVEMENTS),
                Step::Exercise { exercise, .. } => patient.samples(Some(&exercise.activity), 3.0),
                Step::Free { .. } => patient.samples(Some("walking"), 10.0),
                _ => patient.samples(None, 1.0),
            };
            play(&mut emulators, samples).await;
            tokio::time::sleep(std::time::Duration::from_secs_f64(1.0 / RATE_HZ)).await;
        }
    });
    sources
}
