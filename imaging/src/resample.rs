//! Values between voxels, and images moved onto other grids.

use nalgebra::{Isometry3, Vector3};
use rayon::prelude::*;

use crate::{Grid, Image};

/// The voxels around a fractional index, for every image on one grid.
pub(crate) struct Cell {
    /// The offset of the lowest.
    first: usize,
    /// Along each axis, the offset from a lower voxel to the upper one, and the upper one's share.
    steps: [(usize, f32); 3],
}

impl Grid {
    #[inline]
    pub(crate) fn cell(&self, index: [f32; 3]) -> Cell {
        let [width, height, depth] = self.size;
        let (x, y, z) =
            (split(index[0], width, 1), split(index[1], height, width), split(index[2], depth, width * height));
        Cell { first: x.0 + y.0 + z.0, steps: [x.1, y.1, z.1] }
    }
}

/// Along one axis, the lower voxel's offset and the step from it.
#[inline(always)]
fn split(at: f32, side: usize, stride: usize) -> (usize, (usize, f32)) {
    let low = (at as u32).min(side as u32 - 1);
    let is_between = at >= 0.0 && low as usize + 1 < side;
    (low as usize * stride, if is_between { (stride, at - low as f32) } else { (0, 0.0) })
}

impl Cell {
    #[inline(always)]
    pub fn blend(&self, values: &[f32]) -> f32 {
        let (near, (behind, deep)) = (self.in_plane(&values[self.first..]), self.steps[2]);
        if behind == 0 { near } else { mix(near, self.in_plane(&values[self.first + behind..]), deep) }
    }

    #[inline(always)]
    fn in_plane(&self, values: &[f32]) -> f32 {
        let [(right, across), (below, down), _] = self.steps;
        mix(mix(values[0], values[right], across), mix(values[below], values[below + right], across), down)
    }
}

#[inline(always)]
fn mix(low: f32, high: f32, share: f32) -> f32 {
    low + (high - low) * share
}

impl Image {
    /// The value at a fractional voxel index, interpolated linearly. Beyond the edge it is the edge's.
    #[inline]
    pub fn sample(&self, index: [f32; 3]) -> f32 {
        self.grid.cell(index).blend(&self.values)
    }

    /// Whether a fractional voxel index lies within some voxel.
    #[inline]
    pub fn covers(&self, index: [f32; 3]) -> bool {
        index.iter().zip(self.grid.size).all(|(&at, side)| at >= -0.5 && at <= side as f32 - 0.5)
    }

    /// This image on another grid, with `outside` where it does not reach. `own_from_other` takes that grid's world to
    /// this image's.
    pub fn resampled(&self, other: &Grid, own_from_other: &Isometry3<f64>, outside: f32) -> Self {
        let to_index = self.grid.voxels_per_mm();
        let steps = to_index * own_from_other.rotation.to_rotation_matrix() * other.steps_mm();
        let start = to_index * (own_from_other.transform_point(&other.origin_mm.into()).coords - self.grid.origin_mm);
        let mut values = vec![outside; other.count()];
        values.par_chunks_mut(other.size[0]).with_min_len(256).enumerate().for_each(|(row, out)| {
            let first = start + steps * Vector3::new(0, row % other.size[1], row / other.size[1]).cast();
            for (x, out) in out.iter_mut().enumerate() {
                let along = |axis: usize| (first[axis] + steps[(axis, 0)] * x as f64) as f32;
                let index = [along(0), along(1), along(2)];
                if self.covers(index) {
                    *out = self.sample(index);
                }
            }
        });
        Self { grid: other.clone(), values }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quarter_turn_and_a_shift_move_each_voxel() {
        let image = Image::from_fn(Grid::new([5, 5, 3]), |[x, y, z]| (x + 10 * y + 100 * z) as f32);
        assert_eq!(image.sample([1.5, 2.25, 0.5]), 74.0);
        let turn = Isometry3::new(Vector3::new(4.0, 0.0, 1.0), Vector3::z() * std::f64::consts::FRAC_PI_2);
        let moved = image.resampled(&image.grid, &turn, -1.0);
        assert!((moved.at([2, 1, 0]) - image.at([3, 2, 1])).abs() < 1e-3);
        assert_eq!(moved.at([2, 1, 2]), -1.0);
    }
}
