//! Gives readings that carry no time a steady one.

/// A reading this much later than the rhythm predicts follows a real gap, not a slow link.
const GAP_S: f64 = 0.3;
/// How long the estimate of the period remembers.
const MEMORY_S: f64 = 10.0;
/// The share of a burst's lateness that is believed. It lets the stamps follow lost samples and a drifting sensor.
const PULL: f64 = 0.03;
/// The period assumed before one is measured.
const FIRST_PERIOD_S: f64 = 0.01;

/// Stamps one sensor's readings from the times at which they arrive.
///
/// Links deliver in bursts, but a reading is never early, so the stamps keep a steady rhythm that hugs the earliest
/// arrivals. They always rise and are never later than the arrival.
#[derive(Debug, Default)]
pub(crate) struct Clock {
    stamp_s: f64,
    arrival_s: Option<f64>,
    /// Elapsed time and readings in it, both fading.
    span_s: f64,
    count: f64,
}

impl Clock {
    /// The mean time between the readings that arrive.
    pub fn period_s(&self) -> Option<f64> {
        (self.span_s > 0.0).then(|| self.span_s / self.count)
    }

    /// The times of `count` readings that arrived together.
    pub fn stamp(&mut self, arrival_s: f64, count: usize) -> impl Iterator<Item = f64> + use<> {
        let burst_s = count as f64 * self.period_s().unwrap_or(FIRST_PERIOD_S);
        let late_s = arrival_s - (self.stamp_s + burst_s);
        let steady = self.period_s().is_some() && late_s < GAP_S;
        let (from_s, to_s) = if steady {
            (self.stamp_s, arrival_s - late_s.max(0.0) * (1.0 - PULL))
        } else {
            (self.stamp_s.max(arrival_s - burst_s), arrival_s)
        };
        if let Some(before_s) = self.arrival_s.filter(|_| steady || self.span_s < GAP_S) {
            let fade = (-(arrival_s - before_s) / MEMORY_S).exp();
            self.span_s = self.span_s * fade + (arrival_s - before_s);
            self.count = self.count * fade + count as f64;
        }
        (self.stamp_s, self.arrival_s) = (to_s, Some(arrival_s));
        (0..count).rev().map(move |after| to_s - (to_s - from_s) * after as f64 / count as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each reading's true time and stamp, over a link that delivers every `hold_s` and is dead from 20 s to 25 s.
    fn stamped(period_s: f64, hold_s: f64) -> Vec<(f64, f64)> {
        let times: Vec<_> = (1..(40.0 / period_s) as usize).map(|tick| tick as f64 * period_s).collect();
        let arrival = |time_s: f64| (time_s / hold_s).ceil() * hold_s + 1e-4;
        let (mut clock, mut pairs) = (Clock::default(), Vec::new());
        for burst in times.chunk_by(|&a, &b| arrival(a) == arrival(b)).filter(|burst| !(20.0..25.0).contains(&burst[0]))
        {
            pairs.extend(burst.iter().copied().zip(clock.stamp(arrival(burst[0]), burst.len())));
            assert!(pairs.last().unwrap().1 <= arrival(burst[0]));
        }
        assert!((clock.period_s().unwrap() / period_s - 1.0).abs() < 0.01);
        pairs
    }

    #[test]
    fn bursts_become_a_steady_clock_and_a_gap_stays_a_gap() {
        for (period_s, hold_s) in [(0.010_07, 0.045), (1.0 / 60.0, 0.031), (0.005, 0.016), (0.1, 0.016)] {
            let pairs = stamped(period_s, hold_s);
            assert!(pairs.windows(2).all(|pair| pair[0].1 < pair[1].1));
            for pair in pairs.windows(2).filter(|pair| (3.0..19.0).contains(&pair[0].0) || pair[0].0 > 27.0) {
                assert!((pair[0].1 - pair[0].0).abs() < 0.006, "{period_s}: {pair:?}");
                assert!(((pair[1].1 - pair[0].1) / period_s - 1.0).abs() < 0.2, "{period_s}: {pair:?}");
            }
            assert!(!pairs.iter().any(|pair| (20.2..24.9).contains(&pair.1)));
        }
    }
}
