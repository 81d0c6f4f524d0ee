//! Structural images: what an image shows, without the grey levels that its modality shows it in.

use kinefold_manifold::{Graph, Points, laplacian_eigenmap, nearest};

use super::Method;
use crate::picture::Window;
use crate::statistics::standardised;
use crate::{Image, Result};

/// One eigenvector orders the patches by brightness, and modalities order tissues differently. A few more let a
/// linear map carry one order to the other.
const EIGENVECTORS: usize = 4;
/// The patches that are embedded. The others are placed among them.
const LANDMARKS: usize = 192;
const NEIGHBOURS: usize = 16;
const BLENDED: usize = 3;
/// The blur, in voxels, that widens a patch beyond the nearest voxels.
const PATCH_SIGMA: f64 = 0.4;
/// Slopes count for less than the level: they turn with the image, and edges shift between modalities.
const SLOPE_WEIGHT: f32 = 0.35;
/// The lattice of patches: its levels, and its slopes each way from flat.
const LEVELS: usize = 96;
const SLOPE_STEPS: usize = 6;
const ENTROPY_LEVELS: usize = 12;
const ENTROPY_SIGMA: f64 = 1.5;

/// The images that `method` compares, each of mean 0 and variance 1.
pub(super) fn of(image: &Image, method: Method) -> Result<Vec<Image>> {
    let images = match method {
        Method::Laplacian => laplacian(image)?,
        Method::Entropy => vec![entropy(image)],
        Method::Intensity => vec![image.clone()],
    };
    Ok(images.into_iter().map(|image| Image { values: standardised(&image.values), ..image }).collect())
}

/// The patches of an image, each as the plane that fits it: its level and its slope along each axis. They are rounded
/// to a lattice, so that only the few thousand distinct ones need to be placed on the manifold.
struct Patches {
    distinct: Points,
    /// How many voxels have each.
    counts: Vec<u32>,
    /// Each voxel's row among them.
    rows: Vec<u32>,
}

impl Patches {
    fn of(image: &Image) -> Result<Self> {
        let blurred = image.smoothed(PATCH_SIGMA);
        let dims = image.grid.dims();

        let window = Window::of(&blurred.values);
        let blurred = blurred.map(|value| window.level(value));
        let mut keys: Vec<u32> =
            blurred.values.iter().map(|level| (level * (LEVELS - 1) as f32 + 0.5) as u32).collect();
        let kinds = 2 * SLOPE_STEPS + 1;
        for axis in 0..dims {
            for (key, slope) in keys.iter_mut().zip(blurred.gradient(axis).values) {
                // Most slopes are gentle, so those get the finer steps. None is over 1/2 but at an edge.
                let root = (2.0 * slope.abs()).min(1.0).sqrt().copysign(slope);
                *key = *key * kinds as u32 + ((root + 1.0) * SLOPE_STEPS as f32 + 0.5) as u32;
            }
        }
        let (mut values, mut counts) = (Vec::new(), Vec::new());
        let mut seen = vec![u32::MAX; LEVELS * kinds.pow(dims as u32)];

        for key in &mut keys {
            let (row, mut rest) = (&mut seen[*key as usize], *key as usize);
            if *row == u32::MAX {
                *row = counts.len() as u32;
                counts.push(0);
                for _ in 0..dims {
                    let root = (rest % kinds) as f32 / SLOPE_STEPS as f32 - 1.0;
                    values.push(SLOPE_WEIGHT * root * root.abs() / 2.0);
                    rest /= kinds;
                }
                values.push(rest as f32 / (LEVELS - 1) as f32);
            }
            counts[*row as usize] += 1;
            *key = *row;
        }
        Ok(Self { distinct: Points::new(dims + 1, values)?, counts, rows: keys })
    }

    /// Patches from all over the image. Each counts by the root of how common it is, or the background would take most.
    fn landmarks(&self) -> Points {
        let mut total = 0.0;
        let running = |&count: &u32| {
            total += f64::from(count).sqrt();
            total
        };
        let totals: Vec<f64> = self.counts.iter().map(running).collect();

        let place = |at: usize| totals.partition_point(|&sum| sum < (at as f64 + 0.5) * total / LANDMARKS as f64);
        let mut chosen: Vec<usize> = (0..LANDMARKS).map(place).collect();
        chosen.dedup();
        self.distinct.select(chosen)
    }
}

fn laplacian(image: &Image) -> Result<Vec<Image>> {
    let patches = Patches::of(image)?;
    let landmarks = patches.landmarks();

    let coordinates = laplacian_eigenmap(&Graph::nearest(&landmarks, NEIGHBOURS, &[])?, EIGENVECTORS)?.coordinates;
    let found = nearest(&landmarks, &patches.distinct, BLENDED + 1);
    let place = |patch: usize, column: usize| {
        // A landmark's weight falls to 0 as it ceases to be among the nearest, so the images have no steps.
        let distances = found.squared_distances(patch);
        let weights = distances.iter().map(|near| distances[distances.len() - 1] - near + 1e-12);
        let values = found.indices(patch).iter().map(|&landmark| coordinates.row(landmark)[column]);
        values.zip(weights.clone()).map(|(value, weight)| value * weight).sum::<f32>() / weights.sum::<f32>()
    };
    let structure = |column: usize| {
        let placed: Vec<f32> = (0..patches.counts.len()).map(|patch| place(patch, column)).collect();
        Image { grid: image.grid.clone(), values: patches.rows.iter().map(|&row| placed[row as usize]).collect() }
    };
    Ok((0..EIGENVECTORS).map(structure).collect())
}

/// The entropy of the grey levels under a Gaussian window at each voxel.
fn entropy(image: &Image) -> Image {
    let window = Window::of(&image.values);
    let levels = image.map(|value| window.level(value) * (ENTROPY_LEVELS - 1) as f32);
    (0..ENTROPY_LEVELS).fold(image.map(|_| 0.0), |sum, level| {
        let share = levels.map(|value| (1.0 - (value - level as f32).abs()).max(0.0)).smoothed(ENTROPY_SIGMA);
        sum.zip(&share, |sum, share| if share > 0.0 { sum - share * share.ln() } else { sum })
    })
}
