//! The files of a population.

use kinefold_recordings::RowWriter;

use super::cohort::MOST_VIEWS;
use super::layout::MOST_DIMS;
use super::reconstruction::STOPS;
use super::{Population, Test, report};
use crate::collection::file_name;
use crate::output::{NiftiWriter, coordinate_names};
use crate::{Outputs, Result};

impl Population {
    /// The tables, the reconstructions and the report.
    pub fn outputs(&self) -> Result<Outputs> {
        let mut outputs = Outputs::default();
        self.add_models(&mut outputs);
        self.add_scans(&mut outputs);
        let name = |axis: usize, view: usize| format!("axis_{}_view_{}.nii.gz", axis + 1, view + 1);
        for (axis, stops) in self.stops.chunks(STOPS.len()).enumerate() {
            for (view, image) in stops[0].views.iter().enumerate() {
                let mut file = NiftiWriter::new(&image.grid, stops.len(), false)?;
                stops.iter().for_each(|stop| file.push(&stop.views[view].values));
                outputs.add(name(axis, view), file.finish());
            }
        }
        (0..MOST_DIMS * MOST_VIEWS).for_each(|at| outputs.retire(name(at / MOST_VIEWS, at % MOST_VIEWS)));
        outputs.add("report.html", report::page(self).html());
        Ok(outputs)
    }

    fn add_models(&self, outputs: &mut Outputs) {
        let (mut models, mut terms) = (RowWriter::default(), RowWriter::default());
        models.header([
            "outcome",
            "predictors",
            "r2",
            "cv_r2",
            "subjects",
            "terms",
            "residual",
            "bic",
            "f",
            "p",
            "f_beyond_age",
            "p_beyond_age",
        ]);
        terms.header(["outcome", "predictors", "term", "estimate", "t", "p"]);
        let add_test = |table: &mut RowWriter, test: Option<Test>| match test {
            Some(test) => _ = table.exact(test.statistic).exact(test.p),
            None => _ = table.empty(2),
        };
        for model in &self.models {
            let fit = &model.fit;
            models.text(&model.outcome).text(model.predictors).fixed::<6>(fit.r2).fixed::<6>(fit.cv_r2);
            models.exact(model.subjects as f64).text(&model.terms().join(" ")).exact(fit.residual).fixed::<4>(fit.bic);
            add_test(&mut models, Some(fit.overall));
            add_test(&mut models, model.is_controlled().then_some(fit.beyond_forced));
            models.end_row();
            let slopes = model.terms().into_iter().zip(&fit.terms).map(|(name, term)| (name, term.1, Some(term.2)));
            for (name, estimate, test) in [("intercept", fit.intercept, None)].into_iter().chain(slopes) {
                add_test(terms.text(&model.outcome).text(model.predictors).text(name).exact(estimate), test);
                terms.end_row();
            }
        }
        outputs.add("models.csv", models.as_bytes());
        outputs.add("terms.csv", terms.as_bytes());
    }

    fn add_scans(&self, outputs: &mut Outputs) {
        let [mut scans, mut pairs, mut new] = [(); 3].map(|()| RowWriter::default());
        let (coordinates, name) = (&self.layout.coordinates, |scan: usize| file_name(&self.files[scan][0]));
        let add_all =
            |table: &mut RowWriter, values: &[f32]| values.iter().for_each(|&value| _ = table.exact(value.into()));
        let components = (1..=coordinates.dims()).map(|dim| format!("pc{dim}"));
        scans.header(
            ["file", "id"].map(String::from).into_iter().chain(coordinate_names(coordinates.dims())).chain(components),
        );
        for (scan, row) in self.rows.iter().enumerate() {
            add_all(scans.text(&name(scan)).text(row.as_ref().map_or("", |row| &row.id)), coordinates.row(scan));
            add_all(&mut scans, self.components.row(scan));
            scans.end_row();
        }
        pairs.header(["file_a", "file_b", "distance"]);
        for &(a, b, distance) in &self.layout.pairs {
            pairs.text(&name(a)).text(&name(b)).fixed::<7>(distance.into()).end_row();
        }
        outputs.add("coordinates.csv", scans.as_bytes());
        outputs.add("distances.csv", pairs.as_bytes());

        let names = ["scan", "file", "projection_distance", "relative_distance"].map(String::from);
        new.header(names.into_iter().chain(coordinate_names(coordinates.dims())));
        for (number, projection) in (1..).zip(self.projections().1) {
            new.exact(number.into()).text(&name(projection.scan)).fixed::<7>(projection.distance.into());
            add_all(new.fixed::<4>(self.relative(projection).into()), coordinates.row(projection.scan));
            new.end_row();
        }
        outputs.retire("new.csv");
        if !self.projections().1.is_empty() {
            outputs.add("new.csv", new.as_bytes());
        }
    }
}
