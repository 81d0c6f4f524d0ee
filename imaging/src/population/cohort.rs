//! Finding a population's scans, and bringing them to the working size.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::deformation::Pyramid;
use crate::collection::{file_name, members, stem};
use crate::input::{check_size, is_series, read_image};
use crate::statistics::{bright_level, quantile};
use crate::{Error, Grid, Image, Progress, Result};

/// The fewest scans of a population, and the fewest subjects of a regression.
pub(super) const LEAST_SCANS: usize = 20;
const MOST_SCANS: usize = 2000;
/// Up to this many folders in a folder are views of every subject, and more are subjects.
pub(super) const MOST_VIEWS: usize = 8;
/// About the most voxels that a slice and a volume are registered in, and the fewest along a side.
const WORKING_VOXELS: [f64; 2] = [9200.0, 110_000.0];
const LEAST_SIDE: usize = 8;

/// One subject's images, a path for each view.
pub(super) type Files = Vec<PathBuf>;

/// One subject's images, ready to be registered.
pub(super) struct Member {
    pub views: Vec<Pyramid>,
    /// Of the values, so that a scan is recognised under any name and a changed one is not.
    pub checksum: u64,
}

impl Member {
    pub fn new(views: Vec<Image>) -> Self {
        // FNV-1a, which unlike the standard library's hash is the same in every release.
        let sides = views.iter().flat_map(|view| view.grid.size).map(|side| side as u32);
        let words = sides.chain(views.iter().flat_map(|view| &view.values).map(|value| value.to_bits()));
        let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let checksum = words.flat_map(u32::to_le_bytes).fold(0xcbf2_9ce4_8422_2325, step);
        Self { views: views.iter().map(Pyramid::of).collect(), checksum }
    }

    /// The image of each view.
    pub fn images(&self) -> impl Iterator<Item = &Image> {
        self.views.iter().map(Pyramid::finest)
    }
}

/// The subjects in a folder.
pub(super) fn find(folder: &Path) -> Result<Vec<Files>> {
    let found = members(folder)?;
    let are_views = found.len() <= MOST_VIEWS && found.iter().all(|path| path.is_dir() && !is_series(path));
    let subjects = subjects(found, are_views, folder)?;
    if subjects.len() < LEAST_SCANS {
        let problem = format!("a population needs {LEAST_SCANS} scans, and it holds {}; give more", subjects.len());
        return Err(Error::in_file(folder, problem));
    }
    Ok(subjects)
}

/// Further subjects, in a file or in a folder that has the same views as a `known` subject.
pub(super) fn find_new(path: &Path, known: &Files) -> Result<Vec<Files>> {
    if known.len() > 1 {
        let views = known.iter().map(|file| path.join(file_name(file.parent().unwrap_or(file))));
        return subjects(views.collect(), true, path);
    }
    let is_one = !path.is_dir() || (is_series(path) && known[0].is_dir());
    subjects(if is_one { vec![path.into()] } else { members(path)? }, false, path)
}

fn subjects(found: Vec<PathBuf>, are_views: bool, folder: &Path) -> Result<Vec<Files>> {
    let subjects = if are_views { across_views(&found)? } else { found.into_iter().map(|path| vec![path]).collect() };
    if subjects.len() > MOST_SCANS {
        return Err(Error::in_file(folder, format!("it holds over {MOST_SCANS} scans; give a sample of them")));
    }
    Ok(subjects)
}

/// Pairs off the files of several folders, whose names may differ by an ending that marks the view.
fn across_views(views: &[PathBuf]) -> Result<Vec<Files>> {
    let lists = views.iter().map(|view| members(view)).collect::<Result<Vec<_>>>()?;
    let firsts: Vec<String> = lists.iter().map(|files| stem(&files[0])).collect();
    let is_shared =
        |&end: &usize| firsts[0].get(..end).is_some_and(|start| firsts.iter().all(|own| own.starts_with(start)));
    let shared = (0..=firsts[0].len()).rfind(is_shared).unwrap_or(0);
    let subject =
        |view: usize, at: usize| Some(stem(lists[view].get(at)?).strip_suffix(&firsts[view][shared..])?.to_owned());
    let count = lists.iter().map(Vec::len).max().unwrap_or(0);
    for (at, view) in (0..count).flat_map(|at| (1..views.len()).map(move |view| (at, view))) {
        if subject(0, at).is_none() || subject(0, at) != subject(view, at) {
            let [first, other] =
                [0, view].map(|view| lists[view].get(at).map_or("no more".into(), |file| file_name(file)));
            let problem = format!(
                "it has {other} where {} has {first}; give each subject one image in each of these folders, or put \
                 all scans in one folder",
                views[0].display()
            );
            return Err(Error::in_file(&views[view], problem));
        }
    }
    Ok((0..count).map(|at| lists.iter().map(|files| files[at].clone()).collect()).collect())
}

/// Reads subjects, all of whose images must lie on the grids of the first one's.
pub(super) fn read(subjects: &[Files], progress: Progress) -> Result<Vec<Member>> {
    let grids = subjects[0].iter().map(|path| Ok(read_image(path)?.grid)).collect::<Result<Vec<Grid>>>()?;
    let done = AtomicUsize::new(0);
    let member = |files: &Files| {
        progress("Reading the scans", done.fetch_add(1, Ordering::Relaxed), subjects.len());
        let views = files.iter().zip(&subjects[0]).zip(&grids).map(|((path, first), grid)| working(path, first, grid));
        Ok(Member::new(views.collect::<Result<_>>()?))
    };
    // Gathered first, so that of several faults the same one is always named.
    subjects.par_iter().map(member).collect::<Vec<_>>().into_iter().collect()
}

/// An image in cubic voxels of the working size, with its background at 0 and its bright tissue at 1.
fn working(path: &Path, first: &Path, grid: &Grid) -> Result<Image> {
    let mut image = read_image(path)?;
    check_size(path, &image.grid, first, grid)?;
    let dims = grid.dims();
    if (image.grid.steps_mm() - grid.steps_mm()).columns(0, dims).amax() > 0.01 * grid.spacing_mm.rows(0, dims).max() {
        let problem = format!("its spacing or orientation is not that of {}; align all scans to one", first.display());
        return Err(Error::in_file(path, problem));
    }
    image.grid = grid.clone();
    let extent_mm = |axis: usize| grid.size[axis] as f64 * grid.spacing_mm[axis];
    let voxel_mm = ((0..dims).map(extent_mm).product::<f64>() / WORKING_VOXELS[dims - 2]).powf(1.0 / dims as f64);
    let voxel_mm = voxel_mm.max(grid.spacing_mm.rows(0, dims).min());
    let size = [0, 1, 2].map(|axis| if axis < dims { (extent_mm(axis) / voxel_mm).round() as usize } else { 1 });
    if size[..dims].iter().any(|&side| side < LEAST_SIDE) {
        let problem = format!("at {} it is too thin to be registered; give whole slices or volumes", grid.size_text());
        return Err(Error::in_file(path, problem));
    }
    // A prime step falls in no stripes.
    let some: Vec<f32> = image.values.iter().copied().step_by(if dims == 3 { 31 } else { 1 }).collect();
    // A mean would rise and fall with the share of fluid, and hide the very change that is looked for.
    let (black, white) = (quantile(&some, 0.02), bright_level(&some, 0.9));
    if white <= black {
        return Err(Error::in_file(path, "the image is all but constant; check how it was exported"));
    }
    Ok(image.resized(size).smoothed(0.5).map(|value| ((value - black) / (white - black)).clamp(0.0, 2.0)))
}
