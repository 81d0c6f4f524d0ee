//! Turns the expected pose until the limbs agree with the sensors that they wear.
//!
//! This is an iterated Kalman update of the joints' turns. Each sensor measures two components of tilt, and a
//! heading up to its offset. A miss is shared among the joints that lead to the sensor, by how doubtful each is.

use std::f64::consts::PI;
use std::sync::LazyLock;

use kinefold_models::rotation::{about_z, twist_rad};
use kinefold_models::{Angle, Placement, Placements, Pose, Rotation, Seats, Segment, Vector};

use crate::doubt::{Doubt, FREEDOMS};
use crate::gaussian::Rows;
use crate::headings::{ANY_RAD2, Headings, Offsets, centred};
use crate::lanes::add_scaled;
use crate::{SILENT_S, Senses};

const MOST_ROWS: usize = 3 * Placement::COUNT;
const MOST_PASSES: usize = 4;
/// A pass that moves no joint further than this leaves a negligible second-order error.
const SETTLED_RAD: f64 = 0.17;
/// A joint this far from its expected turn is beyond the reach of one linearisation.
const FAR_RAD: f64 = 0.7;
/// The cosine of half the turn, 16°, beyond which a segment has leapt from one frame to the next.
const LEAP_COSINE: f64 = 0.99;
/// While a limb's tilt is further off than this, its heading means little.
const TILTED_RAD: f64 = 0.5;
/// The chance of a mistaken front beyond which a heading is not used.
const UNSURE_FRONT: f64 = 0.05;
/// The error of a sensor's own orientation filter.
const SENSOR_SD_RAD: f64 = 0.025;

/// For each joint, the rows of the matrix that turns its axes into the world's.
type Axes = [[Vector; 3]; Segment::COUNT];

/// One frame's prior and readings.
struct Problem<'a> {
    expected: &'a Pose,
    sensors: &'a [Placement],
    senses: &'a Senses,
    seats: &'a Seats,
}

struct Fit {
    pose: Pose,
    /// The squared misses of the sensors and the joints, in standard deviations.
    cost: f64,
    /// The furthest that the last pass turned a joint.
    step_rad: f64,
    is_settled: bool,
    is_far: bool,
}

pub(crate) struct Refiner {
    pub doubt: Doubt,
    pub headings: Headings,
    /// Two tilt rows for each sensor, then a heading row for each. After the measurements' covariance, a row holds
    /// its covariance with every freedom, then its residual.
    rows: Rows,
    /// The number of rows, and how many of them have been eliminated.
    count: usize,
    used: usize,
    axes: Axes,
    /// The last pose, if it was far from the expected one.
    far: Option<Pose>,
}

impl Refiner {
    pub fn new() -> Self {
        Self {
            doubt: Doubt::default(),
            headings: Headings::new(),
            rows: Rows::with_capacity(MOST_ROWS, MOST_ROWS + FREEDOMS + 1),
            count: 0,
            used: 0,
            far: None,
            axes: [[Vector::zeros(); 3]; Segment::COUNT],
        }
    }

    /// The pose that best fits `expected`, within [`Self::doubt`], and the sensors `worn`, which are live and seated.
    pub fn refine(
        &mut self,
        step_s: Option<f64>,
        expected: &Pose,
        senses: &Senses,
        seats: &Seats,
        worn: Placements,
    ) -> Pose {
        let heading = |placement| senses.get(placement).filter(|sense| sense.has_heading && worn.contains(placement));
        self.headings.advance(step_s, self.doubt.misled, |placement| heading(placement).map(|sense| sense.slip_rad));
        let mut sensors = [Placement::Head; Placement::COUNT];
        sensors.iter_mut().zip(worn.iter()).for_each(|(slot, placement)| *slot = placement);
        let sensors = &sensors[..worn.len()];
        let (problem, mut offsets) = (Problem { expected, sensors, senses, seats }, None);

        let mut best = self.descend(&problem, None, &mut offsets);
        // From far off, a few passes can land anywhere, which shows as a leap from the last pose. That is then the
        // better start, unless it only holds on to a twisted solution.
        let has_leapt = |last: &Pose| {
            Segment::ALL.iter().any(|&segment| last[segment].dot(&best.pose[segment]).abs() < LEAP_COSINE)
        };
        let last = self.far.take().filter(|_| step_s.is_some_and(|step_s| step_s <= SILENT_S));
        if let Some(last) = last.filter(|last| !best.is_settled || has_leapt(last)) {
            let carried = self.descend(&problem, Some(last), &mut offsets);
            best = if carried.is_settled && (!best.is_settled || carried.cost < best.cost) {
                carried
            } else if best.step_rad < PI {
                // The rows must be those of the pose that is kept.
                self.descend(&problem, None, &mut offsets)
            } else {
                // Half a turn from the expected pose there is no one way back to it, so the last stands in for it.
                Fit { is_far: true, ..self.descend(&Problem { expected: &last, ..problem }, None, &mut offsets) }
            };
        }
        self.far = best.is_far.then_some(best.pose);
        best.pose
    }

    /// Iterates from `start`, or from the expected pose. The headings' `offsets` are learned once a frame.
    fn descend(&mut self, problem: &Problem, start: Option<Pose>, offsets: &mut Option<Offsets>) -> Fit {
        let turns_of = |pose: &Pose| Segment::ALL.map(|segment| -pose.joint_turn_to(problem.expected, segment));
        let (mut pose, mut step_rad, mut is_settled) = (start.unwrap_or(*problem.expected), 0.0, false);
        let mut turns = start.as_ref().map_or([Vector::zeros(); Segment::COUNT], turns_of);
        let tilts = 2 * problem.sensors.len();
        for pass in 0..MOST_PASSES {
            let is_level = self.linearise(&pose, &turns, problem) < TILTED_RAD || pass > 0;
            self.rows.eliminate(0..tilts);
            self.used = tilts;
            if is_level {
                let offsets =
                    offsets.get_or_insert_with(|| self.headings.observe(problem.sensors, &self.seen_headings(tilts)));
                self.admit_headings(tilts, offsets);
            }

            let mut best = [0.0; FREEDOMS];
            for row in (0..self.used).map(|row| &self.rows[row][self.count..]) {
                add_scaled(&mut best, &row[..FREEDOMS], row[FREEDOMS]);
            }
            let steps = Segment::ALL
                .map(|segment| Vector::from_column_slice(&best[3 * segment.index()..][..3]) - turns[segment.index()]);
            pose = self.turned(&pose, &steps);
            step_rad = steps.iter().map(Vector::norm_squared).fold(0.0, f64::max).sqrt();
            is_settled = is_level && step_rad < SETTLED_RAD;
            if is_settled {
                break;
            }
            turns = turns_of(&pose);
        }
        let cost = (0..self.used).map(|row| self.rows[row][self.count + FREEDOMS].powi(2)).sum();
        Fit { pose, cost, step_rad, is_settled, is_far: turns.iter().any(|turn| turn.norm_squared() > FAR_RAD.powi(2)) }
    }

    /// Fills the rows for a pose that is `turns` from the expected one, and returns the largest error of tilt.
    fn linearise(&mut self, pose: &Pose, turns: &[Vector; Segment::COUNT], problem: &Problem) -> f64 {
        let &Problem { sensors, senses, seats, .. } = problem;
        self.axes = Segment::ALL.map(|segment| {
            let matrix = pose.world_from_joint(segment).to_rotation_matrix().into_inner();
            [0, 1, 2].map(|axis| matrix.row(axis).transpose())
        });
        let (count, axes) = (3 * sensors.len(), &self.axes);
        self.count = count;
        self.rows.reset(count, count + FREEDOMS + 1);
        let row_of = |sensor: usize, axis: usize| if axis < 2 { 2 * sensor + axis } else { 2 * sensors.len() + sensor };
        // The covariance of each segment's turn in the world adds up from the pelvis outward.
        let mut in_world = [[Vector::zeros(); 3]; Segment::COUNT];
        for segment in Segment::ALL {
            let (own, inherited) = (&axes[segment.index()], segment.parent().map(|parent| in_world[parent.index()]));
            for (axis, row) in in_world[segment.index()].iter_mut().enumerate() {
                let weighted = own[axis].component_mul(&self.doubt.variances[segment.index()]);
                *row = inherited.unwrap_or_default()[axis] + Vector::from(own.map(|other| other.dot(&weighted)));
            }
        }
        let mut worst_tilt_rad = 0.0f64;
        for (at, placement) in sensors.iter().enumerate() {
            let Some((sense, seat)) = senses.get(*placement).zip(seats[placement.index()]) else { continue };
            let miss = sense.world_from_sensor * (pose[placement.segment()] * seat.segment_from_sensor).inverse();
            let heading_rad = twist_rad(&miss);
            let tilt = (about_z(-heading_rad) * miss).scaled_axis();
            worst_tilt_rad = worst_tilt_rad.max(tilt.norm());
            for (axis, mut residual) in [tilt.x, tilt.y, heading_rad].into_iter().enumerate() {
                let (between_rows, with_freedoms) = self.rows[row_of(at, axis)].split_at_mut(count);
                for joint in placement.segment().chain().map(Segment::index) {
                    let slope = &axes[joint][axis];
                    residual += slope.dot(&turns[joint]);
                    with_freedoms[3 * joint..][..3]
                        .copy_from_slice(slope.component_mul(&self.doubt.variances[joint]).as_slice());
                }
                with_freedoms[FREEDOMS] = residual;

                for (other, shared) in sensors
                    .iter()
                    .map(|other| MEETING[placement.segment().index()][other.segment().index()])
                    .enumerate()
                {
                    for (other_axis, &covariance) in in_world[shared][axis].iter().enumerate() {
                        between_rows[row_of(other, other_axis)] = covariance;
                    }
                }
                let long = pose[placement.segment()] * Vector::z() * seat.twist_sd_rad;
                (0..3).for_each(|other| between_rows[row_of(at, other)] += long[axis] * long[other]);
                // Until a segment's front is known, its heading could be met only by twisting the body out of shape.
                let is_blind = axis == 2 && (!sense.has_heading || seat.reversed > UNSURE_FRONT);
                between_rows[row_of(at, axis)] += SENSOR_SD_RAD.powi(2)
                    + sense.stale_rad.powi(2)
                    + seat.sd_rad.powi(2)
                    + if is_blind { 1e4 } else { 0.0 };
            }
        }
        worst_tilt_rad
    }

    /// What the heading rows say once tilt is accounted for.
    fn seen_headings(&self, first: usize) -> Offsets {
        let mut seen =
            Offsets { mean_rad: [0.0; Placement::COUNT], covariance: [[0.0; Placement::COUNT]; Placement::COUNT] };
        for (at, row) in (first..self.count).map(|row| &self.rows[row]).enumerate() {
            seen.mean_rad[at] = row[self.count + FREEDOMS];
            seen.covariance[at][..self.count - first].copy_from_slice(&row[first..self.count]);
        }
        seen
    }

    /// Conditions on the headings, less their offsets and the unknown direction in which the wearer faces.
    fn admit_headings(&mut self, first: usize, offsets: &Offsets) {
        let (count, last) = (self.count, self.count + FREEDOMS);
        let residuals = centred(count - first, |at| {
            let row = &self.rows[first + at];
            (row[last] - offsets.mean_rad[at], row[first + at] + offsets.covariance[at][at])
        });
        for (at, row) in (first..count).enumerate() {
            let row = &mut self.rows[row];
            row[first..count]
                .iter_mut()
                .zip(offsets.covariance[at])
                .for_each(|(entry, offset)| *entry += offset + ANY_RAD2);
            row[last] = residuals[at];
        }
        self.rows.eliminate(first..count);
        self.used = count;
    }

    /// The pose after each joint has turned by its step, carrying along all that hangs from it.
    fn turned(&self, pose: &Pose, steps: &[Vector; Segment::COUNT]) -> Pose {
        let mut carried = Pose::default();
        for segment in Segment::ALL {
            let own = Vector::from(self.axes[segment.index()].map(|row| row.dot(&steps[segment.index()])));
            let inherited = segment.parent().map_or(Rotation::identity(), |parent| carried[parent]);
            carried[segment] = inherited * Rotation::from_scaled_axis(own);
        }
        Pose { world_from_segment: Segment::ALL.map(|segment| carried[segment] * pose[segment]) }
    }

    /// An angle of the pose that [`Self::refine`] last returned, and its variance.
    pub fn angle_rad(&self, pose: &Pose, angle: Angle) -> (f64, f64) {
        let (value_rad, slope) = angle.measure(pose);
        let far = angle.distal();
        let in_world = pose[far.segment()] * slope;
        let near = far.proximal().map(Placement::segment);
        // At most two joints lie between neighbouring placements.
        let mut slopes = [(0, 0.0); 6];
        for (slots, joint) in
            slopes.chunks_exact_mut(3).zip(far.segment().chain().take_while(|&segment| Some(segment) != near))
        {
            let [x, y, z] = &self.axes[joint.index()];
            let in_joint = x * in_world.x + y * in_world.y + z * in_world.z;
            for (axis, slot) in slots.iter_mut().enumerate() {
                *slot = (3 * joint.index() + axis, in_joint[axis]);
            }
        }
        let along = |values: &[f64]| slopes.iter().map(|&(freedom, slope)| values[freedom] * slope).sum::<f64>();
        let before: f64 = slopes.iter().map(|&(at, slope)| slope * slope * self.doubt.variances[at / 3][at % 3]).sum();
        let explained: f64 = (0..self.used).map(|row| along(&self.rows[row][self.count..]).powi(2)).sum();
        (value_rad, (before - explained).max(0.0))
    }
}

/// For two segments, the index of the outermost one that both hang from, whose turn they share.
static MEETING: LazyLock<[[usize; Segment::COUNT]; Segment::COUNT]> = LazyLock::new(|| {
    let meeting =
        |first: Segment, second: Segment| first.chain().find(|&link| second.chain().any(|other| other == link));
    Segment::ALL.map(|first| Segment::ALL.map(|second| meeting(first, second).map_or(0, Segment::index)))
});
