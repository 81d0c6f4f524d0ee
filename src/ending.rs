//! When a running session ends.

use std::time::Duration;

use tokio::signal;

/// Reads the value of `--seconds`.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or_else(|| "give a number of seconds that is not negative, such as 30 or 2.5".into())
}

/// Ready when the time is up, on Ctrl-C, or when the system or a closing terminal asks the program to end.
pub async fn ended(limit: Option<Duration>) {
    #[cfg(unix)]
    let others = [signal::unix::SignalKind::terminate(), signal::unix::SignalKind::hangup()].map(signal::unix::signal);
    #[cfg(windows)]
    let others = (signal::windows::ctrl_close(), signal::windows::ctrl_shutdown());
    let (terminate, hang_up) = others.into();
    tokio::select! {
        () = tokio::time::sleep(limit.unwrap_or(Duration::MAX)) => {}
        Ok(()) = signal::ctrl_c() => {}
        Some(()) = async { terminate.ok()?.recv().await } => {}
        Some(()) = async { hang_up.ok()?.recv().await } => {}
    }
}
