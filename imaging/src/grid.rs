//! Where an image's voxels lie in the patient.

use nalgebra::{Matrix3, Vector3};

/// A regular grid in ITK's and DICOM's world: x to the patient's left, y to the back, z to the head.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    /// The voxels along each axis, fastest first. A 2-D image is one voxel deep.
    pub size: [usize; 3],
    /// The distance between voxel centres along each axis; 1 where the file gives none.
    pub spacing_mm: Vector3<f64>,
    /// The centre of the first voxel.
    pub origin_mm: Vector3<f64>,
    /// Each axis as a column of unit length.
    pub direction: Matrix3<f64>,
}

impl Grid {
    /// Voxels of 1 mm along the world's axes, from its origin.
    pub fn new(size: [usize; 3]) -> Self {
        Self { size, spacing_mm: Vector3::repeat(1.0), origin_mm: Vector3::zeros(), direction: Matrix3::identity() }
    }

    /// The grid whose steps along each axis are the columns of `steps_mm`. An axis with no step gets 1 mm, square to
    /// the others.
    pub fn with_steps(size: [usize; 3], mut steps_mm: Matrix3<f64>, origin_mm: Vector3<f64>) -> Self {
        for axis in (0..3).rev() {
            if steps_mm.column(axis).norm() == 0.0 {
                let normal = steps_mm.column((axis + 1) % 3).cross(&steps_mm.column((axis + 2) % 3));
                steps_mm.set_column(axis, &normal.try_normalize(0.0).unwrap_or(Vector3::ith(axis, 1.0)));
            }
        }
        let spacing_mm = Vector3::from_fn(|axis, _| steps_mm.column(axis).norm());
        let direction = Matrix3::from_fn(|row, axis| steps_mm[(row, axis)] / spacing_mm[axis]);
        Self { size, spacing_mm, origin_mm, direction }
    }

    /// The number of voxels.
    pub fn count(&self) -> usize {
        self.size.iter().product()
    }

    /// 2 for a grid that is one voxel deep, else 3.
    pub fn dims(&self) -> usize {
        if self.size[2] == 1 { 2 } else { 3 }
    }

    /// The size as a message gives it, such as `256 x 256`.
    pub fn size_text(&self) -> String {
        self.size[..self.dims()].iter().map(usize::to_string).collect::<Vec<_>>().join(" x ")
    }

    /// The step in the world for a step of one voxel along each axis, as columns.
    pub fn steps_mm(&self) -> Matrix3<f64> {
        self.direction * Matrix3::from_diagonal(&self.spacing_mm)
    }

    /// The inverse of [`steps_mm`](Self::steps_mm), which exists for every grid that was read from a file.
    pub fn voxels_per_mm(&self) -> Matrix3<f64> {
        self.steps_mm().try_inverse().unwrap_or_default()
    }

    /// The place in the world of a voxel index, which may have a fraction.
    pub fn place_mm(&self, index: Vector3<f64>) -> Vector3<f64> {
        self.origin_mm + self.steps_mm() * index
    }

    /// The middle of the grid.
    pub fn centre_mm(&self) -> Vector3<f64> {
        self.place_mm(Vector3::from(self.size.map(|side| (side - 1) as f64 / 2.0)))
    }

    /// The index along each axis of the voxel at `offset` in the values.
    pub fn index(&self, offset: usize) -> [usize; 3] {
        let [width, height, _] = self.size;
        [offset % width, offset / width % height, offset / (width * height)]
    }

    /// The same box in the world, divided into `size` voxels.
    pub fn resized(&self, size: [usize; 3]) -> Self {
        let scale = Vector3::from_fn(|axis, _| self.size[axis] as f64 / size[axis] as f64);
        let origin_mm = self.place_mm(scale.add_scalar(-1.0) / 2.0);
        Self { size, spacing_mm: self.spacing_mm.component_mul(&scale), origin_mm, direction: self.direction }
    }

    /// The size in the same proportions with no side over `longest`.
    pub fn size_within(&self, longest: usize) -> [usize; 3] {
        let scale = (longest as f64 / self.size.into_iter().max().unwrap_or(1) as f64).min(1.0);
        self.size.map(|side| ((side as f64 * scale).round() as usize).max(1))
    }

    /// The size whose voxels are closest to cubes of `spacing_mm`, without dividing any voxel.
    pub fn size_at(&self, spacing_mm: f64) -> [usize; 3] {
        std::array::from_fn(|axis| {
            let side = self.size[axis];
            ((side as f64 * self.spacing_mm[axis] / spacing_mm).round() as usize).clamp(1, side)
        })
    }
}
