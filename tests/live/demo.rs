//! The demo and its worked example.

use std::net::TcpListener;

use kinefold_models::Angle;
use kinefold_recordings::read_motion;

use crate::{column, fail, succeed};

#[test]
fn the_demo_ends_by_itself_and_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    succeed(folder.path(), "demo --no-open --seconds 1");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_busy_port_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let message = fail(".".as_ref(), &format!("demo --no-open --seconds 1 --port {port}"));
    assert!(message.contains(&format!("port {port}")) && message.contains("--port"), "{message}");
}

#[test]
fn the_worked_example_trains_and_tracks_a_new_person() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let advice = succeed(folder, "demo --write-study example");
    for command in advice.lines().filter_map(|line| line.strip_prefix("  kinefold ")) {
        succeed(folder, command);
    }
    let table = std::fs::read_to_string(folder.join("pose.csv")).unwrap();
    let truth = read_motion(&folder.join("example/simulated_performance.bvh"), None, None).unwrap();
    let numbers =
        |name: &str| column(&table, name).into_iter().map(|cell| cell.parse::<f64>().unwrap()).collect::<Vec<_>>();
    let times_s = numbers("time_s");
    for angle in [Angle::KneeFlexionL, Angle::HipFlexionR, Angle::ShoulderElevationR, Angle::ElbowFlexionL] {
        let error = |(degrees, &time_s): (f64, &f64)| (degrees - truth.angles_at(time_s)[angle].unwrap()).abs();
        let mean =
            numbers(&format!("{angle}_deg")).into_iter().zip(&times_s).map(error).sum::<f64>() / times_s.len() as f64;
        assert!(mean < 10.0, "{angle} is off by {mean}°");
    }
    let labels = column(&table, "activity");
    for activity in ["walking", "clapping", "sit_to_stand", "golfing", "binding_laces"] {
        assert!(labels.iter().filter(|&&label| label == activity).count() > 300, "{activity}");
    }

    let start = succeed(folder, "track --model model.kfm --input example/simulated_performance.csv --seconds 5");
    assert_eq!(start.lines().count(), 502);
    assert!(table.starts_with(&start));
    assert!(fail(folder, "demo --write-study example").contains("already holds files"));

    std::fs::write(folder.join("head.csv"), "time_s,placement,qw,qx,qy,qz,gx,gy,gz,ax,ay,az\n0,head,1,0,0,0,,,,,,\n")
        .unwrap();
    let message = fail(folder, "track --model model.kfm --input head.csv --output pose.csv");
    assert!(message.contains("head.csv") && message.contains("shank_l"), "{message}");
    assert!(std::fs::read_to_string(folder.join("pose.csv")).unwrap() == table);
}
