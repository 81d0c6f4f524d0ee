//! Six sensors on bad links, recorded. `KINEFOLD_SOAK_S` sets how long; the default and least is 60.

use std::collections::BTreeSet;

use kinefold_models::Placement;
use kinefold_recordings::SessionReader;
use kinefold_sensors::devices::{WITMOTION, XIMU3, XSENS};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::rig::bluez::{Bluez, Peer};
use crate::rig::cable::Cable;
use crate::rig::{Run, number, numbered, pace, wired};

const RATE_HZ: f64 = 60.0;
/// Each sensor is unplugged for the last second of every six, a second after its neighbour.
const CYCLE_TICKS: u32 = 360;
const AWAY_TICKS: u32 = 60;
/// Unplugging destroys what is still in the cable, so nothing is sent just before.
const DRAIN_TICKS: u32 = 20;

fn resident_kib(run: &Run) -> i64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", run.process.id())).unwrap();
    status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
#[ignore = "needs dbus-daemon"]
fn loss_garbage_and_unplugging_lose_no_sample_that_arrived_and_no_memory() {
    let cycles = std::env::var("KINEFOLD_SOAK_S").map_or(0, |seconds| seconds.parse().unwrap()).max(60) / 6;
    let folder = tempfile::tempdir().unwrap();
    let bluez = Bluez::start(folder.path(), vec![Peer::dot(), Peer::dot(), Peer::witmotion()]);
    let mut cables = [&XSENS, &XIMU3, &WITMOTION].map(|device| (Cable::new(folder.path(), device.name), device));
    let radios = [(0, "dot"), (1, "dot"), (2, "witmotion")].map(|(at, name)| format!("{name}:{}", Bluez::address(at)));
    let links = radios.into_iter().chain(cables.iter().map(|(_, device)| format!("{0}:{0}", device.name)));
    let sources: String =
        Placement::ALL.iter().zip(links).map(|(placement, link)| format!(" {placement}={link}")).collect();
    let mut run = Run::start(folder.path(), &format!("track --record s.mcap --sensor{sources}"));

    let (mut random, mut sent, mut memory_kib) = (Xoshiro256PlusPlus::seed_from_u64(1), BTreeSet::new(), Vec::new());
    let mut in_a_row = [0; 6];
    for cycle in 0..cycles {
        pace(RATE_HZ, |step| {
            let tick = cycle * CYCLE_TICKS + step;
            for (at, in_a_row) in in_a_row.iter_mut().enumerate() {
                let to_end = CYCLE_TICKS - (step + CYCLE_TICKS - at as u32 * AWAY_TICKS) % CYCLE_TICKS;
                match at.checked_sub(3) {
                    None => bluez.set_away(at, to_end <= AWAY_TICKS),
                    Some(cable) => cables[cable].0.set_plugged(to_end > AWAY_TICKS),
                }
                if to_end <= AWAY_TICKS + DRAIN_TICKS || random.random_bool(0.1) {
                    *in_a_row *= u32::from(to_end > AWAY_TICKS);
                    continue;
                }
                // WitMotion's frames have no checksum, so a connection's first must be followed by another.
                let noisy = random.random_bool(0.1) && *in_a_row >= 2;
                let noise: Vec<u8> =
                    (0..if noisy { random.random_range(1..40) } else { 0 }).map(|_| random.random()).collect();
                let sample = numbered(Placement::ALL[at], tick, RATE_HZ);
                let arrived = match at.checked_sub(3).map(|cable| &mut cables[cable]) {
                    None => bluez.send(at, &noise, &[sample]),
                    Some((cable, device)) => cable.send(&[noise, wired(device, &sample)].concat()),
                };
                *in_a_row += u32::from(arrived);
                sent.extend(arrived.then_some((sample.placement, tick)));
            }
            step + 1 < CYCLE_TICKS
        });
        memory_kib.push(resident_kib(&run));
    }
    run.finish();

    let samples = SessionReader::open(&folder.path().join("s.mcap")).unwrap().samples().map(Result::unwrap);
    let kept: Vec<_> = samples.map(|sample| (sample.placement, number(&sample.reading))).collect();
    println!("{} sent, {} kept; KiB after each cycle: {memory_kib:?}", sent.len(), kept.len());
    assert_eq!(sent.difference(&kept.iter().copied().collect()).collect::<Vec<_>>(), [&(Placement::Head, 0); 0]);
    assert!(kept.len() <= sent.len() + sent.len() / 10_000, "noise was taken for samples");
    assert!(sent.len() as u32 > cycles * CYCLE_TICKS * 6 * 6 / 10, "the sensors were slow to reconnect");
    // The pages of the pipeline's ring are first touched over the first six cycles.
    assert!(memory_kib.last().unwrap() - memory_kib[6] < 512);
}
