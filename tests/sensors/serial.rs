//! Sensors on cables.

use std::io::Read;

use kinefold_models::Placement::{self, Chest, Head, Pelvis, ShankL, ThighL};
use kinefold_models::{Sample, Vector};
use kinefold_recordings::read_kit;
use kinefold_sensors::Device;
use kinefold_sensors::devices::{TABLE, WITMOTION, XIMU3, XSENS};
use serialport::SerialPort;
use tempfile::tempdir;

use crate::rig::cable::Cable;
use crate::rig::{Run, numbered, pace, wired};
use crate::{numbers, rows};

impl Cable {
    /// At another baud rate than the computer's, only noise arrives.
    fn send_at(&mut self, baud_rate: u32, bytes: &[u8]) {
        let heard = self.ends.as_ref().unwrap().0.baud_rate().unwrap() == baud_rate;
        self.send(&bytes.iter().map(|&byte| if heard { byte } else { 0x80 | byte << 4 }).collect::<Vec<_>>());
    }

    fn received(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let _ = self.ends.as_mut().unwrap().0.read_to_end(&mut bytes);
        bytes
    }
}

/// Processor time so far, in hundredths of a second.
fn busy_ticks(run: &Run) -> u64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", run.process.id())).unwrap();
    stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
}

#[test]
fn every_make_shares_one_clock_without_answering_a_command() {
    let folder = tempdir().unwrap();
    let worn: [(Placement, &Device); 4] = [(Head, &XSENS), (Chest, &XIMU3), (Pelvis, &TABLE), (ThighL, &WITMOTION)];
    let mut cables = worn.map(|(placement, _)| Cable::new(folder.path(), placement.name()));
    let mut usb = Cable::new(folder.path(), "usb");
    let kit = worn.map(|(placement, device)| format!("{placement},{},{placement}\n", device.name)).concat();
    std::fs::write(folder.path().join("kit.csv"), format!("placement,device,address\n{kit}")).unwrap();
    let mut run =
        Run::start(folder.path(), "sensors read --kit kit.csv --sensor shank_l=witmotion:usb --output out.csv");
    // The x-IMU3 is asked something as soon as its port is open.
    pace(100.0, |_| cables[1].received().is_empty());
    pace(100.0, |tick| {
        for (at, (cable, (placement, device))) in cables.iter_mut().zip(worn).enumerate() {
            let sample = numbered(placement, tick, 100.0);
            cable.send(&wired(device, &Sample { time_s: sample.time_s + 1000.0 * at as f64, ..sample }));
        }
        // A Bluetooth model on its USB cable.
        usb.send(&(WITMOTION.bluetooth.unwrap().encode)(&numbered(ShankL, tick, 100.0)));
        tick < 299
    });
    run.finish();
    let head = rows(folder.path(), Head);
    for placement in [Head, Chest, Pelvis, ThighL, ShankL] {
        let own = rows(folder.path(), placement);
        assert_eq!(numbers(&own), Vec::from_iter(0..300), "{placement}");
        let mut apart_s: Vec<_> = own.iter().zip(&head).map(|(own, head)| (own.time_s - head.time_s).abs()).collect();
        apart_s.sort_by(f64::total_cmp);
        assert!(apart_s[150] < 0.02, "{placement}: {}", apart_s[150]);
        let [got, sent] =
            [own[9], numbered(placement, 9, 100.0)].map(|sample| sample.reading.world_from_sensor.unwrap());
        assert!(got.angle_to(&sent) < 0.001);
    }
}

/// Runs a WitMotion as it leaves the factory until it has sent so many readings, and gives the messages.
fn factory_witmotion(obeys: bool, readings: u32) -> (String, Vec<u32>) {
    let folder = tempdir().unwrap();
    let mut cable = Cable::new(folder.path(), "port");
    let mut run = Run::start(folder.path(), "sensors read --sensor head=witmotion:port --output out.csv");
    let (mut baud_rate, mut every, mut types, mut unlocked, mut sent) = (9600, 10, 0x1E_u16, false, 0);
    pace(100.0, |tick| {
        let understood = obeys && cable.ends.as_ref().unwrap().0.baud_rate().unwrap() == baud_rate;
        for command in cable.received().chunks(5).filter(|_| understood) {
            match (std::mem::take(&mut unlocked), command) {
                (_, [0xFF, 0xAA, 0x69, 0x88, 0xB5]) => unlocked = true,
                (true, &[0xFF, 0xAA, 0x02, low, high]) => types = u16::from_le_bytes([low, high]),
                (true, [0xFF, 0xAA, 0x03, 9, 0]) => every = 1,
                (true, [0xFF, 0xAA, 0x04, 6, 0]) => baud_rate = 115_200,
                _ => {}
            }
        }
        if tick % every == 0 {
            let burst = wired(&WITMOTION, &numbered(Head, sent, 1.0));
            let enabled = burst.chunks(11).filter(|packet| types >> (packet[1] - 0x50) & 1 == 1);
            cable.send_at(baud_rate, &enabled.flatten().copied().collect::<Vec<_>>());
            sent += 1;
        }
        sent < readings
    });
    assert_eq!((baud_rate, every, types), if obeys { (115_200, 1, 0x20E) } else { (9600, 10, 0x1E) });
    let (messages, own) = (run.finish(), rows(folder.path(), Head));
    assert!(own.iter().all(|sample| sample.reading.world_from_sensor.is_some()));
    (messages, numbers(&own))
}

#[test]
fn a_factory_witmotion_is_found_and_set_to_100_hz() {
    let (messages, heard) = factory_witmotion(true, 300);
    assert!(heard.ends_with(&Vec::from_iter(60..300)) && !messages.contains("too slow"), "{messages}");
}

#[test]
fn one_that_takes_no_command_is_still_read_and_the_user_told() {
    let (messages, heard) = factory_witmotion(false, 50);
    assert!(heard.ends_with(&Vec::from_iter(20..50)), "{heard:?}");
    assert!(messages.contains("too slow") && messages.contains("WitMotion's software"), "{messages}");
}

#[test]
fn no_port_no_bytes_strange_bytes_and_an_unsupported_model_are_told_apart() {
    let folder = tempdir().unwrap();
    let mut cables = ["quiet", "strange", "awinda"].map(|name| Cable::new(folder.path(), name));
    let mut snapshot = [&[0xFA, 1, 0x36, 49, 0xC8, 0x10, 46][..], &[0; 46]].concat();
    snapshot.push(snapshot[1..].iter().fold(0_u8, |sum, &byte| sum.wrapping_sub(byte)));
    std::fs::write(folder.path().join("out.csv"), "earlier").unwrap();
    let sources = "head=xsens:absent chest=witmotion:quiet pelvis=witmotion:strange hand_l=xsens:awinda";
    let mut run = Run::start(folder.path(), &format!("sensors read --sensor {sources} --seconds 2 --output out.csv"));
    pace(100.0, |_| {
        cables[1].send(b"$GPGGA,123519,4807.038,N\r\n");
        if !run.messages().contains("Awinda") {
            cables[2].send(&snapshot);
        }
        run.is_running()
    });
    assert!(!run.process.wait().unwrap().success());
    let messages = run.messages();
    let error = messages.split_once("error:").unwrap().1;
    for said in
        ["absent cannot be reached", "quiet is silent", "strange sends bytes", "awinda is not supported: an Awinda"]
    {
        assert!(error.contains(said), "{messages}");
    }
    assert_eq!(std::fs::read_to_string(folder.path().join("out.csv")).unwrap(), "earlier");
}

#[test]
fn a_pulled_cable_costs_no_processor_time_and_a_restarted_sensor_returns_after_a_gap() {
    let folder = tempdir().unwrap();
    let mut cable = Cable::new(folder.path(), "port");
    let mut run = Run::start(folder.path(), "sensors read --sensor head=xsens:port --output out.csv");
    pace(100.0, |_| cable.received().is_empty());
    let stream =
        |cable: &mut Cable| pace(100.0, |tick| cable.send(&wired(&XSENS, &numbered(Head, tick, 100.0))) && tick < 99);
    stream(&mut cable);
    pace(100.0, |_| !run.messages().contains("is silent"));
    cable.set_plugged(false);
    pace(100.0, |_| !run.messages().contains("the head sensor on port cannot be reached"));
    let before = busy_ticks(&run);
    pace(1.0, |tick| tick < 1);
    assert!(busy_ticks(&run) - before < 20);
    cable.set_plugged(true);
    pace(100.0, |_| cable.received().is_empty());
    stream(&mut cable);
    run.finish();
    let own = rows(folder.path(), Head);
    assert_eq!(numbers(&own), Vec::from_iter((0..100).chain(0..100)));
    assert!(own[100].time_s - own[99].time_s > 1.5);
    assert!((own[199].time_s - own[100].time_s - 0.99).abs() < 0.001);
}

#[test]
fn a_flood_is_kept_up_with_and_a_frozen_sensor_named() {
    let folder = tempdir().unwrap();
    let [mut flood, mut frozen] = ["flood", "frozen"].map(|name| Cable::new(folder.path(), name));
    let mut run =
        Run::start(folder.path(), "track --sensor head=witmotion:flood chest=witmotion:frozen --output pose.csv");
    let mut sent = 0;
    pace(1000.0, |tick| {
        flood.send(&wired(&WITMOTION, &numbered(Head, tick, 1000.0)));
        if tick % 10 == 0 {
            frozen.send(&wired(&WITMOTION, &numbered(Chest, 0, 100.0)));
        }
        sent = tick;
        tick < 3000 || !run.messages().contains("the chest sensor on frozen repeats one reading")
    });
    // Had it lagged, what was still unread at Ctrl-C would be missing.
    run.finish();
    let poses = std::fs::read_to_string(folder.path().join("pose.csv")).unwrap().lines().count();
    assert!(poses as f64 > 0.9 * f64::from(sent), "{poses} of {sent}");
}

#[test]
fn table_rows_go_to_the_sensor_that_they_name_or_to_a_boards_only_one() {
    let folder = tempdir().unwrap();
    let [mut hub, mut board] = ["hub", "board"].map(|name| Cable::new(folder.path(), name));
    let sources = "head=table:hub chest=table:hub shank_l=table:board";
    hub.send(b"booting\r\ntime_s,placement,qw,qx,qy,qz,gx,gy,gz,ax,ay,az\r\n");
    for tick in 0..10 {
        for (placement, number) in [(Head, tick), (Pelvis, 50), (Chest, 100 + tick)] {
            hub.send(&wired(&TABLE, &Sample { time_s: f64::from(tick) / 100.0, ..numbered(placement, number, 1.0) }));
        }
        board.send(&wired(&TABLE, &numbered(Pelvis, 200 + tick, 100.0)));
    }
    let mut run = Run::start(folder.path(), &format!("sensors read --sensor {sources} --seconds 1 --output out.csv"));
    assert!(run.process.wait().unwrap().success());
    for (placement, wanted) in [(Head, 0..10), (Chest, 100..110), (ShankL, 200..210), (Pelvis, 0..0)] {
        assert_eq!(numbers(&rows(folder.path(), placement)), Vec::from_iter(wanted));
    }
}

#[test]
fn sensors_are_found_at_their_baud_rates_and_assigned_by_shaking() {
    let folder = tempdir().unwrap();
    let mut sensors = [("a", &XSENS, 921_600), ("b", &WITMOTION, 9600), ("c", &XIMU3, 115_200)]
        .map(|(name, device, baud_rate)| (Cable::new(folder.path(), name), device, baud_rate));
    let mut play = |run: &mut Run| {
        pace(100.0, |tick| {
            let shaken = [None, Some(2), Some(0)][run.messages().matches("Shake the sensor for").count()];
            for (at, (cable, device, baud_rate)) in sensors.iter_mut().enumerate() {
                let mut sample = numbered(Head, tick, 100.0);
                if shaken == Some(at) {
                    sample.reading.turn_rad_s = Some(Vector::x() * 9.0 * (25.0 * sample.time_s).sin());
                }
                cable.send_at(*baud_rate, &wired(device, &sample));
            }
            run.is_running()
        });
        run.finish()
    };
    let mut scan = Run::start(folder.path(), "sensors scan a b c absent");
    assert!(play(&mut scan).contains("absent: cannot be read"));
    let listed = std::io::read_to_string(scan.process.stdout.take().unwrap()).unwrap();
    assert_eq!(listed, "xsens:a  (921600 baud)\nwitmotion:b  (9600 baud)\nximu3:c  (115200 baud)\n");

    play(&mut Run::start(folder.path(), "sensors assign a b c --placements thigh_l,shank_l --output kit.csv"));
    let kit = read_kit(&folder.path().join("kit.csv")).unwrap().entries;
    let kit: Vec<_> = kit.iter().map(|entry| (entry.placement, entry.device.as_deref(), &*entry.address)).collect();
    assert_eq!(kit, [(ThighL, Some("ximu3"), "c"), (ShankL, Some("xsens"), "a")]);
    play(&mut Run::start(folder.path(), "track --kit kit.csv --seconds 2 --output pose.csv"));
    assert!(std::fs::read_to_string(folder.path().join("pose.csv")).unwrap().lines().count() > 50);
}
