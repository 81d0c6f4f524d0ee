//! One tracked motion, beside its truth.

use std::ops::Range;
use std::sync::Arc;

use kinefold_models::{Angle, AngleEstimate, Estimate, Motion, MotionModel, Sample, Source};
use kinefold_tracker::Tracker;
use kinefold_trainer::virtual_samples;

use crate::people::worn;

/// The filter may take this long to find the activity.
const SETTLING_S: f64 = 0.5;

pub fn samples(motion: &Motion) -> Vec<Sample> {
    virtual_samples(motion, worn(), 60.0, 77)
}

pub fn tracker(model: &Arc<MotionModel>) -> Tracker {
    Tracker::new(Some(Arc::clone(model)))
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values: Vec<_> = values.into_iter().collect();
    assert!(!values.is_empty());
    values.iter().sum::<f64>() / values.len() as f64
}

#[derive(Clone)]
pub struct Run {
    names: Vec<String>,
    /// Each estimate with every true angle, in degrees.
    pub frames: Vec<(Estimate, [f64; Angle::COUNT])>,
}

impl Run {
    /// Tracks `truth` with the usual sensors.
    pub fn of(model: &Arc<MotionModel>, truth: &Motion) -> Self {
        Self::reading(model, truth, samples(truth))
    }

    pub fn reading(model: &Arc<MotionModel>, truth: &Motion, samples: Vec<Sample>) -> Self {
        let mut tracker = tracker(model);
        let frames = kinefold_sensors::frames(samples).map(|frame| {
            let pose = truth.pose_at(frame.time_s);
            (*tracker.step(&frame).unwrap(), Angle::ALL.map(|angle| angle.degrees(&pose)))
        });
        Self { names: model.activity_names(), frames: frames.collect() }.during(SETTLING_S..f64::MAX)
    }

    pub fn during(&self, span_s: Range<f64>) -> Self {
        let frames = self.frames.iter().filter(|(estimate, _)| span_s.contains(&estimate.time_s)).copied().collect();
        Self { names: self.names.clone(), frames }
    }

    /// The estimates of one angle, each with its true value.
    pub fn angle(&self, angle: Angle) -> impl Iterator<Item = (AngleEstimate, f64)> + '_ {
        assert!(!self.frames.is_empty());
        self.frames.iter().map(move |(estimate, truth)| (estimate.angles[angle.index()].unwrap(), truth[angle.index()]))
    }

    pub fn share(&self, label: &str) -> f64 {
        mean(self.frames.iter().map(|(estimate, _)| f64::from(estimate.activity.label(&self.names) == label)))
    }

    pub fn error_deg(&self, angles: &[Angle]) -> f64 {
        self.average(angles, |found, truth| (found.degrees - truth).abs())
    }

    pub fn sd_deg(&self, angles: &[Angle]) -> f64 {
        self.average(angles, |found, _| found.sd_degrees)
    }

    /// The share of estimates within so many standard deviations of the truth.
    pub fn within(&self, deviations: f64, angles: &[Angle]) -> f64 {
        self.average(angles, |found, truth| f64::from((found.degrees - truth).abs() <= deviations * found.sd_degrees))
    }

    pub fn is_all(&self, angle: Angle, source: Source) -> bool {
        self.angle(angle).all(|(found, _)| found.source == source)
    }

    /// How far the reported least and greatest values lie above the true ones.
    pub fn extremes_off_deg(&self, angle: Angle) -> [f64; 2] {
        [f64::min, f64::max].map(|pick| {
            let both = self.angle(angle).map(|(found, truth)| (found.degrees, truth));
            let (found, truth) = both.reduce(|a, b| (pick(a.0, b.0), pick(a.1, b.1))).unwrap();
            found - truth
        })
    }

    fn average(&self, angles: &[Angle], score: impl Fn(AngleEstimate, f64) -> f64) -> f64 {
        mean(angles.iter().flat_map(|&angle| self.angle(angle)).map(|(found, truth)| score(found, truth)))
    }
}

/// Figures against their bars. A failure lists every miss, and `--nocapture` shows every figure.
#[derive(Default)]
#[must_use]
pub struct Bars(Vec<String>);

impl Bars {
    pub fn below(&mut self, what: impl std::fmt::Display, figure: f64, bar: f64) {
        self.note(figure < bar, format!("{what}: {figure:.3} should be below {bar:.3}"));
    }

    pub fn above(&mut self, what: impl std::fmt::Display, figure: f64, bar: f64) {
        self.note(figure > bar, format!("{what}: {figure:.3} should be above {bar:.3}"));
    }

    fn note(&mut self, holds: bool, line: String) {
        println!("{line}");
        self.0.extend((!holds).then_some(line));
    }

    #[track_caller]
    pub fn assert(self) {
        assert!(self.0.is_empty(), "missed:\n{}", self.0.join("\n"));
    }
}
