//! The newest message of each kind, for any number of viewers at the pace that each can take.

use axum::extract::WebSocketUpgrade;
use axum::extract::ws::{Message, Utf8Bytes, WebSocket};
use tokio::sync::watch;

/// A viewer only ever sends an empty answer to a frame.
const MAX_ANSWER_BYTES: usize = 1024;

/// The kinds of message, in the order in which a new viewer needs them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slot {
    Setup,
    State,
    Sensors,
    Frame,
}

impl Slot {
    pub const ALL: [Self; 4] = [Self::Setup, Self::State, Self::Sensors, Self::Frame];
}

/// It keeps no queue, so no viewer can hold up the session or another viewer.
#[derive(Clone, Default)]
pub(crate) struct Stage([watch::Sender<Utf8Bytes>; 4]);

impl Stage {
    /// An empty text withdraws the last one.
    pub fn post(&self, slot: Slot, text: impl Into<Utf8Bytes>) {
        self.0[slot as usize].send_replace(text.into());
    }

    pub fn is_watched(&self) -> bool {
        self.0[Slot::Frame as usize].receiver_count() > 0
    }

    /// Gets what stands now, except for a frame, which may be old.
    pub fn audience(&self) -> Audience {
        let mut slots = self.0.each_ref().map(watch::Sender::subscribe);
        slots[..Slot::Frame as usize].iter_mut().for_each(watch::Receiver::mark_changed);
        Audience(slots)
    }

    /// Serves a page until it goes. Each frame waits until the last is answered, or stale ones would queue in the socket.
    pub async fn show(&self, mut socket: WebSocket) {
        let (mut audience, mut is_answered) = (self.audience(), true);
        loop {
            tokio::select! {
                (slot, text) = audience.next(is_answered) => {
                    is_answered &= slot != Slot::Frame;
                    if socket.send(Message::Text(text)).await.is_err() {
                        return;
                    }
                }
                message = socket.recv() => match message {
                    Some(Ok(message)) => is_answered |= matches!(message, Message::Text(_)),
                    _ => return,
                },
            }
        }
    }
}

/// Sets the limits of a page's socket.
pub(crate) fn for_viewer(upgrade: WebSocketUpgrade) -> WebSocketUpgrade {
    upgrade.max_message_size(MAX_ANSWER_BYTES).max_frame_size(MAX_ANSWER_BYTES).read_buffer_size(MAX_ANSWER_BYTES)
}

pub(crate) struct Audience([watch::Receiver<Utf8Bytes>; 4]);

impl Audience {
    /// The next message that is new to this audience. Safe to cancel.
    pub async fn next(&mut self, takes_frames: bool) -> (Slot, Utf8Bytes) {
        loop {
            let [setup, state, sensors, frame] = &mut self.0;
            let slot = tokio::select! {
                biased;
                Ok(()) = setup.changed() => Slot::Setup,
                Ok(()) = state.changed() => Slot::State,
                Ok(()) = sensors.changed() => Slot::Sensors,
                Ok(()) = frame.changed(), if takes_frames => Slot::Frame,
                else => std::future::pending().await,
            };
            let text = self.0[slot as usize].borrow_and_update().clone();
            if !text.is_empty() {
                return (slot, text);
            }
        }
    }
}
