//! Vectors stored eight abreast, so that one pass over a matrix serves them all and each row is one cache line.

use std::array::from_fn;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::wide::vectorised;

pub(crate) const WIDTH: usize = 8;
/// Rows that a thread takes at a time. Sums are made chunk by chunk, so the number of threads changes no bit.
pub(crate) const CHUNK: usize = 512;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Row(pub [f64; WIDTH]);

pub(crate) type Panel = Vec<Row>;
pub(crate) type Square = [Row; WIDTH];

impl Row {
    /// `self + factor * other`.
    #[inline(always)]
    pub fn plus(mut self, fused: bool, factor: f64, other: &Self) -> Self {
        for lane in 0..WIDTH {
            // Without the instruction, `mul_add` is a slow library call.
            self.0[lane] =
                if fused { factor.mul_add(other.0[lane], self.0[lane]) } else { factor * other.0[lane] + self.0[lane] };
        }
        self
    }

    #[inline(always)]
    pub fn times(mut self, factor: f64) -> Self {
        for value in &mut self.0 {
            *value *= factor;
        }
        self
    }
}

pub(crate) fn zeros(len: usize) -> Panel {
    let mut panel = Vec::new();
    rayon::iter::repeat_n(Row::default(), len).with_min_len(8 * CHUNK).collect_into_vec(&mut panel);
    panel
}

pub(crate) fn random(len: usize, panels: usize) -> Vec<Panel> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    (0..panels).map(|_| (0..len).map(|_| Row(from_fn(|_| random.random::<f64>() - 0.5))).collect()).collect()
}

/// Each chunk of a panel with the index of its first row.
pub(crate) fn chunks(panel: &mut [Row]) -> impl IndexedParallelIterator<Item = (usize, &mut [Row])> {
    panel.par_chunks_mut(CHUNK).enumerate().map(|(chunk, rows)| (chunk * CHUNK, rows))
}

pub(crate) fn sum(rows: Vec<Row>) -> Row {
    rows.iter().fold(Row::default(), |sum, row| sum.plus(false, 1.0, row))
}

vectorised! {
    /// `aᵀ b`.
    pub(crate) fn overlaps[fused](a: &[Row], b: &[Row]) -> Square {
        let mut square = Square::default();
        // Half at a time fits the registers.
        for half in [0, 4] {
            let mut sums = [Row::default(); 4];
            for (a, b) in a.iter().zip(b) {
                for (at, sum) in sums.iter_mut().enumerate() {
                    *sum = sum.plus(fused, a.0[half + at], b);
                }
            }
            square[half..half + 4].copy_from_slice(&sums);
        }
        square
    }
}

vectorised! {
    /// Adds `rows` times `square` to `sums`.
    pub(crate) fn add_product[fused](sums: &mut [Row], rows: &[Row], square: &Square) {
        let square = *square;
        for (sum, row) in sums.iter_mut().zip(rows) {
            let mut total = *sum;
            for (&factor, column) in row.0.iter().zip(&square) {
                total = total.plus(fused, factor, column);
            }
            *sum = total;
        }
    }
}

vectorised! {
    /// The sum of `rows`, each times its factor.
    pub(crate) fn combination[fused](factors: &[f32], rows: &[Row]) -> Row {
        let ((factor_runs, factor_rest), (row_runs, row_rest)) = (factors.as_chunks::<4>(), rows.as_chunks::<4>());
        let mut sums = [Row::default(); 4];
        for (factors, rows) in factor_runs.iter().zip(row_runs) {
            for at in 0..4 {
                sums[at] = sums[at].plus(fused, factors[at].into(), &rows[at]);
            }
        }
        let mut total = sums[0].plus(fused, 1.0, &sums[1]).plus(fused, 1.0, &sums[2]).plus(fused, 1.0, &sums[3]);
        for (&factor, row) in factor_rest.iter().zip(row_rest) {
            total = total.plus(fused, factor.into(), row);
        }
        total
    }
}
