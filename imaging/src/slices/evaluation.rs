//! Labelling each patient's slices with what was learnt from the others.

use std::sync::atomic::{AtomicUsize, Ordering};

use kinefold_manifold::{Method, Vote, classify};
use rayon::prelude::*;

use super::labelled::{LEAST_SLICES, Labelled};
use super::model::{Model, VOTERS};
use crate::{Progress, Result};

/// What is compared: each method's name in tables and on the page, and its embedding. The model's own is first.
pub(super) const METHODS: [(&str, &str, Option<Method>); 4] = [
    ("laplacian", "Laplacian eigenmap", Some(Method::Laplacian)),
    ("isomap", "Isomap", Some(Method::Isomap)),
    ("pca", "PCA", Some(Method::Pca)),
    ("descriptors", "No embedding", None),
];
/// Where folds times slices would pass this, patients are held out in groups, of which there are at least so many.
const MOST_WORK: usize = 100_000;
const LEAST_FOLDS: usize = 15;

/// An example that was held out, with each method's vote.
pub(super) struct HeldOut {
    pub example: usize,
    pub truth: usize,
    pub votes: Vec<Vote>,
}

pub(super) struct Evaluation {
    pub folds: usize,
    /// In order, the examples whose region the other patients show too.
    pub scored: Vec<HeldOut>,
}

impl Evaluation {
    pub fn of(labelled: &Labelled, progress: Progress) -> Result<Self> {
        let folds = labelled.patients.min((MOST_WORK / labelled.examples.len()).max(LEAST_FOLDS));
        let done = AtomicUsize::new(0);
        let scored = (0..folds).into_par_iter().map(|fold| {
            progress("Holding out each patient", done.fetch_add(1, Ordering::Relaxed), folds);
            hold_out(labelled, |patient| patient % folds == fold)
        });
        let mut scored: Vec<HeldOut> = scored.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        scored.sort_by_key(|held| held.example);
        Ok(Self { folds, scored })
    }

    /// How many slices a method labelled rightly.
    pub fn right(&self, method: usize) -> usize {
        self.scored.iter().filter(|held| held.votes[method].label == held.truth).count()
    }

    /// How many slices of one region a method gave a label.
    pub fn confused(&self, method: usize, truth: usize, label: usize) -> usize {
        self.scored.iter().filter(|held| (held.truth, held.votes[method].label) == (truth, label)).count()
    }
}

fn hold_out(labelled: &Labelled, is_held: impl Fn(usize) -> bool) -> Result<Vec<HeldOut>> {
    let Labelled { examples, descriptors, .. } = labelled;
    let (mut held, kept): (Vec<usize>, Vec<usize>) = (0..examples.len()).partition(|&at| is_held(examples[at].patient));
    let labels: Vec<usize> = kept.iter().map(|&at| examples[at].region).collect();
    held.retain(|&at| labels.contains(&examples[at].region));
    if held.is_empty() || kept.len() < LEAST_SLICES - 1 {
        return Ok(Vec::new());
    }
    let queries = descriptors.select(held.iter().copied());
    let votes = METHODS.iter().map(|(_, _, method)| match method {
        Some(method) => Ok(Model::fit(labelled, &kept, *method)?.place(&queries)?.1),
        None => Ok(classify(&descriptors.select(kept.iter().copied()), &labels, &queries, VOTERS)?),
    });
    let votes: Vec<Vec<Vote>> = votes.collect::<Result<_>>()?;
    let outcome = |(at, example): (usize, usize)| HeldOut {
        example,
        truth: examples[example].region,
        votes: votes.iter().map(|votes| votes[at]).collect(),
    };
    Ok(held.into_iter().enumerate().map(outcome).collect())
}
