//! `kinefold imaging gate`: breathing from images alone.

use std::path::PathBuf;

use anyhow::Result;
use clap::value_parser;
use kinefold_imaging::gate::{Gating, MOST_STAGES, Options, Wobbler};
use kinefold_imaging::input::Sequence;

use super::{finish, with_steps, within};

/// Find the breathing in a sequence, and sort its frames by stage
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kinefold imaging gate liver.mp4 --output breathing\n  \
    kinefold imaging gate sweeps.mha --angles 31 --sweep-deg 60 --output volumes")]
pub struct Arguments {
    /// A video, a folder of frames, or a file whose last axis is time
    sequence: PathBuf,
    /// The folder for report.html, signal.csv and each stage's frames
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
    /// How many stages to divide the breath into
    #[arg(long, value_name = "N", default_value_t = 9, value_parser = value_parser!(u8).range(2..=MOST_STAGES as i64))]
    stages: u8,
    /// Frames a second, if the input does not say or is wrong
    #[arg(long, value_name = "HZ", value_parser = within(0.01, 10_000.0))]
    rate_hz: Option<f64>,
    /// For a wobbler: the frames in one sweep. Each stage is then compounded into a volume
    #[arg(long, value_name = "N", requires = "sweep_deg", value_parser = value_parser!(u16).range(3..))]
    angles: Option<u16>,
    /// For a wobbler: the angle from the first plane of a sweep to the last
    #[arg(long, value_name = "DEG", requires = "angles", value_parser = within(0.1, 179.0))]
    sweep_deg: Option<f64>,
    /// For a wobbler: how far the axis that it tilts about lies above the top row
    #[arg(long, value_name = "MM", requires = "angles", default_value_t = 0.0, value_parser = within(0.0, 10_000.0))]
    pivot_mm: f64,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { sequence: path, output, stages, rate_hz, angles, sweep_deg, pivot_mm } = arguments;
    let wobbler =
        angles.zip(sweep_deg).map(|(angles, sweep_deg)| Wobbler { angles: angles.into(), sweep_deg, pivot_mm });
    let sequence = Sequence::open(&path)?;
    let (outputs, summary) = with_steps(|progress| {
        let gating = Gating::find(&sequence, Options { stages: stages.into(), rate_hz, wobbler }, progress)?;
        anyhow::Ok((gating.outputs(&sequence, progress)?, gating.summary()))
    })?;
    finish(&outputs, &output, &[&path], &summary)
}
