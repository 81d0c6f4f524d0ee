//! The pages of a training and of a classification. Scans are numbered, and never named.

use kinefold_plots::{Chart, Colouring, Line, Page, Picture, heat_map, lines, pictures};

use super::evaluation::{HeldOut, METHODS};
use super::labelled::Labelled;
use super::model::VOTERS;
use super::stack::Stack;
use super::{Classification, Model, Training};
use crate::picture::plane;
use crate::statistics::evenly;

const COLUMNS: usize = 8;
/// The most volumes, and the most single slices, that get their pictures.
const MOST_VOLUMES: usize = 24;
const MOST_SLICES: usize = 120;

fn percent(part: usize, whole: usize) -> String {
    if whole == 0 { "–".into() } else { format!("{:.1} %", 100.0 * part as f64 / whole as f64) }
}

impl Training {
    /// What was learnt and how well, and what was left out.
    pub fn summary(&self) -> String {
        let (Labelled { examples, regions, patients, notes, .. }, evaluation) = (&self.labelled, &self.evaluation);
        let people = if *patients == 1 { "one patient".into() } else { format!("{patients} patients") };
        let mut said = vec![format!("Learnt {} regions from {} slices of {people}.", regions.len(), examples.len())];
        let scored = evaluation.scored.len();
        if scored == 0 {
            said.push("The accuracy is unknown: that takes enough slices of each region from other patients.".into());
        } else {
            let held = match evaluation.folds {
                folds if folds == *patients => "each patient".into(),
                folds => format!("each of {folds} groups of patients"),
            };
            let [own, isomap, pca] = [0, 1, 2].map(|method| percent(evaluation.right(method), scored));
            said.push(format!("With {held} held out, {own} are labelled rightly (Isomap {isomap}, PCA {pca})."));
            if scored < examples.len() {
                said.push(format!(
                    "Not scored: slices whose region the other patients lack ({}).",
                    examples.len() - scored
                ));
            }
        }
        said.extend(self.order().map(|order| {
            format!("The first coordinate follows the slices' order with a rank correlation of {order:.3}.")
        }));
        [&said[..], notes].concat().join(" ")
    }
}

impl Classification<'_> {
    /// How many slices each region got.
    pub fn summary(&self) -> String {
        let found = self.regions();
        let counts = self.model.regions.iter().map(|name| Some(name.as_str())).chain([None]).filter_map(|region| {
            let count = found.iter().filter(|&&own| own == region).count();
            (count > 0).then(|| format!("{} {count}", region.unwrap_or("no body")))
        });
        format!("Slices by region: {}.", counts.collect::<Vec<_>>().join(", "))
    }
}

pub(super) fn training(training: &Training) -> Page {
    let Labelled { stacks, examples, regions, .. } = &training.labelled;
    let mut page = Page::new("Body regions: training");
    page.text(&training.summary());
    if !training.evaluation.scored.is_empty() {
        held_out(&mut page, training);
    }
    page.heading("The slices");
    let shown = regions.iter().enumerate().flat_map(|(region, name)| {
        let own = evenly(examples.iter().filter(|example| example.region == region).collect(), COLUMNS);
        own.into_iter().filter_map(|example| thumbnail(&stacks[example.stack], example.slice, name.clone()))
    });
    page.figure("Examples of each region, as normalised", pictures(COLUMNS, shown));
    let labelled = examples
        .chunk_by(|a, b| a.stack == b.stack)
        .map(|own| (&stacks[own[0].stack], own.iter().map(|example| (example.slice, example.region)).collect()));
    front_views(&mut page, labelled, regions);
    page.heading("The embeddings");
    page.text("The labels play no part in an embedding. Only its first two coordinates are drawn.");
    for (model, (_, name, _)) in training.models.iter().zip(METHODS) {
        page.figure(name, embedding(model));
    }
    if training.order().is_some() {
        let places = examples.iter().zip(training.model().coordinates().rows());
        let points = places.map(|(example, row)| [example.slice as f64, row[0].into(), 0.0]).collect();
        let line = Line { name: METHODS[0].1.into(), points };
        page.figure("The order of the slices", lines(&[line], "Slice", "First coordinate"));
    }
    page
}

fn held_out(page: &mut Page, training: &Training) {
    let (evaluation, regions) = (&training.evaluation, &training.labelled.regions);
    let size = |region: usize| evaluation.scored.iter().filter(|held| held.truth == region).count();
    let scored: Vec<usize> = (0..regions.len()).filter(|&region| size(region) > 0).collect();
    page.heading("Patients that were held out");
    page.text("Each embedding is made anew without the patient, whose slices are then mapped into it.");
    let row = |name: &str, count: usize, right: &dyn Fn(usize) -> usize| {
        let shares = (0..METHODS.len()).map(|method| percent(right(method), count));
        [name.into(), count.to_string()].into_iter().chain(shares).collect()
    };
    let mut rows = vec![row("All", evaluation.scored.len(), &|method| evaluation.right(method))];
    rows.extend(
        scored.iter().map(|&own| row(&regions[own], size(own), &|method| evaluation.confused(method, own, own))),
    );
    page.table(&[&["Region", "Slices"][..], &METHODS.map(|method| method.1)].concat(), &rows);
    let names: Vec<String> = scored.iter().map(|&region| regions[region].clone()).collect();
    let share =
        |row: usize, label| 100.0 * evaluation.confused(0, scored[row], label) as f64 / size(scored[row]) as f64;
    page.figure("The labels (columns) that each region (row) got, in per cent", heat_map(&names, regions, share));
    let (sure, unsure): (Vec<&HeldOut>, _) = evaluation.scored.iter().partition(|held| held.votes[0].confidence == 1.0);
    let rows =
        [(format!("All {VOTERS} neighbours agree"), sure), ("Fewer agree".into(), unsure)].map(|(name, held)| {
            let right = held.iter().filter(|held| held.votes[0].label == held.truth).count();
            vec![name, held.len().to_string(), percent(right, held.len())]
        });
    page.table(&["Confidence", "Slices", "Right"], &rows);
}

pub(super) fn classification(classification: &Classification) -> Page {
    let Classification { model, scans } = classification;
    let mut page = Page::new("Body regions");
    page.text(&classification.summary());
    page.notice("Every slice gets one of the model's regions, even if it shows another part or another modality.");
    let labelled = scans.iter().map(|scan| {
        let labels = scan.votes.iter().enumerate().filter_map(|(slice, vote)| Some((slice, vote.as_ref()?.label)));
        (&scan.stack, labels.collect())
    });
    front_views(&mut page, labelled, &model.regions);
    let votes = (1..).zip(scans).flat_map(|(number, scan)| {
        scan.votes.iter().enumerate().filter_map(move |(slice, vote)| Some((number, &scan.stack, slice, (*vote)?)))
    });
    let shown = evenly(votes.clone().collect(), MOST_SLICES).into_iter().filter_map(|(number, stack, slice, vote)| {
        let place = if stack.slices.len() == 1 { format!("Scan {number}") } else { format!("Scan {number}/{slice}") };
        thumbnail(stack, slice, format!("{place}: {} {:.1}", model.regions[vote.label], vote.confidence))
    });
    let caption = format!("Up to {MOST_SLICES} of the slices as normalised, with region and confidence");
    page.figure(&caption, pictures(COLUMNS, shown));
    let names: Vec<String> = votes.map(|(.., vote)| model.regions[vote.label].clone()).collect();
    let places = scans.iter().flat_map(|scan| scan.coordinates.rows());
    page.figure("The new slices in the model's embedding", plane(places, Colouring::Groups(&names)));
    page.figure("The slices that it learnt from", embedding(model));
    page
}

fn thumbnail(stack: &Stack, slice: usize, label: String) -> Option<(String, Picture)> {
    Some((label, stack.slices[slice].as_ref()?.thumbnail.clone()))
}

fn embedding(model: &Model) -> Chart {
    let names: Vec<String> = model.labels.iter().map(|&label| model.regions[label].clone()).collect();
    plane(model.coordinates().rows(), Colouring::Groups(&names))
}

/// A scan, with its slices' indices and regions.
type Marked<'a> = (&'a Stack, Vec<(usize, usize)>);

/// Draws the volumes among some scans.
fn front_views<'a>(page: &mut Page, scans: impl Iterator<Item = Marked<'a>>, regions: &[String]) {
    let volumes = (1..).zip(scans).filter(|(_, (stack, _))| stack.slices.len() > 1).take(MOST_VOLUMES);
    let view = |number: usize, stack: &Stack, labels: &[(usize, usize)]| {
        let runs: Vec<_> = labels.chunk_by(|a, b| a.1 == b.1).collect();
        let starts: Vec<usize> = runs.iter().skip(1).map(|run| run[0].0).collect();
        let mut names: Vec<String> =
            runs.iter().map(|run| format!("{} {}–{}", regions[run[0].1], run[0].0, run[run.len() - 1].0)).collect();
        if !stack.starts_at_head() {
            names.reverse();
        }
        (format!("Scan {number}: {}", names.join(", ")), stack.front_view(&starts))
    };
    let views: Vec<_> = volumes.map(|(number, (stack, labels))| view(number, stack, &labels)).collect();
    if !views.is_empty() {
        let caption =
            format!("Up to {MOST_VOLUMES} of the volumes from the front, with a line where the region changes");
        page.figure(&caption, pictures(4, views));
    }
}
