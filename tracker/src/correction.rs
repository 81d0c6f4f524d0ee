//! The pose predicted from the readings, given the filter's activities.
//!
//! A pose read off a manifold can only be a blend of training poses; this regression also reaches between and
//! beyond them.

use std::ops::Range;

use kinefold_models::{Correction, MotionModel};

use crate::lanes::{LANES, Lanes, Tiles, add_scaled, dot, squared_distances};

pub(crate) struct Corrector {
    centres: Tiles,
    /// For each head, each of its outputs' coefficients, padded to whole tiles.
    coefficients: Vec<Vec<Lanes>>,
    same_activity: Vec<Lanes>,
    /// For each head, the kernel's value at every centre.
    kernels: Vec<Vec<Lanes>>,
}

impl Corrector {
    pub fn new(model: &MotionModel, correction: &Correction) -> Self {
        let count = correction.activities.len();
        let blank = vec![[0.0; LANES]; count.div_ceil(LANES)];
        let padded = |coefficients: &[f32]| {
            let mut lanes = blank.clone();
            lanes.as_flattened_mut()[..count].copy_from_slice(coefficients);
            lanes
        };
        let heads = correction.heads.iter();
        Self {
            centres: Tiles::new(model.reading_width(), correction.centres.chunks_exact(model.reading_width())),
            coefficients: heads.map(|head| head.coefficients.chunks_exact(count).flat_map(padded).collect()).collect(),
            kernels: vec![blank.clone(); correction.heads.len()],
            same_activity: blank,
        }
    }

    /// Moves `outputs` toward the prediction by the share `trust`.
    #[inline(always)]
    pub fn correct(
        &mut self,
        correction: &Correction,
        spans: &[Range<usize>],
        readings: &[f32],
        shares: &[f32],
        trust: f32,
        outputs: &mut [f32],
    ) {
        for (same, &activity) in self.same_activity.as_flattened_mut().iter_mut().zip(&correction.activities) {
            *same = shares[usize::from(activity)];
        }
        for (at, tile) in self.centres.iter().enumerate() {
            self.kernels.iter_mut().for_each(|kernel| kernel[at] = [0.0; LANES]);
            for (channel, span) in spans.iter().enumerate() {
                let distances = squared_distances(&tile[span.clone()], &readings[span.clone()]);
                for (head, kernel) in correction.heads.iter().zip(&mut self.kernels) {
                    add_scaled(&mut kernel[at], &distances, head.channel_weights[channel]);
                }
            }
        }
        for ((head, kernel), coefficients) in correction.heads.iter().zip(&mut self.kernels).zip(&self.coefficients) {
            for (value, &same) in kernel.as_flattened_mut().iter_mut().zip(self.same_activity.as_flattened()) {
                *value = Correction::kernel(*value, same);
            }
            for ((&output, mean), coefficients) in
                head.outputs.iter().zip(&head.means).zip(coefficients.chunks_exact(kernel.len()))
            {
                let output = &mut outputs[usize::from(output)];
                *output += trust * (mean + dot(kernel, coefficients) - *output);
            }
        }
    }
}
