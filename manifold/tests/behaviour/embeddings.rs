//! The embeddings against the coordinates from which their points were made.

use kinefold_manifold::{Cem, Fitted, Items, Method, Options, Pca, Points, classical_scaling, embed};

use crate::shapes::{bent, cloud, column, correlation, each, lifted, rank_correlation, squared};

fn fit(points: &Points, method: Method, dims: Option<usize>) -> Fitted {
    Fitted::new(points.clone(), &Options { method, dims, ..Options::default() }).unwrap()
}

#[test]
fn a_strip_gets_its_width_by_default() {
    for (len, length, seed) in [(2000, 6.0, 1), (2000, 6.0, 2), (3000, 2.0, 3), (8000, 6.0, 4), (8000, 15.0, 5)] {
        let strip = each(&cloud(len, 2, seed), |p| [length * p[0], p[1]]);
        let fitted = fit(&strip, Method::Laplacian, None);
        let y = &fitted.embedding().coordinates;
        assert_eq!(y.dims(), 2);
        for side in 0..2 {
            let found = rank_correlation(&column(y, side), &column(&strip, side));
            assert!(found > 0.9, "{found} along side {side} of {length} by 1");
        }
    }
}

#[test]
fn isomap_unbends_a_sheet_with_and_without_landmarks() {
    for len in [800, 3000] {
        let unit = cloud(len, 2, 6);
        let fitted = fit(&bent(&unit), Method::Isomap, None);
        let y = &fitted.embedding().coordinates;
        assert_eq!((y.dims(), fitted.summary().landmarks.is_some()), (2, len > 1000));
        assert!((0..2).all(|side| correlation(&column(y, side), &column(&unit, side)) > 0.99));
        let deviation = (fitted.embedding().eigenvalues[0] / len as f32).sqrt();
        assert!((deviation / (4.0 / 12_f32.sqrt()) - 1.0).abs() < 0.06, "{deviation}");
    }
}

#[test]
fn scaling_and_pca_keep_the_distances_of_flat_points_and_invent_no_direction() {
    let flat = each(&cloud(150, 2, 7), |p| std::array::from_fn::<_, 120, _>(|at| p[at % 2] * (at % 5) as f32));
    let (pca, linear) = Pca::fit(&flat, 3).unwrap();
    for embedding in [&linear, &classical_scaling(Items::Points(&flat), 3).unwrap()] {
        let y = &embedding.coordinates;
        assert!(
            (1..150).all(|at| (squared(y.row(0), y.row(at)) / squared(flat.row(0), flat.row(at)) - 1.0).abs() < 1e-3)
        );
        assert!(embedding.directions == 2 && column(y, 2).iter().all(|&y| y == 0.0));
    }
    assert!(squared(pca.reconstruct(&pca.map(&flat).unwrap()).unwrap().as_slice(), flat.as_slice()) < 1e-6);
}

#[test]
fn many_components_are_found_where_a_few_tower_over_noise() {
    for (seed, strength) in (0..12).zip([3.0, 30.0, 300.0].into_iter().cycle()) {
        let (smooth, noise) = (lifted(&cloud(300, 2, seed), 600), cloud(300, 600, seed + 50));
        let values = smooth.as_slice().iter().zip(noise.as_slice()).map(|(smooth, noise)| strength * smooth + noise);
        let scores = Pca::fit(&Points::new(600, values.collect()).unwrap(), 30).unwrap().1.coordinates;
        let columns: Vec<_> = (0..30).map(|at| column(&scores, at)).collect();
        assert!((1..30).all(|at| (0..at).all(|other| correlation(&columns[at], &columns[other]) < 1e-3)), "{seed}");
    }
}

#[test]
fn new_points_land_where_they_belong_and_come_back() {
    let (unit, fresh) = (cloud(900, 2, 8), each(&cloud(200, 2, 9), |p| [0.1 + 0.8 * p[0], 0.1 + 0.8 * p[1]]));
    for method in [Method::Laplacian, Method::Isomap, Method::Cem] {
        let fitted = fit(&bent(&unit), method, Some(2));
        assert_eq!(fitted.map(&bent(&unit)).unwrap(), fitted.embedding().coordinates);
        let y = fitted.map(&bent(&fresh)).unwrap();
        assert!((0..2).all(|side| correlation(&column(&y, side), &column(&fresh, side)) > 0.95), "{method:?}");
        let miss = squared(fitted.reconstruct(&y).unwrap().as_slice(), bent(&fresh).as_slice()) / 200.0;
        assert!(miss < 0.004, "{method:?}: {miss}");
        assert!(fitted.map(&fresh).is_err());
    }
}

#[test]
fn quality_tells_enough_dimensions_from_too_few_with_points_or_distances() {
    let sheet = lifted(&cloud(600, 2, 10), 20);
    let [too_few, enough] = [1, 2].map(|dims| fit(&sheet, Method::Isomap, Some(dims)).summary().quality);
    assert!(enough < 1.2 && too_few > 5.0, "{enough} and {too_few}");
    let distance = |a: usize, b: usize| squared(sheet.row(a), sheet.row(b)).sqrt();
    let options = Options { method: Method::Isomap, dims: Some(2), ..Options::default() };
    assert!((embed(Items::Measured(600, &distance), &options).unwrap().1.quality / enough - 1.0).abs() < 0.01);
}

#[test]
fn a_ring_is_given_two_dimensions() {
    let ring =
        each(&cloud(600, 1, 11), |p| [(std::f32::consts::TAU * p[0]).cos(), (std::f32::consts::TAU * p[0]).sin()]);
    assert_eq!(fit(&ring, Method::Laplacian, None).embedding().coordinates.dims(), 2);
}

#[test]
fn copies_change_nothing() {
    let points = bent(&cloud(400, 2, 12));
    let rows = || (0..400).chain((0..3000).map(|at| at % 50));
    let (plain, crowded) =
        (fit(&points, Method::Laplacian, None), fit(&points.select(rows()), Method::Laplacian, None));
    assert_eq!(crowded.embedding().coordinates, plain.embedding().coordinates.select(rows()));
    assert_eq!(crowded.summary().duplicates, 3000);
    assert!(Fitted::new(points.select([5; 30]), &Options::default()).is_err());
}

#[test]
fn optimising_finds_a_noisy_arc_from_a_straight_start() {
    // Sums of three uniform numbers are close to normal noise, here with a deviation of 0.1.
    let noise = |p: &[f32]| 0.2 * (p[0] + p[1] + p[2] - 1.5);
    let arc = each(&cloud(800, 7, 13), |p| [(4.2 * p[6]).cos() + noise(p), (4.2 * p[6]).sin() + noise(&p[3..])]);
    let off_curve = |points: &Points| points.rows().map(|p| (p[0].hypot(p[1]) - 1.0).powi(2)).sum::<f32>() / 800.0;
    let straight = Pca::fit(&arc, 1).unwrap().1.coordinates;
    let [start, optimised] = [Some(0), None].map(|steps| {
        let cem = Cem::fit(&arc, &straight, 1, steps).unwrap();
        off_curve(&cem.reconstruct(&cem.map(&arc).unwrap()).unwrap())
    });
    println!("noisy {}, start {start}, optimised {optimised}", off_curve(&arc));
    assert!(optimised < 0.5 * start && optimised < 0.5 * off_curve(&arc));
}

#[test]
fn every_method_takes_the_smallest_sets() {
    for (len, dims) in [(2, 1), (3, 3), (4, 1), (9, 40), (21, 2), (97, 5), (200, 3)] {
        for method in [Method::Laplacian, Method::Isomap, Method::Pca, Method::Scaling, Method::Cem] {
            for asked in [None, Some(5)].into_iter().filter(|_| method != Method::Cem || len > 20) {
                let fitted = fit(&cloud(len, dims, 14), method, asked);
                assert!(fitted.embedding().coordinates.len() == len && fitted.summary().quality.is_finite());
            }
        }
    }
}
