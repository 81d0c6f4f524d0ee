//! A manifold of a population's scans, as a conditional expectation manifold.
//!
//! [`Population::of`] registers near pairs of scans without rigidity, and takes the size of the deformation for their
//! distance. Isomap and a kernel mapping turn those into coordinates, Fréchet means turn coordinates back into images,
//! and clinical columns are regressed on the coordinates. No clinical value has any part in the manifold.

mod cohort;
mod deformation;
mod distances;
mod join;
mod layout;
mod mean;
mod outcomes;
mod reconstruction;
mod regression;
mod report;
mod tables;

use std::path::Path;

use kinefold_manifold::{Pca, Points};
pub use kinefold_recordings::ClinicalColumns;
use kinefold_recordings::{Subject, read_clinical};

use self::cohort::{Files, Member};
use self::distances::Distances;
use self::layout::Layout;
pub use self::outcomes::Model;
use self::outcomes::Outcome;
use self::reconstruction::{Projection, Stop};
pub use self::regression::{Regression, Test};
use crate::{Progress, Result};

/// What to analyse.
#[derive(Clone, Copy, Debug)]
pub struct Study<'a> {
    /// The folder of scans.
    pub scans: &'a Path,
    /// The clinical table.
    pub table: &'a Path,
    /// What to read from it.
    pub columns: ClinicalColumns<'a>,
    /// Further scans, which are only placed in the manifold.
    pub new: Option<&'a Path>,
    /// The folder where distances are saved as they are found, and taken up again by a later run.
    pub output: &'a Path,
}

impl<'a> Study<'a> {
    /// What must not be written to.
    pub fn inputs(&self) -> Vec<&'a Path> {
        [self.scans, self.table].into_iter().chain(self.new).collect()
    }
}

/// A population's manifold, and what it says of the clinical columns.
pub struct Population {
    /// The population's scans, and then the new ones.
    files: Vec<Files>,
    members: Vec<Member>,
    /// One for each scan of the population.
    rows: Vec<Option<Subject>>,
    layout: Layout,
    registered: usize,
    components: Points,
    outcomes: Vec<Outcome>,
    models: Vec<Model>,
    stops: Vec<Stop>,
    projections: Vec<Projection>,
}

impl Population {
    /// Checks all the input, and only then starts to register.
    pub fn of(study: Study, progress: Progress) -> Result<Self> {
        let mut files = cohort::find(study.scans)?;
        let (count, clinical) = (files.len(), read_clinical(study.table, study.columns)?);
        let rows = join::rows_of(&files, &clinical.subjects, study.table)?;
        let outcomes = study.columns.outcomes.iter().zip(clinical.is_age).enumerate();
        let outcomes = outcomes.map(|(at, (name, is_age))| Outcome::of(name.trim(), at, is_age, &rows, study.table));
        let outcomes = outcomes.collect::<Result<Vec<_>>>()?;
        if let Some(new) = study.new {
            files.extend(cohort::find_new(new, &files[0])?);
        }
        let members = cohort::read(&files, progress)?;

        let inputs = study.inputs();
        let mut distances = Distances::open(study.output, &inputs)?;
        let layout = Layout::of(&members, count, &mut distances, progress)?;
        progress("Regressing the clinical columns", 0, 0);
        let voxels: Vec<f32> =
            members[..count].iter().flat_map(Member::images).flat_map(|view| &view.values).copied().collect();
        let components =
            Pca::fit(&Points::new(voxels.len() / count, voxels)?, layout.coordinates.dims())?.1.coordinates;
        Ok(Self {
            models: outcomes.iter().flat_map(|outcome| outcome.models(&layout.coordinates, &components)).collect(),
            stops: reconstruction::stops(&members, count, &layout, progress),
            projections: reconstruction::projections(&members, count, &layout, progress),
            registered: distances.registered,
            files,
            members,
            rows,
            layout,
            components,
            outcomes,
        })
    }

    /// For each outcome in turn, a model for each kind of predictor.
    pub fn models(&self) -> &[Model] {
        &self.models
    }

    /// How many pairs this run registered, and did not take from an earlier one.
    pub fn registered(&self) -> usize {
        self.registered
    }

    /// The projections of the population's sample, and those of the new scans.
    fn projections(&self) -> (&[Projection], &[Projection]) {
        self.projections.split_at(self.projections.partition_point(|projection| projection.scan < self.rows.len()))
    }

    /// A projection distance over the mean distance between nearest neighbours.
    fn relative(&self, projection: &Projection) -> f32 {
        projection.distance / self.layout.spacing
    }
}
