//! Spectral arc length (Balasubramanian and colleagues, 2015), with that paper's constants.

use realfft::RealFftPlanner;

/// The spacing of the speeds that it takes.
pub(crate) const STEP_S: f64 = 0.02;
const HIGHEST_HZ: f64 = 10.0;
const FAINTEST: f64 = 0.05;
/// The profile is padded to at least this many times its length.
const PADDING: usize = 8;

/// Negative, and nearer to zero for a smoother movement. `None` if nothing moved.
pub(crate) fn spectral_arc_length(mut speeds: Vec<f64>, planner: &mut RealFftPlanner<f64>) -> Option<f64> {
    let size = (speeds.len().max(1) * PADDING).next_power_of_two();
    let fft = planner.plan_fft_forward(size);
    let mut spectrum = fft.make_output_vec();
    speeds.resize(size, 0.0);
    fft.process(&mut speeds, &mut spectrum).ok()?;
    // Speeds are never negative, so the spectrum is highest at zero.
    let bins = spectrum.iter().take((HIGHEST_HZ * STEP_S * size as f64) as usize + 1);
    let levels: Vec<f64> = bins.map(|bin| bin.norm_sqr().sqrt() / spectrum[0].re).collect();
    let last = levels.iter().rposition(|&level| level >= FAINTEST).filter(|&last| last > 0)?;
    let arc = |pair: &[f64]| ((1.0 / last as f64).powi(2) + (pair[1] - pair[0]).powi(2)).sqrt();
    Some(-levels[..=last].windows(2).map(arc).sum::<f64>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gaussian_has_the_arc_length_of_its_known_spectrum_and_hesitation_lengthens_it() {
        let bell = |time_s: f64| (-5.0 * time_s * time_s).exp();
        let arc = |speed: &dyn Fn(f64) -> f64| {
            let speeds = (-150..150).map(|tick| speed(f64::from(tick) * STEP_S)).collect();
            spectral_arc_length(speeds, &mut RealFftPlanner::new()).unwrap()
        };
        // The spectrum is a Gaussian too, which has fallen to 0.05 at the end of the arc.
        let level = |step: i32| 0.05f64.powf((f64::from(step) / 1000.0).powi(2));
        let expected: f64 = (0..1000).map(|step| (level(step + 1) - level(step)).hypot(1e-3)).sum();
        assert!((arc(&bell) + expected).abs() < 0.01);
        assert!(arc(&|time_s| bell(time_s - 0.8) + bell(time_s + 0.8)) < -expected - 0.5);
    }
}
