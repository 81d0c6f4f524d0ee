//! Tracking a thigh and a shank that hold the knee at a known angle.

use std::fs;
use std::path::Path;

use kinefold_models::{Angle, Angles, Body, Motion, Placement, Placements, Sample, Vector};
use kinefold_recordings::{write_model, write_sensor_table};
use kinefold_trainer::{Options, Take, generated, train, virtual_samples};

use crate::{column, fail, succeed};

const KNEE_DEG: f64 = 50.0;
const WORN: [Placement; 2] = [Placement::ThighL, Placement::ShankL];

fn write_leg_model(folder: &Path) {
    let take = |(activity, motion)| Take::simulated(activity, "one", motion, Placements::from_iter(WORN), 1);
    let takes: Vec<_> = generated::takes(1, 5.0).into_iter().take(2).map(take).collect();
    let trained = train(&takes.iter().collect::<Vec<_>>(), &Options::default(), &|_| ()).unwrap();
    write_model(&folder.join("leg.kfm"), &trained.model).unwrap();
}

/// A minute at 100 Hz.
fn bent_knee() -> impl Iterator<Item = Sample> {
    let mut angles = Angles::default();
    (angles[Angle::HipFlexionL], angles[Angle::KneeFlexionL]) = (Some(28.0), Some(KNEE_DEG));
    let (poses, pelvis_m) = (vec![angles.pose(); 61], vec![Vector::z(); 61]);
    let motion = Motion { rate_hz: 1.0, body: Body::typical(), poses, pelvis_m };
    virtual_samples(&motion, Placements::from_iter(WORN), 100.0, 2).into_iter()
}

fn assert_bent_knee(table: &str) {
    let degrees: f64 = column(table, "knee_flexion_l_deg").last().unwrap().parse().unwrap();
    assert!((degrees - KNEE_DEG).abs() < 4.0, "{degrees}");
    assert_eq!(column(table, "knee_flexion_l_source").last(), Some(&"measured"));
    assert_eq!(column(table, "knee_flexion_r_source").last(), Some(&"inferred"));
}

#[test]
fn a_table_gives_a_row_for_each_instant_and_a_failure_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let read = |name: &str| fs::read_to_string(folder.join(name)).unwrap();
    write_sensor_table(&folder.join("in.csv"), bent_knee().take(200)).unwrap();
    let unmodelled = succeed(folder, "track --input in.csv");
    assert_eq!(column(&unmodelled, "elbow_flexion_r_deg"), [""; 100]);
    write_leg_model(folder);
    let table = succeed(folder, "track --model leg.kfm --input in.csv");
    assert!(
        column(&table, "time_s").iter().map(|cell| cell.parse()).eq((0..100).map(|tick| Ok(f64::from(tick) / 100.0)))
    );
    assert_bent_knee(&table);
    succeed(folder, "track --model leg.kfm --input in.csv --output out.csv");
    assert_eq!(read("out.csv"), table);

    let input = read("in.csv");
    fs::write(folder.join("bad.csv"), format!("{input}1.0,shank_l,one,0,0,0,,,,,,\n")).unwrap();
    for (arguments, named) in [
        ("--input bad.csv --output out.csv", "bad.csv, line 202"),
        ("--input absent.csv --output out.csv", "absent.csv"),
        ("--input in.csv --model in.csv --output out.csv", "in.csv"),
        ("--input in.csv --output ./in.csv", "would be overwritten"),
        ("--sensor shank_l=witmotion:no-such-port --output out.csv", "the shank_l sensor on no-such-port"),
        ("--sensor shin=witmotion:no-such-port --output out.csv", "shin"),
    ] {
        let message = fail(folder, &format!("track {arguments}"));
        assert!(message.contains(named), "{message}");
    }
    assert_eq!((read("in.csv"), read("out.csv")), (input, table));
    assert_eq!(folder.read_dir().unwrap().count(), 4);
}

/// A folder with `leg.kfm`, and the sources of two sensors that play for as long as the runtime lives.
#[cfg(target_os = "linux")]
fn emulated_leg() -> (tempfile::TempDir, tokio::runtime::Runtime, String) {
    use kinefold_sensors::devices::WITMOTION;
    use kinefold_sensors::{Emulator, play};

    let folder = tempfile::tempdir().unwrap();
    write_leg_model(folder.path());
    let [(thigh, thigh_source), (shank, shank_source)] = WORN.map(|placement| Emulator::new(placement, &WITMOTION));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.spawn(async { play(&mut [thigh, shank], bent_knee()).await });
    let sources = format!("thigh_l=witmotion:{} shank_l=witmotion:{}", thigh_source.link, shank_source.link);
    (folder, runtime, sources)
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_recording_holds_what_was_shown_and_replays_the_same() {
    use kinefold_recordings::SessionReader;

    use crate::{Serving, Viewer};

    let (folder, _runtime, sources) = emulated_leg();
    let serving =
        Serving::start(folder.path(), &format!("track --model leg.kfm --sensor {sources} --page --record s.mcap"));
    let mut viewer = Viewer::connect(&serving);
    while viewer.next_time_s() < 3.0 {}
    drop(serving);

    let session = SessionReader::open(&folder.path().join("s.mcap")).unwrap();
    assert!(session.is_cut());
    let knees = session
        .estimates()
        .map(Result::unwrap)
        .map(|live| (live.time_s, live.angles[Angle::KneeFlexionL.index()].unwrap().degrees));
    let (times_s, live): (Vec<f64>, Vec<String>) =
        knees.map(|(time_s, degrees)| (time_s, format!("{degrees:.2}"))).unzip();
    assert!(*times_s.last().unwrap() > 2.0);
    let replayed = succeed(folder.path(), "track --model leg.kfm --input s.mcap");
    assert_eq!(column(&replayed, "knee_flexion_l_deg")[..live.len()], live);
}

#[cfg(target_os = "linux")]
#[test]
fn live_sensors_are_tracked_past_an_unplugged_one_and_ctrl_c_keeps_the_output() {
    use crate::{Serving, Viewer};

    let (folder, _runtime, sources) = emulated_leg();
    let arguments =
        format!("track --model leg.kfm --sensor {sources} head=witmotion:no-such-port --page --output out.csv");
    let mut serving = Serving::start(folder.path(), &arguments);

    let mut viewer = Viewer::connect(&serving);
    assert_eq!(viewer.next("setup")["simulated"], false);
    while viewer.next_time_s() < 1.5 {}
    assert_eq!(viewer.next("sensors")["sensors"][2]["state"], "unplugged");
    let shown_s = viewer.next_time_s();
    let interrupt = format!("kill -INT {}", serving.process.id());
    assert!(std::process::Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    assert!(serving.process.wait().unwrap().success());

    let table = fs::read_to_string(folder.path().join("out.csv")).unwrap();
    assert_bent_knee(&table);
    assert!(column(&table, "time_s").last().unwrap().parse::<f64>().unwrap() >= shown_s - 1e-6);
}
