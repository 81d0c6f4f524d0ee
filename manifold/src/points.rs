//! A set of points in one flat array.

use crate::{Error, Result};

/// Finite points of equal dimension, stored row after row.
#[derive(Clone, Debug, PartialEq)]
pub struct Points {
    dims: usize,
    values: Vec<f32>,
}

impl Points {
    /// Takes `dims` values for each point in turn.
    pub fn new(dims: usize, values: Vec<f32>) -> Result<Self> {
        if dims == 0 || !values.len().is_multiple_of(dims) {
            return Err(Error::Shape { values: values.len(), dims });
        }
        match values.iter().position(|value| !value.is_finite()) {
            Some(at) => Err(Error::NotFinite { row: at / dims, column: at % dims }),
            None => Ok(Self { dims, values }),
        }
    }

    /// For averages of valid points, which need no second check.
    pub(crate) fn from_averages(dims: usize, values: Vec<f32>) -> Self {
        Self { dims, values }
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.values.len() / self.dims
    }

    /// Whether there are no points.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The number of values in each point.
    pub fn dims(&self) -> usize {
        self.dims
    }

    /// One point.
    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.dims..][..self.dims]
    }

    /// Every point in order.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.dims)
    }

    /// The points with these indices, in that order.
    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        let mut values = Vec::new();
        indices.into_iter().for_each(|index| values.extend_from_slice(self.row(index)));
        Self { dims: self.dims, values }
    }

    /// All values, row after row.
    pub fn as_slice(&self) -> &[f32] {
        &self.values
    }
}

/// Summed in eight lanes so that the compiler may vectorise it.
#[inline]
pub(crate) fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(a, b)| (a - b) * (a - b)).sum();
    if a_blocks.is_empty() {
        return rest;
    }
    let mut lanes = [0.0; 8];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..8 {
            lanes[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]);
        }
    }
    lanes.iter().sum::<f32>() + rest
}
