//! From the frames' appearance to one coordinate that follows the breathing.

use kinefold_manifold::{Graph, Pca, Points, isomap};
use nalgebra::{DMatrix, DVector};

use super::rhythm::{Finding, Rhythm};
use crate::statistics::{quantile, standardised};
use crate::{Grid, Image, Result};

const COMPONENTS: usize = 20;
/// A frame this many times farther from the mean than nine in ten has lost its picture.
const LOST: f32 = 4.0;
/// Changes under this share of a frame's own contrast are those of compression, however regular.
const LEAST_CHANGE: f32 = 0.005;
/// What outlasts a Gaussian of this many breaths is slow.
const SLOW_BREATHS: f64 = 0.75;

/// A column for each frame.
pub(super) type Track = DMatrix<f32>;

/// The principal components of the frames, in units of a frame's contrast, and the frames that have lost their
/// picture. Those take the place of the nearest frame that has one.
pub(super) fn components(points: &Points) -> Result<(Track, Vec<usize>)> {
    let dims = COMPONENTS.min(points.dims()).min(points.len() - 1);
    let fit = |points: &Points| -> Result<Track> {
        let coordinates = Pca::fit(points, dims)?.1.coordinates;
        Ok(Track::from_column_slice(dims, points.len(), coordinates.as_slice()) / (points.dims() as f32).sqrt())
    };
    let track = fit(points)?;
    let sizes: Vec<f32> = track.column_iter().map(|frame| frame.norm()).collect();
    let limit = LOST * quantile(&sizes, 0.9);
    let (lost, kept): (Vec<usize>, Vec<usize>) = (0..points.len()).partition(|&frame| sizes[frame] > limit);
    if lost.is_empty() {
        return Ok((track, lost));
    }
    let stand_in = |frame: usize| kept[kept.partition_point(|&other| other < frame).min(kept.len() - 1)];
    Ok((fit(&points.select((0..points.len()).map(stand_in)))?, lost))
}

/// The breathing signal of a probe that stays in one plane, of either sign.
pub(super) fn follow(track: &Track, rate_hz: Option<f64>) -> Result<(Vec<f32>, Finding)> {
    let mut rhythm = Rhythm::of(track, rate_hz);
    if spread(track) < LEAST_CHANGE {
        rhythm.finding = Finding::Nothing;
    }
    let steady = match rhythm.finding {
        Finding::Breaths { period, .. } => without_drift(&rhythm.track, period),
        _ => rhythm.track,
    };
    Ok((embed(&steady)?, rhythm.finding))
}

/// The root of the mean squared distance of the frames from their mean.
pub(super) fn spread(track: &Track) -> f32 {
    track.column_variance().sum().sqrt()
}

/// One standardised coordinate. Isomap keeps it proportional to the movement, which an eigenmap flattens at both
/// ends; and with so many neighbours the graph joins each breath to the others, not just each frame to the next.
pub(super) fn embed(track: &Track) -> Result<Vec<f32>> {
    let points = Points::new(track.nrows(), track.as_slice().into())?;
    let graph = Graph::nearest(&points, (points.len() / 8).clamp(5, 250), &[])?;
    Ok(standardised(isomap(&graph, 1, Some(points.len().min(200)))?.coordinates.as_slice()))
}

/// Each component blurred in time by a Gaussian of `sigma` frames.
pub(super) fn smoothed(track: &Track, sigma: f64) -> Track {
    let image = Image { grid: Grid::new([track.nrows(), track.ncols(), 1]), values: track.as_slice().into() };
    Track::from_vec(track.nrows(), track.ncols(), image.smoothed_along(1, sigma).values)
}

/// The straight line in time that fits the track best, about its mean.
pub(super) fn trend(track: &Track) -> Track {
    let middle = (track.ncols() - 1) as f32 / 2.0;
    let time = DVector::from_fn(track.ncols(), |frame, _| frame as f32 - middle).normalize();
    track * &time * time.transpose()
}

/// Takes out slow changes, but for those that look like breathing: deeper and shallower breaths are slow too.
fn without_drift(track: &Track, period: f64) -> Track {
    let trend = trend(track);
    let level = track - &trend;
    let fast = &level - smoothed(&level, SLOW_BREATHS * period);
    let axes = (&fast * fast.transpose()).symmetric_eigen();
    let breath = axes.eigenvectors.column(axes.eigenvalues.imax());
    let along = |track: &Track| breath * (breath.transpose() * track);
    // A trend that mostly points elsewhere is drift, also in the part that happens to point along the breath.
    let share = along(&trend).norm_squared() / trend.norm_squared().max(f32::MIN_POSITIVE);
    along(&(level - &fast + trend * share)) + fast
}
