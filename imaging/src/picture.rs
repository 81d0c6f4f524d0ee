//! Images as pictures for a report. A volume shows its middle slice, and pixels come out square.

use kinefold_plots::Picture;

use crate::statistics::quantile;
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
        let spared = |share| Self { black: quantile(values, share), white: quantile(values, 1.0 - share) };
        Some(spared(0.005)).filter(|window| window.white > window.black).unwrap_or_else(|| spared(0.0))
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
pub fn windowed(channels: &[Image], window: Window) -> Picture {
    let Grid { size: [width, height, _], spacing_mm, .. } = channels[0].grid;
    let extent_mm = [width as f64 * spacing_mm.x, height as f64 * spacing_mm.y];
    let pixel_mm = spacing_mm.x.min(spacing_mm.y).max(extent_mm[0].max(extent_mm[1]) / LONGEST_SIDE as f64);
    let [width, height] = extent_mm.map(|extent| ((extent / pixel_mm).round() as usize).max(1));
    let slices: Vec<Image> = channels.iter().map(|image| image.middle_slice().resized([width, height, 1])).collect();
    Picture::new(width as u16, height as u16, |x, y| {
        [0, 1, 2].map(|channel| (255.0 * window.level(slices[channel % slices.len()].at([x, y, 0]))).round() as u8)
    })
}

/// Two images on one grid, the first in magenta and the second in green, so that they are grey where they agree.
pub fn overlay(first: &Image, second: &Image) -> Picture {
    let [first, second] = [first, second].map(|image| {
        let slice = image.middle_slice();
        let window = Window::of(&slice.values);
        slice.map(|value| window.level(value))
    });
    windowed(&[first.clone(), second, first], Window { black: 0.0, white: 1.0 })
}
