//! The part of `benches/speed.py` that needs the libraries: it simulates a session and times every step of it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use kinefold_models::Sample;
use kinefold_recordings::{SensorTable, read_model, read_study, write_sensor_table};
use kinefold_tracker::Tracker;
use kinefold_trainer::{Options, load_takes};

/// Tracking is repeatable, so a frame's least time over a few passes is its cost without the scheduler's pauses.
const PASSES: usize = 3;

#[derive(Parser)]
struct Arguments {
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
    #[command(subcommand)]
    job: Option<Job>,
}

#[derive(clap::Subcommand)]
enum Job {
    /// Write a sensor table that plays a study's takes in turn, over and over
    Session { study: PathBuf, frames: usize, output: PathBuf },
    /// Print a line for each pass: the microseconds that each frame's step took
    Steps { model: PathBuf, input: PathBuf },
}

fn main() -> Result<()> {
    match Arguments::parse().job {
        Some(Job::Session { study, frames, output }) => {
            let takes = load_takes(&read_study(&study)?, &Options::default())?;
            let played = takes.iter().cycle().flat_map(|take| take.recording.frames(take.start_s, take.end_s));
            let samples = played.take(frames).zip(0..).flat_map(|(frame, tick)| {
                let time_s = f64::from(tick) / 60.0;
                frame.placements().iter().filter_map(move |placement| {
                    frame.readings[placement.index()].map(|reading| Sample { time_s, placement, reading })
                })
            });
            write_sensor_table(&output, samples)?;
        }
        Some(Job::Steps { model, input }) => {
            let model = Arc::new(read_model(&model)?);
            let samples: Vec<_> = SensorTable::open(&input)?.collect::<Result<_, _>>()?;
            ensure!(!samples.is_empty(), "{} has no samples", input.display());
            for _ in 0..PASSES {
                let (mut tracker, mut times_us) = (Tracker::new(Some(Arc::clone(&model))), Vec::new());
                for frame in kinefold_sensors::frames(samples.iter().copied()) {
                    let start = Instant::now();
                    std::hint::black_box(tracker.step(&frame)?);
                    times_us.push(start.elapsed().as_secs_f64() * 1e6);
                }
                println!("{}", serde_json::to_string(&times_us)?);
            }
        }
        None => eprintln!("Run benches/speed.py, which drives this program; see docs/speed.md."),
    }
    Ok(())
}
