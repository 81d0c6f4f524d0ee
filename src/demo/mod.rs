//! `kinefold demo`: the whole product on simulated people, with no file, hardware or network.

mod both_ends;
mod wearer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kinefold_clinic::{LivePage, Loopback};
use kinefold_models::{Motion, MotionModel, Placements, Sample};
use kinefold_pipeline::{Error, Session};
use kinefold_recordings::{StudyRow, write_bvh, write_sensor_table, write_study};
use kinefold_sensors::devices::WITMOTION;
use kinefold_sensors::{Emulator, Sensors, State, play};
use kinefold_tracker::Tracker;
use kinefold_trainer::{Options, Take, generated, train, virtual_samples};

use crate::ending;

/// The seeds of the people who are learned from, and of another who performs.
const TEACHERS: [u64; 3] = [1, 2, 3];
const PERFORMER: u64 = 10;
const TAKE_S: f64 = 8.0;
const BOUT_S: f64 = 8.0;
const SENSOR_RATE_HZ: f64 = 100.0;

/// Train on simulated people, track another live, and show a simulated patient's home and clinic
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kinefold demo\n  kinefold demo --write-study example")]
pub struct Arguments {
    /// Do not open the page in a browser
    #[arg(long)]
    no_open: bool,
    /// The page's port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Stop after this many seconds of tracking [default: on Ctrl-C]
    #[arg(long, value_name = "S", value_parser = ending::seconds)]
    seconds: Option<Duration>,
    /// Only write the simulated study and performance into this new folder, as a worked example
    #[arg(long, value_name = "DIR")]
    write_study: Option<PathBuf>,
}

#[tokio::main]
pub async fn run(arguments: Arguments) -> Result<()> {
    if let Some(folder) = &arguments.write_study {
        return write_example(folder);
    }
    let port = Loopback::bind(arguments.port.unwrap_or(0)).await?;
    let url = port.url();
    // The browser starts while the model trains; its request waits at the port.
    if !arguments.no_open {
        crate::home::open_page(&url);
    }
    eprintln!("Learning from {} simulated people.", TEACHERS.len());
    let performance = tokio::task::spawn_blocking(|| worn(&performance(), PERFORMER));
    let model = Arc::new(learn()?);
    let performance = performance.await?;

    let emulator = |placement| Emulator::new(placement, &WITMOTION);
    let (mut emulators, sources): (Vec<_>, _) = Placements::paper().iter().map(emulator).unzip();
    let sensors = Sensors::start(sources)?;
    let mut session = Session::new(Tracker::new(Some(model.clone())));
    let (links, both_ends) = both_ends::start().await?;
    session.add_listener(LivePage { model: Some(&model), board: sensors.board(), simulated: true, links }.serve(port));
    eprintln!("Tracking another simulated person at {url} (Ctrl-C ends it)");
    let round_s = performance.last().map_or(0.0, |sample| sample.time_s) + 1.0 / SENSOR_RATE_HZ;
    let rounds = (0..).flat_map(|round| {
        performance.iter().map(move |&sample| Sample { time_s: sample.time_s + f64::from(round) * round_s, ..sample })
    });
    tokio::select! {
        outcome = session.live(sensors, ending::ended(arguments.seconds)) => match outcome {
            // Ending before the first reading is no failure here.
            Err(Error::NothingHeard(board)) if board.iter().all(|status| status.state == State::Connecting) => Ok(()),
            outcome => Ok(outcome?),
        },
        () = play(&mut emulators, rounds) => Ok(()),
        outcome = both_ends => outcome,
    }
}

/// Each take's activity, person, motion and seed for its sensors' noise.
fn takes() -> impl Iterator<Item = (&'static str, String, Motion, u64)> {
    let takes =
        TEACHERS.into_iter().flat_map(|seed| generated::takes(seed, TAKE_S).into_iter().map(move |take| (seed, take)));
    takes.zip(100..).map(|((seed, (activity, motion)), noise)| (activity, format!("simulated_{seed}"), motion, noise))
}

fn performance() -> Motion {
    generated::performance(PERFORMER, BOUT_S).0
}

fn worn(motion: &Motion, seed: u64) -> Vec<Sample> {
    virtual_samples(motion, Placements::paper(), SENSOR_RATE_HZ, seed)
}

fn learn() -> Result<MotionModel> {
    let takes: Vec<_> = takes()
        .map(|(activity, person, motion, seed)| Take::simulated(activity, &person, motion, Placements::paper(), seed))
        .collect();
    Ok(train(&takes.iter().collect::<Vec<_>>(), &Options::default(), &|_| ())?.model)
}

fn write_example(folder: &Path) -> Result<()> {
    let mut entries = std::fs::create_dir_all(folder)
        .and_then(|()| folder.read_dir())
        .with_context(|| format!("cannot make the folder {}; choose a place that is writable", folder.display()))?;
    ensure!(entries.next().is_none(), "{} already holds files; choose a new or empty folder", folder.display());
    let write = |name: &str, motion: &Motion, seed| -> Result<_> {
        let [bvh, table] = ["bvh", "csv"].map(|extension| folder.join(name).with_extension(extension));
        write_bvh(&bvh, motion)?;
        write_sensor_table(&table, worn(motion, seed))?;
        Ok((Some(bvh), Some(table)))
    };
    let mut rows = Vec::new();
    for (activity, person, motion, seed) in takes() {
        let (motion, sensors) = write(&format!("{person}_{activity}"), &motion, seed)?;
        rows.push(StudyRow { activity: activity.into(), person, motion, sensors, ..StudyRow::default() });
    }
    write("simulated_performance", &performance(), PERFORMER)?;
    write_study(&folder.join("study.csv"), &rows)?;
    let folder = folder.display();
    println!("Wrote a study of {} simulated takes. To train on it and track another simulated person:", rows.len());
    println!("  kinefold train {folder}/study.csv --output model.kfm");
    println!("  kinefold track --model model.kfm --input {folder}/simulated_performance.csv --output pose.csv");
    Ok(())
}
