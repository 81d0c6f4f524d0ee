//! A scan as described axial slices.

use std::path::{Path, PathBuf};

use kinefold_plots::Picture;
use rayon::prelude::*;

use super::body::Body;
use super::descriptor::{LENGTH, describe};
use crate::collection::members;
use crate::input::{is_series, read_image};
use crate::picture::{Window, windowed};
use crate::statistics::{bright_level, quantile};
use crate::{Error, Grid, Image, Progress, Result};

/// The most pixels along a side that a body is looked for in, and the fewest.
const WORKING_SIDE: usize = 128;
const LEAST_SIDE: usize = 16;
/// Only Hounsfield units put air below this.
const AIR_HU: f32 = -500.0;
const SOFT_TISSUE_HU: Window = Window { black: -175.0, white: 275.0 };
/// How far above and below a slice its neighbours in a descriptor lie.
const CONTEXT_MM: f64 = 10.0;
const LEVELS: Window = Window { black: 0.0, white: 1.0 };

/// One slice that shows a body.
pub(super) struct Slice {
    descriptor: Vec<f32>,
    pub thumbnail: Picture,
}

/// The axial slices of a scan, in the order of its file.
pub(super) struct Stack {
    pub path: PathBuf,
    /// None for a slice of air.
    pub slices: Vec<Option<Slice>>,
    /// How many slices on, the neighbour toward the head is.
    step_up: isize,
    /// Each slice's brightness from right to left, as a row.
    front: Image,
}

/// The scans that the user means: each file, each DICOM series, and each file or else folder in any other folder.
pub(super) fn scans(inputs: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let within = |input: &PathBuf| {
        if input.is_dir() && !is_series(input) {
            return members(input);
        }
        input.metadata().map(|_| vec![input.clone()]).map_err(|cause| Error::read(input, cause))
    };
    Ok(inputs.iter().map(within).collect::<Result<Vec<_>>>()?.concat())
}

impl Stack {
    /// Reads scans, which may have `most` slices in all.
    pub fn read_all(paths: &[&Path], most: usize, progress: Progress) -> Result<Vec<Self>> {
        let (mut stacks, mut slices) = (Vec::new(), 0);
        // One at a time, since a volume may fill much of the memory.
        for path in paths {
            progress("Describing the slices", stacks.len(), paths.len());
            let stack = Self::read(path)?;
            slices += stack.slices.len();
            if slices > most {
                return Err(Error::in_file(path, format!("with it there are over {most} slices; give fewer scans")));
            }
            stacks.push(stack);
        }
        Ok(stacks)
    }

    fn read(path: &Path) -> Result<Self> {
        let mut image = read_image(path)?;
        let window = window(&image.values);
        image.values.iter_mut().for_each(|value| *value = window.level(*value));
        let Grid { size, spacing_mm, direction, .. } = image.grid;
        let axis = if image.grid.dims() == 2 { 2 } else { direction.row(2).transpose().iamax() };
        if (0..3).any(|other| other != axis && size[other] < LEAST_SIDE) {
            let size = image.grid.size_text();
            let problem = format!("its size is {size}; give axial slices of at least {LEAST_SIDE} pixels a side");
            return Err(Error::in_file(path, problem));
        }
        let described = (0..size[axis]).into_par_iter().map(|index| {
            let slice = upright(&image.slice(axis, index));
            let described = Body::of(&slice)
                .map(|body| Slice { descriptor: describe(&body), thumbnail: windowed(&[body.image], LEVELS) });
            (described, slice.resized([slice.grid.size[0], 1, 1]))
        });
        let (slices, rows): (Vec<_>, Vec<Image>) = described.unzip();
        if slices.iter().all(Option::is_none) {
            return Err(Error::in_file(path, "no body was found in it; give slices of a bright body on a dark ground"));
        }
        let mut grid = Grid::new([rows[0].values.len(), rows.len(), 1]);
        (grid.spacing_mm.x, grid.spacing_mm.y) = (rows[0].grid.spacing_mm.x, spacing_mm[axis]);
        let front = Image { grid, values: rows.into_iter().flat_map(|row| row.values).collect() };
        let step = (CONTEXT_MM / spacing_mm[axis]).round().clamp(1.0, size[axis] as f64);
        Ok(Self { path: path.into(), slices, step_up: step.copysign(direction[(2, axis)]) as isize, front })
    }

    /// The indices of the slices that show a body.
    pub fn bodies(&self) -> impl Iterator<Item = usize> {
        (0..self.slices.len()).filter(|&index| self.slices[index].is_some())
    }

    /// A slice's descriptor; with context, between those of its neighbours above and below. The last slice stands in
    /// for those beyond it, and air is all zeros.
    pub fn descriptor(&self, index: usize, has_context: bool) -> impl Iterator<Item = f32> {
        let steps: &[isize] = if has_context { &[1, 0, -1] } else { &[0] };
        steps.iter().flat_map(move |steps| {
            let slice = &self.slices[index.saturating_add_signed(steps * self.step_up).min(self.slices.len() - 1)];
            slice.as_ref().map_or(&[0.0; LENGTH][..], |slice| &slice.descriptor).iter().copied()
        })
    }

    /// The scan from the front with the head up, and a line on each of the `marked` slices.
    pub fn front_view(&self, marked: &[usize]) -> Picture {
        let white = Window::of(&self.front.values).white;
        let channels = [white, 0.7 * white, 0.0].map(|line| {
            Image::from_fn(self.front.grid.clone(), |[x, row, _]| {
                let index = if self.starts_at_head() { row } else { self.slices.len() - 1 - row };
                if marked.contains(&index) { line } else { self.front.at([x, index, 0]) }
            })
        });
        windowed(&channels, Window { black: 0.0, white })
    }

    /// Whether the first slice is the one nearest the head.
    pub fn starts_at_head(&self) -> bool {
        self.step_up < 0
    }
}

/// The values that become 0 and 1: the soft-tissue window of CT, or else from the background to bright tissue.
fn window(values: &[f32]) -> Window {
    // A prime step falls in no stripes.
    let some: Vec<f32> = values.iter().copied().step_by(if values.len() > 1 << 20 { 31 } else { 1 }).collect();
    match quantile(&some, 0.02) {
        black if black < AIR_HU => SOFT_TISSUE_HU,
        black => Window { black, white: bright_level(&some, 0.95) },
    }
}

/// A slice in square pixels, with the patient's left to the right and the back at the bottom.
fn upright(slice: &Image) -> Image {
    let Grid { size, spacing_mm, direction, .. } = slice.grid;
    let extent_mm = [0, 1].map(|axis| size[axis] as f64 * spacing_mm[axis]);
    let pixel_mm = spacing_mm.x.min(spacing_mm.y).max(extent_mm[0].max(extent_mm[1]) / WORKING_SIDE as f64);
    let sides = extent_mm.map(|extent| ((extent / pixel_mm).round() as usize).max(1));
    let small = slice.resized([sides[0], sides[1], 1]);
    let axes = if direction[(0, 0)].abs() >= direction[(0, 1)].abs() { [0, 1] } else { [1, 0] };
    let mut grid = Grid::new([sides[axes[0]], sides[axes[1]], 1]);
    grid.spacing_mm.fill(pixel_mm);
    Image::from_fn(grid, |at| {
        let mut from = [0; 3];
        for (world, axis) in axes.into_iter().enumerate() {
            from[axis] = if direction[(world, axis)] < 0.0 { sides[axis] - 1 - at[world] } else { at[world] };
        }
        small.at(from)
    })
}
