//! What was done when, and where the data has holes.

use kinefold_models::{Activity, Estimate, Placement, Placements};
use kinefold_tracker::SILENT_S;

use crate::figure::{Basis, Figure, Figures};

/// A shorter interruption does not end a bout.
const PAUSE_S: f64 = 2.0;
/// A shorter bout is a flicker of the label.
const SHORTEST_BOUT_S: f64 = 1.0;

/// What holds during a [`Span`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// The tracker's label.
    Doing(Activity),
    /// No sensor sent anything, or recording was paused.
    Gap,
    /// This sensor, which had been heard, was silent while others went on.
    Silent(Placement),
    /// The sensors were not calibrated on the wearer.
    Uncalibrated,
}

/// A stretch of the session, on the samples' clock.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span {
    /// What holds.
    pub state: State,
    /// From when.
    pub start_s: f64,
    /// Until when.
    pub end_s: f64,
}

/// A session's spans. Labels and gaps follow each other; silent and uncalibrated stretches lie over them.
#[derive(Debug, Clone, Default)]
pub struct Timeline {
    /// In order of their starts.
    pub spans: Vec<Span>,
    /// Every sensor that was heard.
    pub worn: Placements,
    last_s: Option<f64>,
    /// Where in `spans` the latest label, the latest uncalibrated stretch and each sensor's latest silence are.
    open: [usize; 2 + Placement::COUNT],
}

impl Timeline {
    /// An estimate stands for the time since the one before.
    pub(crate) fn add(&mut self, estimate: &Estimate) {
        let end_s = estimate.time_s;
        let start_s = self.last_s.replace(end_s).unwrap_or(end_s);
        let mut extend = |lane: usize, state| match self.spans.get_mut(self.open[lane]) {
            Some(span) if span.state == state && span.end_s == start_s => span.end_s = end_s,
            _ => {
                self.open[lane] = self.spans.len();
                self.spans.push(Span { state, start_s, end_s });
            }
        };
        if end_s - start_s > SILENT_S {
            return extend(0, State::Gap);
        }
        extend(0, State::Doing(estimate.activity));
        if !estimate.calibrated {
            extend(1, State::Uncalibrated);
        }
        if estimate.live != self.worn {
            estimate.live.iter().for_each(|placement| self.worn.insert(placement));
            for silent in self.worn.iter().filter(|&placement| !estimate.live.contains(placement)) {
                extend(2 + silent.index(), State::Silent(silent));
            }
        }
    }

    /// The first and last time.
    pub fn extent_s(&self) -> (f64, f64) {
        (self.spans.first().map_or(0.0, |span| span.start_s), self.last_s.unwrap_or(0.0))
    }

    pub(crate) fn of(&self, state: State) -> impl Iterator<Item = &Span> {
        self.spans.iter().filter(move |span| span.state == state)
    }

    pub(crate) fn total_s(&self, state: State) -> f64 {
        self.of(state).fold(0.0, |total_s, span| total_s + span.end_s - span.start_s)
    }

    /// An activity's stretches, joined across short interruptions.
    pub(crate) fn bouts(&self, activity: Activity) -> Vec<Span> {
        let mut bouts: Vec<(Span, f64)> = Vec::new();
        for span in self.of(State::Doing(activity)) {
            match bouts.last_mut().filter(|(bout, _)| span.start_s - bout.end_s <= PAUSE_S) {
                Some((bout, active_s)) => (bout.end_s, *active_s) = (span.end_s, *active_s + span.end_s - span.start_s),
                None => bouts.push((*span, span.end_s - span.start_s)),
            }
        }
        bouts.into_iter().filter(|(_, active_s)| *active_s >= SHORTEST_BOUT_S).map(|(bout, _)| bout).collect()
    }

    /// The label that holds for longest between two times.
    pub(crate) fn commonest(&self, start_s: f64, end_s: f64) -> Activity {
        let before = &self.spans[..self.spans.partition_point(|span| span.start_s < end_s)];
        let labels = before.iter().rev().filter_map(|span| match span.state {
            State::Doing(activity) => Some((activity, span.end_s.min(end_s) - span.start_s.max(start_s))),
            _ => None,
        });
        let mut totals: Vec<(Activity, f64)> = Vec::new();
        for (activity, overlap_s) in labels.take_while(|&(_, overlap_s)| overlap_s >= 0.0) {
            match totals.iter_mut().find(|(own, _)| *own == activity) {
                Some((_, total_s)) => *total_s += overlap_s,
                None => totals.push((activity, overlap_s)),
            }
        }
        totals.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Activity::Unknown, |(activity, _)| activity)
    }

    pub(crate) fn figures(&self, names: &[String], list: &mut Vec<Figure>) {
        let (start_s, end_s) = self.extent_s();
        let mut whole = Figures { list, activity: "", side: None, basis: Basis::Labels };
        whole.add("session_time", end_s - start_s, "s", None);
        whole.add("gap_time", self.total_s(State::Gap), "s", None);
        whole.add("uncalibrated_time", self.total_s(State::Uncalibrated), "s", None);
        for placement in self.worn.iter().filter(|&placement| self.of(State::Silent(placement)).next().is_some()) {
            whole.add(&format!("{placement}_silent_time"), self.total_s(State::Silent(placement)), "s", None);
        }
        for activity in labels(names) {
            let total_s = self.total_s(State::Doing(activity));
            let mut own = Figures { list, activity: activity.label(names), side: None, basis: Basis::Labels };
            match activity {
                Activity::Taught(_) if total_s == 0.0 => &mut own,
                Activity::Taught(_) => {
                    own.add("duration", total_s, "s", None).count("bouts", self.bouts(activity).len())
                }
                Activity::Rest | Activity::Unknown => own.add("duration", total_s, "s", None),
            };
        }
    }
}

/// Every label that a session with these activities can have.
pub(crate) fn labels(names: &[String]) -> impl Iterator<Item = Activity> + use<> {
    (0..names.len()).map(Activity::Taught).chain([Activity::Rest, Activity::Unknown])
}
