//! One breathing signal from a probe that sees another plane in every frame.

use kinefold_manifold::Points;
use rayon::prelude::*;

use super::Wobbler;
use super::rhythm::{Finding, Rhythm};
use super::signal::{Track, components, embed, spread};
use super::spline::robust_spline;
use crate::Result;
use crate::input::Sequence;
use crate::statistics::{correlation, standardised};

const LEAST_SWEEPS: usize = 8;
const ALIGNMENTS: usize = 8;
/// The spline halves waves of this share of a breath.
const SMOOTHING_BREATHS: f64 = 0.15;
/// Neighbouring angles of a breathing body agree at least this well; those of noise do not.
const LEAST_AGREEMENT: f32 = 0.4;

pub(super) struct Sweeps {
    pub wobbler: Wobbler,
    /// Each frame's angle, counted from 0.
    pub angles: Vec<usize>,
    /// Each frame's value in its own angle's signal, after that was aligned with the others.
    pub aligned: Vec<f32>,
    /// How the probe was found to move, as the report says it.
    pub order: &'static str,
}

impl Sweeps {
    /// The sweeps, the signal that they share, of either sign, and what it shows.
    pub fn follow(
        sequence: &Sequence,
        points: &Points,
        wobbler: Wobbler,
        rate_hz: Option<f64>,
    ) -> Result<(Self, Vec<f32>, Finding)> {
        let (count, width) = (points.len(), wobbler.angles);
        if count / width < LEAST_SWEEPS {
            let problem = format!("its {count} frames are under {LEAST_SWEEPS} sweeps of {width} angles");
            return Err(sequence.error(format!("{problem}; check --angles, or record for longer")));
        }
        let (order, angles, misfit) = order(points, width);
        if [width - 1, width + 1, width / 2]
            .into_iter()
            .any(|other| other > 1 && self::order(points, other).2 < 0.9 * misfit)
        {
            return Err(sequence.error(format!("its frames do not repeat in sweeps of {width} angles; check --angles")));
        }
        let groups = groups(&angles, width);
        let own = |frames: &Vec<usize>| {
            let track = components(&points.select(frames.iter().copied()))?.0;
            if spread(&track) > 0.0 { embed(&track) } else { Ok(vec![0.0; frames.len()]) }
        };
        let mut aligned = vec![0.0; count];
        let signals: Vec<Vec<f32>> = groups.par_iter().map(own).collect::<Result<_>>()?;
        for (frames, signal) in groups.iter().zip(signed(&groups, signals)) {
            frames.iter().zip(signal).for_each(|(&frame, value)| aligned[frame] = value);
        }

        let agrees = correlation(&aligned[1..], &aligned[..count - 1]) > LEAST_AGREEMENT;
        let finding = if agrees {
            Rhythm::of(&Track::from_column_slice(1, count, &aligned), rate_hz).finding
        } else {
            Finding::Nothing
        };
        let period = if let Finding::Breaths { period, .. } = finding { period } else { count as f64 };
        let signal = align(&groups, &mut aligned, (SMOOTHING_BREATHS * period).max(5.0));
        Ok((Self { wobbler, angles, aligned, order }, signal, finding))
    }
}

/// The way of sweeping under which frames of one angle are most alike, each frame's angle, and their squared
/// distances from their angles' means.
fn order(points: &Points, width: usize) -> (&'static str, Vec<usize>, f64) {
    let (out, back) = (0..width, (0..width).rev());
    let cycles: [(_, Vec<usize>); 3] = [
        ("one way", out.clone().collect()),
        ("to and fro, with two frames at each turn", out.clone().chain(back.clone()).collect()),
        ("to and fro, with one frame at each turn", out.chain(back.skip(1).take(width - 2)).collect()),
    ];
    let tried = cycles.map(|(name, cycle)| {
        let angles: Vec<usize> = cycle.into_iter().cycle().take(points.len()).collect();
        let scatter = |frames: &Vec<usize>| {
            let (mut sum, mut squares) = (vec![0.0; points.dims()], 0.0);
            for row in frames.iter().map(|&frame| points.row(frame)) {
                sum.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
                squares += row.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>();
            }
            squares - sum.iter().map(|sum| sum * sum).sum::<f64>() / frames.len() as f64
        };
        let misfit = groups(&angles, width).par_iter().map(scatter).collect::<Vec<_>>().iter().sum::<f64>();
        (name, angles, misfit)
    });
    let [first, others @ ..] = tried;
    others.into_iter().fold(first, |best, other| if other.2 < best.2 { other } else { best })
}

/// The frames of each angle.
pub(super) fn groups(angles: &[usize], width: usize) -> Vec<Vec<usize>> {
    let mut groups = vec![Vec::new(); width];
    angles.iter().enumerate().for_each(|(frame, &angle)| groups[angle].push(frame));
    groups
}

/// Gives each angle's signal the sign of the angles just before it, which were seen at nearly the same times. Several
/// have a say, so that one bad angle does not break the chain.
fn signed(groups: &[Vec<usize>], mut signals: Vec<Vec<f32>>) -> Vec<Vec<f32>> {
    for angle in 1..groups.len() {
        let mut agreement = 0.0;
        for gap in 1..=angle.min(3) {
            let (frames, earlier) = (&groups[angle - gap], &signals[angle - gap]);
            let nearest =
                |frame: usize| earlier[frames.partition_point(|&other| other + gap < frame).min(frames.len() - 1)];
            let beside: Vec<f32> = groups[angle].iter().map(|&frame| nearest(frame)).collect();
            agreement += correlation(&signals[angle], &beside) / gap as f32;
        }
        signals[angle].iter_mut().for_each(|value| *value *= agreement.signum());
    }
    signals
}

/// Fits the spline, and each angle's scale and offset to it, in turn. Returns the standardised spline.
fn align(groups: &[Vec<usize>], aligned: &mut [f32], wavelength: f64) -> Vec<f32> {
    let (mut weights, mut curve) = (vec![1.0; aligned.len()], Vec::new());
    for _ in 0..ALIGNMENTS {
        let trust;
        (curve, trust) = robust_spline(aligned, &weights, wavelength);
        curve = standardised(&curve);
        for frames in groups {
            let share = |frame: usize| trust[frame].max(1e-3);
            let total: f32 = frames.iter().map(|&frame| share(frame)).sum();
            let average =
                |value: &dyn Fn(usize) -> f32| frames.iter().map(|&at| share(at) * value(at)).sum::<f32>() / total;
            let (own, common) = (average(&|at| aligned[at]), average(&|at| curve[at]));
            let own_variance = average(&|at| (aligned[at] - own).powi(2)).max(1e-12);
            let scale = (average(&|at| (curve[at] - common).powi(2)) / own_variance).sqrt();
            let [own_values, common_values] =
                [&*aligned, &curve].map(|values| frames.iter().map(|&at| values[at]).collect::<Vec<_>>());
            let agreement = correlation(&own_values, &common_values);
            for &frame in frames {
                aligned[frame] = common + scale.copysign(agreement) * (aligned[frame] - own);
                weights[frame] = agreement.powi(4);
            }
        }
    }
    curve
}
