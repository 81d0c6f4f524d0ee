//! The codecs against bytes that real sensors sent, or that their makers printed.
#![allow(clippy::unwrap_used)]

use kinefold_models::{GRAVITY_M_S2, Reading, Rotation, Vector};
use kinefold_sensors::Device;
use kinefold_sensors::devices::{Command, DOT, Decoded, Situation, WITMOTION, XIMU3, XSENS};
use serde_json::Value;

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../shared/data/captures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn text(name: &str) -> String {
    String::from_utf8(bytes(name)).unwrap()
}

fn json(name: &str) -> Value {
    serde_json::from_slice(&bytes(name)).unwrap()
}

fn unhex(text: &str) -> Vec<u8> {
    let digits: Vec<_> = text.chars().filter_map(|digit| digit.to_digit(16)).collect();
    digits.chunks(2).map(|pair| (16 * pair[0] + pair[1]) as u8).collect()
}

fn vector(value: &Value) -> Vector {
    Vector::from_fn(|at, _| value[at].as_f64().unwrap())
}

fn decode(device: &Device, bytes: &[u8]) -> Decoded {
    let (mut codec, mut decoded) = ((device.codec)(), Decoded::default());
    bytes.chunks(37).for_each(|bytes| codec.decode(bytes, &mut decoded));
    codec.flush(&mut decoded);
    decoded
}

fn readings(device: &Device, bytes: &[u8]) -> Vec<Reading> {
    decode(device, bytes).measurements.iter().map(|measurement| measurement.reading).collect()
}

/// At rest a sensor's orientation turns its force straight up, whatever anyone's decoder says.
fn median_degrees_from_upright(readings: &[Reading]) -> f64 {
    let off = |reading: &Reading| Some((reading.world_from_sensor? * reading.force_m_s2?).angle(&Vector::z()));
    let mut all: Vec<_> = readings.iter().filter_map(off).collect();
    all.sort_by(f64::total_cmp);
    all[all.len() / 2].to_degrees()
}

#[test]
#[ignore = "needs ../shared/data"]
fn public_mti_captures_match_their_publishers_values_in_every_number_format() {
    for name in ["float32", "fp1220", "fp1632", "float64", "quat_matrix"] {
        let heard = decode(&XSENS, &bytes(&format!("xsens/mti_{name}.bin"))).measurements;
        let listing = text(&format!("xsens/mti_{name}.expected.txt"));
        let inertial = |block: &&str| block.contains("\nAcceleration(") || block.contains("\nQuaternion(");
        let blocks: Vec<_> = listing.split("PacketCounter:").filter(inertial).collect();
        assert_eq!(heard.len(), blocks.len(), "{name}");
        for (heard, block) in heard.iter().zip(blocks) {
            let item = |heading: &str| -> Option<Vec<f64>> {
                let values = block.split_once(heading)?.1.lines().skip(1).take_while(|line| line.starts_with(' '));
                Some(values.map(|line| line.rsplit([':', ' ']).next().unwrap().parse().unwrap()).collect())
            };
            assert!((heard.device_time_s.unwrap() * 1e4 - item("\nSampleTimeFine").unwrap()[0]).abs() < 0.01);
            let Reading { world_from_sensor, turn_rad_s, force_m_s2 } = heard.reading;
            for (heading, got) in [("\nAcceleration(", force_m_s2), ("\nRateOfTurn(", turn_rad_s)] {
                assert!(item(heading).is_none_or(|listed| (Vector::from_vec(listed) - got.unwrap()).amax() < 1e-6));
            }
            let angles = item("\nEulerAngles(").map(|listed| Vector::from_vec(listed).map(f64::to_radians));
            let quaternion = item("\nQuaternion(").map(|q| nalgebra::Quaternion::new(q[0], q[1], q[2], q[3]));
            let listed =
                angles.map(|a| Rotation::from_euler_angles(a.x, a.y, a.z)).or(quaternion.map(Rotation::new_normalize));
            assert!(listed.is_none_or(|listed| listed.angle_to(&world_from_sensor.unwrap()) < 1e-5), "{name}");
        }
        assert!(median_degrees_from_upright(&readings(&XSENS, &bytes(&format!("xsens/mti_{name}.bin")))) < 1.0);
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn public_mti_log_keeps_its_gap_and_an_awinda_log_is_refused() {
    let heard = decode(&XSENS, &bytes("xsens/mti_quat_100hz.mtb")).measurements;
    let steps_s = heard.windows(2).map(|pair| pair[1].device_time_s.unwrap() - pair[0].device_time_s.unwrap());
    let gaps: Vec<_> = steps_s.map(|step_s| (step_s * 1e4).round()).filter(|&ticks| ticks != 100.0).collect();
    assert_eq!((heard.len(), gaps), (6856, vec![54_200.0]));

    let awinda = decode(&XSENS, &bytes("xsens/awinda_4mtw_100hz.mtb"));
    assert!(awinda.measurements.is_empty() && awinda.unsupported.unwrap().contains("Awinda"));
}

#[test]
#[ignore = "needs ../shared/data"]
fn public_hwt905_burst_decodes_with_or_without_its_quaternion() {
    let (burst, expected) = (unhex(&text("witmotion/hwt905_cycle.hex")), json("witmotion/hwt905_cycle.json"));
    let heard = readings(&WITMOTION, &burst.repeat(3));
    assert_eq!(heard, [heard[0]; 3]);
    assert!((heard[0].force_m_s2.unwrap() / GRAVITY_M_S2 - vector(&expected["lines"][1]["acc_g"])).amax() < 1e-5);
    assert!(median_degrees_from_upright(&heard) < 0.5);

    let factory: Vec<_> = burst.chunks(11).filter(|packet| packet[1] != 0x59).flatten().copied().collect();
    let [with, without] = [heard[0], readings(&WITMOTION, &factory)[0]].map(|heard| heard.world_from_sensor.unwrap());
    assert!(with.angle_to(&without).to_degrees() < 0.2);
}

#[test]
#[ignore = "needs ../shared/data"]
fn public_witmotion_frames_of_20_and_28_bytes_all_decode() {
    let notification = |line| unhex(serde_json::from_str::<Value>(line).unwrap()["hex"].as_str().unwrap());
    let log = text("witmotion/ble_100hz.jsonl");
    let radio = readings(&WITMOTION, &log.lines().skip(1).flat_map(notification).collect::<Vec<_>>());
    let card = readings(&WITMOTION, &bytes("witmotion/sdcard_28byte_20hz.bin"));
    assert_eq!((radio.len(), card.len()), (288, 2197));
    assert!(median_degrees_from_upright(&card) < 0.1);
    for (heard, name) in [(radio, "ble_100hz"), (card, "sdcard_28byte_20hz")] {
        let expected = vector(&json(&format!("witmotion/{name}.json"))["last"]["gyro_dps"]);
        assert!((heard.last().unwrap().turn_rad_s.unwrap().map(f64::to_degrees) - expected).amax() < 1e-5);
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn public_x_imu3_examples_read_the_same_as_text_and_binary() {
    let binary = decode(&XIMU3, &unhex(&text("ximu3/manual_binary.hex")));
    assert_eq!(binary, decode(&XIMU3, &bytes("ximu3/manual_ascii.txt")));
    assert_eq!((binary.measurements.len(), binary.battery_percent), (5, Some(100)));
    assert_eq!(binary.measurements[0].reading.force_m_s2, Some(Vector::z() * GRAVITY_M_S2));
    for measurement in binary.measurements {
        assert_eq!(measurement.device_time_s, Some(1.0));
        assert!((measurement.reading.world_from_sensor.unwrap() * Vector::x() - Vector::y()).norm() < 1e-9);
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn public_dot_bytes_with_no_orientation_are_not_taken_for_one() {
    let (mut codec, mut decoded) = ((DOT.codec)(), Decoded::default());
    // With no sample, it ends up in the mode that shares these notifications' characteristic.
    let commands: Vec<_> =
        std::iter::from_fn(|| codec.command(&Situation { idle_s: 2.0, ..Default::default() })).collect();
    text("dot/free_acceleration_mode6.hex").lines().for_each(|line| codec.decode(&unhex(line), &mut decoded));
    assert_eq!(decoded.measurements, []);
    let stop_synchronisation = unhex(text("dot/spec_messages.hex").lines().nth(5).unwrap());
    assert!(
        commands.iter().any(|command| matches!(command, Command::Write(_, bytes) if *bytes == stop_synchronisation))
    );
}
