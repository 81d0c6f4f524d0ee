//! What a normalised slice is compared by: where its edges lie and which way they face.

use std::f32::consts::TAU;

use super::body::Body;

const DIRECTIONS: usize = 8;
/// The cells along each side.
const CELLS: usize = 8;
/// How far an edge spreads into the cells around it, in pixels, so that an organ may lie a little apart.
const SPREAD: f64 = 3.0;
const ASPECT_WEIGHT: f32 = 0.3;
/// The numbers that describe one slice.
pub(super) const LENGTH: usize = DIRECTIONS * CELLS * CELLS + 1;

/// The root of each cell's and direction's share of the gradient, which no change of brightness or contrast moves.
pub(super) fn describe(body: &Body) -> Vec<f32> {
    let smooth = body.image.smoothed(0.7);
    let (across, down) = (smooth.gradient(0), smooth.gradient(1));
    let (strength, turns) = (across.zip(&down, f32::hypot), down.zip(&across, |y, x| y.atan2(x) / TAU));
    let cells = |direction: usize| {
        let facing = strength.zip(&turns, |strength, turn| {
            let apart = (turn - direction as f32 / DIRECTIONS as f32).abs();
            strength * (1.0 - DIRECTIONS as f32 * apart.min((1.0 - apart).abs())).max(0.0)
        });
        facing.smoothed(SPREAD).resized([CELLS, CELLS, 1]).values
    };
    let sums: Vec<f32> = (0..DIRECTIONS).flat_map(cells).collect();
    let total = sums.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    sums.iter().map(|sum| (sum / total).sqrt()).chain([ASPECT_WEIGHT * body.aspect.ln()]).collect()
}
