//! k-means clustering with k-means++ seeding (Arthur and Vassilvitskii, 2007).

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::nearest;
use crate::points::{Points, squared_distance};

const MAX_ROUNDS: usize = 30;

/// Points sorted into clusters, none of them empty.
#[derive(Clone, Debug)]
pub struct Clusters {
    /// The mean of each cluster.
    pub centres: Points,
    /// Each point's row in `centres`.
    pub labels: Vec<usize>,
}

/// Sorts the points into `k` clusters (at least one), or fewer if there are fewer distinct points.
pub fn kmeans(points: &Points, k: usize, seed: u64) -> Clusters {
    let mut clusters = Clusters { centres: seed_centres(points, k, seed), labels: Vec::new() };
    for _ in 0..MAX_ROUNDS {
        let labels = assign(points, &clusters.centres);
        if labels == clusters.labels {
            break;
        }
        clusters = Clusters { centres: means(points, &labels, clusters.centres.len()), labels };
    }
    clusters
}

/// The tightest of several runs of [`kmeans`] from different seeds, which one unlucky start cannot spoil.
pub fn kmeans_best_of(points: &Points, k: usize, tries: u64) -> Clusters {
    let run = |seed| {
        let clusters = kmeans(points, k, seed);
        let misfit = |(point, &label)| f64::from(squared_distance(point, clusters.centres.row(label)));
        (points.rows().zip(&clusters.labels).map(misfit).sum::<f64>(), clusters)
    };
    (1..tries).map(run).fold(run(0), |best, next| if next.0 < best.0 { next } else { best }).1
}

/// Draws each centre with a chance in proportion to its squared distance from those already drawn.
fn seed_centres(points: &Points, k: usize, seed: u64) -> Points {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut centres = Vec::new();
    let mut gaps = vec![f32::MAX; points.len()];
    for _ in 0..k.max(1) {
        let mut remaining = random.random::<f64>() * gaps.iter().map(|&gap| f64::from(gap)).sum::<f64>();
        let drawn = gaps.iter().position(|&gap| {
            remaining -= f64::from(gap);
            remaining < 0.0
        });
        let Some(drawn) = drawn.or_else(|| gaps.iter().rposition(|&gap| gap > 0.0)) else { break };
        let centre = points.row(drawn);
        gaps.iter_mut().zip(points.rows()).for_each(|(gap, point)| *gap = gap.min(squared_distance(point, centre)));
        centres.extend_from_slice(centre);
    }
    Points::from_averages(points.dims(), centres)
}

/// Labels each point with its nearest centre. A centre left with none takes the worst-fitted point that can be spared.
fn assign(points: &Points, centres: &Points) -> Vec<usize> {
    let found = nearest(centres, points, 1);
    let mut labels: Vec<usize> = (0..points.len()).map(|point| found.indices(point)[0]).collect();
    let mut sizes = vec![0_usize; centres.len()];
    labels.iter().for_each(|&label| sizes[label] += 1);
    while let Some(empty) = sizes.iter().position(|&size| size == 0) {
        let spare = (0..points.len()).filter(|&point| sizes[labels[point]] > 1);
        let misfit = |point: usize| found.squared_distances(point)[0];
        let Some(worst) = spare.max_by(|&a, &b| misfit(a).total_cmp(&misfit(b))) else { break };
        sizes[labels[worst]] -= 1;
        sizes[empty] = 1;
        labels[worst] = empty;
    }
    labels
}

fn means(points: &Points, labels: &[usize], count: usize) -> Points {
    let dims = points.dims();
    let (mut sums, mut sizes) = (vec![0.0; count * dims], vec![0.0; count]);
    for (point, &label) in points.rows().zip(labels) {
        sizes[label] += 1.0;
        sums[label * dims..][..dims].iter_mut().zip(point).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    Points::from_averages(dims, sums.iter().enumerate().map(|(at, sum)| (sum / sizes[at / dims]) as f32).collect())
}
