//! `kinefold imaging`, from files to tables and reports.

use kinefold_imaging::output::nifti;
use kinefold_imaging::{Grid, Image};

use crate::lab::{Lab, Table};

/// A simulated texture of values from 0 to 255.
fn tissue(x: f32, y: f32) -> f32 {
    let wave = |turn: f32| ((x * turn.cos() + y * turn.sin()) * 1.6 / turn + turn).sin();
    (125.0 + 22.0 * (2..14).map(|turn| wave(turn as f32)).sum::<f32>()).clamp(0.0, 220.0).round()
}

fn write(lab: &Lab, name: &str, size: [usize; 3], value: impl Fn(f32, f32, f32) -> f32) {
    let image = Image::from_fn(Grid::new(size), |[x, y, z]| value(x as f32, y as f32, z as f32));
    lab.write(name, nifti(&image).unwrap());
}

#[test]
fn a_sequence_is_gated_and_reviewed_and_no_name_reaches_a_report() {
    let lab = Lab::new();
    write(&lab, "Doe.nii.gz", [48, 48, 100], |x, y, time| tissue(x, y + 4.0 * (time * 0.157_08).sin().powi(4)));
    assert!(
        lab.run("imaging gate Doe.nii.gz --rate-hz 5 --stages 4 --output gated")
            .starts_with("5 breaths, at 15.0 a minute")
    );
    let signal = Table(lab.text("gated/signal.csv"));
    assert!(signal.0.starts_with("frame,signal,stage,time_s\n0,") && lab.path("gated/stage_4.nii.gz").exists());
    assert_eq!((signal.numbers("stage")[10], signal.numbers("time_s")[99]), (4.0, 19.8));

    lab.run("imaging endoscopy Doe.nii.gz --output reviewed");
    let frames = Table(lab.text("reviewed/frames.csv"));
    assert!(frames.0.starts_with("frame,informative,scene,segment,"));
    assert_eq!((frames.numbers("informative"), frames.numbers("segment")), (vec![1.0; 100], vec![1.0; 100]));
    assert_eq!(frames.numbers("key_frame").iter().sum::<f64>(), 1.0);
    for report in ["gated/report.html", "reviewed/report.html"].map(|name| lab.text(name)) {
        assert!(report.contains("data:image/jpeg") && !report.contains("Doe."));
    }
}

#[test]
fn the_transform_takes_a_fixed_point_to_the_moving_one() {
    let lab = Lab::new();
    write(&lab, "a.nii.gz", [80, 70, 1], |x, y, _| tissue(x, y));
    write(&lab, "b.nii.gz", [80, 70, 1], |x, y, _| (tissue(x - 6.0, y + 3.0) - 100.0).abs());
    lab.run("imaging register a.nii.gz b.nii.gz --output out");
    let text = lab.text("out/transform.tfm");
    let numbers: Vec<f64> =
        text.lines().skip(3).flat_map(str::split_whitespace).filter_map(|word| word.parse().ok()).collect();
    assert!(text.contains("Euler2DTransform") && numbers[0].abs() < 0.005 && numbers[3..] == [39.5, 34.5], "{text}");
    assert!((numbers[1] - 6.0).hypot(numbers[2] + 3.0) < 0.2, "{text}");
    lab.refuses("imaging register a.nii.gz out/moved.nii.gz --output out", &["moved.nii.gz", "is an input"]);
}

#[test]
fn bad_input_gets_its_cause_and_changes_no_file() {
    let lab = Lab::new();
    ["empty", "mixed"].into_iter().for_each(|name| std::fs::create_dir(lab.path(name)).unwrap());
    write(&lab, "mixed/1.nii.gz", [40, 40, 1], |x, y, _| tissue(x, y));
    write(&lab, "mixed/2.nii.gz", [40, 41, 1], |x, y, _| tissue(x, y));
    write(&lab, "flat.nii.gz", [40, 40, 30], |_, _, _| 7.0);
    for mode in ["gate", "endoscopy", "register mixed/1.nii.gz"] {
        let refuses =
            |input: &str, phrases: &[&str]| lab.refuses(&format!("imaging {mode} {input} --output out"), phrases);
        refuses("gone.mp4", &["cannot read gone.mp4"]);
        refuses("empty", &["empty", "holds no images"]);
        refuses("mixed", &["2.nii.gz", "40 x 41", "40 x 40"]);
        refuses("flat.nii.gz", &["flat.nii.gz", "constant"]);
    }
}

#[test]
fn video_without_ffmpeg_says_what_to_install() {
    let lab = Lab::new();
    lab.write("a.mp4", "video");
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_kinefold"));
    command.args(["imaging", "gate", "a.mp4", "--output", "out"]).current_dir(lab.path("")).env("PATH", lab.path(""));
    let message = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(message.contains("a.mp4") && message.contains("install ffmpeg"), "{message}");
}

#[test]
fn a_folder_of_scans_is_labelled_and_laid_out() {
    let (lab, mut table) = (Lab::new(), "file,region,age\n".to_owned());
    std::fs::create_dir(lab.path("scans")).unwrap();
    for at in 0..20_u8 {
        let ring = 3.0 + 0.4 * f32::from(at)..16.0;
        let value = |x: f32, y: f32, _| 99.0 * f32::from(ring.contains(&(x - 20.0).hypot(y - 20.0)));
        write(&lab, &format!("scans/{at}.nii.gz"), [40, 40, 1], value);
        table += &format!("{at}.nii.gz,{},{}\n", if at < 10 { "thick" } else { "thin" }, 60 + at);
    }
    lab.write("table.csv", table);
    assert!(lab.run("imaging slices train scans --labels table.csv --output out").starts_with("Learnt 2 regions"));
    lab.run("imaging slices classify scans/18.nii.gz scans/1.nii.gz --model out/model.kfs --output new");
    assert_eq!(Table(lab.text("new/slices.csv")).column("region"), ["thin", "thick"]);

    lab.run("imaging population scans --table table.csv --predict Age --output atlas");
    let models = Table(lab.text("atlas/models.csv"));
    assert!(models.0.starts_with("outcome,predictors,r2,cv_r2,") && models.numbers("cv_r2")[0] > 0.9, "{}", models.0);
    assert_eq!(models.column("predictors"), ["manifold", "pca"]);
    lab.refuses("imaging population scans --table table.csv --predict Age --output scans", &["scans", "is an input"]);
}
