//! `kinefold imaging register`: rigid alignment of two modalities.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use kinefold_imaging::input::read_image;
use kinefold_imaging::register::{Method, Registration};

use super::{finish, with_steps};

/// Align two images or volumes of different modalities
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kinefold imaging register t1.nii.gz t2.nii.gz --output aligned")]
pub struct Arguments {
    /// The image that stays in place
    fixed: PathBuf,
    /// The image that is moved onto it
    moving: PathBuf,
    /// The folder for report.html, transform.tfm, the moved image and the structural images
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
    /// What to compare
    #[arg(long, value_enum, default_value = "laplacian")]
    method: Compared,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Compared {
    /// Laplacian structural images
    Laplacian,
    /// Entropy images
    Entropy,
    /// The grey levels, which suits two images of one modality
    Intensity,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let method = match arguments.method {
        Compared::Laplacian => Method::Laplacian,
        Compared::Entropy => Method::Entropy,
        Compared::Intensity => Method::Intensity,
    };
    let (fixed, moving) = (read_image(&arguments.fixed)?, read_image(&arguments.moving)?);
    let (outputs, summary) = with_steps(|progress| {
        let start = Instant::now();
        let registration = Registration::find(&fixed, &moving, method, progress)
            .with_context(|| format!("cannot align {} to {}", arguments.moving.display(), arguments.fixed.display()))?;
        let summary = format!("Aligned in {:.3} s. {}", start.elapsed().as_secs_f64(), registration.summary());
        anyhow::Ok((registration.outputs(&fixed, &moving, progress)?, summary))
    })?;
    finish(&outputs, &arguments.output, &[&arguments.fixed, &arguments.moving], &summary)
}
