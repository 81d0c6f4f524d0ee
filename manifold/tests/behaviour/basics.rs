//! The engine against closed forms and plain sums.

use std::f32::consts::TAU;

use kinefold_manifold::{Graph, Points, classify, kernel, kmeans, laplacian_eigenmap, nearest};

use crate::shapes::{cloud, lifted, line, squared};

#[test]
fn refuses_ragged_and_non_finite_points() {
    assert!(Points::new(2, vec![1.0; 3]).is_err());
    assert!(Points::new(0, vec![]).is_err());
    assert!(Points::new(2, vec![0.0, 0.0, 0.0, f32::NAN]).unwrap_err().to_string().contains("value 1 of point 1"));
}

#[test]
fn neighbours_are_exact_among_ties_and_far_from_the_centre() {
    // Two far-apart lattices: many ties, and distances far below the rounding of the squared norms.
    let unit = cloud(500, 5, 1);
    let lattice = unit.as_slice().iter().enumerate().map(|(i, v)| (v * 4.0).floor() + (i / 5 % 2) as f32 * 1e5);
    let points = Points::new(5, lattice.collect()).unwrap();
    // Long points that keys can tell apart, that they cannot, and copies of three.
    let (smooth, rough, copies) =
        (lifted(&cloud(1100, 2, 3), 200), cloud(1100, 60, 4), cloud(3, 12, 5).select((0..1100).map(|at| at % 3)));
    for (points, k) in [(&points, 12), (&unit, 1), (&cloud(7, 3, 2), 20), (&smooth, 9), (&rough, 5), (&copies, 4)] {
        let found = nearest(points, points, k);
        for query in (0..points.len()).step_by(7) {
            let distance = |index: usize| squared(points.row(query), points.row(index));
            let mut order: Vec<usize> = (0..points.len()).collect();
            order.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
            order.truncate(k);
            assert_eq!(found.indices(query), order);
            let (ours, theirs) = (found.squared_distances(query)[order.len() - 1], distance(order[order.len() - 1]));
            assert!((ours - theirs).abs() <= 1e-5 * theirs);
        }
    }
}

#[test]
fn a_ring_has_its_known_repeated_eigenvalues_and_embeds_as_a_circle() {
    for n in [12, 49, 60, 1000, 4000] {
        let ring = (0..n).map(|i| TAU * i as f32 / n as f32).flat_map(|a| [a.cos(), a.sin()]);
        let embedding =
            laplacian_eigenmap(&Graph::nearest(&Points::new(2, ring.collect()).unwrap(), 2, &[]).unwrap(), 10).unwrap();
        for (column, value) in embedding.eigenvalues.iter().enumerate() {
            let exact = 2.0 * (TAU * (column / 2 + 1) as f32 / n as f32 / 2.0).sin().powi(2);
            assert!((value / exact - 1.0).abs() < 1e-3, "{n} points, column {column}: {value} for {exact}");
        }
        assert!(embedding.coordinates.rows().all(|y| (y[0] * y[0] + y[1] * y[1] - 2.0).abs() < 0.01));
    }
}

#[test]
fn pieces_are_bridged_in_their_order() {
    let points = line(&(0..90).map(|i| (i / 30 * 1000 + i % 30) as f32).collect::<Vec<_>>());
    let graph = Graph::nearest(&points, 4, &[]).unwrap();
    assert_eq!(graph.pieces(), 3);
    let y = laplacian_eigenmap(&graph, 1).unwrap().coordinates;
    assert!((y.row(15)[0] - y.row(45)[0]) * (y.row(45)[0] - y.row(75)[0]) > 1.0);
    assert_eq!(Graph::nearest(&points, 4, &[(0, 89), (5, 5)]).unwrap().pieces(), 2);
}

#[test]
fn tiny_duplicated_and_shapeless_sets_embed_repeatably() {
    let copies = |points: Points, times| Points::new(points.dims(), points.as_slice().repeat(times)).unwrap();
    let mut sets: Vec<Points> = [1, 2, 3, 11, 50, 70, 600].map(|n| cloud(n, 40, 3)).into();
    sets.extend([copies(cloud(1, 4, 4), 300), copies(cloud(8, 4, 5), 40), copies(cloud(100, 2, 6), 3)]);
    for points in sets {
        let graph = Graph::nearest(&points, 10, &[]).unwrap();
        let y = laplacian_eigenmap(&graph, 6).unwrap().coordinates;
        assert_eq!(y, laplacian_eigenmap(&graph, 6).unwrap().coordinates);
        for column in 0..6 {
            let mean = |power| y.rows().map(|row| row[column].powi(power)).sum::<f32>() / y.len() as f32;
            let expected = if column + 1 < y.len() { 1.0 } else { 0.0 };
            assert!((mean(2) - mean(1).powi(2) - expected).abs() < 1e-3, "{} points, column {column}", y.len());
        }
    }
}

#[test]
fn kernels_match_their_formula_and_stay_finite_far_away() {
    let (inputs, outputs, queries) = (line(&[0.0, 2.0]), line(&[10.0, 20.0]), line(&[0.0, 1.0, 1e4]));
    let far = (-2.0_f32).exp();
    let estimates = kernel::regress(&inputs, &outputs, &queries, 1.0);
    assert!(squared(estimates.as_slice(), &[(10.0 + 20.0 * far) / (1.0 + far), 15.0, 20.0]) < 1e-9);
    assert_eq!(kernel::regress(&inputs, &outputs, &queries, 0.0).as_slice(), [10.0, 15.0, 20.0]);
    let density = kernel::density(&inputs, &queries, 1.0);
    assert!(squared(&density, &[(1.0 + far) / 2.0, (-0.5_f32).exp(), 0.0]) < 1e-12);
    assert!(density[2].ln().is_finite());
}

#[test]
fn kmeans_finds_separate_groups_and_leaves_none_empty() {
    let clusters = kmeans(&line(&[0.0, 100.0, 2.0, 102.0, 500.0]), 3, 7);
    let centres: Vec<f32> = clusters.labels.iter().map(|&label| clusters.centres.row(label)[0]).collect();
    assert_eq!(centres, [1.0, 101.0, 1.0, 101.0, 500.0]);
    assert_eq!(kmeans(&line(&[1.0, 2.0, 1.0, 2.0]), 4, 0).centres.len(), 2);
    assert!(kmeans(&line(&[]), 4, 0).centres.is_empty());
    let clusters = kmeans(&cloud(300, 2, 8), 120, 1);
    assert!((0..120).all(|label| clusters.labels.contains(&label)));
}

#[test]
fn a_dissimilarity_maps_as_points_do() {
    let mapped = kernel::map(&line(&[10.0, 20.0, 99.0]), &[0.0, 2.0, f32::INFINITY], 1.0);
    assert!(
        squared(&mapped, kernel::regress(&line(&[0.0, 2.0]), &line(&[10.0, 20.0]), &line(&[0.0]), 1.0).as_slice())
            < 1e-9
    );
}

#[test]
fn the_classifier_counts_votes_and_breaks_ties_by_nearness() {
    let votes = |k| classify(&line(&[0.0, 1.0, 2.0, 3.0]), &[7, 5, 5, 7], &line(&[0.1]), k).unwrap()[0];
    assert_eq!([1, 2, 3].map(|k| (votes(k).label, votes(k).confidence)), [(7, 1.0), (7, 0.5), (5, 2.0 / 3.0)]);
}
