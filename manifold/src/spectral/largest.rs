//! The largest eigenpairs of a dense symmetric operator.

use faer::Mat;

use super::Eigenpairs;
use super::dense::eigen;
use super::lobpcg::{Lobpcg, Operator};
use super::panel::{self, Row, WIDTH};
use crate::{Error, Result};

const TOLERANCE: f64 = 1e-5;
const MOST_STEPS: usize = 500;
/// Where the operator's rank is barely that of the search space, rounding in the carried steps can stall the solver
/// for good. Starting afresh from its vectors clears that.
const STEPS_A_START: usize = 100;

/// The negative of an operator, whose smallest eigenvalues are the wanted ones.
struct Negated<F> {
    apply: F,
    rounding: f64,
}

impl<F: Fn(&[Row], &mut [Row])> Operator for Negated<F> {
    fn apply(&self, vectors: &[Row], images: &mut [Row]) {
        (self.apply)(vectors, images);
        images.iter_mut().for_each(|row| *row = row.times(-1.0));
    }

    fn precondition(&mut self, residuals: &[Row], corrections: &mut [Row]) {
        corrections.copy_from_slice(residuals);
    }

    fn error(&self, value: f64, energy: f64) -> f64 {
        energy.sqrt() / value.abs().max(self.rounding / TOLERANCE).max(f64::MIN_POSITIVE)
    }
}

/// At most `count` pairs, largest first. A residual within the operator's own `rounding` error counts as converged.
pub(crate) fn largest_eigenpairs(
    size: usize,
    count: usize,
    rounding: f64,
    apply: impl Fn(&[Row], &mut [Row]),
) -> Result<Eigenpairs> {
    let (count, panels) = (count.min(size), (count + 2).div_ceil(WIDTH));
    let mut operator = Negated { apply, rounding };
    if size > 12 * WIDTH * panels {
        let mut solver = Lobpcg::new(&mut operator, panel::random(size, panels))?;
        let mut steps = 0;
        while !solver.refine(&mut operator, count, TOLERANCE, STEPS_A_START)? {
            steps += STEPS_A_START;
            if steps >= MOST_STEPS {
                return Err(Error::Eigenproblem(format!("the residual was too large after {MOST_STEPS} steps")));
            }
            solver = Lobpcg::new(&mut operator, solver.vectors)?;
        }
        let vector = |at: usize| solver.vectors[at / WIDTH].iter().map(|row| row.0[at % WIDTH]).collect();
        let values = solver.values[..count].iter().map(|value| -value).collect();
        return Ok(Eigenpairs {
            values,
            vectors: (0..count).map(vector).collect(),
            errors: solver.errors[..count].to_vec(),
        });
    }
    let (mut matrix, mut image) = (Mat::zeros(size, size), panel::zeros(size));
    for first in (0..size).step_by(WIDTH) {
        let identity: Vec<Row> =
            (0..size).map(|row| Row(std::array::from_fn(|at| f64::from(row == first + at)))).collect();
        operator.apply(&identity, &mut image);
        for column in first..size.min(first + WIDTH) {
            (0..size).for_each(|row| matrix[(row, column)] = image[row].0[column - first]);
        }
    }
    let (values, vectors) = eigen(matrix.as_ref())?;
    let error = |at: usize| {
        operator.error(values[at], (&matrix * vectors.col(at) - values[at] * vectors.col(at)).squared_norm_l2())
    };
    Ok(Eigenpairs {
        values: values[..count].iter().map(|value| -value).collect(),
        vectors: (0..count).map(|at| vectors.col_as_slice(at).to_vec()).collect(),
        errors: (0..count).map(error).collect(),
    })
}
