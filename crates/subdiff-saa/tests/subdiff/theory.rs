//! The theorem's bounds and the slope fit, against values computed separately.

use subdiff_saa::rand::{RngExt, SeedableRng};
use subdiff_saa::rand_distr::{Gamma, StandardNormal};
use subdiff_saa::{Estimate, SamplingError, Slope, Stream, Theorem};

use crate::support::assert_rejects;

#[track_caller]
fn assert_close(actual: f64, expected: f64) {
    assert!((actual / expected - 1.0).abs() < 1e-6, "{actual} is not {expected}");
}

#[test]
fn the_bounds_follow_their_formulas() {
    let theorem = Theorem::new(9, 2.0, 0.3, 0.4).unwrap();
    assert_close(theorem.mean_bound(1000).unwrap(), 2.5351564);
    assert_close(theorem.mean_square_bound(1000).unwrap(), 7.0379366);
    assert_close(theorem.tail_bound(1000, 5.0).unwrap(), 0.10929274);
    assert_eq!(theorem.tail_bound(1000, 1.0).unwrap(), 1.0);
}

#[test]
fn sample_sizes_are_the_least_that_meet_the_bounds() {
    let theorem = Theorem::new(9, 2.0, 0.4, 0.45).unwrap();
    for accuracy in [0.1, 1.0, 7.0] {
        let n = theorem.samples_for_mean(accuracy).unwrap();
        let bound = |n| theorem.mean_bound(n).unwrap();
        assert!(bound(n) <= accuracy && accuracy < bound(n - 1));
        let n = theorem.samples_for_tail(accuracy, 0.01).unwrap();
        let risk = |n| theorem.tail_bound(n, accuracy).unwrap();
        assert!(risk(n) <= 0.01 && 0.01 < risk(n - 1));
    }
    assert_eq!(theorem.samples_for_mean(1e9), Ok(1));
}

#[test]
fn values_outside_the_theorem_are_errors() {
    let nan = f64::NAN;
    for alpha in [0.0, nan] {
        assert_rejects(Theorem::new(2, 1.0, alpha, 0.4), "α");
    }
    for (alpha, alpha_prime) in [(0.4, 0.4), (0.45, 0.4), (0.4, 0.5), (0.4, nan)] {
        assert_rejects(Theorem::new(2, 1.0, alpha, alpha_prime), "α′");
    }
    assert_rejects(Theorem::new(0, 1.0, 0.4, 0.45), "the dimension");
    assert_rejects(Theorem::new(2, nan, 0.4, 0.45), "the Lipschitz constant");
    let theorem = Theorem::new(2, 1.0, 0.4, 0.45).unwrap();
    assert_rejects(theorem.mean_bound(0), "the sample size");
    assert_rejects(theorem.tail_bound(5, nan), "the distance");
    assert_rejects(theorem.samples_for_mean(1e-30), "the accuracy");
    assert_rejects(theorem.samples_for_mean(0.0), "the accuracy");
    assert_rejects(theorem.samples_for_tail(0.1, 1.0), "the risk");
}

#[test]
fn a_slope_and_its_interval_match_scipy() {
    let curve = [(1.0, 1.1), (2.0, 0.68), (4.0, 0.52), (8.0, 0.33), (16.0, 0.26)];
    let slope = Slope::fit(&[curve], 0.95).unwrap();
    assert_close(slope.value, -0.52049087);
    assert_close(slope.low, -0.62505539);
    assert_close(slope.high, -0.41592635);
}

#[test]
fn curves_share_the_slope_but_not_the_constant() {
    let curves = [[(1.0, 1.0), (2.0, 4.0)], [(10.0, 3.0), (100.0, 300.0)]];
    assert_close(Slope::fit(&curves, 0.95).unwrap().low, 2.0);
}

#[test]
fn a_slope_needs_enough_positive_points() {
    assert_rejects(Slope::fit(&[[(1.0, 1.0), (2.0, 4.0)]], 0.95), "the number of points");
    assert_rejects(
        Slope::fit(&[[(1.0, 1.0), (2.0, 0.0), (3.0, 1.0)]], 0.95),
        "a y of the power law",
    );
    assert_rejects(
        Slope::fit(&[[(7.0, 1.0), (7.0, 2.0), (7.0, 3.0)]], 0.95),
        "the variance of x within the curves",
    );
    assert_rejects(Slope::fit(&[[(1.0, 1.0), (2.0, 2.0), (3.0, 3.0)]], 1.0), "the confidence");
}

/// The fraction of 4000 simulated 95% intervals that contain the true slope. Each point is a mean of
/// skewed draws with its own relative standard deviation, and has a model error of `excess_std_dev`.
fn simulate_coverage(relative_std_devs: &[f64], samples: usize, excess_std_dev: f64) -> f64 {
    let rng = &mut Stream::seed_from_u64(0);
    let covers = |_: &usize| {
        let point = |(k, &relative_std_dev): (usize, &f64)| {
            let n = 4f64.powi(k as i32);
            let mean = (excess_std_dev * rng.sample::<f64, _>(StandardNormal)).exp() / n.sqrt();
            let distribution =
                Gamma::new(relative_std_dev.powi(-2), mean * relative_std_dev.powi(2)).unwrap();
            let draws = (0..samples).map(|_| rng.sample(distribution)).collect();
            (n, SamplingError { draws, floor: 0.0, unconfirmed: 0 }.mean())
        };
        let curve: Vec<_> = relative_std_devs.iter().enumerate().map(point).collect();
        let slope = Slope::fit(&[curve], 0.95).unwrap();
        (slope.low..=slope.high).contains(&-0.5)
    };
    (0..4000).filter(covers).count() as f64 / 4000.0
}

#[test]
fn slope_intervals_cover_at_their_level() {
    let designs: [(&[f64], _, _); 6] = [
        (&[0.3; 3], 32, 0.0),
        (&[0.3; 3], 4, 0.0),
        (&[0.6, 0.1, 0.1], 16, 0.0),
        (&[0.3; 6], 32, 0.0),
        (&[0.6, 0.3, 0.15, 0.1, 0.05], 32, 0.0),
        (&[0.1; 8], 32, 0.2),
    ];
    let coverages = designs.map(|(relative_std_devs, samples, excess_std_dev)| {
        simulate_coverage(relative_std_devs, samples, excess_std_dev)
    });
    println!("coverage: {coverages:?}");
    assert!(coverages.iter().all(|coverage| (0.94..0.98).contains(coverage)), "{coverages:?}");
}

#[test]
fn collinear_points_keep_their_monte_carlo_error() {
    let point = |n: f64| {
        let value = n.powf(-0.48);
        (n, Estimate { value, stderr: 0.05 * value, samples: 11 })
    };
    let slope = Slope::fit(&[[1.0, 4.0, 16.0].map(point)], 0.95).unwrap();
    // The ends have 10 degrees of freedom each, and Student's 97.5% point for 20 is 2.0859634.
    // Their leverage is 5/6, so estimated weights add 4·(1/6)/10 to the variance.
    let deviation = 0.05 * (2.0 * (1.0 + 1.0 / 15.0f64)).sqrt() / 16f64.ln();
    assert_close(slope.high - slope.value, 2.0859634 * deviation);
}
