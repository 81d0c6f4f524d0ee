//! What the errors on held-out takes say about the errors to come.

use kinefold_models::Outputs;

use crate::columns::Columns;
use crate::examples::Examples;

/// The error of a freedom about which nothing could be held out, or that an activity was never taught.
const UNTAUGHT_RAD: f32 = 0.6;
const MOST_SPREAD_FRAMES: usize = 100;

/// What was predicted for a frame without its take.
pub(crate) struct Prediction {
    pub frame: usize,
    pub outputs: Vec<f32>,
}

pub(crate) struct Uncertainty {
    /// For each activity, each freedom's root-mean-square error.
    pub errors_rad: Vec<Vec<f32>>,
    /// For each activity, each freedom's movement about its mean.
    pub spreads_rad: Vec<Vec<f32>>,
}

pub(crate) fn learn_uncertainty(
    activities: &[Examples],
    predictions: &[Vec<Prediction>],
    outputs: &Outputs,
) -> Uncertainty {
    let freedoms = outputs.freedoms();
    let misses = |(examples, predictions): (&Examples, &Vec<Prediction>)| -> Vec<Vec<f32>> {
        predictions
            .iter()
            .map(|predicted| outputs.difference_rad(&predicted.outputs, examples.outputs(predicted.frame)))
            .collect()
    };
    let misses: Vec<_> = activities.iter().zip(predictions).map(misses).collect();
    let pooled = Columns::of(freedoms, misses.iter().flatten());

    let (mut errors_rad, mut spreads_rad) = (Vec::new(), Vec::new());
    for (examples, misses) in activities.iter().zip(&misses) {
        let rows = || {
            (0..examples.len())
                .step_by(examples.len().div_ceil(MOST_SPREAD_FRAMES))
                .map(|frame| examples.outputs(frame))
        };
        let mean = Columns::of(outputs.width(), rows()).means();
        let spread = Columns::of(freedoms, rows().map(|row| outputs.difference_rad(&mean, row)));
        let own = Columns::of(freedoms, misses);
        let error =
            |freedom| own.borrowing(&pooled, freedom, Columns::mean_square).filter(|_| spread.count(freedom) > 0.0);
        errors_rad
            .push((0..freedoms).map(|freedom| error(freedom).map_or(UNTAUGHT_RAD, f32::sqrt)).collect::<Vec<_>>());
        spreads_rad
            .push((0..freedoms).map(|freedom| spread.mean_square(freedom).map_or(UNTAUGHT_RAD, f32::sqrt)).collect());
    }
    Uncertainty { errors_rad, spreads_rad }
}
