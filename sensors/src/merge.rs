//! Puts the samples of several sensors in time order.

use std::collections::VecDeque;

use kinefold_models::{Placement, Sample};

/// The longest that a sample waits for a slower link to catch up.
const HOLD_S: f64 = 0.1;
/// Nothing waits for a sensor that is this far behind.
const BEHIND_S: f64 = 0.4;

/// Holds each sample until no working sensor is expected to deliver an earlier one.
#[derive(Debug, Default)]
pub(crate) struct Merge {
    /// Samples in time order, each with the time at which it stops waiting.
    waiting: VecDeque<(Sample, f64)>,
    /// The earliest time that each sensor's next sample is likely to have.
    next_s: [Option<f64>; Placement::COUNT],
    released_s: f64,
}

impl Merge {
    pub fn push(&mut self, sample: Sample, period_s: f64, now_s: f64) {
        self.next_s[sample.placement.index()] = Some(sample.time_s + 0.9 * period_s);
        let place = self.waiting.partition_point(|(other, _)| other.time_s <= sample.time_s);
        self.waiting.insert(place, (sample, now_s + HOLD_S));
    }

    /// When [`Self::pop`] will give a sample even if nothing more arrives.
    pub fn deadline_s(&self) -> Option<f64> {
        self.waiting.front().map(|&(_, deadline_s)| deadline_s)
    }

    pub fn pop(&mut self, now_s: f64) -> Option<Sample> {
        let &(mut sample, deadline_s) = self.waiting.front()?;
        let just_before = sample.time_s - BEHIND_S..sample.time_s;
        if now_s < deadline_s && self.next_s.iter().flatten().any(|next_s| just_before.contains(next_s)) {
            return None;
        }
        self.waiting.pop_front();
        // One that nobody waited for is kept, at the earliest time that is still open.
        self.released_s = self.released_s.max(sample.time_s);
        sample.time_s = self.released_s;
        Some(sample)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn push(merge: &mut Merge, placement: Placement, times_s: &[f64], now_s: f64) -> Vec<f64> {
        for &time_s in times_s {
            merge.push(Sample { time_s, placement, reading: Default::default() }, 0.01, now_s);
        }
        std::iter::from_fn(|| merge.pop(now_s)).map(|sample| sample.time_s).collect()
    }

    #[test]
    fn samples_wait_for_a_bursty_sensor_but_not_for_a_dead_one() {
        let merge = &mut Merge::default();
        assert_eq!(push(merge, Placement::Head, &[0.005], 0.005), [0.005]);
        assert_eq!(push(merge, Placement::Chest, &[0.01, 0.02, 0.03], 0.03), [0.01]);
        assert_eq!(push(merge, Placement::Head, &[0.015, 0.025, 0.035], 0.035), [0.015, 0.02, 0.025, 0.03, 0.035]);
        assert_eq!(push(merge, Placement::Chest, &[0.04, 0.05], 0.05), [0.04]);
        assert_eq!(push(merge, Placement::Chest, &[], 0.16), [0.05]);
        assert_eq!(push(merge, Placement::Chest, &[0.6], 0.6), [0.6]);
        assert_eq!(push(merge, Placement::Head, &[0.58], 0.6), [0.6]);
    }
}
