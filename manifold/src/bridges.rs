//! Joining the pieces of a graph.

use crate::neighbours::Search;
use crate::{Error, Items, Result};

/// The minimum spanning tree (Borůvka's method) of the pieces that `edges` leave, with each bridge's squared length.
pub(crate) fn bridges(
    items: Items<'_>,
    edges: impl Iterator<Item = (usize, usize)>,
) -> Result<Vec<(usize, usize, f32)>> {
    let len = items.len();
    let mut sets = DisjointSets { parents: (0..len).collect(), count: len };
    edges.for_each(|(a, b)| _ = sets.join(a, b));
    let mut bridges = Vec::new();
    while sets.count > 1 {
        let groups: Vec<usize> = (0..len).map(|item| sets.root(item)).collect();
        let found = items.search(Search { exits_only: true, ..Search::outside(1, &groups, &groups) }, None)?;
        let length = |item: usize| found.squared_distances(item)[0];
        let mut exits: Vec<Option<usize>> = vec![None; len];
        for (item, &group) in groups.iter().enumerate().filter(|&(item, _)| !found.indices(item).is_empty()) {
            if exits[group].is_none_or(|best| length(item) < length(best)) {
                exits[group] = Some(item);
            }
        }
        let pieces = sets.count;
        for a in exits.into_iter().flatten() {
            let b = found.indices(a)[0];
            if sets.join(a, b) {
                bridges.push((a, b, length(a)));
            }
        }
        if sets.count == pieces {
            return Err(Error::Pieces(pieces));
        }
    }
    Ok(bridges)
}

struct DisjointSets {
    parents: Vec<usize>,
    count: usize,
}

impl DisjointSets {
    fn root(&mut self, mut item: usize) -> usize {
        while self.parents[item] != item {
            self.parents[item] = self.parents[self.parents[item]];
            item = self.parents[item];
        }
        item
    }

    /// Returns whether the two were apart.
    fn join(&mut self, a: usize, b: usize) -> bool {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a.max(b)] = a.min(b);
        self.count -= usize::from(a != b);
        a != b
    }
}
