//! Joint angles over the gait cycle.

use kinefold_models::{Activity, Angle};
use kinefold_tracker::SILENT_S;

use super::Stride;
use crate::figure::{Grade, Side};
use crate::instant::Instant;
use crate::spread::Spread;

const ANGLES: [Angle; 6] = [
    Angle::HipFlexionL,
    Angle::HipFlexionR,
    Angle::KneeFlexionL,
    Angle::KneeFlexionR,
    Angle::AnkleDorsiflexionL,
    Angle::AnkleDorsiflexionR,
];
/// Every second percent of the cycle.
const POINTS: usize = 51;
/// Keeps 30 to 60 frames a second, which is enough for a curve.
const LEAST_STEP_S: f64 = 0.019;

/// One angle's mean and scatter from one contact of its foot to the next.
#[derive(Clone)]
pub(crate) struct Curve {
    pub activity: Activity,
    pub angle: Angle,
    pub grade: Grade,
    pub degrees: [Spread; POINTS],
}

/// The legs' angles, kept until the strides are known.
#[derive(Default)]
pub(crate) struct LegAngles {
    times_s: Vec<f64>,
    degrees: Vec<[f32; ANGLES.len()]>,
    grades: Vec<[Option<Grade>; ANGLES.len()]>,
}

impl LegAngles {
    pub fn add(&mut self, now: &Instant) {
        let values = ANGLES.map(|angle| now.angles[angle.index()].filter(|value| !value.is_guess));
        if values.iter().any(Option::is_some)
            && self.times_s.last().is_none_or(|last_s| now.time_s - last_s >= LEAST_STEP_S)
        {
            self.times_s.push(now.time_s);
            self.degrees.push(values.map(|value| value.map_or(0.0, |value| value.degrees)));
            self.grades.push(values.map(|value| Some(value?.grade)));
        }
    }

    /// For each label and angle, the curve of the strides with the highest grade.
    pub fn curves(&self, strides: &[Stride]) -> Vec<Curve> {
        let mut curves: Vec<Curve> = Vec::new();
        for stride in strides {
            for (column, angle) in
                ANGLES.into_iter().enumerate().filter(|&(_, angle)| Side::split(angle).1 == Some(stride.side))
            {
                let Some((grade, degrees)) = self.cycle(stride, column) else { continue };
                let fresh = || Curve { activity: stride.activity, angle, grade, degrees: [Spread::default(); POINTS] };
                let at = curves.iter().position(|curve| (curve.activity, curve.angle) == (stride.activity, angle));
                let at = at.unwrap_or_else(|| {
                    curves.push(fresh());
                    curves.len() - 1
                });
                if grade > curves[at].grade {
                    curves[at] = fresh();
                }
                if grade == curves[at].grade {
                    curves[at].degrees.iter_mut().zip(degrees).for_each(|(spread, degrees)| spread.add(degrees));
                }
            }
        }
        curves
    }

    /// `None` unless the angle is known throughout the stride.
    fn cycle(&self, stride: &Stride, column: usize) -> Option<(Grade, [f64; POINTS])> {
        let mut before = self.times_s.partition_point(|&time_s| time_s <= stride.start_s).checked_sub(1)?;
        let (mut grade, mut degrees) = (self.grades[before][column]?, [0.0; POINTS]);
        for (point, slot) in degrees.iter_mut().enumerate() {
            let time_s = stride.start_s + stride.time_s() * point as f64 / (POINTS - 1) as f64;
            while *self.times_s.get(before + 1)? < time_s {
                before += 1;
            }
            let step_s = Some(self.times_s[before + 1] - self.times_s[before]).filter(|&step_s| step_s <= SILENT_S)?;
            grade = grade.and(self.grades[before][column]?).and(self.grades[before + 1][column]?);
            let [from, to] = [before, before + 1].map(|row| f64::from(self.degrees[row][column]));
            *slot = from + (to - from) * (time_s - self.times_s[before]) / step_s;
        }
        Some((grade, degrees))
    }
}
