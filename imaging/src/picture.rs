//! Images as pictures for a report. A volume shows its middle slice, and pixels come out square.

use kinefold_plots::{Chart, Colouring, Picture, scatter};

use crate::statistics::{extremes, quantile};
use crate::{Grid, Image};

/// No picture in a report needs more pixels along a side.
const LONGEST_SIDE: usize = 512;

/// The values that are drawn as black and as white.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// The value of black.
    pub black: f32,
    /// The value of white.
    pub white: f32,
}

impl Window {
    /// The window that leaves out the darkest and the brightest half per cent, unless nothing else varies.
    pub fn of(values: &[f32]) -> Self {
        // A prime step falls in no stripes.
        let some: Vec<f32> = values.iter().copied().step_by(if values.len() > 10_000 { 7 } else { 1 }).collect();
        let spared = Some((quantile(&some, 0.005), quantile(&some, 0.995))).filter(|(black, white)| white > black);
        let (black, white) = spared.unwrap_or_else(|| extremes(values));
        Self { black, white }
    }

    /// A value's brightness from 0 to 1.
    pub fn level(self, value: f32) -> f32 {
        ((value - self.black) / (self.white - self.black).max(f32::MIN_POSITIVE)).clamp(0.0, 1.0)
    }
}

/// A grey image in its own window.
pub fn grey(image: &Image) -> Picture {
    let slice = image.middle_slice();
    windowed(std::slice::from_ref(&slice), Window::of(&slice.values))
}

/// A grey image, or the red, green and blue of one, in a given window.
pub(crate) fn windowed(channels: &[Image], window: Window) -> Picture {
    let Grid { size: [width, height, _], spacing_mm, .. } = channels[0].grid;
    let extent_mm = [width as f64 * spacing_mm.x, height as f64 * spacing_mm.y];
    let pixel_mm = spacing_mm.x.min(spacing_mm.y).max(extent_mm[0].max(extent_mm[1]) / LONGEST_SIDE as f64);
    let [width, height] = extent_mm.map(|extent| ((extent / pixel_mm).round() as usize).max(1));
    let bytes = |image: &Image| {
        let values = image.middle_slice().resized([width, height, 1]).values;
        values.into_iter().map(|value| (255.0 * window.level(value) + 0.5) as u8).collect()
    };
    let planes: Vec<Vec<u8>> = channels.iter().map(bytes).collect();
    let [red, green, blue] = [0, 1, 2].map(|channel| &planes[channel % planes.len()]);
    Picture::new(width as u16, height as u16, |x, y| [red[y * width + x], green[y * width + x], blue[y * width + x]])
}

/// Two images on one grid, the first in magenta and the second in green, so that they are grey where they agree.
pub(crate) fn overlay(first: &Image, second: &Image) -> Picture {
    let [first, second] = [first, second].map(|image| {
        let slice = image.middle_slice();
        let window = Window::of(&slice.values);
        slice.map(|value| window.level(value))
    });
    windowed(&[first.clone(), second, first], Window { black: 0.0, white: 1.0 })
}

/// The first two coordinates of an embedding.
pub(crate) fn plane<'a>(rows: impl Iterator<Item = &'a [f32]>, colouring: Colouring) -> Chart {
    let points: Vec<[f64; 2]> = rows.map(|row| [row[0].into(), row[1].into()]).collect();
    scatter(&points, colouring, "First coordinate", "Second coordinate")
}
