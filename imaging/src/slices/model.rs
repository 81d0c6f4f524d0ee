//! An embedding of labelled slices, and its file.

use std::path::Path;

use kinefold_manifold::{Fitted, Method, Neighbourhood, Options, Points, Vote, classify};
use kinefold_recordings::Sealed;
use serde::{Deserialize, Serialize};

use super::labelled::Labelled;
use crate::{Error, Result};

/// The coordinates that slices are classified in.
const DIMS: usize = 10;
/// How many neighbours vote on a label.
pub(super) const VOTERS: usize = 5;
const FILE: Sealed = Sealed {
    magic: b"\x89KFS\r\n\x1a\n",
    version: 1,
    most_mib: 256,
    name: "a model of slices",
    remedy: "give the model.kfs that `kinefold imaging slices train` wrote",
};

/// What labels new slices.
#[derive(Serialize, Deserialize)]
pub struct Model {
    pub(super) regions: Vec<String>,
    /// The region of each embedded slice.
    pub(super) labels: Vec<usize>,
    pub(super) has_context: bool,
    fitted: Fitted,
}

impl Model {
    /// Embeds the examples with these indices. Their labels play no part in that.
    pub(super) fn fit(labelled: &Labelled, chosen: &[usize], method: Method) -> Result<Self> {
        let examples = || chosen.iter().map(|&at| labelled.examples[at]);
        let mut patients: Vec<usize> = examples().map(|example| example.patient).collect();
        patients.sort_unstable();
        patients.dedup();
        // One patient's slices form a chain, which more links would only cut short. Among several, the links must
        // reach past a slice's own scan; 40 is the number in the source.
        let neighbours = match patients.len() {
            1 => 5,
            count => (chosen.len() / count / 2).clamp(8, 40),
        };
        let neighbourhood = Some(Neighbourhood::Nearest(neighbours.min(chosen.len() / 3)));
        let dims = Some(DIMS.min(chosen.len() / 4));
        let options = Options { method, dims, neighbourhood, keep_repeats: true, ..Options::default() };
        Ok(Self {
            regions: labelled.regions.clone(),
            labels: examples().map(|example| example.region).collect(),
            has_context: labelled.has_context,
            fitted: Fitted::new(labelled.descriptors.select(chosen.iter().copied()), &options)?,
        })
    }

    /// Reads a `model.kfs`.
    pub fn read(path: &Path) -> Result<Self> {
        Ok(FILE.read(path, |model: &Self| {
            let has_names = model.labels.iter().all(|&label| label < model.regions.len());
            has_names && model.labels.len() == model.coordinates().len() && model.coordinates().dims() >= 2
        })?)
    }

    pub(super) fn to_bytes(&self) -> Result<Vec<u8>> {
        FILE.to_bytes(self)
            .ok_or_else(|| Error::Unsuitable("the model is too large to save; label fewer slices".into()))
    }

    /// Those of the embedded slices.
    pub(super) fn coordinates(&self) -> &Points {
        &self.fitted.embedding().coordinates
    }

    /// The coordinates and the labels of slices with these descriptors.
    pub(super) fn place(&self, descriptors: &Points) -> Result<(Points, Vec<Vote>)> {
        let coordinates = self.fitted.map(descriptors)?;
        let votes = classify(self.coordinates(), &self.labels, &coordinates, VOTERS)?;
        Ok((coordinates, votes))
    }
}
