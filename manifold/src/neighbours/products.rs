//! Exact nearest neighbours. A matrix product gives every distance to within a known rounding error, and only the
//! few candidates that this leaves are measured directly.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use crate::points::{Points, squared_distance};

/// Queries in one matrix product: enough to fill the kernel, few enough to stay in cache.
const BLOCK: usize = 96;

/// For each query, its closest reference points: nearest first, ties by index.
#[derive(Clone, Debug)]
pub struct Neighbours {
    k: usize,
    indices: Vec<usize>,
    squared_distances: Vec<f32>,
}

impl Neighbours {
    /// The reference points closest to a query.
    pub fn indices(&self, query: usize) -> &[usize] {
        &self.indices[query * self.k..][..self.k]
    }

    /// Their squared Euclidean distances from it.
    pub fn squared_distances(&self, query: usize) -> &[f32] {
        &self.squared_distances[query * self.k..][..self.k]
    }
}

/// Finds the `k` reference points closest to each query, or all of them if there are fewer.
///
/// # Panics
/// If the two sets differ in dimension.
pub fn nearest(reference: &Points, queries: &Points, k: usize) -> Neighbours {
    assert_eq!(reference.dims(), queries.dims(), "reference and queries differ in dimension");
    search(reference, queries, k.min(reference.len()), None)
}

/// For each point, the `k` closest in other groups. Every point must have that many.
pub(crate) fn nearest_outside_group(points: &Points, groups: &[usize], k: usize) -> Neighbours {
    search(points, points, k, Some(groups))
}

fn search(reference: &Points, queries: &Points, k: usize, groups: Option<&[usize]>) -> Neighbours {
    let mut found = Neighbours { k, indices: Vec::new(), squared_distances: Vec::new() };
    if k == 0 {
        return found;
    }
    let (n, dims) = (reference.len(), reference.dims());
    let centre = mean(reference);
    let centred = subtract(reference.as_slice(), &centre);
    let norms: Vec<f32> = centred.chunks_exact(dims).map(squared_norm).collect();
    let rounding = 2.0 * (dims + 8) as f32 * f32::EPSILON;

    let mut products = vec![0.0; n * BLOCK.min(queries.len())];
    let mut minima = vec![0.0; (4 * k).max(32)];
    let mut candidates: Vec<(f32, usize)> = Vec::new();
    for (block_index, block) in queries.as_slice().chunks(BLOCK * dims).enumerate() {
        let block = subtract(block, &centre);
        let count = block.len() / dims;
        matmul(
            MatMut::from_column_major_slice_mut(&mut products[..n * count], n, count),
            Accum::Replace,
            MatRef::from_row_major_slice(&centred, n, dims),
            MatRef::from_column_major_slice(&block, dims, count),
            -2.0,
            Par::Seq,
        );
        for (offset, (point, upper)) in block.chunks_exact(dims).zip(products.chunks_exact_mut(n)).enumerate() {
            let query = block_index * BLOCK + offset;
            // Upper bounds on the squared distances, less the query's own norm, which all of them share.
            upper.iter_mut().zip(&norms).for_each(|(upper, norm)| *upper += norm * (1.0 + rounding));
            if let Some(groups) = groups {
                let own = groups[query];
                upper.iter_mut().zip(groups).for_each(|(u, &group)| *u = if group == own { f32::INFINITY } else { *u });
            }
            let limit = bound_on_kth_smallest(upper, k, &mut minima) + 2.0 * rounding * squared_norm(point);
            candidates.clear();
            for (index, (upper, norm)) in upper.iter().zip(&norms).enumerate() {
                // Written so that a bound that overflowed to NaN rules nothing out.
                if upper - 2.0 * rounding * norm > limit || groups.is_some_and(|g| g[index] == g[query]) {
                    continue;
                }
                candidates.push((squared_distance(queries.row(query), reference.row(index)), index));
            }
            candidates.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            found.squared_distances.extend(candidates[..k].iter().map(|candidate| candidate.0));
            found.indices.extend(candidates[..k].iter().map(|candidate| candidate.1));
        }
    }
    found
}

/// The k-th smallest of some strided minima is no less than the k-th smallest of all, and takes one vectorised pass.
fn bound_on_kth_smallest(values: &[f32], k: usize, minima: &mut [f32]) -> f32 {
    minima.fill(f32::INFINITY);
    for chunk in values.chunks(minima.len()) {
        minima.iter_mut().zip(chunk).for_each(|(least, &value)| *least = if value < *least { value } else { *least });
    }
    *minima.select_nth_unstable_by(k - 1, f32::total_cmp).1
}

fn mean(points: &Points) -> Vec<f32> {
    let mut sum = vec![0.0; points.dims()];
    for row in points.rows() {
        sum.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    sum.iter().map(|sum| (sum / points.len() as f64) as f32).collect()
}

fn subtract(rows: &[f32], centre: &[f32]) -> Vec<f32> {
    let mut rows = rows.to_vec();
    for row in rows.chunks_exact_mut(centre.len()) {
        row.iter_mut().zip(centre).for_each(|(value, centre)| *value -= centre);
    }
    rows
}

fn squared_norm(point: &[f32]) -> f32 {
    point.iter().map(|value| value * value).sum()
}
