//! The ways that bytes travel, behind one interface. Nothing here blocks or waits without a deadline, except to receive.

pub(crate) mod bluetooth;
pub(crate) mod serial;

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncReadExt, DuplexStream};
use tokio::sync::Mutex;
use uuid::Uuid;

use crate::devices::Command;
use crate::{Device, Link};

pub(crate) enum Event {
    Bytes(Vec<u8>),
    /// A characteristic was read or notified.
    Value(Uuid, Vec<u8>),
    /// A command that was under way has been carried out, or has failed.
    Done,
    /// The link is gone, for this reason.
    Lost(String),
}

pub(crate) enum Transport {
    Serial(serial::Port),
    Bluetooth(bluetooth::Radio),
    Pipe(DuplexStream),
}

impl Transport {
    /// Bluetooth links connect one at a time, by taking the `turn` that they share.
    pub fn new(link: Link, device: &'static Device, turn: &Arc<Mutex<()>>) -> Self {
        match link {
            Link::Serial(name) => Self::Serial(serial::Port::new(name)),
            Link::Bluetooth(address) => {
                let streams = device.bluetooth.as_ref().map_or(&[][..], |bluetooth| bluetooth.streams);
                Self::Bluetooth(bluetooth::Radio::new(address, streams, Arc::clone(turn)))
            }
            Link::Pipe(pipe) => Self::Pipe(pipe),
        }
    }

    pub fn is_bluetooth(&self) -> bool {
        matches!(self, Self::Bluetooth(_))
    }

    /// Opens the link, or changes the baud rate of a port that is open.
    pub async fn open(&mut self, baud_rate: u32) -> Result<(), String> {
        match self {
            Self::Serial(port) => port.open(baud_rate).await,
            Self::Bluetooth(radio) => radio.open().await,
            Self::Pipe(_) => Ok(()),
        }
    }

    /// Safe to cancel.
    pub async fn receive(&mut self) -> Event {
        match self {
            Self::Serial(port) => port.receive().await,
            Self::Bluetooth(radio) => radio.receive().await,
            Self::Pipe(pipe) => read(pipe).await,
        }
    }

    /// Starts a command, and says whether it is still under way.
    pub fn perform(&mut self, command: Command) -> bool {
        match (self, command) {
            (Self::Bluetooth(radio), command) => return radio.perform(command),
            (Self::Serial(port), Command::Send(bytes)) => port.send(&bytes),
            _ => {}
        }
        false
    }

    pub async fn close(&mut self) {
        match self {
            Self::Serial(port) => port.close(),
            Self::Bluetooth(radio) => radio.close().await,
            Self::Pipe(_) => {}
        }
    }
}

async fn read(stream: &mut (impl AsyncRead + Unpin)) -> Event {
    let mut bytes = [0; 4096];
    match stream.read(&mut bytes).await {
        // A port whose cable was pulled reads as empty for ever.
        Ok(0) => closed(),
        Ok(count) => Event::Bytes(bytes[..count].into()),
        Err(error) => Event::Lost(error.to_string()),
    }
}

fn closed() -> Event {
    Event::Lost("the link was closed".into())
}
