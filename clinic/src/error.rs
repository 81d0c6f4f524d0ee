//! What can go wrong at home, at the clinic and between them.

use std::io;
use std::path::{Path, PathBuf};

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

/// A failure, with its cause and remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A request cannot be granted. The text is for whoever made it.
    #[error("{1}")]
    Refused(StatusCode, String),
    /// A port cannot be used.
    #[error("cannot listen on {what}: {cause}; choose another with {option}")]
    Port {
        /// The port or address.
        what: String,
        /// What the system said.
        cause: io::Error,
        /// The option that chooses it.
        option: &'static str,
    },
    /// A file or folder cannot be used.
    #[error("cannot use {}: {cause}", path.display())]
    Storage {
        /// Which.
        path: PathBuf,
        /// Why, and what to do.
        cause: io::Error,
    },
    /// A session, model or kit cannot be read or written.
    #[error(transparent)]
    File(#[from] kinefold_recordings::Error),
    /// The database failed.
    #[error("the clinic's database failed: {0}; check that its disk has room, or restore a backup")]
    Database(#[from] rusqlite::Error),
    /// The clinic cannot be reached.
    #[error("The clinic cannot be reached ({0}). Check the address and the internet connection.")]
    Unreachable(String),
    /// The system or a library failed in a way that no input explains.
    #[error("{0}")]
    Internal(&'static str),
}

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn invalid(text: impl Into<String>) -> Self {
        Self::Refused(StatusCode::UNPROCESSABLE_ENTITY, text.into())
    }

    pub(crate) fn absent(what: &str) -> Self {
        Self::Refused(StatusCode::NOT_FOUND, format!("There is no such {what}."))
    }

    pub(crate) fn unreachable(cause: impl ToString) -> Self {
        Self::Unreachable(cause.to_string())
    }

    pub(crate) fn status(&self) -> StatusCode {
        if let Self::Refused(status, _) = self { *status } else { StatusCode::INTERNAL_SERVER_ERROR }
    }
}

/// Names the path in an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, Cause: Into<io::Error>> At<T> for std::result::Result<T, Cause> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Storage { path: path.into(), cause: cause.into() })
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        // A path would say whose session it is and from which day, so neither the log nor the answer gets one.
        let fault = match &self {
            Self::Refused(..) | Self::Unreachable(_) => return (self.status(), self.to_string()).into_response(),
            Self::Storage { cause, .. } => format!("a file in the data folder cannot be used: {}", cause.kind()),
            Self::File(_) => "a stored session or model cannot be read or written".into(),
            other => other.to_string(),
        };
        tracing::error!("{fault}");
        (self.status(), format!("That did not work, because {fault}.")).into_response()
    }
}
