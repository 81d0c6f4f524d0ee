//! The weighted neighbour graph.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::bridges::bridges;
use crate::items::unique_pairs;
use crate::neighbours::rank;
use crate::quality::mean;
use crate::{Error, Items, Neighbourhood, Neighbours, Points, Result};

/// The weight of an edge one bandwidth long (1/e), and the least that a given edge or a bridge gets.
const FIRM_WEIGHT: f32 = 0.367_879_45;
/// Below this an outlier is all but cut off, and takes a coordinate of the embedding for itself.
const LEAST_LOCAL_WEIGHT: f32 = 0.01;
/// Keeps an edge far longer than a given bandwidth from vanishing, which would cut the graph unnoticed.
const LEAST_GAUSSIAN_WEIGHT: f32 = 1e-6;
/// No point's bandwidth is under this share of the mean, so that duplicates stay tied to their surroundings.
const LEAST_BANDWIDTH_SHARE: f32 = 0.25;
/// Rows that a thread takes at a time.
const CHUNK: usize = 2048;

/// How an edge of length `d` is weighted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Weights {
    /// `exp(-d² / (σᵢ σⱼ))`, where σ is an item's distance to its farthest neighbour.
    #[default]
    Local,
    /// `exp(-d² / 2σ²)` for this σ.
    Gaussian(f32),
    /// 1 if both ends asked for the edge and ½ if one did, as in scikit-learn.
    Connectivity,
}

/// A connected, undirected graph with positive weights.
#[derive(Clone, Debug)]
pub struct Graph {
    /// The item in each row. Rows are in breadth-first order, which keeps neighbours close in memory.
    pub(crate) order: Vec<u32>,
    /// Where each row's links start, and where the last one's end.
    pub(crate) starts: Vec<usize>,
    /// The row that each link leads to.
    pub(crate) targets: Vec<u32>,
    pub(crate) weights: Vec<f32>,
    /// Empty if only weights were given.
    pub(crate) lengths: Vec<f32>,
    pieces: usize,
    bandwidth: f32,
}

impl Graph {
    /// Joins each item to its neighbourhood. If that leaves pieces, the shortest bridges join them, and
    /// [`pieces`](Self::pieces) says so.
    pub fn new(items: Items<'_>, neighbourhood: Neighbourhood, weights: Weights) -> Result<Self> {
        Self::with_edges(items, neighbourhood, weights, &[])
    }

    /// Joins each point to its `k` nearest with local weights, and `extra_edges` firmly however long they are.
    pub fn nearest(points: &Points, k: usize, extra_edges: &[(usize, usize)]) -> Result<Self> {
        Self::with_edges(Items::Points(points), Neighbourhood::Nearest(k), Weights::Local, extra_edges)
    }

    /// A graph of `len` items with these edges and weights. Nothing says where a bridge belongs, so pieces are refused.
    pub fn from_weights(len: usize, edges: &[(usize, usize, f32)]) -> Result<Self> {
        let mut edges = unique_pairs(len, edges)?;
        edges.retain(|edge| edge.2 > 0.0);
        let none = Neighbours::from_lists(vec![[]; len]);
        let links = Links::new(&none, &edges);
        let (order, pieces) = links.breadth_first();
        if pieces > 1 {
            return Err(Error::Pieces(pieces));
        }
        Ok(Self { lengths: Vec::new(), ..links.graph(order, |_, _, weight, _| weight) })
    }

    fn with_edges(items: Items<'_>, around: Neighbourhood, weights: Weights, extra: &[(usize, usize)]) -> Result<Self> {
        if matches!(weights, Weights::Gaussian(width) if !((width * width).is_normal() && width > 0.0)) {
            return Err(Error::Setting("the bandwidth must be between 1e-18 and 1e18".into()));
        }
        let (len, found) = (items.len(), items.neighbours(around)?);
        let mut firm = unique_pairs(len, &extra.iter().map(|&(a, b)| (a, b, 0.0)).collect::<Vec<_>>())?;
        for (a, b, squared) in &mut firm {
            *squared = items.squared(*a, *b)?;
        }
        let mut links = Links::new(&found, &firm);
        let (mut order, pieces) = links.breadth_first();
        if pieces > 1 {
            let asked = (0..len).flat_map(|a| found.indices(a).iter().map(move |&b| (a, b)));
            firm.extend(bridges(items, asked.chain(firm.iter().map(|&(a, b, _)| (a, b))))?);
            links = Links::new(&found, &firm);
            order = links.breadth_first().0;
        }

        let reach: Vec<f32> =
            (0..len).map(|a| found.squared_distances(a).last().map_or(0.0, |far| far.sqrt())).collect();
        let total: f32 = reach.iter().sum();
        let least = (LEAST_BANDWIDTH_SHARE * total / len as f32).max(1e-18);
        let graph = links.graph(order, |a, b, squared, tie| {
            let (weight, floor) = match weights {
                Weights::Local => ((-squared / (reach[a].max(least) * reach[b].max(least))).exp(), LEAST_LOCAL_WEIGHT),
                Weights::Gaussian(width) => ((-0.5 * squared / (width * width)).exp(), LEAST_GAUSSIAN_WEIGHT),
                Weights::Connectivity => (if tie == Tie::OneWay { 0.5 } else { 1.0 }, 0.0),
            };
            weight.max(if tie == Tie::Firm { FIRM_WEIGHT } else { floor })
        });
        Ok(Self { pieces, bandwidth: total / len.max(1) as f32, ..graph })
    }

    /// How many pieces there were before bridging.
    pub fn pieces(&self) -> usize {
        self.pieces
    }

    /// The mean distance from an item to its farthest neighbour; zero if only weights were given.
    pub fn bandwidth(&self) -> f32 {
        self.bandwidth
    }

    /// Each edge once with its weight, lower index first, sorted.
    pub fn edges(&self) -> Vec<(usize, usize, f32)> {
        let item = |row: usize| self.order[row] as usize;
        let links = (0..self.len()).flat_map(|row| self.links(row).map(move |link| (row, link)));
        let edges = links.map(|(row, link)| (item(row), item(self.targets[link] as usize), self.weights[link]));
        let mut edges: Vec<_> = edges.filter(|(a, b, _)| a < b).collect();
        edges.sort_unstable_by_key(|&(a, b, _)| (a as u64) << 32 | b as u64);
        edges
    }

    /// The mean length of the shortest edge at each of some rows, leaving out edges between copies.
    pub(crate) fn spacing(&self, rows: &[usize]) -> f32 {
        let shortest =
            |&row: &usize| self.lengths[self.links(row)].iter().copied().filter(|&far| far > 0.0).reduce(f32::min);
        mean(rows.iter().filter_map(shortest))
    }

    pub(crate) fn len(&self) -> usize {
        self.order.len()
    }

    #[inline]
    pub(crate) fn links(&self, row: usize) -> std::ops::Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Tie {
    OneWay,
    Mutual,
    Firm,
}

/// Neighbour lists made symmetric: every item's own list, and the links that it lacks.
struct Links<'a> {
    found: &'a Neighbours,
    /// Beside each item's own list, `stride` to an item.
    ties: Vec<Tie>,
    stride: usize,
    starts: Vec<usize>,
    added: Vec<(u32, f32, Tie)>,
}

impl<'a> Links<'a> {
    fn new(found: &'a Neighbours, firm: &[(usize, usize, f32)]) -> Self {
        let len = found.len();
        let stride = (0..len).map(|a| found.indices(a).len()).max().unwrap_or(0).max(1);
        let mut ties = vec![Tie::Mutual; len * stride];
        // Distances are symmetric, so a list holds whatever ranks no later than its last entry.
        let lasts: Vec<_> = (0..len).map(|item| found.last(item)).collect();
        let one_way = |(chunk, ties): (usize, &mut [Tie])| {
            let mut lacking = Vec::new();
            for (a, ties) in (chunk * CHUNK..).zip(ties.chunks_exact_mut(stride)) {
                for ((&b, &squared), tie) in found.indices(a).iter().zip(found.squared_distances(a)).zip(ties) {
                    if rank(squared, a as u32) > lasts[b] {
                        *tie = Tie::OneWay;
                        lacking.push((b as u32, (a as u32, squared, Tie::OneWay)));
                    }
                }
            }
            lacking
        };
        let mut lacking: Vec<_> = ties.par_chunks_mut(CHUNK * stride).enumerate().map(one_way).collect();
        let (mut unasked, mut promoted) = (Vec::new(), Vec::new());
        for (a, b, squared) in firm.iter().flat_map(|&(a, b, squared)| [(a, b, squared), (b, a, squared)]) {
            match found.indices(a).iter().position(|&own| own == b) {
                Some(at) => ties[a * stride + at] = Tie::Firm,
                None if found.indices(b).contains(&a) => promoted.push((a, b as u32)),
                None => unasked.push((a as u32, (b as u32, squared, Tie::Firm))),
            }
        }
        lacking.push(unasked);

        let mut starts = vec![0; len + 2];
        lacking.iter().flatten().for_each(|&(a, _)| starts[a as usize + 2] += 1);
        (2..len + 2).for_each(|at| starts[at] += starts[at - 1]);
        let mut added = vec![(0, 0.0, Tie::Firm); starts[len + 1]];
        for (a, link) in lacking.into_iter().flatten() {
            added[starts[a as usize + 1]] = link;
            starts[a as usize + 1] += 1;
        }
        for (a, b) in promoted {
            added[starts[a]..starts[a + 1]].iter_mut().filter(|link| link.0 == b).for_each(|link| link.2 = Tie::Firm);
        }
        Self { found, ties, stride, starts, added }
    }

    fn added(&self, item: usize) -> &[(u32, f32, Tie)] {
        &self.added[self.starts[item]..self.starts[item + 1]]
    }

    /// The items in breadth-first order, and the number of pieces.
    fn breadth_first(&self) -> (Vec<u32>, usize) {
        let len = self.found.len();
        let (mut order, mut seen) = (vec![0; len + 1], vec![false; len]);
        let (mut count, mut pieces, mut unseen) = (0, 0, 0);
        for next in 0..len {
            if next == count {
                unseen += seen[unseen..].iter().take_while(|&&seen| seen).count();
                (order[count], seen[unseen]) = (unseen as u32, true);
                (count, pieces) = (count + 1, pieces + 1);
            }
            let item = order[next] as usize;
            let own = self.found.indices(item).iter().copied();
            // Written without a branch, which would be mispredicted often.
            own.chain(self.added(item).iter().map(|link| link.0 as usize)).for_each(|other| {
                order[count] = other as u32;
                count += usize::from(!std::mem::replace(&mut seen[other], true));
            });
        }
        order.truncate(len);
        (order, pieces)
    }

    /// `weigh` takes two items, the square of their distance, and their tie.
    fn graph(&self, order: Vec<u32>, weigh: impl Fn(usize, usize, f32, Tie) -> f32 + Sync) -> Graph {
        let (mut rows, mut starts) = (vec![0; order.len()], vec![0]);
        for (row, &item) in order.iter().enumerate() {
            rows[item as usize] = row as u32;
            starts.push(starts[row] + self.found.indices(item as usize).len() + self.added(item as usize).len());
        }
        let count = starts[order.len()];
        let (mut targets, mut weights, mut lengths) = (vec![0; count], vec![0.0; count], vec![0.0; count]);
        let outputs =
            by_rows(&mut targets, &starts).zip(by_rows(&mut weights, &starts)).zip(by_rows(&mut lengths, &starts));
        order.par_chunks(CHUNK).zip(outputs).for_each(|(items, ((targets, weights), lengths))| {
            let mut at = 0;
            for a in items.iter().map(|&item| item as usize) {
                let own = self
                    .found
                    .indices(a)
                    .iter()
                    .zip(self.found.squared_distances(a))
                    .zip(&self.ties[a * self.stride..]);
                let own = own.map(|((&b, &squared), &tie)| (b as u32, squared, tie));
                own.chain(self.added(a).iter().copied()).for_each(|(b, squared, tie)| {
                    (targets[at], lengths[at]) = (rows[b as usize], squared.sqrt());
                    weights[at] = weigh(a, b as usize, squared, tie);
                    at += 1;
                });
            }
        });
        Graph { pieces: order.len().min(1), order, starts, targets, weights, lengths, bandwidth: 0.0 }
    }
}

/// Cuts an array of links into the parts that belong to each chunk of rows.
fn by_rows<'a, T: Send>(mut links: &'a mut [T], starts: &[usize]) -> rayon::vec::IntoIter<&'a mut [T]> {
    let len = starts.len() - 1;
    let cut = |row: usize| links.split_off_mut(..starts[len.min(row + CHUNK)] - starts[row]);
    (0..len).step_by(CHUNK).filter_map(cut).collect::<Vec<_>>().into_par_iter()
}
