//! What `kinefold embed` chose and found, in words and as a plot.

use std::path::Path;

use kinefold_manifold::{Embedding, Method, Neighbourhood, Options, Points, Summary, Weights};
use kinefold_plots::{Colouring, Page, scatter};

pub fn input(points: &Points, left_out: &[String]) -> Vec<String> {
    let mut notes = vec![format!("Read {} of {}.", count(points.len(), "row"), count(points.dims(), "number"))];
    if !left_out.is_empty() {
        notes.push(format!("Left out: {}.", left_out.join(", ")));
    }
    notes
}

pub fn fit(embedding: &Embedding, summary: &Summary, options: &Options) -> Vec<String> {
    let chosen = |is_given: bool| if is_given { "" } else { " (chosen)" };
    let dims = embedding.coordinates.dims();
    let method = match summary.method {
        Method::Laplacian => "Laplacian eigenmap",
        Method::Isomap => "Isomap",
        Method::Pca => "Principal components",
        Method::Scaling => "Classical scaling",
        Method::Cem => "Conditional expectation manifold, from Isomap",
    };
    let mut settings = vec![format!("{}{}", count(dims, "dimension"), chosen(options.dims.is_some()))];
    settings.extend(summary.neighbourhood.map(|neighbourhood| match neighbourhood {
        Neighbourhood::Nearest(k) => format!("{}{}", count(k, "neighbour"), chosen(options.neighbourhood.is_some())),
        Neighbourhood::Within(radius) => format!("neighbours within {radius}"),
        Neighbourhood::Window { k, window } => format!("{} within {}", count(k, "neighbour"), count(window, "row")),
    }));
    if summary.method == Method::Laplacian {
        settings.push(match options.weights {
            Weights::Local => format!("each item's own bandwidth, on average {} (chosen)", figure(summary.bandwidth)),
            Weights::Gaussian(width) => format!("bandwidth {width}"),
            Weights::Connectivity => "connectivity weights".into(),
        });
    }
    settings.extend(summary.landmarks.map(|own| format!("{own} landmarks{}", chosen(options.landmarks.is_some()))));
    let mut notes = vec![format!("{method}: {}.", settings.join(", "))];

    if summary.duplicates > 0 {
        notes.push(format!(
            "Found {} of earlier rows; each has its original's coordinates.",
            count(summary.duplicates, "duplicate")
        ));
    }
    if summary.pieces > 1 {
        notes.push(format!(
            "The graph was in {} pieces, which the shortest links now join. How far apart they are drawn means little; \
             use more neighbours, or embed each alone.",
            summary.pieces
        ));
    }
    for (at, &skipped) in embedding.skipped.iter().enumerate().filter(|(_, skipped)| **skipped > 0) {
        notes.push(format!(
            "Before y{}, skipped {} repeating an earlier direction.",
            at + 1,
            count(skipped, "eigenvector")
        ));
    }
    if embedding.directions < dims {
        let found = count(embedding.directions, "direction");
        notes.push(format!(
            "Found only {found}: from y{} on, the columns repeat earlier ones or are zero.",
            embedding.directions + 1
        ));
    }
    if let Some(descent) = summary.descent {
        notes.push(format!(
            "Optimised for {}: held-out mean squared error {} to {}. Its kernels blend {} items (chosen).",
            count(descent.steps, "step"),
            figure(descent.start_error),
            figure(descent.error),
            descent.neighbours
        ));
    } else {
        let values: Vec<String> = embedding.eigenvalues.iter().map(|value| format!("{value:.5e}")).collect();
        notes.push(format!("Eigenvalues: {}; relative residual {:.0e}.", values.join(", "), embedding.residual));
    }
    notes.push(format!(
        "Quality: {} (reconstruction error over nearest-neighbour distance; lower is better).",
        figure(summary.quality)
    ));
    notes
}

/// The notes, and the first coordinates against each other, or a single one against the row.
pub fn page(input: &Path, notes: &[String], coordinates: &Points, labels: &[String]) -> String {
    let mut page = Page::new(&format!("Embedding of {}", input.file_name().unwrap_or_default().display()));
    notes.iter().for_each(|note| page.text(note));
    let rows: Vec<f64> = (1..=coordinates.len()).map(|row| row as f64).collect();
    let numbers: Option<Vec<f64>> = labels.iter().map(|label| label.replace(',', ".").parse().ok()).collect();
    let has_few_values = labels.iter().collect::<std::collections::HashSet<_>>().len() <= Colouring::MOST_GROUPS;
    let (colouring, by) = match &numbers {
        _ if labels.is_empty() => (Colouring::Scale(&rows), "row"),
        Some(numbers) if !has_few_values => (Colouring::Scale(numbers), "value"),
        _ => (Colouring::Groups(labels), "label"),
    };
    let column =
        |at: usize| (format!("y{}", at + 1), coordinates.rows().map(|row| f64::from(row[at])).collect::<Vec<_>>());
    let mut columns: Vec<_> = (0..coordinates.dims().min(3)).map(column).collect();
    if columns.len() == 1 {
        columns.insert(0, ("row".into(), rows.clone()));
    }
    for (upward, ys) in &columns[1..] {
        let (across, xs) = &columns[0];
        let points: Vec<[f64; 2]> = xs.iter().zip(ys).map(|(&x, &y)| [x, y]).collect();
        page.figure(
            &format!("{upward} against {across}, coloured by {by}"),
            scatter(&points, colouring, across, upward),
        );
    }
    page.html()
}

fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Three significant digits, or all of a large number's.
fn figure(value: f32) -> String {
    let decimals = if value > 0.0 { (2.0 - value.log10().floor()).max(0.0) as usize } else { 0 };
    format!("{value:.decimals$}")
}
