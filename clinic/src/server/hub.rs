//! Passes each home's live messages to the clinicians who watch it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Extension;
use axum::body::Bytes;
use axum::extract::ws::{Message, Utf8Bytes, WebSocket};
use axum::extract::{Path, State, WebSocketUpgrade};
use axum::response::Response;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, interval, sleep, timeout};

use super::accounts::Clinician;
use super::guard::{Named, Paired};
use super::{PatientId, Shared, lock};
use crate::link::{HEARTBEAT, MAX_LIVE_BYTES, Notice, Presence};
use crate::stage::{Slot, Stage, for_viewer};

/// A home that sends more in one heartbeat is cut off. It needs about 35 a second, and a stalled line lets them bunch.
const MOST_MESSAGES: u32 = 2000;
/// How soon a view ends after its login does.
const RECHECK: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Hub(Mutex<HashMap<PatientId, Arc<Room>>>);

/// What the requests about one patient share.
#[derive(Default)]
pub(super) struct Room {
    stage: Stage,
    notice: watch::Sender<Notice>,
    /// Counts the home's connections and revocations. Only the latest connection may speak.
    turn: watch::Sender<u64>,
    presence: Mutex<Presence>,
    /// Held while the patient's files change.
    pub files: Mutex<()>,
}

impl Hub {
    pub fn room(&self, patient: PatientId) -> Arc<Room> {
        Arc::clone(lock(&self.0).entry(patient).or_insert_with(|| {
            let room = Room::default();
            room.hang_up();
            room.into()
        }))
    }

    pub fn presence(&self, patient: PatientId) -> Presence {
        lock(&self.0).get(&patient).map_or(Presence::Offline, |room| *lock(&room.presence))
    }

    pub fn close(&self, patient: PatientId) {
        lock(&self.0).remove(&patient);
    }
}

impl Room {
    pub fn announce_change(&self) {
        self.notice.send_modify(|notice| notice.revision = notice.revision.wrapping_add(1));
    }

    /// Ends the home's connection, and forgets what it showed.
    pub fn hang_up(&self) {
        self.turn.send_modify(|turn| *turn += 1);
        *lock(&self.presence) = Presence::Offline;
        Slot::ALL.into_iter().for_each(|slot| self.stage.post(slot, ""));
        self.stage.post(Slot::State, json!({ "type": "state", "presence": Presence::Offline }).to_string());
    }

    /// Frames are passed on unread; the pages treat them as data.
    fn take(&self, message: Utf8Bytes) -> Option<()> {
        #[derive(Deserialize)]
        struct Stated {
            presence: Presence,
        }
        let slot = *Slot::ALL.get(usize::from(message.as_bytes().first()?.checked_sub(b'0')?))?;
        let text = Utf8Bytes::try_from(Bytes::from(message).slice(1..)).ok()?;
        if slot == Slot::State {
            *lock(&self.presence) = serde_json::from_str::<Stated>(&text).ok()?.presence;
        }
        self.stage.post(slot, text);
        Some(())
    }

    /// Returns when the home has gone, fallen silent or broken a limit.
    async fn listen(&self, mut socket: WebSocket) -> Option<()> {
        let (mut notice, mut beat) = (self.notice.subscribe(), interval(HEARTBEAT));
        let (mut messages, mut heard) = (0, Instant::now());
        loop {
            tokio::select! {
                message = socket.recv() => {
                    messages += 1;
                    (messages <= MOST_MESSAGES).then_some(())?;
                    if let Message::Text(text) = message?.ok()? {
                        self.take(text)?;
                    }
                    continue;
                }
                _ = notice.changed() => {}
                now = beat.tick() => {
                    heard = if std::mem::take(&mut messages) > 0 { now } else { heard };
                    (heard.elapsed() < 3 * HEARTBEAT).then_some(())?;
                }
            }
            let text = json!(*notice.borrow_and_update()).to_string();
            timeout(HEARTBEAT, socket.send(Message::text(text))).await.ok()?.ok()?;
        }
    }
}

/// A home's socket.
pub(super) async fn relay(
    State(clinic): Shared,
    Extension(home): Extension<Paired>,
    upgrade: WebSocketUpgrade,
) -> Response {
    let upgrade =
        upgrade.max_message_size(MAX_LIVE_BYTES).max_frame_size(MAX_LIVE_BYTES).read_buffer_size(MAX_LIVE_BYTES / 2);
    upgrade.on_upgrade(async move |socket| {
        let room = clinic.hub.room(home.patient);
        room.hang_up();
        let mut turn = room.turn.subscribe();
        // The token may have been revoked while the socket was opening.
        if let Ok(Some(_)) = clinic.work(move |clinic| clinic.paired(&home.token_digest)).await {
            tokio::select! {
                biased;
                _ = turn.changed() => {}
                _ = room.listen(socket) => room.hang_up(),
            }
        }
    })
}

/// A clinician's socket. The home is told of it for as long as it lasts.
pub(super) async fn watch(
    State(clinic): Shared,
    Extension(clinician): Extension<Clinician>,
    Path(Named { patient, .. }): Path<Named>,
    upgrade: WebSocketUpgrade,
) -> Response {
    for_viewer(upgrade).on_upgrade(async move |socket| {
        let (room, token_digest) = (clinic.hub.room(patient), clinician.token_digest);
        let is_allowed = async || {
            let token_digest = token_digest.clone();
            clinic
                .work(move |clinic| clinic.patient(patient).and(clinic.logged_in(&token_digest)))
                .await
                .is_ok_and(|own| own.is_some())
        };
        room.notice.send_modify(|notice| notice.watchers += 1);
        tokio::select! {
            () = room.stage.show(socket) => {}
            () = async { while is_allowed().await { sleep(RECHECK).await } } => {}
        }
        room.notice.send_modify(|notice| notice.watchers -= 1);
    })
}
