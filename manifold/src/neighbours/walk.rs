//! Search by tree. A packet of nearby queries walks it together, one query to a vector lane.

use std::array::from_fn;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::keys::{MOST_KEY_DIMS, Projection};
use super::tree::{BOX_DIMS, Node, PACKET, Tree};
use super::{NOBODY, Neighbours, Rank, Search, rank, unranked};
use crate::points::{Points, spread, squared_distance};
use crate::wide::sum_of_products;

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
        self.limit = lanes(|lane| lesser(unranked(worst[lane].to_bits()).0, self.squared_radius[lane]));
        self.key_limit = self.limit;
        if is_projected {
            // The margin covers axes that are not quite orthonormal, and the rounding of the distances.
            self.key_limit = lanes(|lane| (1.005 * self.limit[lane].sqrt() + 3.0 * self.slack[lane]).powi(2));
        }
    }

    /// Sorts a point into every lane's list. It falls off the end of those that have no use for it.
    #[inline(always)]
    fn insert<S: Simd>(&mut self, simd: S, mut ranks: [f64; PACKET]) {
        for slot in &mut self.best {
            for (held, rank) in S::as_mut_simd_f64s(slot).0.iter_mut().zip(S::as_mut_simd_f64s(&mut ranks).0) {
                (*held, *rank) = (simd.min_f64s(*held, *rank), simd.max_f64s(*held, *rank));
            }
        }
    }

    /// Each query's squared distance from a node's box.
    #[inline(always)]
    fn gaps<S: Simd>(&self, simd: S, node: &Node) -> Lanes {
        let mut gaps = [0.0; PACKET];
        for ((keys, &low), &high) in self.keys.iter().zip(&node.low).zip(&node.high) {
            for (sum, &key) in S::as_mut_simd_f32s(&mut gaps).0.iter_mut().zip(S::as_simd_f32s(keys).0) {
                let gap =
                    simd.sub_f32s(key, simd.min_f32s(simd.max_f32s(key, simd.splat_f32s(low)), simd.splat_f32s(high)));
                *sum = simd.add_f32s(*sum, simd.mul_f32s(gap, gap));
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

struct Descent<'a>(&'a Walk<'a>, &'a mut Packet);

impl WithSimd for Descent<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        self.0.descend(simd, self.1);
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
        Arch::new().dispatch(Descent(self, &mut packet));
        for (lane, ranks) in ranks.chunks_exact_mut(self.search.k).enumerate() {
            ranks.iter_mut().zip(&packet.best).for_each(|(rank, slot)| *rank = slot[lane].to_bits());
            if let Some(exit) = exit(lane) {
                exit.fetch_min(unranked(ranks[0]).0.to_bits(), Relaxed);
            }
        }
        packet.measured
    }

    #[inline(always)]
    fn descend<S: Simd>(&self, simd: S, packet: &mut Packet) {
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
                let left = (node + 1, leaves.start..middle, packet.gaps(simd, &self.tree.nodes[node + 1]));
                let right = (right, middle..leaves.end, packet.gaps(simd, &self.tree.nodes[right]));
                let left_is_nearer = total(&left.2) <= total(&right.2);
                pending.extend(if left_is_nearer { [right, left] } else { [left, right] });
                continue;
            }
            for first in (leaves.start * PACKET..leaves.end * PACKET).step_by(TILE) {
                if is_projected { self.tile(simd, packet, first, true) } else { self.tile(simd, packet, first, false) }
            }
        }
    }

    /// Offers the packet a few points, from the place `first` in the tree's order.
    #[inline(always)]
    fn tile<S: Simd>(&self, simd: S, packet: &mut Packet, first: usize, is_projected: bool) {
        let dims = packet.keys.len();
        let rows = &self.tree.keys.as_slice()[first * dims..][..TILE * dims];
        let mut sums = [[0.0_f32; PACKET]; TILE];
        let mut done = 0;
        while done < dims {
            let end = dims.min(BOX_DIMS + 2 * done);
            sums = add_squares(simd, sums, &packet.keys[done..end], &rows[done..], dims, is_projected);
            done = end;
            let least = lanes(|at| lesser(lesser(sums[0][at], sums[1][at]), lesser(sums[2][at], sums[3][at])));
            if !any(|lane| least[lane] <= packet.key_limit[lane]) {
                return;
            }
        }
        for (mut squared, &index) in sums.into_iter().zip(self.tree.order.get(first..).unwrap_or(&[])) {
            if !any(|lane| squared[lane] <= packet.key_limit[lane]) {
                continue;
            }
            let group = self.search.groups.map_or(0, |groups| groups.0[index as usize] as u32);
            if is_projected && !self.measure(simd, packet, index as usize, &mut squared) {
                continue;
            }
            packet.insert(
                simd,
                lanes(|lane| {
                    let is_wanted = (squared[lane] <= packet.limit[lane]) & (packet.groups[lane] != group);
                    f64::from_bits(if is_wanted { rank(squared[lane], index) } else { NOBODY })
                }),
            );
            packet.tighten(is_projected);
        }
    }

    /// Replaces the distances between keys by those between the points, or by NaN where those are of no use.
    /// Returns whether any is of use.
    #[inline(always)]
    fn measure<S: Simd>(&self, simd: S, packet: &mut Packet, index: usize, squared: &mut Lanes) -> bool {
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
                || sum_of_products::<S, true>(simd, query, point) <= 1.01 * packet.limit[lane]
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
fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// Like `from_fn`, but sure to be inlined.
#[inline(always)]
fn lanes<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; PACKET] {
    let mut lanes = [T::default(); PACKET];
    for (lane, slot) in lanes.iter_mut().enumerate() {
        *slot = value(lane);
    }
    lanes
}

/// Adds the squared differences between a packet's keys and a tile's, whose rows are `stride` apart. Unfused, the sum
/// over a short point has the very bits of `squared_distance`.
#[inline(always)]
fn add_squares<S: Simd>(
    simd: S,
    mut sums: [Lanes; TILE],
    keys: &[Lanes],
    rows: &[f32],
    stride: usize,
    fused: bool,
) -> [Lanes; TILE] {
    let len = keys.len();
    let rows = [&rows[..len], &rows[stride..][..len], &rows[2 * stride..][..len], &rows[3 * stride..][..len]];
    for (dim, keys) in keys.iter().enumerate() {
        for at in 0..TILE {
            let value = simd.splat_f32s(rows[at][dim]);
            for (sum, &key) in S::as_mut_simd_f32s(&mut sums[at]).0.iter_mut().zip(S::as_simd_f32s(keys).0) {
                let gap = simd.sub_f32s(key, value);
                *sum = if fused {
                    simd.mul_add_e_f32s(gap, gap, *sum)
                } else {
                    simd.add_f32s(*sum, simd.mul_f32s(gap, gap))
                };
            }
        }
    }
    sums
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
    let quarter = |at: usize| (lanes[at] + lanes[at + 8]) + (lanes[at + 4] + lanes[at + 12]);
    (quarter(0) + quarter(2)) + (quarter(1) + quarter(3))
}
