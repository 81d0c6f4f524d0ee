//! The engine as a library's user sees it.
#![allow(clippy::unwrap_used)]

mod basics;
mod embeddings;
mod graphs;
mod invariance;
mod shapes;
