//! Slows down whoever guesses at passwords, invitations or pairing codes.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::Extension;
use axum::http::StatusCode;

use super::listener::Peer;
use super::lock;
use crate::{Error, Result};

const WINDOW: Duration = Duration::from_secs(300);
/// A whole clinic may share one address, so it gets more tries than one name.
const TRIES_FOR_A_NAME: u32 = 5;
const TRIES_FROM_AN_ADDRESS: u32 = 20;
const MOST_REMEMBERED: usize = 100_000;

/// What is being tried too often.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Suspect {
    Name(String),
    Address(u128),
}

impl Suspect {
    /// One subscriber has a whole IPv6 network.
    pub fn at(peer: Option<Extension<Peer>>) -> Self {
        Self::Address(match peer.map(|Extension(Peer(address))| address.to_canonical()) {
            Some(IpAddr::V4(address)) => address.to_bits().into(),
            Some(IpAddr::V6(address)) => address.to_bits() >> 64 << 64,
            None => 0,
        })
    }
}

#[derive(Default)]
pub(super) struct Throttle(Mutex<HashMap<Suspect, (Instant, u32)>>);

impl Throttle {
    /// Counts a try before it is checked, so that many at once gain nothing.
    pub fn admit(&self, suspect: &Suspect) -> Result<()> {
        let mut all = lock(&self.0);
        all.retain(|_, (since, _)| since.elapsed() < WINDOW);
        let most = if matches!(suspect, Suspect::Name(_)) { TRIES_FOR_A_NAME } else { TRIES_FROM_AN_ADDRESS };
        if all.len() >= MOST_REMEMBERED || all.get(suspect).is_some_and(|&(_, tries)| tries >= most) {
            return Err(Error::Refused(StatusCode::TOO_MANY_REQUESTS, "Too many tries. Wait five minutes.".into()));
        }
        all.entry(suspect.clone()).or_insert((Instant::now(), 0)).1 += 1;
        Ok(())
    }

    /// Takes back a try that was right.
    pub fn forgive(&self, suspect: &Suspect) {
        lock(&self.0).entry(suspect.clone()).and_modify(|(_, tries)| *tries = tries.saturating_sub(1));
    }
}
