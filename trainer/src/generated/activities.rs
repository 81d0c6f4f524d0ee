//! What each activity looks like. The numbers after a spread choose a signal of the drift; 10 and up are free for
//! an activity's own use.

use std::f64::consts::TAU;

use kinefold_models::Angle::{self, *};
use kinefold_models::{Body, Segment, Vector};

use super::figure::{Figure, Foot};
use super::timing::{Moment, ease};
use super::walking::walking;

pub(super) struct Script {
    pub name: &'static str,
    pub period_s: f64,
    /// The time taken to get from standing into the activity and back; zero if its cycle starts from standing.
    pub lead_s: f64,
    pub fewest_cycles: f64,
    /// The figure at a moment, given how the person would be standing.
    pub figure: fn(&Moment, Figure) -> Figure,
}

const fn script(name: &'static str, period_s: f64, lead_s: f64, figure: fn(&Moment, Figure) -> Figure) -> Script {
    Script { name, period_s, lead_s, fewest_cycles: 1.0, figure }
}

/// In the order of a performance.
pub(super) const ACTIVITIES: [Script; 11] = [
    script("knee_bends", 2.6, 0.0, knee_bends),
    Script { fewest_cycles: 3.0, ..script("walking", 1.12, 0.0, walking) },
    script("waving", 0.62, 0.8, waving),
    script("jumping_jack", 1.15, 0.35, jumping_jack),
    script("picking_up", 3.2, 0.0, picking_up),
    script("clapping", 0.48, 0.6, clapping),
    script("sit_to_stand", 4.6, 0.0, sit_to_stand),
    script("arms_up", 3.0, 0.0, arms_up),
    script("golfing", 3.6, 0.8, golfing),
    script("scratching_head", 0.36, 0.9, scratching_head),
    script("binding_laces", 1.1, 1.4, binding_laces),
];

/// Standing at ease, swaying a little.
pub(super) fn standing(now: &Moment) -> Figure {
    let foot = |side: f64| Foot { place_m: Vector::y() * side * 0.12, pitch_deg: 0.0 };
    let weight_m = Vector::new(now.about(0.035, 0.008, 3), now.about(0.0, 0.008, 4), 0.0);
    Figure { degrees: [0.0; Angle::COUNT], turn_deg: 0.0, weight_m, seated: 0.0, feet: [foot(1.0), foot(-1.0)] }
        .set(&[
            (PelvisTilt, now.about(3.0, 2.0, 5)),
            (TrunkFlexion, now.about(-1.0, 2.5, 6)),
            (NeckFlexion, now.about(2.0, 5.0, 7)),
            (NeckRotation, now.about(0.0, 8.0, 8)),
            (ShoulderFlexionL, now.about(0.0, 3.0, 7)),
            (ShoulderFlexionR, now.about(0.0, 3.0, 8)),
            (ElbowFlexionL, now.about(14.0, 5.0, 9)),
            (ElbowFlexionR, now.about(14.0, 5.0, 6)),
        ])
        .set_both(&[
            (KneeFlexionL, 3.0),
            (ShoulderAbductionL, now.about(9.0, 2.0, 9)),
            (ShoulderRotationL, 8.0),
            (ForearmPronationL, now.about(85.0, 8.0, 5)),
            (WristFlexionL, 5.0),
        ])
}

/// Bends at the knees, hips and back; `lift_deg` tips the head back to keep looking ahead.
fn bent(stand: Figure, knee_deg: f64, pelvis_deg: f64, trunk_deg: f64, lift_deg: f64) -> Figure {
    stand.set_both(&[
        (KneeFlexionL, knee_deg),
        (PelvisTilt, pelvis_deg),
        (TrunkFlexion, trunk_deg),
        (NeckFlexion, -lift_deg),
    ])
}

fn knee_bends(now: &Moment, stand: Figure) -> Figure {
    let down = bent(stand, now.about(98.0, 16.0, 10), now.about(27.0, 5.0, 11), 10.0, 20.0).set_both(&[
        (ShoulderFlexionL, now.about(108.0, 14.0, 12)),
        (ElbowFlexionL, now.about(12.0, 6.0, 13)),
        (ShoulderRotationL, 35.0),
        (ForearmPronationL, 130.0),
    ]);
    stand.toward(&down, now.keyed(&[(0.02, 0.0), (0.5, 1.0), (0.98, 0.0)]))
}

fn waving(now: &Moment, stand: Figure) -> Figure {
    let sweep = (2.0 * now.swell() - 1.0) * now.about(1.0, 0.3, 10);
    stand.set(&[
        (TrunkBend, -3.0),
        (ShoulderFlexionR, now.about(38.0, 10.0, 11)),
        (ShoulderAbductionR, now.about(66.0, 12.0, 12) + 4.0 * sweep),
        (ShoulderRotationR, -58.0 - 8.0 * sweep),
        (ElbowFlexionR, now.about(88.0, 10.0, 13) + 22.0 * sweep),
        (ForearmPronationR, 105.0),
        (WristFlexionR, -10.0),
        (WristDeviationR, -12.0 * sweep),
    ])
}

fn jumping_jack(now: &Moment, stand: Figure) -> Figure {
    // Zero at the bottom of each landing, one at the top of each hop.
    let height = (TAU * now.phase).sin().powi(2);
    let apart = now.keyed(&[(0.125, 0.0), (0.375, 1.0), (0.625, 1.0), (0.875, 0.0)]);
    let overhead = stand.set_both(&[
        (ShoulderFlexionL, 22.0),
        (ShoulderAbductionL, now.about(148.0, 10.0, 10)),
        (ShoulderRotationL, -70.0),
        (ElbowFlexionL, now.about(32.0, 12.0, 11)),
    ]);
    let crouch = 1.0 - ease(height);
    let mut figure = bent(
        stand.toward(&overhead, now.swell()),
        8.0 + now.about(32.0, 6.0, 12) * crouch,
        4.0 + 5.0 * crouch,
        0.0,
        3.0,
    );
    for (foot, side) in figure.feet.iter_mut().zip([1.0, -1.0]) {
        foot.place_m.y += side * apart * (0.23 + 0.04 * now.drift.habit(13));
        foot.place_m.z = 0.035 * ease(2.0 * height - 1.0);
        foot.pitch_deg = 22.0 * height;
    }
    figure
}

fn picking_up(now: &Moment, stand: Figure) -> Figure {
    let down = bent(stand, now.about(78.0, 12.0, 10), now.about(56.0, 4.0, 11), 42.0, 25.0).set(&[
        (TrunkRotation, 16.0),
        (ShoulderFlexionR, now.about(108.0, 8.0, 12)),
        (ShoulderAbductionR, 20.0),
        (ElbowFlexionR, 8.0),
        (ShoulderFlexionL, now.about(18.0, 12.0, 13)),
        (ShoulderAbductionL, 28.0),
        (ElbowFlexionL, 50.0),
    ]);
    let figure = stand.toward(&down, now.keyed(&[(0.02, 0.0), (0.42, 1.0), (0.48, 1.0), (0.9, 0.0)]));
    // The hand comes up holding something.
    let holding = figure.set(&[(ElbowFlexionR, 75.0)]);
    figure.toward(&holding, now.keyed(&[(0.5, 0.0), (0.76, 1.0), (1.0, 0.0)]))
}

fn clapping(now: &Moment, stand: Figure) -> Figure {
    let apart_m = 0.03 + now.about(0.13, 0.04, 10) * (1.0 - now.swell());
    let wrist_m = |side: f64| Vector::new(now.about(0.29, 0.03, 11), side * apart_m, now.about(0.04, 0.05, 12));
    let figure =
        [1.0, -1.0].into_iter().fold(stand, |figure, side| figure.reach(side, wrist_m(side), [-0.2, 0.45, -1.0]));
    figure.set_both(&[(ForearmPronationL, 72.0), (WristFlexionL, -10.0 - 26.0 * now.swell())])
}

fn sit_to_stand(now: &Moment, stand: Figure) -> Figure {
    let low = now.keyed(&[(0.02, 0.0), (0.32, 1.0), (0.68, 1.0), (0.96, 0.0)]);
    let lean = now.keyed(&[(0.0, 0.0), (0.22, 1.0), (0.46, 0.0), (0.52, 0.0), (0.73, 1.0), (1.0, 0.0)]);
    let mut sitting = bent(stand, 100.0 + 4.0 * now.drift.habit(10), -4.0, 9.0, 3.0).set_both(&[
        (ShoulderFlexionL, 14.0),
        (ShoulderRotationL, 17.0),
        (ElbowFlexionL, now.about(60.0, 3.0, 11)),
        (ForearmPronationL, 155.0),
    ]);
    sitting.seated = 1.0;
    let mut figure = stand.toward(&sitting, low);
    figure.seated = low * low;
    let reach_deg = now.about(56.0, 8.0, 12);
    let leaning = [(PelvisTilt, now.about(31.0, 4.0, 13)), (TrunkFlexion, 13.0), (NeckFlexion, -18.0)];
    for (angle, degrees) in leaning.into_iter().chain([(ShoulderFlexionL, reach_deg), (ShoulderFlexionR, reach_deg)]) {
        figure.degrees[angle.index()] += degrees * lean;
    }
    figure
}

fn arms_up(now: &Moment, stand: Figure) -> Figure {
    let (elevation_deg, outward_rad) = (now.about(156.0, 10.0, 10), now.about(0.3, 0.15, 11));
    let up = stand.set_both(&[
        (TrunkFlexion, -9.0),
        (NeckFlexion, -8.0),
        (ShoulderFlexionL, elevation_deg * outward_rad.cos()),
        (ShoulderAbductionL, elevation_deg * outward_rad.sin()),
        (ElbowFlexionL, now.about(10.0, 6.0, 12)),
    ]);
    stand.toward(&up, now.keyed(&[(0.02, 0.0), (0.44, 1.0), (0.54, 1.0), (0.98, 0.0)]))
}

fn golfing(now: &Moment, stand: Figure) -> Figure {
    // -1 at the top of the backswing, 0 at the ball and 1 at the finish.
    let swing =
        now.keyed(&[(0.06, 0.0), (0.36, -1.0), (0.56, 1.0), (0.68, 1.0), (1.0, 0.0)]) * now.about(0.92, 0.1, 10);
    let finish = ease(swing);
    let pelvis_deg = now.about(25.0, 4.0, 11) - 14.0 * finish;
    let mut figure = bent(stand, 24.0 - 10.0 * finish, pelvis_deg, 13.0 - 12.0 * swing * swing, -12.0).set_both(&[
        (TrunkRotation, 46.0 * swing),
        (TrunkBend, 12.0 * swing),
        (NeckRotation, -55.0 * swing + 60.0 * finish),
        (WristDeviationL, -15.0 * swing * swing),
        (WristFlexionL, -22.0),
    ]);
    figure.turn_deg = 32.0 * swing + 14.0 * finish;
    figure.weight_m.y += 0.03 * swing + 0.04 * finish;
    figure.feet[1].pitch_deg = 32.0 * finish;
    let hands_m =
        Vector::new(0.35 + 0.05 * swing * swing, 0.08 * swing, -0.17 + now.about(0.5, 0.04, 12) * swing * swing);
    [1.0, -1.0]
        .into_iter()
        .fold(figure, |figure, side| figure.reach(side, hands_m + Vector::y() * side * 0.03, [-0.1, 0.5, -1.0]))
}

fn scratching_head(now: &Moment, stand: Figure) -> Figure {
    let rub_m = now.about(0.035, 0.012, 10) * (now.swell() - 0.5);
    let wrist_m = Vector::new(now.about(0.03, 0.03, 11) + rub_m, -0.175, now.about(0.44, 0.02, 12) + rub_m);
    stand.reach(-1.0, wrist_m, [now.about(0.6, 0.3, 13), 1.0, -0.3]).set(&[
        (NeckFlexion, 10.0),
        (NeckBend, 7.0),
        (ForearmPronationR, 30.0),
        (WristFlexionR, 22.0 + 14.0 * now.swell()),
    ])
}

fn binding_laces(now: &Moment, stand: Figure) -> Figure {
    let mut figure = bent(stand, now.about(66.0, 6.0, 10), now.about(63.0, 2.0, 11), 52.0, 5.0)
        .set_both(&[(ForearmPronationL, 110.0), (WristFlexionL, 25.0 + 15.0 * now.swell())]);
    figure.turn_deg = 10.0;
    figure.weight_m += Vector::new(0.01, 0.02, 0.0);
    let body = Body::typical();
    let (pose, pelvis_m) = figure.solve(&body);
    let chest_m = pelvis_m + pose.origins_m(&body)[Segment::Chest.index()];
    // The hands circle each other over the left shoe and pull apart.
    let (circle, pull_m) = ((TAU * now.phase).sin() * now.swell(), now.about(0.05, 0.03, 12) * now.swell());
    [1.0, -1.0].into_iter().fold(figure, |figure, side| {
        let above_shoe_m =
            Vector::new(0.2 + 0.025 * side * circle, side * (0.06 + pull_m), 0.21 + 0.02 * side * circle);
        let wrist_m = pose[Segment::Chest].inverse() * (stand.feet[0].place_m + above_shoe_m - chest_m);
        figure.reach(side, wrist_m, [0.0, 1.0, -0.5])
    })
}
