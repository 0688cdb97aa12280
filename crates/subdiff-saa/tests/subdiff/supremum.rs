//! The suprema over x against closed forms, and selectors against Δₙ.

#[path = "../../examples/selectors/trial.rs"]
mod trial;

use std::f64::consts::{FRAC_2_PI, LN_2, PI};

use subdiff_saa::rand::{RngExt, SeedableRng};
use subdiff_saa::sets::{Cuboid, Point};
use subdiff_saa::{ConvexSet, Estimate, RandomFunction, Region, Result, Stream, Study};

use crate::support::assert_rejects;

fn study(replicates: usize) -> Study {
    Study { replicates, ..Study::default() }
}

#[track_caller]
fn assert_near(actual: Estimate, expected: f64) {
    assert!((actual.value - expected).abs() < 3.0 * actual.stderr, "{actual:?} is not {expected}");
}

/// ∂ max(x − ω, 0). With ω uniform on [0, 1], the average is the empirical distribution function.
fn hinge_subdifferential(x: &[f64], &omega: &f64) -> Result<Cuboid> {
    Cuboid::new([f64::from(x[0] > omega)], [f64::from(x[0] >= omega)])
}

#[test]
fn a_hinge_has_the_errors_of_a_binomial_and_of_kolmogorov() {
    let function = RandomFunction::new(|rng| rng.random(), hinge_subdifferential);
    let region = Region::cuboid([0.0], [1.0]).unwrap();
    let actual = study(200).measure_over(&function, |x| Point::new(x), &region, 100).unwrap();
    assert!((actual.worst_point[0] - 0.5).abs() < 0.2);
    assert_near(actual.sup_of_mean.mean(), FRAC_2_PI.sqrt() * 0.5 / 10.0);
    assert_near(actual.mean_of_sup.mean(), (PI / 2.0).sqrt() * LN_2 / 10.0 - 1.0 / 600.0);
    assert!(actual.sup_of_mean.draws.iter().zip(&actual.mean_of_sup.draws).all(|(a, b)| a <= b));
}

#[test]
fn a_sampled_expectation_reports_its_error_over_the_region() {
    let function = RandomFunction::new(|rng| rng.random(), hinge_subdifferential);
    let region = Region::cuboid([0.0], [1.0]).unwrap();
    let sampled = study(4).measure_over_sampled(&function, 2500, &region, 25).unwrap().mean_of_sup;
    let exact = study(4).measure_over(&function, |x| Point::new(x), &region, 25).unwrap();
    // Kolmogorov's law puts √size times the error between 0.4 and 1.7 with a chance of 99%.
    assert!((0.4..1.7).contains(&(50.0 * sampled.floor)), "{}", sampled.floor);
    assert!((sampled.mean().value - exact.mean_of_sup.mean().value).abs() < 1.7 / 50.0);
}

#[test]
fn the_search_reaches_the_far_side_of_a_region_and_stays_inside() {
    // φ = ω‖x‖²/2 has Δₙ(x) = |mean ω|·‖x‖.
    let function = RandomFunction::new(
        |rng| rng.random_range(-1.0..1.0),
        |x, omega: &f64| Point::new(x.iter().map(|x| omega * x).collect::<Vec<_>>()),
    );
    let regions = [(Region::ball([1.0; 9], 2.0), 5.0), (Region::cuboid([0.0; 9], [2.0; 9]), 6.0)];
    for (region, max_norm) in regions {
        let origin = |_: &[f64]| Point::new([0.0; 9]);
        let actual = study(2).measure_over(&function, origin, &region.unwrap(), 3).unwrap();
        let relative_norm = actual.worst_point.iter().map(|x| x * x).sum::<f64>().sqrt() / max_norm;
        assert!((0.97..1.0 + 1e-12).contains(&relative_norm), "{relative_norm}");
    }
}

#[test]
fn an_added_kink_is_found_on_any_number_of_threads() {
    // φ = w₁ max(x − 0.3, 0) + w₂ max(0.3 − x, 0) errs by one weight off its kink, and both on it.
    let subdifferential = |x: &[f64], &[right, left]: &[f64; 2]| {
        Cuboid::new(
            [if x[0] > 0.3 { right } else { -left }],
            [if x[0] < 0.3 { -left } else { right }],
        )
    };
    let function = RandomFunction::new(|rng| rng.random(), subdifferential);
    let region = Region::ball([0.0], 1.0).unwrap().including([0.3]).unwrap().evaluations(16);
    let run = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            study(16).measure_over(&function, |x| subdifferential(x, &[0.5; 2]), &region, 9)
        })
    };
    assert_eq!(run(1).unwrap().worst_point, [0.3]);
    assert_eq!(run(1), run(3));
}

#[test]
fn boxed_callbacks_and_sets_give_the_same_result() {
    type Set = Box<dyn ConvexSet + Send + Sync>;
    type Subdifferential = Box<dyn Fn(&[f64], &f64) -> Result<Set> + Sync>;
    let draw: Box<dyn Fn(&mut Stream) -> f64 + Sync> = Box::new(|rng| rng.random());
    let subdifferential: Subdifferential =
        Box::new(|x, omega| Ok(Box::new(hinge_subdifferential(x, omega)?)));
    let region = Region::cuboid([0.0], [1.0]).unwrap().evaluations(16);
    let boxed = RandomFunction::new(draw, subdifferential);
    let unboxed = RandomFunction::new(|rng| rng.random(), hinge_subdifferential);
    assert_eq!(
        study(4).measure_over_sampled(&boxed, 200, &region, 10).unwrap(),
        study(4).measure_over_sampled(&unboxed, 200, &region, 10).unwrap(),
    );
}

#[test]
fn bad_regions_and_functions_are_errors() {
    assert_rejects(Region::ball([0.0], -1.0), "the radius");
    assert_rejects(Region::cuboid([1.0], [0.0]), "a side of the box");
    let line = Region::ball([0.0], 1.0).unwrap();
    assert_rejects(line.clone().including([0.0; 2]), "the added point");
    let function = RandomFunction::new(|rng| rng.random(), hinge_subdifferential);
    let measure = |study: Study, region: &Region, n| {
        study.measure_over(&function, |x| Point::new(x), region, n).unwrap_err().to_string()
    };
    assert!(measure(study(1), &line, 5).contains("replicates"));
    assert!(measure(study(2), &line, 0).contains("sample size"));
    assert!(measure(study(2), &line, usize::MAX).contains("sample size"));
    let plane = Region::ball([0.0; 2], 1.0).unwrap();
    assert!(measure(study(2), &plane, 5).contains("the subdifferential has dimension 1"));
}

#[test]
fn every_selector_stays_within_the_distance_and_the_adversary_is_worst() {
    let rng = &mut Stream::seed_from_u64(0);
    for n in (1..200).step_by(7) {
        let trial = trial::Trial::run(n, rng).unwrap();
        let errors = trial.errors();
        assert!(errors[3] > 0.0);
        for (error, name) in errors.into_iter().zip(trial::SELECTORS) {
            assert!(error <= trial.delta + 1e-12 && error <= 1.001 * errors[3], "{name}, n = {n}");
        }
    }
}
