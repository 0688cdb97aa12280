//! The adaptive search against enumeration, and what it reports of itself.

use subdiff_saa::families::{Family, Lad};
use subdiff_saa::rand::{RngExt, SeedableRng};
use subdiff_saa::rand_distr::StandardNormal;
use subdiff_saa::sets::{Ball, Point, Polytope, Zonotope};
use subdiff_saa::{Estimator, RandomSet, Search, Stream, Study, hausdorff};

/// The largest norm of centre + Σ ±gᵢ, by a Gray code over all signs.
fn compute_max_vertex_norm(center: &[f64], generators: &[f64]) -> f64 {
    let generators: Vec<_> = generators.chunks(center.len()).collect();
    let corner = |j: usize| center[j] + generators.iter().map(|g| g[j]).sum::<f64>();
    let mut vertex: Vec<_> = (0..center.len()).map(corner).collect();
    let square = |vertex: &[f64]| vertex.iter().map(|v| v * v).sum::<f64>();
    let mut max_square = square(&vertex);
    for code in 1..1u32 << generators.len() {
        let flipped = code.trailing_zeros();
        let change = if (code ^ code >> 1) >> flipped & 1 == 1 { -2.0 } else { 2.0 };
        vertex.iter_mut().zip(generators[flipped as usize]).for_each(|(v, g)| *v += change * g);
        max_square = max_square.max(square(&vertex));
    }
    max_square.sqrt()
}

#[test]
fn the_farthest_vertex_of_a_zonotope_is_found() {
    let rng = &mut Stream::seed_from_u64(0);
    let mut normals = |len| (0..len).map(|_| rng.sample(StandardNormal)).collect::<Vec<f64>>();
    for offset in [0.0, 1.0] {
        let exact_hits = (0..100).filter(|case| {
            let dim = 6 + case % 13;
            let count = 14 + case % 5;
            let center: Vec<_> = normals(dim).iter().map(|c| offset * c).collect();
            let generators = normals(dim * count);
            let expected = compute_max_vertex_norm(&center, &generators);
            let zonotope = Zonotope::new(center, generators).unwrap();
            let distance = hausdorff(&zonotope, &Point::new(vec![0.0; dim]).unwrap()).unwrap();
            (distance.value / expected - 1.0).abs() < 1e-9
        });
        let exact_hits = exact_hits.count();
        println!("{exact_hits} of 100 with offset {offset}");
        assert!(exact_hits >= 98);
    }
}

#[test]
fn a_large_polytope_is_searched_until_its_farthest_vertex_is_found() {
    let rng = &mut Stream::seed_from_u64(0);
    for _ in 0..5 {
        let vertices: Vec<f64> = (0..10_000 * 8).map(|_| rng.sample(StandardNormal)).collect();
        let norms = vertices.chunks(8).map(|vertex| compute_max_vertex_norm(vertex, &[]));
        let expected = norms.fold(0.0, f64::max);
        let polytope = Polytope::new(8, vertices).unwrap();
        let distance = hausdorff(&polytope, &Point::new([0.0; 8]).unwrap()).unwrap();
        assert!((distance.value / expected - 1.0).abs() < 1e-9, "{distance:?} is not {expected}");
    }
}

#[test]
fn a_single_maximum_is_confirmed_at_once() {
    let [a, b] = [(1.0, 2.0), (0.0, 1.0)].map(|(c, r)| Ball::new([c; 10], r).unwrap());
    let search = hausdorff(&a, &b).unwrap().search;
    assert!(search.is_confirmed() && search.ascents <= 32, "{search:?}");
    assert_eq!(Estimator::sampling(64).distance(&a, &b).unwrap().search, Search::default());
}

#[test]
fn a_long_sum_stops_at_the_work_limit_and_says_so() {
    let family = Lad::new(64).unwrap();
    let average = family.average(4096, &mut Stream::seed_from_u64(0)).unwrap();
    let search = hausdorff(&average, &family.expectation().unwrap()).unwrap().search;
    assert!(search.ascents == 16 && !search.is_confirmed(), "{search:?}");

    let study = Study { replicates: 2, ..Study::default() };
    assert_eq!(study.measure_family(&family, 4096).unwrap().unconfirmed, 2);
    assert_eq!(study.measure_family(&Lad::new(2).unwrap(), 64).unwrap().unconfirmed, 0);
}
