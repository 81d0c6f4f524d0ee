//! `kinefold imaging slices`: which part of the body a slice shows.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kinefold_imaging::slices::{Classification, Model, Training};

use super::{finish, with_steps};

/// Tell which part of the body each axial slice shows
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kinefold imaging slices train scans --labels labels.csv --output trained\n  \
    kinefold imaging slices classify new.nii.gz --model trained/model.kfs --output labelled")]
pub struct Arguments {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Learn the regions from labelled slices, and score that on each patient in turn
    #[command(after_help = "Example:\n  kinefold imaging slices train scans --labels labels.csv --output trained")]
    Train {
        /// Slices, volumes, DICOM series, or folders of them
        #[arg(required = true)]
        scans: Vec<PathBuf>,
        /// A table with the columns file and region, and perhaps slice (from 0) and patient
        #[arg(long, value_name = "CSV")]
        labels: PathBuf,
        /// The folder for report.html, model.kfs, embedding.csv, accuracy.csv and confusion.csv
        #[arg(long, value_name = "DIR")]
        output: PathBuf,
        /// Learn only these regions [default: all]
        #[arg(long, value_name = "A,B", value_delimiter = ',')]
        regions: Vec<String>,
    },
    /// Label every slice of new scans
    #[command(
        after_help = "Example:\n  kinefold imaging slices classify new.nii.gz --model trained/model.kfs --output labelled"
    )]
    Classify {
        /// Slices, volumes, DICOM series, or folders of them
        #[arg(required = true)]
        scans: Vec<PathBuf>,
        /// The model.kfs that `train` wrote
        #[arg(long, value_name = "FILE")]
        model: PathBuf,
        /// The folder for report.html and slices.csv
        #[arg(long, value_name = "DIR")]
        output: PathBuf,
    },
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (outputs, summary, scans, other, folder) = match &arguments.step {
        Step::Train { scans, labels, output, regions } => {
            let training = with_steps(|progress| Training::of(scans, labels, regions, progress))?;
            (training.outputs()?, training.summary(), scans, labels, output)
        }
        Step::Classify { scans, model: path, output } => {
            let model = Model::read(path)?;
            let classification = with_steps(|progress| Classification::of(&model, scans, progress))?;
            (classification.outputs(), classification.summary(), scans, path, output)
        }
    };
    let inputs: Vec<&Path> = scans.iter().chain([other]).map(PathBuf::as_path).collect();
    finish(&outputs, folder, &inputs, &summary)
}
