//! The page that shows the structural images, the alignment and how clear its peak is.

use kinefold_plots::{Chart, Line, Page, lines, pictures};
use nalgebra::Isometry3;
use rayon::prelude::*;

use super::comparison::Comparison;
use super::motion::Motion;
use super::{Method, Registration, structure};
use crate::picture::{Window, grey, overlay, windowed};
use crate::statistics::extremes;
use crate::{Grid, Image};

/// Shifts are drawn on a square of this many steps each way.
const STEPS: usize = 5;
const SAMPLES: usize = 300;
/// The longest side at which the other methods are shown, in 2-D and in 3-D.
const SIDES: [usize; 2] = [96, 48];

impl Registration {
    /// What was found, in a sentence or two.
    pub fn summary(&self) -> String {
        let (shift_mm, turn) =
            (self.motion.shift_mm(&self.moving_from_fixed).norm(), self.moving_from_fixed.rotation.angle());
        let found = format!(
            "The moving image is shifted by {shift_mm:.2} mm and turned by {:.2}°; the structural images correlate by {:.2}.",
            turn.to_degrees(),
            self.agreement
        );
        let doubt = " That is low, so the alignment may be wrong: check that both images show the same anatomy.";
        if self.is_convincing() { found } else { found + doubt }
    }
}

pub(super) fn page(registration: &Registration) -> Page {
    let Registration { moving_from_fixed, motion, images, .. } = registration;
    let mut page = Page::new("Registration");
    if registration.is_convincing() {
        page.text(&registration.summary())
    } else {
        page.notice(&registration.summary())
    }
    let row = |name: &str, values: [f64; 3]| {
        [name.to_owned()]
            .into_iter()
            .chain(values.map(|value| format!("{:.2}", (value * 100.0).round() / 100.0 + 0.0)))
            .collect()
    };
    let rows = [
        row("Shift of the centre (mm)", motion.shift_mm(moving_from_fixed).into()),
        row("Turn (°)", Motion::angles(moving_from_fixed).map(f64::to_degrees)),
    ];
    page.table(&["From fixed to moving", "x", "y", "z"], &rows);

    let axes = if images[0].grid.dims() == 2 { 2..3 } else { 0..3 };
    let views = |axis: usize| {
        let plane = images[0].slice(axis, images[0].grid.size[axis] / 2);
        let [before, after] = [&motion.starts[0], moving_from_fixed].map(|by| moved(&images[1], &plane, by));
        let shown = [
            ("Fixed", grey(&plane)),
            ("Moved", grey(&after)),
            ("Before", overlay(&plane, &before)),
            ("After", overlay(&plane, &after)),
        ];
        shown.map(|(label, picture)| (label.to_owned(), picture))
    };
    let (views, (structural, compared)) =
        rayon::join(|| axes.rev().flat_map(views).collect::<Vec<_>>(), || structural(registration));
    page.figure("The alignment, with the fixed image in magenta and the moving one in green", pictures(4, views));
    page.heading("Structural images");
    page.figure("Each pair should look alike, whatever the modalities", structural);
    landscapes(&mut page, registration, &compared);
    page
}

/// The moving side is drawn in a slice of the fixed image, so that the two can be compared.
fn moved(image: &Image, plane: &Image, by: &Isometry3<f64>) -> Image {
    image.resampled(&plane.grid, by, extremes(&image.middle_slice().values).0)
}

/// Each method's images, and the comparison of its first pair.
fn structural(registration: &Registration) -> (Chart, Vec<(String, Comparison)>) {
    let Registration { moving_from_fixed, motion, images, structures, .. } = registration;
    let side = SIDES[images[0].grid.dims() - 2];
    let small = |images: &[Image]| vec![images[0].within(side / 2)];
    let (mut columns, mut compared) = (Vec::new(), Vec::new());
    for method in [Method::Intensity, Method::Entropy, Method::Laplacian] {
        let own = || [0, 1].map(|which| structure::of(&images[which].within(side), method).unwrap_or_default());
        let pair = match method {
            _ if method == registration.method => structures.clone(),
            Method::Laplacian => continue,
            _ => own(),
        };
        let name = format!("{method:?}");
        compared.push((
            name.clone(),
            Comparison::new(&small(&pair[0]), small(&pair[1]), motion, Method::Intensity, SAMPLES),
        ));
        let [fixed, moving] = if method == Method::Intensity { images.clone().map(|image| vec![image]) } else { pair };
        columns
            .extend(fixed.into_iter().zip(moving).map(|(fixed, moving)| (name.clone(), fixed.middle_slice(), moving)));
    }
    let fixed_row = columns.par_iter().map(|(name, fixed, _)| (format!("Fixed: {name}"), grey(fixed)));
    let moving_row = columns
        .par_iter()
        .map(|(name, fixed, moving)| (format!("Moved: {name}"), grey(&moved(moving, fixed, moving_from_fixed))));
    (pictures(columns.len(), fixed_row.chain(moving_row).collect::<Vec<_>>()), compared)
}

/// The similarity of each method's first pair of images around the motion that was found.
fn landscapes(page: &mut Page, registration: &Registration, compared: &[(String, Comparison)]) {
    let Registration { moving_from_fixed, motion, images, .. } = registration;
    let grid = &images[0].grid;
    let reach_mm = 0.15 * (grid.size[0] as f64 * grid.spacing_mm.x).min(grid.size[1] as f64 * grid.spacing_mm.y);
    let side = 2 * STEPS + 1;
    let shift = |step: usize| (step as f64 / STEPS as f64 - 1.0) * reach_mm;
    let shifts: Vec<_> = (0..side * side).map(|at| motion.by(&[shift(at % side), shift(at / side)])).collect();
    let degrees: Vec<f64> = (-10..=10).map(|step| 3.0 * f64::from(step)).collect();
    let turns: Vec<_> = degrees.iter().map(|&degrees| motion.turned(degrees)).collect();
    // From 0 at the worst to 1 at the best, since the methods' units differ.
    let scores = |comparison: &Comparison, changes: &[Isometry3<f64>]| {
        let score = |change| comparison.score(&(moving_from_fixed * change)).map_or(f32::NAN, |score| score as f32);
        let scores: Vec<f32> = changes.par_iter().map(score).collect();
        let (black, white) = extremes(&scores);
        let window = Window { black, white };
        scores.iter().map(|&score| window.level(score)).collect::<Vec<_>>()
    };
    page.heading("Similarity around the result");
    page.text("A good measure has one broad peak, in the middle. Each is the L2 norm between a pair of images above.");
    let surfaces = compared.iter().map(|(name, comparison)| {
        let surface = Image { grid: Grid::new([side, side, 1]), values: scores(comparison, &shifts) };
        (name.clone(), windowed(&[surface], Window { black: 0.0, white: 1.0 }))
    });
    page.figure(
        &format!("Shifts of up to {reach_mm:.0} mm across and down; white is the most similar"),
        pictures(4, surfaces),
    );
    let curves = compared.iter().map(|(name, comparison)| {
        let points =
            degrees.iter().zip(scores(comparison, &turns)).map(|(&degrees, score)| [degrees, score.into(), 0.0]);
        Line { name: name.clone(), points: points.collect() }
    });
    page.figure("Turns within the slice", lines(&curves.collect::<Vec<_>>(), "Turn (°)", "Similarity"));
}
