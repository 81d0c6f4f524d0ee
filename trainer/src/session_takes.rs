//! Takes from stretches of a recorded session, which is how a patient teaches their own model.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use kinefold_models::{Angle, AngleTable, Angles, Preparation, Source, Truth};
use kinefold_recordings::SessionReader;
use kinefold_tracker::{Calibrator, Tracker};

use crate::{Error, Recording, Result, Take};

/// The cues remember half a second, so a take needs the samples that lead up to it.
const LEAD_S: f64 = 3.0;
/// So much of a session is read for its calibration, however early the stretches are.
const CALIBRATED_BY_S: f64 = 600.0;

/// One take for each (activity, times). Their truth is the angles that the sensors measure once they are calibrated
/// from the same session, and they are held out together as number `source`.
pub fn session_takes(path: &Path, source: usize, stretches: &[(&str, Range<f64>)]) -> Result<Vec<Take>> {
    let session = SessionReader::open(path)?;
    let (measured, is_simulated) = (session.header().preparation.measured(), session.header().simulated);
    let (mut samples, mut calibrator, mut failure) =
        (Vec::new(), Calibrator::prepared(&session.header().preparation), None);
    let last_s = stretches.iter().map(|(_, times_s)| times_s.end).fold(CALIBRATED_BY_S, f64::max);
    let read = session.samples().map_while(|sample| sample.map_err(|error| failure = Some(error)).ok());
    calibrator.watch(kinefold_sensors::frames(read.take_while(|sample| sample.time_s <= last_s).inspect(|sample| {
        if stretches.iter().any(|(_, times_s)| (times_s.start - LEAD_S..=times_s.end).contains(&sample.time_s)) {
            samples.push(*sample);
        }
    })));
    failure.map_or(Ok(()), Err)?;
    let calibration = calibrator.finish();
    let origin = |activity: &str| format!("the stretch marked “{activity}”");
    let refuse = |activity: &str, problem: String| Err(Error::Take { origin: origin(activity), problem });

    let mut recording = Recording { truth: None, samples, simulated: false, seats: Some(calibration.seats) };
    let worn = recording.placements();
    for (activity, times_s) in stretches {
        let inside = || recording.samples.iter().filter(|sample| times_s.contains(&sample.time_s));
        let is_missing = |&placement: &_| {
            4 * worn.len() * inside().filter(|sample| sample.placement == placement).count() <= inside().count()
        };
        if inside().next().is_none() {
            return refuse(activity, "nothing was recorded then; mark another".into());
        } else if let Some(missing) = worn.iter().find(is_missing) {
            return refuse(activity, format!("the sensor on the {} was silent then; mark another", missing.in_words()));
        } else if let Some(advice) = calibration.advice(worn).next() {
            return refuse(activity, format!("the sensors were not calibrated; record again, and {advice}"));
        }
    }

    let mut tracker = Tracker::prepared(None, &Preparation::calibrated(&measured, calibration));
    let mut table = AngleTable { times_s: Vec::new(), rows: Vec::new() };
    for frame in recording.frames(f64::MIN, f64::MAX) {
        let (estimate, mut angles) = (tracker.step(&frame)?, Angles::default());
        for (angle, own) in Angle::ALL.into_iter().zip(estimate.angles) {
            angles[angle] = own.filter(|own| own.source == Source::Measured).map(|own| own.degrees);
        }
        table.times_s.push(frame.time_s);
        table.rows.push(angles);
    }
    recording.truth = table.rows.iter().any(|row| *row != Angles::default()).then_some(Truth::Angles(table));
    let (recording, person) = (Arc::new(recording), if is_simulated { "simulated" } else { "wearer" });
    let take = |(activity, times_s): &(&str, Range<f64>)| Take {
        activity: (*activity).into(),
        person: person.into(),
        origin: origin(activity),
        source,
        recording: Arc::clone(&recording),
        start_s: times_s.start,
        end_s: times_s.end,
    };
    Ok(stretches.iter().map(take).collect())
}
