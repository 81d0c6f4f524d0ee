//! Conditioning a Gaussian, as elimination in memory that is allocated once.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use crate::lanes::add_scaled;

/// Rows that begin with a symmetric positive matrix, the covariance of some measurements. Further columns and rows
/// may hold their residuals and their covariance with anything else.
pub(crate) struct Rows {
    values: Vec<f64>,
    width: usize,
}

impl Rows {
    pub fn with_capacity(rows: usize, width: usize) -> Self {
        Self { values: Vec::with_capacity(rows * width), width }
    }

    /// Fills a new shape, within the capacity, with zeros.
    #[inline(always)]
    pub fn reset(&mut self, rows: usize, width: usize) {
        self.values.clear();
        self.values.resize(rows * width, 0.0);
        self.width = width;
    }

    /// Conditions every later row on the measurements `pivots`, whose own rows end up whitened.
    pub fn eliminate(&mut self, pivots: Range<usize>) {
        Arch::new().dispatch(Elimination { values: &mut self.values, width: self.width, pivots });
    }
}

struct Elimination<'a> {
    values: &'a mut [f64],
    width: usize,
    pivots: Range<usize>,
}

impl WithSimd for Elimination<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for pivot in self.pivots {
            let (done, later) = self.values.split_at_mut((pivot + 1) * self.width);
            let own = &mut done[pivot * self.width + pivot..];
            let scale = 1.0 / own[0].max(1e-12).sqrt();
            own.iter_mut().for_each(|value| *value *= scale);
            for row in later.chunks_exact_mut(self.width) {
                let factor = -row[pivot] * scale;
                add_scaled(&mut row[pivot..], own, factor);
            }
        }
    }
}

impl std::ops::Index<usize> for Rows {
    type Output = [f64];

    #[inline(always)]
    fn index(&self, row: usize) -> &[f64] {
        &self.values[row * self.width..][..self.width]
    }
}

impl std::ops::IndexMut<usize> for Rows {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.values[row * self.width..][..self.width]
    }
}
