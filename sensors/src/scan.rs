//! Finds the sensors that are plugged in or nearby. It only listens, and changes no setting.

use std::fmt;
use std::time::Duration;

use btleplug::api::{Central, Peripheral as _, ScanFilter};
use futures_util::future::join_all;
use tokio::time::{Instant, sleep, timeout_at};

use crate::Device;
use crate::devices::{self, Decoded};
use crate::transport::bluetooth::{adapter, call, identity};
use crate::transport::{Event, serial};

/// The place that stands for every Bluetooth device in range.
const BLUETOOTH: &str = "bluetooth";
/// Time for [`ENOUGH_READINGS`] at 10 Hz.
const LISTEN: Duration = Duration::from_millis(550);
const ENOUGH_READINGS: usize = 3;
/// Time for a few advertisements, of which only some carry the name.
const BLUETOOTH_SCAN: Duration = Duration::from_secs(4);

/// What a scan found at one address.
#[derive(Debug)]
pub struct Finding {
    /// A port, a Bluetooth address, or `bluetooth` if that could not be searched.
    pub address: String,
    /// The sensor, or why none can be read there.
    pub outcome: Result<Found, String>,
}

/// A sensor that can be read.
#[derive(Debug)]
pub struct Found {
    /// What it is.
    pub device: &'static Device,
    /// Its baud rate or signal strength, in words.
    pub detail: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.outcome {
            Ok(Found { device, detail }) => write!(formatter, "{}:{}  ({detail})", device.name, self.address),
            Err(problem) => write!(formatter, "{}: {problem}", self.address),
        }
    }
}

/// Looks at the given ports, and at Bluetooth if `bluetooth` is among them; given none, at every USB port and Bluetooth.
pub async fn scan(places: &[String]) -> Vec<Finding> {
    let mut places = places.to_vec();
    if places.is_empty() {
        places.extend(serial::usb_ports().into_iter().map(|(name, _)| name).chain([BLUETOOTH.into()]));
    }
    places.sort();
    places.dedup();
    let look = |place: String| async move {
        if !place.eq_ignore_ascii_case(BLUETOOTH) {
            return vec![Finding { outcome: probe(&place).await, address: serial::steady_name(&place) }];
        }
        nearby().await.unwrap_or_else(|problem| vec![Finding { address: place, outcome: Err(problem) }])
    };
    join_all(places.into_iter().map(look)).await.into_iter().flatten().collect()
}

/// Gives the port's bytes to every codec at each baud rate in turn, likeliest first.
async fn probe(name: &str) -> Result<Found, String> {
    let wired = || devices::ALL.into_iter().filter_map(|device| Some((device, device.serial.as_ref()?.baud_rates)));
    let mut ranked: Vec<_> = wired().flat_map(|(_, rates)| rates.iter().copied().enumerate()).collect();
    ranked.sort_unstable();
    let (mut port, mut tried, mut heard) = (serial::Port::new(name.into()), Vec::new(), false);
    let unreachable = |cause| format!("cannot be read ({cause}); check that no other program has it open");
    for (_, baud_rate) in ranked {
        if tried.contains(&baud_rate) {
            continue;
        }
        tried.push(baud_rate);
        // Not every adapter has every rate.
        match port.open(baud_rate).await {
            Err(cause) if tried.len() == 1 => return Err(unreachable(cause)),
            Err(_) => continue,
            Ok(()) => {}
        }
        let mut codecs: Vec<_> = wired().map(|(device, _)| (device, (device.codec)(), Decoded::default())).collect();
        let end = Instant::now() + LISTEN;
        while let Some(event) = timeout_at(end, port.receive()).await.ok().filter(|_| Instant::now() < end) {
            let bytes = match event {
                Event::Bytes(bytes) => bytes,
                Event::Lost(cause) => return Err(unreachable(cause)),
                Event::Value(..) | Event::Done => continue,
            };
            heard = true;
            for (device, codec, decoded) in &mut codecs {
                codec.decode(&bytes, decoded);
                if let Some(reason) = decoded.unsupported {
                    return Err(format!("not supported: {reason}"));
                } else if decoded.measurements.len() >= ENOUGH_READINGS {
                    return Ok(Found { device, detail: format!("{baud_rate} baud") });
                }
            }
        }
    }
    Err(if heard { "sends bytes that no known sensor sends" } else { "silent; check that it is switched on" }.into())
}

async fn nearby() -> Result<Vec<Finding>, String> {
    let adapter = adapter().await?;
    let remembered = call(BLUETOOTH_SCAN, adapter.peripherals()).await?;
    call(BLUETOOTH_SCAN, adapter.start_scan(ScanFilter::default())).await?;
    sleep(BLUETOOTH_SCAN).await;
    let mut findings = Vec::new();
    // Linux forgets signal strengths when the scan stops, so they are read first.
    for peripheral in call(BLUETOOTH_SCAN, adapter.peripherals()).await? {
        let Ok(Some(properties)) = call(BLUETOOTH_SCAN, peripheral.properties()).await else { continue };
        let advertises =
            |device: &&Device| device.bluetooth.as_ref().is_some_and(|radio| (radio.advertises)(&properties));
        let Some(device) = devices::ALL.into_iter().find(advertises) else { continue };
        let outcome = match properties.rssi {
            Some(dbm) => Ok(Found { device, detail: format!("Bluetooth, {dbm} dBm") }),
            None if remembered.iter().all(|known| known.id() != peripheral.id()) => {
                Ok(Found { device, detail: "Bluetooth".into() })
            }
            None if call(BLUETOOTH_SCAN, peripheral.is_connected()).await == Ok(true) => {
                Ok(Found { device, detail: "Bluetooth, connected".into() })
            }
            None => Err(format!("a {} sensor that is remembered but was not heard; switch it on", device.name)),
        };
        findings.push(Finding { address: identity(peripheral.address(), &peripheral.id()), outcome });
    }
    let _ = call(BLUETOOTH_SCAN, adapter.stop_scan()).await;
    findings.sort_by(|a, b| a.address.cmp(&b.address));
    Ok(findings)
}
