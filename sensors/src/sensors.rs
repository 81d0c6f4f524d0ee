//! All the sensors of a session as one stream of samples.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use kinefold_models::{Placement, Sample};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use crate::devices::TABLE;
use crate::driver::Driver;
use crate::health::Health;
use crate::merge::{Arrival, Merge};
use crate::outlet::Outlet;
use crate::transport::Transport;
use crate::{Link, Source, SourceError, State, Status, StatusBoard};

/// Samples that may queue between the drivers and the reader: over a second of fifteen sensors at 200 Hz.
const QUEUE: usize = 4096;

/// Running drivers, each on its own task so that no sensor can stall another. Dropping this closes the ports.
pub struct Sensors {
    epoch: Instant,
    arrivals: mpsc::Receiver<Arrival>,
    merge: Merge,
    board: StatusBoard,
    has_heard: bool,
    /// Dropping it asks the drivers to end.
    stop: Option<watch::Sender<()>>,
    _drivers: JoinSet<()>,
}

impl Sensors {
    /// Starts reading, inside a tokio runtime. Sample times count from now.
    pub fn start(sources: Vec<Source>) -> Result<Self, SourceError> {
        Self::start_with(sources, true)
    }

    /// The same, with changes of state logged only if `announced`.
    pub(crate) fn start_with(sources: Vec<Source>, announced: bool) -> Result<Self, SourceError> {
        let connecting = |source: &Source| Status {
            placement: source.placement,
            address: source.link.to_string(),
            state: State::Connecting,
            loss: None,
            battery_percent: None,
            advice: None,
        };
        let (reports, board) = watch::channel(sources.iter().map(connecting).collect());
        let links = by_link(sources)?;
        let ((sender, arrivals), stop) = (mpsc::channel(QUEUE), watch::Sender::new(()));
        let (epoch, alone, turn, mut drivers) = (Instant::now(), links.len() == 1, Arc::default(), JoinSet::new());
        for (Source { device, link, .. }, placements) in links {
            let watch = |placement| Health::new(placement, device, reports.clone(), announced);
            let outlet = Outlet::new(placements.into_iter().map(watch).collect(), alone, sender.clone());
            let transport = Transport::new(link, device, &turn);
            drivers.spawn(Driver { device, epoch, transport, outlet, stop: stop.subscribe() }.run());
        }
        Ok(Self {
            epoch,
            arrivals,
            merge: Merge::default(),
            board,
            has_heard: false,
            stop: Some(stop),
            _drivers: drivers,
        })
    }

    /// How each sensor is doing, from now on.
    pub fn board(&self) -> StatusBoard {
        self.board.clone()
    }

    /// The next sample in time order; `None` once the last has been given after [`Self::stop`]. Safe to cancel.
    pub async fn next(&mut self) -> Option<Sample> {
        loop {
            let now_s = self.epoch.elapsed().as_secs_f64();
            if let Some(sample) = self.merge.pop(now_s) {
                return Some(sample);
            }
            let arrival = match self.merge.deadline_s() {
                None => self.arrivals.recv().await,
                Some(at_s) => {
                    match timeout_at(self.epoch + Duration::from_secs_f64(at_s), self.arrivals.recv()).await {
                        Ok(arrival) => arrival,
                        Err(_) => continue,
                    }
                }
            };
            let Some(arrival) = arrival else { return self.merge.pop(f64::INFINITY) };
            self.has_heard = true;
            self.merge.push(arrival);
        }
    }

    /// The same, but it stops the sensors itself once `end` is ready, or if no link can be opened before the first
    /// reading. It never polls `end` after that. Safe to cancel.
    pub async fn next_until(&mut self, end: Pin<&mut impl Future<Output = ()>>) -> Option<Sample> {
        if self.stop.is_some() {
            let mut board = (!self.has_heard).then(|| self.board());
            let are_unplugged = |all: &Vec<Status>| all.iter().all(|own| matches!(own.state, State::Unplugged(_)));
            tokio::select! {
                () = end => {}
                Some(_) = async { Some(board.as_mut()?.wait_for(are_unplugged).await.is_ok()) } => {}
                sample = self.next() => return sample,
            }
            self.stop();
        }
        self.next().await
    }

    /// Closes the links. Samples that have already arrived are still given out.
    pub fn stop(&mut self) {
        self.stop = None;
    }

    /// Closes the links, and waits until the sensors have been let go.
    pub async fn finish(mut self) {
        self.stop();
        while self.next().await.is_some() {}
    }
}

/// One source for each link, with every placement that it carries. Only table rows say whose they are.
fn by_link(sources: Vec<Source>) -> Result<Vec<(Source, Vec<Placement>)>, SourceError> {
    let mut links: Vec<(Source, Vec<Placement>)> = Vec::new();
    for source in sources {
        let (placement, address) = (source.placement, source.link.to_string());
        if links.iter().any(|(_, placements)| placements.contains(&placement)) {
            return Err(SourceError::SharedPlacement(placement));
        }
        let shared = |other: &Source| !matches!(other.link, Link::Pipe(_)) && other.link.to_string() == address;
        match links.iter_mut().find(|(other, _)| shared(other)) {
            None => links.push((source, vec![placement])),
            Some((other, placements)) if [other.device.name, source.device.name] == [TABLE.name; 2] => {
                placements.push(placement);
            }
            Some(_) => return Err(SourceError::SharedPort(address)),
        }
    }
    Ok(links)
}
