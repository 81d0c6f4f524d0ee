//! From takes to a motion model.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use kinefold_models::{
    ActivityModel, Angle, Body, Channel, Cue, Method, MotionModel, Outputs, Placement, Placements, Truth,
};
use rayon::prelude::*;

use crate::columns::Columns;
use crate::correction::learn_correction;
use crate::examples::Examples;
use crate::manifolds::learn_manifold;
use crate::seating::learn_seating;
use crate::take::{activity_names, common_placements};
use crate::uncertainty::{Prediction, learn_uncertainty};
use crate::{Error, Result, Take, metric};

const MOST_ACTIVITIES: usize = 200;

/// What to train.
#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    /// The configuration of the engine.
    pub method: Method,
    /// The sensors to train for. By default, those worn in every take; with only motion, the published six.
    pub placements: Option<Placements>,
}

/// How far training has come.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    /// The steps that are finished.
    pub done: usize,
    /// All steps.
    pub total: usize,
}

/// A model, with what its maker should know about each activity.
#[derive(Debug, Clone)]
pub struct Trained {
    /// The model.
    pub model: MotionModel,
    /// One for each of its activities.
    pub summaries: Vec<Summary>,
}

/// How one activity was learned.
#[derive(Debug, Clone)]
pub struct Summary {
    /// The number of takes.
    pub takes: usize,
    /// The number of people.
    pub people: usize,
    /// Their total length.
    pub duration_s: f64,
    /// The manifold's dimensions.
    pub dimensions: usize,
    /// How many pieces the neighbour graph fell into before they were joined.
    pub pieces: usize,
    /// The mean error of the taught angles on held-out takes, given the activity and before refinement.
    pub held_out_error_deg: Option<f64>,
}

/// Learns every activity of `takes`, in the order in which they first appear.
pub fn train(takes: &[&Take], options: &Options, progress: &(dyn Fn(Progress) + Sync)) -> Result<Trained> {
    let worn = common_placements(takes.iter().map(|take| &*take.recording)).ok_or(Error::NoTakes)?;
    let placements: Placements =
        worn.iter().filter(|&placement| options.placements.is_none_or(|wanted| wanted.contains(placement))).collect();
    if placements.is_empty() {
        return Err(Error::NoCommonSensor);
    }
    let names = activity_names(takes.iter().copied());
    if names.len() > MOST_ACTIVITIES {
        return Err(Error::TooManyActivities { found: names.len(), most: MOST_ACTIVITIES });
    }
    let done = AtomicUsize::new(0);
    let advance = || progress(Progress { done: done.fetch_add(1, Ordering::Relaxed) + 1, total: 2 * names.len() + 2 });

    let seating = learn_seating(takes, placements)?;
    advance();
    let outputs = taught_outputs(takes);
    let mut channels = channels(takes, placements, options.method);
    let members = |name: &str| -> Vec<_> {
        takes.iter().copied().zip(&seating.of_takes).filter(|(take, _)| take.activity == name).collect()
    };
    let collected: Vec<_> = names
        .par_iter()
        .map(|name| Examples::collect(&members(name), &channels, &outputs).inspect(|_| advance()))
        .collect();
    let mut examples = collected.into_iter().collect::<Result<Vec<_>>>()?;
    metric::scale(&mut channels, &mut examples)?;
    let matches = examples.par_iter().map(|own| metric::matches(own, &channels)).collect::<Result<Vec<_>>>()?;
    metric::learn_noise(&mut channels, &matches);
    let misfits = metric::usual_misfits(&channels, &matches);

    let all_outputs =
        Columns::of(outputs.width(), examples.iter().flat_map(|own| (0..own.len()).map(|frame| own.outputs(frame))));
    let usual: Vec<f32> = (0..outputs.width()).map(|column| all_outputs.mean(column).unwrap_or(0.0)).collect();
    let (corrected, manifolds) = rayon::join(
        || if options.method == Method::Full { learn_correction(&examples, &channels, &outputs) } else { Ok(None) },
        || {
            examples
                .par_iter()
                .zip(&matches)
                .map(|(own, matches)| {
                    learn_manifold(own, matches, options.method, &channels, &outputs, &usual).inspect(|_| advance())
                })
                .collect::<Result<Vec<_>>>()
        },
    );
    let (manifolds, (correction, predictions)) = (manifolds?, corrected?.unzip());
    let predictions = predictions.unwrap_or_else(|| {
        let predicted = |found: metric::Match| Prediction { frame: found.frame, outputs: found.likely_outputs };
        matches.into_iter().map(|matches| matches.into_iter().map(predicted).collect()).collect()
    });
    let uncertainty = learn_uncertainty(&examples, &predictions, &outputs);
    advance();

    let (mut activities, mut summaries) = (Vec::new(), Vec::new());
    for (at, (manifold, misfit)) in manifolds.into_iter().zip(misfits).enumerate() {
        let own = members(names[at]);
        summaries.push(Summary {
            takes: own.len(),
            people: own.iter().map(|(take, _)| &take.person).collect::<BTreeSet<_>>().len(),
            duration_s: own.iter().map(|(take, _)| take.end_s - take.start_s).sum(),
            dimensions: manifold.dimensions,
            pieces: manifold.pieces,
            held_out_error_deg: mean_angle_error_deg(&examples[at], &predictions[at], &outputs),
        });
        let (error_rad, spread_rad) = (uncertainty.errors_rad[at].clone(), uncertainty.spreads_rad[at].clone());
        activities.push(ActivityModel { name: names[at].into(), nodes: manifold.nodes, misfit, error_rad, spread_rad });
    }
    let has_virtual_seats = takes.iter().all(|take| take.recording.simulated);
    let (method, seats) = (options.method, seating.usual);
    Ok(Trained {
        model: MotionModel { method, seats, has_virtual_seats, channels, outputs, activities, correction },
        summaries,
    })
}

/// The cues that every take can give.
fn channels(takes: &[&Take], placements: Placements, method: Method) -> Vec<Channel> {
    let mut channels = Vec::new();
    let has_poses = takes.iter().all(|take| matches!(take.recording.truth, Some(Truth::Motion(_))));
    for placement in placements.iter() {
        let has_force = |take: &&Take| {
            take.recording
                .samples
                .iter()
                .any(|sample| sample.placement == placement && sample.reading.force_m_s2.is_some())
        };
        let cues: &[Cue] = match method {
            Method::Paper => &[Cue::Tilt],
            Method::Full if takes.iter().all(has_force) => &[Cue::Turn, Cue::Force],
            Method::Full => &[Cue::Turn],
        };
        // The legs' stance tells much about the hips and knees; the same cue for the arms told nothing.
        let is_twinned =
            placement >= Placement::ThighL && placement.is_left() && placements.contains(placement.mirrored());
        let twin = (is_twinned && has_poses && method == Method::Full).then_some(&Cue::Twin);
        channels.extend(cues.iter().chain(twin).map(|&cue| Channel {
            placement,
            cue,
            scale: Vec::new(),
            noise: 1.0,
            tilt_error_rad: 0.0,
        }));
    }
    channels
}

fn taught_outputs(takes: &[&Take]) -> Outputs {
    let (mut bodies, mut angles): (Vec<&Body>, _) = (Vec::new(), BTreeSet::new());
    for truth in takes.iter().filter_map(|take| take.recording.truth.as_ref()) {
        match truth {
            Truth::Motion(motion) => bodies.push(&motion.body),
            Truth::Angles(table) => {
                angles.extend(Angle::ALL.into_iter().filter(|&angle| table.rows.iter().any(|row| row[angle].is_some())))
            }
        }
    }
    let count = bodies.len() as f64;
    let mean = |pick: fn(&Body) -> &[kinefold_models::Vector]| {
        std::array::from_fn(|at| bodies.iter().map(|body| pick(body)[at] / count).sum())
    };
    let body =
        (!bodies.is_empty()).then(|| Body { origin_m: mean(|body| &body.origin_m), tip_m: mean(|body| &body.tip_m) });
    Outputs { body, angles: angles.into_iter().collect() }
}

fn mean_angle_error_deg(examples: &Examples, predictions: &[Prediction], outputs: &Outputs) -> Option<f64> {
    let mut misses_rad = Vec::new();
    for predicted in predictions {
        let [from, to] = [&predicted.outputs, examples.outputs(predicted.frame)];
        match outputs.pose(from).zip(outputs.pose(to)).filter(|_| (from[0] + to[0]).is_finite()) {
            Some((from, to)) => misses_rad.extend(
                Angle::ALL.map(|angle| kinefold_models::rotation::wrap(angle.measure(&from).0 - angle.measure(&to).0)),
            ),
            None => misses_rad
                .extend(outputs.angle_part(from).iter().zip(outputs.angle_part(to)).map(|(a, b)| f64::from(a - b))),
        }
    }
    misses_rad.retain(|miss| miss.is_finite());
    (!misses_rad.is_empty())
        .then(|| misses_rad.iter().map(|miss| miss.abs().to_degrees()).sum::<f64>() / misses_rad.len() as f64)
}
