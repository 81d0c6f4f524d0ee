//! `kinefold track`: poses from a recording or from live sensors.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kinefold_clinic::{LivePage, Loopback};
use kinefold_models::{Angle, Angles, Calibration, MotionModel, Placement, Placements, Posture};
use kinefold_pipeline::{Error, Session};
use kinefold_recordings::{Import, PoseTableWriter, open_samples, read_kit, read_model};
use kinefold_sensors::{Sensors, Source, frames};
use kinefold_tracker::{Calibrator, Tracker};

use crate::ending;

/// Track activity, joint angles and joint centres from a recording or from live sensors
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kinefold track --model model.kfm --input sensors.csv --output pose.csv
  kinefold track --input export/ --kit kit.csv --calibrate-from export/ --output pose.csv
  kinefold track --model model.kfm --sensor shank_l=witmotion:/dev/ttyUSB0 --page --output pose.csv")]
#[command(group = clap::ArgGroup::new("source").required(true))]
pub struct Arguments {
    /// The motion model; without one, the rows hold only the joints between sensors
    #[arg(long, value_name = "MODEL.kfm")]
    model: Option<PathBuf>,
    /// A sensor table or a vendor's export (file or folder) to track, as fast as possible
    #[arg(long, value_name = "FILE", group = "source")]
    input: Option<PathBuf>,
    /// A live sensor as PLACEMENT=DEVICE:ADDRESS, such as shank_l=witmotion:/dev/ttyUSB0
    #[arg(long, value_name = "SOURCE", num_args = 1.., group = "source")]
    sensor: Vec<String>,
    /// Which device sat where: a table with the columns placement,id
    #[arg(long, value_name = "FILE")]
    kit: Option<PathBuf>,
    /// The sample rate of an export that states none
    #[arg(long, value_name = "HZ")]
    rate_hz: Option<f64>,
    /// A recording in which the wearer keeps still and then moves; it may be the input
    #[arg(long, value_name = "FILE")]
    calibrate_from: Option<PathBuf>,
    /// Angles that a clinician measured in the calibration posture, such as knee_flexion_r=15
    #[arg(long, value_name = "ANGLE=DEGREES", num_args = 1.., value_parser = measured_angle)]
    posture: Vec<(Angle, f64)>,
    /// Stop after this many seconds of readings [default: at the input's end, or on Ctrl-C]
    #[arg(long, value_name = "S", value_parser = ending::seconds)]
    seconds: Option<Duration>,
    /// Where the pose table goes [default: standard output]
    #[arg(long, value_name = "POSE.csv")]
    output: Option<PathBuf>,
    /// Serve the live page on this computer, and print its address
    #[arg(long, conflicts_with = "input")]
    page: bool,
    /// The page's port [default: any free one]
    #[arg(long, value_name = "N", requires = "page")]
    port: Option<u16>,
}

impl Arguments {
    fn import(&self) -> Result<Import> {
        Ok(Import { kit: self.kit.as_deref().map(read_kit).transpose()?, rate_hz: self.rate_hz })
    }
}

#[tokio::main]
pub async fn run(arguments: Arguments) -> Result<()> {
    let model = arguments.model.as_deref().map(read_model).transpose()?.map(Arc::new);
    let outcome = match &arguments.input {
        Some(input) => track_file(&arguments, input, model).await,
        None => track_sensors(&arguments, model).await,
    };
    match outcome.as_ref().map_err(anyhow::Error::downcast_ref) {
        // Whoever was reading the rows has had enough, as `head` does.
        Err(Some(Error::File(error))) if error.is_broken_pipe() => Ok(()),
        _ => outcome,
    }
}

fn measured_angle(text: &str) -> Result<(Angle, f64)> {
    let (name, degrees) = text.split_once('=').context("write it as in knee_flexion_r=15")?;
    let degrees = degrees.trim().parse().ok().filter(|degrees: &f64| degrees.abs() <= 180.0);
    Ok((name.parse()?, degrees.context("the angle must be a number of degrees from -180 to 180")?))
}

/// Calibrates from a whole file, and says what that leaves open.
fn calibrate(path: &Path, import: &Import, measured: Angles) -> Result<Calibration> {
    let (mut calibrator, mut failure) = (Calibrator::new(measured), None);
    calibrator.watch(frames(
        open_samples(path, import)?.map_while(|sample| sample.map_err(|error| failure = Some(error)).ok()),
    ));
    if let Some(error) = failure {
        return Err(error.into());
    }
    let calibration = calibrator.finish();
    for (done, fault, remedy) in [
        (calibration.held, "never kept still", "stand still for three seconds with the arms hanging"),
        (calibration.oriented, "moved too little", "walk, bend the knees, bow, and raise the arms forward"),
    ] {
        let heard = Placement::ALL.into_iter().filter(|placement| calibration.seats[placement.index()].is_some());
        let open: Placements = heard.filter(|&placement| !done.contains(placement)).collect();
        if !open.is_empty() {
            eprintln!("{}: {open} {fault}, so the rows are marked uncalibrated; {remedy}", path.display());
        }
    }
    let posture = if calibration.posture == Posture::Sitting { "sitting" } else { "standing" };
    eprintln!("Angles that --posture does not give count from how the wearer was {posture} in {}", path.display());
    Ok(calibration)
}

fn tracker(arguments: &Arguments, model: Option<Arc<MotionModel>>) -> Result<Tracker> {
    let mut measured = Angles::default();
    arguments.posture.iter().for_each(|&(angle, degrees)| measured[angle] = Some(degrees));
    if model.is_some() && arguments.calibrate_from.is_none() && !arguments.posture.is_empty() {
        bail!("with a model, --posture describes the posture in a calibration; add --calibrate-from FILE");
    }
    let calibration =
        arguments.calibrate_from.as_deref().map(|path| calibrate(path, &arguments.import()?, measured)).transpose()?;
    Ok(Tracker::calibrated(model, measured, calibration.as_ref()))
}

fn session(arguments: &Arguments, model: Option<Arc<MotionModel>>) -> Result<Session> {
    let names = model.as_deref().map(MotionModel::activity_names).unwrap_or_default();
    let mut session = Session::new(tracker(arguments, model)?);
    let Some(output) = &arguments.output else {
        session.add_listener(PoseTableWriter::new(std::io::stdout(), &names));
        return Ok(session);
    };
    if let Ok(existing) = output.canonicalize()
        && arguments
            .input
            .iter()
            .chain(&arguments.model)
            .chain(&arguments.calibrate_from)
            .any(|read| read.canonicalize().is_ok_and(|read| read == existing))
    {
        bail!("{} is being read and would be overwritten; choose another --output", output.display());
    }
    session.add_listener(PoseTableWriter::create(output, &names)?);
    Ok(session)
}

async fn track_file(arguments: &Arguments, input: &Path, model: Option<Arc<MotionModel>>) -> Result<()> {
    let interruption = tokio::spawn(ending::ended(None));
    let (limit_s, mut first_s) = (arguments.seconds.map_or(f64::INFINITY, |limit| limit.as_secs_f64()), None);
    let samples = open_samples(input, &arguments.import()?)?
        .take_while(|sample| {
            sample.as_ref().map_or(true, |at| at.time_s - *first_s.get_or_insert(at.time_s) <= limit_s)
        })
        // Part of a table must not pass for the whole, least of all in place of an earlier one.
        .map(|sample| if interruption.is_finished() { Err(Error::Interrupted) } else { Ok(sample?) });
    match session(arguments, model)?.replay(samples) {
        Err(Error::Track(error)) => Err(error).with_context(|| format!("cannot track {}", input.display())),
        outcome => Ok(outcome?),
    }
}

async fn track_sensors(arguments: &Arguments, model: Option<Arc<MotionModel>>) -> Result<()> {
    let parse = |text: &String| text.parse::<Source>().with_context(|| format!("cannot use --sensor {text}"));
    let sources = arguments.sensor.iter().map(parse).collect::<Result<_>>()?;
    let mut session = session(arguments, model.clone())?;
    let sensors = Sensors::start(sources)?;
    if arguments.page {
        let port = Loopback::bind(arguments.port.unwrap_or(0)).await?;
        eprintln!("The live page is at {}", port.url());
        session
            .add_listener(LivePage { model: model.as_deref(), board: sensors.board(), simulated: false }.serve(port));
    }
    Ok(session.live(sensors, ending::ended(arguments.seconds)).await?)
}
