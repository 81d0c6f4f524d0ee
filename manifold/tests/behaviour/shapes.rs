//! Generated points, and plain measures of agreement.

use kinefold_manifold::Points;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub fn cloud(len: usize, dims: usize, seed: u64) -> Points {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    Points::new(dims, (0..len * dims).map(|_| random.random()).collect()).unwrap()
}

pub fn line(values: &[f32]) -> Points {
    Points::new(1, values.to_vec()).unwrap()
}

pub fn squared(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}

pub fn each<const DIMS: usize>(points: &Points, map: impl Fn(&[f32]) -> [f32; DIMS]) -> Points {
    Points::new(DIMS, points.rows().flat_map(map).collect()).unwrap()
}

/// A smooth image of plane points in many dimensions.
pub fn lifted(plane: &Points, dims: usize) -> Points {
    let waves = cloud(dims, 3, 99);
    let values =
        plane.rows().flat_map(|p| waves.rows().map(|w| (3.0 * (w[0] * p[0] - w[1] * p[1]) + 6.0 * w[2]).sin()));
    Points::new(dims, values.collect()).unwrap()
}

/// A sheet of 4 by 2 units, bent to most of a cylinder without stretching.
pub fn bent(unit: &Points) -> Points {
    each(unit, |p| [(4.0 * p[0]).cos(), (4.0 * p[0]).sin(), 2.0 * p[1]])
}

pub fn column(points: &Points, at: usize) -> Vec<f32> {
    points.rows().map(|row| row[at]).collect()
}

/// Without its sign.
pub fn correlation(a: &[f32], b: &[f32]) -> f64 {
    let centred = |values: &[f32]| {
        let mean = values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64;
        values.iter().map(|&value| f64::from(value) - mean).collect::<Vec<_>>()
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (a, b) = (centred(a), centred(b));
    dot(&a, &b).abs() / (dot(&a, &a) * dot(&b, &b)).sqrt()
}

pub fn rank_correlation(a: &[f32], b: &[f32]) -> f64 {
    let ranks = |values: &[f32]| {
        let mut sorted = values.to_vec();
        sorted.sort_by(f32::total_cmp);
        values.iter().map(|value| sorted.partition_point(|other| other < value) as f32).collect::<Vec<_>>()
    };
    correlation(&ranks(a), &ranks(b))
}
