//! The WitMotion codec.
#![allow(clippy::unwrap_used)]

use kinefold_models::{GRAVITY_M_S2, Reading, Rotation, Vector};
use kinefold_sensors::devices::WITMOTION;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn decode(bytes: &[u8], chunk: usize) -> Vec<Reading> {
    let (mut codec, mut readings) = ((WITMOTION.codec)(), Vec::new());
    bytes.chunks(chunk).for_each(|bytes| codec.decode(bytes, &mut readings));
    readings
}

fn readings() -> impl Strategy<Value = Vec<Reading>> {
    let vector = |full: f64| prop::array::uniform3(-full..full).prop_map(Vector::from);
    let reading = (vector(3.0), vector(34.0), vector(150.0)).prop_map(|(axis, turn, force)| Reading {
        world_from_sensor: Some(Rotation::from_scaled_axis(axis)),
        turn_rad_s: Some(turn),
        force_m_s2: Some(force),
    });
    prop::collection::vec(reading, 3..20)
}

fn degrees_between(a: &Reading, b: &Reading) -> f64 {
    a.world_from_sensor.unwrap().angle_to(&b.world_from_sensor.unwrap()).to_degrees()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn readings_survive_any_split_and_noise_between_them(
        sent in readings(),
        noise in prop::collection::vec(prop_oneof![any::<u8>(), 0x51..0x56u8], 0..9),
        chunk in 1..100usize,
    ) {
        let bytes: Vec<_> = sent.iter().flat_map(|reading| [noise.clone(), (WITMOTION.encode)(reading)].concat()).collect();
        let heard = decode(&bytes, chunk);
        prop_assert_eq!(&heard, &decode(&bytes, bytes.len()));
        // Noise that starts like a packet passes the one-byte checksum once in 256 times.
        prop_assume!(!noise.contains(&0x55));
        prop_assert_eq!(heard.len(), sent.len());
        for (heard, sent) in heard.iter().zip(&sent) {
            prop_assert!(degrees_between(heard, sent) < 0.01);
            prop_assert!((heard.turn_rad_s.unwrap() - sent.turn_rad_s.unwrap()).amax() < 0.001);
            prop_assert!((heard.force_m_s2.unwrap() - sent.force_m_s2.unwrap()).amax() < 0.003);
        }
    }

    #[test]
    fn a_damaged_byte_costs_no_other_reading(sent in readings(), at: prop::sample::Index, flip in 1..=255u8) {
        let mut bytes: Vec<_> = sent.iter().flat_map(WITMOTION.encode).collect();
        let clean = decode(&bytes, 64);
        bytes.extend((WITMOTION.encode)(&sent[0]));
        bytes[at.index(44 * sent.len())] ^= flip;
        let heard = decode(&bytes, 64);
        prop_assert!(clean.iter().filter(|reading| !heard.contains(reading)).count() <= 1);
    }

    #[test]
    fn noise_is_no_reading(noise in prop::collection::vec(any::<u8>(), 0..2000)) {
        prop_assert!(decode(&noise, 7).is_empty());
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_real_hwt905_burst_decodes() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/data/captures/witmotion/hwt905_cycle");
    let text = std::fs::read_to_string(format!("{path}.hex")).unwrap();
    let burst: Vec<_> = text.split_whitespace().map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect();
    let expected: serde_json::Value = serde_json::from_slice(&std::fs::read(format!("{path}.json")).unwrap()).unwrap();
    let vector = |line: usize, key: &str| Vector::from_fn(|at, _| expected["lines"][line][key][at].as_f64().unwrap());

    let heard = decode(&burst.repeat(3), 5);
    assert_eq!(heard, [heard[0]; 3]);
    let force_g = heard[0].force_m_s2.unwrap() / GRAVITY_M_S2;
    assert!((force_g - vector(1, "acc_g")).amax() < 1e-5);
    assert_eq!(heard[0].turn_rad_s, Some(vector(2, "gyro_dps")));
    // The sensor was at rest, so its orientation must turn the force straight up.
    assert!((heard[0].world_from_sensor.unwrap() * force_g).angle(&Vector::z()).to_degrees() < 0.5);

    // From the factory there is no quaternion, and the angles must say the same.
    let factory: Vec<_> = burst.chunks(11).filter(|packet| packet[1] != 0x59).flatten().copied().collect();
    assert!(degrees_between(&decode(&factory.repeat(2), 5)[0], &heard[0]) < 0.2);
}
