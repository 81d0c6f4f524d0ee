//! The nearest-neighbour classifier.

use crate::{Error, Points, Result, nearest};

/// The label that a query's neighbours agree on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Vote {
    /// The commonest label; in a tie, that of the nearer neighbour.
    pub label: usize,
    /// The share of the neighbours that have it.
    pub confidence: f32,
}

/// Labels each query by its `k` nearest among the `known` points, which have these `labels`.
pub fn classify(known: &Points, labels: &[usize], queries: &Points, k: usize) -> Result<Vec<Vote>> {
    Error::check_width(queries, known.dims())?;
    if labels.len() != known.len() || known.is_empty() || k == 0 {
        return Err(Error::Setting(
            "classifying needs known points, a label for each, and at least 1 neighbour".into(),
        ));
    }
    let found = nearest(known, queries, k);
    let vote = |query: usize| {
        let around = found.indices(query);
        let support = |label: usize| around.iter().filter(|&&other| labels[other] == label).count();
        let label = around.iter().rev().map(|&point| labels[point]).max_by_key(|&label| support(label)).unwrap_or(0);
        Vote { label, confidence: support(label) as f32 / around.len() as f32 }
    };
    Ok((0..queries.len()).map(vote).collect())
}
