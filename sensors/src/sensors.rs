//! All the sensors of a session as one stream of samples.

use std::time::Duration;

use kinefold_models::Sample;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use crate::clock::Clock;
use crate::driver::{Arrival, Driver};
use crate::merge::Merge;
use crate::{Link, Source, SourceError, State, Status, StatusBoard};

/// Samples that may queue between the drivers and the reader: over a second of fifteen sensors at 200 Hz.
const QUEUE: usize = 4096;

/// Running drivers, each on its own task so that no sensor can stall another. Dropping this closes the ports.
pub struct Sensors {
    epoch: Instant,
    arrivals: mpsc::Receiver<Arrival>,
    merge: Merge,
    board: StatusBoard,
    drivers: JoinSet<()>,
}

impl Sensors {
    /// Starts reading, inside a tokio runtime. Sample times count from now.
    pub fn start(sources: Vec<Source>) -> Result<Self, SourceError> {
        for (at, source) in sources.iter().enumerate() {
            for other in &sources[..at] {
                match (&source.link, &other.link) {
                    _ if source.placement == other.placement => Err(SourceError::SharedPlacement(source.placement))?,
                    (Link::Serial(port), Link::Serial(taken)) if port == taken => {
                        Err(SourceError::SharedPort(port.clone()))?
                    }
                    _ => {}
                }
            }
        }
        let connecting = |source: &Source| Status {
            placement: source.placement,
            address: source.link.to_string(),
            state: State::Connecting,
        };
        let (reports, board) = watch::channel(sources.iter().map(connecting).collect());
        let (sender, arrivals) = mpsc::channel(QUEUE);
        let (epoch, mut drivers) = (Instant::now(), JoinSet::new());
        for Source { placement, device, link } in sources {
            let (arrivals, board) = (sender.clone(), reports.clone());
            drivers.spawn(Driver { placement, device, epoch, clock: Clock::default(), arrivals, board }.run(link));
        }
        Ok(Self { epoch, arrivals, merge: Merge::default(), board, drivers })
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
            let Some((sample, period_s)) = arrival else { return self.merge.pop(f64::INFINITY) };
            self.merge.push(sample, period_s, self.epoch.elapsed().as_secs_f64());
        }
    }

    /// Closes the ports. Samples that have already arrived are still given out.
    pub fn stop(&mut self) {
        self.drivers.abort_all();
    }
}
