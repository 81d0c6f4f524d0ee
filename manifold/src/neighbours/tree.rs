//! A k-d tree whose leaves are full packets of points.

use crate::points::Points;

/// The points in a leaf, and the queries that walk a tree together.
pub(super) const PACKET: usize = 16;
/// Only the leading dimensions are split and boxed.
pub(super) const BOX_DIMS: usize = 8;
const PARALLEL_POINTS: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub low: [f32; BOX_DIMS],
    pub high: [f32; BOX_DIMS],
    pub least_index: u32,
    /// The group of its points, if they share one.
    pub group: Option<u32>,
}

/// A node over `n` leaves is followed by the nodes over its first `n / 2`, and then by those over the rest.
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    /// The points' indices, leaf after leaf.
    pub order: Vec<u32>,
    /// Their keys in that order, with the last repeated to fill its leaf.
    pub keys: Points,
}

impl Tree {
    pub fn new(keys: &Points, groups: Option<&[usize]>) -> Self {
        let leaves = keys.len().div_ceil(PACKET);
        let mut entries: Vec<u64> = (0..keys.len() as u64).collect();
        let empty = Node { low: [f32::MAX; BOX_DIMS], high: [f32::MIN; BOX_DIMS], least_index: 0, group: None };
        let mut nodes = vec![empty; 2 * leaves - 1];
        split(keys, groups, &mut entries, &mut nodes);
        let order: Vec<u32> = entries.iter().map(|&entry| entry as u32).collect();
        let keys = keys.select((0..leaves * PACKET).map(|at| order[at.min(order.len() - 1)] as usize));
        Self { nodes, order, keys }
    }

    pub fn leaves(&self) -> usize {
        self.order.len().div_ceil(PACKET)
    }
}

/// An entry has a point's index in its low half, and the value that it is being sorted by above that.
fn split(keys: &Points, groups: Option<&[usize]>, entries: &mut [u64], nodes: &mut [Node]) {
    let [node, below @ ..] = nodes else { return };
    let index = |entry: &u64| *entry as u32 as usize;
    // A leaf needs its true box. For choosing a side to split, a sample is enough.
    for key in entries.iter().step_by((entries.len() / PACKET).max(1)).map(|entry| keys.row(index(entry))) {
        for ((low, high), &value) in node.low.iter_mut().zip(&mut node.high).zip(key) {
            (*low, *high) = (low.min(value), high.max(value));
        }
    }
    if below.is_empty() {
        node.least_index = entries.iter().map(index).min().unwrap_or(0) as u32;
        node.group = groups.and_then(|groups| {
            let group = groups[index(&entries[0])];
            entries.iter().all(|entry| groups[index(entry)] == group).then_some(group as u32)
        });
        return;
    }
    let width = |dim: usize| node.high[dim] - node.low[dim];
    let widest = (1..keys.dims().min(BOX_DIMS)).fold(0, |best, dim| if width(dim) > width(best) { dim } else { best });
    for entry in entries.iter_mut() {
        let bits = keys.as_slice()[index(entry) * keys.dims() + widest].to_bits();
        let rising = bits ^ ((bits as i32 >> 31) as u32 | 1 << 31);
        *entry = u64::from(rising) << 32 | index(entry) as u64;
    }
    let half = entries.len().div_ceil(PACKET) / 2;
    entries.select_nth_unstable(half * PACKET);
    let is_large = entries.len() > PARALLEL_POINTS;
    let ((left, right), (left_nodes, right_nodes)) =
        (entries.split_at_mut(half * PACKET), below.split_at_mut(2 * half - 1));
    if is_large {
        rayon::join(|| split(keys, groups, left, left_nodes), || split(keys, groups, right, right_nodes));
    } else {
        split(keys, groups, left, left_nodes);
        split(keys, groups, right, right_nodes);
    }
    let (a, b) = (&left_nodes[0], &right_nodes[0]);
    *node = Node {
        low: std::array::from_fn(|dim| a.low[dim].min(b.low[dim])),
        high: std::array::from_fn(|dim| a.high[dim].max(b.high[dim])),
        least_index: a.least_index.min(b.least_index),
        group: a.group.filter(|_| a.group == b.group),
    };
}
