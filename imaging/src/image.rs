//! A grey image or volume.

use nalgebra::Vector3;

use crate::Grid;

/// Finite grey values on a 2-D or 3-D grid.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// Where the voxels lie.
    pub grid: Grid,
    /// One value a voxel, the first axis running fastest.
    pub values: Vec<f32>,
}

impl Image {
    /// The image with `value` at each voxel index.
    pub fn from_fn(grid: Grid, mut value: impl FnMut([usize; 3]) -> f32) -> Self {
        let mut values = Vec::with_capacity(grid.count());
        for z in 0..grid.size[2] {
            for y in 0..grid.size[1] {
                values.extend((0..grid.size[0]).map(|x| value([x, y, z])));
            }
        }
        Self { grid, values }
    }

    /// The value at a voxel index.
    #[inline]
    pub fn at(&self, [x, y, z]: [usize; 3]) -> f32 {
        self.values[(z * self.grid.size[1] + y) * self.grid.size[0] + x]
    }

    /// Each value passed through `change`.
    pub fn map(&self, change: impl Fn(f32) -> f32) -> Self {
        Self { grid: self.grid.clone(), values: self.values.iter().map(|&value| change(value)).collect() }
    }

    /// Each value combined with that of an image of the same size.
    pub fn zip(&self, other: &Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        let values = self.values.iter().zip(&other.values).map(|(&a, &b)| combine(a, b)).collect();
        Self { grid: self.grid.clone(), values }
    }

    /// Whether every voxel has the same value.
    pub fn is_constant(&self) -> bool {
        self.values.iter().all(|&value| value == self.values[0])
    }

    /// The box of `size` voxels from `corner`, which keeps its place in the world.
    pub fn cropped(&self, corner: [usize; 3], size: [usize; 3]) -> Self {
        let origin_mm = self.grid.place_mm(Vector3::from(corner).cast());
        let grid = Grid { size, origin_mm, ..self.grid.clone() };
        let ([width, height, _], mut values) = (self.grid.size, Vec::with_capacity(grid.count()));
        for z in corner[2]..corner[2] + size[2] {
            for y in corner[1]..corner[1] + size[1] {
                values.extend_from_slice(&self.values[(z * height + y) * width + corner[0]..][..size[0]]);
            }
        }
        Self { grid, values }
    }

    /// The 2-D image at `index` along `axis`. The other two axes keep their order.
    pub fn slice(&self, axis: usize, index: usize) -> Self {
        let (mut corner, mut size) = ([0; 3], self.grid.size);
        (corner[axis], size[axis]) = (index, 1);
        let Self { grid, values } = self.cropped(corner, size);
        let order = [[1, 2, 0], [0, 2, 1], [0, 1, 2]][axis];
        let steps_mm = nalgebra::Matrix3::from_columns(&order.map(|axis| grid.steps_mm().column(axis).into_owned()));
        Self { grid: Grid::with_steps(order.map(|axis| size[axis]), steps_mm, grid.origin_mm), values }
    }

    /// The middle slice along the last axis.
    pub fn middle_slice(&self) -> Self {
        self.slice(2, self.grid.size[2] / 2)
    }
}
