//! Gathers the samples of several sensors into frames, from the sample sequence alone.

use kinefold_models::{Frame, Placement, Placements, Sample};

use crate::fusion::Fusion;

/// How much of a period one frame spans. Just under one, so that rounded stamps do not join two instants.
const SPAN: f64 = 0.9;
/// The same for a frame whose sensors share a stamp, which need no room for offsets.
const SHARED_SPAN: f64 = 0.5;
/// No frame waits for a sensor that has missed this many of its samples in a row.
const SILENT_PERIODS: f64 = 8.0;
/// The period assumed for a sensor that has been heard only once.
const FIRST_PERIOD_S: f64 = 0.04;

/// Turns time-ordered samples into frames at the rate of the fastest sensor.
///
/// A frame has the time of its last sample, so shared stamps are repeated exactly. It closes as soon as every sensor
/// that is due has reported, and otherwise when a sample of the next instant arrives. A sample that comes after its
/// frame has closed joins the next one. No clock is read, so a replay gives the frames that were seen live.
/// A sample with no orientation gets one by fusion.
#[derive(Default)]
pub struct Aligner {
    fusions: [Fusion; Placement::COUNT],
    rhythms: [Option<Rhythm>; Placement::COUNT],
    frame: Frame,
    /// The time of the open frame's first sample; `None` while it holds only late ones.
    opened_s: Option<f64>,
    /// The sensors in the open frame, late ones aside.
    fresh: Placements,
    closed_s: Option<f64>,
}

impl Aligner {
    /// Takes the next sample, and returns the frame that it completes or leaves behind.
    pub fn push(&mut self, mut sample: Sample) -> Option<Frame> {
        if !sample.time_s.is_finite() {
            return None;
        }
        self.fusions[sample.placement.index()].complete(&mut sample);
        let earlier = if self.is_complete() || self.is_left_behind_by(&sample) { self.finish() } else { None };
        match &mut self.rhythms[sample.placement.index()] {
            Some(rhythm) => rhythm.hear(sample.time_s),
            unheard => *unheard = Some(Rhythm { last_s: sample.time_s, ..Rhythm::default() }),
        }
        self.frame.readings[sample.placement.index()] = Some(sample.reading);
        if self.closed_s.is_none_or(|closed_s| sample.time_s > closed_s) {
            self.frame.time_s = self.opened_s.map_or(sample.time_s, |_| self.frame.time_s.max(sample.time_s));
            self.opened_s.get_or_insert(sample.time_s);
            self.fresh.insert(sample.placement);
        }
        earlier.or_else(|| self.take_complete())
    }

    /// The open frame, if it is complete. A lone sensor's sample can both leave one frame behind and complete the
    /// next; calling this after [`Self::push`] gets that second frame sooner, and changes no frame.
    pub fn take_complete(&mut self) -> Option<Frame> {
        if self.is_complete() { self.finish() } else { None }
    }

    /// Closes the open frame, as at the end of the input.
    pub fn finish(&mut self) -> Option<Frame> {
        self.opened_s.take()?;
        self.fresh = Placements::default();
        self.closed_s = Some(self.frame.time_s);
        Some(std::mem::take(&mut self.frame))
    }

    fn live(&self) -> impl Iterator<Item = (Placement, &Rhythm)> {
        let heard = Placement::ALL.into_iter().zip(&self.rhythms);
        heard.filter_map(|(placement, rhythm)| Some((placement, rhythm.as_ref()?))).filter(|(_, rhythm)| {
            self.frame.time_s - rhythm.last_s <= SILENT_PERIODS * rhythm.period_s.unwrap_or(FIRST_PERIOD_S)
        })
    }

    fn period_s(&self) -> Option<f64> {
        self.live().filter_map(|(_, rhythm)| rhythm.period_s).reduce(f64::min)
    }

    fn is_complete(&self) -> bool {
        let (Some(opened_s), Some(period_s)) = (self.opened_s, self.period_s()) else { return false };
        let end_s = opened_s + SPAN * period_s;
        self.live().all(|(placement, rhythm)| self.fresh.contains(placement) || !rhythm.is_due_by(end_s))
    }

    fn is_left_behind_by(&self, sample: &Sample) -> bool {
        let Some(opened_s) = self.opened_s.filter(|_| sample.time_s > self.frame.time_s) else { return false };
        let span = if self.fresh.len() > 1 && opened_s == self.frame.time_s { SHARED_SPAN } else { SPAN };
        self.fresh.contains(sample.placement) || sample.time_s - opened_s >= span * self.period_s().unwrap_or(0.0)
    }
}

/// When one sensor reports.
#[derive(Debug, Clone, Copy, Default)]
struct Rhythm {
    last_s: f64,
    intervals_s: [f64; 15],
    heard: usize,
    /// The median of the latest intervals, which lost samples do not stretch.
    period_s: Option<f64>,
}

impl Rhythm {
    fn hear(&mut self, time_s: f64) {
        if time_s > self.last_s {
            let kept = self.intervals_s.len();
            self.intervals_s[self.heard % kept] = time_s - self.last_s;
            self.heard += 1;
            self.last_s = time_s;
            let (mut intervals_s, count) = (self.intervals_s, self.heard.min(kept));
            self.period_s = Some(*intervals_s[..count].select_nth_unstable_by((count - 1) / 2, f64::total_cmp).1);
        }
    }

    /// Until the period is well known, a sample may come at any time.
    fn is_due_by(&self, time_s: f64) -> bool {
        self.heard < self.intervals_s.len() || self.period_s.is_none_or(|period_s| self.last_s + period_s < time_s)
    }
}

/// The frames of a whole input.
pub fn frames(samples: impl IntoIterator<Item = Sample>) -> impl Iterator<Item = Frame> {
    let (mut samples, mut aligner) = (samples.into_iter().fuse(), Aligner::default());
    std::iter::from_fn(move || samples.find_map(|sample| aligner.push(sample)).or_else(|| aligner.finish()))
}
