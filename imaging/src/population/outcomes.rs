//! The clinical columns, each regressed on the coordinates, on principal components and on age.

use std::path::Path;

use kinefold_manifold::Points;
use kinefold_recordings::Subject;
use nalgebra::DMatrix;
use rayon::prelude::*;

use super::cohort::LEAST_SCANS;
use super::regression::Regression;
use crate::{Error, Result};

/// One clinical column, for the scans that have a value.
pub(super) struct Outcome {
    pub name: String,
    pub scans: Vec<usize>,
    pub values: Vec<f64>,
    /// None if this is the age, or if the table gives no ages that differ.
    ages: Option<Vec<f64>>,
}

/// One outcome's regression on one kind of predictor.
pub struct Model {
    /// The column, as the user named it.
    pub outcome: String,
    /// `manifold`, `pca`, `age`, `manifold+age` or `pca+age`.
    pub predictors: &'static str,
    /// How many subjects it rests on.
    pub subjects: usize,
    /// The names of the columns that its terms were chosen from.
    pub columns: Vec<String>,
    /// The fit.
    pub fit: Regression,
}

impl Outcome {
    /// The `column`th outcome of the scans' `rows`. Where age is controlled for, every model leaves out a subject of
    /// unknown age, so that they can be compared.
    pub fn of(name: &str, column: usize, is_age: bool, rows: &[Option<Subject>], table: &Path) -> Result<Self> {
        let varies = |values: &[f64]| values.iter().any(|&value| value != values[0]);
        let known = || {
            rows.iter()
                .enumerate()
                .filter_map(|(scan, row)| Some((scan, row.as_ref()?.outcomes[column]?, row.as_ref()?.age)))
        };
        let ages = Some(known().filter_map(|row| row.2).collect::<Vec<_>>()).filter(|ages| !is_age && varies(ages));
        let (scans, values): (Vec<_>, Vec<_>) =
            known().filter(|row| ages.is_none() || row.2.is_some()).map(|row| (row.0, row.1)).unzip();
        let with = if ages.is_some() { " and an age" } else { "" };
        let problem = if values.len() < LEAST_SCANS {
            format!("{} of the scans have a value of {name}{with}, and a regression needs {LEAST_SCANS}", values.len())
        } else if !varies(&values) {
            format!("{name} is {} for every scan", values[0])
        } else {
            return Ok(Self { name: name.into(), scans, values, ages });
        };
        Err(Error::in_file(table, format!("{problem}; leave it out of --predict")))
    }

    /// Each kind of model, given every scan's coordinates and principal components.
    pub fn models(&self, coordinates: &Points, components: &Points) -> Vec<Model> {
        let (manifold, pca, ages) = (Some(("y", coordinates)), Some(("pc", components)), self.ages.as_deref());
        let mut kinds = vec![("manifold", None, manifold), ("pca", None, pca)];
        if ages.is_some() {
            kinds.extend([("age", ages, None), ("manifold+age", ages, manifold), ("pca+age", ages, pca)]);
        }
        kinds.into_par_iter().map(|(predictors, ages, points)| self.model(predictors, ages, points)).collect()
    }

    fn model(&self, predictors: &'static str, ages: Option<&[f64]>, points: Option<(&str, &Points)>) -> Model {
        let (mut columns, mut values) = ages.map_or(Default::default(), |ages| (vec!["age".into()], ages.to_vec()));
        if let Some((prefix, points)) = points {
            for dim in 0..points.dims() {
                columns.push(format!("{prefix}{}", dim + 1));
                values.extend(self.scans.iter().map(|&scan| f64::from(points.row(scan)[dim])));
            }
        }
        values.extend(&self.values);
        let fit =
            Regression::of(&DMatrix::from_vec(self.scans.len(), columns.len() + 1, values), ages.is_some().into());
        Model { outcome: self.name.clone(), predictors, subjects: self.scans.len(), columns, fit }
    }
}

impl Model {
    /// The names of its terms.
    pub fn terms(&self) -> Vec<&str> {
        self.fit.terms.iter().map(|term| self.columns[term.0].as_str()).collect()
    }

    /// Whether it tests images beyond age.
    pub(super) fn is_controlled(&self) -> bool {
        self.predictors.ends_with("+age")
    }
}
