//! A smoothing spline through evenly spaced values, which outliers do not pull.

use crate::statistics::median;

const ROUNDS: usize = 5;
/// Tukey's limit of 4.685 standard deviations, in median absolute errors.
const REACH: f32 = 6.95;

/// The curve through `values` that halves waves of `wavelength` samples and keeps longer ones, and the weight that
/// each value ended with. `weights` says how far each is trusted to begin with.
pub(super) fn robust_spline(values: &[f32], weights: &[f32], wavelength: f64) -> (Vec<f32>, Vec<f32>) {
    let stiffness = (wavelength / std::f64::consts::TAU).powi(4);
    let (mut curve, mut trust) = (spline(values, weights, stiffness), weights.to_vec());
    for _ in 0..ROUNDS {
        let errors: Vec<f32> = values.iter().zip(&curve).map(|(value, fit)| (value - fit).abs()).collect();
        // The values have unit variance. Without the floor, clean data would lose its sharpest peaks as outliers.
        let reach = (REACH * median(&errors)).max(0.5);
        let tukey = |(error, weight): (&f32, &f32)| weight * (1.0 - (error / reach).powi(2)).max(0.0).powi(2);
        trust = errors.iter().zip(weights).map(tukey).collect();
        curve = spline(values, &trust, stiffness);
    }
    (curve, trust)
}

/// Minimises the weighted squared errors plus `stiffness` times the squared second differences (Whittaker, 1923).
fn spline(values: &[f32], weights: &[f32], stiffness: f64) -> Vec<f32> {
    let count = values.len();
    // Each row of the symmetric matrix from its diagonal on, with two spare rows to save checks at the end.
    let (mut bands, mut right) = (vec![[0.0; 3]; count + 2], vec![0.0; count + 2]);
    for at in 0..count {
        let weight = f64::from(weights[at]).max(1e-6);
        bands[at][0] += weight;
        right[at] = weight * f64::from(values[at]);
        if at + 2 < count {
            for (row, products) in [[1.0, -2.0, 1.0], [4.0, -2.0, 0.0], [1.0, 0.0, 0.0]].into_iter().enumerate() {
                (0..3).for_each(|band| bands[at + row][band] += stiffness * products[band]);
            }
        }
    }
    for at in 0..count {
        let pivot = bands[at];
        for below in 1..3 {
            let factor = pivot[below] / pivot[0];
            (below..3).for_each(|band| bands[at + below][band - below] -= factor * pivot[band]);
            right[at + below] -= factor * right[at];
        }
    }
    for at in (0..count).rev() {
        right[at] = (right[at] - bands[at][1] * right[at + 1] - bands[at][2] * right[at + 2]) / bands[at][0];
    }
    right[..count].iter().map(|&value| value as f32).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outliers_do_not_pull_the_curve() {
        let truth: Vec<f32> = (0..300).map(|at| (at as f32 / 15.0).sin()).collect();
        let values: Vec<f32> = (0..300).map(|at| if at % 11 == 5 { 3.0 } else { truth[at] }).collect();
        let (curve, trust) = robust_spline(&values, &[1.0; 300], 15.0);
        assert!(curve.iter().zip(&truth).all(|(found, truth)| (found - truth).abs() < 0.03));
        assert_eq!(trust[16], 0.0);
    }
}
