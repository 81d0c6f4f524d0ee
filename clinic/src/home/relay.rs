//! The home's live socket to the clinic.

use std::time::Duration;

use axum::http::StatusCode;
use futures_util::{SinkExt, StreamExt};
use tokio::time::{Instant, interval, sleep, timeout};
use tokio_tungstenite::tungstenite::Message;

use super::Home;
use super::view::Link;
use crate::link::{Client, HEARTBEAT, Notice, Socket};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

impl Home {
    pub(super) async fn relay(&self, client: &Client) {
        let mut pause = FIRST_RETRY;
        loop {
            let link = match client.socket("/link/live").await {
                Ok(socket) => {
                    pause = FIRST_RETRY;
                    self.converse(socket).await;
                    Link::Unreachable
                }
                Err(error) if matches!(error.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                    Link::Refused
                }
                Err(_) => Link::Unreachable,
            };
            self.screen.change(|view| (view.link, view.watchers) = (link, 0));
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    /// Frames leave the home only while its page says that someone is watching.
    async fn converse(&self, mut socket: Socket) -> Option<()> {
        let (mut audience, mut beat) = (self.screen.stage.audience(), interval(HEARTBEAT));
        let (mut known, mut heard) = (None::<Notice>, Instant::now());
        loop {
            let message = tokio::select! {
                (slot, text) = audience.next(known.is_some_and(|notice| notice.watchers > 0)) => Message::text(format!("{}{text}", slot as u8)),
                _ = beat.tick() => (heard.elapsed() < 3 * HEARTBEAT).then(|| Message::Ping(Default::default()))?,
                message = socket.next() => {
                    heard = Instant::now();
                    if let Message::Text(text) = message?.ok()? {
                        let notice: Notice = serde_json::from_str(&text).ok()?;
                        self.screen.change(|view| (view.link, view.watchers) = (Link::Connected, notice.watchers));
                        if known.replace(notice).is_none_or(|known| known.revision != notice.revision) {
                            self.errand.notify_one();
                        }
                    }
                    continue;
                }
            };
            timeout(3 * HEARTBEAT, socket.send(message)).await.ok()?.ok()?;
        }
    }
}
