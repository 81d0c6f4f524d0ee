//! Movement that was not taught is `unknown`, and stillness is `rest`.

use kinefold_models::Angle::{self, *};
use kinefold_trainer::Options;

use crate::people::*;
use crate::run::{Bars, Run};

#[test]
fn untaught_movement_is_unknown() {
    let mut bars = Bars::default();
    for activity in UNTAUGHT {
        bars.above(activity, Run::of(&FULL, &bout(7, activity)).during(1.0..5.0).share("unknown"), 0.6);
    }
    bars.assert();
}

fn follows_untaught_movement(angles: &[Angle]) {
    let mut bars = Bars::default();
    for activity in UNTAUGHT {
        let run = Run::of(&FULL, &bout(7, activity));
        for &angle in angles {
            bars.below(format!("{activity}, {angle}"), run.error_deg(&[angle]), 2.5);
        }
    }
    bars.assert();
}

#[test]
fn a_worn_leg_follows_untaught_movement() {
    follows_untaught_movement(&[KneeFlexionL, HipFlexionL]);
}

#[test]
fn a_worn_arm_follows_untaught_movement() {
    follows_untaught_movement(&[ElbowFlexionR]);
}

#[test]
fn two_still_seconds_are_rest() {
    let moving = bout(7, SQUAT);
    let stop_s = moving.duration_s();
    let run = Run::of(&FULL, &then_still(moving, 5.0));
    assert_eq!(run.during(0.0..stop_s + 1.5).share("rest"), 0.0);
    assert_eq!(run.during(stop_s + 2.5..f64::MAX).share("rest"), 1.0);
}

#[test]
fn a_taught_hold_is_not_rest() {
    let mut takes = study(&TEACHERS[..2]);
    takes.extend(TEACHERS.map(|person| take(person, "stork", stork(person, 5.0), worn())));
    let (taught, held) = (model(&takes, Options::default()), stork(2, 6.0));
    let mut bars = Bars::default();
    bars.above("taught", Run::of(&taught, &held).during(3.0..6.0).share("stork"), 0.95);
    bars.above("untaught", Run::of(&FULL, &held).during(3.0..6.0).share("rest"), 0.95);
    bars.above("standing", Run::of(&taught, &then_still(bout(7, SQUAT), 6.0)).during(9.0..20.0).share("rest"), 0.95);
    bars.assert();
}
