//! Manifold learning on plain arrays of numbers.
//!
//! [`Fitted`] is the short way: it embeds [`Points`] by any [`Method`], chooses what the [`Options`] leave open, and
//! maps new points to coordinates and back. [`embed`] does the first two for [`Items`] with any dissimilarity.
//!
//! ```
//! use kinefold_manifold::{Fitted, Options, Points};
//!
//! let helix = (0..200).map(|i| i as f32 / 20.0).flat_map(|t| [t.cos(), t.sin(), t]).collect();
//! let fitted = Fitted::new(Points::new(3, helix)?, &Options::default())?;
//! let line = &fitted.embedding().coordinates;
//! assert_eq!(line.dims(), 1);
//! assert!(line.row(0)[0] * line.row(199)[0] < -1.0, "the ends lie far apart");
//! # Ok::<(), kinefold_manifold::Error>(())
//! ```
//!
//! The parts are public too. Items are joined to their [`nearest`] neighbours in a [`Graph`], which
//! [`laplacian_eigenmap`], [`eigenmap_without_repeats`] or [`isomap`] lays out as an [`Embedding`];
//! [`classical_scaling`] and [`Pca`] need no graph, and [`Cem`] improves any of them. [`interpolate`] and [`kernel`]
//! carry values to new points, [`kmeans`] groups points and [`classify`] labels them.
//!
//! Large inputs use rayon's threads, and the number of threads changes no bit of the result.

mod bridges;
mod cem;
mod choices;
mod classify;
mod eigenmap;
mod embedding;
mod error;
mod fitted;
mod graph;
mod isomap;
mod items;
pub mod kernel;
mod kmeans;
mod local;
mod neighbours;
mod pca;
mod points;
mod quality;
mod repeats;
mod ridge;
mod scaling;
mod spectral;
mod wide;

pub use cem::{Cem, Descent};
pub use choices::{Method, Options, Summary, embed};
pub use classify::{Vote, classify};
pub use eigenmap::{eigenmap_without_repeats, laplacian_eigenmap};
pub use embedding::Embedding;
pub use error::{Error, Result};
pub use fitted::{Fitted, interpolate};
pub use graph::{Graph, Weights};
pub use isomap::isomap;
pub use items::{Items, Neighbourhood};
pub use kmeans::{Clusters, kmeans, kmeans_best_of};
pub use neighbours::{Neighbours, nearest};
pub use pca::Pca;
pub use points::Points;
pub use ridge::{Ridge, ridge};
pub use scaling::classical_scaling;

/// The most items of which a full matrix is held, at 400 MB.
pub const MAX_DENSE: usize = 10_000;
/// The most items of which every pair is measured by a given function.
pub const MAX_MEASURED: usize = 50_000;
/// The most dimensions of an embedding.
pub const MAX_DIMS: usize = 256;
/// The most neighbours of one item in a graph.
pub const MAX_NEIGHBOURS: usize = 1024;
/// The most neighbours of all items together.
pub const MAX_LINKS: usize = 100_000_000;
