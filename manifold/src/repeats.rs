//! Telling a new direction from a repeated one.
//!
//! An eigenvector repeats if a local linear fit on the earlier coordinates predicts it (Dsilva and others, 2018).
//! Skipping is not enough: on a 6 × 1 strip the width has the same eigenvalue as the sixth harmonic of the length, so
//! the solver returns any blend of the two. A blend is undone among the eigenvectors of nearly equal eigenvalue.

use rayon::prelude::*;

use crate::local::{blend, linear_weights};
use crate::neighbours::Search;
use crate::points::{Points, dot, spread};
use crate::spectral::Spectrum;

const SAMPLE: usize = 1024;
const NEIGHBOURS: usize = 10;
/// Shares of an eigenvector's variance that the earlier coordinates leave unexplained: enough to hold a new
/// direction, and enough to be taken as it is.
const NEW: f32 = 0.3;
const CLEAN: f32 = 0.9;
/// Eigenvalues within this factor may have been blended.
const NEAR: f64 = 1.35;
/// Undoing a blend must gain this much over the plain eigenvector.
const WORTHWHILE: f32 = 1.02;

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
        if !is_last && first + 3 > count && values[count] < NEAR * values[first] {
            break;
        }
        let is_near = |pair: &usize| (values[first] / NEAR..=values[first] * NEAR).contains(&values[*pair]);
        // A direction that is chosen already must not come back as part of another.
        let is_unused =
            |pair: &usize| chosen.iter().all(|own| own.0.iter().all(|part| part.0 != *pair || part.1.abs() < 0.99));
        let near: Vec<usize> = (0..count.min(first + 5)).filter(is_near).filter(is_unused).collect();
        let direction = unblend(&misses, &near, first, &chosen);
        chosen.push(direction);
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
fn unblend(misses: &Points, near: &[usize], first: usize, chosen: &[Direction]) -> Direction {
    let rows: Vec<Vec<f32>> = misses.rows().map(|row| near.iter().map(|&pair| row[pair]).collect()).collect();
    let score = |shares: &[f32]| rows.iter().map(|row| dot(row, shares).abs()).sum::<f32>();
    let shares_of = |own: &Direction| near.iter().map(|&pair| own.mix(|part| f64::from(part == pair)) as f32).collect();
    let plain: Vec<f32> = shares_of(&Direction::pure(first));
    let earlier: Vec<Vec<f32>> = chosen.iter().map(shares_of).collect();
    let mut shares = plain.clone();
    for _ in 0..30 {
        let mut next = vec![0.0; near.len()];
        for row in &rows {
            let side = dot(row, &shares).signum();
            next.iter_mut().zip(row).for_each(|(next, miss)| *next += side * miss);
        }
        for earlier in &earlier {
            let overlap = dot(earlier, &next);
            next.iter_mut().zip(earlier).for_each(|(next, earlier)| *next -= overlap * earlier);
        }
        let length = dot(&next, &next).sqrt();
        next.iter_mut().for_each(|share| *share /= length);
        if std::mem::replace(&mut shares, next) == shares {
            break;
        }
    }
    let overlaps_earlier = earlier.iter().any(|earlier| dot(earlier, &plain).abs() > 0.1);
    if score(&shares) > if overlaps_earlier { 0.0 } else { WORTHWHILE * score(&plain) } {
        return Direction(near.iter().zip(shares).map(|(&pair, share)| (pair, share.into())).collect());
    }
    Direction::pure(first)
}
