//! `kinefold imaging endoscopy`: what is worth watching in a video.

use std::path::PathBuf;

use anyhow::Result;
use clap::value_parser;
use kinefold_imaging::endoscopy::{Options, Review};
use kinefold_imaging::input::Sequence;

use super::{finish, with_steps, within};

/// Find the uninformative frames, the scenes and the segments of an endoscopic video
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kinefold imaging endoscopy colonoscopy.mp4 --output review")]
pub struct Arguments {
    /// A video, a folder of frames, or a file whose last axis is time
    video: PathBuf,
    /// The folder for report.html, frames.csv and segments.csv
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
    /// How many scenes [default: the fewest whose frames look alike, up to 16]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=80))]
    scenes: Option<u8>,
    /// Frames a second, if the input does not say or is wrong
    #[arg(long, value_name = "HZ", value_parser = within(0.01, 10_000.0))]
    rate_hz: Option<f64>,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let video = Sequence::open(&arguments.video)?;
    let options = Options { scenes: arguments.scenes.map(usize::from), rate_hz: arguments.rate_hz };
    let review = with_steps(|progress| Review::of(&video, options, progress))?;
    finish(&review.outputs(), &arguments.output, &[&arguments.video], &review.summary())
}
