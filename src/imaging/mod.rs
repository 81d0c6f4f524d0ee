//! `kinefold imaging`: the offline modes for scans and videos, a file for each.

mod endoscopy;
mod gate;
mod population;
mod register;
mod slices;

use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use indicatif::ProgressBar;
use kinefold_imaging::{Outputs, Progress};

/// Analyse scans and videos with manifolds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kinefold imaging gate liver.mp4 --output breathing")]
pub struct Arguments {
    #[command(subcommand)]
    mode: Mode,
}

#[derive(clap::Subcommand)]
enum Mode {
    Endoscopy(endoscopy::Arguments),
    Gate(gate::Arguments),
    Population(population::Arguments),
    Register(register::Arguments),
    Slices(slices::Arguments),
}

pub fn run(arguments: Arguments) -> Result<()> {
    match arguments.mode {
        Mode::Endoscopy(arguments) => endoscopy::run(arguments),
        Mode::Gate(arguments) => gate::run(arguments),
        Mode::Population(arguments) => population::run(arguments),
        Mode::Register(arguments) => register::run(arguments),
        Mode::Slices(arguments) => slices::run(arguments),
    }
}

/// Names each step of `work` as it starts, and draws its bar if a terminal is watching.
fn with_steps<T>(work: impl FnOnce(Progress) -> T) -> T {
    let (bar, current) = (ProgressBar::new(1), Mutex::new(String::new()));
    let outcome = work(&|step, done, total| {
        if let Ok(mut current) = current.lock()
            && *current != step
        {
            *current = step.into();
            bar.suspend(|| eprintln!("{step}"));
        }
        bar.set_length(total.max(done) as u64);
        bar.set_position(done as u64);
    });
    bar.finish_and_clear();
    outcome
}

/// Writes a mode's files, then says what it found and where its report is.
fn finish(outputs: &Outputs, folder: &Path, inputs: &[&Path], summary: &str) -> Result<()> {
    outputs.write(folder, inputs)?;
    println!("{summary}\nWrote {}", folder.join("report.html").display());
    Ok(())
}

/// A parser for a number from `least` to `most`.
fn within(least: f64, most: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| (least..=most).contains(number));
        number.ok_or_else(|| format!("give a number from {least} to {most}"))
    }
}
