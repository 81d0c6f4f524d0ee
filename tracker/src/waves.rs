//! Finds each rise and fall of an activity's progress, as soon as it is over.

/// The least rise that counts, as a share of the taught one. A repetition of half the depth clears it with room.
const LEAST_RISE: f32 = 0.3;
/// A wave is over when this share of its rise is undone, or when the lesser share is and the fall has stopped.
const RETURNED: f32 = 0.92;
const MOSTLY_RETURNED: f32 = 0.5;
const STOPPED_S: f64 = 0.2;
/// Progress within this of its low has not left it.
const AT_LOW: f32 = 0.04;

/// A repetition may begin this long before its activity is recognised.
const RECENT_S: f64 = 1.5;

/// One rise and fall.
pub(crate) struct Wave {
    pub start_s: f64,
    pub rise: f32,
    /// The share of the distance travelled during which the activity was recognised.
    pub recognised: f32,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Waves {
    last: Option<f32>,
    start_s: f64,
    low: f32,
    high: f32,
    /// The lowest progress since the high, and its time.
    fallen: (f32, f64),
    /// Since the start: in all, and while recognised.
    travelled: (f32, f32),
    /// The lowest progress of late, and its time.
    recent: (f32, f64),
}

impl Waves {
    /// Takes the next progress, and returns the wave that it ends.
    pub fn step(&mut self, time_s: f64, progress: f32, is_recognised: bool) -> Option<Wave> {
        let Some(last) = self.last.replace(progress) else { return self.restart(time_s, progress, progress) };
        let distance = (progress - last).abs();
        self.travelled = (self.travelled.0 + distance, self.travelled.1 + if is_recognised { distance } else { 0.0 });
        if self.high - self.low < LEAST_RISE && progress < self.low + AT_LOW {
            return self.restart(time_s, self.low.min(progress), progress);
        }
        if progress <= self.recent.0 || time_s - self.recent.1 > RECENT_S {
            self.recent = (progress, time_s);
        }
        // What went before the activity is no part of its first repetition.
        if self.travelled.1 == 0.0 && time_s - self.start_s > RECENT_S {
            return self.restart(self.recent.1, self.recent.0, progress);
        }
        if progress > self.high {
            (self.high, self.fallen) = (progress, (progress, time_s));
        } else if progress < self.fallen.0 {
            self.fallen = (progress, time_s);
        }
        let (rise, fall) = (self.high - self.low, self.high - self.fallen.0);
        // After a step into the activity from elsewhere, the fall is measured against a taught rise.
        let has_stopped = fall > MOSTLY_RETURNED * rise.min(1.0) && time_s - self.fallen.1 > STOPPED_S;
        if rise < LEAST_RISE || !(fall > RETURNED * rise || has_stopped && fall > 0.7 * LEAST_RISE) {
            return None;
        }
        let wave = Wave {
            start_s: self.start_s,
            rise: rise.min(fall / RETURNED),
            recognised: self.travelled.1 / self.travelled.0,
        };
        self.restart(self.fallen.1, self.fallen.0, progress);
        Some(wave)
    }

    /// Whether this progress is at the low of the wave under way, and whether at its high.
    pub fn is_at_ends(&self, progress: f32) -> [bool; 2] {
        [progress < self.low + AT_LOW || self.travelled.0 == 0.0, progress >= self.high]
    }

    fn restart(&mut self, start_s: f64, low: f32, progress: f32) -> Option<Wave> {
        *self = Self {
            last: self.last,
            start_s,
            low,
            high: progress,
            fallen: (progress, start_s),
            travelled: (0.0, 0.0),
            recent: (low, start_s),
        };
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_and_half_waves_count_and_jitter_does_not() {
        let mut waves = Waves::default();
        let heights = [1.0, 0.1, 0.5, 0.2, 1.3];
        let found: Vec<Wave> = (0..550)
            .filter_map(|tick| {
                let (time_s, height) = (f64::from(tick) / 50.0, heights.get(tick as usize / 100).unwrap_or(&0.0));
                let progress =
                    3.0 + height * (time_s * std::f64::consts::FRAC_PI_2).sin().powi(2) + 0.01 * f64::from(tick % 3);
                waves.step(time_s, progress as f32, true)
            })
            .collect();
        assert_eq!(found.len(), 3);
        for (wave, (start_s, height)) in found.iter().zip([(0.0, 1.0), (4.0, 0.5), (8.0, 1.3)]) {
            assert!((wave.start_s - start_s).abs() < 0.25 && (wave.rise - height).abs() < 0.05, "{start_s}");
        }
    }
}
