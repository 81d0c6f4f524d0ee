//! Easing, and the slow random drift that keeps repetitions from being copies.

use std::f64::consts::TAU;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// Independent smooth signals between -1 and 1. Each has a constant part, the person's habit, and two slow waves.
pub(super) struct Drift([[f64; 5]; 16]);

impl Drift {
    pub fn new(seed: u64) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        Self(std::array::from_fn(|_| std::array::from_fn(|_| random.random_range(-1.0..1.0))))
    }

    pub fn habit(&self, signal: usize) -> f64 {
        self.0[signal][0]
    }

    pub fn at(&self, signal: usize, time_s: f64) -> f64 {
        let [habit, slow, slow_shift, quick, quick_shift] = self.0[signal];
        let wave = |rate_hz: f64, shift: f64| (TAU * (rate_hz * time_s + shift)).sin();
        0.4 * habit + 0.4 * wave(0.11 + 0.04 * slow, slow_shift) + 0.2 * wave(0.31 + 0.08 * quick, quick_shift)
    }
}

/// An instant in a bout.
pub(super) struct Moment<'a> {
    /// Cycles done so far.
    pub phase: f64,
    /// Cycles in the bout, a whole number.
    pub cycles: f64,
    pub drift: &'a Drift,
    pub drift_s: f64,
}

impl Moment<'_> {
    /// `mean`, give or take up to `spread` as one of the drift's signals decides.
    pub fn about(&self, mean: f64, spread: f64, signal: usize) -> f64 {
        mean + spread * self.drift.at(signal, self.drift_s)
    }

    /// From 0 to 1 and back in each cycle.
    pub fn swell(&self) -> f64 {
        0.5 - 0.5 * (TAU * self.phase).cos()
    }

    /// The value of [`keyed`] at this point of the cycle.
    pub fn keyed(&self, keys: &[(f64, f64)]) -> f64 {
        keyed(self.phase.rem_euclid(1.0), keys)
    }
}

/// From 0 to 1 as `share` does, starting and ending at rest.
pub(super) fn ease(share: f64) -> f64 {
    let share = share.clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

/// Eases through `(place, value)` keys, and holds the first and last value outside them.
pub(super) fn keyed(place: f64, keys: &[(f64, f64)]) -> f64 {
    let step = |pair: &[(f64, f64)]| (pair[1].1 - pair[0].1) * ease((place - pair[0].0) / (pair[1].0 - pair[0].0));
    keys[0].1 + keys.windows(2).map(step).sum::<f64>()
}
