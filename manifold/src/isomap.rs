//! Isomap (Tenenbaum, de Silva and Langford, 2000), with landmarks for large inputs (de Silva and Tenenbaum, 2003).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use faer::Mat;
use rayon::prelude::*;

use crate::embedding::check_dims;
use crate::points::spread;
use crate::scaling::scale;
use crate::spectral::dense::{eigen, product};
use crate::{Embedding, Error, Graph, MAX_DENSE, Result};

/// Up to this many items, all are landmarks.
const EXACT_ITEMS: usize = 1000;
const CHUNK: usize = 1024;

/// How many landmarks Isomap takes: the number `asked` for, or else a number that suits `len` items. Refuses more
/// path lengths than a full matrix of [`MAX_DENSE`] items has.
pub(crate) fn landmark_count(len: usize, dims: usize, asked: Option<usize>) -> Result<usize> {
    let usual = if len <= EXACT_ITEMS { len } else { (5_000_000 / len).clamp(50, 300).max(2 * dims) };
    let count = asked.unwrap_or(usual).min(len);
    if count <= dims && count < len {
        return Err(Error::Setting(format!("{dims} dimensions need more than {dims} landmarks")));
    }
    if count.saturating_mul(len) > MAX_DENSE.pow(2) {
        let (what, alternative) = ("Isomap with this many landmarks", "use fewer landmarks, or a Laplacian eigenmap");
        return Err(Error::TooLarge { what, size: len, limit: (MAX_DENSE.pow(2) / count).max(MAX_DENSE), alternative });
    }
    Ok(count)
}

/// Coordinates whose distances best match the shortest paths through the graph, in their units. Paths are followed
/// from `landmarks` items only; by default that is all of up to 1,000 items, and 50 to 300 of more.
pub fn isomap(graph: &Graph, dims: usize, landmarks: Option<usize>) -> Result<Embedding> {
    check_dims(dims)?;
    if graph.lengths.len() != graph.targets.len() {
        return Err(Error::Setting("Isomap needs distances, and this graph has only weights; use an eigenmap".into()));
    }
    let len = graph.len();
    let landmarks = spread(len, landmark_count(len, dims, landmarks)?);
    let count = landmarks.len();
    let mut squared = vec![0.0; count * len];
    squared.par_chunks_mut(len.max(1)).zip(&landmarks).for_each(|(row, &from)| {
        shortest_paths(graph, from, row);
        row.iter_mut().for_each(|length| *length *= *length);
    });
    // Paths are summed from either end, and differ in their rounding.
    let between = |a: usize, b: usize| squared[a.min(b) * len + landmarks[a.max(b)]];
    let among: Vec<f32> = (0..count).flat_map(|a| (0..count).map(move |b| between(a, b))).collect();
    let pairs = scale(&among, count, dims)?;

    // Each item is placed by its distances from the landmarks.
    let found = pairs.values.len();
    let mut columns = vec![vec![0.0; len]; found];
    for ((column, vector), value) in columns.iter_mut().zip(&pairs.vectors).zip(&pairs.values) {
        column.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, column)| {
            for (row, share) in squared.chunks_exact(len).zip(vector) {
                let factor = -0.5 * share / value.sqrt();
                column
                    .iter_mut()
                    .zip(&row[chunk * CHUNK..])
                    .for_each(|(y, &squared)| *y += factor * f64::from(squared));
            }
        });
        let mean = column.iter().sum::<f64>() / len as f64;
        column.iter_mut().for_each(|y| *y -= mean);
    }
    // The landmarks' principal axes are not quite those of all the items.
    let placed = Mat::from_fn(len, found, |row, at| columns[at][row]);
    let (scatter, axes) = eigen(product(placed.transpose(), placed.as_ref()).as_ref())?;
    let turned = product(placed.as_ref(), axes.as_ref());
    for (at, column) in columns.iter_mut().rev().enumerate() {
        graph.order.iter().zip(turned.col_as_slice(at)).for_each(|(&item, &y)| column[item as usize] = y);
    }
    Embedding::new(len, dims, &columns, &scatter.into_iter().rev().collect::<Vec<_>>(), &pairs.errors)
}

/// Dijkstra's method, between rows of the graph.
fn shortest_paths(graph: &Graph, from: usize, lengths: &mut [f32]) {
    lengths.fill(f32::INFINITY);
    lengths[from] = 0.0;
    // A length's bits above its row sort as the length does.
    let mut open = BinaryHeap::from([Reverse(from as u64)]);
    while let Some(Reverse(entry)) = open.pop() {
        let (so_far, row) = (f32::from_bits((entry >> 32) as u32), entry as u32 as usize);
        if so_far > lengths[row] {
            continue;
        }
        for (&target, step) in graph.targets[graph.links(row)].iter().zip(&graph.lengths[graph.links(row)]) {
            let length = so_far + step;
            if length < lengths[target as usize] {
                lengths[target as usize] = length;
                open.push(Reverse(u64::from(length.to_bits()) << 32 | u64::from(target)));
            }
        }
    }
}
