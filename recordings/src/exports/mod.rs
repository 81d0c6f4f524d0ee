//! Vendors' exports. Each format lists its [`Device`]s, [`placing`] says where they were worn, and [`merge`] puts
//! their readings on one clock.

mod apdm;
mod columns;
mod merge;
mod mvnx;
mod opensense;
mod placing;
mod ximu3;
mod xsens;

use std::path::{Path, PathBuf};

use kinefold_models::Reading;
pub(crate) use placing::plain_placement;

use crate::format::{Format, extension};
use crate::motion::check_rate;
use crate::{Error, Import, Result, Samples};

/// Each is held open while the kit picks among them.
const MAX_DEVICES: usize = 200;
const MAX_FOLDER_ENTRIES: usize = 10_000;

/// Readings with their stamps, in ticks of the device's clock.
type Readings = Box<dyn Iterator<Item = Result<(f64, Reading)>> + Send>;

/// One sensor of an export.
struct Device {
    path: PathBuf,
    /// What a kit may call it; the first is the one to show.
    names: Vec<String>,
    clock: Clock,
    readings: Readings,
}

#[derive(Clone, Copy)]
struct Clock {
    /// `None` for a packet counter whose rate is not stated.
    ticks_per_s: Option<f64>,
    /// The count at which it starts again from zero.
    wraps_at: Option<f64>,
    /// Whether its zero is the recording's start, as a motion file's is.
    has_origin: bool,
    /// Whether the other devices of the recording keep the same time.
    shared: bool,
}

impl Clock {
    const SECONDS: Self = Self { ticks_per_s: Some(1.0), wraps_at: None, has_origin: true, shared: true };
    const MICROSECONDS: Self = Self { ticks_per_s: Some(1e6), has_origin: false, ..Self::SECONDS };
}

/// Opens the files or folders of a vendor's export as one recording. What is left out is logged as a warning.
pub fn open_export(paths: &[&Path], import: &Import) -> Result<Samples> {
    let first = paths.first().copied().unwrap_or(Path::new(""));
    import.rate_hz.map(|rate_hz| check_rate(first, rate_hz)).transpose()?;
    let mut devices: Vec<Device> = Vec::new();
    for path in paths {
        let refuse = |problem| Err(Error::in_file(path, problem));
        let mut found = match Format::of(path)? {
            _ if path.is_dir() => in_folder(path)?,
            Format::Xsens => vec![xsens::open(path)?],
            Format::Ximu3 => vec![ximu3::open_beside(path)?],
            _ if paths.len() > 1 => return refuse("this is no export of one device; convert each recording alone"),
            Format::Apdm => apdm::open(path)?,
            Format::OpenSense => opensense::open(path)?,
            Format::Mvnx => mvnx::open(path, import.rate_hz)?,
            _ => return refuse("this is a motion, with no sensors' readings; name a sensor recording"),
        };
        // The files of an x-IMU3 all lead to the same device.
        found.retain(|own| devices.iter().all(|other| other.path != own.path));
        devices.extend(found);
        check_count(path, devices.len())?;
    }
    merge::merge(placing::place(first, devices, import.kit.as_ref())?, import.rate_hz)
}

/// A folder has a file for each device, or a folder for each as x-IMU3 logs have.
fn in_folder(folder: &Path) -> Result<Vec<Device>> {
    let mut devices: Vec<Device> = ximu3::open(folder)?.into_iter().collect();
    for path in if devices.is_empty() { entries(folder)? } else { Vec::new() } {
        if path.is_dir() {
            devices.extend(ximu3::open(&path)?);
        } else if ["csv", "tsv", "txt"].contains(&extension(&path).as_str()) {
            match Format::of(&path) {
                Ok(Format::Xsens) => devices.push(xsens::open(&path)?),
                Err(error @ Error::Read { .. }) => return Err(error),
                Err(refusal) => tracing::warn!("{refusal}"),
                Ok(_) => tracing::warn!("{} is left out: it is no export of one device", path.display()),
            }
        }
        check_count(folder, devices.len())?;
    }
    if devices.is_empty() {
        let kinds = "MT Manager, Movella DOT or x-IMU3";
        return Err(Error::in_file(folder, format!("the folder holds no {kinds} export; name the file itself")));
    }
    Ok(devices)
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || folder.read_dir()?.take(MAX_FOLDER_ENTRIES + 1).map(|entry| Ok(entry?.path())).collect();
    let listed: std::io::Result<Vec<PathBuf>> = list();
    let mut paths = listed.map_err(|cause| Error::read(folder, cause))?;
    if paths.len() > MAX_FOLDER_ENTRIES {
        let problem = format!("the folder has over {MAX_FOLDER_ENTRIES} entries; give each recording its own folder");
        return Err(Error::in_file(folder, problem));
    }
    paths.retain(|path| !name_of(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}

fn check_count(path: &Path, devices: usize) -> Result<()> {
    if devices > MAX_DEVICES {
        return Err(Error::in_file(path, format!("it holds over {MAX_DEVICES} devices; keep one recording in it")));
    }
    Ok(())
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
