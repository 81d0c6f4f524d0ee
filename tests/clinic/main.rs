//! `kinefold clinic serve` and `kinefold home`, run as their users run them.
#![allow(clippy::unwrap_used)]

mod access;
#[cfg(target_os = "linux")]
mod link;
mod progress;
mod records;
mod rig;
mod stored;
#[cfg(target_os = "linux")]
mod wearer;
