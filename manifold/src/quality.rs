//! How well coordinates describe their items: the mean distance from an item to its reconstruction, over the mean
//! distance to its nearest neighbour. Under 1, the manifold is closer to an item than any other item is.

use rayon::prelude::*;

use crate::local::{blend, kernel_weights};
use crate::neighbours::Search;
use crate::points::{Points, spread, squared_distance};
use crate::{Items, MAX_NEIGHBOURS, Neighbours, Result};

const SAMPLE: usize = 256;
/// How many neighbours a reconstruction may blend.
const BLENDS: [usize; 4] = [6, 12, 24, 48];
/// Neighbours from which the intrinsic dimension is estimated.
const DIMENSION_NEIGHBOURS: usize = 12;

/// A sample of the items, against which any number of embeddings are judged.
pub(crate) struct Judge<'a> {
    items: Items<'a>,
    own: Vec<usize>,
    pub sample: Vec<usize>,
}

impl<'a> Judge<'a> {
    pub fn new(items: Items<'a>) -> Self {
        Self { items, own: (0..items.len()).collect(), sample: spread(items.len(), SAMPLE) }
    }

    /// The sample's nearest other items.
    fn around(&self, k: usize) -> Result<Neighbours> {
        let search = Search::outside(k, &self.own, &self.sample);
        match self.items {
            Items::Points(points) => Ok(search.run(points, &points.select(self.sample.iter().copied()))),
            items => {
                search.run_measured(self.sample.len(), |_| 0..items.len(), |at, b| items.squared(self.sample[at], b))
            }
        }
    }

    /// The mean distance to the nearest item that is not a copy; zero if none is found.
    pub fn spacing(&self) -> Result<f32> {
        let (rows, mut found) = (0..self.sample.len(), self.around(1)?);
        if rows.clone().any(|at| found.squared_distances(at)[0] == 0.0) {
            found = self.around(MAX_NEIGHBOURS)?;
        }
        Ok(mean(rows.filter_map(|at| found.squared_distances(at).iter().find(|&&far| far > 0.0)).map(|far| far.sqrt())))
    }

    /// The maximum likelihood estimate of Levina and Bickel (2004): how fast neighbours multiply with distance.
    pub fn intrinsic_dims(&self) -> Result<f32> {
        let found = self.around(DIMENSION_NEIGHBOURS)?;
        let logarithms = (0..self.sample.len()).filter_map(|at| found.squared_distances(at).split_last());
        let logarithms = logarithms.flat_map(|(far, near)| near.iter().map(move |near| 0.5 * (far / near).ln()));
        Ok(mean(logarithms.filter(|logarithm| logarithm.is_finite())).recip().clamp(1.0, 20.0))
    }

    /// The mean distance from an item to the kernel mean of the others around its coordinates, and the number of
    /// neighbours that makes it least.
    pub fn error(&self, coordinates: &Points) -> Result<(f32, usize)> {
        let queries = coordinates.select(self.sample.iter().copied());
        let found = Search::outside(BLENDS[BLENDS.len() - 1], &self.own, &self.sample).run(coordinates, &queries);
        let mut best = (f32::INFINITY, BLENDS[0]);
        for k in BLENDS {
            let miss = |(at, &item): (usize, &usize)| {
                let k = k.min(found.indices(at).len());
                self.miss(item, &found.indices(at)[..k], &kernel_weights(&found.squared_distances(at)[..k]))
            };
            let misses: Result<Vec<f32>> = self.sample.par_iter().enumerate().with_min_len(64).map(miss).collect();
            let error = mean(misses?.into_iter());
            if error >= best.0 {
                break;
            }
            best = (error, k);
        }
        Ok(best)
    }

    /// The distance from an item to a weighted mean of others.
    fn miss(&self, item: usize, others: &[usize], weights: &[f32]) -> Result<f32> {
        if let Items::Points(points) = self.items {
            let mut blended = vec![0.0; points.dims()];
            blend(points, others, weights, &mut blended);
            return Ok(squared_distance(&blended, points.row(item)).sqrt());
        }
        // The mean itself is not needed: in a Euclidean space this sum of squared distances equals the same.
        let mut squared = 0.0;
        for (at, (&other, weight)) in others.iter().zip(weights).enumerate() {
            squared += weight * self.items.squared(item, other)?;
            for (&earlier, earlier_weight) in others[..at].iter().zip(weights) {
                squared -= weight * earlier_weight * self.items.squared(other, earlier)?;
            }
        }
        Ok(squared.max(0.0).sqrt())
    }
}

pub(crate) fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let (sum, count) = values.fold((0.0, 0_usize), |(sum, count), value| (sum + f64::from(value), count + 1));
    (sum / count.max(1) as f64) as f32
}

/// The mean distance between the rows of two sets.
pub(crate) fn mean_distance(a: &Points, b: &Points) -> f32 {
    mean(a.rows().zip(b.rows()).map(|(a, b)| squared_distance(a, b).sqrt()))
}
