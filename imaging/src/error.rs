//! Errors that name the file, the cause and the remedy.

use std::path::Path;

/// Why a mode could not run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written, or what it holds is wrong.
    #[error(transparent)]
    File(#[from] kinefold_recordings::Error),
    /// The images were read, but do not suit the mode. The text gives the cause and the remedy.
    #[error("{0}")]
    Unsuitable(String),
    /// The images could not be embedded.
    #[error(transparent)]
    Manifold(#[from] kinefold_manifold::Error),
}

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Blames a file. `problem` gives the cause and the remedy.
    pub(crate) fn in_file(path: &Path, problem: impl Into<String>) -> Self {
        kinefold_recordings::Error::Content { path: path.into(), line: None, problem: problem.into() }.into()
    }

    /// Blames a line of a table.
    pub(crate) fn on_line(path: &Path, line: usize, problem: impl Into<String>) -> Self {
        kinefold_recordings::Error::Content { path: path.into(), line: Some(line), problem: problem.into() }.into()
    }

    pub(crate) fn read(path: &Path, cause: std::io::Error) -> Self {
        kinefold_recordings::Error::Read { path: path.into(), cause }.into()
    }

    pub(crate) fn write(path: &Path, cause: std::io::Error) -> Self {
        kinefold_recordings::Error::Write { path: path.into(), cause }.into()
    }
}
