//! Eigenproblems. Every iterative answer is checked against its residual before it is returned.

pub(crate) mod dense;
mod direct;
mod largest;
mod lobpcg;
mod multigrid;
pub(crate) mod panel;
mod smallest;
mod sparse;

pub(crate) use largest::largest_eigenpairs;
pub(crate) use smallest::{Spectrum, TOLERANCE};

pub(crate) struct Eigenpairs {
    pub values: Vec<f64>,
    pub vectors: Vec<Vec<f64>>,
    /// Each pair's residual, relative to its value.
    pub errors: Vec<f64>,
}
