//! An embedding depends on the points' distances alone.

use kinefold_manifold::{Fitted, Method, Neighbourhood, Options, Points};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::shapes::{bent, cloud, column, correlation, each};

fn coordinates(points: Points, method: Method) -> Points {
    let options =
        Options { method, dims: Some(2), neighbourhood: Some(Neighbourhood::Nearest(12)), ..Options::default() };
    Fitted::new(points, &options).unwrap().embedding().coordinates.clone()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn order_translation_and_rotation_change_at_most_a_sign(
        seed: u64,
        order in (60..500_usize).prop_flat_map(|len| Just((0..len).collect::<Vec<_>>()).prop_shuffle()),
        shift in prop::array::uniform3(-20.0..20.0_f32),
        angles in prop::array::uniform3(-3.0..3.0_f32),
    ) {
        let points = bent(&cloud(order.len(), 2, seed));
        let moved = each(&points.select(order.iter().copied()), |p| {
            let mut p = [p[0], p[1], p[2]];
            for (a, (sin, cos)) in angles.map(f32::sin_cos).into_iter().enumerate() {
                let b = (a + 1) % 3;
                (p[a], p[b]) = (cos * p[a] - sin * p[b], sin * p[a] + cos * p[b]);
            }
            [0, 1, 2].map(|at| p[at] + shift[at])
        });
        for method in [Method::Laplacian, Method::Isomap, Method::Pca, Method::Scaling] {
            let before = coordinates(points.clone(), method).select(order.iter().copied());
            let after = coordinates(moved.clone(), method);
            for at in 0..2 {
                let agreement = correlation(&column(&before, at), &column(&after, at));
                prop_assert!(agreement > 0.999, "{method:?}, column {at}: {agreement}");
            }
        }
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let points = bent(&cloud(6000, 2, 1));
    let on = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    for method in [Method::Laplacian, Method::Isomap, Method::Pca] {
        let [one, three] = [1, 3].map(|threads| on(threads).install(|| coordinates(points.clone(), method)));
        assert_eq!(one, three);
    }
}
