//! The part of the picture that the endoscope fills, without the black border and the text beside it.

use std::ops::Range;

use super::{LEAST_FRAMES, MOST_FRAMES};
use crate::input::Sequence;
use crate::statistics::{extremes, mean, quantile};
use crate::{Image, Progress, Result};

const SIDE: usize = 128;
/// The view is at least this many pixels across, which is one tile of the spectrum.
pub(super) const LEAST_SIDE: usize = 32;

pub(super) struct View {
    /// 1 within the view and 0 outside it, over the whole picture.
    mask: Image,
    /// The view's box, as shares of the picture's width and height.
    bounds: [Range<f64>; 2],
    /// The value of full brightness.
    pub white: f32,
    pub frame_count: usize,
}

impl View {
    /// The view is what changes and is sometimes lit.
    pub fn find(video: &Sequence, progress: Progress) -> Result<Self> {
        let [width, height, depth] = video.grid.size;
        if depth > 1 || width.min(height) < LEAST_SIDE {
            let size = video.grid.size_text();
            return Err(video.error(format!(
                "its frames are {size}; give a video of pictures of at least {LEAST_SIDE} x {LEAST_SIDE}"
            )));
        }
        let grid = video.grid.resized(video.grid.size_within(SIDE));
        let (mut sums, mut count, mut brightest, mut has_picture) = (vec![[0.0; 3]; grid.count()], 0, 0.0_f32, false);
        video.each_batch(SIDE, MOST_FRAMES, progress, |batch| {
            for image in batch.iter().map(|frame| frame.grey()) {
                let dark = 0.25 * mean(&image.values);
                for ([sum, squares, lit], &value) in sums.iter_mut().zip(&image.values) {
                    (*sum, *squares) = (*sum + f64::from(value), *squares + f64::from(value).powi(2));
                    *lit += f64::from(value > dark);
                }
                let (least, most) = extremes(&image.values);
                (count, brightest) = (count + 1, brightest.max(most));
                has_picture |= most - least > 1e-4 * most.abs();
            }
            Ok(())
        })?;
        if count < LEAST_FRAMES {
            return Err(
                video.error(format!("a review needs {LEAST_FRAMES} frames, and it has {count}; give a longer video"))
            );
        }
        if !has_picture {
            return Err(video.error("every frame is constant, so there is nothing to watch; check the export"));
        }
        let means = || sums.iter().map(|sums| sums.map(|sum| sum / count as f64));
        let changes: Vec<f32> =
            means().map(|[mean, square, _]| (square - mean * mean).max(0.0).sqrt() as f32).collect();
        // Measured against the liveliest quarter, since the view may be less than half of the picture. A picture that
        // hardly changes anywhere is all view.
        let usual = quantile(&changes, 0.75);
        let least = if usual > 0.01 * brightest { 0.15 * usual } else { 0.0 };
        let values = means().zip(&changes).map(|([_, _, lit], &change)| f32::from(change >= least && lit > 0.1));
        let mask = Image { grid, values: values.collect() };
        let white = [1.0, 255.0].into_iter().find(|&white| brightest <= 1.001 * white).unwrap_or(brightest);
        let bounds = [0, 1].map(|axis| {
            let mut size = [1; 3];
            size[axis] = mask.grid.size[axis];
            let run = longest_run(&mask.resized(size).values);
            let shares = run.start as f64 / size[axis] as f64..run.end as f64 / size[axis] as f64;
            if (shares.end - shares.start) * video.grid.size[axis] as f64 >= LEAST_SIDE as f64 {
                shares
            } else {
                0.0..1.0
            }
        });
        Ok(Self { mask, bounds, white, frame_count: count })
    }

    /// The shorter side of the view in a picture of this size.
    pub fn side(&self, size: [usize; 3]) -> usize {
        let [width, height, _] = self.cut(size).1;
        width.min(height)
    }

    /// The corner and the size of the view in a picture of this size.
    pub fn cut(&self, size: [usize; 3]) -> ([usize; 3], [usize; 3]) {
        let [across, down] = [0, 1].map(|axis| {
            let place = |share: f64| (share * size[axis] as f64).round() as usize;
            (place(self.bounds[axis].start), place(self.bounds[axis].end) - place(self.bounds[axis].start))
        });
        ([across.0, down.0, 0], [across.1, down.1, 1])
    }

    /// The mask within the view's box, for a picture of this size.
    pub fn mask(&self, size: [usize; 3]) -> Image {
        let (corner, cut) = self.cut(size);
        self.mask.resized(size).cropped(corner, cut)
    }
}

/// The longest run of rows or columns that are a third as full as the fullest.
fn longest_run(shares: &[f32]) -> Range<usize> {
    let least = extremes(shares).1 / 3.0;
    let mut start = 0;
    let runs = shares.split(|&share| share < least).map(|run| {
        start += run.len() + 1;
        start - run.len() - 1..start - 1
    });
    runs.max_by_key(Range::len).unwrap_or(0..shares.len())
}
