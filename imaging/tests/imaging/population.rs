//! `population`, on simulated brains whose ventricles have a known size.

use std::path::Path;

use kinefold_imaging::input::read;
use kinefold_imaging::output::nifti;
use kinefold_imaging::population::{ClinicalColumns, Population, Study};
use kinefold_imaging::statistics::correlation;
use kinefold_imaging::{Grid, Image, Result};

use crate::generated::texture;
use crate::{Folder, public, quiet, refused};

const SLICE: [usize; 3] = [40, 44, 1];

/// A ball of tissue with its own texture and brightness, around a ventricle of `radius` at `offset`, as shares of it.
fn brain(size: [usize; 3], radius: f32, offset: f32, seed: u64) -> Vec<u8> {
    let folds = texture(size, 1.5, seed);
    let image = Image::from_fn(Grid::new(size), |at| {
        let [x, y, z] =
            [0, 1, 2].map(|axis| (2.0 * at[axis] as f32 + 1.0 - size[axis] as f32) / (0.8 * size[axis] as f32));
        let beyond =
            |radius: f32, x: f32| (0.5 + (x.hypot(y).hypot(z) - radius) * 0.4 * size[0] as f32).clamp(0.0, 1.0);
        (100 + 9 * seed) as f32 * (1.0 - beyond(1.0, x)) * beyond(radius, x - offset) * (1.0 + 0.01 * folds.at(at))
    });
    nifti(&image).unwrap()
}

/// In an order that the names do not give away.
fn radius(subject: usize, count: usize) -> f32 {
    0.2 + 0.35 * (subject * 7 % count) as f32 / count as f32
}

struct Cohort {
    scans: Folder,
    work: Folder,
    /// Age follows the radius loosely, and the score closely; luck does not.
    table: String,
}

impl Cohort {
    fn new(size: [usize; 3], count: usize) -> Self {
        let (scans, mut table) = (Folder::new(), "Subject,Age,Score,Luck\n".to_owned());
        for subject in 0..count {
            let (radius, luck) = (radius(subject, count), ((subject * subject) as f32).sin());
            scans.write(&format!("Doe{subject}_t1.nii.gz"), brain(size, radius, 0.0, subject as u64));
            let age = 50.0 + 60.0 * radius + 8.0 * (subject as f32 * 2.1).cos();
            table += &format!("doe{subject},{age},{},{luck}\n", 30.0 - 20.0 * radius);
        }
        Self { scans, work: Folder::new(), table }
    }

    fn run(&self, table: &str, predict: &[&str], new: Option<&Path>) -> Result<Population> {
        let outcomes: Vec<String> = predict.iter().map(|&name| name.into()).collect();
        let columns = ClinicalColumns { outcomes: &outcomes, ..ClinicalColumns::default() };
        let table = &self.work.write("table.csv", table);
        let population =
            Population::of(Study { scans: self.scans.path(), table, columns, new, output: self.work.path() }, &quiet)?;
        population.outputs()?.write(self.work.path(), &[])?;
        Ok(population)
    }

    fn column(&self, file: &str, name: &str) -> Vec<f32> {
        let text = self.work.text(file);
        let at = text.lines().next().unwrap().split(',').position(|own| own == name).unwrap();
        text.lines().skip(1).map(|row| row.split(',').nth(at).unwrap().parse().unwrap()).collect()
    }
}

fn cv_r2(population: &Population, outcome: &str, predictors: &str) -> f64 {
    population
        .models()
        .iter()
        .find(|model| model.outcome == outcome && model.predictors == predictors)
        .unwrap()
        .fit
        .cv_r2
}

#[test]
fn the_first_axis_is_the_ventricle_in_slices_and_in_volumes() {
    for (size, count) in [(SLICE, 40), ([24, 24, 24], 20)] {
        let cohort = Cohort::new(size, count);
        let population = cohort.run(&cohort.table, &["Score", "Luck"], None).unwrap();
        let radii: Vec<f32> = (0..count).map(|subject| radius(subject, count)).collect();
        let likeness = correlation(&cohort.column("coordinates.csv", "y1"), &radii);
        assert!(likeness.abs() > 0.98, "{likeness}");
        let [manifold, age] = ["manifold", "age"].map(|predictors| cv_r2(&population, "Score", predictors));
        assert!(
            manifold > 0.9 && age < 0.7 && cv_r2(&population, "Luck", "manifold") < 0.1,
            "{}",
            population.summary()
        );
        assert!(population.models()[3].fit.beyond_forced.p < 1e-6 && population.registered() < count * count / 3);

        // The ventricle of each reconstruction is as large as that of the scans at its place.
        let means = read(&cohort.work.path().join("axis_1_view_1.nii.gz")).unwrap();
        let dims = means.grid.dims() as f32;
        let tissue = |stop: usize| means.volume(stop).grey().values.iter().sum::<f32>();
        let [small, large] = if likeness > 0.0 { [0, 4] } else { [4, 0] }.map(tissue);
        let expected = (1.0 - 0.52_f32.powf(dims)) / (1.0 - 0.22_f32.powf(dims));
        assert!((large / small - expected).abs() < 0.03, "{} for {expected}", large / small);
        assert!(
            !cohort.work.text("report.html").to_lowercase().contains("doe1_")
                && !cohort.work.text("report.html").contains(">doe")
        );
    }
}

#[test]
fn a_later_run_registers_only_what_is_new_and_tells_a_strange_scan() {
    let cohort = Cohort::new(SLICE, 30);
    let first = cohort.run(&cohort.table, &["Score"], None).unwrap().registered();
    let (coordinates, models) = (cohort.work.text("coordinates.csv"), cohort.work.text("models.csv"));
    // The same table, as a spreadsheet in another language saves it.
    let table = format!("Scores;2020\r\n\r\n{}doe99;N/A;;\r\n", cohort.table.replace(',', ";").replace('.', ","));
    assert_eq!(cohort.run(&table.to_uppercase(), &["Score"], None).unwrap().registered(), 0);
    assert_eq!(cohort.work.text("models.csv"), models);

    let new = Folder::new();
    new.write("1.nii.gz", brain(SLICE, radius(4, 30), 0.0, 50));
    new.write("2.nii.gz", brain(SLICE, 0.35, 0.3, 51));
    assert_eq!(cohort.run(&cohort.table, &["Score"], Some(new.path())).unwrap().registered(), 2 * 8);
    assert_eq!(cohort.work.text("coordinates.csv"), coordinates);
    let (far, places) = (cohort.column("new.csv", "relative_distance"), cohort.column("coordinates.csv", "y1"));
    assert!(far[1] > 4.0 * far[0], "{far:?}");
    assert!((cohort.column("new.csv", "y1")[0] / places[4] - 1.0).abs() < 0.2);

    cohort.scans.write("Doe3_t1.nii.gz", brain(SLICE, 0.3, 0.0, 3));
    assert!((8..first / 3).contains(&cohort.run(&cohort.table, &["Score"], None).unwrap().registered()));
    assert!(!cohort.work.path().join("new.csv").exists());
}

#[test]
fn a_run_that_is_stopped_resumes() {
    let (cohort, whole) = (Cohort::new(SLICE, 20), Cohort::new(SLICE, 20));
    let (table, outcomes) = (&cohort.work.write("table.csv", &cohort.table), ["Age".to_owned()]);
    let columns = ClinicalColumns { outcomes: &outcomes, ..ClinicalColumns::default() };
    let study = Study { scans: cohort.scans.path(), table, columns, new: None, output: cohort.work.path() };
    let stop = |step: &str, done: usize, _| assert!(!(step.starts_with("Registering") && done > 0), "stopped");
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert!(
        std::thread::scope(|scope| scope.spawn(|| one_thread.install(|| Population::of(study, &stop))).join()).is_err()
    );
    let [rest, all] = [&cohort, &whole].map(|cohort| cohort.run(&cohort.table, &["Age"], None).unwrap().registered());
    assert!(rest > 0 && rest < all);
    assert_eq!(cohort.work.text("coordinates.csv"), whole.work.text("coordinates.csv"));
}

#[test]
fn bad_input_gets_its_cause_before_any_work() {
    let cohort = Cohort::new(SLICE, 20);
    let refuses = |table: &str, column: &str, phrases: &[&str]| refused(cohort.run(table, &[column], None), phrases);
    let table = &cohort.table;
    refuses(&table.replace("doe", "roe"), "Age", &["0 of the 20 scans have a row", "roe0", "Doe0_t1.nii.gz", "--id"]);
    refuses(&format!("{table}DOE3,1,2,3\n"), "Age", &["line 22", "line 5 has the identifier"]);
    refuses(table, "MMSE", &["no column named \"MMSE\"", "subject, age, score, luck"]);
    refuses(table, "Subject", &["line 2", "not a finite number"]);
    refuses(&table.replace("doe7,", "roe7,"), "Score", &["19 of the scans have a value of Score"]);
    refuses(&table.replace('\n', ",1\n").replacen(",1", ",Site", 1), "Site", &["Site is 1 for every scan"]);
    let odd = |bytes: Vec<u8>, phrases: &[&str]| {
        cohort.scans.write("Doe5_t1.nii.gz", bytes);
        refuses(table, "Age", phrases);
    };
    odd(brain([40, 45, 1], 0.3, 0.0, 5), &["Doe5_t1", "40 x 45", "40 x 44"]);
    odd(nifti(&Image::from_fn(Grid::new(SLICE), |_| 3.0)).unwrap(), &["Doe5_t1", "constant"]);
    let mut stretched = texture(SLICE, 2.0, 0);
    stretched.grid.spacing_mm.x = 2.0;
    odd(nifti(&stretched).unwrap(), &["Doe5_t1", "spacing or orientation"]);
    (0..20).for_each(|subject| _ = cohort.scans.write(&format!("Doe{subject}_t1.nii.gz"), brain(SLICE, 0.3, 0.0, 0)));
    refuses(table, "Age", &["all the scans are the same"]);
    cohort.scans.write("Doe5_t2.nii.gz", brain(SLICE, 0.3, 0.0, 0));
    refuses(table, "Age", &["line 7", "fits both Doe5_t1.nii.gz and Doe5_t2.nii.gz"]);
    assert!(!cohort.work.path().join("distances.kfd").exists());

    let views = Cohort { scans: Folder::new(), ..cohort };
    refused(views.run(&views.table, &["Age"], None), &["holds no images"]);
    for (view, subjects) in [("a", [1, 2, 3]), ("b", [1, 3, 4])] {
        std::fs::create_dir(views.scans.path().join(view)).unwrap();
        subjects.iter().for_each(|subject| _ = views.scans.write(&format!("{view}/Doe{subject}_{view}.png"), ""));
    }
    refused(views.run(&views.table, &["Age"], None), &["it has Doe3_b.png where", "has Doe2_a.png"]);
}

#[test]
#[ignore = "needs ../shared/data"]
fn public_brains_predict_age_and_dementia() {
    let (scans, output) = (public("oasis1-over60-slices"), Folder::new());
    let (table, outcomes) = (scans.join("oasis_cross-sectional.csv"), ["Age", "MMSE", "CDR"].map(String::from));
    let columns = ClinicalColumns { outcomes: &outcomes, ..ClinicalColumns::default() };
    let population =
        Population::of(Study { scans: &scans, table: &table, columns, new: None, output: output.path() }, &quiet)
            .unwrap();
    // These guard the figures in the docs. For MMSE, principal components do better.
    for (outcome, least) in outcomes.iter().zip([0.28, 0.03, 0.09]) {
        assert!(cv_r2(&population, outcome, "manifold") >= least, "{}", population.summary());
    }
}
