//! Which part of the body an axial slice shows (Wachinger and others, 2010).
//!
//! Each slice is cut down to the body, brought to one place and size, and described together with its neighbours.
//! [`Training`] embeds labelled slices as a [`Model`] and scores it on patients that it has not seen.
//! [`Classification`] maps new slices into that embedding, where their nearest neighbours vote on a label.

mod body;
mod descriptor;
mod evaluation;
mod labelled;
mod model;
mod report;
mod stack;

use std::path::{Path, PathBuf};

use kinefold_manifold::{Method, Points, Vote};
use kinefold_recordings::RowWriter;

use self::evaluation::{Evaluation, METHODS};
use self::labelled::Labelled;
pub use self::model::Model;
use self::stack::{Stack, scans};
use crate::collection::file_name;
use crate::output::coordinate_names;
use crate::statistics::rank_correlation;
use crate::{Outputs, Progress, Result};

const MOST_CLASSIFIED_SLICES: usize = 100_000;

/// A model, and how well it does.
pub struct Training {
    labelled: Labelled,
    /// The model, then those by Isomap and PCA that are shown beside it.
    models: [Model; 3],
    evaluation: Evaluation,
}

impl Training {
    /// Learns from the scans in `inputs` that the table `labels` names: from these `regions`, or if none are given
    /// from all.
    pub fn of(inputs: &[PathBuf], labels: &Path, regions: &[String], progress: Progress) -> Result<Self> {
        let labelled = Labelled::read(inputs, labels, regions, progress)?;
        progress("Embedding the slices", 0, 0);
        let all: Vec<usize> = (0..labelled.examples.len()).collect();
        let fit = |method| Model::fit(&labelled, &all, method);
        let models = [fit(Method::Laplacian)?, fit(Method::Isomap)?, fit(Method::Pca)?];
        Ok(Self { evaluation: Evaluation::of(&labelled, progress)?, labelled, models })
    }

    /// What labels new slices.
    pub fn model(&self) -> &Model {
        &self.models[0]
    }

    /// The share of held-out slices that were labelled rightly, if any could be held out.
    pub fn accuracy(&self) -> Option<f64> {
        let scored = self.evaluation.scored.len();
        (scored > 0).then(|| self.evaluation.right(0) as f64 / scored as f64)
    }

    /// For one scan alone, the size of the rank correlation between the first coordinate and the slices' order.
    pub fn order(&self) -> Option<f32> {
        let places: Vec<f32> = self.labelled.examples.iter().map(|example| example.slice as f32).collect();
        let first: Vec<f32> = self.model().coordinates().rows().map(|row| row[0]).collect();
        (self.labelled.stacks.len() == 1).then(|| rank_correlation(&places, &first).abs())
    }

    /// The model, the tables and the report.
    pub fn outputs(&self) -> Result<Outputs> {
        let (Labelled { stacks, examples, regions, .. }, evaluation) = (&self.labelled, &self.evaluation);
        let [mut slices, mut accuracy, mut confusion] = [(); 3].map(|()| RowWriter::default());
        let coordinates = self.model().coordinates();
        let names = ["file", "slice", "region", "held_out_region", "confidence"].map(String::from);
        slices.header(names.into_iter().chain(coordinate_names(coordinates.dims())));
        let mut scored = evaluation.scored.iter().peekable();
        for (at, example) in examples.iter().enumerate() {
            slices
                .text(&file_name(&stacks[example.stack].path))
                .exact(example.slice as f64)
                .text(&regions[example.region]);
            let vote = scored.next_if(|held| held.example == at).map(|held| held.votes[0]);
            end_slice_row(&mut slices, regions, vote, coordinates.row(at));
        }
        accuracy.header(["method", "slices", "right", "accuracy"]);
        confusion.header(["method", "region", "held_out_region", "slices"]);
        for (method, (name, ..)) in METHODS.iter().enumerate().filter(|_| !evaluation.scored.is_empty()) {
            let (count, right) = (evaluation.scored.len() as f64, evaluation.right(method) as f64);
            accuracy.text(name).exact(count).exact(right).fixed::<4>(right / count).end_row();
            for (truth, label) in
                (0..regions.len()).flat_map(|truth| (0..regions.len()).map(move |label| (truth, label)))
            {
                confusion.text(name).text(&regions[truth]).text(&regions[label]);
                confusion.exact(evaluation.confused(method, truth, label) as f64).end_row();
            }
        }
        let mut outputs = Outputs::default();
        outputs.add("model.kfs", self.model().to_bytes()?);
        outputs.add("embedding.csv", slices.as_bytes());
        outputs.add("accuracy.csv", accuracy.as_bytes());
        outputs.add("confusion.csv", confusion.as_bytes());
        outputs.add("report.html", report::training(self).html());
        Ok(outputs)
    }
}

/// New scans, with a label for each slice.
pub struct Classification<'a> {
    model: &'a Model,
    scans: Vec<Classified>,
}

struct Classified {
    stack: Stack,
    /// A row for each slice that shows a body.
    coordinates: Points,
    /// For every slice.
    votes: Vec<Option<Vote>>,
}

impl<'a> Classification<'a> {
    /// Labels every slice of the scans in `inputs`.
    pub fn of(model: &'a Model, inputs: &[PathBuf], progress: Progress) -> Result<Self> {
        let paths = scans(inputs)?;
        let paths: Vec<&Path> = paths.iter().map(PathBuf::as_path).collect();
        let stacks = Stack::read_all(&paths, MOST_CLASSIFIED_SLICES, progress)?;
        progress("Labelling the slices", 0, 0);
        // All at once, since each search first prepares the whole model.
        let bodies = || stacks.iter().flat_map(|stack| stack.bodies().map(move |slice| (stack, slice)));
        let values: Vec<f32> = bodies().flat_map(|(stack, slice)| stack.descriptor(slice, model.has_context)).collect();
        let (coordinates, votes) = model.place(&Points::new(values.len() / bodies().count().max(1), values)?)?;
        let (mut rows, mut votes) = (0.., votes.into_iter());
        let label = |stack: Stack| Classified {
            coordinates: coordinates.select(rows.by_ref().take(stack.bodies().count())),
            votes: stack.slices.iter().map(|slice| slice.as_ref().and_then(|_| votes.next())).collect(),
            stack,
        };
        Ok(Self { model, scans: stacks.into_iter().map(label).collect() })
    }

    /// The region of every slice, scan after scan; none for a slice of air.
    pub fn regions(&self) -> Vec<Option<&str>> {
        let votes = self.scans.iter().flat_map(|scan| &scan.votes);
        votes.map(|vote| vote.map(|vote| self.model.regions[vote.label].as_str())).collect()
    }

    /// The table and the report.
    pub fn outputs(&self) -> Outputs {
        let (mut table, dims) = (RowWriter::default(), self.model.coordinates().dims());
        let names = ["scan", "file", "slice", "region", "confidence"].map(String::from);
        table.header(names.into_iter().chain(coordinate_names(dims)));
        let unknown = vec![f32::NAN; dims];
        for (number, scan) in (1..).zip(&self.scans) {
            let mut rows = scan.coordinates.rows();
            for (slice, &vote) in scan.votes.iter().enumerate() {
                table.exact(number.into()).text(&file_name(&scan.stack.path)).exact(slice as f64);
                end_slice_row(
                    &mut table,
                    &self.model.regions,
                    vote,
                    vote.and_then(|_| rows.next()).unwrap_or(&unknown),
                );
            }
        }
        let mut outputs = Outputs::default();
        outputs.add("slices.csv", table.as_bytes());
        outputs.add("report.html", report::classification(self).html());
        outputs
    }
}

fn end_slice_row(table: &mut RowWriter, regions: &[String], vote: Option<Vote>, coordinates: &[f32]) {
    match vote {
        Some(vote) => table.text(&regions[vote.label]).fixed::<2>(vote.confidence.into()),
        None => table.empty(2),
    };
    coordinates.iter().fold(table, |table, &value| table.fixed::<5>(value.into())).end_row();
}
