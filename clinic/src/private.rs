//! Files and folders that only their owner can read.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::Path;

use crate::Result;
use crate::error::At;

/// Makes a folder and its parents, and closes it to others if it was there already.
pub(crate) fn folder(path: &Path) -> Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).at(path)?;
    #[cfg(unix)]
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700)).at(path)?;
    Ok(())
}

/// Opens a file for appending, making it if need be.
pub(crate) fn append(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).append(true).create(true).open(path).at(path)
}

/// Replaces a file whole, or not at all.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path)).at(path)?;
    draft.write_all(bytes).and_then(|()| draft.as_file().sync_data()).at(path)?;
    draft.persist(path).map(drop).at(path)
}

/// A file's content, or `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some).at(path),
    }
}

/// Makes a data folder, and keeps other programs out of it for as long as the returned file is open.
///
/// One that holds other things and not `landmark` is refused, since closing it to others could do harm.
pub(crate) fn claim(path: &Path, landmark: &str) -> Result<File> {
    /// Our own lock, and what a system or its file manager puts in an empty folder.
    const HARMLESS: [&str; 4] = ["lock", "lost+found", ".DS_Store", "desktop.ini"];
    let is_foreign = |entry: std::fs::DirEntry| !HARMLESS.iter().any(|own| entry.file_name() == *own);
    if !path.join(landmark).exists() && path.read_dir().is_ok_and(|entries| entries.flatten().any(is_foreign)) {
        return Err(io::Error::other("it holds other files; choose a new or empty folder")).at(path);
    }
    folder(path)?;
    let lock = append(&path.join("lock"))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(io::Error::other("another kinefold is using it; stop that one first")).at(path)
        }
        outcome => outcome.at(path).map(|()| lock),
    }
}
