//! Projections, compared with Clarabel, and the validation of sets.

use std::assert_matches;

use clarabel::solver::SupportedConeT::{NonnegativeConeT, ZeroConeT};
use dca_core::rand::SeedableRng;
use dca_core::sets::{Ball, Bounds, Intersection, Polyhedron, Product, Simplex};
use dca_core::vector::dot;
use dca_core::{Error, FeasibleSet, Generator};
use proptest::prelude::*;

use crate::conic_program::ConicProgram;
use crate::fixtures::{TestSet, create_box, create_config, distance, sample_uniform};

/// Log-uniform from 0.01 to 100.
fn sample_weights(rng: &mut Generator, dimension: usize) -> Vec<f64> {
    sample_uniform(rng, dimension).iter().map(|u| 100_f64.powf(*u)).collect()
}

fn create_program(sets: &[TestSet], dimension: usize) -> ConicProgram {
    let mut program = ConicProgram::default();
    sets.iter().for_each(|&set| program.add_set(set, dimension));
    program
}

proptest! {
    #![proptest_config(create_config(100))]

    #[test]
    fn projection_matches_clarabel(seed: u64, set in TestSet::strategy(0..4), d in 1..12_usize) {
        let mut x = sample_uniform(&mut Generator::seed_from_u64(seed), d);
        let expected = create_program(&[set], d).project(&x, &vec![1.0; d]);
        set.build(d).project(&mut x);
        prop_assert!(set.contains(&x));
        prop_assert!(distance(&x, &expected) < 1e-4);
    }
}

proptest! {
    #![proptest_config(create_config(300))]

    #[test]
    fn weighted_projection_matches_clarabel(seed: u64, set in TestSet::strategy(0..4), d in 1..10_usize) {
        let rng = &mut Generator::seed_from_u64(seed);
        let mut x = sample_uniform(rng, d);
        let weights = sample_weights(rng, d);
        let expected = create_program(&[set], d).project(&x, &weights);
        prop_assert!(set.build(d).project_weighted(&mut x, &weights));
        prop_assert!(distance(&x, &expected) < 1e-4);
    }

    /// Constraints are duplicated, and many are active at one point, so the multipliers are not unique.
    #[test]
    fn degenerate_polyhedron_matches_clarabel(
        seed: u64, d in 1..15_usize, equality_count in 0..4_usize, inequality_count in 0..25_usize,
        has_bounds: bool, slack in prop::sample::select(&[0.0, 0.1]), log_scale in -1.0..6.0_f64,
    ) {
        let rng = &mut Generator::seed_from_u64(seed);
        let mut program = create_program(&[if has_bounds { TestSet::Box } else { TestSet::Unconstrained }], d);
        let mut feasible_point = sample_uniform(rng, d);
        create_box(d).project(&mut feasible_point);
        let mut set = if has_bounds { Polyhedron::within(create_box(d)) } else { Polyhedron::new(d) };
        for index in 0..equality_count + inequality_count {
            let is_equality = index < equality_count;
            let a = sample_uniform(rng, d);
            let b = dot(&a, &feasible_point) + if is_equality { 0.0 } else { slack };
            for _ in 0..=index % 2 {
                set = if is_equality { set.equal(&a, b) } else { set.at_most(&a, b) }.unwrap();
            }
            program.add_cone(if is_equality { ZeroConeT } else { NonnegativeConeT }, [(a, b)]);
        }
        let mut x = sample_uniform(rng, d);
        let weights = sample_weights(rng, d);
        let mut distant_x: Vec<f64> = x.iter().map(|x| x * 10_f64.powf(log_scale)).collect();
        let expected = program.project(&x, &weights);
        set.project_weighted(&mut x, &weights);
        prop_assert!(distance(&x, &expected) < 1e-4, "{x:?}, expected {expected:?}");

        set.project(&mut distant_x);
        let mut reprojected_x = distant_x.clone();
        set.project(&mut reprojected_x);
        prop_assert!(distance(&distant_x, &reprojected_x) < 1e-6);
    }

    #[test]
    fn intersection_matches_clarabel(seed: u64, d in 1..10_usize) {
        let mut x = sample_uniform(&mut Generator::seed_from_u64(seed), d);
        let expected = create_program(&[TestSet::Box, TestSet::Ball], d).project(&x, &vec![1.0; d]);
        let ball = Intersection::default().with(Ball::new(0.3).unwrap()).unwrap();
        ball.with(create_box(d)).unwrap().project(&mut x);
        prop_assert!(distance(&x, &expected) < 1e-4);
    }
}

#[test]
fn simplex_projection_of_distant_point_preserves_total() {
    let mut x = [1e20, 3.0, 1e20];
    Simplex::UNIT.project(&mut x);
    assert_eq!(x, [0.5, 0.0, 0.5]);
}

#[test]
fn rejects_invalid_radius_total_and_bounds() {
    let nan = f64::NAN;
    let infinity = f64::INFINITY;
    for value in [0.0, -1.0, nan, infinity] {
        assert_matches!(Ball::new(value), Err(Error::Invalid { name: "the ball's radius", .. }));
        assert_matches!(
            Simplex::new(value),
            Err(Error::Invalid { name: "the simplex's total", .. })
        );
    }
    for (lower, upper, expected) in [
        (1.0, 0.0, "an upper bound"),
        (nan, 0.0, "a lower bound"),
        (0.0, nan, "an upper bound"),
        (infinity, infinity, "a lower bound"),
    ] {
        let result = Bounds::new(vec![lower], vec![upper]);
        assert_matches!(result, Err(Error::Invalid { name, .. }) if name == expected);
    }
    assert_matches!(Bounds::new(vec![-infinity], vec![infinity]), Ok(_));
}

#[test]
fn rejects_empty_polyhedron() {
    let half_space = Polyhedron::new(2).at_most(&[1.0, 1.0], 1.0).unwrap();
    assert_eq!(half_space.clone().at_least(&[2.0, 2.0], 2.1), Err(Error::EmptySet));
    assert_eq!(half_space.equal(&[0.0, 0.0], 1.0), Err(Error::EmptySet));
    let unit_square = Bounds::new(vec![0.0; 2], vec![1.0; 2]).unwrap();
    assert_eq!(Polyhedron::within(unit_square).equal(&[1.0, 1.0], 3.0), Err(Error::EmptySet));
}

#[test]
fn rejects_dimension_mismatch() {
    let errors = [
        Bounds::new(vec![0.0; 2], vec![1.0]).err(),
        Polyhedron::new(2).equal(&[1.0], 0.0).err(),
        Product::default().with(2, create_box(1)).err(),
    ];
    for error in errors {
        assert_matches!(error, Some(Error::Dimension { actual: 1, expected: 2, .. }));
    }
}
