//! `slices`, on simulated bodies whose regions are known.

use std::path::PathBuf;

use kinefold_imaging::output::nifti;
use kinefold_imaging::slices::{Classification, Model, Training};
use kinefold_imaging::{Grid, Image, Result};
use nalgebra::{Matrix3, Vector3};
use rand::RngExt;

use crate::generated::{random, texture};
use crate::{Folder, public, quiet, refused};

const REGIONS: [&str; 3] = ["lung", "abdomen", "pelvis"];
const SLICES: usize = 36;

/// A simulated CT scan from the chest down, of a body with its own size and place, on a table. Lungs shrink through
/// the first third, a liver and a kidney drift through the second, and hip bones part through the last.
fn body(seed: u64) -> Image {
    let (mut random, noise) = (random(seed), texture([64, 64, SLICES], 1.0, seed));
    let [width, depth, x0, y0] =
        [20.0..26.0, 13.0..18.0, 28.0..36.0, 24.0..32.0].map(|range| random.random_range(range));
    let steps_mm = Matrix3::from_diagonal(&Vector3::new(6.0, 6.0, -10.0));
    Image::from_fn(Grid::with_steps([64, 64, SLICES], steps_mm, Vector3::zeros()), |at| {
        let (x, y, down): (f32, f32, f32) =
            ((at[0] as f32 - x0) / width, (at[1] as f32 - y0) / depth, at[2] as f32 / 12.0);
        let level = match (at[2] / 12, down.fract()) {
            _ if at[1] == 58 => 200.0,
            _ if x.hypot(y) > 1.0 => -1000.0,
            (0, on) if (x.abs() - 0.48).hypot(0.6 * y) < 0.38 - 0.15 * on => -850.0,
            (1, on) if (x + 0.4).hypot(y + 0.3 - 0.3 * on) < 0.4 || (x - 0.5).hypot(y - 0.4 * on) < 0.2 => 160.0,
            (2, on) if (x.abs() - 0.3 - 0.3 * on).hypot(0.5 * (y - 0.3)) < 0.16 => 700.0,
            _ => 30.0,
        };
        level + 8.0 * noise.at(at)
    })
}

/// Scans named `Doe0.nii.gz` and so on, and the rows of their labels.
fn study(patients: u64) -> (Folder, String) {
    let (folder, mut rows) = (Folder::new(), String::new());
    for patient in 0..patients {
        folder.write(&format!("Doe{patient}.nii.gz"), nifti(&body(patient)).unwrap());
        (0..SLICES).for_each(|slice| rows += &format!("Doe{patient},{slice},{},Doe {patient}\n", REGIONS[slice / 12]));
    }
    (folder, rows)
}

fn train(folder: &Folder, rows: &str) -> Result<Training> {
    let labels = folder.write("labels.csv", format!("file,slice,region,patient\n{rows}"));
    Training::of(&[folder.path().into()], &labels, &[], &quiet)
}

fn classified(model: &Model, image: &Image) -> Vec<Option<String>> {
    let folder = Folder::new();
    let found = Classification::of(model, &[folder.write("new.nii.gz", nifti(image).unwrap())], &quiet).unwrap();
    found.regions().into_iter().map(|region| region.map(String::from)).collect()
}

#[test]
fn a_saved_model_labels_a_new_body_however_its_file_is_turned() {
    let ((folder, rows), out) = (study(4), Folder::new());
    let training = train(&folder, &rows).unwrap();
    assert!(training.accuracy().unwrap() > 0.95, "{}", training.summary());
    training.outputs().unwrap().write(out.path(), &[]).unwrap();
    assert!(out.text("report.html").contains("data:image/jpeg") && !out.text("report.html").contains("Doe0"));
    assert!(out.text("confusion.csv").contains("laplacian,lung,pelvis,0\n"));
    let model = Model::read(&out.path().join("model.kfs")).unwrap();

    let mut new = body(9);
    new.values[..64 * 64].fill(-1000.0);
    let found = classified(&model, &new);
    let right = (1..SLICES).filter(|&slice| found[slice].as_deref() == Some(REGIONS[slice / 12])).count();
    assert!(found[0].is_none() && right >= 33, "{found:?}");
    // The same body, stored with its axes running to the head, the front and the right.
    let steps = new.grid.steps_mm();
    let steps_mm = -Matrix3::from_columns(&[steps.column(2), steps.column(1), steps.column(0)]);
    let grid = Grid::with_steps([SLICES, 64, 64], steps_mm, Vector3::zeros());
    let turned = Image::from_fn(grid, |[z, y, x]| new.at([63 - x, 63 - y, SLICES - 1 - z]));
    assert_eq!(classified(&model, &turned).into_iter().rev().collect::<Vec<_>>(), found);

    let mut bytes = std::fs::read(out.path().join("model.kfs")).unwrap();
    bytes[100] ^= 1;
    refused(Model::read(&out.write("bad.kfs", bytes)), &["bad.kfs", "damaged"]);
    refused(Model::read(&out.path().join("accuracy.csv")), &["not a model of slices", "slices train"]);
}

#[test]
fn a_patient_is_held_out_with_all_their_scans() {
    // Each patient has two copies of a scan, and one has its labels in reverse. Only a leak could get those right.
    let (folder, mut rows) = (Folder::new(), String::new());
    for (patient, copy) in [(0, "a"), (0, "b"), (1, "a"), (1, "b")] {
        folder.write(&format!("{patient}{copy}.nii.gz"), nifti(&body(patient)).unwrap());
        for slice in (0..12).chain(24..36) {
            let region = ["upper", "lower"][usize::from((slice < 12) == (patient == 0))];
            rows += &format!("{patient}{copy}.nii.gz,{slice},{region},P{patient}\n");
        }
    }
    assert!(train(&folder, &rows).unwrap().accuracy().unwrap() < 0.1);
}

#[test]
fn one_scan_gives_its_order_and_no_accuracy() {
    let (folder, rows) = study(1);
    let training = train(&folder, &rows).unwrap();
    assert!(training.accuracy().is_none() && training.summary().contains("accuracy is unknown"));
    assert!(training.order().unwrap() > 0.95, "{}", training.summary());
}

#[test]
fn bad_input_gets_its_cause() {
    let (folder, rows) = study(1);
    refused(train(&Folder::new(), &rows), &["holds no images"]);
    refused(train(&folder, &rows.replace("Doe", "Roe")), &["labels.csv", "no row names any", "Roe0", "Doe0.nii.gz"]);
    refused(train(&folder, &format!("{rows}doe0,36,pelvis\n")), &["line 38", "has 36 axial slices"]);
    refused(train(&folder, &format!("{rows}Doe0,0,pelvis\n")), &["line 38", "line 2 gives the same slice"]);
    refused(train(&folder, &format!("{rows}Doe0,0,LUNG,Roe\n")), &["line 38", "another patient"]);
    refused(train(&folder, "Doe0,1.5,lung\n"), &["line 2", "whole number"]);
    refused(train(&folder, "Doe0,,lung\n"), &["2 to 64 regions"]);
    folder.write("Doe0.nii.gz", nifti(&body(0).map(|_| 7.0)).unwrap());
    refused(train(&folder, &rows), &["Doe0.nii.gz", "constant"]);
    folder.write("Doe0.nii.gz", nifti(&body(0).resized([64, 8, SLICES])).unwrap());
    refused(train(&folder, &rows), &["64 x 8 x 36", "at least 16"]);
}

#[test]
#[ignore = "needs ../shared/data"]
fn public_slices_get_their_regions_and_their_order() {
    let path = |name: &str| -> PathBuf { public("body-regions").join(name) };
    let wanted = REGIONS.map(String::from);
    let single = Training::of(&[path("single-slices")], &path("single_slice_labels.csv"), &wanted, &quiet).unwrap();
    assert!(single.accuracy().unwrap() >= 0.9, "{}", single.summary());
    let pet = Training::of(&[path("volumes/pet1_head_to_thigh.nii.gz")], &path("volume_labels.csv"), &[], &quiet);
    assert!(pet.unwrap().order().unwrap() > 0.99);

    let (labels, mut outcomes) = (std::fs::read_to_string(path("volume_labels.csv")).unwrap(), Vec::new());
    for name in ["ct1_head_neck", "ct2_chest", "ct3_chest", "ct4_abdomen_pelvis"] {
        let found = Classification::of(single.model(), &[path(&format!("volumes/{name}.nii.gz"))], &quiet).unwrap();
        let truths = labels.lines().filter(|row| row.starts_with(name)).map(|row| row.split(',').nth(2).unwrap());
        let known = truths.zip(found.regions()).filter(|(truth, _)| REGIONS.contains(truth));
        outcomes.extend(known.map(|(truth, region)| region == Some(truth)));
    }
    let right = outcomes.iter().filter(|&&is_right| is_right).count();
    println!("{right} of {} slices of the volumes are right", outcomes.len());
    assert!(outcomes.len() == 308 && right >= 290);
}
