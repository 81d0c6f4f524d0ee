//! The web pages and their servers.
//!
//! A [`LivePage`] shows one running session to browsers on this computer. Its [`LiveFeed`] is the session's listener.
//! The pages are the ES modules in `pages/`, embedded in the binary.

mod assets;
mod live;
mod loopback;
mod messages;

pub use live::{LiveFeed, LivePage};
pub use loopback::{Loopback, PortError};
