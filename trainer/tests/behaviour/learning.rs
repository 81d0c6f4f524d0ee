//! Models are learned from little, and work with other sensors, rates and people than they were taught.

use std::sync::Arc;

use kinefold_models::Angle::{self, *};
use kinefold_models::{AngleTable, Angles, MotionModel, Placement, Placements, Source, Truth};
use kinefold_trainer::{Options, Take, virtual_samples};

use crate::people::*;
use crate::run::{Bars, Run, mean};

const LIMBS: [Angle; 6] = [KneeFlexionL, KneeFlexionR, HipFlexionL, HipFlexionR, ShoulderElevationR, ElbowFlexionR];

/// A stranger's bout of each taught activity.
fn runs(model: &Arc<MotionModel>, placements: Placements, rate_hz: f64) -> [Run; 3] {
    TAUGHT.map(|activity| {
        let truth = bout(7, activity);
        Run::reading(model, &truth, virtual_samples(&truth, placements, rate_hz, 77))
    })
}

fn labelled(runs: &[Run; 3]) -> f64 {
    mean(runs.iter().zip(TAUGHT).map(|(run, activity)| run.share(activity)))
}

fn error_deg(runs: &[Run], angles: &[Angle]) -> f64 {
    mean(runs.iter().map(|run| run.error_deg(angles)))
}

/// Leaves a take only these angles; with none, only its label.
fn reduce(take: &mut Take, kept: &[Angle]) {
    let recording = Arc::make_mut(&mut take.recording);
    let truth = recording.truth.take().unwrap();
    let times_s: Vec<_> = (0..=(take.end_s * 50.0).ceil() as u32).map(|row| f64::from(row) / 50.0).collect();
    let row = |&time_s: &f64| {
        let (all, mut row) = (truth.angles_at(time_s), Angles::default());
        kept.iter().for_each(|&angle| row[angle] = all[angle]);
        row
    };
    let rows = times_s.iter().map(row).collect();
    recording.truth = (!kept.is_empty()).then_some(Truth::Angles(AngleTable { times_s, rows }));
}

fn model_knowing(kept: &[Angle]) -> Arc<MotionModel> {
    let mut takes = study(&TEACHERS);
    takes.iter_mut().for_each(|take| reduce(take, kept));
    model(&takes, Options::default())
}

#[test]
fn several_people_make_a_model_for_a_stranger() {
    let (runs, mut bars) = (runs(&FULL, worn(), 60.0), Bars::default());
    bars.above("labels", labelled(&runs), 0.85);
    bars.below("error", error_deg(&runs, &LIMBS), 4.0);
    bars.assert();
}

#[test]
fn the_wearers_own_takes_make_it_better_and_more_certain() {
    let mut bars = Bars::default();
    for person in STRANGERS {
        let own = model(&study(&[&TEACHERS[..], &[person]].concat()), Options::default());
        let runs = [&own, &*FULL].map(|model| TAUGHT.map(|activity| Run::of(model, &bout(person, activity))));
        let [known, stranger] = runs.each_ref().map(|runs| error_deg(runs, &Angle::ALL));
        bars.below(format!("{person}, error"), known, stranger);
        let [known, stranger] = runs.each_ref().map(|runs| mean(runs.iter().map(|run| run.sd_deg(&Angle::ALL))));
        bars.below(format!("{person}, sd"), known, stranger);
    }
    bars.assert();
}

#[test]
fn any_subset_of_the_sensors_works() {
    let (truth, mut bars) = (bout(7, SQUAT), Bars::default());
    let usual_deg = mean(truth.poses.iter().map(|pose| KneeFlexionL.degrees(pose)));
    let guess_deg = mean(truth.poses.iter().map(|pose| (KneeFlexionL.degrees(pose) - usual_deg).abs()));
    for bits in 1..1 << WORN.len() {
        let subset: Placements = (0..WORN.len()).filter(|at| bits >> at & 1 == 1).map(|at| WORN[at]).collect();
        let run = Run::reading(&FULL, &truth, virtual_samples(&truth, subset, 30.0, 77));
        let measured = KneeFlexionL.is_measured_by(subset);
        assert!(run.is_all(KneeFlexionL, if measured { Source::Measured } else { Source::Inferred }));
        // Every one of these sensors moves in a squat, so each should halve the error of a constant guess.
        bars.below(
            format!("{subset}: knee"),
            run.error_deg(&[KneeFlexionL]),
            if measured { 2.5 } else { guess_deg / 2.0 },
        );
        bars.above(format!("{subset}: label"), run.share(SQUAT), 0.7);
        bars.above(format!("{subset}: within 2 sd"), run.within(2.0, &LIMBS), 0.8);
    }
    bars.assert();
}

#[test]
fn any_rate_from_25_to_200_hz_works() {
    let (taught, mut bars) = (runs(&FULL, worn(), 60.0), Bars::default());
    for rate_hz in [25.0, 200.0] {
        let runs = runs(&FULL, worn(), rate_hz);
        bars.above(format!("{rate_hz} Hz, labels"), labelled(&runs), labelled(&taught) - 0.05);
        bars.below(format!("{rate_hz} Hz, error"), error_deg(&runs, &LIMBS), 1.25 * error_deg(&taught, &LIMBS));
    }
    bars.assert();
}

#[test]
fn a_table_of_some_angles_teaches_those_alone() {
    let (runs, mut bars) = (runs(&model_knowing(&[KneeFlexionR, HipFlexionR]), worn(), 60.0), Bars::default());
    for (estimate, _) in runs.iter().flat_map(|run| &run.frames) {
        assert!(
            [NeckFlexion, ElbowFlexionL, AnkleDorsiflexionR]
                .iter()
                .all(|angle| estimate.angles[angle.index()].is_none())
        );
    }
    assert!(runs[0].is_all(KneeFlexionR, Source::Inferred));
    bars.above("labels", labelled(&runs), 0.85);
    bars.below("error", error_deg(&runs, &[KneeFlexionR, HipFlexionR]), 5.0);
    bars.above("within 2 sd", mean(runs.iter().map(|run| run.within(2.0, &[KneeFlexionR, HipFlexionR]))), 0.8);
    bars.assert();
}

#[test]
fn labels_alone_teach_activities_and_no_angle() {
    let (runs, mut bars) = (runs(&model_knowing(&[]), worn(), 60.0), Bars::default());
    for (estimate, _) in runs.iter().flat_map(|run| &run.frames) {
        assert!(estimate.angles.iter().flatten().all(|angle| angle.source == Source::Measured));
    }
    bars.above("labels", labelled(&runs), 0.85);
    bars.assert();
}

/// Squats have full motion, walks one angle and waves only their label.
fn mixed_runs() -> [Run; 3] {
    let mut takes = study(&TEACHERS);
    for take in takes.iter_mut().filter(|take| take.activity != SQUAT) {
        reduce(take, if take.activity == WALK { &[KneeFlexionR] } else { &[] });
    }
    runs(&model(&takes, Options::default()), worn(), 60.0)
}

#[test]
fn a_study_may_mix_motion_angles_and_labels() {
    let (runs, mut bars) = (mixed_runs(), Bars::default());
    bars.above("labels", labelled(&runs), 0.85);
    bars.below("squat", runs[0].error_deg(&LIMBS), 5.0);
    bars.below("walk, taught knee", runs[1].error_deg(&[KneeFlexionR]), 5.0);
    bars.below("wave, measured elbow", runs[2].error_deg(&[ElbowFlexionR]), 2.5);
    bars.assert();
}

#[test]
fn a_mixed_study_owns_up_to_what_an_activity_never_taught() {
    let (runs, mut bars) = (mixed_runs(), Bars::default());
    for (at, angle) in [(1, HipFlexionR), (1, ShoulderFlexionL), (2, ShoulderAbductionR), (2, ShoulderRotationR)] {
        bars.above(format!("{}, {angle} within 2 sd", TAUGHT[at]), runs[at].within(2.0, &[angle]), 0.8);
    }
    bars.assert();
}

#[test]
fn takes_with_many_sensors_train_a_model_for_few() {
    let few: Placements = [Placement::ForearmR, Placement::ShankL].into_iter().collect();
    let takes = study_wearing(&TEACHERS, Placement::ALL.into_iter().collect());
    let trained = model(&takes, Options { placements: Some(few), ..Options::default() });
    assert_eq!(trained.placements(), few);
    let (runs, mut bars) = (runs(&trained, few, 60.0), Bars::default());
    bars.above("labels", labelled(&runs), 0.85);
    bars.below("error", error_deg(&runs, &LIMBS), 6.0);
    bars.assert();
}
