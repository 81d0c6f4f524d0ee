//! All that is kept of a frame.

use std::f32::consts::PI;

use kinefold_plots::Picture;
use nalgebra::DMatrix;
use rayon::prelude::*;

use super::MOST_FRAMES;
use super::view::{LEAST_SIDE, View};
use crate::input::Sequence;
use crate::picture::{Window, windowed};
use crate::statistics::{mean, median, quantile};
use crate::{Frame, Grid, Image, Progress, Result};

/// The view is shrunk to this many pixels across. Finer detail than that is mostly noise and compression.
const SIDE: usize = 160;
const TILE: usize = LEAST_SIDE;
/// A bin for each whole number of waves across a tile.
pub(super) const BINS: usize = TILE / 2 - 1;
/// Added to a brightness before dividing by it, so that noise in the dark does not pass for detail.
const DIM: f32 = 0.08;
/// The brightness from which a pixel is washed out.
const GLARE: f32 = 0.9;
const SMALL_SIDE: usize = 48;
const THUMBNAIL_SIDE: usize = 128;

pub(super) struct Description {
    /// The power at each frequency, summed over all directions and relative to the brightness: the median of tiles.
    pub spectrum: [f32; BINS],
    /// The range of brightness, relative to its mean.
    pub contrast: f32,
    /// The share of the view that is washed out.
    pub glare: f32,
    /// The view in grey, with the mean brightness outside it.
    pub small: Image,
    pub thumbnail: Picture,
}

impl Description {
    /// The amplitude of the fine detail.
    pub fn detail(&self) -> f32 {
        self.spectrum[3..8].iter().sum::<f32>().sqrt()
    }

    /// The amplitude of the finest detail over that of the coarsest, which blur lowers and dimness does not.
    pub fn sharpness(&self) -> f32 {
        (self.spectrum[7..13].iter().sum::<f32>() / self.spectrum[..2].iter().sum::<f32>()).sqrt()
    }
}

pub(super) fn describe(video: &Sequence, view: &View, progress: Progress) -> Result<Vec<Description>> {
    let whole = video.grid.size;
    let longest = whole[0].max(whole[1]) * SIDE / view.side(whole);
    let describer = Describer::new(view, video.grid.size_within(longest));
    let mut frames = Vec::new();
    video.each_batch(
        longest,
        MOST_FRAMES,
        &|_, done, _| progress("Describing frames", done, view.frame_count),
        |batch| {
            frames.par_extend(batch.par_iter().map(|frame| describer.describe(frame)));
            Ok(())
        },
    )?;
    Ok(frames)
}

struct Describer<'a> {
    view: &'a View,
    mask: Image,
    /// The corners of half-overlapping tiles within the view.
    tiles: Vec<[usize; 3]>,
    /// Cosines of 0 to [`BINS`] waves across a tile and then the sines, as rows, under Hann's window. At this size two
    /// matrix products are as quick as a fast transform.
    waves: DMatrix<f32>,
}

impl<'a> Describer<'a> {
    fn new(view: &'a View, size: [usize; 3]) -> Self {
        let mut mask = view.mask(size).map(|share| f32::from(share > 0.99));
        let starts = |axis: usize| (0..=mask.grid.size[axis] - TILE).step_by(TILE / 2);
        let all: Vec<_> = starts(1).flat_map(|y| starts(0).map(move |x| [x, y, 0])).collect();
        let is_inside = |corner: &[usize; 3]| mean(&mask.cropped(*corner, [TILE, TILE, 1]).values) == 1.0;
        let mut tiles: Vec<_> = all.iter().copied().filter(is_inside).collect();
        // What changes is scattered, so it is no endoscope's view.
        if 4 * tiles.len() < all.len() {
            (tiles, mask) = (all, mask.map(|_| 1.0));
        }
        let hann = |at: usize| (PI * (at + 1) as f32 / (TILE + 1) as f32).sin().powi(2);
        let waves = DMatrix::from_fn(TILE, TILE, |row, at| {
            let phase = 2.0 * PI * (row % (BINS + 1) * at) as f32 / TILE as f32;
            hann(at) * if row <= BINS { phase.cos() } else { phase.sin() }
        });
        Self { view, mask, tiles, waves }
    }

    fn describe(&self, frame: &Frame) -> Description {
        let (corner, size) = self.view.cut(frame.grid().size);
        let frame = Frame { channels: frame.channels.iter().map(|channel| channel.cropped(corner, size)).collect() };
        let grey = frame.grey().map(|value| (value / self.view.white).max(0.0));
        let inside: Vec<f32> =
            grey.values.iter().zip(&self.mask.values).filter(|pair| *pair.1 > 0.0).map(|pair| *pair.0).collect();
        let (level, spectra): (_, Vec<_>) =
            (mean(&inside), self.tiles.iter().map(|&corner| self.spectrum(&grey, corner)).collect());
        let small = grey
            .zip(&self.mask, |value, inside| if inside > 0.0 { value } else { level })
            .resized([SMALL_SIDE, SMALL_SIDE, 1]);
        Description {
            spectrum: std::array::from_fn(|bin| {
                median(&spectra.iter().map(|tile| tile[bin]).collect::<Vec<_>>()) + 1e-9
            }),
            contrast: (quantile(&inside, 0.95) - quantile(&inside, 0.05)) / (level + DIM),
            glare: inside.iter().filter(|&&value| value > GLARE).count() as f32 / inside.len() as f32,
            small: Image { grid: Grid::new(small.grid.size), ..small },
            thumbnail: windowed(&frame.within(THUMBNAIL_SIDE).channels, Window { black: 0.0, white: self.view.white }),
        }
    }

    fn spectrum(&self, grey: &Image, corner: [usize; 3]) -> [f32; BINS] {
        let tile = grey.cropped(corner, [TILE, TILE, 1]).values;
        let level = mean(&tile);
        // Hann's window has a mean square of 3/8 along each axis.
        let scale = 8.0 / 3.0 / (TILE * TILE) as f32 / (level + DIM);
        let tile = DMatrix::from_vec(TILE, TILE, tile).add_scalar(-level) * scale;
        let parts = &self.waves * (&self.waves * tile).transpose();
        let mut powers = [0.0; BINS];
        for (at, part) in parts.iter().enumerate() {
            let (across, down) = (at % (BINS + 1), at / TILE % (BINS + 1));
            let radius = (((across * across + down * down) as f32).sqrt() + 0.5) as usize;
            if (1..=BINS).contains(&radius) {
                // Each frequency but 0 stands for its negative too.
                powers[radius - 1] += part * part * if across.min(down) == 0 { 2.0 } else { 4.0 };
            }
        }
        powers
    }
}
