//! Cross-validation: train without some takes, replay them, and compare with the truth.

mod folds;
mod report;
mod scores;
mod tables;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use kinefold_recordings::write_atomically;
use rayon::prelude::*;

pub use folds::Split;
pub use scores::Overall;
use scores::Scores;

use crate::take::activity_names;
use crate::{Error, Options, Progress, Result, Take, train};

/// What [`Evaluation::write`] writes.
pub const FILES: [&str; 4] = ["confusion.csv", "angles.csv", "joints.csv", "report.html"];

/// The scores of every way in which a study could be split.
pub struct Evaluation {
    /// The study's activities.
    names: Vec<String>,
    splits: Vec<(Split, Scores)>,
    /// What was evaluated, in words.
    description: String,
    simulated: bool,
}

/// Cross-validates by take and, if there are several people, by person. No tracked take ever trains its model.
pub fn evaluate(takes: &[Take], options: &Options, progress: &dyn Fn(Progress)) -> Result<Evaluation> {
    let names: Vec<String> = activity_names(takes).into_iter().map(String::from).collect();
    let plans = [Split::Take, Split::Person].map(|split| (split, split.folds(takes)));
    let (mut done, total) = (0, plans.iter().map(|(_, folds)| folds.len()).sum());
    let (mut splits, mut placements) = (Vec::new(), Default::default());
    for (split, folds) in plans.iter().filter(|(_, folds)| !folds.is_empty()) {
        let mut scores = Scores::new(names.len());
        for fold in folds {
            let model = Arc::new(train(&fold.training, options, &|_| ())?.model);
            placements = model.placements();
            let replayed: Vec<_> =
                fold.tracked.par_iter().map(|stretches| Scores::replay(&model, stretches, &names)).collect();
            for own in replayed {
                scores.merge(own?);
            }
            done += 1;
            progress(Progress { done, total });
        }
        splits.push((*split, scores));
    }
    if splits.is_empty() {
        return Err(Error::NothingToHoldOut);
    }
    let people = takes.iter().map(|take| &take.person).collect::<BTreeSet<_>>().len();
    let method = format!("{:?}", options.method).to_lowercase();
    let description = format!(
        "Takes: {}. Activities: {}. People: {people}. Method: {method}. Sensors: {placements}.",
        takes.len(),
        names.len()
    );
    let simulated = takes.iter().any(Take::is_simulated);
    Ok(Evaluation { names, splits, description, simulated })
}

impl Evaluation {
    /// The headline figures of each split.
    pub fn overall(&self) -> impl Iterator<Item = (Split, Overall)> + '_ {
        self.splits.iter().map(|(split, scores)| (*split, scores.overall(0..self.names.len())))
    }

    /// Whether any take's sensors were simulated.
    pub fn is_simulated(&self) -> bool {
        self.simulated
    }

    /// Writes the [`FILES`] into a folder that exists.
    pub fn write(&self, folder: &Path) -> Result<()> {
        for (name, table) in FILES.iter().zip(tables::tables(self)) {
            write_atomically(&folder.join(name), table.as_bytes())?;
        }
        Ok(write_atomically(&folder.join(FILES[3]), report::page(self).html().as_bytes())?)
    }
}
