//! Sensors that are not there, for the demo and for tests.

use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Duration;

use kinefold_models::{Placement, Sample};
use tokio::io::AsyncWrite;
use tokio::time::{Instant, sleep_until};

use crate::{Device, Link, Source};

/// What a pipe holds unread; about as much as a serial driver.
const PIPE_BYTES: usize = 4096;

type Wire = Box<dyn FnMut(&[u8]) + Send>;

/// The device's end of a link. Dropping it pulls the plug.
pub struct Emulator {
    placement: Placement,
    device: &'static Device,
    wire: Wire,
}

impl Emulator {
    /// An emulator and the source that reads it: on a pseudo-terminal if there is one, or else on a pipe.
    pub fn new(placement: Placement, device: &'static Device) -> (Self, Source) {
        Self::on(pseudo_terminal().unwrap_or_else(pipe), placement, device)
    }

    /// The same, always on a pipe in memory.
    pub fn piped(placement: Placement, device: &'static Device) -> (Self, Source) {
        Self::on(pipe(), placement, device)
    }

    fn on((wire, link): (Wire, Link), placement: Placement, device: &'static Device) -> (Self, Source) {
        (Self { placement, device, wire }, Source { placement, device, link })
    }

    /// Sends a sample as the device would on a cable.
    pub fn send(&mut self, sample: &Sample) {
        if let Some(serial) = &self.device.serial {
            self.send_bytes(&(serial.encode)(sample));
        }
    }

    /// Sends any bytes. As on a real line it never waits: what nobody reads is lost.
    pub fn send_bytes(&mut self, bytes: &[u8]) {
        (self.wire)(bytes);
    }
}

/// Sends time-ordered samples in real time, each through the emulator at its placement. Time zero is now.
pub async fn play(emulators: &mut [Emulator], samples: impl IntoIterator<Item = Sample>) {
    let start = Instant::now();
    for sample in samples {
        let due = start + Duration::try_from_secs_f64(sample.time_s).unwrap_or_default();
        if due > Instant::now() {
            sleep_until(due).await;
        }
        if let Some(emulator) = emulators.iter_mut().find(|emulator| emulator.placement == sample.placement) {
            emulator.send(&sample);
        }
    }
}

fn pipe() -> (Wire, Link) {
    let (mut device_end, host_end) = tokio::io::duplex(PIPE_BYTES);
    let wire = move |bytes: &[u8]| {
        let _ = Pin::new(&mut device_end).poll_write(&mut Context::from_waker(Waker::noop()), bytes);
    };
    (Box::new(wire), Link::Pipe(host_end))
}

#[cfg(target_os = "linux")]
fn pseudo_terminal() -> Option<(Wire, Link)> {
    use std::io::Write;

    use serialport::{SerialPort, TTYPort};

    let (mut device_end, host_end) = TTYPort::pair().ok()?;
    device_end.set_timeout(Duration::ZERO).ok()?;
    let link = Link::Serial(host_end.name()?);
    let wire = move |bytes: &[u8]| {
        // Holding the host's end open keeps the terminal raw while no driver has it.
        let _held = &host_end;
        let _ = device_end.write(bytes);
    };
    Some((Box::new(wire), link))
}

/// Windows has no pseudo-terminals, and those of macOS refuse a baud rate.
#[cfg(not(target_os = "linux"))]
fn pseudo_terminal() -> Option<(Wire, Link)> {
    None
}
