//! The rigid motions that two images allow, and their file.

use nalgebra::{Isometry3, Translation3, UnitQuaternion, Vector3};

use crate::{Error, Grid, Result};

/// Turns about the fixed image's centre and shifts along its axes: within the plane for slices, and all for volumes.
pub(super) struct Motion {
    pub centre_mm: Vector3<f64>,
    /// The directions of the shifts.
    pub shifts: Vec<Vector3<f64>>,
    /// The axes of the turns, scaled so that a unit of turn moves a typical voxel by about 1 mm. The last is square
    /// to the fixed image's slices.
    pub turns: Vec<Vector3<f64>>,
    /// What the headers say, and what lays the images' centres on each other.
    pub starts: [Isometry3<f64>; 2],
    /// Whether both are slices in the plane z = 0, which ITK reads as 2-D images.
    is_flat: bool,
}

impl Motion {
    pub fn between(fixed: &Grid, moving: &Grid) -> Result<Self> {
        let normal = |grid: &Grid| grid.direction.column(0).cross(&grid.direction.column(1)).normalize();
        let (across, up) = (fixed.direction.column(0).into_owned(), normal(fixed));
        let axes = [across, up.cross(&across), up];
        let (centre_mm, is_slice) = (fixed.centre_mm(), fixed.dims() == 2);
        if is_slice && up.cross(&normal(moving)).norm() > 1e-3 {
            let problem =
                "the two slices lie in different planes; give parallel slices, or the volumes that they are from";
            return Err(Error::Unsuitable(problem.into()));
        }
        let apart_mm = moving.centre_mm() - centre_mm;
        let radius_mm = (centre_mm - fixed.origin_mm).norm() / 2.0;
        let in_plane_zero = |grid: &Grid| normal(grid).xy().norm() < 1e-6 && grid.origin_mm.z == 0.0;
        Ok(Self {
            centre_mm,
            shifts: axes[..fixed.dims()].into(),
            turns: axes[if is_slice { 2 } else { 0 }..].iter().map(|axis| axis / radius_mm).collect(),
            starts: [if is_slice { up * up.dot(&apart_mm) } else { Vector3::zeros() }, apart_mm].map(Isometry3::from),
            is_flat: is_slice && in_plane_zero(fixed) && in_plane_zero(moving),
        })
    }

    pub fn count(&self) -> usize {
        self.shifts.len() + self.turns.len()
    }

    /// How a unit of each shift, then of each turn, moves a point.
    pub fn velocities(&self, place_mm: Vector3<f64>) -> impl Iterator<Item = Vector3<f64>> {
        self.shifts.iter().copied().chain(self.turns.iter().map(move |turn| turn.cross(&(place_mm - self.centre_mm))))
    }

    /// The motion by these amounts of each shift, then of each turn.
    pub fn by(&self, amounts: &[f64]) -> Isometry3<f64> {
        let sum = |axes: &[Vector3<f64>], amounts: &[f64]| {
            axes.iter().zip(amounts).map(|(axis, &by)| axis * by).sum::<Vector3<f64>>()
        };
        let turn =
            UnitQuaternion::from_scaled_axis(sum(&self.turns, amounts.get(self.shifts.len()..).unwrap_or_default()));
        Translation3::from(sum(&self.shifts, amounts)) * Isometry3::rotation_wrt_point(turn, self.centre_mm.into())
    }

    /// The turn within the fixed image's slices.
    pub fn turned(&self, degrees: f64) -> Isometry3<f64> {
        let axis = self.turns[self.turns.len() - 1].normalize();
        Isometry3::rotation_wrt_point(
            UnitQuaternion::from_scaled_axis(axis * degrees.to_radians()),
            self.centre_mm.into(),
        )
    }

    /// About how far two motions put a typical voxel apart.
    pub fn distance_mm(&self, a: &Isometry3<f64>, b: &Isometry3<f64>) -> f64 {
        (self.shift_mm(a) - self.shift_mm(b)).norm() + a.rotation.angle_to(&b.rotation) / self.turns[0].norm()
    }

    /// How far the centre moves.
    pub fn shift_mm(&self, motion: &Isometry3<f64>) -> Vector3<f64> {
        motion.transform_point(&self.centre_mm.into()).coords - self.centre_mm
    }

    /// The angles about x, y and z in radians, as ITK composes them: y first, then x, then z.
    pub fn angles(motion: &Isometry3<f64>) -> [f64; 3] {
        let matrix = motion.rotation.to_rotation_matrix();
        [
            matrix[(2, 1)].clamp(-1.0, 1.0).asin(),
            (-matrix[(2, 0)]).atan2(matrix[(2, 2)]),
            (-matrix[(0, 1)]).atan2(matrix[(1, 1)]),
        ]
    }

    /// The motion as an ITK transform file.
    pub fn itk_text(&self, motion: &Isometry3<f64>) -> String {
        let (angles, shift, centre) = (Self::angles(motion), self.shift_mm(motion), self.centre_mm);
        let (kind, parameters, fixed) = match self.is_flat {
            true => ("Euler2DTransform_double_2_2", vec![angles[2], shift.x, shift.y], vec![centre.x, centre.y]),
            false => (
                "Euler3DTransform_double_3_3",
                [angles, shift.into()].concat(),
                vec![centre.x, centre.y, centre.z, 0.0],
            ),
        };
        let [parameters, fixed] =
            [parameters, fixed].map(|numbers| numbers.iter().map(f64::to_string).collect::<Vec<_>>().join(" "));
        format!(
            "#Insight Transform File V1.0\n#Transform 0\nTransform: {kind}\nParameters: {parameters}\nFixedParameters: {fixed}\n"
        )
    }
}
