//! Fits the regression that corrects the manifold's pose, and finds its errors on held-out takes.

use std::collections::BTreeMap;

use kinefold_manifold::ridge;
use kinefold_models::{Channel, Correction, Head, Outputs, Segment};
use rayon::prelude::*;

use crate::Result;
use crate::columns::Columns;
use crate::examples::Examples;
use crate::manifolds::rows_to_points;
use crate::uncertainty::Prediction;

/// The frames that the regression keeps. This, and not the amount of training, sets the cost of tracking.
const CENTRES: usize = 1024;
/// The kernel's reach, against the spread of all readings.
const REACH: f32 = 1.5;
const NOISE: f32 = 0.006;
/// How much more a sensor counts for its own half of the body: the legs, or all above them.
const OWN_HALF: f32 = 8.0;

fn is_leg(segment: Segment) -> bool {
    segment >= Segment::ThighL
}

/// The regression and each activity's held-out predictions, unless no take has a pose.
pub(crate) fn learn_correction(
    activities: &[Examples],
    channels: &[Channel],
    outputs: &Outputs,
) -> Result<Option<(Correction, Vec<Vec<Prediction>>)>> {
    let centres = choose_centres(activities);
    if centres.is_empty() {
        return Ok(None);
    }
    let truth = |centre: usize| activities[centres[centre].0].outputs(centres[centre].1);

    // Outputs share a fit if they are in the same half of the body and the same takes gave them.
    let mut heads: BTreeMap<(bool, Vec<usize>), Vec<usize>> = BTreeMap::new();
    for output in 0..outputs.width() {
        let given: Vec<usize> = (0..centres.len()).filter(|&centre| truth(centre)[output].is_finite()).collect();
        if !given.is_empty() {
            heads.entry((is_leg(outputs.segment_of(output)), given)).or_default().push(output);
        }
    }
    let fit = |((for_legs, given), columns): (&(bool, Vec<usize>), &Vec<usize>)| -> Result<_> {
        let weight = |channel: &Channel| if is_leg(channel.placement.segment()) == *for_legs { OWN_HALF } else { 1.0 };
        let total = channels.iter().map(weight).sum::<f32>() * REACH.powi(2);
        let channel_weights: Vec<f32> = channels.iter().map(|channel| weight(channel) / total).collect();
        let stretch: Vec<f32> = channels
            .iter()
            .zip(&channel_weights)
            .flat_map(|(channel, weight)| vec![weight.sqrt(); channel.cue.width()])
            .collect();
        let own: Vec<(usize, usize)> = given.iter().map(|&centre| centres[centre]).collect();
        let inputs = rows_to_points(own.iter().map(|&(activity, frame)| {
            activities[activity]
                .readings
                .row(frame)
                .iter()
                .zip(&stretch)
                .map(|(value, stretch)| value * stretch)
                .collect()
        }))?;
        let all_means = Columns::of(outputs.width(), given.iter().map(|&centre| truth(centre))).means();
        let targets = rows_to_points(
            given
                .iter()
                .map(|&centre| columns.iter().map(|&column| truth(centre)[column] - all_means[column]).collect()),
        )?;
        let groups: Vec<usize> = own
            .iter()
            .map(|&(activity, frame)| activities[activity].groups[frame] * activities.len() + activity)
            .collect();
        let fitted = ridge(&inputs, &targets, &groups, NOISE, |a, b, squared| {
            Correction::kernel(squared, f32::from(own[a].0 == own[b].0))
        })?;

        let mut coefficients = vec![0.0; columns.len() * centres.len()];
        for (row, &centre) in fitted.coefficients.rows().zip(given) {
            row.iter()
                .enumerate()
                .for_each(|(at, &coefficient)| coefficients[at * centres.len() + centre] = coefficient);
        }
        let means = columns.iter().map(|&column| all_means[column]).collect();
        let head = Head {
            channel_weights,
            outputs: columns.iter().map(|&column| column as u16).collect(),
            means,
            coefficients,
        };
        Ok((head, fitted.held_out_errors))
    };
    let fitted = heads.par_iter().map(fit).collect::<Result<Vec<_>>>()?;

    let mut predicted: Vec<Vec<f32>> = (0..centres.len()).map(|centre| truth(centre).to_vec()).collect();
    for (((_, given), columns), (_, errors)) in heads.iter().zip(&fitted) {
        for (&centre, errors) in given.iter().zip(errors.rows()) {
            columns.iter().zip(errors).for_each(|(&column, error)| predicted[centre][column] -= error);
        }
    }
    let mut predictions: Vec<Vec<Prediction>> = activities.iter().map(|_| Vec::new()).collect();
    for (&(activity, frame), outputs) in centres.iter().zip(predicted) {
        predictions[activity].push(Prediction { frame, outputs });
    }
    let correction = Correction {
        centres: centres
            .iter()
            .flat_map(|&(activity, frame)| activities[activity].readings.row(frame))
            .copied()
            .collect(),
        activities: centres.iter().map(|&(activity, _)| activity as u16).collect(),
        heads: fitted.into_iter().map(|(head, _)| head).collect(),
    };
    Ok(Some((correction, predictions)))
}

/// Frames with a pose, as (activity, frame), evenly spaced by how much the readings change and not by time.
fn choose_centres(activities: &[Examples]) -> Vec<(usize, usize)> {
    let movements = |examples: &Examples| {
        let mut movements = vec![0.0; examples.len()];
        for take in &examples.takes {
            for frame in take.clone().filter(|&frame| examples.outputs(frame).iter().any(|value| value.is_finite())) {
                let pair = [frame.saturating_sub(1).max(take.start), (frame + 1).min(take.end - 1)]
                    .map(|frame| examples.readings.row(frame));
                movements[frame] = pair[0].iter().zip(pair[1]).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt() + 0.01;
            }
        }
        movements
    };
    let movements: Vec<Vec<f32>> = activities.iter().map(movements).collect();
    let total: f32 = movements.iter().flatten().sum();
    let mut centres = Vec::new();
    for (activity, movements) in movements.iter().enumerate() {
        let own: f32 = movements.iter().sum();
        let per_movement = (CENTRES as f32 * own / total).floor().max(1.0) / own;
        let mut due = 0.5;
        for (frame, movement) in movements.iter().enumerate().filter(|(_, movement)| **movement > 0.0) {
            due += movement * per_movement;
            if due >= 1.0 {
                centres.push((activity, frame));
                due -= 1.0;
            }
        }
    }
    centres
}
