//! A real person's sensors, calibrated from their own recording, against optical motion capture.

use std::path::{Path, PathBuf};

use crate::lab::{Lab, Table};

/// The rows of the sensors' recording that the cameras saw.
const SEEN: std::ops::Range<usize> = 1119..2074;

pub fn data() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/motion").canonicalize().unwrap()
}

/// The first angle of the Y-X-Z sequence between the cameras' thigh and shank frames.
fn optical_knee_deg(side: &str) -> Vec<f64> {
    let text = std::fs::read_to_string(data().join("neura-walk/vicon/S02-Trial-Walk-1.csv")).unwrap();
    let table = Table(text.lines().filter(|line| !line.starts_with("//")).collect::<Vec<_>>().join("\n"));
    let [thigh, shank] =
        ["TH", "SK"].map(|segment| [1, 2, 3, 4].map(|part| table.numbers(&format!("q{side}{segment}_{part}"))));
    let knee_deg = |row: usize| {
        let [[w, x, y, z], [sw, sx, sy, sz]] = [&thigh, &shank].map(|parts| parts.each_ref().map(|part| part[row]));
        let up = |w: f64, x: f64, y: f64, z: f64| {
            [2.0 * (x * z + w * y), 2.0 * (y * z - w * x), 1.0 - 2.0 * (x * x + y * y)]
        };
        let front = [1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y + w * z), 2.0 * (x * z - w * y)];
        let along = |axis: [f64; 3]| axis.iter().zip(up(sw, sx, sy, sz)).map(|(a, b)| a * b).sum::<f64>();
        along(front).atan2(along(up(w, x, y, z))).to_degrees()
    };
    (0..SEEN.len()).map(knee_deg).collect()
}

/// Each knee's RMS error after its constant offset is removed.
fn knee_errors_deg(trained: &str, worn: &str) -> [f64; 2] {
    let (lab, walks) = (Lab::new(), data().join("cmu-walks"));
    let mut study = "activity,person,motion,skeleton\n".to_owned();
    let mut takes: Vec<_> =
        walks.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    takes.sort();
    for take in takes.iter().filter(|name| name.ends_with(".amc")) {
        let (activity, person) = (if take == "14_28.amc" { "sit_to_stand" } else { "walk" }, &take[..2]);
        study += &format!("{activity},{person},{0}/{take},{0}/{person}.asf\n", walks.display());
    }
    lab.write("study.csv", study);
    let ids = [("pelvis", "B91"), ("thigh_l", "C45"), ("thigh_r", "C3C"), ("shank_l", "C44"), ("shank_r", "C47")];
    let kit: String =
        ids.iter().filter(|(at, _)| worn.contains(at)).map(|(at, id)| format!("{at},00B40{id}\n")).collect();
    lab.write("kit.csv", format!("placement,id\n{kit}"));
    lab.run(&format!("train study.csv --output model.kfm --placements {trained}"));
    let input = data().join("neura-walk/rawimu");
    let poses = Table(
        lab.run(&format!("track --model model.kfm --input {0} --calibrate-from {0} --kit kit.csv", input.display())),
    );
    assert!(poses.column("calibrated")[SEEN].iter().all(|&flag| flag == "1"));
    ["l", "r"].map(|side| {
        let found = &poses.numbers(&format!("knee_flexion_{side}_deg"))[SEEN];
        let misses: Vec<f64> =
            found.iter().zip(optical_knee_deg(&side.to_uppercase())).map(|(found, truth)| found - truth).collect();
        let offset = misses.iter().sum::<f64>() / misses.len() as f64;
        let error = (misses.iter().map(|miss| (miss - offset).powi(2)).sum::<f64>() / misses.len() as f64).sqrt();
        println!("trained with {trained}, wearing {worn}: knee {side} {error:.2}° RMS, offset {offset:.1}°");
        error
    })
}

#[test]
#[ignore = "needs ../shared/data/motion"]
fn public_walk_of_a_stranger_is_tracked_by_a_model_with_virtual_sensors() {
    let (five, three) = ("pelvis,thigh_l,thigh_r,shank_l,shank_r", "pelvis,shank_l,shank_r");
    let pooled = |[left, right]: [f64; 2]| (left * left + right * right).sqrt() / 2f64.sqrt();
    // This guards what is reached. The aim is 3.5°, and OpenSenseRT publishes 4.4°.
    assert!(pooled(knee_errors_deg(five, five)) < 4.0);
    assert!(pooled(knee_errors_deg(three, three)) < 8.0);
    assert!(pooled(knee_errors_deg(five, three)) < 8.0);
}
