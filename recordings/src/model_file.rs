//! Motion models on disk.

use std::io::Read;
use std::path::Path;

use kinefold_models::MotionModel;

use crate::{Error, Result, write_atomically};

/// Several times the largest model that training makes.
const MAX_MODEL_MIB: u64 = 256;

/// Reads and checks a model file.
pub fn read_model(path: &Path) -> Result<MotionModel> {
    let bytes = read_whole(path, MAX_MODEL_MIB, "give the .kfm file that `kinefold train` wrote")?;
    MotionModel::from_bytes(&bytes).map_err(|problem| Error::in_file(path, problem.to_string()))
}

/// The bytes of a model of any kind. One over `most_mib` is refused, with this `remedy`.
pub(crate) fn read_whole(path: &Path, most_mib: u64, remedy: &str) -> Result<Vec<u8>> {
    let unreadable = |cause| Error::read(path, cause);
    let file = std::fs::File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    if size > most_mib << 20 {
        return Err(Error::in_file(path, format!("a model is under {most_mib} MiB; {remedy}")));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(most_mib << 20).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

/// Writes a model file whole, or not at all.
pub fn write_model(path: &Path, model: &MotionModel) -> Result<()> {
    write_atomically(path, &model.to_bytes().map_err(|problem| Error::in_file(path, problem.to_string()))?)
}
