//! Recorded movement: the truth that trains and scores a model.

use crate::{Angle, Angles, Body, Pose, Vector};

/// Full-body movement at a steady rate, starting at time zero. It has at least one frame.
#[derive(Debug, Clone, PartialEq)]
pub struct Motion {
    /// Frames a second.
    pub rate_hz: f64,
    /// The mover's dimensions.
    pub body: Body,
    /// One pose a frame.
    pub poses: Vec<Pose>,
    /// The pelvis's origin in the world, one a frame.
    pub pelvis_m: Vec<Vector>,
}

/// Some joint angles over time. It has at least one row, and times rise.
#[derive(Debug, Clone, PartialEq)]
pub struct AngleTable {
    /// One time a row.
    pub times_s: Vec<f64>,
    /// The angles that each row gives.
    pub rows: Vec<Angles>,
}

/// What a motion file holds.
#[derive(Debug, Clone, PartialEq)]
pub enum Truth {
    /// The whole body.
    Motion(Box<Motion>),
    /// Only some angles.
    Angles(AngleTable),
}

impl Motion {
    /// The time of the last frame.
    pub fn duration_s(&self) -> f64 {
        self.poses.len().saturating_sub(1) as f64 / self.rate_hz
    }

    /// The pose at any time, held before the first frame and after the last.
    pub fn pose_at(&self, time_s: f64) -> Pose {
        let position = time_s.clamp(0.0, self.duration_s()) * self.rate_hz;
        let before = position as usize;
        match (self.poses.get(before), self.poses.get(before + 1)) {
            (Some(from), Some(to)) => from.toward(to, position - before as f64),
            _ => self.poses.last().copied().unwrap_or_default(),
        }
    }
}

impl AngleTable {
    /// Whether every row has the angle.
    pub fn always_gives(&self, angle: Angle) -> bool {
        self.rows.iter().all(|angles| angles[angle].is_some())
    }

    /// A typical body that makes these angles on the spot, at the table's usual rate and with the first row at time
    /// zero. An absent angle counts as zero. `None` if that takes more than `max_frames`.
    pub fn animated(&self, max_frames: usize) -> Option<Motion> {
        let (first_s, last_s) = (*self.times_s.first()?, *self.times_s.last()?);
        let mut steps_s: Vec<f64> = self.times_s.windows(2).map(|pair| pair[1] - pair[0]).collect();
        steps_s.sort_by(f64::total_cmp);
        let steps = steps_s.get(steps_s.len() / 2).map_or(0.0, |step_s| ((last_s - first_s) / step_s).round());
        let rate_hz = if steps > 0.0 { steps / (last_s - first_s) } else { 1.0 };
        let frames = (0..=steps as usize).map(|frame| self.angles_at(first_s + frame as f64 / rate_hz).pose());
        let (body, poses): (_, Vec<Pose>) = (Body::typical(), (steps < max_frames as f64).then(|| frames.collect())?);
        let on_floor = |pose: &Pose| -Vector::z() * pose.joints_m(&body).iter().fold(0.0, |low, at| at.z.min(low));
        Some(Motion { rate_hz, pelvis_m: poses.iter().map(on_floor).collect(), body, poses })
    }

    /// The angles at any time, held before the first row and after the last.
    pub fn angles_at(&self, time_s: f64) -> Angles {
        let after = self.times_s.partition_point(|&row_s| row_s <= time_s);
        let mut angles = self.rows.get(after.saturating_sub(1)).copied().unwrap_or_default();
        if let (Some(before), Some(to)) = (after.checked_sub(1), self.rows.get(after)) {
            let share = (time_s - self.times_s[before]) / (self.times_s[after] - self.times_s[before]);
            for angle in Angle::ALL {
                if let (Some(from), Some(to)) = (&mut angles[angle], to[angle]) {
                    *from += share * (to - *from);
                }
            }
        }
        angles
    }
}

impl Truth {
    /// The first and last time that it covers.
    pub fn span_s(&self) -> (f64, f64) {
        match self {
            Self::Motion(motion) => (0.0, motion.duration_s()),
            Self::Angles(AngleTable { times_s, .. }) => {
                (times_s.first().copied().unwrap_or(0.0), times_s.last().copied().unwrap_or(0.0))
            }
        }
    }

    /// The angles that it gives at a time.
    pub fn angles_at(&self, time_s: f64) -> Angles {
        match self {
            Self::Motion(motion) => Angles::of(&motion.pose_at(time_s)),
            Self::Angles(table) => table.angles_at(time_s),
        }
    }
}
