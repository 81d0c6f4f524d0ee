//! Rigid registration of two modalities through structural images (Wachinger and Navab, 2010).
//!
//! [`Registration::find`] turns each image into its structure, a few images that do not depend on the modality's own
//! grey levels, and searches coarse to fine for the motion under which one structure best predicts the other.

mod comparison;
mod motion;
mod report;
mod search;
mod structure;

use nalgebra::Isometry3;

use self::motion::Motion;
use crate::output::nifti;
use crate::statistics::{correlation, extremes};
use crate::{Error, Grid, Image, Outputs, Progress, Result};

/// Structure is found on about this many voxels at most. Thousands of them are compared at once, so the motion is
/// still found to a small fraction of one.
const USUAL_VOXELS: usize = 1 << 17;
/// Up to eight times as many are taken to keep them this small.
const COARSE_MM: f64 = 2.0;
const LEAST_SIDE: usize = 16;
const LEAST_SLICES: usize = 4;
/// Structures of the same anatomy correlate better than this once they are aligned.
const LEAST_AGREEMENT: f64 = 0.5;

/// What is compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// Laplacian eigenmaps of the patches, matched between the two images.
    Laplacian,
    /// The entropy of the grey levels around each voxel, by the L2 norm.
    Entropy,
    /// The grey levels, by the L2 norm.
    Intensity,
}

/// The motion between two images.
pub struct Registration {
    /// Takes a point of the fixed image to the same anatomy in the moving one, in millimetres.
    pub moving_from_fixed: Isometry3<f64>,
    /// The correlation of the aligned structural images.
    pub agreement: f64,
    motion: Motion,
    method: Method,
    /// The fixed and the moving image at the working size.
    images: [Image; 2],
    /// Their structures, matched so that the images at one index show the same.
    structures: [Vec<Image>; 2],
}

impl Registration {
    /// Aligns two images that are not constant.
    pub fn find(fixed: &Image, moving: &Image, method: Method, progress: Progress) -> Result<Self> {
        let spacing_mm = working_spacing_mm([&fixed.grid, &moving.grid])?;
        let motion = Motion::between(&fixed.grid, &moving.grid)?;
        progress("Finding each image's structure", 0, 2);
        let prepare = |image: &Image| {
            let small = image.resized(image.grid.size_at(spacing_mm));
            structure::of(&small, method).map(|structure| (small, structure))
        };
        let (fixed, moving) = rayon::join(|| prepare(fixed), || prepare(moving));
        let ((fixed, fixed_structure), (moving, moving_structure)) = (fixed?, moving?);
        let structures = [fixed_structure, moving_structure];
        progress("Aligning", 1, 2);
        let lost = || {
            Error::Unsuitable("the images share no structure to align; check that both show the same anatomy".into())
        };
        let (moving_from_fixed, finest) = search::best(&structures, &motion, method, spacing_mm).ok_or_else(lost)?;
        let (agreement, mut structures) = finest.matched(&moving_from_fixed, &structures).ok_or_else(lost)?;
        // A pair's common sign is still free; the first is made bright where the fixed image is.
        if method == Method::Laplacian && correlation(&structures[0][0].values, &fixed.values) < 0.0 {
            structures.iter_mut().for_each(|structure| structure[0] = structure[0].map(|value| -value));
        }
        Ok(Self { moving_from_fixed, agreement, motion, method, images: [fixed, moving], structures })
    }

    /// Whether the structures agree as those of one anatomy do.
    pub fn is_convincing(&self) -> bool {
        self.agreement >= LEAST_AGREEMENT
    }

    /// The transform, the moved image, the structural images and the report, for the images that were aligned.
    pub fn outputs(&self, fixed: &Image, moving: &Image, progress: Progress) -> Result<Outputs> {
        progress("Moving the image and drawing the report", 2, 2);
        let files = || -> Result<_> {
            let background = extremes(&self.images[1].values).0.min(0.0);
            let moved = moving.resampled(&fixed.grid, &self.moving_from_fixed, background);
            let mut outputs = Outputs::default();
            outputs.add("transform.tfm", self.motion.itk_text(&self.moving_from_fixed));
            outputs.add("moved.nii.gz", nifti(&moved)?);
            outputs.add("fixed_structure.nii.gz", nifti(&self.structures[0][0])?);
            outputs.add("moving_structure.nii.gz", nifti(&self.structures[1][0])?);
            Ok(outputs)
        };
        let (outputs, page) = rayon::join(files, || report::page(self));
        let mut outputs = outputs?;
        outputs.add("report.html", page.html());
        Ok(outputs)
    }
}

/// The finest voxels that both images can give within the limit. Refuses images that cannot be compared.
fn working_spacing_mm(grids: [&Grid; 2]) -> Result<f64> {
    let [fixed, moving] = grids.map(Grid::size_text);
    let refuse =
        |problem: &str| Error::Unsuitable(format!("the fixed image is {fixed} and the moving one {moving}; {problem}"));
    if grids[0].dims() != grids[1].dims() {
        return Err(refuse("give two slices or two volumes"));
    }
    let dims = grids[0].dims();
    let is_enough = |[width, height, depth]: [usize; 3]| {
        let mut sides = [width, height, if dims == 2 { LEAST_SLICES } else { depth }];
        sides.sort_unstable();
        if dims == 2 { width.min(height) >= LEAST_SIDE } else { sides[0] >= LEAST_SLICES && sides[1] >= LEAST_SIDE }
    };
    if !grids.iter().all(|grid| is_enough(grid.size)) {
        return Err(refuse(&format!(
            "give images of at least {LEAST_SIDE} x {LEAST_SIDE}, and volumes of at least {LEAST_SLICES} slices"
        )));
    }
    let mut spacing_mm = grids.map(|grid| grid.spacing_mm.rows(0, dims).min()).into_iter().fold(0.0, f64::max);
    let most = |spacing_mm: f64| if spacing_mm < COARSE_MM { USUAL_VOXELS } else { 8 * USUAL_VOXELS };
    while grids.iter().any(|grid| grid.size_at(spacing_mm).iter().product::<usize>() > most(spacing_mm)) {
        spacing_mm *= 1.05;
    }
    if !grids.iter().all(|grid| is_enough(grid.size_at(spacing_mm))) {
        let [fixed, moving] = grids.map(|grid| grid.spacing_mm.x * grid.size[0] as f64);
        return Err(refuse(&format!(
            "they are {fixed:.1} and {moving:.1} mm wide, too unlike to compare; check their spacing, or crop the larger"
        )));
    }
    Ok(spacing_mm)
}
