//! How differences between readings are weighed.
//!
//! A difference matters as far as it exceeds what separates two takes of the same movement. So each frame is matched
//! with its likes in takes that are held out from it, and what remains is the observation noise.

use std::ops::Range;

use kinefold_manifold::{Points, nearest};
use kinefold_models::{Channel, Cue};
use kinefold_tracker::Sense;

use crate::Result;
use crate::columns::Columns;
use crate::examples::Examples;

/// A cue that varies less than this is noise, and is not blown up to match the others.
const LEAST_SPREAD: f32 = 0.15;
/// The least noise, against a channel's whole spread of 1: what a slightly moved strap does to identical takes.
const LEAST_NOISE: f32 = 0.02;
const LIKES: usize = 3;
const FOLDS: usize = 6;

/// Sets each channel's scale, and applies it to the examples.
pub(crate) fn scale(channels: &mut [Channel], activities: &mut [Examples]) -> Result<()> {
    let spans = Channel::spans(channels);
    let width = spans.last().map_or(0, |span| span.end);
    let columns = Columns::of(width, activities.iter().flat_map(|examples| examples.readings.rows()));
    for (channel, span) in channels.iter_mut().zip(spans) {
        let parts = Sense::parts(channel.cue);
        let importance = parts.iter().map(|(_, importance)| importance.powi(2)).sum::<f32>().sqrt();
        for &(length, own) in parts {
            let start = span.start + channel.scale.len();
            let spread = (start..start + length).map(|column| columns.variance(column)).sum::<f32>().sqrt();
            channel.scale.extend(std::iter::repeat_n(own / importance / spread.max(LEAST_SPREAD), length));
        }
    }
    let scales = channels.iter().flat_map(|channel| &channel.scale);
    for examples in activities {
        let scaled =
            examples.readings.as_slice().iter().zip(scales.clone().cycle()).map(|(value, scale)| value * scale);
        examples.readings = Points::new(width, scaled.collect())?;
    }
    Ok(())
}

/// A frame beside the mean of its likes in held-out takes.
pub(crate) struct Match {
    pub frame: usize,
    /// The nearest of them.
    pub like: usize,
    pub reading_errors: Vec<f32>,
    pub likely_outputs: Vec<f32>,
}

/// Matches an activity's frames by the cues that the filter weighs.
pub(crate) fn matches(examples: &Examples, channels: &[Channel]) -> Result<Vec<Match>> {
    let guiding: Vec<f32> =
        channels.iter().flat_map(|channel| vec![f32::from(channel.cue.guides_filter()); channel.cue.width()]).collect();
    let masked = examples.readings.as_slice().iter().zip(guiding.iter().cycle()).map(|(value, mask)| value * mask);
    let masked = Points::new(guiding.len(), masked.collect())?;
    let mut groups = examples.groups.clone();
    groups.sort_unstable();
    groups.dedup();
    let fold = |frame: usize| groups.partition_point(|&group| group < examples.groups[frame]) % FOLDS;
    let mut matches = Vec::new();
    for held_out in 0..FOLDS.min(groups.len()) {
        let (own, others): (Vec<usize>, Vec<usize>) = (0..examples.len()).partition(|&frame| fold(frame) == held_out);
        if others.is_empty() {
            continue;
        }
        let [reference, queries] = [&others, &own].map(|frames| masked.select(frames.iter().copied()));
        let found = nearest(&reference, &queries, LIKES.min(others.len()));
        for (query, &frame) in own.iter().enumerate() {
            let likes = || found.indices(query).iter().map(|&at| others[at]);
            let readings = Columns::of(reference.dims(), likes().map(|like| examples.readings.row(like)));
            let outputs = Columns::of(examples.outputs(frame).len(), likes().map(|like| examples.outputs(like)));
            let errors = examples.readings.row(frame).iter().zip(readings.means()).map(|(own, likely)| own - likely);
            matches.push(Match {
                frame,
                like: likes().next().unwrap_or(frame),
                reading_errors: errors.collect(),
                likely_outputs: outputs.means(),
            });
        }
    }
    Ok(matches)
}

/// Sets each channel's noise and usual error of tilt from the matches of all activities.
pub(crate) fn learn_noise(channels: &mut [Channel], matches: &[Vec<Match>]) {
    let spans = Channel::spans(channels);
    let width = spans.last().map_or(0, |span| span.end);
    let errors = Columns::of(width, matches.iter().flatten().map(|found| &found.reading_errors));
    for (channel, span) in channels.iter_mut().zip(spans) {
        let squares = span.filter_map(|column| errors.mean_square(column));
        channel.noise = squares.clone().sum::<f32>() + LEAST_NOISE;
        if channel.cue == Cue::Turn {
            channel.tilt_error_rad = squares.take(3).sum::<f32>().sqrt() / channel.scale[0];
        }
    }
}

/// Each activity's usual misfit in each channel. One with few matches borrows from the others.
pub(crate) fn usual_misfits(channels: &[Channel], matches: &[Vec<Match>]) -> Vec<Vec<f32>> {
    let spans = Channel::spans(channels);
    let misfits = |found: &Match| -> Vec<f32> {
        let squares =
            |span: &Range<usize>| found.reading_errors[span.clone()].iter().map(|error| error * error).sum::<f32>();
        spans.iter().zip(channels).map(|(span, channel)| (squares(span) / channel.noise).ln_1p()).collect()
    };
    let rows: Vec<Vec<_>> = matches.iter().map(|matches| matches.iter().map(misfits).collect()).collect();
    let pooled = Columns::of(spans.len(), rows.iter().flatten());
    let usual = |rows: &Vec<Vec<f32>>| {
        let own = Columns::of(spans.len(), rows);
        (0..spans.len()).map(|channel| own.borrowing(&pooled, channel, Columns::mean).unwrap_or(2f32.ln())).collect()
    };
    rows.iter().map(usual).collect()
}
