//! Recording, replaying, and what is left of a session after a crash.

use std::process::Command;

use kinefold_models::{Placement, Sample};
use kinefold_recordings::{EventKind, SensorTable, SessionReader, write_sensor_table};

use crate::lab::{self, Lab, STRANGER};

/// A model, and `walk.mcap` with `live.csv`, from `walk.csv` in which one sensor is silent for a second.
fn recorded() -> Lab {
    let lab = Lab::with_study(lab::worn);
    let mut samples = lab::worn(&lab::take(STRANGER, "walk"), 1);
    samples.retain(|sample| sample.placement != Placement::ShankL || !(2.01..2.99).contains(&sample.time_s));
    write_sensor_table(&lab.path("walk.csv"), samples).unwrap();
    lab.run("train study.csv --output model.kfm");
    lab.run("track --model model.kfm --input walk.csv --output live.csv --record walk.mcap");
    lab
}

fn samples(lab: &Lab, name: &str) -> kinefold_recordings::Result<Vec<Sample>> {
    SessionReader::open(&lab.path(name))?.samples().collect()
}

#[test]
fn a_session_holds_everything_replays_exactly_and_is_never_overwritten() {
    let lab = recorded();
    let open = || SessionReader::open(&lab.path("walk.mcap")).unwrap();
    let given: Vec<_> = SensorTable::open(&lab.path("walk.csv")).unwrap().map(Result::unwrap).collect();
    assert_eq!(samples(&lab, "walk.mcap").unwrap(), given);
    let events: Vec<_> =
        open().events().map(Result::unwrap).map(|event| (event.time_s, event.kind, event.placement.unwrap())).collect();
    assert_eq!(events, [(2.0, EventKind::GapStart, Placement::ShankL), (3.0, EventKind::GapEnd, Placement::ShankL)]);
    let stored = u32::from_le_bytes(*lab.bytes("model.kfm").last_chunk().unwrap());
    assert_eq!(open().header().model.as_ref().unwrap().checksum, format!("{stored:08x}"));

    assert_eq!(lab.run("track --model model.kfm --input walk.mcap"), lab.text("live.csv"));
    let mut table =
        kinefold_recordings::PoseTableWriter::create(&lab.path("stored.csv"), &open().activity_names()).unwrap();
    open().estimates().for_each(|estimate| table.write(&estimate.unwrap()).unwrap());
    table.finish().unwrap();
    assert_eq!(lab.text("stored.csv"), lab.text("live.csv"));

    lab.run("train study.csv --output newer.kfm --method paper");
    assert_eq!(
        lab.run("track --model newer.kfm --input walk.mcap"),
        lab.run("track --model newer.kfm --input walk.csv")
    );

    // The calibration travels with the session.
    lab.run("track --input walk.csv --calibrate-from squat1.csv --posture elbow_flexion_l=30 --output own.csv --record own.mcap");
    assert_eq!(lab.run("track --input own.mcap"), lab.text("own.csv"));

    lab.write("renamed.csv", lab.bytes("walk.mcap"));
    lab.refuses("track --input walk.csv --record walk.mcap", &["walk.mcap", "never overwritten"]);
    lab.refuses("track --input walk.csv --output walk.mcap", &["walk.mcap", "nothing overwrites"]);
    lab.refuses("train study.csv --output renamed.csv", &["renamed.csv", "nothing overwrites"]);
    lab.refuses("track --input absent.csv --record new.mcap", &["absent.csv"]);
}

#[test]
fn a_seated_wearer_has_bent_knees_live_and_in_a_replay() {
    let lab = Lab::new();
    let rows =
        (0..200).flat_map(|tick| ["thigh_r", "shank_r"].map(|at| format!("{},{at},1,0,0,0\n", f64::from(tick) / 50.0)));
    lab.write("still.csv", "time_s,placement,qw,qx,qy,qz\n".to_owned() + &rows.collect::<String>());
    lab.run("track --input still.csv --seated --record sat.mcap");
    for (arguments, knee_deg) in [
        ("still.csv", 0.0),
        ("still.csv --seated", 90.0),
        ("still.csv --seated --calibrate-from still.csv", 90.0),
        ("sat.mcap", 90.0),
        ("still.csv --calibrate-from sat.mcap", 90.0),
    ] {
        let knees = lab::Table(lab.run(&format!("track --input {arguments}"))).numbers("knee_flexion_r_deg");
        assert!((knees[199] - knee_deg).abs() < 3.0, "{arguments}: {}", knees[199]);
    }
}

#[test]
fn a_session_cut_anywhere_opens_up_to_the_cut() {
    let lab = recorded();
    let (whole, all) = (lab.bytes("walk.mcap"), samples(&lab, "walk.mcap").unwrap());
    let header_bytes = 6000;
    for length in (0..whole.len()).step_by(2003).chain(50_000..50_150).chain(whole.len() - 20..whole.len()) {
        // A power cut can also leave the file's length updated and its end unwritten.
        for zeros in [0, 4096] {
            lab.write("cut.mcap", [&whole[..length], &vec![0; zeros]].concat());
            match samples(&lab, "cut.mcap") {
                Ok(found) => {
                    assert_eq!(found, all[..found.len()], "cut at {length}");
                    let due = all.len() * length.saturating_sub(header_bytes) / whole.len();
                    assert!(found.len() + all.len() / 20 >= due, "{} of {due} samples at {length}", found.len());
                }
                Err(error) => assert!(length < header_bytes, "cut at {length}: {error}"),
            }
        }
    }
    lab.write("cut.mcap", &whole[..whole.len() / 2]);
    let (replayed, live) = (lab.run("track --model model.kfm --input cut.mcap"), lab.text("live.csv"));
    let rows = replayed.lines().count() - 1;
    assert!(rows > 100 && replayed.lines().take(rows).eq(live.lines().take(rows)));

    let mut damaged = whole.clone();
    damaged[whole.len() / 2] ^= 1;
    lab.write("damaged.mcap", damaged);
    lab.refuses("track --input damaged.mcap --output out.csv", &["damaged.mcap", "damaged"]);
    lab.write("foreign.mcap", "time_s,placement\n");
    lab.refuses("track --input foreign.mcap", &["foreign.mcap", "not a session"]);
    let version = whole.windows(11).position(|bytes| bytes == br#""version":1"#).unwrap();
    lab.write("later.mcap", [&whole[..version + 10], b"7", &whole[version + 11..]].concat());
    lab.refuses("track --input later.mcap", &["version 7", "update kinefold"]);
}

#[cfg(unix)]
#[test]
fn a_full_disk_ends_tracking_with_a_message_and_keeps_what_was_written() {
    let lab = recorded();
    // A limit on file size fails writes as a full disk does.
    let limited = "trap '' XFSZ; ulimit -f 200; exec \"$0\" track --input walk.csv --record full.mcap";
    let output = Command::new("sh")
        .args(["-c", limited, env!("CARGO_BIN_EXE_kinefold")])
        .current_dir(lab.path(""))
        .output()
        .unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && message.contains("cannot write full.mcap"), "{message}");
    let (found, all) = (samples(&lab, "full.mcap").unwrap(), samples(&lab, "walk.mcap").unwrap());
    assert!(found.len() > 200 && found.len() < all.len() && found == all[..found.len()]);
}

#[test]
#[ignore = "needs Python with mcap-protobuf-support"]
fn the_standard_mcap_library_decodes_a_session() {
    let lab = recorded();
    let script = "
import json
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory
reader = make_reader(open('walk.mcap', 'rb'), decoder_factories=[DecoderFactory()], validate_crcs=True)
print(json.loads(next(reader.iter_messages('/session'))[2].data)['version'])
print(sum(own.decoded_message.placement == 'shank_r' for own in reader.iter_decoded_messages('/samples')))
*_, last = reader.iter_decoded_messages('/estimates')
knee = last.channel.metadata['angles'].split(',').index('knee_flexion_l')
print(f'{last.decoded_message.angles_deg[knee]:.2f}')";
    let output = Command::new("python3").args(["-c", script]).current_dir(lab.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let live = lab::Table(lab.text("live.csv"));
    let knees = live.column("knee_flexion_l_deg");
    assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("1\n{}\n{}\n", knees.len(), knees[knees.len() - 1]));
}
