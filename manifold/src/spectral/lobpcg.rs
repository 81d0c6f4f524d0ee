//! The smallest eigenpairs of a symmetric operator, by the locally optimal block preconditioned conjugate gradient
//! method (Knyazev, 2001): each step takes the best vectors from the span of the present ones, their preconditioned
//! residuals and the last step.

use std::array::from_fn;

use faer::Mat;
use rayon::prelude::*;

use super::dense::{eigen, product};
use super::panel::{self, CHUNK, Panel, Row, Square, WIDTH, add_product, overlaps};
use crate::{Error, Result};

/// A direction with less than this share of its squared length outside the others is rounding error.
const DEPENDENT: f64 = 1e-11;
/// A vector this far within the tolerance gets no more steps, which would be rounding error and spoil the others.
const SETTLED: f64 = 0.01;
/// A vector whose squared length is further than this from one was made from steps whose products have drifted.
const DRIFTED: f64 = 1e-6;

pub(super) trait Operator {
    fn apply(&self, vectors: &[Row], images: &mut [Row]);
    /// Roughly solves for `residuals`.
    fn precondition(&mut self, residuals: &[Row], corrections: &mut [Row]);
    /// A pair's relative error, from its value and the product of its residual and correction.
    fn error(&self, value: f64, energy: f64) -> f64;
}

pub(super) struct Lobpcg {
    pub vectors: Vec<Panel>,
    pub values: Vec<f64>,
    pub errors: Vec<f64>,
    corrections: Vec<Panel>,
    steps: Vec<Panel>,
    /// The operator applied to one panel.
    image: Panel,
    /// The operator and the identity between vectors, steps and corrections, in that order. The part between steps
    /// is carried from one rotation to the next, which spares applying the operator to them.
    energies: Mat<f64>,
    overlaps: Mat<f64>,
}

impl Lobpcg {
    pub fn new(operator: &mut impl Operator, vectors: Vec<Panel>) -> Result<Self> {
        let (len, width) = (vectors[0].len(), vectors.len() * WIDTH);
        let empty = || vectors.iter().map(|_| panel::zeros(len)).collect();
        let mut solver = Self {
            corrections: empty(),
            steps: empty(),
            vectors,
            values: Vec::new(),
            errors: vec![0.0; width],
            image: panel::zeros(len),
            energies: Mat::zeros(3 * width, 3 * width),
            overlaps: Mat::zeros(3 * width, 3 * width),
        };
        for at in 0..solver.vectors.len() {
            solver.project(operator, at, solver.vectors.len());
        }
        solver.rotate(1, 0.0)?;
        solver.correct(operator);
        Ok(solver)
    }

    /// Iterates until the first `count` errors are within `tolerance`, and returns whether `most_steps` were enough.
    pub fn refine(
        &mut self,
        operator: &mut impl Operator,
        count: usize,
        tolerance: f64,
        most_steps: usize,
    ) -> Result<bool> {
        let panels = self.vectors.len();
        for _ in 0..most_steps {
            if self.errors[..count].iter().all(|&error| error <= tolerance) {
                return Ok(true);
            }
            for at in 2 * panels..3 * panels {
                self.project(operator, at, at + 1);
            }
            self.rotate(3, SETTLED * tolerance)?;
            self.correct(operator);
        }
        Ok(false)
    }

    /// Applies the operator to one panel of the basis, and sets it against the first `count`.
    fn project(&mut self, operator: &impl Operator, at: usize, count: usize) {
        let basis: Vec<&Panel> = self.vectors.iter().chain(&self.steps).chain(&self.corrections).collect();
        operator.apply(basis[at], &mut self.image);
        let chunk = |(chunk, image): (usize, &[Row])| -> Vec<[Square; 2]> {
            let rows = |panel: usize| &basis[panel][chunk * CHUNK..][..image.len()];
            (0..count).map(|other| [overlaps(image, rows(other)), overlaps(rows(at), rows(other))]).collect()
        };
        let parts: Vec<_> = self.image.par_chunks(CHUNK).enumerate().map(chunk).collect();
        for (which, matrix) in [&mut self.energies, &mut self.overlaps].into_iter().enumerate() {
            for (other, row) in (0..count).flat_map(|other| (0..WIDTH).map(move |row| (other, row))) {
                let total = panel::sum(parts.iter().map(|part| part[other][which][row]).collect());
                for (column, value) in (other * WIDTH..).zip(total.0) {
                    (matrix[(at * WIDTH + row, column)], matrix[(column, at * WIDTH + row)]) = (value, value);
                }
            }
        }
    }

    /// Finds each vector's correction and error, from a residual that is computed afresh.
    fn correct(&mut self, operator: &mut impl Operator) {
        let panels = self.vectors.len();
        for at in 0..panels {
            self.project(operator, at, 2 * panels);
            let values: [f64; WIDTH] = from_fn(|lane| self.values[at * WIDTH + lane]);
            panel::chunks(&mut self.image).for_each(|(first, rows)| {
                for (row, vector) in rows.iter_mut().zip(&self.vectors[at][first..]) {
                    *row = Row(from_fn(|lane| row.0[lane] - values[lane] * vector.0[lane]));
                }
            });
            operator.precondition(&self.image, &mut self.corrections[at]);
            let chunks = self.image.par_chunks(CHUNK).zip(self.corrections[at].par_chunks(CHUNK));
            let add = |sum: Row, (a, b): (&Row, &Row)| Row(from_fn(|lane| sum.0[lane] + a.0[lane] * b.0[lane]));
            let energy = panel::sum(chunks.map(|(a, b)| a.iter().zip(b).fold(Row::default(), add)).collect());
            for (lane, value) in values.into_iter().enumerate() {
                self.errors[at * WIDTH + lane] = operator.error(value, energy.0[lane].abs());
            }
        }
    }

    /// The Rayleigh-Ritz step over the first `parts` of vectors, steps and corrections. A vector whose error is under
    /// `settled` brings only itself.
    fn rotate(&mut self, parts: usize, settled: f64) -> Result<()> {
        let (panels, width) = (self.vectors.len(), self.vectors.len() * WIDTH);
        let size = parts * width;
        let (energies, gram) = (self.energies.submatrix(0, 0, size, size), self.overlaps.submatrix(0, 0, size, size));
        let has_drifted = (0..width).any(|at| (gram[(at, at)] - 1.0).abs() > DRIFTED);
        let is_used = |at: usize| {
            let is_stale = at >= width && (self.errors[at % width] < settled || (has_drifted && at < 2 * width));
            gram[(at, at)] > 1e-200 && !is_stale
        };
        let scales: Vec<f64> =
            (0..size).map(|at| if is_used(at) { gram[(at, at)].sqrt().recip() } else { 0.0 }).collect();
        let (lengths, axes) = eigen(Mat::from_fn(size, size, |a, b| gram[(a, b)] * scales[a] * scales[b]).as_ref())?;
        let lost = lengths.iter().take_while(|&&length| length.is_nan() || length < DEPENDENT).count();
        if size - lost < width {
            return Err(Error::Eigenproblem("the vectors became dependent".into()));
        }
        let basis = Mat::from_fn(size, size - lost, |a, b| scales[a] * axes[(a, lost + b)] / lengths[lost + b].sqrt());
        let (values, turn) = eigen(product(basis.transpose(), product(energies, basis.as_ref()).as_ref()).as_ref())?;
        let mix = product(basis.as_ref(), turn.subcols(0, width));
        self.values = values[..width].to_vec();
        if parts > 1 {
            let moved = mix.subrows(width, 2 * width);
            for matrix in [&mut self.energies, &mut self.overlaps] {
                let own = matrix.submatrix(width, width, 2 * width, 2 * width);
                let between_steps = product(moved.transpose(), product(own, moved).as_ref());
                matrix.submatrix_mut(width, width, width, width).copy_from(&between_steps);
            }
        }

        let square = |from: usize, to: usize| -> Square {
            from_fn(|a| Row(from_fn(|b| mix[(from * WIDTH + a, to * WIDTH + b)])))
        };
        let squares: Vec<Vec<Square>> =
            (0..panels).map(|to| (0..parts * panels).map(|from| square(from, to)).collect()).collect();
        // Short pieces of every panel stay in the first cache while they are mixed.
        const PIECE: usize = 64;
        let mut chunks: Vec<Vec<&mut [Row]>> = self.image.chunks(CHUNK).map(|_| Vec::new()).collect();
        for panel in self.vectors.iter_mut().chain(&mut self.steps).chain(&mut self.corrections) {
            chunks.iter_mut().zip(panel.chunks_mut(CHUNK)).for_each(|(chunk, rows)| chunk.push(rows));
        }
        chunks.into_par_iter().for_each(|mut basis| {
            let mut mixed = vec![[Row::default(); PIECE]; 2 * panels];
            for first in (0..basis[0].len()).step_by(PIECE) {
                let rows = first..basis[0].len().min(first + PIECE);
                for (to, squares) in squares.iter().enumerate() {
                    mixed[panels + to].fill(Row::default());
                    for from in panels..parts * panels {
                        add_product(&mut mixed[panels + to], &basis[from][rows.clone()], &squares[from]);
                    }
                    mixed.copy_within(panels + to..=panels + to, to);
                    for from in 0..panels {
                        add_product(&mut mixed[to], &basis[from][rows.clone()], &squares[from]);
                    }
                }
                basis
                    .iter_mut()
                    .zip(&mixed)
                    .for_each(|(old, new)| old[rows.clone()].copy_from_slice(&new[..rows.len()]));
            }
        });
        Ok(())
    }
}
