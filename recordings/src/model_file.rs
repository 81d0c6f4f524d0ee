//! Motion models on disk.

use std::io::Read;
use std::path::Path;

use kinefold_models::MotionModel;

use crate::{Error, Result, write_atomically};

/// Several times the largest model that training makes.
const MAX_MODEL_MIB: u64 = 256;

/// Reads and checks a model file.
pub fn read_model(path: &Path) -> Result<MotionModel> {
    let unreadable = |cause| Error::read(path, cause);
    let file = std::fs::File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    if size > MAX_MODEL_MIB << 20 {
        return Err(Error::in_file(
            path,
            format!("a model is under {MAX_MODEL_MIB} MiB; give the .kfm file that `kinefold train` wrote"),
        ));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(MAX_MODEL_MIB << 20).read_to_end(&mut bytes).map_err(unreadable)?;
    MotionModel::from_bytes(&bytes).map_err(|problem| Error::in_file(path, problem.to_string()))
}

/// Writes a model file whole, or not at all.
pub fn write_model(path: &Path, model: &MotionModel) -> Result<()> {
    write_atomically(path, &model.to_bytes().map_err(|problem| Error::in_file(path, problem.to_string()))?)
}
