//! Bluetooth LE through btleplug. Any of its calls can hang, and a lost link's notifications stop without ending.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use btleplug::api::{BDAddr, Central, CharPropFlags, Manager as _, Peripheral as _, ScanFilter, WriteType};
use btleplug::platform::{Adapter, Manager, Peripheral};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{Mutex, mpsc};
use tokio::time::{Instant, sleep, timeout};
use uuid::Uuid;

use super::{Event, closed};
use crate::devices::Command;

const CALL: Duration = Duration::from_secs(2);
const CONNECT: Duration = Duration::from_secs(8);
/// How long the first search lasts, and how long refusals are taken as ordinary.
const SEARCH: Duration = Duration::from_secs(8);
/// The longest that one sensor waits for the others to connect.
const TURN: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(200);

/// One sensor's link. Each has its own session with the system, so that none can hold up another.
pub(crate) struct Radio {
    address: String,
    streams: &'static [(Uuid, Uuid)],
    turn: Arc<Mutex<()>>,
    adapter: Option<Adapter>,
    peripheral: Option<Peripheral>,
    connection: Option<(BoxStream<'static, Event>, mpsc::Sender<Command>)>,
}

impl Radio {
    pub fn new(address: String, streams: &'static [(Uuid, Uuid)], turn: Arc<Mutex<()>>) -> Self {
        Self { address, streams, turn, adapter: None, peripheral: None, connection: None }
    }

    pub async fn open(&mut self) -> Result<(), String> {
        let adapter = match self.adapter.take() {
            Some(adapter) => adapter,
            None => adapter().await?,
        };
        let end = Instant::now() + SEARCH;
        // A failure of the system itself drops the adapter, which may have been unplugged.
        while let Some(peripheral) = find(&adapter, &self.address, end).await? {
            let outcome = self.connect(peripheral).await;
            if outcome.is_err() {
                self.close().await;
            }
            if outcome.is_ok() || Instant::now() > end {
                self.adapter = Some(adapter);
                return outcome;
            }
            sleep(PAUSE).await;
        }
        self.adapter = Some(adapter);
        Err("it was not found".into())
    }

    async fn connect(&mut self, peripheral: Peripheral) -> Result<(), String> {
        self.peripheral = Some(peripheral.clone());
        let turn = timeout(TURN, self.turn.lock()).await;
        // A program that was killed leaves its sensors connected.
        if call(CALL, peripheral.is_connected()).await != Ok(true) {
            call(CONNECT, peripheral.connect()).await?;
        }
        drop(turn);
        call(CONNECT, peripheral.discover_services()).await?;
        let heard = Arc::new(AtomicBool::new(true));
        let watch = lost(peripheral.clone(), Arc::clone(&heard)).into_stream();
        let notifications = call(CALL, peripheral.notifications()).await?.map(move |notification| {
            heard.store(true, Ordering::Relaxed);
            Event::Value(notification.uuid, notification.value)
        });
        let streams = self.streams;
        for &(notifying, _) in streams {
            carry_out(&peripheral, streams, Command::Subscribe(notifying)).await;
        }
        let (commands, queue) = mpsc::channel(1);
        let answers = stream::unfold((peripheral, queue), move |(peripheral, mut queue)| async move {
            let value = carry_out(&peripheral, streams, queue.recv().await?).await;
            Some((stream::iter(value.into_iter().chain([Event::Done])), (peripheral, queue)))
        });
        let events = stream::select(notifications, stream::select(answers.flatten(), watch));
        self.connection = Some((Box::pin(events), commands));
        Ok(())
    }

    pub async fn receive(&mut self) -> Event {
        let Some((events, _)) = &mut self.connection else { return closed() };
        events.next().await.unwrap_or_else(closed)
    }

    pub fn perform(&mut self, command: Command) -> bool {
        self.connection.as_ref().is_some_and(|(_, commands)| commands.try_send(command).is_ok())
    }

    /// Lets the sensor go, so that it advertises again and can sleep.
    pub async fn close(&mut self) {
        self.connection = None;
        if let Some(peripheral) = self.peripheral.take() {
            let _ = call(CALL, peripheral.disconnect()).await;
        }
    }
}

/// Gives a call a deadline.
pub(crate) async fn call<T>(limit: Duration, call: impl Future<Output = btleplug::Result<T>>) -> Result<T, String> {
    timeout(limit, call).await.map_err(|_| "it did not answer".to_owned())?.map_err(|error| error.to_string())
}

/// The computer's first adapter.
pub(crate) async fn adapter() -> Result<Adapter, String> {
    let adapters = call(CONNECT, async { Manager::new().await?.adapters().await }).await;
    let adapters = adapters.map_err(|cause| format!("Bluetooth is not running on this computer: {cause}"))?;
    adapters.into_iter().next().ok_or_else(|| "this computer has no Bluetooth adapter".into())
}

/// What tells a device from its twins. macOS gives them all the address zero, and an id instead.
pub(crate) fn identity(address: BDAddr, id: &impl ToString) -> String {
    if address == BDAddr::default() { id.to_string().to_uppercase() } else { address.to_string() }
}

/// Scans only while the device is unknown, since scanning takes air time from sensors that stream.
async fn find(adapter: &Adapter, address: &str, end: Instant) -> Result<Option<Peripheral>, String> {
    let mut scanning = false;
    loop {
        let known = call(CALL, adapter.peripherals()).await?;
        let found = known.into_iter().find(|peripheral| identity(peripheral.address(), &peripheral.id()) == address);
        if found.is_some() || Instant::now() > end {
            if scanning {
                let _ = call(CALL, adapter.stop_scan()).await;
            }
            return Ok(found);
        }
        // It fails if a scan is already running, which serves as well.
        scanning = scanning || call(CALL, adapter.start_scan(ScanFilter::default())).await.is_ok();
        sleep(PAUSE).await;
    }
}

/// Ready once a link that has gone quiet turns out to be down.
async fn lost(peripheral: Peripheral, heard: Arc<AtomicBool>) -> Event {
    loop {
        sleep(PAUSE).await;
        if !heard.swap(false, Ordering::Relaxed) && call(CALL, peripheral.is_connected()).await != Ok(true) {
            return Event::Lost("the link dropped".into());
        }
    }
}

/// Gives the value of a read. A failure is passed over: what counts is whether readings come.
async fn carry_out(peripheral: &Peripheral, streams: &[(Uuid, Uuid)], command: Command) -> Option<Event> {
    let characteristics = peripheral.characteristics();
    let find = |uuid: Uuid| characteristics.iter().find(|characteristic| characteristic.uuid == uuid);
    let (target, bytes) = match command {
        Command::Read(uuid) => return Some(Event::Value(uuid, call(CALL, peripheral.read(find(uuid)?)).await.ok()?)),
        Command::Subscribe(uuid) => return call(CALL, peripheral.subscribe(find(uuid)?)).await.ok().and(None),
        Command::Write(uuid, bytes) => (find(uuid)?, bytes),
        Command::Send(bytes) => (streams.iter().find_map(|&(_, written)| find(written))?, bytes),
        Command::ExpectBaudRate(_) => return None,
    };
    let answered = target.properties.contains(CharPropFlags::WRITE);
    let kind = if answered { WriteType::WithResponse } else { WriteType::WithoutResponse };
    call(CALL, peripheral.write(target, &bytes, kind)).await.ok().and(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn devices_with_hidden_addresses_stay_distinct() {
        let id = "ddcd154c-f231-5859-bc4f-991e19713a06";
        assert_eq!(identity(BDAddr::default(), &id), id.to_uppercase());
        assert!(crate::source::is_bluetooth(id));
        assert_eq!(identity([0xD4, 0x22, 0xCD, 0, 0, 1].into(), &id), "D4:22:CD:00:00:01");
    }
}
