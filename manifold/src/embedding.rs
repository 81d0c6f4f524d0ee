//! What every method gives.

use serde::{Deserialize, Serialize};

use crate::{Error, MAX_DIMS, Points, Result};

/// Low-dimensional coordinates.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Embedding {
    /// One row an item. Each column's value of largest size is positive. Columns that the data cannot fill are zero.
    pub coordinates: Points,
    /// Each column's eigenvalue; zero for a column of zeros.
    pub eigenvalues: Vec<f32>,
    /// The largest residual of any eigenpair that was used, relative to its eigenvalue.
    pub residual: f32,
    /// How many eigenvectors before each column were passed over because they repeat an earlier direction.
    pub skipped: Vec<usize>,
    /// How many of the leading columns are known to hold a direction of their own.
    pub directions: usize,
}

impl Embedding {
    /// From up to `dims` columns of `len` values, with their eigenvalues.
    pub(crate) fn new(len: usize, dims: usize, columns: &[Vec<f64>], values: &[f64], errors: &[f64]) -> Result<Self> {
        let (mut coordinates, mut eigenvalues) = (vec![0.0; len * dims], vec![0.0; dims]);
        for (at, (column, &value)) in columns.iter().zip(values).enumerate() {
            let sign = sign(column);
            column.iter().enumerate().for_each(|(row, y)| coordinates[row * dims + at] = (y * sign) as f32);
            eigenvalues[at] = value as f32;
        }
        Ok(Self {
            coordinates: Points::new(dims, coordinates)?,
            eigenvalues,
            residual: errors.iter().fold(0.0, |worst, &error| worst.max(error as f32)),
            skipped: vec![0; dims],
            directions: columns.len(),
        })
    }

    /// Keeps the first `dims` columns.
    pub(crate) fn truncate(&mut self, dims: usize) {
        self.coordinates = self.coordinates.leading(dims);
        self.eigenvalues.truncate(dims);
        self.skipped.truncate(dims);
        self.directions = self.directions.min(dims);
    }
}

/// The sign of the value of largest size.
pub(crate) fn sign(column: &[f64]) -> f64 {
    column.iter().fold(0.0, |best: f64, &y| if y.abs() > best.abs() { y } else { best }).signum()
}

pub(crate) fn check_dims(dims: usize) -> Result<()> {
    if (1..=MAX_DIMS).contains(&dims) {
        return Ok(());
    }
    Err(Error::Setting(format!("an embedding has 1 to {MAX_DIMS} dimensions, not {dims}")))
}
