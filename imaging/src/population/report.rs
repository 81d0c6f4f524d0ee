//! The page of a population. It names no scan and no subject.

use kinefold_plots::{Colouring, Page, Picture, pictures, scatter};

use super::reconstruction::{Projection, STOPS};
use super::{Model, Population};
use crate::Image;
use crate::picture::{Window, plane, windowed};
use crate::statistics::{evenly, extremes, mean};

/// The columns and rows of scans that stand for the embedding.
const MOSAIC: [usize; 2] = [8, 4];
/// How many axes are shown in every view, and not only in the first.
const MAIN_AXES: usize = 2;
const PROJECTED: usize = 6;

impl Population {
    /// What was done and found, a line for each outcome.
    pub fn summary(&self) -> String {
        let (count, pairs) = (self.rows.len(), self.layout.pairs.len());
        let (dims, all) = (self.layout.coordinates.dims(), count * (count - 1) / 2);
        let mut said = vec![format!("{count} scans in {dims} coordinates, from {pairs} of their {all} pairs.")];
        said.extend(self.notes());
        said.extend(self.models.chunk_by(|a, b| a.outcome == b.outcome).map(|models| {
            let scores: Vec<String> =
                models.iter().map(|model| format!("{} {:.3}", model.predictors, model.fit.cv_r2)).collect();
            format!(
                "{} ({} subjects), cross-validated R²: {}.",
                models[0].outcome,
                models[0].subjects,
                scores.join(", ")
            )
        }));
        said.join("\n")
    }

    fn notes(&self) -> Vec<String> {
        let (lone, pieces) = (self.rows.iter().filter(|row| row.is_none()).count(), self.layout.pieces);
        let notes = [
            (lone > 0)
                .then(|| format!("Scans with no row in the table ({lone}) are in the manifold, and in no regression.")),
            (pieces > 1).then(|| {
                format!("The scans fall into {pieces} separate groups; how far apart those lie means little.")
            }),
            self.rows
                .iter()
                .flatten()
                .all(|row| row.age.is_none())
                .then(|| "No ages were found, so age is not controlled for; name their column with --age.".into()),
        ];
        notes.into_iter().flatten().collect()
    }
}

pub(super) fn page(population: &Population) -> Page {
    let mut page = Page::new("A manifold of scans");
    page.text(population.summary().lines().next().unwrap_or_default());
    population.notes().iter().for_each(|note| page.notice(note));
    regressions(&mut page, population);
    embedding(&mut page, population);
    axes(&mut page, population);
    projections(&mut page, population);
    page
}

fn grey(image: &Image) -> Picture {
    windowed(std::slice::from_ref(image), Window { black: 0.0, white: 1.1 })
}

fn regressions(page: &mut Page, population: &Population) {
    page.heading("Regressions");
    page.text(
        "The y are the manifold's coordinates and the pc principal components of the voxels. BIC chose how many, so \
         t, F, p and R² flatter them. Compare models by the held-out R², for which the terms are chosen anew in \
         every fold. For a model with +age, F and p are those of the images beyond age.",
    );
    let row = |model: &Model| {
        let (fit, or_dash) =
            (&model.fit, |text: String| if text.is_empty() || text == "NaN" { "–".into() } else { text });
        let test = if model.is_controlled() { fit.beyond_forced } else { fit.overall };
        let terms = model
            .terms()
            .into_iter()
            .zip(&fit.terms)
            .map(|(name, term)| format!("{name}\u{a0}({:.1})", term.2.statistic));
        let figures = [
            terms.collect::<Vec<_>>().join(" "),
            format!("{:.3}", fit.residual),
            format!("{:.1}", test.statistic),
            if test.p < 0.001 { format!("{:.0e}", test.p).replace('-', "\u{2011}") } else { format!("{:.3}", test.p) },
            format!("{:.3}", fit.r2),
            format!("{:.3}", fit.cv_r2),
        ];
        [model.predictors.into()].into_iter().chain(figures.map(or_dash)).collect()
    };
    for models in population.models.chunk_by(|a, b| a.outcome == b.outcome) {
        let name = format!("{} (n\u{a0}=\u{a0}{})", models[0].outcome, models[0].subjects);
        let header = [&name, "Terms (t)", "Residual", "F", "p", "R²", "Held-out R²"];
        page.table(&header, &models.iter().map(row).collect::<Vec<_>>());
    }
}

fn embedding(page: &mut Page, population: &Population) {
    let coordinates = &population.layout.coordinates;
    page.heading("The embedding");
    let sorted = |mut scans: Vec<usize>, dim: usize, sign: f32| {
        scans.sort_by(|&a, &b| (sign * coordinates.row(a)[dim]).total_cmp(&(sign * coordinates.row(b)[dim])));
        scans
    };
    let (downward, rows) =
        (sorted((0..population.rows.len()).collect(), 1, -1.0), MOSAIC[1].min(population.rows.len() / MOSAIC[0]));
    let band = |row: usize| downward[row * downward.len() / rows..(row + 1) * downward.len() / rows].to_vec();
    let shown = (0..rows).flat_map(|row| evenly(sorted(band(row), 0, 1.0), MOSAIC[0]));
    let shown = shown.map(|scan| (String::new(), grey(population.members[scan].views[0].finest())));
    page.figure("Some of the scans, with y1 rising to the right and y2 upward", pictures(MOSAIC[0], shown));
    let models = population.models.iter().filter(|model| model.predictors == "manifold");
    for (outcome, model) in population.outcomes.iter().zip(models) {
        let (name, rows) = (&outcome.name, || outcome.scans.iter().map(|&scan| coordinates.row(scan)));
        page.figure(&format!("The scans, coloured by {name}"), plane(rows(), Colouring::Scale(&outcome.values)));
        if let Some(&(dim, ..)) = model.fit.terms.iter().min_by(|a, b| a.2.p.total_cmp(&b.2.p)) {
            let points: Vec<[f64; 2]> =
                rows().zip(&outcome.values).map(|(row, &value)| [row[dim].into(), value]).collect();
            let chart = scatter(&points, Colouring::Scale(&outcome.values), &model.columns[dim], name);
            page.figure(&format!("{name} against its strongest term"), chart);
        }
    }
}

fn axes(page: &mut Page, population: &Population) {
    page.heading("Along each axis");
    let shown = population.stops.chunks(STOPS.len()).enumerate().flat_map(|(axis, stops)| {
        let views = 0..if axis < MAIN_AXES { stops[0].views.len() } else { 1 };
        views.flat_map(move |view| {
            stops.iter().map(move |stop| (format!("y{} = {:.4}", axis + 1, stop.place), grey(&stop.views[view])))
        })
    });
    page.figure("Fréchet means from one end of the population to the other", pictures(STOPS.len(), shown));
}

fn projections(page: &mut Page, population: &Population) {
    let (sample, new) = population.projections();
    let usual: Vec<f32> = sample.iter().map(|projection| population.relative(projection)).collect();
    let (least, most) = extremes(&usual);
    page.heading("Projection distance");
    page.text(&format!(
        "This is the distance from a scan to the mean at its coordinates, where 1 is the usual distance to a nearest \
         neighbour. For {} of the population's scans, each left out of its mean, it is {:.2} on average, and from \
         {least:.2} to {most:.2}.",
        usual.len(),
        mean(&usual)
    ));
    for (caption, all) in [("The farthest of those", sample), ("The farthest new scans", new)] {
        let mut farthest: Vec<&Projection> = all.iter().collect();
        farthest.sort_by(|a, b| b.distance.total_cmp(&a.distance));
        farthest.truncate(PROJECTED);
        let shown = farthest.into_iter().flat_map(|projection| {
            let number = projection.scan.checked_sub(population.rows.len());
            let name = number.map_or("Left out".into(), |at| format!("New scan {}", at + 1));
            let (own, label) = (population.members[projection.scan].views[0].finest(), population.relative(projection));
            [(format!("{name}: {label:.2}"), grey(own)), ("Its reconstruction".into(), grey(&projection.image))]
        });
        if !all.is_empty() {
            page.figure(caption, pictures(PROJECTED, shown));
        }
    }
}
