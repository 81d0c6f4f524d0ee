//! Manifold learning on plain arrays of numbers.
//!
//! [`Points`] are joined to their [`nearest`] neighbours in a [`Graph`], which [`laplacian_eigenmap`] lays out in a
//! few dimensions. [`kernel`] maps from those coordinates back to anything measured at the points, and [`kmeans`]
//! thins them. Everything runs on the caller's thread and gives the same bits for the same input.
//!
//! ```
//! use kinefold_manifold::{Graph, Points, laplacian_eigenmap};
//!
//! let helix = (0..200).map(|i| i as f32 / 20.0).flat_map(|t| [t.cos(), t.sin(), t]).collect();
//! let graph = Graph::nearest(&Points::new(3, helix)?, 10, &[]);
//! let line = laplacian_eigenmap(&graph, 1)?.coordinates;
//! assert!(line.row(0)[0] * line.row(199)[0] < -1.0, "the ends lie far apart");
//! # Ok::<(), kinefold_manifold::Error>(())
//! ```

mod eigenmap;
mod eigensolver;
mod graph;
pub mod kernel;
mod kmeans;
mod neighbours;
mod points;
mod ridge;

pub use eigenmap::{Embedding, laplacian_eigenmap};
pub use graph::Graph;
pub use kmeans::{Clusters, kmeans};
pub use neighbours::{Neighbours, nearest};
pub use points::Points;
pub use ridge::{Ridge, ridge};

/// Why points were refused or could not be embedded.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The values do not divide into rows.
    #[error("{values} values do not make whole points of {dims} dimensions")]
    Shape {
        /// How many values were given.
        values: usize,
        /// How many each point should have.
        dims: usize,
    },
    /// A value is NaN or infinite.
    #[error("value {column} of point {row} is not a finite number; remove or fill in that point")]
    NotFinite {
        /// The point, counted from 0.
        row: usize,
        /// The dimension, counted from 0.
        column: usize,
    },
    /// The eigenproblem was not solved to the required accuracy.
    #[error("the embedding could not be computed ({0}); try another number of neighbours")]
    Eigenproblem(String),
    /// A kernel matrix has no Cholesky factor.
    #[error("a kernel matrix is not positive definite; add more noise to its diagonal")]
    NotPositive,
}

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;
