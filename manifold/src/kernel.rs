//! Regression and density with a Gaussian kernel, `exp(-d² / 2h²)` for a bandwidth `h`.
//!
//! The functions panic if `inputs` and `queries` differ in dimension.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use crate::local::blend;
use crate::points::{Points, squared_distance};

/// Queries in one matrix product.
const BLOCK: usize = 64;
/// Weights under e^-30 of the largest change no sum, and as subnormal numbers they would slow it.
const NEGLIGIBLE_EXPONENT: f32 = 30.0;

/// The Nadaraya-Watson estimate at each query: the mean of `outputs`, weighted by how close their `inputs` are.
/// Far from all data it is the nearest input's output; with no data it is zero.
///
/// # Panics
/// If `inputs` and `outputs` differ in length.
pub fn regress(inputs: &Points, outputs: &Points, queries: &Points, bandwidth: f32) -> Points {
    assert_eq!(inputs.len(), outputs.len(), "every input needs one output");
    let (n, dims) = (inputs.len(), outputs.dims());
    let mut estimates = vec![0.0; queries.len() * dims];
    let mut weights = vec![0.0; BLOCK * n];
    for (block, estimates) in queries.as_slice().chunks(BLOCK * queries.dims()).zip(estimates.chunks_mut(BLOCK * dims))
    {
        let count = estimates.len() / dims;
        for (index, query) in block.chunks_exact(queries.dims()).enumerate() {
            let weights = &mut weights[index * n..][..n];
            relative_weights(inputs, query, bandwidth, weights);
            let scale = 1.0 / weights.iter().sum::<f32>();
            weights.iter_mut().for_each(|weight| *weight *= scale);
        }
        matmul(
            MatMut::from_column_major_slice_mut(estimates, dims, count),
            Accum::Replace,
            MatRef::from_column_major_slice(outputs.as_slice(), dims, n),
            MatRef::from_column_major_slice(&weights[..n * count], n, count),
            1.0,
            Par::Seq,
        );
    }
    Points::from_averages(dims, estimates)
}

/// The mean kernel value at each query: the kernel density estimate without its constant `(2πh²)^(-dims/2)`, which
/// overflows in many dimensions. It is at most 1 and never 0, so its logarithm is finite far from all data.
pub fn density(inputs: &Points, queries: &Points, bandwidth: f32) -> Vec<f32> {
    let mut weights = vec![0.0; inputs.len()];
    let at = |query| {
        let largest = relative_weights(inputs, query, bandwidth, &mut weights);
        (largest * weights.iter().sum::<f32>() / inputs.len() as f32).max(f32::MIN_POSITIVE)
    };
    queries.rows().map(at).collect()
}

/// The weights of [`regress`] for inputs at these `distances` from a query, by any dissimilarity. They sum to 1, and
/// are also those of a Fréchet mean. An infinite distance has no weight, unless all are.
pub fn weights(distances: &[f32], bandwidth: f32) -> Vec<f32> {
    let mut weights: Vec<f32> = distances.iter().map(|distance| distance * distance).collect();
    weigh(&mut weights, bandwidth);
    let total: f32 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

/// The kernel coordinate mapping: where an item belongs that is at these `distances` from the items at `coordinates`.
pub fn map(coordinates: &Points, distances: &[f32], bandwidth: f32) -> Vec<f32> {
    let mut mean = vec![0.0; coordinates.dims()];
    blend(coordinates, &(0..coordinates.len()).collect::<Vec<_>>(), &weights(distances, bandwidth), &mut mean);
    mean
}

fn relative_weights(inputs: &Points, query: &[f32], bandwidth: f32, weights: &mut [f32]) -> f32 {
    assert_eq!(inputs.dims(), query.len(), "inputs and queries differ in dimension");
    weights.iter_mut().zip(inputs.rows()).for_each(|(weight, input)| *weight = squared_distance(input, query));
    weigh(weights, bandwidth)
}

/// Turns squared distances into kernel values as shares of the largest, which cannot all underflow, and returns the
/// largest.
fn weigh(weights: &mut [f32], bandwidth: f32) -> f32 {
    let sharpness = (0.5 / (bandwidth * bandwidth)).min(f32::MAX);
    let mut closest = f32::MAX;
    for weight in weights.iter_mut() {
        *weight = weight.min(f32::MAX);
        closest = closest.min(*weight);
    }
    for weight in weights {
        let exponent = (*weight - closest) * sharpness;
        *weight = if exponent < NEGLIGIBLE_EXPONENT { (-exponent).exp() } else { 0.0 };
    }
    (-closest * sharpness).exp()
}
