//! Reads one sensor for as long as the session lasts, through silence and unplugging.

use std::time::Duration;

use kinefold_models::{Placement, Sample};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_serial::SerialPortBuilderExt;

use crate::clock::Clock;
use crate::{Device, Link, State, Status};

/// A link with no reading for this long is reported and opened afresh. It spans several readings at 10 Hz.
const PATIENCE: Duration = Duration::from_millis(600);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// A sample, and the period of its sensor in seconds.
pub(crate) type Arrival = (Sample, f64);

pub(crate) struct Driver {
    pub placement: Placement,
    pub device: &'static Device,
    /// Time zero on the shared clock.
    pub epoch: Instant,
    pub clock: Clock,
    pub arrivals: mpsc::Sender<Arrival>,
    pub board: watch::Sender<Vec<Status>>,
}

impl Driver {
    pub async fn run(mut self, mut link: Link) {
        let mut baud_rates = self.device.baud_rates.iter().copied().cycle().peekable();
        while let Some(&baud_rate) = baud_rates.peek() {
            let state = match &mut link {
                Link::Pipe(pipe) => self.read(pipe).await,
                // Some USB boards send nothing until DTR is raised.
                Link::Serial(name) => {
                    match tokio_serial::new(&*name, baud_rate).dtr_on_open(true).open_native_async() {
                        Ok(port) => self.read(port).await,
                        Err(error) => State::Unplugged(error.to_string()),
                    }
                }
            };
            let pause = matches!(state, State::Unplugged(_));
            // A wrong baud rate gives noise or nothing; one that has worked is given up only for noise.
            if state == State::Garbled || (state == State::Silent && self.clock.period_s().is_none()) {
                baud_rates.next();
            }
            self.report(state);
            if pause {
                sleep(RETRY_PAUSE).await;
            }
        }
    }

    /// Passes readings on until they stop, and says why they did.
    async fn read(&mut self, mut port: impl AsyncRead + Unpin) -> State {
        let (mut codec, mut bytes, mut readings) = ((self.device.codec)(), [0; 4096], Vec::new());
        let (mut deadline, mut undecoded) = (Instant::now() + PATIENCE, 0);
        loop {
            let count = match timeout_at(deadline, port.read(&mut bytes)).await {
                // A sensor that dies in mid-reading leaves a few bytes behind.
                Err(_) => return if undecoded > 64 { State::Garbled } else { State::Silent },
                Ok(Err(error)) => return State::Unplugged(error.to_string()),
                Ok(Ok(0)) => return State::Unplugged("the port was closed".into()),
                Ok(Ok(count)) => count,
            };
            let now = Instant::now();
            undecoded += count;
            codec.decode(&bytes[..count], &mut readings);
            if readings.is_empty() {
                continue;
            }
            (deadline, undecoded) = (now + PATIENCE, 0);
            let stamps = self.clock.stamp((now - self.epoch).as_secs_f64(), readings.len());
            let period_s = self.clock.period_s();
            if let Some(period_s) = period_s {
                self.report(State::Streaming { rate_hz: 1.0 / period_s });
            }
            for (time_s, reading) in stamps.zip(readings.drain(..)) {
                // Microseconds are finer than any link, and keep tables readable.
                let sample = Sample { time_s: (time_s * 1e6).round() / 1e6, placement: self.placement, reading };
                // The receiver goes only with this task.
                let _ = self.arrivals.send((sample, period_s.unwrap_or(0.0))).await;
            }
        }
    }

    fn report(&self, state: State) {
        self.board.send_if_modified(|board| {
            let Some(status) = board.iter_mut().find(|status| status.placement == self.placement) else { return false };
            let before = std::mem::replace(&mut status.state, state);
            let changed = before.name() != status.state.name();
            match status.state {
                _ if !changed => {}
                State::Streaming { .. } if before == State::Connecting => {}
                State::Streaming { .. } => tracing::info!("{status}"),
                _ => tracing::warn!("{status}"),
            }
            changed
        });
    }
}
