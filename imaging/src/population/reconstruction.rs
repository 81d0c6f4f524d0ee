//! From coordinates back to images, and how far a scan lies from its own.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::cohort::Member;
use super::distances::distance;
use super::layout::{Layout, kernel_weights};
use super::mean::frechet_mean;
use crate::statistics::{evenly, quantile};
use crate::{Image, Progress};

/// Where along an axis it is shown, as shares of the population below.
pub(super) const STOPS: [f64; 5] = [0.02, 0.25, 0.5, 0.75, 0.98];
/// How many of the population's own scans are projected, to show what distance is usual.
const SAMPLE: usize = 24;

/// The population's mean at one place along an axis.
pub(super) struct Stop {
    pub place: f32,
    pub views: Vec<Image>,
}

/// A scan beside the manifold at its coordinates.
pub(super) struct Projection {
    pub scan: usize,
    pub distance: f32,
    /// The middle slice of the first view.
    pub image: Image,
}

/// The [`STOPS`] of each axis in turn, for a population of the first `count` members. The other coordinates are
/// averaged over.
pub(super) fn stops(members: &[Member], count: usize, layout: &Layout, progress: Progress) -> Vec<Stop> {
    let (total, done) = (layout.coordinates.dims() * STOPS.len(), AtomicUsize::new(0));
    let stop = |at: usize| {
        progress("Reconstructing along each axis", done.fetch_add(1, Ordering::Relaxed), total);
        let along: Vec<f32> = layout.coordinates.rows().take(count).map(|row| row[at / STOPS.len()]).collect();
        let place = quantile(&along, STOPS[at % STOPS.len()]);
        let mean = mean_near(members, along.iter().map(|own| (own - place).abs()).enumerate(), layout);
        Stop { place, views: mean.images().cloned().collect() }
    };
    (0..total).into_par_iter().map(stop).collect()
}

/// A sample of the population, each reconstructed from the others, and then every new scan.
pub(super) fn projections(members: &[Member], count: usize, layout: &Layout, progress: Progress) -> Vec<Projection> {
    let scans: Vec<usize> = evenly((0..count).collect(), SAMPLE).into_iter().chain(count..members.len()).collect();
    let done = AtomicUsize::new(0);
    let project = |&scan: &usize| {
        progress("Projecting onto the manifold", done.fetch_add(1, Ordering::Relaxed), scans.len());
        let apart = |other: usize| {
            let pairs = layout.coordinates.row(scan).iter().zip(layout.coordinates.row(other));
            (other, pairs.map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt())
        };
        let mean = mean_near(members, (0..count).filter(|&other| other != scan).map(apart), layout);
        Projection { scan, distance: distance(&mean, &members[scan]), image: mean.views[0].finest().middle_slice() }
    };
    scans.par_iter().map(project).collect()
}

fn mean_near(members: &[Member], distances: impl Iterator<Item = (usize, f32)>, layout: &Layout) -> Member {
    let weights = kernel_weights(distances, layout.neighbours);
    frechet_mean(&weights.into_iter().map(|(scan, weight)| (&members[scan], weight)).collect::<Vec<_>>())
}
