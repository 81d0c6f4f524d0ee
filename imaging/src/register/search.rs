//! The search from many starts on coarse structures to one motion on the finest.

use nalgebra::{DVector, Isometry3};
use rayon::prelude::*;

use super::Method;
use super::comparison::Comparison;
use super::motion::Motion;

use crate::Image;

/// The smaller image keeps at least this many voxels at the coarsest scale, in 2-D and in 3-D.
const LEAST_VOXELS: [usize; 2] = [300, 2000];
/// Starts lie within this distance of the first guesses, or within a tenth of a larger image.
const REACH_MM: f64 = 16.0;

/// Further starts are turned within the slice by these angles.
const TURNS_DEG: [f64; 4] = [-30.0, -15.0, 15.0, 30.0];
/// The blur at the finest scale and at the others, in voxels.
const FINEST_SIGMA: f64 = 0.5;
const COARSE_SIGMA: f64 = 0.8;
/// What is broader than this many voxels is left out. It holds a coil's uneven brightness, and matches by chance.
const SHADING_SIGMA: f64 = 3.0;
/// Patches and blurs are one-sided within this many voxels of an edge, which would bias the result.
const MARGIN: usize = 2;

/// A motion and its score.
type Candidate = (f64, Isometry3<f64>);

/// The best motion, and the comparison at the finest scale.
pub(super) fn best(
    structures: &[Vec<Image>; 2],
    motion: &Motion,
    method: Method,
    spacing_mm: f64,
) -> Option<(Isometry3<f64>, Comparison)> {
    let mut scales = scales(structures, motion, method, spacing_mm);
    let mut candidates: Vec<Candidate> =
        starts(motion, &structures[0][0]).into_iter().map(|start| (0.0, start)).collect();
    let mut narrow = |(comparison, voxel_mm): &(Comparison, f64), rounds: usize, tolerance: f64, kept: usize| {
        let mut climbed: Vec<Candidate> = candidates
            .par_iter()
            .filter_map(|(_, start)| climb(comparison, motion, *start, rounds, *voxel_mm, tolerance))
            .collect();
        climbed.sort_by(|a, b| b.0.total_cmp(&a.0));
        candidates.clear();
        for candidate in climbed {
            let is_new = candidates.iter().all(|other| motion.distance_mm(&other.1, &candidate.1) > *voxel_mm);
            candidates.extend((is_new && candidates.len() < kept).then_some(candidate));
        }
    };
    // A few steps tell the promising starts from the rest.
    narrow(scales.last()?, 4, 0.1, 6);
    for (level, scale) in scales.iter().enumerate().rev() {
        narrow(scale, 25, if level == 0 { 0.003 } else { 0.03 }, if level + 1 == scales.len() { 3 } else { 1 });
    }
    Some((candidates.first()?.1, scales.swap_remove(0).0))
}

/// The comparison at each scale with its voxel size, finest first.
fn scales(structures: &[Vec<Image>; 2], motion: &Motion, method: Method, mut voxel_mm: f64) -> Vec<(Comparison, f64)> {
    let dims = motion.shifts.len();
    let each = |images: &[Vec<Image>; 2], change: &(dyn Fn(&Image) -> Image + Sync)| {
        images.each_ref().map(|structure| structure.par_iter().map(change).collect::<Vec<_>>())
    };

    let (mut scales, mut images) = (Vec::new(), each(structures, &|image| image.smoothed(FINEST_SIGMA)));
    loop {
        let halved_count = |structure: &Vec<Image>| structure[0].grid.size_at(2.0 * voxel_mm).iter().product::<usize>();
        let is_last = images.iter().any(|structure| halved_count(structure) < LEAST_VOXELS[dims - 2]);
        let coarser = (!is_last)
            .then(|| each(&images, &|image| image.resized(image.grid.size_at(2.0 * voxel_mm)).smoothed(COARSE_SIGMA)));
        let samples = if scales.is_empty() {
            6000
        } else if is_last {
            500
        } else {
            2000
        } * (dims - 1);
        let margin = if scales.is_empty() { MARGIN } else { 0 };
        let [fixed, moving] = each(&images, &|image| {
            let image = if method == Method::Laplacian { image.without_shading(SHADING_SIGMA) } else { image.clone() };
            let corner = image.grid.size.map(|side| if side >= 8 * margin { margin } else { 0 });
            image.cropped(corner, [0, 1, 2].map(|axis| image.grid.size[axis] - 2 * corner[axis]))
        });
        scales.push((Comparison::new(&fixed, moving, motion, method, samples), voxel_mm));
        let Some(coarser) = coarser else { return scales };
        (images, voxel_mm) = (coarser, 2.0 * voxel_mm);
    }
}

/// A lattice of shifts and a few turns around each first guess.
fn starts(motion: &Motion, fixed: &Image) -> Vec<Isometry3<f64>> {
    let dims = motion.shifts.len();
    let side: usize = if dims == 2 { 5 } else { 3 };
    let reach_mm = |axis: usize| {
        let extent_mm = fixed.grid.size[axis] as f64 * fixed.grid.spacing_mm[axis];
        REACH_MM.clamp(0.1 * extent_mm, 0.3 * extent_mm)
    };
    let lattice = (0..side.pow(dims as u32)).map(|point| {
        let along = |axis: usize| (point / side.pow(axis as u32) % side) as f64 / (side / 2) as f64 - 1.0;
        motion.by(&(0..dims).map(|axis| along(axis) * reach_mm(axis)).collect::<Vec<_>>())
    });
    let [by_header, by_centres] = &motion.starts;
    let guesses = if motion.distance_mm(by_header, by_centres) > reach_mm(0) / 4.0 { 2 } else { 1 };
    let changes = lattice.chain(TURNS_DEG.map(|degrees| motion.turned(degrees)));
    changes.flat_map(|change| motion.starts[..guesses].iter().map(move |guess| guess * change)).collect()
}

/// Takes steps until one is under `tolerance` voxels.
fn climb(
    comparison: &Comparison,
    motion: &Motion,
    mut at: Isometry3<f64>,
    rounds: usize,
    voxel_mm: f64,
    tolerance: f64,
) -> Option<Candidate> {
    let (mut fit, mut gain, mut last) = (comparison.fit(&at)?, 1.5, DVector::zeros(motion.count()));
    for _ in 0..rounds {
        // Detail that only one modality shows adds curvature and no slope, so plain steps fall short. They are
        // lengthened while they keep their direction.
        let onward = fit.step.dot(&last) / last.norm_squared();
        if onward.is_finite() {
            gain = (gain / (1.0 - onward).max(0.5)).clamp(0.3, 12.0);
        }
        let step = (&fit.step * gain).cap_magnitude(1.5 * voxel_mm);
        let next = at * motion.by(step.as_slice()).inverse();
        let Some(next_fit) = comparison.fit(&next) else { break };
        (last, at) = (std::mem::replace(&mut fit, next_fit).step, next);
        if step.norm() < tolerance * voxel_mm {
            break;
        }
    }
    Some((fit.score, at))
}
