//! Each frame as a point whose distances to the others follow how far the organs moved.

use kinefold_manifold::Points;
use rayon::prelude::*;

use super::{LEAST_FRAMES, MOST_FRAMES};
use crate::input::Sequence;
use crate::output::fits_bytes;
use crate::statistics::standardised;
use crate::{Image, Progress, Result};

/// The longest side at which frames are read, in 2-D and in 3-D.
const SIDES: [usize; 2] = [96, 32];
/// The blur as a share of that side. It hides speckle, and makes shifted edges overlap.
const BLUR: f64 = 0.02;

pub(super) struct Appearance {
    /// A row for each frame, of mean 0 and variance 1.
    pub points: Points,
    /// Each frame, or its middle slice, small.
    pub previews: Vec<Image>,
    /// Whether the frames can be stored as bytes.
    pub fits_bytes: bool,
}

impl Appearance {
    pub fn read(sequence: &Sequence, is_swept: bool, progress: Progress) -> Result<Self> {
        let (mut values, mut previews, mut all_bytes) = (Vec::new(), Vec::new(), true);
        sequence.each_batch(usize::MAX, MOST_FRAMES, progress, |batch| {
            all_bytes =
                all_bytes && batch.iter().flat_map(|frame| &frame.channels).all(|image| fits_bytes(&image.values));
            let images: Vec<Image> = batch.par_iter().flat_map_iter(|frame| planes(frame.grey(), is_swept)).collect();
            let described: Vec<_> = images.par_iter().map(describe).collect();
            for (row, preview) in described {
                values.extend(row);
                previews.push(preview);
            }
            match previews.len() > MOST_FRAMES {
                true => {
                    Err(sequence.error(format!("it is over the limit of {MOST_FRAMES} frames; split it into parts")))
                }
                false => Ok(()),
            }
        })?;
        let count = previews.len();
        if count < LEAST_FRAMES {
            return Err(sequence
                .error(format!("gating needs {LEAST_FRAMES} frames, and it has {count}; give a longer sequence")));
        }
        if previews.iter().all(Image::is_constant) {
            return Err(sequence.error("every frame is constant, so there is no breathing to find; check the export"));
        }
        let points = Points::new(values.len() / count, values)?;
        if points.rows().all(|row| row == points.row(0)) {
            return Err(
                sequence.error("the picture is constant in time, so there is no breathing to find; check the export")
            );
        }
        Ok(Self { points, previews, fits_bytes: all_bytes })
    }
}

/// A frame whole, or the planes of a sweep that was stored as a volume.
pub(super) fn planes(frame: Image, is_swept: bool) -> Vec<Image> {
    if is_swept { (0..frame.grid.size[2]).map(|plane| frame.slice(2, plane)).collect() } else { vec![frame] }
}

/// A frame's point and its preview.
fn describe(frame: &Image) -> (Vec<f32>, Image) {
    let small = frame.within(SIDES[frame.grid.dims() - 2]);
    let side = small.grid.size.into_iter().max().unwrap_or(1);
    // The root keeps a few bright, pulsing vessels from outweighing the organs.
    let floor = small.values.iter().fold(0.0, |least: f32, &value| least.min(value));
    let blurred = small.map(|value| (value - floor).sqrt()).smoothed(BLUR * side as f64).within(side.div_ceil(2));
    let row = if frame.is_constant() { vec![0.0; blurred.values.len()] } else { standardised(&blurred.values) };
    (row, small.middle_slice())
}
