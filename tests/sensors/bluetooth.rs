//! Bluetooth sensors, through unmodified btleplug.

use std::path::Path;

use kinefold_models::{Placement, Sample};
use kinefold_recordings::{EventKind, SessionReader};
use tempfile::tempdir;

use crate::rig::bluez::{Bluez, Peer};
use crate::rig::{Run, numbered, pace};
use crate::{numbers, rows};

/// Each peer is worn at the placement with its index.
fn start(folder: &Path, command: &str, peers: Vec<Peer>) -> (Bluez, Run) {
    let source = |(at, peer): (usize, &Peer)| {
        format!(" {}={}:{}", Placement::ALL[at], if peer.is_dot { "dot" } else { "witmotion" }, Bluez::address(at))
    };
    let sources: String = peers.iter().enumerate().map(source).collect();
    (Bluez::start(folder, peers), Run::start(folder, &format!("{command} --sensor{sources}")))
}

/// Sends a peer's next sample at 60 Hz, and notes it if it was heard.
fn send(bluez: &Bluez, at: usize, tick: u32, heard: &mut [Vec<u32>]) {
    let sample = numbered(Placement::ALL[at], tick, 60.0);
    // A DOT's clock wraps a second and a half into the test.
    let sample = Sample { time_s: sample.time_s + 4293.467, ..sample };
    heard[at].extend(bluez.send(at, &[], &[sample]).then_some(tick));
}

#[test]
#[ignore = "needs dbus-daemon"]
fn six_dots_connect_through_refusals_leftover_state_and_a_hung_twin() {
    let folder = tempdir().unwrap();
    let mut peers = vec![Peer::dot(); 7];
    peers[1].refusals = 3;
    peers[2] = Peer { connected: true, mode: Some(6), rate_hz: 10, ..Peer::dot() };
    peers[6].hangs = true;
    let (bluez, mut run) = start(folder.path(), "sensors read --output out.csv", peers);
    let mut heard = vec![Vec::new(); 6];
    pace(60.0, |tick| {
        // One loses a third of its samples.
        (0..6).filter(|&at| at != 3 || tick % 3 != 0).for_each(|at| send(&bluez, at, tick, &mut heard));
        heard.iter().any(|heard| heard.len() < 150) || !run.messages().contains("(it did not answer)")
    });
    let messages = run.finish();
    for (at, heard) in heard.iter().enumerate() {
        let own = rows(folder.path(), Placement::ALL[at]);
        assert_eq!(&numbers(&own), heard, "{at}");
        let span_s = own.last().unwrap().time_s - own[0].time_s;
        assert!((span_s - f64::from(heard.last().unwrap() - heard[0]) / 60.0).abs() < 0.15, "{at}: {span_s}");
        let peer = &bluez.peers()[at];
        assert_eq!((peer.rate_hz, peer.mode, peer.connected), (60, Some(26), false));
    }
    assert!(messages.contains("00:00 is sending at 60 Hz, 0 % lost, battery 77 %"), "{messages}");
    assert!(
        messages.contains("00:03 is sending at 40 Hz, 3") && messages.contains("many readings are lost"),
        "{messages}"
    );
}

#[test]
#[ignore = "needs dbus-daemon"]
fn a_dropped_link_and_one_that_falls_silent_return_and_leave_marked_gaps() {
    let folder = tempdir().unwrap();
    let (bluez, mut run) = start(folder.path(), "track --record s.mcap", vec![Peer::dot(); 3]);
    let (mut heard, mut struck) = (vec![Vec::new(); 3], None);
    pace(60.0, |tick| {
        if struck.is_none() && heard.iter().all(|heard| heard.len() > 30) {
            struck = Some(tick);
            bluez.peers()[2].subscribed.clear();
        }
        bluez.set_away(1, struck.is_some_and(|struck| tick < struck + 90));
        (0..3).for_each(|at| send(&bluez, at, tick, &mut heard));
        struck.is_none_or(|struck| heard.iter().any(|heard| heard.iter().filter(|&&tick| tick > struck).count() < 30))
    });
    let messages = run.finish();
    assert!(messages.contains("the chest sensor on D4:22:CD:00:00:01 cannot be reached"), "{messages}");
    assert_eq!(bluez.peers().iter().map(|peer| peer.connections).collect::<Vec<_>>(), [1, 2, 2]);
    let session = || SessionReader::open(&folder.path().join("s.mcap")).unwrap();
    for (placement, heard) in Placement::ALL.into_iter().zip(heard) {
        let own = session().samples().map(Result::unwrap).filter(|sample| sample.placement == placement);
        assert_eq!(numbers(&own.collect::<Vec<_>>()), heard);
        let events = session().events().map(Result::unwrap).filter(|event| event.placement == Some(placement));
        assert_eq!(events.filter(|event| event.kind == EventKind::GapEnd).count(), placement.index().min(1));
    }
}

#[test]
#[ignore = "needs dbus-daemon"]
fn a_witmotion_is_sped_up_and_a_dot_with_small_packets_still_gives_its_orientation() {
    let folder = tempdir().unwrap();
    let peers = vec![Peer::witmotion(), Peer { packet_bytes: 20, ..Peer::dot() }];
    let (bluez, mut run) = start(folder.path(), "sensors read --output out.csv", peers);
    let (mut heard, mut short) = (Vec::new(), 0);
    pace(25.0, |tick| {
        let count = if bluez.peers()[0].rate_hz == 100 { 4 } else { u32::from(tick % 3 == 0) };
        let samples: Vec<_> = (0..count).map(|at| numbered(Placement::Head, 4 * tick + at, 100.0)).collect();
        if bluez.send(0, &[], &samples) {
            heard.extend(numbers(&samples));
        }
        short += u32::from(
            bluez.send(1, &[], &[numbered(Placement::Chest, tick, 25.0)]) && bluez.peers()[1].mode == Some(5),
        );
        heard.len() < 300 || short < 20
    });
    let messages = run.finish();
    assert_eq!(numbers(&rows(folder.path(), Placement::Head)), heard);
    assert!(messages.contains("battery 60 %"), "{messages}");
    let chest = rows(folder.path(), Placement::Chest);
    assert!(chest.len() >= 19 && chest.iter().all(|sample| sample.reading.force_m_s2.is_none()));
}

#[test]
#[ignore = "needs dbus-daemon"]
fn a_scan_lists_nameless_sensors_but_no_absent_ones_and_no_other_devices() {
    let folder = tempdir().unwrap();
    let peers = vec![
        Peer { name: None, ..Peer::dot() },
        Peer::witmotion(),
        Peer { away: true, ..Peer::dot() },
        Peer { name: Some("Headphones"), ..Peer::default() },
    ];
    let _bluez = Bluez::start(folder.path(), peers);
    let mut run = Run::start(folder.path(), "sensors scan bluetooth");
    let listed = std::io::read_to_string(run.process.stdout.take().unwrap()).unwrap();
    assert_eq!(
        listed,
        "dot:D4:22:CD:00:00:00  (Bluetooth, -50 dBm)\nwitmotion:D4:22:CD:00:00:01  (Bluetooth, -50 dBm)\n"
    );
    assert!(run.messages().contains("00:02: a dot sensor that is remembered but was not heard"));
}

#[test]
fn a_computer_without_bluetooth_says_so() {
    let folder = tempdir().unwrap();
    let mut run = Run::start(folder.path(), "sensors read --sensor head=dot:D4:22:CD:00:00:01 --output out.csv");
    assert!(!run.process.wait().unwrap().success());
    assert!(run.messages().contains("Bluetooth is not running on this computer"), "{}", run.messages());
}
