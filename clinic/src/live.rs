//! The live page: the newest estimate, for each viewer at the pace that it can take.

use std::time::Duration;

use axum::extract::WebSocketUpgrade;
use axum::extract::ws::{Message, Utf8Bytes, WebSocket};
use axum::response::Html;
use axum::routing::get;
use kinefold_models::{Estimate, MotionModel};
use kinefold_pipeline::{Error, Listener};
use kinefold_sensors::StatusBoard;
use kinefold_tracker::Tracker;
use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, interval};

use crate::{Loopback, assets, messages};

/// The least time between the frames that are shown: about as often as a screen is redrawn.
const FRAME_GAP_S: f64 = 0.015;
const STATUS_GAP: Duration = Duration::from_millis(500);
/// A viewer only ever sends an empty answer to a frame.
const MAX_MESSAGE_BYTES: usize = 1024;

/// What a live page shows beside the estimates.
pub struct LivePage<'a> {
    /// The session's model, if it has one.
    pub model: Option<&'a MotionModel>,
    /// The session's sensors.
    pub board: StatusBoard,
    /// Whether to say that the motion is simulated.
    pub simulated: bool,
}

impl LivePage<'_> {
    /// Starts serving in the background, and returns the listener to add to the session.
    pub fn serve(self, port: Loopback) -> LiveFeed {
        let frames = watch::Sender::new(Utf8Bytes::default());
        let setup = messages::setup(self.model, self.simulated).into();
        let viewer = Viewer { setup, board: self.board, frames: frames.clone() };
        let socket = async move |upgrade: WebSocketUpgrade| {
            let upgrade = upgrade.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES);
            // An error only means that this viewer has gone.
            upgrade.on_upgrade(async move |socket| drop(viewer.show(socket).await))
        };
        port.serve(
            assets::routes().route("/", get(Html(include_str!("../pages/live.html")))).route("/live", get(socket)),
        );
        let activity_names = self.model.map(MotionModel::activity_names).unwrap_or_default();
        LiveFeed { frames, activity_names, shown_s: f64::NEG_INFINITY }
    }
}

/// Passes estimates to the page. It keeps only the newest, so no viewer can hold up the session.
pub struct LiveFeed {
    frames: watch::Sender<Utf8Bytes>,
    activity_names: Vec<String>,
    shown_s: f64,
}

impl Listener for LiveFeed {
    fn estimate(&mut self, estimate: &Estimate, tracker: &Tracker) -> Result<(), Error> {
        if self.frames.receiver_count() > 0 && estimate.time_s - self.shown_s >= FRAME_GAP_S {
            self.shown_s = estimate.time_s;
            self.frames.send_replace(messages::frame(estimate, tracker, &self.activity_names).into());
        }
        Ok(())
    }
}

#[derive(Clone)]
struct Viewer {
    setup: Utf8Bytes,
    board: StatusBoard,
    frames: watch::Sender<Utf8Bytes>,
}

impl Viewer {
    /// Sends each frame only when the last has been answered; otherwise stale ones would queue in the socket.
    async fn show(self, mut socket: WebSocket) -> Result<(), axum::Error> {
        socket.send(Message::Text(self.setup)).await?;
        let (mut frames, mut status_due, mut answered) = (self.frames.subscribe(), interval(STATUS_GAP), true);
        status_due.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            let text = tokio::select! {
                _ = status_due.tick() => messages::sensors(&self.board.borrow()).into(),
                Ok(()) = frames.changed(), if answered => {
                    answered = false;
                    frames.borrow_and_update().clone()
                }
                message = socket.recv() => {
                    let Some(message) = message else { return Ok(()) };
                    answered |= matches!(message?, Message::Text(_));
                    continue;
                }
            };
            socket.send(Message::Text(text)).await?;
        }
    }
}
