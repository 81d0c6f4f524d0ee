//! What earlier releases stored still opens, whole. `tests/fixtures/README.md` says what is in each file.

use std::f64::consts::PI;
use std::path::Path;

use kinefold_imaging::output::nifti;
use kinefold_imaging::{Grid, Image};
use kinefold_models::Placement;
use kinefold_recordings::read_kit;

use crate::lab::{Lab, Table};

fn stored(names: &[&str]) -> Lab {
    let lab = Lab::new();
    for path in names.iter().map(|name| Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/1").join(name)) {
        lab.write(path.file_name().unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
    }
    lab
}

fn bend(time_s: f64) -> f64 {
    ((time_s - 2.5).max(0.0) * PI / 2.4).sin().powi(2)
}

#[test]
fn a_session_and_a_model_of_version_1() {
    let lab = stored(&["clinic/patients/1/model.kfm", "clinic/patients/1/sessions/first.mcap"]);
    lab.run("convert first.mcap --sensors --output sensors.csv");
    let sensors = Table(lab.text("sensors.csv"));
    let samples: Vec<_> = sensors.numbers("time_s").into_iter().zip(sensors.numbers("qy")).collect();
    assert_eq!(samples.len(), 400);
    for (&(time_s, qy), turn_deg) in samples.iter().zip([-45_f64, 25.0].into_iter().cycle()) {
        assert!((qy - (turn_deg.to_radians() * bend(time_s) / 2.0).sin()).abs() < 1e-4, "{qy} at {time_s}");
    }

    lab.run("convert first.mcap --output kept.csv");
    let (kept, replayed) = (Table(lab.text("kept.csv")), Table(lab.run("track --model model.kfm --input first.mcap")));
    assert!((kept.numbers("knee_flexion_r_sd_deg").iter().sum::<f64>() - 672.77).abs() < 1e-6);
    for poses in [kept, replayed] {
        let knees: Vec<_> = poses.numbers("time_s").into_iter().zip(poses.numbers("knee_flexion_r_deg")).collect();
        assert!(knees.len() == 200 && knees.iter().all(|(time_s, knee)| (knee - 70.0 * bend(*time_s)).abs() < 3.0));
        assert!(poses.share("knee_bends") > 0.7 && poses.column("repetitions").contains(&"3"));
    }
    lab.run("report first.mcap --output report");
    assert!(lab.text("report/measures.csv").contains("\nrepetitions,knee_bends,,3"));
}

#[test]
fn a_kit_and_an_embedding_of_version_1() {
    let lab = stored(&["kit.csv", "fit.kfe"]);
    let entries = read_kit(&lab.path("kit.csv")).unwrap().entries;
    let worn: Vec<_> = entries.iter().map(|own| (own.placement, own.device.as_deref(), own.address.as_str())).collect();
    assert_eq!(worn, [(Placement::ShankR, Some("table"), "./port")]);

    lab.write("ends.csv", "x,y\n1.0000,0.0000\n-0.9817,0.1904\n");
    lab.run("embed ends.csv --load fit.kfe --output placed.csv");
    let placed = Table(lab.text("placed.csv")).numbers("y1");
    assert!((placed[0] + 1.4034).abs() < 1e-3 && (placed[1] - 1.4034).abs() < 1e-3, "{placed:?}");
}

#[test]
fn a_model_of_slices_of_version_1() {
    let lab = stored(&["model.kfs"]);
    for (region, radius, level) in [("lung", 9.0, 20.0), ("pelvis", 4.5, 250.0)] {
        let value = |[x, y, _]: [usize; 3]| match (x as f32 - 32.0, y as f32 - 32.0) {
            (x, y) if (x.abs() - 13.0).hypot(y) < radius => level,
            (x, y) if x.hypot(y) < 27.0 => 120.0,
            _ => 0.0,
        };
        lab.write("new.nii.gz", nifti(&Image::from_fn(Grid::new([64, 64, 1]), value)).unwrap());
        lab.run("imaging slices classify new.nii.gz --model model.kfs --output out");
        assert_eq!(Table(lab.text("out/slices.csv")).column("region"), [region]);
    }
}
