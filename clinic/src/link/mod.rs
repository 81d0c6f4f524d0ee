//! What a home and the clinic say to each other. `docs/clinic.md` describes the link for its users.
//!
//! A home pairs once with a [`Code`], which pins the clinic's key and earns a token. It then fetches its
//! [`Assignment`], uploads each session in chunks, and holds one socket open for the live view.

mod client;
mod secret;
mod tls;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use client::{Client, Socket};
pub use secret::Code;
pub(crate) use secret::{digest, file_digest, token};
pub use tls::Identity;

use crate::Plan;

pub(crate) const CHUNK_BYTES: usize = 4 << 20;
/// Two days of six sensors at 60 Hz.
pub(crate) const MAX_SESSION_BYTES: u64 = 20 << 30;
pub(crate) const MAX_MODEL_BYTES: usize = 64 << 20;
/// Of a live message, which is a digit for its kind and then the JSON that a page takes.
pub(crate) const MAX_LIVE_BYTES: usize = 16 << 10;
/// Each end speaks at least this often, and gives the other up after three times as long.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(10);

/// The clinic's answer to a good code.
#[derive(Debug, Serialize, Deserialize)]
pub struct Admission {
    /// Reaches this patient alone.
    pub token: String,
    /// Tells the home whether it still belongs to the same patient. It is random, and names nobody.
    pub patient_key: String,
}

/// What the home is to follow.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Assignment {
    pub plan: Plan,
    /// The checksum of the patient's model.
    pub model: Option<String>,
}

/// How much of a session the clinic has.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Received {
    pub bytes: u64,
    pub is_complete: bool,
}

/// What the clinic tells a home on the live socket.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Notice {
    pub watchers: u32,
    /// Changes with the assignment.
    pub revision: u32,
}

/// What a patient's home is doing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Presence {
    #[default]
    Offline,
    Idle,
    Recording,
    Paused,
}
