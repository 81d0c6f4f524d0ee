//! The report on public recordings, against their own labels and motion capture.

use kinefold_models::{Angle, Joint, Motion, Placement, Placements, Sample, Truth};
use kinefold_recordings::{Import, open_samples, read_kit, read_motion};
use kinefold_trainer::virtual_samples;

use crate::lab::{Lab, Table};
use crate::report::{reported, with_tremor};
use crate::stranger::data;

fn exported(lab: &Lab, folder: &std::path::Path, kit: &str) -> Vec<Sample> {
    lab.write("kit.csv", format!("placement,id\n{kit}"));
    let import = Import { kit: Some(read_kit(&lab.path("kit.csv")).unwrap()), rate_hz: Some(100.0) };
    open_samples(folder, &import).unwrap().map(Result::unwrap).collect()
}

/// Every recording of `awinda-har`, by name.
fn awinda(lab: &Lab) -> Vec<(String, Vec<Sample>)> {
    let files = data().join("awinda-har").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut names = std::collections::BTreeSet::new();
    for file in files {
        let file_name = file.file_name().unwrap().to_str().unwrap();
        let Some((name, _)) = file_name.split_once("-000_") else { continue };
        std::fs::create_dir_all(lab.path(name)).unwrap();
        std::fs::copy(&file, lab.path(name).join(file_name)).unwrap();
        names.insert(name.to_owned());
    }
    let kit = "forearm_r,00B42D71\nthigh_l,00B42D0F\nshank_l,00B42D95\n";
    names.into_iter().map(|name| (name.clone(), exported(lab, &lab.path(&name), kit))).collect()
}

#[test]
#[ignore = "needs ../shared/data/motion"]
fn public_foot_contacts_are_found_and_stride_time_is_within_three_percent() {
    /// The time of the labels' first row, and the turn between the two straight walks.
    const FIRST_S: f64 = 11.19;
    const TURN_S: std::ops::Range<f64> = 14.6..16.0;
    let lab = Lab::new();
    let measures =
        reported(&lab, "", exported(&lab, &data().join("neura-walk/rawimu"), "shank_l,00B40C44\nshank_r,00B40C47\n"));
    let labels = Table(
        std::fs::read_to_string(data().join("neura-walk/step-detect/S02-Trial-Walk-1-revStepDetect.csv")).unwrap(),
    );
    let strides = Table(lab.text("out/strides.csv"));
    for (side, column) in [("l", "stepL"), ("r", "stepR")] {
        let flags = labels.numbers(column);
        let flat_s: Vec<f64> = (1..flags.len())
            .filter(|&row| flags[row] > flags[row - 1])
            .map(|row| FIRST_S + row as f64 / 100.0)
            .collect();
        let own = |name| {
            strides.numbers(name).into_iter().zip(strides.column("side")).filter(|row| row.1 == side).map(|row| row.0)
        };
        for flat_s in flat_s.iter().filter(|flat_s| !TURN_S.contains(flat_s)) {
            // The labels mark a foot that lies flat, which follows the heel's contact.
            assert!(
                own("contact_s")
                    .chain(own("next_contact_s"))
                    .any(|contact_s| (0.0..0.35).contains(&(flat_s - contact_s))),
                "{side} {flat_s}"
            );
        }
        let labelled_s = (flat_s[flat_s.len() - 1] - flat_s[0]) / (flat_s.len() - 1) as f64;
        let found_s = measures.get("stride_time", "unknown", side);
        println!("{side}: stride time {found_s:.3} s, labelled {labelled_s:.3} s");
        assert!((found_s / labelled_s - 1.0).abs() < 0.03);
    }
}

#[test]
#[ignore = "needs ../shared/data/motion"]
fn public_recordings_have_strides_only_in_gait_and_tremor_only_when_it_is_added() {
    let lab = Lab::new();
    let recordings = awinda(&lab);
    assert_eq!(recordings.len(), 36);
    for (name, samples) in recordings {
        let measures = reported(&lab, "", samples.clone());
        let is_on_the_spot = ["sitting", "standing", "jumping"].iter().any(|kind| name.ends_with(kind));
        assert_eq!(measures.total("strides") == 0.0, is_on_the_spot, "{name}");
        // Forty metres at a stride of 1.3 to 1.7 m.
        assert!(!name.ends_with("walking") || (23.0..35.0).contains(&measures.total("strides")), "{name}");
        assert_eq!(measures.find("tremor_frequency", "", "r"), None, "{name}");
        assert!(samples.iter().any(|sample| sample.placement == Placement::ForearmR));
        for (frequency_hz, amplitude_deg) in
            [(4.5, 3.0), (5.2, 2.0), (6.5, 1.0), (9.0, 0.5)].into_iter().filter(|_| name.ends_with("walking"))
        {
            let measures = reported(&lab, "", with_tremor(samples.clone(), frequency_hz, amplitude_deg));
            let [found_hz, found_deg] =
                ["tremor_frequency", "tremor_amplitude"].map(|measure| measures.get(measure, "", "r"));
            println!("{name}: {found_hz:.2} Hz for {frequency_hz}, {found_deg:.2}° for {amplitude_deg}");
            assert!((found_hz - frequency_hz).abs() < 0.3 && (found_deg / amplitude_deg - 1.0).abs() < 0.15);
        }
    }
}

/// A routine's bouts as (label, start, end), and its motion.
fn routine(trial: &str) -> (Vec<(String, f64, f64)>, Motion) {
    let folder = data().join("cmu-routines");
    let labels = std::fs::read_to_string(folder.join(format!("{trial}.txt"))).unwrap();
    let (labels, mut end_s) = (labels.split_whitespace().collect::<Vec<_>>(), 0.0);
    let bout = |run: &[&str]| {
        end_s += run.len() as f64 / 10.0;
        (run[0].to_owned(), end_s - run.len() as f64 / 10.0, end_s)
    };
    let Truth::Motion(motion) =
        read_motion(&folder.join(format!("{trial}.amc")), Some(&folder.join("14.asf")), None).unwrap()
    else {
        panic!()
    };
    (labels.chunk_by(|a, b| a == b).map(bout).collect(), *motion)
}

#[test]
#[ignore = "needs ../shared/data/motion"]
fn public_routines_are_counted_within_one_and_measured_within_three_degrees() {
    const TRIALS: [&str; 3] = ["14_06", "14_14", "14_20"];
    let (jack, squat) = ("1", "3");
    for held_out in TRIALS {
        let (lab, mut study) = (Lab::new(), "activity,motion,skeleton,start_s,end_s\n".to_owned());
        for trial in TRIALS.into_iter().filter(|&trial| trial != held_out) {
            for (label, start_s, end_s) in routine(trial).0 {
                study += &format!(
                    "{label},{0}/{trial}.amc,{0}/14.asf,{start_s},{end_s}\n",
                    data().join("cmu-routines").display()
                );
            }
        }
        lab.write("study.csv", study);
        lab.run("train study.csv --output model.kfm");
        let (bouts, motion) = routine(held_out);
        let measures = reported(&lab, "--model model.kfm", virtual_samples(&motion, Placements::paper(), 60.0, 7));
        let poses = Table(lab.text("pose.csv"));
        for (label, start_s, end_s) in bouts.iter().filter(|bout| [jack, squat].contains(&bout.0.as_str())) {
            let is_out = |frame: usize| {
                let (pose, joints_m) = (&motion.poses[frame], motion.poses[frame].joints_m(&motion.body));
                if label == squat {
                    Angle::KneeFlexionR.degrees(pose) > 100.0
                } else {
                    joints_m[Joint::WristR.index()].z > joints_m[Joint::ShoulderR.index()].z
                }
            };
            let frames = (start_s * motion.rate_hz) as usize + 1..(end_s * motion.rate_hz) as usize;
            let (truth, counted) = (
                frames.filter(|&frame| is_out(frame) && !is_out(frame - 1)).count() as f64,
                measures.get("repetitions", label, ""),
            );
            println!(
                "{held_out}, activity {label}: {counted} repetitions of {truth}, depth {}",
                measures.get("depth", label, "")
            );
            assert!(truth >= 2.0 && (counted - truth).abs() <= 1.0);
        }
        for label in bouts.iter().map(|bout| bout.0.as_str()).chain([""]) {
            for (elbow, side) in [(Angle::ElbowFlexionL, "l"), (Angle::ElbowFlexionR, "r")] {
                let Some(found_deg) = measures.find("elbow_flexion_range", label, side) else { continue };
                let rows = poses.numbers("time_s").into_iter().zip(poses.column("activity")).collect::<Vec<_>>();
                let runs = rows
                    .chunk_by(|a, b| a.1 == b.1)
                    .filter(|run| label.is_empty() || (run[0].1 == label && run.len() > 30));
                let degrees: Vec<f64> = runs.flatten().map(|row| elbow.degrees(&motion.pose_at(row.0))).collect();
                let true_deg =
                    degrees.iter().fold(f64::MIN, |a, &b| a.max(b)) - degrees.iter().fold(f64::MAX, |a, &b| a.min(b));
                println!("{held_out}, activity {label:?}, elbow {side}: {:+.1}°", found_deg - true_deg);
                assert!((found_deg - true_deg).abs() < 3.0);
            }
        }
    }
}
