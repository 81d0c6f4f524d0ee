//! A volume for each stage from a wobbler's planes.

use nalgebra::{Matrix3, Vector3};
use rayon::prelude::*;

use super::appearance::planes;
use super::wobbler::{Sweeps, groups};
use super::{Gating, MOST_FRAMES, Wobbler};
use crate::input::Sequence;
use crate::statistics::mean;
use crate::{Grid, Image, Progress, Result};

/// The most voxels of all stages' planes together, and of one volume along a side.
const MOST_VOXELS: usize = 1 << 27;
const LONGEST_SIDE: usize = 256;

/// At each angle a stage takes the mean of its frames there, or with none the frame that is nearest in signal.
pub(super) fn volumes(gating: &Gating, sweeps: &Sweeps, sequence: &Sequence, progress: Progress) -> Result<Vec<Image>> {
    let (stages, width) = (gating.options.stages, sweeps.wobbler.angles);
    let mut shares = vec![Vec::new(); gating.signal.len()];
    for stage in 1..=stages {
        let level = mean(&gating.frames_of(stage).map(|frame| gating.signal[frame]).collect::<Vec<_>>());
        for frames in groups(&sweeps.angles, width) {
            let mut chosen: Vec<usize> =
                frames.iter().copied().filter(|&at| gating.stages[at] == Some(stage)).collect();
            if chosen.is_empty() {
                let miss = |&frame: &usize| (gating.signal[frame] - level).abs();
                chosen.extend(frames.into_iter().min_by(|a, b| miss(a).total_cmp(&miss(b))));
            }
            chosen.iter().for_each(|&frame| shares[frame].push((stage - 1, 1.0 / chosen.len() as f32)));
        }
    }

    let whole = Grid { size: [sequence.grid.size[0], sequence.grid.size[1], 1], ..sequence.grid.clone() };
    let plane = whole.resized(whole.size_within(LONGEST_SIDE.min((MOST_VOXELS / (stages * width)).isqrt())));
    let fan = Grid { size: [plane.size[0], plane.size[1], width], ..plane.clone() };
    let mut fans = vec![Image::from_fn(fan, |_| 0.0); stages];
    let mut frames = shares.iter().zip(&sweeps.angles);
    sequence.each_batch(usize::MAX, MOST_FRAMES, progress, |batch| {
        for (image, (shares, angle)) in batch.iter().flat_map(|frame| planes(frame.grey(), true)).zip(frames.by_ref()) {
            let image = image.resized(plane.size);
            for &(stage, share) in shares {
                let sums = &mut fans[stage].values[angle * plane.count()..];
                sums.iter_mut().zip(&image.values).for_each(|(sum, value)| *sum += share * value);
            }
        }
        Ok(())
    })?;
    // Shrinking moved the centre of the top row down.
    let pivot_mm = sweeps.wobbler.pivot_mm + (plane.spacing_mm.y - whole.spacing_mm.y) / 2.0;
    let left_mm = (plane.spacing_mm.x - whole.spacing_mm.x) / 2.0;
    Ok(fans.par_iter().map(|fan| unfanned(fan, Wobbler { pivot_mm, ..sweeps.wobbler }, left_mm)).collect())
}

/// Resamples planes at even angles onto a box. Its x runs along the axis of the sweep from the image's first column,
/// its y down the middle plane from that axis, and its z towards the last angle.
fn unfanned(fan: &Image, wobbler: Wobbler, left_mm: f64) -> Image {
    let ([columns, rows, angles], spacing) = (fan.grid.size, fan.grid.spacing_mm);
    let half = wobbler.sweep_deg.to_radians() / 2.0;
    let (top, bottom) = (wobbler.pivot_mm * half.cos(), wobbler.pivot_mm + (rows - 1) as f64 * spacing.y);
    let reach = bottom * half.sin();
    let step = spacing.y.max((bottom - top).max(2.0 * reach) / LONGEST_SIDE as f64);
    let sideways = (reach / step).ceil();
    let size = [columns, ((bottom - top) / step) as usize + 1, 2 * sideways as usize + 1];
    let steps = Matrix3::from_diagonal(&Vector3::new(spacing.x, step, step));
    let grid = Grid::with_steps(size, steps, Vector3::new(left_mm, top, -sideways * step));
    let polar = |at: usize| {
        let (down, aside) = (top + (at % size[1]) as f64 * step, ((at / size[1]) as f64 - sideways) * step);
        let row = (down.hypot(aside) - wobbler.pivot_mm) / spacing.y;
        [row as f32, ((aside.atan2(down) / half + 1.0) / 2.0 * (angles - 1) as f64) as f32]
    };
    let places: Vec<[f32; 2]> = (0..size[1] * size[2]).map(polar).collect();
    Image::from_fn(grid, |[x, y, z]| {
        let [row, angle] = places[z * size[1] + y];
        Some([x as f32, row, angle]).filter(|&index| fan.covers(index)).map_or(0.0, |index| fan.sample(index))
    })
}
