//! Exact nearest neighbours: by a tree where it can rule most points out, and by matrix products where it cannot.
//! Both give the same bits.

mod keys;
mod products;
mod tree;
mod walk;

use rayon::prelude::*;

use crate::{Error, Points, Result};

/// For each query, its closest reference points: nearest first, ties by index.
#[derive(Clone, Debug)]
pub struct Neighbours {
    /// Where each query's list starts, and where the last one ends.
    starts: Vec<usize>,
    indices: Vec<usize>,
    squared_distances: Vec<f32>,
}

impl Neighbours {
    /// The reference points closest to a query.
    #[inline]
    pub fn indices(&self, query: usize) -> &[usize] {
        &self.indices[self.starts[query]..self.starts[query + 1]]
    }

    /// Their squared distances from it.
    #[inline]
    pub fn squared_distances(&self, query: usize) -> &[f32] {
        &self.squared_distances[self.starts[query]..self.starts[query + 1]]
    }

    /// How many queries there are.
    pub(crate) fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// The rank of a query's farthest neighbour.
    pub(crate) fn last(&self, query: usize) -> Rank {
        self.squared_distances(query)
            .last()
            .zip(self.indices(query).last())
            .map_or(0, |(&far, &at)| rank(far, at as u32))
    }

    /// From each query's squared distances and indices.
    pub(crate) fn from_lists(lists: impl IntoIterator<Item = impl IntoIterator<Item = (f32, usize)>>) -> Self {
        let mut found = Self { starts: vec![0], indices: Vec::new(), squared_distances: Vec::new() };
        for list in lists {
            for (squared, index) in list {
                found.squared_distances.push(squared);
                found.indices.push(index);
            }
            found.starts.push(found.indices.len());
        }
        found
    }

    /// From `k` ranks for each of `len` queries, of which the last may be [`NOBODY`].
    fn from_ranks<'a>(len: usize, k: usize, ranks: impl Fn(usize) -> &'a [Rank] + Sync) -> Self {
        let (mut indices, mut squared_distances) = (vec![0; len * k], vec![0.0; len * k]);
        let rows = indices.par_chunks_mut(k).zip(squared_distances.par_chunks_mut(k)).enumerate();
        let fill = |(query, (indices, squared)): (usize, (&mut [usize], &mut [f32]))| {
            let ranks = ranks(query);
            indices.iter_mut().zip(squared).zip(ranks).for_each(|((at, far), &rank)| (*far, *at) = unranked(rank));
            ranks[k - 1] != NOBODY
        };
        if rows.with_min_len(4096).map(fill).reduce(|| true, |a, b| a && b) {
            return Self { starts: (0..=len).map(|query| query * k).collect(), indices, squared_distances };
        }
        Self::from_lists(
            (0..len).map(|at| ranks(at).iter().filter(|&&rank| rank != NOBODY).map(|&rank| unranked(rank))),
        )
    }
}

/// A squared distance above an index, so that one comparison orders by both.
type Rank = u64;
/// After every point, even one at an infinite distance.
const NOBODY: Rank = 0x7f80_0000_ffff_ffff;

#[inline(always)]
pub(crate) fn rank(squared: f32, index: u32) -> Rank {
    u64::from(squared.to_bits()) << 32 | u64::from(index)
}

#[inline(always)]
fn unranked(rank: Rank) -> (f32, usize) {
    (f32::from_bits((rank >> 32) as u32), rank as u32 as usize)
}

/// What to look for.
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub k: usize,
    /// Nothing farther is wanted.
    pub squared_radius: f32,
    /// The group of each reference point and of each query. A query's own group is passed over.
    pub groups: Option<(&'a [usize], &'a [usize])>,
    /// Only each group's one shortest way out must be right, which lets most of its points stop early.
    pub exits_only: bool,
}

impl<'a> Search<'a> {
    pub fn nearest(k: usize) -> Self {
        Self { k, squared_radius: f32::INFINITY, groups: None, exits_only: false }
    }

    pub fn outside(k: usize, reference_groups: &'a [usize], query_groups: &'a [usize]) -> Self {
        Self { groups: Some((reference_groups, query_groups)), ..Self::nearest(k) }
    }

    pub fn run(self, reference: &Points, queries: &Points) -> Neighbours {
        let search = Self { k: self.k.min(reference.len()), ..self };
        if search.k == 0 || queries.is_empty() {
            return Neighbours::from_lists(vec![[]; queries.len()]);
        }
        walk::search(reference, queries, search).unwrap_or_else(|| products::search(reference, queries, search))
    }

    /// The same among `len` items by any dissimilarity, with each query's `candidates` measured in turn.
    pub fn run_measured(
        self,
        len: usize,
        candidates: impl Fn(usize) -> std::ops::Range<usize> + Sync,
        measure: impl Fn(usize, usize) -> Result<f32> + Sync,
    ) -> Result<Neighbours> {
        let list = |query: usize| {
            let mut ranks = Vec::new();
            for other in candidates(query).filter(|&other| !self.passes_over(other, query)) {
                let squared = measure(query, other)?;
                ranks.extend((squared <= self.squared_radius).then(|| rank(squared, other as u32)));
            }
            Ok::<_, Error>(smallest(&mut ranks, self.k).iter().map(|&rank| unranked(rank)).collect::<Vec<_>>())
        };
        let lists: Vec<_> = (0..len).into_par_iter().map(list).collect();
        Ok(Neighbours::from_lists(lists.into_iter().collect::<Result<Vec<_>>>()?))
    }

    #[inline(always)]
    fn passes_over(&self, index: usize, query: usize) -> bool {
        self.groups.is_some_and(|(reference, queries)| reference[index] == queries[query])
    }
}

/// The `k` smallest, in order.
fn smallest(ranks: &mut [Rank], k: usize) -> &[Rank] {
    let kept = if k < ranks.len() { ranks.select_nth_unstable(k).0 } else { ranks };
    kept.sort_unstable();
    kept
}

/// Finds the `k` reference points closest to each query, or all of them if there are fewer.
///
/// # Panics
/// If the two sets differ in dimension.
pub fn nearest(reference: &Points, queries: &Points, k: usize) -> Neighbours {
    assert_eq!(reference.dims(), queries.dims(), "reference and queries differ in dimension");
    Search::nearest(k).run(reference, queries)
}
