//! From scans to coordinates: which pairs are registered, Isomap, and the kernel coordinate mapping.

use std::sync::atomic::{AtomicUsize, Ordering};

use kinefold_manifold::{Graph, Items, Neighbourhood, Points, Weights, isomap, kernel, nearest};
use rayon::prelude::*;

use super::cohort::Member;
use super::deformation::Field;
use super::distances::Distances;
use super::mean::average;
use crate::statistics::mean;
use crate::{Error, Progress, Result};

/// The most coordinates; a population gets one for every five scans.
pub(super) const MOST_DIMS: usize = 10;
/// How many neighbours are registered for each one that is used.
const CANDIDATES: usize = 2;
/// The share of the squared distance to a scan's nearest neighbour that is taken for detail of its own.
const OWN_DETAIL: f32 = 0.6;

/// A population's manifold, with any new scans placed in it.
pub(super) struct Layout {
    /// How many scans a kernel blends.
    pub neighbours: usize,
    /// The registered pairs within the population, with their distances.
    pub pairs: Vec<(usize, usize, f32)>,
    /// The mean distance from one of its scans to the nearest other.
    pub spacing: f32,
    /// How many pieces its graph had before they were bridged.
    pub pieces: usize,
    /// A row for each of its scans, and then for each new one.
    pub coordinates: Points,
}

impl Layout {
    /// Lays out the first `count` of the `members`. The others are new, and move nothing.
    pub fn of(members: &[Member], count: usize, distances: &mut Distances, progress: Progress) -> Result<Self> {
        if members[..count].iter().all(|member| member.checksum == members[0].checksum) {
            return Err(Error::Unsuitable("all the scans are the same image; check how they were exported".into()));
        }
        let neighbours = (count / 10).clamp(4, 20);
        let near = near_pairs(members, count, CANDIDATES * neighbours, progress)?;
        let lengths = distances.measure(members, &near, progress)?;
        let measured: Vec<_> = near.into_iter().zip(lengths).map(|((a, b), length)| (a, b, length)).collect();
        let both_ways = |&(a, b, length): &(usize, usize, f32)| [(a, b, length), (b, a, length)];
        let mut around = vec![Vec::new(); members.len()];
        measured
            .iter()
            .flat_map(both_ways)
            .filter(|pair| pair.1 < count)
            .for_each(|(a, b, length)| around[a].push((b, length)));
        let least = |own: &Vec<(usize, f32)>| own.iter().map(|near| near.1).filter(|&far| far > 0.0).reduce(f32::min);
        let least: Vec<f32> = around.iter().map(|own| least(own).unwrap_or(0.0)).collect();
        // No two brains fold alike, which adds much the same to every distance. Left in, it would have Isomap count
        // the steps of a path and not its length.
        let reduced = |a: usize, b: usize, length: f32| {
            (length.powi(2) - OWN_DETAIL * least[a].powi(2).midpoint(least[b].powi(2))).max(0.0).sqrt()
        };
        let pairs: Vec<_> = measured.into_iter().filter(|pair| pair.1 < count).collect();
        let edges: Vec<_> = pairs.iter().map(|&(a, b, length)| (a, b, reduced(a, b, length))).collect();
        let graph = Graph::new(Items::Pairs(count, &edges), Neighbourhood::Nearest(neighbours), Weights::Local)?;
        let sites = isomap(&graph, MOST_DIMS.min(count / 5), None)?.coordinates;

        // A scan's own site is left out, so that old and new scans are placed alike.
        let place = |(a, around): (usize, Vec<(usize, f32)>)| {
            let weights = kernel_weights(around.into_iter().map(|(b, length)| (b, reduced(a, b, length))), neighbours);
            let along = |dim: usize| weights.iter().map(|&(b, weight)| weight * sites.row(b)[dim]).sum();
            (0..sites.dims()).map(along).collect::<Vec<f32>>()
        };
        let coordinates = Points::new(sites.dims(), around.into_iter().enumerate().flat_map(place).collect())?;
        Ok(Self { neighbours, pairs, spacing: mean(&least[..count]), pieces: graph.pieces(), coordinates })
    }
}

/// The `most` nearest of some scans at these distances, with Gaussian weights that fall to 1/e² of the first's.
pub(super) fn kernel_weights(distances: impl Iterator<Item = (usize, f32)>, most: usize) -> Vec<(usize, f32)> {
    let mut near: Vec<_> = distances.collect();
    near.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (scans, distances): (Vec<usize>, Vec<f32>) = near.into_iter().take(most).unzip();
    let span = distances.last().zip(distances.first()).map_or(0.0, |(far, near)| far * far - near * near);
    scans.into_iter().zip(kernel::weights(&distances, span.sqrt() / 2.0)).collect()
}

/// The pairs that are worth registering, lower index first. Each scan is registered once, to the population's
/// average; two whose deformations are alike are near.
fn near_pairs(members: &[Member], count: usize, each: usize, progress: Progress) -> Result<Vec<(usize, usize)>> {
    let template = average(&members[..count].iter().map(|member| (member, 1.0 / count as f32)).collect::<Vec<_>>());
    let done = AtomicUsize::new(0);
    let summarise = |member: &Member| {
        progress("Finding the near pairs", done.fetch_add(1, Ordering::Relaxed), members.len());
        let fields = template.views.iter().zip(&member.views).map(|(fixed, moving)| Field::between(fixed, moving));
        fields.flat_map(|field| field.summary()).collect::<Vec<f32>>()
    };
    let summaries = |members: &[Member]| members.par_iter().flat_map_iter(summarise).collect::<Vec<f32>>();
    let values = summaries(&members[..count]);
    let old = Points::new(values.len() / count, values)?;
    let mut pairs: Vec<_> = Graph::nearest(&old, each, &[])?.edges().into_iter().map(|(a, b, _)| (a, b)).collect();
    let found = nearest(&old, &Points::new(old.dims(), summaries(&members[count..]))?, each);
    pairs.extend((count..members.len()).flat_map(|new| found.indices(new - count).iter().map(move |&old| (old, new))));
    Ok(pairs)
}
