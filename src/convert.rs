//! `kinefold convert`: a motion, a sensor recording or a session in another format.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kinefold_recordings::{
    Format, Import, PoseTableWriter, Samples, open_export, open_samples, read_kit, read_motion, stream_sensor_table,
    write_motion, write_orientations,
};
use kinefold_sensors::frames;

use crate::files::{open_session, refuse_overwriting};

/// Convert a motion, a sensor recording or a session to another format
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kinefold convert monday.mcap --output pose.csv
  kinefold convert pose.csv --output walk.mot
  kinefold convert walk.amc person.asf --output walk.bvh
  kinefold convert export/ --kit kit.csv --output sensors.csv")]
pub struct Arguments {
    /// One recording: a file, an export's folder or files, or an AMC with its ASF
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Its extension picks the format: .csv, .mot, .sto or .bvh
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// Write the sensors' readings of a session or an MVNX file in place of its motion
    #[arg(long)]
    sensors: bool,
    /// Which device sat where: a table with the columns placement,id
    #[arg(long, value_name = "FILE")]
    kit: Option<PathBuf>,
    /// The rate of a file that states none
    #[arg(long, value_name = "HZ")]
    rate_hz: Option<f64>,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { files, output, sensors, kit, rate_hz } = &arguments;
    if !["csv", "mot", "sto", "bvh"].iter().any(|known| has_extension(output, known)) {
        bail!("cannot write {}: its extension names no format; use .csv, .mot, .sto or .bvh", output.display());
    }
    refuse_overwriting(output, "an input", files.iter().chain(kit))?;
    let (skeletons, files): (Vec<&Path>, Vec<&Path>) =
        files.iter().map(PathBuf::as_path).partition(|file| has_extension(file, "asf"));
    let formats = files.iter().map(|file| Format::of(file)).collect::<Result<Vec<_>, _>>()?;
    let import = Import { kit: kit.as_deref().map(read_kit).transpose()?, rate_hz: *rate_hz };
    if !skeletons.is_empty() && (skeletons.len() > 1 || formats != [Format::Amc]) {
        bail!("{} is only a skeleton; name it together with one AMC motion", skeletons[0].display());
    }
    match (&files[..], &formats[..]) {
        ([file], [Format::Session]) if !sensors => write_session(file, output),
        ([file], [format]) if format.has_motion() && !sensors => {
            if *format == Format::PoseTable && has_extension(output, "csv") {
                bail!("{} is already a pose table; convert it to .mot, .sto or .bvh", file.display());
            }
            Ok(write_motion(output, &read_motion(file, skeletons.first().copied(), *rate_hz)?)?)
        }
        ([file], _) => write_sensors(file, open_samples(file, &import)?, output),
        _ => write_sensors(files[0], open_export(&files, &import)?, output),
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn write_session(file: &Path, output: &Path) -> Result<()> {
    let session = open_session(file)?;
    if session.header().simulated {
        eprintln!("{} is a session of simulated sensors", file.display());
    }
    if !has_extension(output, "csv") {
        return Ok(write_motion(output, &read_motion(file, None, None)?)?);
    }
    let mut table = PoseTableWriter::create(output, &session.activity_names())?;
    session.estimates().try_for_each(|estimate| table.write(&estimate?))?;
    Ok(table.finish()?)
}

fn write_sensors(file: &Path, samples: Samples, output: &Path) -> Result<()> {
    if has_extension(output, "csv") {
        return Ok(stream_sensor_table(output, samples)?);
    } else if !has_extension(output, "sto") {
        bail!(
            "{} gives sensors' readings, which convert to .csv or .sto; for joint angles, run `kinefold track` and \
             convert its pose table",
            file.display()
        );
    }
    let failure = Cell::new(None);
    let frames = frames(samples.map_while(|sample| sample.map_err(|error| failure.set(Some(error))).ok()));
    Ok(write_orientations(output, frames.map(Ok).chain(std::iter::from_fn(|| failure.take().map(Err))))?)
}
