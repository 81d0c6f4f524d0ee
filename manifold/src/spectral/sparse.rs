//! Sparse matrices in rows, and their products with panels.

use rayon::prelude::*;

use super::panel::{self, CHUNK, Row};
use crate::wide::wide;

/// Stored in chunks of rows, so that threads build it without copying.
pub(super) struct Sparse {
    chunks: Vec<Chunk>,
    pub len: usize,
}

#[derive(Default)]
pub(super) struct Chunk {
    starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Chunk {
    #[inline]
    pub fn push(&mut self, column: u32, value: f64) {
        self.columns.push(column);
        self.values.push(value);
    }

    #[inline(always)]
    fn row(&self, at: usize) -> impl Iterator<Item = (usize, f64)> {
        let entries = self.starts[at] as usize..self.starts[at + 1] as usize;
        self.columns[entries.clone()]
            .iter()
            .zip(&self.values[entries])
            .map(|(&column, &value)| (column as usize, value))
    }
}

/// Sums the entries of one row.
pub(super) struct Sums {
    values: Vec<f64>,
    is_used: Vec<bool>,
    /// The first `count` are the columns in use.
    used: Vec<u32>,
    count: usize,
}

impl Sums {
    /// Adds entries, without a branch on whether their column is new, which would be mispredicted often.
    #[inline(always)]
    pub fn add(&mut self, entries: impl Iterator<Item = (usize, f64)>) {
        let (values, is_used, used, mut count) =
            (&mut self.values[..], &mut self.is_used[..], &mut self.used[..], self.count);
        for (column, value) in entries {
            values[column] += value;
            used[count] = column as u32;
            count += usize::from(!std::mem::replace(&mut is_used[column], true));
        }
        self.count = count;
    }

    /// Takes the sums, in the order in which their columns first came.
    #[inline]
    pub fn drain(&mut self, mut take: impl FnMut(u32, f64)) {
        for &column in &self.used[..std::mem::take(&mut self.count)] {
            self.is_used[column as usize] = false;
            take(column, std::mem::take(&mut self.values[column as usize]));
        }
    }
}

impl Sparse {
    /// `fill` pushes a row's entries, about `per_row` of them. It may add and drain sums over `columns`.
    pub fn build(
        len: usize,
        columns: usize,
        per_row: usize,
        fill: impl Fn(usize, &mut Sums, &mut Chunk) + Sync,
    ) -> Self {
        let chunk = |sums: &mut Sums, first: usize| {
            let room = per_row * CHUNK.min(len);
            let mut chunk =
                Chunk { starts: vec![0], columns: Vec::with_capacity(room), values: Vec::with_capacity(room) };
            for row in first..len.min(first + CHUNK) {
                fill(row, sums, &mut chunk);
                chunk.starts.push(chunk.columns.len() as u32);
            }
            chunk
        };
        let sums =
            || Sums { values: vec![0.0; columns], is_used: vec![false; columns], used: vec![0; columns + 1], count: 0 };
        Self { chunks: (0..len).into_par_iter().step_by(CHUNK).map_init(sums, chunk).collect(), len }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        self.chunks[row / CHUNK].row(row % CHUNK)
    }

    pub fn transposed(&self, columns: usize) -> Self {
        let mut rows = vec![Vec::new(); columns];
        (0..self.len).for_each(|row| self.row(row).for_each(|(column, value)| rows[column].push((row as u32, value))));
        Self::build(columns, 0, 0, |row, _, chunk| {
            rows[row].iter().for_each(|&(column, value)| chunk.push(column, value))
        })
    }

    /// This matrix times one with `columns` columns.
    pub fn times(&self, other: &Self, columns: usize) -> Self {
        Self::build(self.len, columns, 12, |row, sums, chunk| {
            for (middle, factor) in self.row(row) {
                sums.add(other.row(middle).map(|(column, value)| (column, factor * value)));
            }
            sums.drain(|column, value| chunk.push(column, value));
        })
    }

    /// Multiplies by `input`. `finish` takes each row's index, its product and its old output, and gives the new.
    #[inline(always)]
    pub fn multiply(&self, input: &[Row], output: &mut [Row], finish: impl Fn(usize, Row, &Row) -> Row + Sync) {
        panel::chunks(output).zip(&self.chunks).for_each(|((first, outputs), chunk)| {
            wide(
                #[inline(always)]
                |fused| {
                    for (at, output) in outputs.iter_mut().enumerate() {
                        let mut sum = Row::default();
                        for (column, value) in chunk.row(at) {
                            sum = sum.plus(fused, value, &input[column]);
                        }
                        *output = finish(first + at, sum, output);
                    }
                },
            );
        });
    }
}
