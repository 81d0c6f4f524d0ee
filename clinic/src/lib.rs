//! The web pages, their servers, and the link between a patient's home and the clinic.
//!
//! A [`Home`] guides a patient through a [`Plan`] on a page that only their own computer can reach. It records every
//! session there, and sends it on through a [`link::Client`] to the [`Clinic`], which keeps the records and serves the
//! clinicians' pages over TLS. A [`LivePage`] shows any one running session. The pages are the ES modules in `pages/`,
//! embedded in the binary.

mod assets;
mod error;
mod home;
pub mod link;
mod live;
mod loopback;
mod messages;
mod plan;
mod private;
mod server;
mod stage;
mod threads;

pub use error::{Error, Result};
pub use home::{Home, Step, Wearer};
pub use link::Identity;
pub use live::{LiveFeed, LivePage};
pub use loopback::Loopback;
pub use plan::{Exercise, Plan, Sides};
pub use server::{Access, Clinic, routes};
