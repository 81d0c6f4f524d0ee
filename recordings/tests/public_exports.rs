//! Real exports of other makers' programs, against physics and against what the files say by other means.
#![allow(clippy::unwrap_used)]

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use kinefold_models::rotation::wrap;
use kinefold_models::{Angle, Joint, Kit, KitEntry, Placement, Placements, Sample, Truth, Vector};
use kinefold_recordings::{Import, open_export, open_samples, read_kit, read_motion};

const KICK: &str = "mvn-fullbody-kick/kicking-003.mvnx";
const UPPER_BODY: &str = "format-samples/mvnx/test_mocap.mvnx";

fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/motion").join(path)
}

fn files(folder: &str, containing: &str) -> Vec<PathBuf> {
    let paths = data(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.file_name().unwrap().to_str().unwrap().contains(containing)).collect()
}

/// Reads with a kit that puts the ids at the first placements, or with none.
fn read(paths: &[PathBuf], ids: &[&str], rate_hz: Option<f64>) -> Vec<Sample> {
    let entry = |(id, placement): (&&str, _)| KitEntry { placement, device: None, address: (*id).into() };
    let kit = (!ids.is_empty()).then(|| Kit { entries: ids.iter().zip(Placement::ALL).map(entry).collect() });
    let paths: Vec<&Path> = paths.iter().map(PathBuf::as_path).collect();
    let samples: Vec<Sample> = open_export(&paths, &Import { kit, rate_hz }).unwrap().map(Result::unwrap).collect();
    assert!(samples.is_sorted_by(|a, b| a.time_s <= b.time_s), "{paths:?}");
    samples
}

fn sensors(samples: &[Sample]) -> Vec<Vec<Sample>> {
    let worn: Placements = samples.iter().map(|sample| sample.placement).collect();
    worn.iter().map(|placement| samples.iter().copied().filter(|own| own.placement == placement).collect()).collect()
}

/// In the median, what was seen is as large as what the rate of turn gives, and points the same way.
fn assert_turns_agree(pairs: impl Iterator<Item = (Vector, Vector)>, name: &dyn std::fmt::Debug) {
    let mut ratios: Vec<f64> = pairs.map(|(seen, stated)| seen.dot(&stated) / stated.norm_squared()).collect();
    ratios.sort_by(f64::total_cmp);
    let median = ratios.get(ratios.len() / 2);
    assert!(median.is_none_or(|ratio| (0.8..1.2).contains(ratio)), "{name:?}: {median:?} of {}", ratios.len());
}

/// Over a take the force in the world averages to gravity, and the rate of turn gives the change of orientation.
fn assert_physical(samples: &[Sample], name: &dyn std::fmt::Debug, tolerance_m_s2: f64) {
    let mut checked = false;
    for own in sensors(samples) {
        let forces: Vec<Vector> =
            own.iter().filter_map(|at| Some(at.reading.world_from_sensor? * at.reading.force_m_s2?)).collect();
        if !forces.is_empty() {
            let mean = forces.iter().sum::<Vector>() / forces.len() as f64;
            assert!((mean - Vector::z() * 9.81).norm() < tolerance_m_s2, "{name:?} {}: {mean}", own[0].placement);
            checked = true;
        }
        let turns = own.windows(2).filter_map(|pair| {
            let [before, after] = [pair[0].reading, pair[1].reading];
            let change = (before.world_from_sensor?.inverse() * after.world_from_sensor?).scaled_axis();
            Some((change / (pair[1].time_s - pair[0].time_s), after.turn_rad_s?))
        });
        assert_turns_agree(turns.filter(|(_, stated)| stated.norm() > 0.3), name);
    }
    assert!(checked, "{name:?}");
}

#[test]
#[ignore = "needs the MT Manager exports in ../shared/data/motion"]
fn public_mt_manager_exports_obey_physics_in_every_variant() {
    for path in files("format-samples/xsens-mt-manager", "MT2022") {
        let samples = read(std::slice::from_ref(&path), &["MT2022"], Some(100.0));
        assert_eq!(samples.iter().map(|sample| sample.time_s).collect::<Vec<_>>(), [0.0, 0.01, 0.02, 0.03, 0.04]);
        assert_physical(&samples, &path, 0.3);
    }
    assert_physical(&read(&files("format-samples/xsens-mt-manager", "009-001"), &["00B421E6"], None), &"009", 0.3);
    let lossy = read(&files("format-samples/xsens-mt-manager", "sit_to_stand"), &["00B421ED"], None);
    assert_eq!((lossy.len(), lossy[1458].time_s), (1459, f64::from(36692 - 35166) / 40.0));

    let kit = Some(read_kit(&data("opensense-walk/myIMUMappings.xml")).unwrap());
    let walk = open_samples(&data("opensense-walk"), &Import { kit, rate_hz: None }).unwrap();
    let walk: Vec<Sample> = walk.map(Result::unwrap).collect();
    assert_eq!(
        sensors(&walk).iter().map(Vec::len).collect::<Vec<_>>(),
        [2496, 2493, 2452, 2474, 2481, 2505, 2432, 2469]
    );
    assert_physical(&walk, &"opensense-walk", 0.5);
    let ids = ["00B40B91", "00B40C45", "00B40C3C", "00B40C44", "00B40C47", "00B40C55", "00B40C48"];
    assert_physical(&read(&[data("neura-walk/rawimu")], &ids, None), &"neura-walk", 0.5);

    let trials = files("awinda-har", "00B42D71");
    assert_eq!(trials.len(), 36);
    for wrist in trials {
        let trial = wrist.file_name().unwrap().to_str().unwrap().replace("00B42D71.csv", "");
        // In jumps and runs the devices' own orientations go astray, as their FreeAcc columns show.
        let tolerance_m_s2 = if trial.contains("jumping") || trial.contains("running") { 15.0 } else { 1.5 };
        assert_physical(
            &read(&files("awinda-har", &trial), &["00B42D71", "00B42D0F", "00B42D95"], None),
            &trial,
            tolerance_m_s2,
        );
    }
}

#[test]
#[ignore = "needs the samples in ../shared/data/motion"]
fn public_dot_exports_share_their_clock_and_are_in_radians() {
    let worn = sensors(&read(&files("format-samples/movella-dot", "2021"), &[], None));
    let found: Vec<_> = worn.iter().map(|own| (own[0].placement.name(), (own[0].time_s * 60.0).round())).collect();
    assert_eq!(found, [("pelvis", 1.0), ("thigh_l", 2.0), ("thigh_r", 2.0), ("shank_l", 1.0), ("shank_r", 0.0)]);
    // The left thigh lost half of its rows, and still ends about when the others do.
    assert!(worn[1].len() == 195 && worn[1][194].time_s > 5.8);

    // With no orientation, the rate of turn must explain how the magnetic field moves through the sensor.
    for name in ["femur", "tibia"] {
        let samples = read(&[data("format-samples/movella-dot")], &[name], None);
        let text = read_to_string(data(&format!("format-samples/movella-dot/{name}.csv"))).unwrap();
        let field = |row: &str| Vector::from_iterator(row.split(',').skip(8).map(|cell| cell.trim().parse().unwrap()));
        let fields: Vec<Vector> = text.lines().skip(12).map(field).collect();
        assert_eq!(samples.len(), fields.len());
        let change = |at: usize| {
            let stated = fields[at].cross(&samples[at].reading.turn_rad_s.unwrap());
            ((fields[at + 1] - fields[at - 1]) / (samples[at + 1].time_s - samples[at - 1].time_s), stated)
        };
        let brisk: Vec<_> = (1..samples.len() - 1).map(change).filter(|(_, stated)| stated.norm() > 0.5).collect();
        assert!(brisk.len() > 100);
        assert_turns_agree(brisk.into_iter(), &name);
    }
}

#[test]
#[ignore = "needs the samples in ../shared/data/motion"]
fn public_apdm_ximu3_opensense_and_mvn_sensors_obey_physics() {
    for (path, ids, count, rows, tolerance_m_s2) in [
        ("format-samples/apdm/imuData01.csv", &["Static", "Upper", "Middle", "Lower"][..], 4, 1024, 0.5),
        ("format-samples/apdm/apdm_format7.csv", &["Lumbar", "5778", "Right Foot"], 3, 3, 2.5),
        ("format-samples/apdm/apdm_format7.csv", &[], 6, 3, 5.0),
        ("format-samples/x-imu3", &[], 7, 900, 0.3),
        (KICK, &[], 15, 540, 1.5),
        (UPPER_BODY, &[], 9, 112, 1.0),
    ] {
        let samples = read(&[data(path)], ids, None);
        assert_eq!((sensors(&samples).len(), sensors(&samples)[0].len()), (count, rows), "{path}");
        assert_physical(&samples, &path, tolerance_m_s2);
    }
    for (name, rows, first_s) in [("imuOrientations", 2, 0.0), ("negX", 401, 678.0)] {
        let worn = sensors(&read(&files("format-samples/opensim", name), &[], None));
        assert_eq!((worn.len(), worn[0].len(), worn[0][0].time_s), (8, rows, first_s));
        // The wearer stands, and the sensors on the trunk and legs are strapped with X along the body.
        assert!(worn[..6].iter().all(|own| (own[0].reading.world_from_sensor.unwrap() * Vector::x()).z.abs() > 0.85));
    }
}

/// One element's numbers in each frame of movement.
fn mvnx_numbers(path: &str, element: &str) -> Vec<Vec<f64>> {
    let text = read_to_string(data(path)).unwrap();
    let numbers = |frame: &str| {
        let content = frame.split_once(&format!("<{element}>")).unwrap().1.split_once('<').unwrap().0;
        content.split(' ').map(|number| number.parse().unwrap()).collect()
    };
    text.split("type=\"normal\"").skip(1).map(numbers).collect()
}

#[test]
#[ignore = "needs the MVNX samples in ../shared/data/motion"]
fn public_mvnx_motions_have_the_suits_own_angles_and_positions() {
    use Angle::*;
    // Each with its joint and its place among abduction, rotation and flexion, and its sign.
    let arms = [(ElbowFlexionR, 8, 2, 1.0), (ElbowFlexionL, 12, 2, 1.0), (ForearmPronationR, 8, 1, 1.0)];
    let wrists = [(ForearmPronationL, 12, 1, 1.0), (WristFlexionR, 9, 2, 1.0), (WristFlexionL, 13, 2, 1.0)];
    let right = [(HipFlexionR, 14, 2, 1.0), (KneeFlexionR, 15, 2, 1.0), (AnkleDorsiflexionR, 16, 2, 1.0)];
    let left = [(HipAdductionL, 18, 0, -1.0), (HipRotationL, 18, 1, 1.0), (KneeFlexionL, 19, 2, 1.0)];
    for (path, rate_hz, checks) in
        [(KICK, 240.0, &[arms, wrists, right, left][..]), (UPPER_BODY, 60.0, &[arms, wrists])]
    {
        let truth = read_motion(&data(path), None, None).unwrap();
        for (frame, stated) in mvnx_numbers(path, "jointAngle").iter().enumerate() {
            let angles = truth.angles_at(frame as f64 / rate_hz);
            assert_eq!(angles[KneeFlexionL].is_some(), path == KICK, "legs without sensors are unknown");
            for &(angle, joint, part, sign) in checks.as_flattened() {
                let (ours, theirs) = (angles[angle].unwrap(), sign * stated[3 * joint + part]);
                assert!(
                    wrap((ours - theirs).to_radians()).abs() < 0.002,
                    "{path}, frame {frame}: {angle} is {ours}, not {theirs}"
                );
            }
        }
    }
    let Truth::Motion(kick) = read_motion(&data(KICK), None, None).unwrap() else { panic!() };
    for (frame, stated) in mvnx_numbers(KICK, "position").iter().enumerate() {
        let joints_m = kick.poses[frame].joints_m(&kick.body);
        for (joint, segment) in [(Joint::Neck, 5), (Joint::WristR, 10), (Joint::WristL, 14), (Joint::ToeR, 18)] {
            let miss_m =
                kick.pelvis_m[frame] + joints_m[joint.index()] - Vector::from_row_slice(&stated[3 * segment..][..3]);
            assert!(miss_m.norm() < 0.01, "frame {frame}: {joint} is {miss_m} off");
        }
    }
}

#[test]
#[ignore = "needs the samples in ../shared/data/motion"]
fn public_gait2392_knees_bend_forward_and_other_formats_are_refused_by_name() {
    let walk = read_motion(&data("format-samples/opensim/subject01_walk_IK.mot"), None, None).unwrap();
    let first = [Angle::KneeFlexionR, Angle::HipFlexionR, Angle::PelvisTilt].map(|angle| walk.angles_at(0.0)[angle]);
    assert_eq!(first.map(|degrees| (degrees.unwrap() * 100.0).round()), [513.0, -2911.0, -1033.0]);
    assert_eq!((walk.span_s(), walk.angles_at(0.0)[Angle::HipAdductionR]), ((0.0, 2.5), None));
    for (path, name) in [
        ("c3d/walking2.c3d", "C3D"),
        ("opensim/subject01_walk1.trc", "TRC"),
        ("witmotion/WIT18.TXT", "WitMotion"),
        ("shimmer/triaxcal_calibrated.csv.gz", "compressed"),
    ] {
        let path = data("format-samples").join(path);
        assert!(read_motion(&path, None, None).unwrap_err().to_string().contains(name));
        assert!(open_samples(&path, &Import::default()).err().unwrap().to_string().contains(name));
    }
}
