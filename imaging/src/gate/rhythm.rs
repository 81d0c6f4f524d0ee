//! Whether the frames come back to what they were, and how often.

use rayon::prelude::*;

use super::signal::{Track, smoothed, trend};
use crate::statistics::{correlation, quantile};

/// A breath later, the squared distance between frames has fallen from its peak by at least this share.
const LEAST_RETURN: f32 = 0.15;
/// A wandering probe comes back by chance too, by less than this over the root of the number of periods recorded.
const CHANCE_RETURN: f32 = 0.8;
/// The least fall for a single breath, which chance imitates more easily.
const LEAST_SINGLE_RETURN: f32 = 0.45;
/// Anything faster is taken for the heart.
const MOST_BREATHS_A_MINUTE: f64 = 50.0;
/// A breath swings by at least this share of the signal's usual range.
const LEAST_SWING: f32 = 0.25;

/// What was found in a sequence.
#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    /// Repeated breathing.
    Breaths {
        /// The mean length of a breath, in frames.
        period: f64,
        /// The frame of each breath's peak.
        peaks: Vec<usize>,
    },
    /// One excursion and its return, which gives no rate.
    OneBreath,
    /// Only a rhythm that is too fast for breathing.
    Pulse {
        /// Its rate.
        per_minute: f64,
    },
    /// The frames do not come back to what they were.
    Nothing,
}

pub(super) struct Rhythm {
    /// So far without peaks, and with a rough period.
    pub finding: Finding,
    /// The track without any pulse.
    pub track: Track,
}

impl Rhythm {
    pub fn of(track: &Track, rate_hz: Option<f64>) -> Self {
        let per_minute = |period: usize| rate_hz.map_or(0.0, |rate_hz| 60.0 * rate_hz / period as f64);
        let least = |lag: usize| LEAST_RETURN.max(CHANCE_RETURN * (lag as f32 / track.ncols() as f32).sqrt());
        let repeats = |track: &Track| first_return(&(track - trend(track)), track.ncols() / 2, least);
        let breaths = |period: usize| Finding::Breaths { period: period as f64, peaks: Vec::new() };
        let finding = match repeats(track) {
            Some(beat) if per_minute(beat) > MOST_BREATHS_A_MINUTE => {
                let calm = smoothed(track, 0.5 * beat as f64);
                // What the blur leaves of a pulse alone is tiny, and still regular.
                let remains = super::signal::spread(&calm) > 0.2 * super::signal::spread(track);
                match repeats(&calm).filter(|&period| remains && per_minute(period) <= MOST_BREATHS_A_MINUTE) {
                    Some(period) => return Self { finding: breaths(period), track: calm },
                    None => Finding::Pulse { per_minute: per_minute(beat) },
                }
            }
            Some(period) => breaths(period),
            None => match first_return(track, track.ncols() * 4 / 5, |_| LEAST_SINGLE_RETURN) {
                Some(period) if per_minute(period) > MOST_BREATHS_A_MINUTE => {
                    Finding::Pulse { per_minute: per_minute(period) }
                }
                Some(_) => Finding::OneBreath,
                None => Finding::Nothing,
            },
        };
        Self { finding, track: track.clone() }
    }
}

/// The first lag, up to `longest`, at which the frames are clearly more alike again. Drift only ever moves them apart,
/// and noise keeps them equally far at every lag.
fn first_return(track: &Track, longest: usize, least: impl Fn(usize) -> f32) -> Option<usize> {
    let (values, dims) = (track.as_slice(), track.nrows());
    let distance = |lag: usize| {
        // The mean distance is squared, and not the other way round, or one deep breath would drown the others.
        let pairs = values[lag * dims..].chunks_exact(dims).zip(values.chunks_exact(dims));
        let apart = |(a, b): (&[f32], &[f32])| a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt();
        (pairs.map(apart).map(f64::from).sum::<f64>() / (track.ncols() - lag) as f64).powi(2)
    };
    let distances: Vec<f64> = (0..=longest).into_par_iter().map(distance).collect();
    let mut peak = f64::MIN_POSITIVE;
    let fall = |&distance: &f64| {
        peak = peak.max(distance);
        ((peak - distance) / peak.max(1e-30)) as f32
    };
    let falls: Vec<f32> = distances.iter().map(fall).collect();
    let deepest = falls.iter().copied().fold(0.0, f32::max);
    // Whole multiples of the period fall as far, or by chance a little farther.
    let start = (0..falls.len()).find(|&lag| falls[lag] >= least(lag).max(0.5 * deepest))?;
    let dip = (start..falls.len()).take_while(|&lag| falls[lag] >= 0.7 * falls[start] && lag <= start * 3 / 2);
    dip.max_by(|&a, &b| falls[a].total_cmp(&falls[b]))
}

impl Finding {
    /// Whether the frames can be given stages.
    pub fn is_breathing(&self) -> bool {
        matches!(self, Self::Breaths { .. } | Self::OneBreath)
    }

    /// Checks that the signal is no noise, and counts its breaths.
    pub(super) fn confirmed(self, signal: &[f32]) -> Self {
        let recalls = |lag: usize| correlation(&signal[lag..], &signal[..signal.len() - lag]);
        // Noise recalls itself by about one over the root of its length.
        let beyond_chance = |lag: usize| recalls(lag) > (4.0 / (signal.len() as f32).sqrt()).clamp(0.3, 0.8);
        match self {
            Self::Breaths { period, .. } if beyond_chance(1) || beyond_chance(period as usize) => {
                let calm = smoothed(&Track::from_column_slice(1, signal.len(), signal), period / 20.0);
                match peaks(calm.as_slice()) {
                    peaks if peaks.len() < 2 => Self::OneBreath,
                    peaks => Self::Breaths {
                        period: (peaks[peaks.len() - 1] - peaks[0]) as f64 / (peaks.len() - 1) as f64,
                        peaks,
                    },
                }
            }
            Self::OneBreath if beyond_chance(1) => self,
            Self::Pulse { .. } => self,
            _ => Self::Nothing,
        }
    }
}

/// The highest frame between each rise and the fall after it.
fn peaks(signal: &[f32]) -> Vec<usize> {
    let swing = LEAST_SWING * (quantile(signal, 0.9) - quantile(signal, 0.1));
    let (mut peaks, mut extreme, mut is_rising) = (Vec::new(), 0, false);
    for (frame, &value) in signal.iter().enumerate() {
        let onward = if is_rising { value - signal[extreme] } else { signal[extreme] - value };
        if onward < -swing {
            peaks.extend(is_rising.then_some(extreme));
            (extreme, is_rising) = (frame, !is_rising);
        } else if onward > 0.0 {
            extreme = frame;
        }
    }
    peaks
}
