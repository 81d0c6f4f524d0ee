//! The weighted neighbour graph.

use crate::neighbours::nearest_outside_group;
use crate::points::{Points, squared_distance};

/// The weight of an edge one bandwidth long (1/e), and the least that a given edge or a bridge gets.
const FIRM_WEIGHT: f32 = 0.367_879_45;
/// Below this an outlier is all but cut off, and takes a coordinate of the embedding for itself.
const LEAST_WEIGHT: f32 = 0.01;
/// No point's bandwidth is under this share of the mean, so that duplicates stay tied to their surroundings.
const LEAST_BANDWIDTH_SHARE: f32 = 0.25;

/// A connected, undirected graph with positive weights.
#[derive(Clone, Debug)]
pub struct Graph {
    pub(crate) len: usize,
    /// Each edge once, lower index first, sorted.
    pub(crate) edges: Vec<(usize, usize, f32)>,
    pieces: usize,
}

impl Graph {
    /// Joins each point to its `k` nearest, with weight `exp(-d² / (σᵢ σⱼ))`, where σ is a point's distance to its
    /// k-th neighbour. `extra_edges` are joined firmly however long they are. If that leaves pieces, the shortest
    /// bridges join them.
    ///
    /// # Panics
    /// If an extra edge names a point that does not exist.
    pub fn nearest(points: &Points, k: usize, extra_edges: &[(usize, usize)]) -> Self {
        let len = points.len();
        if len < 2 {
            return Self { len, edges: Vec::new(), pieces: len };
        }
        let k = k.clamp(1, len - 1);
        let found = nearest_outside_group(points, &(0..len).collect::<Vec<_>>(), k);
        let reach: Vec<f32> = (0..len).map(|i| found.squared_distances(i)[k - 1].sqrt()).collect();
        let least = (LEAST_BANDWIDTH_SHARE * reach.iter().sum::<f32>() / len as f32).max(1e-18);
        let edge = |a: usize, b: usize, squared_distance: f32, floor: f32| {
            let weight = (-squared_distance / (reach[a].max(least) * reach[b].max(least))).exp();
            (a.min(b), a.max(b), weight.max(floor))
        };

        let mut edges = Vec::with_capacity(len * k + extra_edges.len());
        for a in 0..len {
            let neighbours = found.indices(a).iter().zip(found.squared_distances(a));
            edges.extend(neighbours.map(|(&b, &squared)| edge(a, b, squared, LEAST_WEIGHT)));
        }
        for &(a, b) in extra_edges.iter().filter(|(a, b)| a != b) {
            edges.push(edge(a, b, squared_distance(points.row(a), points.row(b)), FIRM_WEIGHT));
        }
        let pieces = bridge(points, &mut edges);
        edges.sort_unstable_by(|a, b| (a.0, a.1).cmp(&(b.0, b.1)).then(b.2.total_cmp(&a.2)));
        edges.dedup_by_key(|edge| (edge.0, edge.1));
        Self { len, edges, pieces }
    }

    /// How many pieces there were before bridging.
    pub fn pieces(&self) -> usize {
        self.pieces
    }
}

/// Adds the minimum spanning tree of the pieces (Borůvka's method) and returns how many there were.
fn bridge(points: &Points, edges: &mut Vec<(usize, usize, f32)>) -> usize {
    let mut sets = DisjointSets { parents: (0..points.len()).collect(), count: points.len() };
    for &(a, b, _) in edges.iter() {
        sets.join(a, b);
    }
    let pieces = sets.count;
    while sets.count > 1 {
        let groups: Vec<usize> = (0..points.len()).map(|point| sets.root(point)).collect();
        let found = nearest_outside_group(points, &groups, 1);
        let length = |point: usize| found.squared_distances(point)[0];
        let mut exits: Vec<Option<usize>> = vec![None; points.len()];
        for (point, &group) in groups.iter().enumerate() {
            if exits[group].is_none_or(|best| length(point) < length(best)) {
                exits[group] = Some(point);
            }
        }
        for a in exits.into_iter().flatten() {
            let b = found.indices(a)[0];
            if sets.join(a, b) {
                edges.push((a.min(b), a.max(b), FIRM_WEIGHT));
            }
        }
    }
    pieces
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
