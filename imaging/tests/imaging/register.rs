//! Known motions, recovered across modalities.

use kinefold_imaging::input::read_image;
use kinefold_imaging::register::{Method, Registration};
use kinefold_imaging::{Grid, Image};
use nalgebra::{Isometry3, Matrix3, Point3, Rotation3, Translation3, UnitQuaternion, Vector3};
use rand::RngExt;

use crate::generated::{random, texture};
use crate::{Folder, public, quiet, refused};

/// Two modalities of one anatomy, whose tissues are in another order of brightness.
fn modalities(size: [usize; 3], seed: u64) -> [Image; 2] {
    let anatomy = texture(size, 4.0, seed);
    let tissue = |value: f32| [-0.7, 0.0, 0.7].iter().filter(|&&edge| value > edge).count();
    [[20.0, 80.0, 140.0, 200.0], [150.0, 30.0, 220.0, 90.0]]
        .map(|levels| anatomy.map(|value| levels[tissue(value)]).smoothed(0.6))
}

/// Up to 15 mm along and 10° about each axis that the grid allows.
fn motion(grid: &Grid, seed: u64) -> Isometry3<f64> {
    let (mut random, deep) = (random(seed), f64::from(grid.dims() == 3));
    let mut draw = |most: [f64; 3]| Vector3::from(most.map(|most| most * random.random_range(-1.0..1.0)));
    let turn = UnitQuaternion::from_scaled_axis(draw([10.0 * deep, 10.0 * deep, 10.0].map(f64::to_radians)));
    Translation3::from(draw([15.0, 15.0, 15.0 * deep])) * Isometry3::rotation_wrt_point(turn, grid.centre_mm().into())
}

/// The RMS distance between where two motions put landmarks at 10, 50 and 90 % of each side.
fn error_mm(grid: &Grid, found: &Isometry3<f64>, truth: &Isometry3<f64>) -> f64 {
    let share = |point: usize, axis: usize| 0.1 + 0.4 * (point / 3_usize.pow(axis as u32) % 3) as f64;
    let landmark = |point| {
        Point3::from(grid.place_mm(Vector3::from_fn(|axis, _| share(point, axis) * (grid.size[axis] - 1) as f64)))
    };
    ((0..27).map(landmark).map(|point| (found * point - truth * point).norm_squared()).sum::<f64>() / 27.0).sqrt()
}

/// The error after moving `moving` at random and cutting the middle `size` voxels from both.
fn recovers(fixed: &Image, moving: &Image, size: [usize; 3], method: Method, seed: u64) -> f64 {
    let fixed = fixed.cropped([0, 1, 2].map(|axis| (fixed.grid.size[axis] - size[axis]) / 2), size);
    let truth = motion(&fixed.grid, seed);
    let found =
        Registration::find(&fixed, &moving.resampled(&fixed.grid, &truth.inverse(), 0.0), method, &quiet).unwrap();
    error_mm(&fixed.grid, &found.moving_from_fixed, &truth)
}

#[test]
fn slices_of_two_modalities_are_aligned_where_grey_levels_fail() {
    let mut plain: f64 = 0.0;
    for seed in 0..4 {
        let [fixed, moving] = modalities([150, 150, 1], seed);
        let error = |moving, method| recovers(&fixed, moving, [96, 90, 1], method, seed);
        assert!(error(&moving, Method::Laplacian) < 0.3, "seed {seed}: {}", error(&moving, Method::Laplacian));
        assert!(error(&fixed, Method::Intensity) < 0.3, "seed {seed}: {}", error(&fixed, Method::Intensity));
        plain = plain.max(error(&moving, Method::Intensity));
    }
    assert!(plain > 2.0);
}

#[test]
fn volumes_on_different_grids_are_aligned_and_written_as_itk_reads_them() {
    let [fixed, moving] = modalities([80, 80, 80], 1).map(|mut image| {
        image.grid.spacing_mm *= 2.0;
        image
    });
    let fixed = fixed.cropped([18; 3], [44; 3]);
    let truth = motion(&fixed.grid, 5);
    // Sagittal slices, 3 mm thick.
    let steps = Matrix3::new(0.0, 0.0, -3.0, 1.8, 0.0, 0.0, 0.0, -1.8, 0.0);
    let moving = moving.resampled(
        &Grid::with_steps([52, 52, 30], steps, Vector3::new(125.0, 33.0, 124.0)),
        &truth.inverse(),
        0.0,
    );
    let (found, folder) = (Registration::find(&fixed, &moving, Method::Laplacian, &quiet).unwrap(), Folder::new());
    found.outputs(&fixed, &moving, &quiet).unwrap().write(folder.path(), &[]).unwrap();

    let text = std::fs::read_to_string(folder.path().join("transform.tfm")).unwrap();
    let numbers: Vec<f64> =
        text.lines().skip(3).flat_map(str::split_whitespace).filter_map(|word| word.parse().ok()).collect();
    let about = |axis: usize| Rotation3::from_scaled_axis(Vector3::ith(axis, numbers[axis]));
    let turn =
        Isometry3::rotation_wrt_point((about(2) * about(0) * about(1)).into(), Point3::from_slice(&numbers[6..9]));
    let written = Translation3::from(Vector3::from_row_slice(&numbers[3..6])) * turn;
    assert!(text.contains("Euler3DTransform_double_3_3") && found.is_convincing(), "{}", found.summary());
    assert!(error_mm(&fixed.grid, &written, &truth) < 0.4, "{}", error_mm(&fixed.grid, &written, &truth));
    assert_eq!(read_image(&folder.path().join("moved.nii.gz")).unwrap().grid, fixed.grid);
}

#[test]
fn unrelated_images_are_doubted_and_unlike_ones_refused() {
    let ([fixed, _], [_, other]) = (modalities([96, 96, 1], 1), modalities([96, 96, 1], 2));
    let find = |moving: &Image| Registration::find(&fixed, moving, Method::Laplacian, &quiet);
    assert!(find(&other).unwrap().summary().contains("may be wrong"), "{}", find(&other).unwrap().summary());
    refused(find(&texture([20, 20, 20], 2.0, 1)), &["96 x 96", "20 x 20 x 20", "two slices or two volumes"]);
    refused(find(&texture([8, 40, 1], 2.0, 1)), &["8 x 40", "at least 16 x 16"]);
    refused(find(&texture([20, 20, 20], 2.0, 1).slice(0, 3)), &["different planes"]);
    let mut in_metres = other;
    in_metres.grid.spacing_mm /= 1000.0;
    refused(find(&in_metres), &["96.0 and 0.1 mm", "spacing"]);
}

#[test]
#[ignore = "needs the public images"]
fn public_brains_are_aligned_whole_and_cropped() {
    let volume = |name| read_image(&public(&format!("brainweb-t1-t2-pd/volumes/{name}.mha"))).unwrap();
    let volumes = ["t1", "t2", "pd"].map(volume);
    for (a, b) in [(0, 1), (0, 2), (1, 2)] {
        for (size, starts) in [([181, 217, 1], 30), ([90, 100, 1], 30), ([181, 217, 180], 2), ([80, 90, 60], 2)] {
            let error = |seed: u64| {
                let seed = seed + 100 * (a + b) as u64;
                if size[2] > 1 {
                    return recovers(&volumes[a], &volumes[b], size, Method::Laplacian, seed);
                }
                let [fixed, moving] = [a, b].map(|which| volumes[which].slice(2, 60 + 30 * (seed as usize % 3)));
                recovers(&fixed, &moving, size, Method::Laplacian, seed)
            };
            let errors: Vec<f64> = (0..starts).map(error).collect();
            let rms = (errors.iter().map(|error| error * error).sum::<f64>() / starts as f64).sqrt();
            println!("{a}-{b} at {size:?}: {rms:.2} mm");
            assert!(rms <= 0.5 && errors.iter().all(|&error| error < 1.0), "{errors:?}");
        }
    }
}

#[test]
#[ignore = "needs the public images"]
fn public_pair_moved_by_others_is_aligned() {
    let fixed = read_image(&public("brainweb-t1-t2-pd/itk-2d/BrainT1SliceBorder20.png")).unwrap();
    let turn = Isometry3::rotation_wrt_point(
        UnitQuaternion::from_euler_angles(0.0, 0.0, 10_f64.to_radians()),
        Point3::new(110.0, 128.0, 0.0),
    );
    let moves = [
        ("Shifted13x17y", Isometry3::translation(13.0, 17.0, 0.0)),
        ("R10X13Y17", Translation3::new(13.1, 15.9, 0.0) * turn),
    ];
    for (name, truth) in moves {
        let moving =
            read_image(&public(&format!("brainweb-t1-t2-pd/itk-2d/BrainProtonDensitySlice{name}.png"))).unwrap();
        let found = Registration::find(&fixed, &moving, Method::Laplacian, &quiet).unwrap();
        assert!(error_mm(&fixed.grid, &found.moving_from_fixed, &truth) <= 0.5, "{name}");
    }
}
