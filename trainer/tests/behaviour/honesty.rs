//! A patient is reported as they are, with an uncertainty that the truth bears out.

use std::sync::LazyLock;

use kinefold_models::Angle::{self, *};
use kinefold_models::{Placement, Source};

use crate::people::*;
use crate::run::{Bars, Run, mean, samples};

fn knee_is_reported(change: impl Fn(f64) -> f64) {
    let mut bars = Bars::default();
    for (person, activity) in STRANGERS.into_iter().flat_map(|person| [(person, SQUAT), (person, WALK)]) {
        let run = Run::of(&FULL, &with_knee(bout(person, activity), &change));
        assert!(run.is_all(KneeFlexionL, Source::Measured));
        let [least, greatest] = run.extremes_off_deg(KneeFlexionL);
        bars.below(format!("{activity} {person}, mean"), run.error_deg(&[KneeFlexionL]), 2.5);
        bars.below(format!("{activity} {person}, straighter by"), -least, 2.5);
        bars.below(format!("{activity} {person}, range off by"), (greatest - least).abs(), 2.5);
    }
    bars.assert();
}

#[test]
fn a_stiff_knee_is_reported_stiff() {
    knee_is_reported(|degrees| 0.6 * degrees);
}

#[test]
fn a_knee_that_cannot_straighten_is_reported_bent() {
    knee_is_reported(|degrees| degrees.max(15.0));
}

/// Each person's bout of each taught activity.
static RUNS: LazyLock<[(&str, Vec<Run>); 2]> = LazyLock::new(|| {
    let own = |person| TAUGHT.map(|name| Run::of(&FULL, &bout(person, name)));
    [("teachers", TEACHERS), ("strangers", STRANGERS)]
        .map(|(who, people)| (who, people.into_iter().flat_map(own).collect()))
});

#[test]
fn the_truth_lies_within_two_deviations() {
    let mut bars = Bars::default();
    for (who, runs) in &*RUNS {
        let within = |angles: &[Angle]| mean(runs.iter().map(|run| run.within(2.0, angles)));
        bars.above(who, within(&Angle::ALL), 0.9);
        Angle::ALL.into_iter().for_each(|angle| bars.above(format!("{who}, {angle}"), within(&[angle]), 0.7));
    }
    bars.assert();
}

#[test]
fn a_silent_sensors_joint_is_inferred_and_less_certain_until_it_returns() {
    let (truth, mut bars) = (bout(7, WALK), Bars::default());
    let mut read = samples(&truth);
    read.retain(|sample| sample.placement != Placement::ThighL || !(1.5..4.0).contains(&sample.time_s));
    let run = Run::reading(&FULL, &truth, read);
    let (silent, heard) = (run.during(2.1..4.0), Run::of(&FULL, &truth).during(2.1..4.0));
    assert!(silent.is_all(KneeFlexionL, Source::Inferred) && silent.is_all(ElbowFlexionR, Source::Measured));
    assert!(silent.frames.iter().all(|(estimate, _)| !estimate.live.contains(Placement::ThighL)));
    bars.above("sd", silent.sd_deg(&[KneeFlexionL]), 1.2 * heard.sd_deg(&[KneeFlexionL]));
    bars.above("within 2 sd", silent.within(2.0, &[KneeFlexionL]), 0.85);
    let back = run.during(4.1..f64::MAX);
    assert!(back.is_all(KneeFlexionL, Source::Measured));
    bars.below("error once back", back.error_deg(&[KneeFlexionL]), 2.5);
    bars.assert();
}

#[test]
fn no_stale_reading_passes_as_a_measurement() {
    let (truth, mut bars) = (bout(7, WALK), Bars::default());
    for from_s in [2.0, 2.3, 2.6, 2.9] {
        let mut read = samples(&truth);
        read.retain(|sample| sample.placement != Placement::ShankL || sample.time_s < from_s);
        let run = Run::reading(&FULL, &truth, read).during(from_s..from_s + 0.5);
        bars.above(format!("silent from {from_s} s, within 3 sd"), run.within(3.0, &[KneeFlexionL]), 0.85);
    }
    bars.assert();
}

#[test]
fn an_inferred_knee_that_moves_unlike_training_is_less_certain() {
    let mut bars = Bars::default();
    for activity in [SQUAT, WALK] {
        let [healthy, stiff] = [1.0, 0.6].map(|share| {
            let truth = with_knee(bout(7, activity), |degrees| share * degrees);
            let mut read = samples(&truth);
            read.retain(|sample| sample.placement != Placement::ThighL);
            Run::reading(&FULL, &truth, read)
        });
        assert!(stiff.is_all(KneeFlexionL, Source::Inferred));
        bars.above(format!("{activity}, sd"), stiff.sd_deg(&[KneeFlexionL]), 1.2 * healthy.sd_deg(&[KneeFlexionL]));
        bars.above(format!("{activity}, within 2 sd"), stiff.within(2.0, &[KneeFlexionL]), 0.8);
    }
    bars.assert();
}
