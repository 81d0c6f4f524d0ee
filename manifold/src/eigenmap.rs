//! Laplacian eigenmaps (Belkin and Niyogi, 2003).

use crate::eigensolver::{Laplacian, smallest_eigenpairs};
use crate::{Graph, Points, Result};

/// Low-dimensional coordinates for the points of a graph.
#[derive(Clone, Debug)]
pub struct Embedding {
    /// One row a point. Each column has unit variance, and its value of largest size is positive. A graph of `n`
    /// points has only `n - 1` coordinates; further columns are zero.
    pub coordinates: Points,
    /// Each column's eigenvalue, smallest first; zero for a column of zeros.
    pub eigenvalues: Vec<f32>,
}

/// Solves `L y = λ D y` for the `dims` smallest eigenvalues after the constant solution.
pub fn laplacian_eigenmap(graph: &Graph, dims: usize) -> Result<Embedding> {
    let mut coordinates = vec![0.0; graph.len * dims];
    let mut eigenvalues = vec![0.0; dims];
    let count = dims.min(graph.len.saturating_sub(1));
    if count > 0 {
        let laplacian = Laplacian::normalised(graph);
        let (values, vectors) = smallest_eigenpairs(&laplacian, count)?;
        for column in 0..count {
            let y: Vec<f64> = vectors.col(column).iter().zip(&laplacian.root_degrees).map(|(v, d)| v / d).collect();
            let mean = y.iter().sum::<f64>() / y.len() as f64;
            let deviation = (y.iter().map(|y| (y - mean).powi(2)).sum::<f64>() / y.len() as f64).sqrt();
            let largest = y.iter().fold(0.0, |best: f64, &y| if y.abs() > best.abs() { y } else { best });
            for (row, y) in y.iter().enumerate() {
                coordinates[row * dims + column] = (y * largest.signum() / deviation) as f32;
            }
            eigenvalues[column] = values[column] as f32;
        }
    }
    Ok(Embedding { coordinates: Points::new(dims, coordinates)?, eigenvalues })
}
