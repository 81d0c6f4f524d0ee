//! The page that shows the breathing beside the images.

use kinefold_plots::{Line, Page, lines, pictures};

use super::wobbler::groups;
use super::{Finding, Gating};
use crate::picture::{Window, grey, windowed};
use crate::statistics::mean;
use crate::{Grid, Image};

impl Gating {
    /// What was found, in a sentence.
    pub fn summary(&self) -> String {
        match (&self.finding, self.rate_per_minute()) {
            (Finding::Breaths { peaks, .. }, Some(rate)) => format!("{} breaths, at {rate:.1} a minute.", peaks.len()),
            (Finding::Breaths { peaks, period }, None) => format!(
                "{} breaths, one every {period:.1} frames. The input gives no frame rate; --rate-hz turns this into breaths a minute.",
                peaks.len()
            ),
            (Finding::OneBreath, _) => {
                "Only one slow excursion, which may be a breath. A rate needs two; record for longer.".into()
            }
            (Finding::Pulse { per_minute }, _) => format!(
                "No breathing found: the images repeat {per_minute:.0} times a minute, which is too fast. No frame has a stage."
            ),
            (Finding::Nothing, _) => {
                "No breathing found: the images do not come back to what they were. No frame has a stage.".into()
            }
        }
    }
}

pub(super) fn page(gating: &Gating, volumes: &[Image]) -> Page {
    let mut page = Page::new("Breathing from images");
    match gating.finding {
        Finding::Breaths { .. } => page.text(&gating.summary()),
        _ => page.notice(&gating.summary()),
    }
    let previews = &gating.appearance.previews;
    let excerpt = (0..6).map(|part| part * (previews.len() - 1) / 5);
    page.figure("The sequence", pictures(6, excerpt.map(|frame| (format!("Frame {frame}"), grey(&previews[frame])))));

    page.heading("Signal");
    let across = if gating.options.rate_hz.is_some() { "Time (s)" } else { "Frame" };
    let line = |name: String, frames: &[usize], values: &[f32]| {
        let point = |&frame: &usize| [frame as f64 / gating.options.rate_hz.unwrap_or(1.0), values[frame].into(), 0.0];
        Line { name, points: frames.iter().map(point).collect() }
    };
    let all: Vec<usize> = (0..previews.len()).collect();
    let name = if gating.finding.is_breathing() { "Breathing signal" } else { "The main change in the images" };
    page.figure(
        name,
        lines(&[line(format!("{} frames", all.len()), &all, &gating.signal)], across, "Standard deviations"),
    );
    if gating.finding.is_breathing() {
        page.text("The end at which the images rest longer is taken as breathed out, and is drawn low.");
    }
    if let Some(sweeps) = &gating.sweeps {
        let (width, shown) = (sweeps.wobbler.angles, &all[..all.len().min(16 * sweeps.wobbler.angles)]);
        page.text(&format!("The probe sweeps {width} angles {}.", sweeps.order));
        let mut curves = vec![line("Each angle's own signal".into(), shown, &sweeps.aligned)];
        curves.push(line("Spline".into(), shown, &gating.signal));
        page.figure("The first sweeps, aligned", lines(&curves, across, "Standard deviations"));
        let middle = &groups(&sweeps.angles, width)[width / 2];
        page.figure("One line of the middle plane, sweep by sweep", pictures(1, [trace(gating, middle)]));
    } else {
        page.figure("One line of the image through time", pictures(1, [trace(gating, &all)]));
    }
    if gating.finding.is_breathing() {
        stages(&mut page, gating, volumes);
    }
    page
}

fn stages(page: &mut Page, gating: &Gating, volumes: &[Image]) {
    page.heading("Stages");
    let count = gating.options.stages;
    page.text(&format!(
        "Stage 1 is breathed out and stage {count} breathed in. Each holds an equal share of the frames."
    ));
    let lost = gating.stages.iter().filter(|stage| stage.is_none()).count();
    if lost > 0 {
        page.notice(&format!(
            "{lost} frames are unlike all others, as when the probe loses contact, and have no stage."
        ));
    }
    let mut show = |caption: &str, images: Vec<Image>| {
        let window = Window::of(&images[0].values);
        let labelled = (1..).zip(images).map(|(stage, image)| (format!("Stage {stage}"), windowed(&[image], window)));
        page.figure(caption, pictures(5, labelled));
    };
    if volumes.is_empty() {
        let previews = &gating.appearance.previews;
        let average = |stage: usize| {
            let values = |at| gating.frames_of(stage).map(|frame| previews[frame].at(at)).collect::<Vec<_>>();
            Image::from_fn(previews[0].grid.clone(), |at| mean(&values(at)))
        };
        show("The mean frame of each stage", (1..=count).map(average).collect());
    } else {
        show("Each stage's volume, in the middle plane", volumes.iter().map(Image::middle_slice).collect());
        let across = |volume: &Image| {
            let slice = volume.slice(0, volume.grid.size[0] / 2);
            let [down, aside, _] = slice.grid.size;
            Image::from_fn(Grid::new([aside, down, 1]), |[x, y, _]| slice.at([y, x, 0]))
        };
        show("Each stage's volume, across the sweep", volumes.iter().map(across).collect());
    }
}

/// The column of the image that changes most with the signal, in each of `frames`, with its label.
fn trace(gating: &Gating, frames: &[usize]) -> (String, kinefold_plots::Picture) {
    let previews = &gating.appearance.previews;
    let [width, height, _] = previews[0].grid.size;
    let level = mean(&frames.iter().map(|&frame| gating.signal[frame]).collect::<Vec<_>>());
    let change = |x: usize| {
        let at =
            |y| frames.iter().map(|&frame| previews[frame].at([x, y, 0]) * (gating.signal[frame] - level)).sum::<f32>();
        (0..height).map(|y| at(y).abs()).sum::<f32>()
    };
    let column = (0..width).map(|x| (x, change(x))).max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |best| best.0);
    let mut grid = Grid::new([frames.len(), height, 1]);
    grid.spacing_mm.x = 4.0 * height as f64 / frames.len() as f64;
    let image = Image::from_fn(grid, |[at, y, _]| previews[frames[at]].at([column, y, 0]));
    (format!("The column {} % of the way across; time runs to the right", 100 * column / width), grey(&image))
}
