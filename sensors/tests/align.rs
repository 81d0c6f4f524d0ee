//! Time alignment, on sample sequences whose right frames are known.

use kinefold_models::{Frame, Placement, Reading, Sample, Vector};
use kinefold_sensors::{Aligner, frames};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Each reading holds its own time, so that a frame shows where its samples came from.
fn sample(time_s: f64, sensor: usize) -> Sample {
    let reading = Reading { force_m_s2: Some(Vector::repeat(time_s)), ..Reading::default() };
    Sample { time_s, placement: Placement::ALL[sensor], reading }
}

/// Ten seconds of sensors with the given rates and offsets.
fn streams(sensors: &[(f64, f64)]) -> Vec<Sample> {
    let stream = |(sensor, &(rate_hz, offset_s)): (usize, &(f64, f64))| {
        (0..10 * rate_hz as usize).map(move |tick| sample(offset_s + tick as f64 / rate_hz, sensor))
    };
    let mut samples: Vec<_> = sensors.iter().enumerate().flat_map(stream).collect();
    samples.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
    samples
}

fn sample_times(frame: &Frame) -> impl Iterator<Item = f64> {
    frame.readings.iter().filter_map(|reading| Some(reading.as_ref()?.force_m_s2?.x))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn shared_stamps_are_repeated_despite_loss_and_silence(
        sensors in 1..8usize,
        rate_hz in 25..=200u8,
        kept in prop::collection::vec(prop::bool::weighted(0.9), 4001),
    ) {
        let mut samples = streams(&vec![(f64::from(rate_hz), 0.0); sensors]);
        let mut kept = kept.into_iter().cycle();
        samples.retain(|sample| sample.placement != Placement::Chest || !(3.0..6.0).contains(&sample.time_s));
        samples.retain(|_| kept.next().unwrap());
        samples.iter_mut().for_each(|sample| sample.time_s = (sample.time_s * 1e4).round() / 1e4);
        let mut stamps: Vec<_> = samples.iter().map(|sample| sample.time_s).collect();
        stamps.dedup();
        let frames: Vec<_> = frames(samples.clone()).collect();
        prop_assert_eq!(frames.iter().map(|frame| frame.time_s).collect::<Vec<_>>(), stamps);
        prop_assert!(frames.iter().flat_map(sample_times).count() + 4 >= samples.len());
    }

    #[test]
    fn any_rates_and_offsets_give_about_one_causal_frame_a_period(
        sensors in prop::collection::vec((prop::sample::select(&[25.0, 60.0, 100.0, 200.0][..]), 0.0..0.04), 1..7),
    ) {
        let samples = streams(&sensors);
        let all: Vec<_> = frames(samples.clone()).collect();
        let periods = 10.0 * sensors.iter().map(|sensor| sensor.0).fold(0.0, f64::max);
        prop_assert!((0.99..1.15).contains(&(all.len() as f64 / periods)), "{} in {periods}", all.len());
        prop_assert_eq!(all[0].time_s, samples[0].time_s);
        prop_assert!(all.windows(2).all(|pair| pair[0].time_s < pair[1].time_s));
        prop_assert!(all.iter().all(|frame| sample_times(frame).all(|time_s| time_s <= frame.time_s)));
        prop_assert_eq!(all.iter().flat_map(sample_times).count(), samples.len());

        let half: Vec<_> = frames(samples[..samples.len() / 2].to_vec()).collect();
        prop_assert_eq!(&half[..half.len() - 1], &all[..half.len() - 1]);
    }
}

#[test]
fn a_frame_closes_with_its_last_sample() {
    for sensors in [1, 6] {
        let samples = streams(&vec![(100.0, 0.0); sensors]);
        let (mut aligner, mut eager) = (Aligner::default(), Vec::new());
        for &sample in &samples {
            eager.extend(aligner.push(sample).into_iter().chain(aligner.take_complete()));
            if sample.time_s > 0.0 && sample.placement.index() == sensors - 1 {
                assert_eq!(eager.last().unwrap().time_s, sample.time_s);
            }
        }
        assert_eq!(eager, frames(samples).collect::<Vec<_>>());
    }
}
