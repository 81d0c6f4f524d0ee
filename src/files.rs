//! What every command does before it reads a session or writes an output.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use kinefold_recordings::{Format, SessionReader};

/// Refuses an output that is one of `inputs`, which the message calls `role`. A folder's device files are read as well
/// as the files that are named, so an export is refused too.
pub fn refuse_overwriting<'a>(output: &Path, role: &str, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let Ok(existing) = output.canonicalize() else { return Ok(()) };
    let is_input = inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == existing));
    if is_input || Format::of(output).is_ok_and(|format| matches!(format, Format::Xsens | Format::Ximu3)) {
        let role = if is_input { role } else { "an export" };
        bail!("{} is {role} and would be overwritten; choose another --output", output.display());
    }
    Ok(())
}

/// Makes the folder that `--output` names.
pub fn make_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)
        .with_context(|| format!("cannot make the folder {}; choose another --output", folder.display()))
}

/// Opens a session, and says if it was cut.
pub fn open_session(path: &Path) -> Result<SessionReader> {
    let session = SessionReader::open(path)?;
    if session.is_cut() {
        eprintln!("{} was not closed; it is read as far as it goes", path.display());
    }
    Ok(session)
}
