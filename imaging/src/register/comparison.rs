//! How well two structures agree under a motion, and the step that improves it.
//!
//! An eigenvector's sign and scale are arbitrary, and eigenvectors of similar eigenvalues mix. So the moving structure
//! is matched to the fixed one by linear regression at every motion that is tried, and each residual counts against
//! its own variance. The score is then the mutual information of two Gaussians, the sum of `-ln(1 - ρ²) / 2` over the
//! canonical correlations. Steps are Gauss-Newton on the fixed structure's gradients, which are computed once.

use nalgebra::{DMatrix, DVector, Isometry3, Vector3};

use super::Method;
use super::motion::Motion;
use crate::Image;

/// Added to the variances, which start as 1: it keeps a structure that is flat or fits exactly from counting infinitely.
const RIDGE: f64 = 1e-3;
/// With less of the smaller image in the overlap, anything fits.
const LEAST_OVERLAP: f64 = 0.3;

/// Samples of the fixed structure, and the moving structure, at one scale.
pub(super) struct Comparison {
    places_mm: Vec<[f32; 3]>,
    /// For each sample, the fixed structure's values and then their change with each amount of the motion.
    rows: Vec<f32>,
    moving: Vec<Image>,
    amounts: usize,
    is_matched: bool,
    /// How many samples the smaller image holds.
    full_overlap: f64,
}

/// What a motion achieves.
pub(super) struct Fit {
    /// Larger is better.
    pub score: f64,
    /// The amounts by which to move the fixed image.
    pub step: DVector<f64>,
}

impl Comparison {
    /// Takes about `samples` places in as much of the fixed structure as the moving one can cover.
    pub fn new(fixed: &[Image], moving: Vec<Image>, motion: &Motion, method: Method, samples: usize) -> Self {
        let grid = &fixed[0].grid;
        let extent = |image: &Image| image.grid.count() as f64 * image.grid.spacing_mm.rows(0, grid.dims()).product();
        let covered = (extent(&moving[0]) / extent(&fixed[0])).min(1.0);
        let count = ((samples as f64 / covered) as usize).min(grid.count());
        let (steps_mm, per_mm) = (grid.steps_mm(), grid.voxels_per_mm().transpose());
        let (mut places_mm, mut rows, mut slopes) = (Vec::new(), Vec::new(), Vec::new());
        for sample in 0..count {
            // Each from its own stretch of voxels, at a place that the golden ratio keeps from forming stripes.
            let (first, next) = (sample * grid.count() / count, (sample + 1) * grid.count() / count);
            let index = grid.index(first + ((sample as f64 * 0.618_034).fract() * (next - first) as f64) as usize);
            let place_mm = grid.origin_mm + steps_mm * Vector3::from(index).cast();
            places_mm.push(place_mm.cast().into());
            rows.extend(fixed.iter().map(|image| image.at(index)));
            slopes.clear();
            slopes.extend(fixed.iter().map(|image| per_mm * Vector3::from(image.gradient_at(index)).cast::<f64>()));
            for velocity in motion.velocities(place_mm) {
                rows.extend(slopes.iter().map(|slope| slope.dot(&velocity) as f32));
            }
        }
        let is_matched = method == Method::Laplacian;
        Self { places_mm, rows, moving, amounts: motion.count(), is_matched, full_overlap: covered * count as f64 }
    }

    /// The mean products, over the overlap, of 1, the moving values and the first `kept` numbers of each row; and the
    /// overlap's share.
    fn moments(&self, moving_from_fixed: &Isometry3<f64>, kept: usize) -> Option<(DMatrix<f64>, f64)> {
        let (grid, channels) = (&self.moving[0].grid, self.moving.len());
        let mut to_index = grid.voxels_per_mm();
        if grid.dims() == 2 {
            to_index.row_mut(2).fill(0.0);
        }
        let turn: [[f32; 3]; 3] =
            (to_index * moving_from_fixed.rotation.to_rotation_matrix()).transpose().cast().into();
        let shift: [f32; 3] = (to_index * (moving_from_fixed.translation.vector - grid.origin_mm)).cast().into();
        let width = 1 + channels + kept;
        let (mut table, mut count) = (vec![1.0; width * self.places_mm.len()], 0);
        for (place, row) in self.places_mm.iter().zip(self.rows.chunks_exact(channels * (1 + self.amounts))) {
            let along = |axis: usize| {
                turn[axis][0] * place[0] + turn[axis][1] * place[1] + turn[axis][2] * place[2] + shift[axis]
            };
            let index = [along(0), along(1), along(2)];
            if self.moving[0].covers(index) {
                let cell = grid.cell(index);
                let (moving, fixed) = table[count * width + 1..][..width - 1].split_at_mut(channels);
                for (value, image) in moving.iter_mut().zip(&self.moving) {
                    *value = cell.blend(&image.values);
                }
                fixed.copy_from_slice(&row[..kept]);
                count += 1;
            }
        }
        let overlap = count as f64 / self.full_overlap;
        let columns = nalgebra::DMatrixView::from_slice(&table, width, count);
        let rows = nalgebra::DMatrixView::from_slice_with_strides(&table, count, width, width, 1);
        (overlap >= LEAST_OVERLAP).then(|| ((columns * rows).cast::<f64>() / count as f64, overlap))
    }

    /// The score alone.
    pub fn score(&self, moving_from_fixed: &Isometry3<f64>) -> Option<f64> {
        self.assess(moving_from_fixed, 0).map(|fit| fit.score)
    }

    /// The score and the step, unless the images hardly overlap.
    pub fn fit(&self, moving_from_fixed: &Isometry3<f64>) -> Option<Fit> {
        self.assess(moving_from_fixed, self.amounts)
    }

    fn assess(&self, moving_from_fixed: &Isometry3<f64>, amounts: usize) -> Option<Fit> {
        let channels = self.moving.len();
        let (moments, overlap) = self.moments(moving_from_fixed, channels * (1 + amounts))?;
        let (score, slope, curvature);
        if self.is_matched {
            // The covariances of the fixed side, and what is left of them after the regression.
            let spread = without(&moments, 1)?;
            let (total, left) = (spread.view_range(channels.., channels..), without(&spread, channels)?);
            let factor = |matrix: nalgebra::DMatrixView<f64>| {
                ridged(matrix.view_range(..channels, ..channels).into()).cholesky()
            };
            let (before, after) = (factor(total)?, factor(left.as_view())?);
            score = overlap.sqrt() * (before.ln_determinant() - after.ln_determinant()) / 2.0;
            let (before, after) = (before.inverse(), after.inverse());
            let (gain, at) = (&after - &before, |amount: usize| (channels * (1 + amount), 0));
            let square = (channels, channels);
            slope = DVector::from_fn(amounts, |a, _| {
                left.view(at(a), square).dot(&after) - total.view(at(a), square).dot(&before)
            });
            curvature = DMatrix::from_fn(amounts, amounts, |a, b| left.view((at(a).0, at(b).0), square).dot(&gain));
        } else {
            // One channel: the columns are 1, moving, fixed, and the changes.
            score = 2.0 * moments[(1, 2)] - moments[(1, 1)] - moments[(2, 2)];
            slope = DVector::from_fn(amounts, |a, _| moments[(3 + a, 2)] - moments[(3 + a, 1)]);
            curvature = moments.view_range(3.., 3..).into();
        }
        let damping = DMatrix::identity(amounts, amounts) * (1e-4 * curvature.trace()).max(1e-12);
        Some(Fit { score, step: -(curvature + damping).cholesky()?.solve(&slope) })
    }

    /// The correlation of the best-matching mixtures of the two structures, and the first three pairs of mixtures,
    /// each with the sign and the scale of its partner.
    pub fn matched(
        &self,
        moving_from_fixed: &Isometry3<f64>,
        structures: &[Vec<Image>; 2],
    ) -> Option<(f64, [Vec<Image>; 2])> {
        let channels = self.moving.len();
        let (moments, _) = self.moments(moving_from_fixed, channels)?;
        let (spread, square) = (without(&moments, 1)?, (channels, channels));
        let whitening = |start: usize| ridged(spread.view((start, start), square).into()).cholesky()?.l().try_inverse();
        let (fixed, moving) = (whitening(channels)?, whitening(0)?);
        let shared = &fixed * spread.view((channels, 0), square) * moving.transpose();
        let pairs = shared.clone().svd(true, true);
        let mixed = |mixtures: DMatrix<f64>, start: usize, structure: &[Image]| {
            let mixture = |pair: usize| {
                let weights = mixtures.row(pair);
                let offset = -weights.dot(&moments.view((0, 1 + start), (1, channels))) as f32;
                let add = |sum: Image, (image, &weight): (&Image, &f64)| {
                    sum.zip(image, |sum, value| sum + weight as f32 * value)
                };
                structure.iter().zip(&weights).fold(structure[0].map(|_| offset), add)
            };
            (0..channels.min(3)).map(mixture).collect()
        };
        if !self.is_matched {
            return Some((shared[0], structures.clone()));
        }
        let mixtures = [
            mixed(pairs.u?.transpose() * fixed, channels, &structures[0]),
            mixed(pairs.v_t? * moving, 0, &structures[1]),
        ];
        Some((pairs.singular_values[0], mixtures))
    }
}

fn ridged(mut matrix: DMatrix<f64>) -> DMatrix<f64> {
    (0..matrix.nrows()).for_each(|at| matrix[(at, at)] += RIDGE);
    matrix
}

/// The moments of the later variables' residuals, after their regression on the first `count`.
fn without(moments: &DMatrix<f64>, count: usize) -> Option<DMatrix<f64>> {
    let (own, cross) = (moments.view_range(..count, ..count).into_owned(), moments.view_range(..count, count..));
    let own = if count > 1 { ridged(own) } else { own };
    Some(moments.view_range(count.., count..) - cross.transpose() * own.cholesky()?.solve(&cross))
}
