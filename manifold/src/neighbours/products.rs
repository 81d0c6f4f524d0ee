//! Search by blocked matrix products. A product gives every distance to within a known rounding error, and only the
//! few candidates that this leaves are measured directly.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::{NOBODY, Neighbours, Rank, Search, rank, smallest};
use crate::points::{Points, squared_distance, subtract};
use crate::wide::{dot, wide};

/// Queries in one matrix product: enough to fill the kernel, few enough to stay in cache.
const BLOCK: usize = 96;
/// The most distances that a thread holds at once.
const MOST_PRODUCTS: usize = 1 << 22;
/// Fewer multiplications than this are not worth another thread.
const LEAST_WORK: usize = 1 << 22;

pub(super) fn search(reference: &Points, queries: &Points, search: Search<'_>) -> Neighbours {
    let (n, dims, k) = (reference.len(), reference.dims(), search.k);
    let centre = reference.mean();
    let centred = subtract(reference.as_slice(), &centre);
    let norms: Vec<f32> = centred.chunks_exact(dims).map(|row| dot(row, row)).collect();
    let rounding = 2.0 * (dims + 8) as f32 * f32::EPSILON;
    let size = (MOST_PRODUCTS / n).clamp(8, BLOCK);

    let mut ranks = vec![NOBODY; queries.len() * k];
    let blocks = queries.as_slice().par_chunks(size * dims).zip(ranks.par_chunks_mut(size * k)).enumerate();
    let buffers = || (vec![0.0; n * size.min(queries.len())], vec![0.0; (4 * k).next_multiple_of(32)], Vec::new());
    blocks.with_min_len(LEAST_WORK.div_ceil(size * n * dims)).for_each_init(
        buffers,
        |(products, minima, candidates): &mut (Vec<f32>, Vec<f32>, Vec<Rank>), (block_index, (block, ranks))| {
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
                let query = block_index * size + offset;
                candidates.clear();
                wide(
                    #[inline(always)]
                    |_| {
                        // Upper bounds on the squared distances, less the query's own norm, which all of them share.
                        upper.iter_mut().zip(&norms).for_each(|(upper, norm)| *upper += norm * (1.0 + rounding));
                        if let Some((groups, own)) = search.groups.map(|(groups, own)| (groups, own[query])) {
                            for (upper, &group) in upper.iter_mut().zip(groups) {
                                *upper = if group == own { f32::INFINITY } else { *upper };
                            }
                        }
                        let limit = bound_on_kth_smallest(upper, k, minima) + 2.0 * rounding * dot(point, point);
                        // Written so that a bound that overflowed to NaN rules nothing out.
                        let is_far = |(upper, norm): (&f32, &f32)| upper - 2.0 * rounding * norm > limit;
                        for (run, (upper, norms)) in upper.chunks(32).zip(norms.chunks(32)).enumerate() {
                            if upper.iter().zip(norms).fold(true, |all, pair| all & is_far(pair)) {
                                continue;
                            }
                            for (index, pair) in (run * 32..).zip(upper.iter().zip(norms)) {
                                if !is_far(pair) && !search.passes_over(index, query) {
                                    let squared = squared_distance(queries.row(query), reference.row(index));
                                    candidates.extend(
                                        (squared <= search.squared_radius).then(|| rank(squared, index as u32)),
                                    );
                                }
                            }
                        }
                    },
                );
                let best = smallest(candidates, k);
                ranks[offset * k..][..best.len()].copy_from_slice(best);
            }
        },
    );
    Neighbours::from_ranks(queries.len(), k, |query| &ranks[query * k..][..k])
}

/// The k-th smallest of some strided minima is no less than the k-th smallest of all, and takes one vectorised pass.
#[inline(always)]
fn bound_on_kth_smallest(values: &[f32], k: usize, minima: &mut [f32]) -> f32 {
    minima.fill(f32::INFINITY);
    for chunk in values.chunks(minima.len()) {
        minima.iter_mut().zip(chunk).for_each(|(least, &value)| *least = if value < *least { value } else { *least });
    }
    *minima.select_nth_unstable_by(k - 1, f32::total_cmp).1
}
