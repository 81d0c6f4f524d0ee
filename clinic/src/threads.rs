//! Sharing state and slow work between threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Error, Result};

/// What a mutex guards here is whole between statements, so one failed request need not fail all that follow.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs work that waits for the disk or takes long. It goes on to its end even if nobody waits for it.
pub(crate) async fn blocking<T: Send + 'static>(job: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(job).await.map_err(|_| Error::Internal("a task stopped short"))?
}
