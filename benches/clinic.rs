//! Loads a clinic server on loopback with live homes and viewers. `docs/clinic.md` has the method and the figures.
//!
//! Arguments are the numbers of homes to try.
#![allow(clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../tests/clinic/rig.rs"]
mod rig;

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use kinefold_clinic::link::Socket;
use tokio::task::JoinSet;
use tokio::time::{Instant, interval_at, timeout_at};

const VIEWERS: usize = 50;
const RATE_HZ: u32 = 30;
/// About that of a whole body with every angle.
const FRAME_BYTES: usize = 4300;
const WARM_UP: Duration = Duration::from_secs(3);
const MEASURED: Duration = Duration::from_secs(15);

#[tokio::main]
async fn main() {
    let counts: Vec<usize> = std::env::args().filter_map(|word| word.parse().ok()).collect();
    println!(
        "| Homes | Frames shown, % | Median, ms | 99th percentile, ms | Server's memory, MB | Server's cores |\n|---|---|---|---|---|---|"
    );
    for homes in if counts.is_empty() { vec![500, 1000, 2000, 3000] } else { counts } {
        measure(homes).await;
    }
}

async fn measure(count: usize) {
    let folder = tempfile::tempdir().unwrap();
    let (clinic, clinician) = rig::Clinic::founded(folder.path()).await;
    let mut patients = Vec::new();
    for number in 0..count {
        patients.push(clinic.admit(&clinician, &format!("Simulated {number}")).await);
    }
    let (mut homes, mut viewers) = (Vec::new(), Vec::new());
    for (number, (path, home)) in patients.iter().enumerate() {
        homes.push(home.socket("/link/live").await.unwrap());
        if number < VIEWERS {
            viewers.push(clinician.socket(&format!("{path}/live")).await.unwrap());
        }
    }
    // It answers frames but never reads them, so its socket fills up. It shares a home with one that is timed.
    let mut stalled = clinician.socket(&format!("{}/live", patients[0].0)).await.unwrap();
    let (start, process) = (Instant::now(), format!("/proc/{}", clinic.server.process.id()));
    let (mut sending, mut viewing, before_s) = (JoinSet::new(), JoinSet::new(), cpu_s(&process));
    sending.spawn(async move {
        while stalled.send("".into()).await.is_ok() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    });
    for (number, socket) in homes.into_iter().enumerate() {
        sending.spawn(send(socket, start, Duration::from_secs(1) * number as u32 / RATE_HZ / count as u32));
    }
    viewers.into_iter().for_each(|socket| drop(viewing.spawn(view(socket, start))));
    let mut delays_ms = viewing.join_all().await.concat();
    delays_ms.sort_by(f64::total_cmp);
    assert!(sending.try_join_next().is_none(), "a connection was lost");

    let status = std::fs::read_to_string(format!("{process}/status")).unwrap_or_default();
    let peak_kb = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok())
        .unwrap_or(f64::NAN);
    let at = |percent: usize| delays_ms.get(delays_ms.len() * percent / 100).copied().unwrap_or(f64::NAN);
    let shown =
        100.0 * delays_ms.len() as f64 / (VIEWERS.min(count) as f64 * f64::from(RATE_HZ) * MEASURED.as_secs_f64());
    let cores = (cpu_s(&process) - before_s) / start.elapsed().as_secs_f64();
    println!("| {count} | {shown:.1} | {:.1} | {:.1} | {:.0} | {cores:.2} |", at(50), at(99), peak_kb / 1e3);
}

/// A process's user and system time, on Linux.
fn cpu_s(process: &str) -> f64 {
    let stat = std::fs::read_to_string(format!("{process}/stat")).unwrap_or_default();
    stat.split(' ')
        .skip(13)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap() / 100.0)
        .reduce(|a, b| a + b)
        .unwrap_or(f64::NAN)
}

/// Every home sends, watched or not. A frame bears the time at which it was due, so a late sender counts as delay.
async fn send(mut socket: Socket, start: Instant, phase: Duration) {
    let (mut ticks, padding) = (interval_at(start + phase, Duration::from_secs(1) / RATE_HZ), "x".repeat(FRAME_BYTES));
    loop {
        let due_us = (ticks.tick().await - start).as_micros();
        if socket.send(format!("3{due_us} {padding}").into()).await.is_err() {
            return;
        }
    }
}

async fn view(mut socket: Socket, start: Instant) -> Vec<f64> {
    let mut delays_ms = Vec::new();
    while let Ok(message) = timeout_at(start + WARM_UP + MEASURED, socket.next()).await {
        let text = message.unwrap().unwrap().into_text().unwrap();
        if let Some(due_us) = text.split_once(' ').and_then(|(due_us, _)| due_us.parse::<f64>().ok()) {
            delays_ms.extend((start.elapsed() > WARM_UP).then(|| start.elapsed().as_secs_f64() * 1e3 - due_us / 1e3));
            socket.send("".into()).await.unwrap();
        }
    }
    delays_ms
}
