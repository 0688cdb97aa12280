//! Monte Carlo studies against closed forms, and against each other.

use statrs::distribution::{Binomial, DiscreteCDF};
use subdiff_saa::families::{Family, Lad, Packing, Phase, Smooth, WeightedL1};
use subdiff_saa::rand::{RngExt, SeedableRng};
use subdiff_saa::sets::{Cuboid, Point};
use subdiff_saa::{ConvexSet, Estimator, Expectation, SamplingError, Stream, Study};

use crate::support::assert_rejects;

const SEARCH: Estimator =
    Estimator { directions: 128, starts: 16, steps: 60, bracket: None, seed: 0 };

fn study(replicates: usize, estimator: Estimator) -> Study {
    Study { replicates, estimator, ..Study::default() }
}

fn measure_by_search(study: Study, family: &impl Family, n: usize) -> SamplingError {
    study.measure(family, &Expectation::exact(family.expectation().unwrap()), n).unwrap()
}

fn compute_ratios(actual: &SamplingError, best: &SamplingError) -> Vec<f64> {
    actual.draws.iter().zip(&best.draws).map(|(actual, best)| actual / best).collect()
}

#[test]
fn the_estimator_reaches_the_exact_distance_of_boxes() {
    let study = study(8, Estimator::default());
    for (dim, kinks) in [(1, 1), (3, 3), (16, 16), (40, 0), (40, 25), (200, 200)] {
        let family = WeightedL1::new(dim).unwrap().with_kinks(kinks).unwrap();
        let exact = study.measure_family(&family, 100).unwrap();
        for ratio in compute_ratios(&measure_by_search(study, &family, 100), &exact) {
            assert!((0.99..1.0 + 1e-9).contains(&ratio), "{ratio} at d = {dim}");
        }
    }
}

#[test]
fn sampled_directions_alone_fall_short() {
    let family = WeightedL1::new(200).unwrap();
    let study = study(4, Estimator::sampling(4096));
    let exact = study.measure_family(&family, 100).unwrap();
    assert!(
        compute_ratios(&measure_by_search(study, &family, 100), &exact)
            .iter()
            .all(|&ratio| ratio < 0.5)
    );
}

#[test]
fn the_search_nears_a_much_longer_one_and_the_certified_distance() {
    let longer = Estimator { directions: 6400, starts: 160, steps: 300, ..SEARCH };
    for (dim, best) in [(2, Estimator::default()), (3, Estimator::default()), (48, longer)] {
        let family = Lad::new(dim).unwrap();
        let [actual, best] = [SEARCH, best].map(|e| measure_by_search(study(4, e), &family, 1024));
        assert!(compute_ratios(&actual, &best).iter().sum::<f64>() / 4.0 > 0.97, "d = {dim}");
    }
}

#[test]
fn each_expectation_is_the_limit_of_the_averages() {
    fn assert_family<F: Family>() {
        for dim in [1, 2, 5] {
            let family = F::new(dim).unwrap();
            let n = 100_000;
            let rng = &mut Stream::seed_from_u64(0);
            let average = family.average(n, rng).unwrap();
            let limit = family.expectation().unwrap();
            for _ in 0..20 {
                let u: Vec<_> = (0..dim).map(|_| rng.random_range(-2.0..2.0)).collect();
                let [a, b] = [average.support(&u), limit.support(&u)].map(|s| s.unwrap().point);
                let noise = 5.0 * family.lipschitz() / (n as f64).sqrt();
                assert!(a.iter().zip(&b).all(|(a, b)| (a - b).abs() < noise), "{a:?} and {b:?}");
            }
        }
    }
    assert_family::<Smooth>();
    assert_family::<WeightedL1>();
    assert_family::<Lad>();
    assert_family::<Phase>();
    assert_family::<Packing>();
}

#[test]
fn smooth_points_have_the_second_moment_of_the_law_of_large_numbers() {
    fn assert_family(family: impl Family, variance: f64) {
        let moment = study(2000, SEARCH).measure_family(&family, 1100).unwrap().mean_square();
        assert!((moment.value - variance / 1100.0).abs() < 4.0 * moment.stderr);
        assert!(moment.stderr < 0.04 * moment.value);
    }
    assert_family(Smooth::new(1).unwrap(), 1.0);
    assert_family(Smooth::new(6).unwrap(), 6.0);
    assert_family(WeightedL1::new(8).unwrap().with_kinks(0).unwrap(), 8.0 / 3.0);
}

#[test]
fn the_closed_form_of_smooth_agrees_with_real_vectors() {
    let study = study(4000, Estimator { directions: 2, starts: 2, steps: 1, ..SEARCH });
    for (dim, n) in [(2, 2), (3, 2), (10, 30)] {
        let family = Smooth::new(dim).unwrap();
        let closed = study.measure_family(&family, n).unwrap().mean();
        let direct = measure_by_search(study, &family, n).mean();
        assert!((closed.value - direct.value).abs() < 4.0 * closed.stderr.hypot(direct.stderr));
    }
}

#[test]
fn the_closed_form_of_packing_is_a_maximum_of_binomials() {
    for (dim, n) in [(1, 1), (8, 2), (8, 7), (32, 64), (128, 101)] {
        let heads = Binomial::new(0.5, n).unwrap();
        let caps = (f64::from(dim) / 8.0).exp().ceil();
        // E max(heads, tails) over all caps, as the sum of its tail probabilities.
        let above = |k| 1.0 - (1.0 - 2.0 * heads.sf(k)).max(0.0).powf(caps);
        let deviation = (0..n).map(above).sum::<f64>() / n as f64 - 0.5;
        let family = Packing::new(dim as usize).unwrap();
        let mean = study(4000, SEARCH).measure_family(&family, n as usize).unwrap().mean();
        let deviation_error = mean.value - (1.0 - 0.75f64.sqrt()) * deviation;
        assert!(deviation_error.abs() <= 4.0 * mean.stderr + 1e-12, "d = {dim}, n = {n}");
    }
}

#[test]
fn a_sampled_expectation_reports_its_own_error() {
    // One draw is a point with E ‖S‖² = d/3, so a mean of N lies about √(d/(3N)) from the truth.
    let random = |rng: &mut Stream| Point::new([(); 48].map(|()| rng.random_range(-1.0..1.0)));
    let study = study(2, Estimator { directions: 2, starts: 2, steps: 1, ..SEARCH });
    let sampled = study.sample_expectation(&random, 1600).unwrap();
    let error = study.measure(&random, &sampled, 16).unwrap();
    assert!((error.floor / 0.1 - 1.0).abs() < 0.15, "{}", error.floor);

    let exact = Expectation::exact(Point::new([0.0; 48]).unwrap());
    let expected = study.measure(&random, &exact, 16).unwrap();
    assert_eq!(expected.floor, 0.0);
    assert!(error.draws.iter().zip(expected.draws).all(|(a, b)| (a - b).abs() < error.floor));
}

#[test]
fn the_seed_alone_decides_the_numbers() {
    let run = |threads, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let study = Study { seed, ..study(7, SEARCH) };
        pool.install(|| study.measure_family(&Phase::new(9).unwrap(), 300).unwrap())
    };
    assert_eq!(run(1, 5), run(3, 5));
    assert_ne!(run(1, 5), run(1, 6));
}

#[test]
fn bad_studies_are_errors() {
    let lad = Lad::new(4).unwrap();
    assert_rejects(study(1, SEARCH).measure_family(&lad, 10), "the number of replicates");
    assert_rejects(Study::default().measure_family(&lad, 0), "the sample size");
    assert_rejects(Study::default().measure_family(&lad, usize::MAX), "the sample size times d");
    assert_rejects(Study::default().sample_expectation(&lad, 0), "the sample size");
    let square = Expectation::exact(Cuboid::new([0.0; 2], [1.0; 2]).unwrap());
    assert_rejects(Study::default().measure(&lad, &square, 10), "the second set");
    assert_rejects(Lad::new(0), "the dimension");
    assert_rejects(Packing::new(65).unwrap().expectation(), "the dimension");
    assert_rejects(WeightedL1::new(2).unwrap().with_kinks(3), "the number of kinks");
}
