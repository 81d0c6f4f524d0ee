//! Puts the samples of several sensors in time order.

use std::collections::VecDeque;

use kinefold_models::{Placement, Sample};

const LONGEST_HOLD_S: f64 = 0.4;

/// A sample on its way from a driver.
#[derive(Debug)]
pub(crate) struct Arrival {
    pub sample: Sample,
    /// The usual time to its sensor's next sample.
    pub period_s: f64,
    /// When to stop waiting for that one.
    pub overdue_s: f64,
}

/// Holds each sample until no working sensor is expected to deliver an earlier one.
#[derive(Debug, Default)]
pub(crate) struct Merge {
    /// In time order.
    waiting: VecDeque<Sample>,
    /// The earliest time that each sensor's next sample is likely to have, and when it is overdue.
    expected_s: [Option<(f64, f64)>; Placement::COUNT],
    released_s: f64,
    /// The time of each sensor's last released sample.
    own_s: [Option<f64>; Placement::COUNT],
}

impl Merge {
    pub fn push(&mut self, Arrival { sample, period_s, overdue_s }: Arrival) {
        self.expected_s[sample.placement.index()] = Some((sample.time_s + 0.9 * period_s, overdue_s));
        let place = self.waiting.partition_point(|other| other.time_s <= sample.time_s);
        self.waiting.insert(place, sample);
    }

    /// When [`Self::pop`] will give a sample even if nothing more arrives.
    pub fn deadline_s(&self) -> Option<f64> {
        let first = self.waiting.front()?;
        let awaited = self.expected_s.iter().flatten().filter(|&&(next_s, _)| next_s < first.time_s);
        let due_s = awaited.fold(0.0, |due_s, &(_, overdue_s)| overdue_s.max(due_s));
        // A sensor whose stamps lag must not hold the others for long.
        Some(if self.waiting.back()?.time_s - first.time_s > LONGEST_HOLD_S { 0.0 } else { due_s })
    }

    pub fn pop(&mut self, now_s: f64) -> Option<Sample> {
        self.deadline_s().filter(|&deadline_s| now_s >= deadline_s)?;
        let mut sample = self.waiting.pop_front()?;
        // One that nobody waited for is kept, at the earliest time that is still open to its sensor.
        let own_s = &mut self.own_s[sample.placement.index()];
        let time_s = sample.time_s.max(self.released_s).max(own_s.map_or(0.0, |own_s| own_s + 1e-6));
        // Microseconds are finer than any link, and keep tables readable.
        sample.time_s = (time_s * 1e6).round() / 1e6;
        (self.released_s, *own_s) = (sample.time_s, Some(sample.time_s));
        Some(sample)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn push(merge: &mut Merge, placement: Placement, times_s: &[f64], now_s: f64) -> Vec<f64> {
        for &time_s in times_s {
            let sample = Sample { time_s, placement, reading: Default::default() };
            merge.push(Arrival { sample, period_s: 0.01, overdue_s: now_s + 0.1 });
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
        assert_eq!(push(merge, Placement::Head, &[0.57, 0.58], 0.6), [0.6, 0.600_001]);
    }
}
