//! The driver against emulated sensors.
#![allow(clippy::unwrap_used, clippy::expect_used)]

use std::time::Duration;

use kinefold_models::{Placement, Reading, Sample, Vector};
use kinefold_sensors::devices::WITMOTION;
use kinefold_sensors::{Emulator, Sensors, Shakes, Source, StatusBoard, play};

/// Numbers each sample in its rate of turn.
fn samples(placements: &[Placement], ticks: u32) -> Vec<Sample> {
    let sample = |tick: u32, placement| Sample {
        time_s: f64::from(tick) / 100.0,
        placement,
        reading: Reading {
            world_from_sensor: None,
            turn_rad_s: Some(Vector::repeat(f64::from(tick) / 10.0)),
            force_m_s2: Some(Vector::z()),
        },
    };
    (0..ticks).flat_map(|tick| placements.iter().map(move |&placement| sample(tick, placement))).collect()
}

async fn reach(board: &mut StatusBoard, sensor: usize, state: &str) {
    let reached = board.wait_for(|board| board[sensor].state.name() == state);
    tokio::time::timeout(Duration::from_secs(30), reached).await.expect(state).unwrap();
}

#[tokio::test]
async fn every_sample_arrives_in_order_though_another_sensor_is_missing() {
    let (serial, serial_source) = Emulator::new(Placement::ShankL, &WITMOTION);
    let (piped, piped_source) = Emulator::piped(Placement::ShankR, &WITMOTION);
    let missing = "head=witmotion:no-such-port".parse().unwrap();
    let mut sensors = Sensors::start(vec![serial_source, piped_source, missing]).unwrap();
    reach(&mut sensors.board(), 2, "unplugged").await;

    let (mut emulators, worn) = ([serial, piped], [Placement::ShankL, Placement::ShankR]);
    let mut heard = Vec::new();
    let listen = tokio::time::timeout(Duration::from_secs(30), async {
        while heard.len() < 120 {
            heard.push(sensors.next().await.unwrap());
        }
    });
    tokio::join!(play(&mut emulators, samples(&worn, 60)), listen).1.unwrap();
    assert!(heard.is_sorted_by_key(|sample| sample.time_s));
    for placement in worn {
        let own = heard.iter().filter(|sample| sample.placement == placement);
        assert!(own.map(|sample| (sample.reading.turn_rad_s.unwrap().x * 10.0).round() as u32).eq(0..60));
    }
    assert!(sensors.board().borrow()[2].to_string().contains("the head sensor on no-such-port cannot be reached"));
    sensors.stop();
    assert_eq!(sensors.next().await, None);
}

#[tokio::test]
async fn silence_noise_recovery_and_unplugging_are_told_apart() {
    let (emulator, source) = Emulator::new(Placement::Pelvis, &WITMOTION);
    let sensors = Sensors::start(vec![source]).unwrap();
    let (board, mut emulators) = (&mut sensors.board(), [emulator]);
    reach(board, 0, "silent").await;
    emulators[0].send_bytes(&[0xF8; 200]);
    reach(board, 0, "garbled").await;
    tokio::join!(play(&mut emulators, samples(&[Placement::Pelvis], 20)), reach(board, 0, "streaming"));
    drop(emulators);
    reach(board, 0, "unplugged").await;
}

#[tokio::test]
async fn bad_sources_are_refused_with_the_remedy() {
    for (texts, remedy) in [
        (&["shank_l"][..], "PLACEMENT=DEVICE:ADDRESS"),
        (&["shank_l=witmotion:"], "PLACEMENT=DEVICE:ADDRESS"),
        (&["shin=witmotion:a"], "shank_l"),
        (&["shank_l=acme:a"], "witmotion"),
        (&["shank_l=dot:COM3"], "needs a Bluetooth address"),
        (&["shank_l=xsens:D4:22:CD:00:00:01"], "needs a serial port"),
        (&["head=dot:d4:22:cd:00:00:01", "chest=dot:D4:22:CD:00:00:01"], "own port or address"),
        (&["head=witmotion:a", "head=witmotion:b"], "own placement"),
        (&["head=witmotion:a", "chest=witmotion:a"], "own port"),
    ] {
        let sources: Result<Vec<Source>, _> = texts.iter().map(|text| text.parse()).collect();
        assert!(sources.and_then(Sensors::start).err().unwrap().to_string().contains(remedy), "{texts:?}");
    }
}

#[test]
fn only_a_sustained_shake_of_one_sensor_names_it() {
    let mut shakes = Shakes::default();
    let mut named = Vec::new();
    for time_s in (0..1200).map(|tick| f64::from(tick) / 100.0) {
        let shake = 9.0 * (25.0 * time_s).sin();
        // A knock, both carried about, a slow turn, and then the chest's shaken on and on, and the head's with it.
        let turns = match time_s {
            ..0.1 => [30.0, 0.0],
            1.0..3.0 => [shake, 0.8 * shake],
            4.0..6.0 => [2.0, 0.0],
            7.0..10.0 => [0.1, shake],
            10.0.. => [shake, shake],
            _ => [0.0, 0.0],
        };
        for (placement, turn) in [Placement::Head, Placement::Chest].into_iter().zip(turns) {
            let reading = Reading { turn_rad_s: Some(Vector::x() * turn), ..Reading::default() };
            named.extend(shakes.push(&Sample { time_s, placement, reading }).then_some((placement, time_s.round())));
        }
    }
    assert_eq!(named, [(Placement::Chest, 8.0), (Placement::Head, 11.0)]);
}
