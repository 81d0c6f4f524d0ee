//! Search by tree. A packet of nearby queries walks it together, one query to a vector lane.

use std::array::from_fn;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::keys::{MOST_KEY_DIMS, Projection};
use super::tree::{BOX_DIMS, Node, PACKET, Tree};
use super::{NOBODY, Neighbours, Rank, Search, rank, unranked};
use crate::points::{Points, spread, squared_distance, sum_over};
use crate::wide::{multiply_add, wide};

/// With fewer points or queries, building trees and keys costs more than it saves.
const LEAST_POINTS: usize = 128;
const LEAST_PROJECTED_POINTS: usize = 1000;
/// A pair measured by itself costs about this many in a matrix product.
const PRODUCT_GAIN: usize = 6;
/// Keys that are measured against a packet at once, to keep the processor's registers full.
const TILE: usize = 4;

type Lanes = [f32; PACKET];

/// None if matrix products would be faster.
pub(super) fn search(reference: &Points, queries: &Points, search: Search<'_>) -> Option<Neighbours> {
    let is_projected = reference.dims() > BOX_DIMS;
    if reference.len().min(queries.len()) < if is_projected { LEAST_PROJECTED_POINTS } else { LEAST_POINTS } {
        return None;
    }
    let projection = if is_projected { Some(Projection::fit(reference)?) } else { None };
    let plant = |points: &Points, groups| match &projection {
        Some(projection) => projection.keys(points).map(|(keys, slack)| (Tree::new(&keys, groups), slack)),
        None => Some((Tree::new(points, groups), Vec::new())),
    };
    let planted = plant(reference, search.groups.map(|groups| groups.0))?;
    let other = if std::ptr::eq(reference, queries) { None } else { Some(plant(queries, None)?) };
    let (packets, slack) = other.as_ref().unwrap_or(&planted);
    let exits = (0..if search.exits_only { reference.len() } else { 0 }).map(|_| f32::INFINITY.to_bits().into());
    let walk = Walk { reference, queries, tree: &planted.0, packets, slack, search, exits: exits.collect() };

    let size = PACKET * search.k;
    if reference.dims() > MOST_KEY_DIMS {
        let trial = spread(packets.leaves(), 4);
        let measured: usize = trial.par_iter().map(|&leaf| walk.packet(leaf, &mut vec![0; size])).sum();
        if measured * PRODUCT_GAIN > trial.len() * PACKET * reference.len() {
            return None;
        }
    }
    let mut ranks = vec![0; packets.leaves() * size];
    ranks.par_chunks_mut(size).enumerate().with_min_len(8).for_each(|(leaf, ranks)| _ = walk.packet(leaf, ranks));
    let mut places = vec![0; queries.len()];
    packets.order.iter().zip(0_u32..).for_each(|(&query, place)| places[query as usize] = place);
    Some(Neighbours::from_ranks(queries.len(), search.k, |query| {
        &ranks[places[query] as usize * search.k..][..search.k]
    }))
}

struct Walk<'a> {
    reference: &'a Points,
    queries: &'a Points,
    tree: &'a Tree,
    /// The tree of the queries, whose leaves are the packets.
    packets: &'a Tree,
    /// How far rounding may have moved each query's key. Empty if the points are their own keys.
    slack: &'a [f32],
    search: Search<'a>,
    /// The bits of each group's shortest squared way out so far.
    exits: Vec<AtomicU32>,
}

/// Queries on their way through the tree.
struct Packet {
    queries: [usize; PACKET],
    /// Each query's group; without groups, one that no point has.
    groups: [u32; PACKET],
    /// A row for each dimension.
    keys: Vec<Lanes>,
    slack: Lanes,
    /// The `k` best ranks so far, as floats: those have the same order, and a vector minimum and maximum.
    best: Vec<[f64; PACKET]>,
    squared_radius: Lanes,
    /// The greatest squared distance that is still of use, between points and between their keys.
    limit: Lanes,
    key_limit: Lanes,
    /// How many pairs were measured one by one.
    measured: usize,
}

impl Packet {
    #[inline(always)]
    fn tighten(&mut self, is_projected: bool) {
        let worst = self.best[self.best.len() - 1];
        self.limit = from_fn(|lane| lesser(unranked(worst[lane].to_bits()).0, self.squared_radius[lane]));
        self.key_limit = self.limit;
        if is_projected {
            // The margin covers axes that are not quite orthonormal, and the rounding of the distances.
            self.key_limit = from_fn(|lane| (1.005 * self.limit[lane].sqrt() + 3.0 * self.slack[lane]).powi(2));
        }
    }

    /// Sorts a point into every lane's list. It falls off the end of those that have no use for it.
    #[inline(always)]
    fn insert(&mut self, mut ranks: [f64; PACKET]) {
        for slot in &mut self.best {
            let held = *slot;
            *slot = from_fn(|lane| lesser(held[lane], ranks[lane]));
            ranks = from_fn(|lane| greater(held[lane], ranks[lane]));
        }
    }

    /// Each query's squared distance from a node's box.
    #[inline(always)]
    fn gaps(&self, node: &Node) -> Lanes {
        let mut gaps = [0.0; PACKET];
        for ((keys, low), high) in self.keys.iter().zip(&node.low).zip(&node.high) {
            for lane in 0..PACKET {
                let gap = greater(greater(low - keys[lane], keys[lane] - high), 0.0);
                gaps[lane] += gap * gap;
            }
        }
        gaps
    }

    #[inline(always)]
    fn wants(&self, node: &Node, gaps: &Lanes) -> bool {
        let worst = &self.best[self.best.len() - 1];
        // Among many copies of a point, only those with the lowest indices can win.
        let best_possible = f64::from_bits(rank(0.0, node.least_index));
        let group = node.group.unwrap_or(u32::MAX - 1);
        any(|lane| (gaps[lane] <= self.key_limit[lane]) & (best_possible < worst[lane]) & (self.groups[lane] != group))
    }
}

impl Walk<'_> {
    /// Fills in the ranks of one leaf of queries, and returns how many pairs were measured one by one.
    fn packet(&self, leaf: usize, ranks: &mut [Rank]) -> usize {
        let order = &self.packets.order;
        let queries: [usize; PACKET] = from_fn(|lane| order[(leaf * PACKET + lane).min(order.len() - 1)] as usize);
        let groups = queries.map(|query| self.search.groups.map_or(u32::MAX, |groups| groups.1[query] as u32));
        let exit = |lane: usize| self.exits.get(groups[lane] as usize);
        let key = |dim: usize| from_fn(|lane| self.packets.keys.row(leaf * PACKET + lane)[dim]);
        let mut packet = Packet {
            queries,
            groups,
            keys: (0..self.packets.keys.dims()).map(key).collect(),
            slack: queries.map(|query| self.slack.get(query).copied().unwrap_or(0.0)),
            best: vec![[f64::from_bits(NOBODY); PACKET]; self.search.k],
            squared_radius: from_fn(|lane| {
                exit(lane).map_or(self.search.squared_radius, |exit| f32::from_bits(exit.load(Relaxed)))
            }),
            limit: [0.0; PACKET],
            key_limit: [0.0; PACKET],
            measured: 0,
        };
        wide(
            #[inline(always)]
            |fused| self.descend(&mut packet, fused),
        );
        for (lane, ranks) in ranks.chunks_exact_mut(self.search.k).enumerate() {
            ranks.iter_mut().zip(&packet.best).for_each(|(rank, slot)| *rank = slot[lane].to_bits());
            if let Some(exit) = exit(lane) {
                exit.fetch_min(unranked(ranks[0]).0.to_bits(), Relaxed);
            }
        }
        packet.measured
    }

    #[inline(always)]
    fn descend(&self, packet: &mut Packet, fused: bool) {
        let is_projected = !self.slack.is_empty();
        packet.tighten(is_projected);
        let mut pending = Vec::with_capacity(32);
        pending.push((0, 0..self.tree.leaves(), [0.0; PACKET]));
        while let Some((node, leaves, gaps)) = pending.pop() {
            if !packet.wants(&self.tree.nodes[node], &gaps) {
                continue;
            }
            let half = leaves.len() / 2;
            if half > 0 {
                let (middle, right) = (leaves.start + half, node + 2 * half);
                let left = (node + 1, leaves.start..middle, packet.gaps(&self.tree.nodes[node + 1]));
                let right = (right, middle..leaves.end, packet.gaps(&self.tree.nodes[right]));
                let left_is_nearer = total(&left.2) <= total(&right.2);
                pending.extend(if left_is_nearer { [right, left] } else { [left, right] });
                continue;
            }
            for first in (leaves.start * PACKET..leaves.end * PACKET).step_by(TILE) {
                // Unfused, the sum over a short point has the very bits of `squared_distance`.
                if is_projected {
                    self.tile(packet, first, true, fused)
                } else {
                    self.tile(packet, first, false, false)
                }
            }
        }
    }

    /// Offers the packet a few points, from the place `first` in the tree's order.
    #[inline(always)]
    fn tile(&self, packet: &mut Packet, first: usize, is_projected: bool, fused: bool) {
        let dims = packet.keys.len();
        let rows: [&[f32]; TILE] = from_fn(|at| &self.tree.keys.as_slice()[(first + at) * dims..][..dims]);
        let mut sums = [[0.0_f32; PACKET]; TILE];
        let mut done = 0;
        for end in [BOX_DIMS.min(dims), (3 * BOX_DIMS).min(dims), dims] {
            if end == done {
                break;
            }
            for (dim, keys) in packet.keys.iter().enumerate().take(end).skip(done) {
                for at in 0..TILE {
                    let value = rows[at][dim];
                    for lane in 0..PACKET {
                        let gap = keys[lane] - value;
                        sums[at][lane] = multiply_add!(fused, gap, gap, sums[at][lane]);
                    }
                }
            }
            done = end;
            let least: Lanes = from_fn(|at| lesser(lesser(sums[0][at], sums[1][at]), lesser(sums[2][at], sums[3][at])));
            if !any(|lane| least[lane] <= packet.key_limit[lane]) {
                return;
            }
        }
        for (mut squared, &index) in sums.into_iter().zip(self.tree.order.iter().skip(first)) {
            if !any(|lane| squared[lane] <= packet.key_limit[lane]) {
                continue;
            }
            let group = self.search.groups.map_or(0, |groups| groups.0[index as usize] as u32);
            if is_projected && !self.measure(packet, index as usize, &mut squared) {
                continue;
            }
            packet.insert(from_fn(|lane| {
                let is_wanted = (squared[lane] <= packet.limit[lane]) & (packet.groups[lane] != group);
                f64::from_bits(if is_wanted { rank(squared[lane], index) } else { NOBODY })
            }));
            packet.tighten(is_projected);
        }
    }

    /// Replaces the distances between keys by those between the points, or by NaN where those are of no use.
    /// Returns whether any is of use.
    #[inline(always)]
    fn measure(&self, packet: &mut Packet, index: usize, squared: &mut Lanes) -> bool {
        let mut open = (0..PACKET).fold(0_u32, |open, at| open | u32::from(squared[at] <= packet.key_limit[at]) << at);
        *squared = [f32::NAN; PACKET];
        let (point, mut is_of_use) = (self.reference.row(index), false);
        while open != 0 {
            let lane = open.trailing_zeros() as usize;
            open &= open - 1;
            packet.measured += 1;
            let query = self.queries.row(packet.queries[lane]);
            // A sum in more lanes is quicker, but rounds differently.
            if point.len() <= 4 * MOST_KEY_DIMS
                || sum_over(query, point, |a, b| (a - b) * (a - b)) <= 1.01 * packet.limit[lane]
            {
                squared[lane] = squared_distance(query, point);
                is_of_use |= squared[lane] <= packet.limit[lane];
            }
        }
        is_of_use
    }
}

/// One instruction, which `min` with its care for NaN is not.
#[inline(always)]
fn lesser<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

#[inline(always)]
fn greater<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// Without an early exit, so that it is vectorised.
#[inline(always)]
fn any(holds: impl Fn(usize) -> bool) -> bool {
    let mut any = false;
    for lane in 0..PACKET {
        any |= holds(lane);
    }
    any
}

#[inline(always)]
fn total(lanes: &Lanes) -> f32 {
    let quarters: [f32; 4] = from_fn(|at| (lanes[at] + lanes[at + 8]) + (lanes[at + 4] + lanes[at + 12]));
    (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
}
