//! The patient's program: one page that leads through a session, which is recorded here before it goes anywhere.

mod folder;
mod guide;
mod relay;
mod routine;
mod sync;
mod view;

use std::path::Path;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::routing::post;
use axum::{Json, Router};
use kinefold_sensors::Source;
use serde::Deserialize;
use tokio::sync::{Mutex, Notify, mpsc, watch};

use crate::link::{Client, Code};
use crate::live::page_routes;
use crate::{Error, Loopback, Result};
use folder::{Folder, Pairing};
use view::Screen;
pub use view::Step;

const MAX_REQUEST_BYTES: usize = 4096;

/// Makes emulated sensors for a wearer who follows the steps.
pub type Emulation = Box<dyn Fn(watch::Receiver<Step>) -> Vec<Source> + Send + Sync>;

/// Where readings come from.
pub enum Wearer {
    /// Sensors that are looked for at these ports; given none, on every USB port and by Bluetooth.
    Real(Vec<String>),
    /// A simulated person, whose sessions are marked so.
    Simulated(Emulation),
}

/// What the patient can press.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Order {
    Exercise,
    RecordDay,
    FindSensors,
    Next,
    Pause,
    Resume,
    Stop,
    Pain(u8),
}

/// One patient's computer.
pub struct Home {
    folder: Folder,
    wearer: Wearer,
    screen: Screen,
    pairing: watch::Sender<Option<Pairing>>,
    /// Says that there is something to send or to fetch.
    errand: Notify,
    /// Held by a session and by a pairing. Together, they would leave the session on another patient's shelf.
    busy: Mutex<()>,
}

impl Home {
    /// Opens the data folder. Recordings that a crash left behind are made ready to send.
    pub fn open(folder: &Path, wearer: Wearer) -> Result<Arc<Self>> {
        let folder = Folder::open(folder)?;
        let pairing = folder.pairing()?;
        folder.shelf(pairing.as_ref())?.recover()?;
        let screen = Screen::new(matches!(wearer, Wearer::Simulated(_)), pairing.is_some());
        let home = Self {
            folder,
            wearer,
            screen,
            pairing: watch::Sender::new(pairing),
            errand: Notify::new(),
            busy: Mutex::new(()),
        };
        home.show_plan();
        Ok(home.into())
    }

    /// Pairs with a clinic, in place of any other.
    pub async fn pair(&self, address: &str, code: &Code) -> Result<()> {
        let _busy = self.busy.try_lock().map_err(|_| Error::invalid("Please finish what you have started first."))?;
        let (admission, pin) = Client::pair(address, code).await?;
        let pairing = Pairing::new(address, pin, admission);
        self.folder.save_pairing(&pairing)?;
        self.pairing.send_replace(Some(pairing));
        self.screen.change(|view| view.link = view::Link::Connecting);
        self.show_plan();
        Ok(())
    }

    /// Serves the page and keeps in touch with the clinic until `stop` is ready. A recording is then completed.
    pub async fn run(self: Arc<Self>, port: Loopback, stop: impl Future<Output = ()>) {
        let (orders, heard) = mpsc::channel(16);
        let own = Router::new()
            .route("/order", post(order))
            .route("/pair", post(pair))
            .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES));
        port.serve(
            page_routes(include_str!("../../pages/home/index.html"), &self.screen.stage)
                .merge(own.with_state((Arc::clone(&self), orders))),
        );
        let (ending, ended) = watch::channel(false);
        let stopping = async {
            stop.await;
            ending.send_replace(true);
            std::future::pending().await
        };
        tokio::select! {
            () = guide::Guide { home: &self, orders: heard, ended }.run() => {}
            () = self.keep_in_touch() => {}
            () = stopping => {}
        }
    }

    async fn keep_in_touch(&self) {
        let mut pairings = self.pairing.subscribe();
        loop {
            let pairing = pairings.borrow_and_update().clone();
            let linked = async {
                let pairing = pairing?;
                let client = pairing.client().ok()?;
                tokio::join!(self.relay(&client), self.sync(&client, &pairing));
                Some(())
            };
            tokio::select! {
                _ = pairings.changed() => {}
                Some(()) = linked => {}
            }
        }
    }

    fn shelf(&self) -> Result<folder::Shelf> {
        self.folder.shelf(self.pairing.borrow().as_ref())
    }
}

type Page = State<(Arc<Home>, mpsc::Sender<Order>)>;

#[derive(Deserialize)]
struct Pressed {
    turn: u32,
    order: Order,
}

/// A press that was meant for an earlier step is dropped, as a trembling hand's second is. Pausing always works.
async fn order(State((home, orders)): Page, Json(Pressed { turn, order }): Json<Pressed>) {
    if turn == home.screen.turn() || order == Order::Pause {
        let _ = orders.try_send(order);
    }
}

#[derive(Deserialize)]
struct Typed {
    address: String,
    code: String,
}

async fn pair(State((home, _)): Page, Json(typed): Json<Typed>) -> Result<()> {
    home.pair(&typed.address, &typed.code.parse()?).await
}
