//! What the model makes of the readings: the activity, the pose that it expects, and how well they fit.

use std::sync::Arc;

use kinefold_models::{Activity, Method, MotionModel, Node, Seats};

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
/// The background model's cost, over the leading activity's usual misfit: movement that fits worse is unknown.
const BACKGROUND: f32 = 0.6;
const BACKGROUND_OWN: f32 = 0.5;
/// How fast the odds between the background and the taught activities change, and how far they can go.
const BACKGROUND_EVIDENCE_PER_S: f32 = 30.0;
const MOST_ODDS: f32 = 4.0;
const MOST_ODDS_UNKNOWN: f32 = 4.0;
const TRUST: f32 = 1.0;
const TRUST_UNKNOWN: f32 = 0.5;

pub struct Recogniser {
    pub model: Arc<MotionModel>,
    pub filter: Filter,
    evidence: Evidence,
    corrector: Option<Corrector>,
    /// The expected pose, laid out by the model's outputs.
    pub outputs: Vec<f32>,
    /// How much worse than usual each channel has fitted lately, as a logarithm; `None` while it is not heard.
    pub strain: Vec<Option<f32>>,
    unknown_log_odds: f32,
    hold: f32,
    /// The best particles of the latest frame, as (activity, node, weight).
    best: Vec<(usize, usize, f32)>,
}

impl Recogniser {
    pub fn new(model: Arc<MotionModel>) -> Self {
        let filter = Filter::new(&model);
        Self {
            evidence: Evidence::new(&model),
            corrector: model.correction.as_ref().map(|correction| Corrector::new(&model, correction)),
            outputs: vec![0.0; model.outputs.width()],
            strain: vec![None; model.channels.len()],
            unknown_log_odds: 0.0,
            hold: 0.0,
            best: Vec::with_capacity(filter.posterior.len()),
            filter,
            model,
        }
    }

    #[inline(always)]
    pub fn step(&mut self, step_s: Option<f64>, senses: &Senses, seats: &Seats) {
        let step_s = step_s.filter(|&step_s| step_s <= LONGEST_STEP_S).map(|step_s| step_s as f32);
        self.evidence.update(&self.model, senses, seats, step_s.map(|_| self.outputs.as_slice()));
        self.filter.step(step_s, self.evidence.costs());
        self.choose_best();
        self.read_manifold();
        self.judge_fit(step_s);
        let trust = TRUST - (TRUST - TRUST_UNKNOWN) * self.unknown();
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
    #[inline(always)]
    fn judge_fit(&mut self, step_s: Option<f32>) {
        let follow = step_s.map_or(1.0, |step_s| 1.0 - (-step_s / MISFIT_S).exp());
        let (mut excess, mut heard) = (0.0, 0.0);
        for (channel, strain) in self.strain.iter_mut().enumerate() {
            if !self.evidence.heard[channel] {
                *strain = None;
                continue;
            }
            let (mut misfit, mut usual) = (0.0, 0.0);
            for &(activity, node, weight) in &self.best {
                misfit += weight * ln(1.0 + self.evidence.distance(self.filter.ranges[activity].start + node, channel));
                usual += weight * self.model.activities[activity].misfit[channel];
            }
            *strain = Some(strain.map_or(misfit - usual, |before| before + follow * (misfit - usual - before)));
            excess += misfit.min(3.0) - BACKGROUND_OWN * usual - (1.0 - BACKGROUND_OWN) * 0.6;
            heard += 1.0;
        }
        self.unknown_log_odds = if heard == 0.0 {
            MOST_ODDS_UNKNOWN
        } else if self.model.method == Method::Paper {
            -MOST_ODDS
        } else {
            let gained = (excess / heard - BACKGROUND) * BACKGROUND_EVIDENCE_PER_S * step_s.unwrap_or(0.1);
            (step_s.map_or(0.0, |_| self.unknown_log_odds) + gained).clamp(-MOST_ODDS, MOST_ODDS_UNKNOWN)
        };
    }

    /// The probability that the movement is none of those taught.
    pub fn unknown(&self) -> f32 {
        1.0 / (1.0 + (-self.unknown_log_odds).exp())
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
