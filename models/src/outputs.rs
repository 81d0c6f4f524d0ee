//! Poses as rows of numbers that can be averaged and regressed: no seam at ±180°, and no facing direction.

use serde::{Deserialize, Serialize};

use crate::rotation::from_z_and_y;
use crate::{Angle, Body, Pose, Segment, Truth, Vector};

/// A segment takes its Z axis and its Y axis.
const PER_SEGMENT: usize = 6;

/// What a model predicts: the whole body if it was taught, then the angles that tables gave, in radians.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outputs {
    /// The mean dimensions of the people whose whole pose was taught.
    pub body: Option<Body>,
    /// The angles that were taught from tables.
    pub angles: Vec<Angle>,
}

impl Outputs {
    fn segments(&self) -> usize {
        if self.body.is_some() { Segment::COUNT } else { 0 }
    }

    /// The length of a row.
    pub fn width(&self) -> usize {
        PER_SEGMENT * self.segments() + self.angles.len()
    }

    /// How many ways a row can be wrong: three for each segment's joint, then one for each angle.
    pub fn freedoms(&self) -> usize {
        3 * self.segments() + self.angles.len()
    }

    /// The segment that a column describes.
    pub fn segment_of(&self, column: usize) -> Segment {
        match column.checked_sub(PER_SEGMENT * self.segments()) {
            None => Segment::ALL[column / PER_SEGMENT],
            Some(angle) => self.angles[angle].distal().segment(),
        }
    }

    /// Whether a column is an angle or part of the direction of a large segment: what an onlooker calls the posture.
    pub fn is_posture(&self, column: usize) -> bool {
        use Segment::*;
        let is_small = matches!(self.segment_of(column), Head | ClavicleL | ClavicleR | HandL | HandR | FootL | FootR);
        column >= PER_SEGMENT * self.segments() || (column % PER_SEGMENT < 3 && !is_small)
    }

    /// The segment whose joint a freedom belongs to.
    pub fn segment_of_freedom(&self, freedom: usize) -> Segment {
        let body = 3 * self.segments();
        self.segment_of(if freedom < body { 2 * freedom } else { freedom + body })
    }

    /// Appends the row for one instant; what the truth does not give is NaN.
    pub fn push_row(&self, truth: Option<&Truth>, time_s: f64, rows: &mut Vec<f32>) {
        let end = rows.len() + self.width();
        if let Some(Truth::Motion(motion)) = truth.filter(|_| self.body.is_some()) {
            Self::push_pose(&motion.pose_at(time_s), rows);
        }
        rows.resize(end - self.angles.len(), f32::NAN);
        if let Some(truth) = truth.filter(|_| !self.angles.is_empty()) {
            let angles = truth.angles_at(time_s);
            rows.extend(self.angles.iter().map(|&angle| angles[angle].map_or(f32::NAN, |deg| deg.to_radians() as f32)));
        }
        rows.resize(end, f32::NAN);
    }

    /// Appends the part of a row that holds the whole body.
    pub fn push_pose(pose: &Pose, rows: &mut Vec<f32>) {
        for rotation in pose.facing_forward().world_from_segment {
            let axes = rotation.to_rotation_matrix().into_inner();
            rows.extend(axes.column(2).iter().chain(axes.column(1).iter()).map(|&value| value as f32));
        }
    }

    /// The nearest pose to a row, if the body was taught.
    pub fn pose(&self, row: &[f32]) -> Option<Pose> {
        let axis = |at: usize| Vector::new(row[at].into(), row[at + 1].into(), row[at + 2].into());
        let frame = |segment: Segment| {
            from_z_and_y(&axis(PER_SEGMENT * segment.index()), &axis(PER_SEGMENT * segment.index() + 3))
        };
        self.body.as_ref().map(|_| Pose { world_from_segment: Segment::ALL.map(frame) })
    }

    /// The part of a row, or of a list of freedoms, that belongs to [`Self::angles`].
    pub fn angle_part<'a, T>(&self, row: &'a [T]) -> &'a [T] {
        &row[row.len() - self.angles.len()..]
    }

    /// How far each freedom must move to get from one row to another; NaN where either lacks it.
    pub fn difference_rad(&self, from: &[f32], to: &[f32]) -> Vec<f32> {
        let mut difference = Vec::with_capacity(self.freedoms());
        if from.first().zip(to.first()).is_some_and(|(a, b)| (a + b).is_finite())
            && let Some((from, to)) = self.pose(from).zip(self.pose(to))
        {
            for segment in Segment::ALL {
                difference.extend(from.joint_turn_to(&to, segment).iter().map(|&turn| turn as f32));
            }
        }
        difference.resize(3 * self.segments(), f32::NAN);
        difference.extend(self.angle_part(to).iter().zip(self.angle_part(from)).map(|(to, from)| to - from));
        difference
    }
}
