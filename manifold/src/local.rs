//! Estimates from a point's nearest neighbours.

use rayon::prelude::*;

use crate::points::{Points, subtract};
use crate::wide::{dot, vectorised};

/// The kernel is `exp(-SHARPNESS d² / r²)`, lowered to reach zero at the farthest neighbour's distance `r`.
pub(crate) const SHARPNESS: f32 = 3.0;

vectorised! {
    /// Sets `mean` to the weighted sum of some points.
    pub(crate) fn blend[_](points: &Points, indices: &[usize], weights: &[f32], mean: &mut [f32]) {
        mean.fill(0.0);
        for (&index, &weight) in indices.iter().zip(weights) {
            mean.iter_mut().zip(points.row(index)).for_each(|(mean, value)| *mean += weight * value);
        }
    }
}

/// For each of `len` queries, the sum of `points` with the indices and weights that `terms` gives.
pub(crate) fn blend_each<'a>(
    points: &Points,
    len: usize,
    terms: impl Fn(usize) -> (&'a [usize], Vec<f32>) + Sync,
) -> Points {
    let mut means = vec![0.0; len * points.dims()];
    means.par_chunks_mut(points.dims()).enumerate().with_min_len(64).for_each(|(query, mean)| {
        let (indices, weights) = terms(query);
        blend(points, indices, &weights, mean);
    });
    Points::from_averages(points.dims(), means)
}

/// Kernel weights that sum to 1, for neighbours at these rising squared distances. The bandwidth follows the farthest,
/// so it suits crowded and sparse regions alike.
pub(crate) fn kernel_weights(squared: &[f32]) -> Vec<f32> {
    let (mut weights, total) = kernel_values(squared);
    let even = 1.0 / weights.len() as f32;
    weights.iter_mut().for_each(|weight| *weight = if total > 1e-6 { *weight / total } else { even });
    weights
}

/// The same before they are divided by their sum, and that sum. It is zero or NaN if all are equally far.
pub(crate) fn kernel_values(squared: &[f32]) -> (Vec<f32>, f32) {
    let rate = -SHARPNESS / squared.last().unwrap_or(&1.0);
    let values: Vec<f32> = squared.iter().map(|squared| (rate * squared).exp() - (-SHARPNESS).exp()).collect();
    let total = values.iter().sum();
    (values, total)
}

/// Weights that sum to 1 and rebuild `query` from its neighbours as nearly as a `ridge` on their size allows. Applied
/// to anything known at the neighbours, they give its local linear estimate.
pub(crate) fn linear_weights(points: &Points, indices: &[usize], query: &[f32], ridge: f64) -> Vec<f32> {
    let (k, dims) = (indices.len(), points.dims());
    let offsets = subtract(points.select(indices.iter().copied()).as_slice(), query);
    let offset = |at: usize| &offsets[at * dims..][..dims];
    let ridge = (ridge * f64::from(dot(&offsets, &offsets)) / k as f64).max(1e-100);
    // Cholesky's method, in place: a library call costs more than the arithmetic at this size.
    let (mut factor, mut weights) = (vec![0.0; k * k], vec![1.0; k]);
    for a in 0..k {
        for b in 0..=a {
            let known: f64 = factor[a * k..][..b].iter().zip(&factor[b * k..]).map(|(a, b)| a * b).sum();
            let rest = f64::from(dot(offset(a), offset(b))) - known;
            factor[a * k + b] = if a == b { (rest.max(0.0) + ridge).sqrt().recip() } else { rest * factor[b * k + b] };
        }
        weights[a] = (1.0 - (0..a).map(|b| factor[a * k + b] * weights[b]).sum::<f64>()) * factor[a * k + a];
    }
    for a in (0..k).rev() {
        weights[a] = (weights[a] - (a + 1..k).map(|b| factor[b * k + a] * weights[b]).sum::<f64>()) * factor[a * k + a];
    }
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| if total.is_normal() { (weight / total) as f32 } else { 1.0 / k as f32 }).collect()
}
