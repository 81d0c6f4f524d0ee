//! What the model makes of the readings: the activity, the pose that it expects, and how well they fit.

use std::sync::Arc;

use kinefold_models::{Activity, Cue, Method, MotionModel, Node, Pose, Seats};
use pulp::{Arch, Simd, WithSimd};

use crate::Senses;
use crate::correction::Corrector;
use crate::evidence::Evidence;
use crate::filter::Filter;
use crate::lanes::{add_scaled, ln};

/// After a longer gap, nothing is assumed to have carried on.
const LONGEST_STEP_S: f64 = 1.0;
/// Particles with less than this share of the weight are left out of the estimate.
const NEGLIGIBLE: f32 = 0.004;
/// The span over which a channel's misfit is averaged.
const MISFIT_S: f32 = 0.2;
/// The background model's cost: movement that is stranger than this for a while is unknown.
const BACKGROUND: f32 = 0.89;
/// How fast the log-odds of the background against the taught activities change.
const BACKGROUND_EVIDENCE_PER_S: f32 = 40.0;
/// How far they can go each way, so that a change is noticed soon however long the past was.
const SUREST_TAUGHT: f32 = -3.0;
const SUREST_UNKNOWN: f32 = 6.0;
/// A posture this near to a taught one is never strange, however alike the training takes were.
const NEAR_TILT_RAD: f32 = 0.12;

pub(crate) struct Recogniser {
    pub model: Arc<MotionModel>,
    pub filter: Filter,
    evidence: Evidence,
    corrector: Option<Corrector>,
    /// The expected pose, laid out by the model's outputs.
    pub outputs: Vec<f32>,
    /// How much worse than usual each channel has fitted lately, as a logarithm; `None` while it is not heard.
    pub strain: Vec<Option<f32>>,
    /// The last frame's pose after refinement, in the model's skeleton.
    pub last_pose: Option<Pose>,
    unknown_log_odds: f32,
    hold: f32,
    /// The best particles of the latest frame, as (activity, node, weight).
    best: Vec<(usize, usize, f32)>,
}

/// One step, compiled for each instruction set. A closure would not do: a large one is not inlined, and so is
/// compiled for the oldest processors alone.
struct Step<'a> {
    recogniser: &'a mut Recogniser,
    step_s: Option<f64>,
    senses: &'a Senses,
    seats: &'a Seats,
}

impl WithSimd for Step<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        self.recogniser.advance(self.step_s, self.senses, self.seats);
    }
}

impl Recogniser {
    pub fn new(model: Arc<MotionModel>) -> Self {
        let filter = Filter::new(&model);
        Self {
            evidence: Evidence::new(&model),
            corrector: model.correction.as_ref().map(|correction| Corrector::new(&model, correction)),
            outputs: vec![0.0; model.outputs.width()],
            strain: vec![None; model.channels.len()],
            last_pose: None,
            unknown_log_odds: 0.0,
            hold: 0.0,
            best: Vec::with_capacity(filter.posterior.len()),
            filter,
            model,
        }
    }

    pub fn step(&mut self, step_s: Option<f64>, senses: &Senses, seats: &Seats) {
        Arch::new().dispatch(Step { recogniser: self, step_s, senses, seats });
    }

    #[inline(always)]
    fn advance(&mut self, step_s: Option<f64>, senses: &Senses, seats: &Seats) {
        let step_s = step_s.filter(|&step_s| step_s <= LONGEST_STEP_S).map(|step_s| step_s as f32);
        self.evidence.update(
            &self.model,
            senses,
            seats,
            step_s.map(|_| self.outputs.as_slice()),
            step_s.and(self.last_pose.as_ref()),
        );
        self.filter.step(step_s, self.evidence.costs());
        self.choose_best();
        self.read_manifold();
        self.judge_fit(step_s);
        // Far from its training the regression runs wild, where the manifold's pose is at least a human one.
        let trust = 1.0 - self.unknown() / 2.0;
        if let Some((corrector, correction)) = self.corrector.as_mut().zip(self.model.correction.as_ref()) {
            let Evidence { spans, readings, .. } = &self.evidence;
            corrector.correct(correction, spans, readings, &self.filter.shares, trust, &mut self.outputs);
        }
    }

    /// The published method takes the leading activity's particles alone; mixing avoids a jump when the lead changes.
    #[inline(always)]
    fn choose_best(&mut self) {
        let leader = self.filter.leader();
        self.best.clear();
        for (activity, range) in self.filter.ranges.iter().enumerate() {
            let share = self.filter.shares[activity] / self.filter.shares[leader];
            if activity == leader || (self.model.method == Method::Full && share > NEGLIGIBLE) {
                let weights = self.filter.posterior[range.clone()].iter().map(|posterior| posterior * share);
                let least = NEGLIGIBLE.min(0.5 / range.len() as f32);
                self.best.extend(
                    weights
                        .enumerate()
                        .filter(|&(_, weight)| weight > least)
                        .map(|(node, weight)| (activity, node, weight)),
                );
            }
        }
        let total: f32 = self.best.iter().map(|&(.., weight)| weight).sum();
        self.best.iter_mut().for_each(|(.., weight)| *weight /= total);
    }

    /// Averages the best particles' poses, and their predicted readings in place of those that are not heard.
    #[inline(always)]
    fn read_manifold(&mut self) {
        let best = || {
            self.best.iter().map(|&(activity, node, weight)| -> (&Node, f32) {
                (&self.model.activities[activity].nodes[node], weight)
            })
        };
        self.outputs.fill(0.0);
        for (node, weight) in best() {
            add_scaled(&mut self.outputs, &node.outputs, weight);
        }
        self.hold = best().map(|(node, weight)| node.hold * weight).sum();
        let Evidence { spans, heard, readings, .. } = &mut self.evidence;
        for (span, _) in spans.iter().zip(heard).filter(|(_, heard)| !**heard) {
            let missing = &mut readings[span.clone()];
            missing.fill(0.0);
            best().for_each(|(node, weight)| add_scaled(missing, &node.readings[span.clone()], weight));
        }
    }

    /// Compares each channel's misfit with what held-out takes had, and lets the background model compete.
    ///
    /// Taught movement often jolts in new ways but seldom takes new postures, so tilt gets half of the say.
    #[inline(always)]
    fn judge_fit(&mut self, step_s: Option<f32>) {
        let follow = step_s.map_or(1.0, |step_s| 1.0 - (-step_s / MISFIT_S).exp());
        let (mut excess, mut heard, mut strange_tilt, mut tilts) = (0.0, 0.0, 0.0, 0.0f32);
        for (at, (strain, channel)) in self.strain.iter_mut().zip(&self.model.channels).enumerate() {
            if !self.evidence.heard[at] || !channel.cue.guides_filter() {
                *strain = None;
                continue;
            }
            let tilt = self.evidence.spans[at].start..self.evidence.spans[at].start + 3;
            let (mut own_excess, mut tilt_miss) = (0.0, 0.0);
            for &(activity, node, weight) in &self.best {
                let distance = self.evidence.distance(self.filter.ranges[activity].start + node, at);
                let activity = &self.model.activities[activity];
                own_excess += weight * (ln(1.0 + distance) - activity.misfit[at]);
                let pairs =
                    self.evidence.readings[tilt.clone()].iter().zip(&activity.nodes[node].readings[tilt.clone()]);
                tilt_miss += weight * pairs.map(|(read, expected)| (read - expected).powi(2)).sum::<f32>();
            }
            *strain = Some(strain.map_or(own_excess, |before| before + follow * (own_excess - before)));
            excess += own_excess;
            heard += 1.0;
            if channel.cue == Cue::Turn {
                let usual = (channel.tilt_error_rad.powi(2) + NEAR_TILT_RAD.powi(2)) * channel.scale[0].powi(2);
                strange_tilt += ln(1.0 + tilt_miss / usual);
                tilts += 1.0;
            }
        }
        self.unknown_log_odds = if heard == 0.0 {
            SUREST_UNKNOWN
        } else if self.model.method == Method::Paper {
            SUREST_TAUGHT
        } else {
            let strangeness = (excess / heard + strange_tilt / tilts.max(1.0)) / 2.0;
            let gained = (strangeness - BACKGROUND) * BACKGROUND_EVIDENCE_PER_S * step_s.unwrap_or(0.05);
            (step_s.map_or(SUREST_TAUGHT, |_| self.unknown_log_odds) + gained).clamp(SUREST_TAUGHT, SUREST_UNKNOWN)
        };
    }

    /// The scaled cues, with the manifold's in place of those that are not heard.
    pub fn readings(&self) -> &[f32] {
        &self.evidence.readings
    }

    /// The probability that the movement is none of those taught.
    pub fn unknown(&self) -> f32 {
        // The limit on the odds keeps the filter quick to notice, and is no reason for doubt.
        let chance = |log_odds: f32| 1.0 / (1.0 + (-log_odds).exp());
        if self.unknown_log_odds > SUREST_TAUGHT { chance(self.unknown_log_odds) } else { chance(-SUREST_UNKNOWN) }
    }

    /// The likeliest activity and its probability.
    pub fn activity(&self) -> (Activity, f64) {
        let (leader, unknown) = (self.filter.leader(), f64::from(self.unknown()));
        if unknown > 0.5 {
            (Activity::Unknown, unknown)
        } else {
            (Activity::Taught(leader), (1.0 - unknown) * f64::from(self.filter.shares[leader]))
        }
    }

    /// Whether this posture was held still in training.
    pub fn is_in_hold(&self) -> bool {
        self.hold > 0.3 && self.unknown() <= 0.5
    }
}
