//! Short keys for long points: their projections on the axes of greatest spread. Keys are never farther apart than
//! their points, so they can rule a point out however roughly the axes were found.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::points::{Points, spread, subtract};
use crate::spectral::dense::{eigen, product};
use crate::wide::dot;

pub(super) const MOST_KEY_DIMS: usize = 48;
const SAMPLE: usize = 384;
const BLOCK: usize = 192;

pub(super) struct Projection {
    centre: Vec<f32>,
    /// Orthonormal or zero columns, widest spread first.
    axes: Mat<f32>,
}

impl Projection {
    pub fn fit(points: &Points) -> Option<Self> {
        let sample = points.select(spread(points.len(), SAMPLE));
        let (centre, dims) = (sample.mean(), points.dims());
        let centred = subtract(sample.as_slice(), &centre);
        let rows = MatRef::from_row_major_slice(&centred, sample.len(), dims);
        let count = dims.min(MOST_KEY_DIMS);
        let mut axes = Mat::identity(dims, count);
        if count < dims {
            axes = orthonormal(Mat::from_fn(dims, count, |dim, at| rows[(at * sample.len() / count, dim)]));
            axes = orthonormal(product(rows.transpose(), product(rows, axes.as_ref()).as_ref()));
        }
        let scores = product(rows, axes.as_ref());
        let scatter = product(scores.transpose(), scores.as_ref());
        let (_, turn) = eigen(Mat::from_fn(count, count, |a, b| -f64::from(scatter[(a, b)])).as_ref()).ok()?;
        let turn = Mat::from_fn(count, count, |a, b| turn[(a, b)] as f32);
        Some(Self { centre, axes: product(axes.as_ref(), turn.as_ref()) })
    }

    /// Each point's key, and how far rounding may have moved it. None if the numbers overflow.
    pub fn keys(&self, points: &Points) -> Option<(Points, Vec<f32>)> {
        let (dims, count) = (points.dims(), self.axes.ncols());
        let rounding = (dims + 8) as f32 * f32::EPSILON * (count as f32).sqrt();
        let (mut keys, mut slack) = (vec![0.0; points.len() * count], vec![0.0; points.len()]);
        let outputs = keys.par_chunks_mut(BLOCK * count).zip(slack.par_chunks_mut(BLOCK));
        points.as_slice().par_chunks(BLOCK * dims).zip(outputs).for_each(|(block, (keys, slack))| {
            let block = subtract(block, &self.centre);
            matmul(
                MatMut::from_column_major_slice_mut(keys, count, slack.len()),
                Accum::Replace,
                self.axes.transpose(),
                MatRef::from_column_major_slice(&block, dims, slack.len()),
                1.0,
                Par::Seq,
            );
            slack
                .iter_mut()
                .zip(block.chunks_exact(dims))
                .for_each(|(slack, row)| *slack = rounding * dot(row, row).sqrt());
        });
        Some((Points::new(count, keys).ok()?, slack))
    }
}

/// Gram-Schmidt. A column that lies in the span of the earlier ones becomes zero.
fn orthonormal(mut columns: Mat<f32>) -> Mat<f32> {
    for at in 0..columns.ncols() {
        let mut column = columns.col_as_slice(at).to_vec();
        let mut length = 0.0;
        for _ in 0..2 {
            for earlier in (0..at).map(|earlier| columns.col_as_slice(earlier)) {
                let overlap = dot(earlier, &column);
                column.iter_mut().zip(earlier).for_each(|(value, earlier)| *value -= overlap * earlier);
            }
            length = dot(&column, &column).sqrt();
            column.iter_mut().for_each(|value| *value /= length);
        }
        if !(0.5..2.0).contains(&length) {
            column.fill(0.0);
        }
        columns.col_as_slice_mut(at).copy_from_slice(&column);
    }
    columns
}
