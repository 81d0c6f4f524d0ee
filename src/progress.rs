//! Progress on the terminal.

use indicatif::ProgressBar;
use kinefold_trainer::Progress;

/// Says what is being done, and draws a bar while `work` runs if a terminal is watching.
pub fn with_bar<T>(what: &str, work: impl FnOnce(&(dyn Fn(Progress) + Sync)) -> T) -> T {
    eprintln!("{what}");
    let bar = ProgressBar::new(1);
    let outcome = work(&|progress| {
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
    });
    bar.finish_and_clear();
    outcome
}
