//! Separable filters: smoothing, gradients and shrinking.

use rayon::prelude::*;

use crate::{Grid, Image};

/// Less work than this is not worth handing to another thread.
const LEAST_VOXELS_A_TASK: usize = 1 << 17;

/// The input samples, from `first` on, that are weighted to give one output sample.
struct Taps {
    first: usize,
    weights: Vec<f32>,
}

impl Taps {
    /// Weights that sum to 1, so that edges keep their level.
    fn average(range: std::ops::Range<usize>, weight: impl Fn(usize) -> f64) -> Self {
        let total: f64 = range.clone().map(&weight).sum();
        Self { first: range.start, weights: range.map(|at| (weight(at) / total) as f32).collect() }
    }
}

impl Image {
    /// Blurred by a Gaussian of `sigma` voxels along every axis.
    pub fn smoothed(&self, sigma: f64) -> Self {
        (1..self.grid.dims()).fold(self.smoothed_along(0, sigma), |image, axis| image.smoothed_along(axis, sigma))
    }

    /// Blurred by a Gaussian of `sigma` voxels along one axis.
    pub fn smoothed_along(&self, axis: usize, sigma: f64) -> Self {
        let (side, stride) = (self.grid.size[axis], self.grid.size[..axis].iter().product::<usize>());
        let reach = ((3.0 * sigma).round() as usize).min(side - 1);
        let bell: Vec<f32> =
            (0..=reach).map(|away| (-0.5 * (away as f64 / sigma.max(1e-9)).powi(2)).exp() as f32).collect();
        // Whole shifted runs are added, which vectorises along any axis.
        let blur = |from: &[f32], out: &mut [f32], stride: usize| {
            out.copy_from_slice(from);
            for (away, weight) in bell.iter().enumerate().skip(1) {
                out.iter_mut().zip(&from[away * stride..]).for_each(|(out, value)| *out += weight * value);
                out[away * stride..].iter_mut().zip(from).for_each(|(out, value)| *out += weight * value);
            }
        };
        let mut totals = vec![0.0; side];
        blur(&vec![1.0; side], &mut totals, 1);
        let (mut values, block) = (vec![0.0; self.values.len()], side * stride);
        let blocks = values.par_chunks_mut(block).zip(self.values.par_chunks(block));
        blocks.with_min_len(LEAST_VOXELS_A_TASK.div_ceil(block)).for_each(|(out, from)| {
            blur(from, out, stride);
            if stride == 1 {
                out.iter_mut().zip(&totals).for_each(|(out, total)| *out /= total);
            } else {
                out.chunks_mut(stride)
                    .zip(&totals)
                    .for_each(|(run, total)| run.iter_mut().for_each(|out| *out /= total));
            }
        });
        Self { grid: self.grid.clone(), values }
    }

    /// What is finer than a Gaussian of `sigma` voxels.
    pub fn without_shading(&self, sigma: f64) -> Self {
        self.zip(&self.smoothed(sigma), |value, shade| value - shade)
    }

    /// The change for each voxel along `axis`, by central differences.
    pub fn gradient(&self, axis: usize) -> Self {
        let side = self.grid.size[axis];
        self.filtered(axis, side, |at| {
            let first = at.saturating_sub(1);
            let weights = match (at + 1).min(side - 1) - first {
                0 => vec![0.0],
                1 => vec![-1.0, 1.0],
                _ => vec![-0.5, 0.0, 0.5],
            };
            Taps { first, weights }
        })
    }

    /// The [`gradient`](Self::gradient) along every axis at one voxel.
    pub(crate) fn gradient_at(&self, index: [usize; 3]) -> [f32; 3] {
        [0, 1, 2].map(|axis| {
            let (mut low, mut high) = (index, index);
            (low[axis], high[axis]) = (index[axis].saturating_sub(1), (index[axis] + 1).min(self.grid.size[axis] - 1));
            (self.at(high) - self.at(low)) / (high[axis] - low[axis]).max(1) as f32
        })
    }

    /// The same box in `size` voxels, each the mean over the area that it covers.
    pub fn resized(&self, size: [usize; 3]) -> Self {
        let mut shrunk: Option<Self> = None;
        // The last axis first: whole rows are summed fastest, and less is left for the first.
        for axis in (0..3).rev().filter(|&axis| size[axis] != self.grid.size[axis]) {
            let (side, scale) = (self.grid.size[axis], self.grid.size[axis] as f64 / size[axis] as f64);
            shrunk = Some(shrunk.as_ref().unwrap_or(self).filtered(axis, size[axis], |at| {
                let (start, end) = (at as f64 * scale, (at + 1) as f64 * scale);
                let overlap = |from: usize| end.min((from + 1) as f64) - start.max(from as f64);
                Taps::average(start as usize..(end.ceil() as usize).min(side), overlap)
            }));
        }
        shrunk.unwrap_or_else(|| self.clone())
    }

    /// Shrunk, if need be, until no side is over `longest` voxels.
    pub fn within(&self, longest: usize) -> Self {
        self.resized(self.grid.size_within(longest))
    }

    /// This image and up to `levels - 1` more, each of half the size; no axis is halved to under `least` voxels.
    pub fn pyramid(&self, levels: usize, least: usize) -> Vec<Self> {
        let halved = |image: &Self| {
            let size = image.grid.size.map(|side| if side.div_ceil(2) >= least { side.div_ceil(2) } else { side });
            (size != image.grid.size).then(|| image.smoothed(0.7).resized(size))
        };
        std::iter::successors(Some(self.clone()), halved).take(levels).collect()
    }

    /// The image with `side` samples along `axis`, each made by its taps.
    fn filtered(&self, axis: usize, side: usize, taps: impl Fn(usize) -> Taps) -> Self {
        let taps: Vec<Taps> = (0..side).map(taps).collect();
        let mut size = self.grid.size;
        let (old_side, stride) = (size[axis], size[..axis].iter().product::<usize>());
        size[axis] = side;
        let grid: Grid = self.grid.resized(size);
        let mut values = vec![0.0; grid.count()];
        let run = if axis == 0 { side } else { stride };
        values.par_chunks_mut(run).with_min_len(LEAST_VOXELS_A_TASK.div_ceil(run)).enumerate().for_each(|(at, out)| {
            if axis == 0 {
                let row = &self.values[at * old_side..][..old_side];
                for (out, taps) in out.iter_mut().zip(&taps) {
                    *out = row[taps.first..].iter().zip(&taps.weights).map(|(value, weight)| value * weight).sum();
                }
            } else {
                let taps = &taps[at % side];
                let runs = self.values[(at / side * old_side + taps.first) * stride..].chunks_exact(stride);
                for (run, weight) in runs.zip(&taps.weights) {
                    out.iter_mut().zip(run).for_each(|(out, value)| *out += weight * value);
                }
            }
        });
        Self { grid, values }
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::Vector3;

    use super::*;

    fn ramp() -> Image {
        Image::from_fn(Grid::new([24, 18, 12]), |[x, y, z]| x as f32 + 2.0 * y as f32 - 3.0 * z as f32)
    }

    #[test]
    fn a_ramp_keeps_its_slope_and_its_place() {
        let ramp = ramp();
        for (axis, slope) in [1.0, 2.0, -3.0].into_iter().enumerate() {
            assert!(ramp.gradient(axis).values.iter().all(|&value| value == slope));
        }
        assert!((ramp.smoothed(1.5).at([9, 8, 6]) - 7.0).abs() < 1e-4);
        let small = ramp.resized([8, 9, 3]);
        let place = small.grid.place_mm(Vector3::new(5.0, 2.0, 1.0));
        assert!((f64::from(small.at([5, 2, 1])) - place.dot(&Vector3::new(1.0, 2.0, -3.0))).abs() < 1e-4);
    }

    #[test]
    fn smoothing_spreads_a_point_by_sigma() {
        let point = Image::from_fn(Grid::new([41, 41, 1]), |at| f32::from(at == [20, 20, 0])).smoothed(2.0);
        let moments = Image::from_fn(point.grid.clone(), |at| point.at(at) * (at[1] as f32 - 20.0).powi(2));
        assert!((moments.values.iter().sum::<f32>() - 4.0).abs() < 0.1);
    }

    #[test]
    fn a_pyramid_spares_short_axes() {
        let sizes: Vec<_> = ramp().pyramid(5, 6).iter().map(|level| level.grid.size).collect();
        assert_eq!(sizes, [[24, 18, 12], [12, 9, 6], [6, 9, 6]]);
    }
}
