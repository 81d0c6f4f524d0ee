//! Keeps one link alive for as long as the session lasts, through wrong baud rates, silence and unplugging.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use crate::devices::{Codec, Command, Decoded, Situation};
use crate::outlet::Outlet;
use crate::transport::{Event, Transport};
use crate::{Device, State};

/// A link with no reading for this long is reported. It spans several readings at 10 Hz.
const PATIENCE_S: f64 = 0.6;
/// Bytes that give no reading in this time never will.
const DECODING_S: f64 = 0.35;
/// More than a sensor leaves behind when it dies in mid-reading.
const NOISE_BYTES: usize = 64;
/// After this long with no reading and no command, a link is closed and opened afresh.
const REOPEN_S: f64 = 2.0;
/// The same for a link whose readings are frozen, or whose commands never end.
const STUCK_S: f64 = 10.0;
const RETRY_PAUSE: Duration = Duration::from_millis(250);
const TICK: Duration = Duration::from_millis(25);

pub(crate) struct Driver {
    pub device: &'static Device,
    /// Time zero on the shared clock.
    pub epoch: Instant,
    pub transport: Transport,
    pub outlet: Outlet,
    /// Its sender is dropped to end the driver.
    pub stop: watch::Receiver<()>,
}

enum Next {
    BaudRate,
    Reopen,
    Unplugged(String),
    Stop,
}

impl Driver {
    pub async fn run(mut self) {
        let mut baud = BaudSearch::new(self.device.serial.as_ref().map_or(&[], |serial| serial.baud_rates));
        loop {
            let opened = tokio::select! {
                opened = self.transport.open(baud.rate) => opened,
                _ = self.stop.changed() => break,
            };
            let next = match opened {
                Ok(()) => self.converse(&mut baud).await,
                Err(cause) => Next::Unplugged(cause),
            };
            match next {
                Next::BaudRate => baud.advance(),
                Next::Reopen => self.transport.close().await,
                Next::Unplugged(cause) => {
                    self.outlet.report(&State::Unplugged(cause), self.now_s());
                    self.transport.close().await;
                    // What is plugged in next may be set otherwise.
                    baud.trusted = false;
                    sleep(RETRY_PAUSE).await;
                }
                Next::Stop => break,
            }
        }
        self.outlet.finish();
        self.transport.close().await;
    }

    fn now_s(&self) -> f64 {
        self.epoch.elapsed().as_secs_f64()
    }

    /// Passes readings on and commands back, until the link needs something done.
    async fn converse(&mut self, baud: &mut BaudSearch) -> Next {
        let wired = !self.transport.is_bluetooth();
        let (mut codec, mut ticks) = ((self.device.codec)(), interval(TICK));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let mut times = Times::new(self.now_s());
        self.outlet.restart(wired);
        let next = loop {
            let event = tokio::select! {
                biased;
                _ = self.stop.changed() => break Next::Stop,
                event = self.transport.receive() => Some(event),
                _ = ticks.tick() => None,
            };
            let (now_s, mut decoded) = (self.now_s(), Decoded::default());
            match event {
                Some(Event::Bytes(bytes)) => {
                    times.hear(bytes.len(), now_s);
                    codec.decode(&bytes, &mut decoded);
                }
                Some(Event::Value(characteristic, value)) => {
                    // Answers to commands are no noise.
                    times.hear(if times.commanded_s.is_some() { value.len() } else { 0 }, now_s);
                    codec.decode_value(characteristic, &value, &mut decoded);
                }
                Some(Event::Done) => times.commanded_s = Some(now_s),
                Some(Event::Lost(cause)) => break Next::Unplugged(cause),
                None if now_s - times.bytes_s > DECODING_S => codec.flush(&mut decoded),
                None => {}
            }
            if !decoded.measurements.is_empty() || decoded.unsupported.is_some() {
                times.reading_s = times.bytes_s;
                decoded.understood = true;
            }
            if decoded.understood {
                times.noise = None;
                baud.confirm();
            }
            self.outlet.deliver(decoded, times.bytes_s, now_s).await;
            self.command(&mut *codec, &mut times, baud, now_s);
            if let Some(next) = self.judge(&times, baud, now_s) {
                break next;
            }
        };
        let mut decoded = Decoded::default();
        codec.flush(&mut decoded);
        self.outlet.deliver(decoded, times.bytes_s, self.now_s()).await;
        next
    }

    fn command(&mut self, codec: &mut dyn Codec, times: &mut Times, baud: &mut BaudSearch, now_s: f64) {
        let Some(commanded_s) = times.commanded_s else { return };
        let (rate_hz, loss) = self.outlet.rate_and_loss();
        let baud_rate = (!self.transport.is_bluetooth()).then_some(baud.rate);
        match codec.command(&Situation { idle_s: now_s - commanded_s, baud_rate, rate_hz, loss }) {
            Some(Command::ExpectBaudRate(rate)) => baud.expected = Some(rate),
            Some(command) => times.commanded_s = (!self.transport.perform(command)).then_some(now_s),
            None => {}
        }
    }

    /// Reports a link that gives no readings, and says when to try something else.
    fn judge(&mut self, times: &Times, baud: &BaudSearch, now_s: f64) -> Option<Next> {
        let (quiet_s, wired) = (now_s - times.reading_s, !self.transport.is_bluetooth());
        if baud.expected.is_some() && quiet_s > DECODING_S {
            return Some(Next::BaudRate);
        }
        if self.outlet.frozen_since_s().is_some_and(|since_s| now_s - since_s.max(times.opened_s) > STUCK_S) {
            return Some(Next::Reopen);
        }
        let garbled = times.noise.is_some_and(|(_, bytes)| bytes > NOISE_BYTES);
        let decoding = times.noise.is_some_and(|(since_s, _)| now_s - since_s < DECODING_S);
        let idle_s = quiet_s.min(times.commanded_s.map_or(0.0, |commanded_s| now_s - commanded_s));
        let starting = !wired && times.reading_s == times.opened_s && idle_s < 2.0 * PATIENCE_S && quiet_s < STUCK_S;
        if decoding || starting || (quiet_s < PATIENCE_S && (baud.trusted || !garbled)) {
            return None;
        }
        self.outlet.report(if garbled { &State::Garbled } else { &State::Silent }, now_s);
        // A wrong baud rate gives noise or nothing; one that has worked is given up only for noise.
        if wired && (garbled || !baud.trusted) {
            return Some(Next::BaudRate);
        }
        (idle_s > REOPEN_S || quiet_s > STUCK_S).then_some(Next::Reopen)
    }
}

/// When things last happened on one connection.
struct Times {
    opened_s: f64,
    bytes_s: f64,
    reading_s: f64,
    /// `None` while a command is under way.
    commanded_s: Option<f64>,
    /// Since when bytes have come that were not understood, and how many.
    noise: Option<(f64, usize)>,
}

impl Times {
    fn new(now_s: f64) -> Self {
        Self { opened_s: now_s, bytes_s: now_s, reading_s: now_s, commanded_s: Some(now_s), noise: None }
    }

    fn hear(&mut self, count: usize, now_s: f64) {
        let (since_s, bytes) = self.noise.filter(|_| now_s - self.bytes_s < PATIENCE_S).unwrap_or((now_s, 0));
        (self.noise, self.bytes_s) = (Some((since_s, bytes + count)), now_s);
    }
}

/// Which baud rate to try.
struct BaudSearch {
    rate: u32,
    others: std::iter::Cycle<std::slice::Iter<'static, u32>>,
    /// The last one that worked. It gets every second try.
    worked: Option<u32>,
    /// Whether silence is the sensor's own, and no sign of a wrong rate.
    trusted: bool,
    /// The one that the sensor was told to change to.
    expected: Option<u32>,
}

impl BaudSearch {
    fn new(rates: &'static [u32]) -> Self {
        let mut others = rates.iter().cycle();
        Self { rate: others.next().copied().unwrap_or(0), others, worked: None, trusted: false, expected: None }
    }

    fn confirm(&mut self) {
        (self.worked, self.trusted) = (Some(self.rate), true);
    }

    fn advance(&mut self) {
        let known = self.expected.take().or(self.worked.filter(|&worked| worked != self.rate));
        self.rate = known.or_else(|| self.others.next().copied()).unwrap_or(self.rate);
        self.trusted = false;
    }
}
