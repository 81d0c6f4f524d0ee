//! Everything that a file holds, and one frame of it.

use nalgebra::Vector3;

use crate::{Grid, Image};

/// An image, a volume or a series of volumes, as its file stores it. It has no field for anything about the patient.
#[derive(Clone, Debug, PartialEq)]
pub struct Scan {
    /// The grid of one volume. The frames of a video or the pictures of a folder are its third axis.
    pub grid: Grid,
    /// The length of the fourth axis.
    pub volumes: usize,
    /// 1 for grey, or 3 for red, green and blue.
    pub channels: usize,
    /// The time from one frame to the next, if the file gives it.
    pub interval_s: Option<f64>,
    /// Colours, if the values are indices into them.
    pub palette: Option<Vec<[f32; 3]>>,
    /// The values with the file's scaling applied: channels fastest, then the grid's axes, then volumes.
    pub values: Vec<f32>,
}

impl Scan {
    /// One grey volume, or one in colour if there are three values a voxel.
    pub(crate) fn new(grid: Grid, channels: usize, values: Vec<f32>) -> Self {
        let volumes = values.len() / (grid.count() * channels);
        Self { grid, volumes, channels, interval_s: None, palette: None, values }
    }

    /// The number of frames: the volumes if there are several, else the slices.
    pub fn frame_count(&self) -> usize {
        if self.volumes > 1 { self.volumes } else { self.grid.size[2] }
    }

    /// One of the frames that [`frame_count`](Self::frame_count) counts.
    pub fn frame(&self, index: usize) -> Frame {
        if self.volumes > 1 {
            return self.volume(index);
        }
        let [width, height, _] = self.grid.size;
        let origin_mm = self.grid.place_mm(Vector3::z() * index as f64);
        self.part(Grid { size: [width, height, 1], origin_mm, ..self.grid.clone() }, index)
    }

    /// One whole volume.
    pub fn volume(&self, index: usize) -> Frame {
        self.part(self.grid.clone(), index)
    }

    fn part(&self, grid: Grid, index: usize) -> Frame {
        let length = grid.count() * self.channels;
        let values = &self.values[index * length..][..length];
        let Some(palette) = &self.palette else { return Frame::from_interleaved(&grid, values) };
        let colour = |&index: &f32| palette[(index as usize).min(palette.len() - 1)];
        Frame::from_interleaved(&grid, &values.iter().flat_map(colour).collect::<Vec<_>>())
    }
}

/// One image of a sequence, in grey or in colour.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// Grey alone, or red, green and blue, on one grid.
    pub channels: Vec<Image>,
}

impl Frame {
    pub(crate) fn from_interleaved<T: Copy + Into<f32>>(grid: &Grid, values: &[T]) -> Self {
        let count = values.len() / grid.count();
        let channel = |channel| values.chunks_exact(count).map(|voxel: &[T]| voxel[channel]).map(T::into).collect();
        Self { channels: (0..count).map(|at: usize| Image { grid: grid.clone(), values: channel(at) }).collect() }
    }

    /// The grid of every channel.
    pub fn grid(&self) -> &Grid {
        &self.channels[0].grid
    }

    /// The brightness, by the weights of ITU-R BT.601.
    pub fn grey(&self) -> Image {
        let [red, green, blue] = &self.channels[..] else { return self.channels[0].clone() };
        // Written around green, so that a grey pixel keeps its value exactly.
        let colours = red.values.iter().zip(&green.values).zip(&blue.values);
        let values = colours.map(|((red, green), blue)| green + 0.299 * (red - green) + 0.114 * (blue - green));
        Image { grid: red.grid.clone(), values: values.collect() }
    }

    /// Shrunk, if need be, until no side is over `longest` voxels.
    pub fn within(&self, longest: usize) -> Self {
        Self { channels: self.channels.iter().map(|channel| channel.within(longest)).collect() }
    }
}
