//! Telling a new direction from a repeated one.
//!
//! An eigenvector repeats if a local linear fit on the earlier coordinates predicts it (Dsilva and others, 2018).
//! Skipping is not enough: on a 6 × 1 strip the width has the same eigenvalue as the sixth harmonic of the length, so
//! the solver returns any blend of the two. A blend is undone among the eigenvectors of nearly equal eigenvalue.

use rayon::prelude::*;

use crate::local::{blend, linear_weights};
use crate::neighbours::Search;
use crate::points::{Points, spread};
use crate::spectral::Spectrum;
use crate::wide::dot;

const SAMPLE: usize = 1024;
const NEIGHBOURS: usize = 10;
/// Shares of an eigenvector's variance that the earlier coordinates leave unexplained: enough to hold a new
/// direction, and enough to be taken as it is.
const NEW: f32 = 0.3;
const CLEAN: f32 = 0.9;
/// Up to this many items for each harmonic, uneven sampling blends eigenvectors whose eigenvalues are far apart.
const ROUGH_ITEMS: usize = 1000;
/// Of two equally new directions the smoother is wanted, so the score is divided by this power of the eigenvalue.
const SMOOTHNESS: f64 = 0.3;
const CLIMB_STEPS: usize = 10;
/// Places along the first coordinate at which a twist is looked for.
const CUTS: usize = 10;
/// Undoing a blend must gain this much over the plain eigenvector.
const WORTHWHILE: f64 = 1.02;

/// A unit combination of eigenvectors.
pub(crate) struct Direction(Vec<(usize, f64)>);

impl Direction {
    pub fn pure(pair: usize) -> Self {
        Self(vec![(pair, 1.0)])
    }

    pub fn mix(&self, value: impl Fn(usize) -> f64) -> f64 {
        self.0.iter().map(|&(pair, share)| share * value(pair)).sum()
    }

    pub fn eigenvalue(&self, values: &[f64]) -> f64 {
        self.0.iter().map(|&(pair, share)| share * share * values[pair]).sum()
    }

    /// The eigenvector with the largest share.
    pub fn main(&self) -> usize {
        self.0.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())).map_or(0, |part| part.0)
    }

    /// One past the last eigenvector that it uses.
    pub fn end(&self) -> usize {
        self.0.last().map_or(0, |part| part.0 + 1)
    }
}

/// Up to `dims` directions, none a function of those before it. Unless the spectrum `is_last`, one that may be blended
/// with eigenvectors beyond it is left for a longer spectrum.
pub(crate) fn directions(spectrum: &Spectrum<'_>, len: usize, dims: usize, is_last: bool) -> Vec<Direction> {
    let values = spectrum.values();
    // The last vector only speeds up the others, unless the graph has no more.
    let count = if values.len() + 1 == len { values.len() } else { values.len() - 1 };
    let sample = spread(len, SAMPLE);
    let rows = sample.iter().flat_map(|&item| (0..count).map(move |pair| spectrum.at(item, pair)));
    let rows: Vec<f64> = rows.collect();
    let scale = (rows.len() as f64 / rows.iter().map(|value| value * value).sum::<f64>()).sqrt();
    let vectors = Points::from_averages(count, rows.iter().map(|value| (value * scale) as f32).collect());
    let mean = vectors.mean();
    let variance = |pair: usize| vectors.rows().map(|row| (row[pair] - mean[pair]).powi(2)).sum::<f32>();

    let mut chosen = vec![Direction::pure(0)];
    while chosen.len() < dims {
        let place = |row: &[f32]| chosen.iter().map(|own| own.mix(|pair| row[pair].into()) as f32).collect::<Vec<_>>();
        let misses = misses(&Points::from_averages(chosen.len(), vectors.rows().flat_map(place).collect()), &vectors);
        let novelty = |pair: usize| misses.rows().map(|row| row[pair].powi(2)).sum::<f32>() / variance(pair);
        let is_free = |pair: &usize| chosen.iter().all(|own| own.main() != *pair);
        let Some(first) = (0..count).filter(is_free).find(|&pair| novelty(pair) >= NEW) else { break };
        if first == chosen.len() && novelty(first) >= CLEAN {
            chosen.push(Direction::pure(first));
            continue;
        }
        let (near, margin) = if len <= ROUGH_ITEMS * first.max(5) { (2.5, 9) } else { (1.35, 3) };
        let is_near = |pair: &usize| values[*pair] <= values[first] * near;
        if !is_last && first + margin > count && is_near(&count) {
            break;
        }
        // A direction that is chosen already must not come back as part of another.
        let is_unused = |pair: &usize| chosen.iter().all(|own| own.mix(|part| f64::from(part == *pair)).abs() < 0.99);
        let near: Vec<usize> = (0..count.min(first + margin + 2)).filter(is_near).filter(is_unused).collect();
        let starts: Vec<usize> = near.iter().copied().filter(|&pair| is_free(&pair) && novelty(pair) >= NEW).collect();
        let along: Vec<f32> = vectors.rows().map(|row| row[0]).collect();
        let direction = unblend(&misses, &along, values, &near, &starts, &chosen);
        chosen.push(direction.unwrap_or(Direction::pure(first)));
    }
    chosen
}

/// What a local linear fit on `coordinates` leaves of each vector, with every point left out of its own fit.
fn misses(coordinates: &Points, vectors: &Points) -> Points {
    let own: Vec<usize> = (0..coordinates.len()).collect();
    let found = Search::outside(NEIGHBOURS.max(2 * coordinates.dims()), &own, &own).run(coordinates, coordinates);
    let mut misses = vec![0.0; vectors.as_slice().len()];
    misses.par_chunks_mut(vectors.dims()).enumerate().with_min_len(256).for_each(|(point, miss)| {
        let around = found.indices(point);
        blend(vectors, around, &linear_weights(coordinates, around, coordinates.row(point), 0.1), miss);
        miss.iter_mut().zip(vectors.row(point)).for_each(|(miss, value)| *miss = value - *miss);
    });
    Points::from_averages(vectors.dims(), misses)
}

/// The combination of the `near` eigenvectors, at right angles to those `chosen`, with the largest sum of absolute
/// misses. Squares would find what is new; absolute values also prefer it evenly spread to gathered at one end.
/// It is sought from each of the `starts`; none means that the first of those is as good.
fn unblend(
    misses: &Points,
    along: &[f32],
    values: &[f64],
    near: &[usize],
    starts: &[usize],
    chosen: &[Direction],
) -> Option<Direction> {
    let columns: Vec<Vec<f32>> = near.iter().map(|&pair| misses.rows().map(|row| row[pair]).collect()).collect();
    let columns = Points::from_averages(misses.len(), columns.concat());
    let all: Vec<usize> = (0..near.len()).collect();
    let mixed = |shares: &[f32]| {
        let mut mixed = vec![0.0; columns.dims()];
        blend(&columns, &all, shares, &mut mixed);
        mixed
    };
    let direction =
        |shares: &[f32]| Direction(near.iter().zip(shares).map(|(&pair, &share)| (pair, share.into())).collect());
    let score = |shares: &[f32]| {
        let sum: f32 = mixed(shares).iter().map(|miss| miss.abs()).sum();
        f64::from(sum) / direction(shares).eigenvalue(values).powf(SMOOTHNESS)
    };
    let shares_of = |own: &Direction| near.iter().map(|&pair| own.mix(|part| f64::from(part == pair)) as f32).collect();
    let earlier: Vec<Vec<f32>> = chosen.iter().map(shares_of).collect();
    // With a `cut`, the first step takes the opposite sign wherever the first coordinate is beyond it.
    let climb = |mut shares: Vec<f32>, mut cut: f32| {
        for _ in 0..CLIMB_STEPS {
            let side = |(&miss, &along): (&f32, &f32)| 1_f32.copysign(if along > cut { -miss } else { miss });
            let sides: Vec<f32> = mixed(&shares).iter().zip(along).map(side).collect();
            cut = f32::INFINITY;
            shares = columns.rows().map(|column| dot(column, &sides)).collect();
            for earlier in &earlier {
                let overlap = dot(earlier, &shares);
                shares.iter_mut().zip(earlier).for_each(|(share, earlier)| *share -= overlap * earlier);
            }
            let length = dot(&shares, &shares).sqrt();
            shares.iter_mut().for_each(|share| *share /= length);
        }
        (score(&shares), shares)
    };
    let plain: Vec<f32> = shares_of(&Direction::pure(*starts.first()?));
    let overlaps_earlier = earlier.iter().any(|earlier| dot(earlier, &plain).abs() > 0.1);
    let bar = if overlaps_earlier { 0.0 } else { WORTHWHILE * score(&plain) };
    let by_score = |a: &(f64, Vec<f32>), b: &(f64, Vec<f32>)| a.0.total_cmp(&b.0);
    let climbs = starts.iter().map(|&start| climb(shares_of(&Direction::pure(start)), f32::INFINITY));
    let mut best = climbs.filter(|(score, _)| score.is_finite()).max_by(by_score)?;
    // A climb cannot undo a twist, where the width changes its sign part of the way along.
    let mut cuts = along.to_vec();
    cuts.sort_unstable_by(f32::total_cmp);
    for _ in 0..CUTS {
        let untwisted = (1..CUTS).map(|at| climb(best.1.clone(), cuts[at * cuts.len() / CUTS]));
        let Some(better) = untwisted.filter(|other| other.0 > 1.002 * best.0).max_by(by_score) else { break };
        best = better;
    }
    (best.0 > bar).then(|| direction(&best.1))
}
