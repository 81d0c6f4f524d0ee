//! Simulated anatomy.

use std::path::Path;

use kinefold_imaging::input::Sequence;
use kinefold_imaging::statistics::standardised;
use kinefold_imaging::{Grid, Image, Scan};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

pub fn random(seed: u64) -> SmallRng {
    SmallRng::seed_from_u64(seed)
}

/// Blobs of about `grain` voxels, of mean 0 and variance 1.
pub fn texture(size: [usize; 3], grain: f64, seed: u64) -> Image {
    let mut random = random(seed);
    // Blurring leaves more variance near an edge, so the edges are cut off.
    let corner = size.map(|side| if side > 1 { (2.0 * grain) as usize } else { 0 });
    let wider = Grid::new([0, 1, 2].map(|axis| size[axis] + 2 * corner[axis]));
    let blobs = Image::from_fn(wider, |_| random.random()).smoothed(grain).cropped(corner, size);
    Image { grid: Grid::new(size), values: standardised(&blobs.values) }
}

/// Frames of `channels` interleaved values a pixel.
pub fn sequence(size: [usize; 2], channels: usize, rate_hz: Option<f64>, values: Vec<f32>) -> Sequence {
    let grid = Grid::new([size[0], size[1], values.len() / (size[0] * size[1] * channels)]);
    let scan = Scan { grid, volumes: 1, channels, interval_s: rate_hz.map(f64::recip), palette: None, values };
    Sequence::from_scan(Path::new("simulated"), scan)
}
