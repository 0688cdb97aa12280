//! The default batch sizes, μ and averaging on stochastic problems.

#[allow(dead_code, reason = "the example's `main`")]
#[path = "../../examples/phase_retrieval.rs"]
mod example;

use dca_core::rand::RngExt;
use dca_core::sets::{Ball, Polyhedron, Simplex};
use dca_core::vector::dot;
use dca_core::{Error, FeasibleSet, Problem, Proximal, Run, Sampled, Settings, Solution, Status};
use dca_core::{Step, Stop, WholeSpace, source};
use example::{D, PhaseRetrieval};

use crate::fixtures::{AbsoluteLoss, FromBatchOracles, MeanEstimation, Regularized};
use crate::fixtures::{
    column_mean, create_noisy_source, distance, remove_custom_step, sample_uniform,
};

/// The example's problem with its objective multiplied by `value_scale` and x by `x_scale`.
struct RescaledPhaseRetrieval {
    value_scale: f64,
    x_scale: f64,
    ball: Ball,
}

impl RescaledPhaseRetrieval {
    fn rescale_oracle(
        &self,
        x: &[f64],
        subgradient: &mut [f64],
        oracle: impl Fn(&[f64], &mut [f64]) -> f64,
    ) -> f64 {
        let value = oracle(&Vec::from_iter(x.iter().map(|x| x / self.x_scale)), subgradient);
        subgradient.iter_mut().for_each(|s| *s *= self.value_scale / self.x_scale);
        self.value_scale * value
    }
}

impl Problem for RescaledPhaseRetrieval {
    type Batch = <PhaseRetrieval as Problem>::Batch;

    fn sampled(&self) -> Sampled {
        Sampled::Shared
    }

    fn g(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64 {
        self.rescale_oracle(x, subgradient, |x, subgradient| {
            PhaseRetrieval.g(x, batch, subgradient)
        })
    }

    fn h(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64 {
        self.rescale_oracle(x, subgradient, |x, subgradient| {
            PhaseRetrieval.h(x, batch, subgradient)
        })
    }

    fn feasible_set(&self) -> &dyn FeasibleSet {
        &self.ball
    }
}

#[test]
fn sample_count_is_scale_invariant() {
    let count_samples = |seed, value_scale, x_scale: f64| {
        let problem =
            RescaledPhaseRetrieval { value_scale, x_scale, ball: Ball::new(x_scale).unwrap() };
        let settings = Settings::default().seed(seed);
        let run = Run::new(&problem, example::measurements(), &[0.1 * x_scale; D], settings);
        let accurate_step = run.unwrap().take(5_000).map(Result::unwrap).find(|step| {
            example::error(&Vec::from_iter(step.estimate().iter().map(|x| x / x_scale))) < 0.02
        });
        accurate_step.expect("the error is below 0.02 within 5,000 steps").samples
    };
    for seed in 0..5 {
        let unscaled_count = count_samples(seed, 1.0, 1.0);
        for (value_scale, x_scale) in
            [(1e-4, 1.0), (1e4, 1.0), (1.0, 1e-4), (1.0, 1e4), (1e-12, 1e12)]
        {
            let count = count_samples(seed, value_scale, x_scale);
            assert!(
                count <= 2 * unscaled_count,
                "scales {value_scale}, {x_scale}: {count} samples, {unscaled_count} unscaled"
            );
        }
    }
}

#[test]
fn estimate_is_nearly_as_efficient_as_sample_mean() {
    let mean = [1.0; 10];
    let seed_count = 8;
    for (start, max_batch_size) in [(0.0, 1 << 20), (1e-9, 1 << 20), (1e6, 1 << 20), (0.0, 64)] {
        let squared_ratios = (0..seed_count).map(|seed| {
            let settings = Settings::default().seed(seed).largest_batch(max_batch_size);
            let problem = MeanEstimation::default();
            let run = Run::new(&problem, create_noisy_source(&mean), &[start; 10], settings);
            let outcome = run.unwrap().solve(Stop::samples(20_000)).unwrap();
            distance(&outcome.x, &mean).powi(2) / (10.0 / 3.0 / outcome.samples as f64)
        });
        let ratio = (squared_ratios.sum::<f64>() / seed_count as f64).sqrt();
        assert!(
            ratio < if start < 1e6 { 1.4 } else { 2.0 },
            "start {start}, maximum batch size {max_batch_size}: error ratio {ratio}"
        );
    }
}

#[test]
fn average_has_exact_zeros_where_iterates_do_not() {
    let problem = MeanEstimation { l1: 0.1, ..MeanEstimation::default() };
    let mean = [[2.0].as_slice(), &[0.0; 19]].concat();
    let settings = Settings::default().largest_batch(64);
    let run = Run::new(&problem, create_noisy_source(&mean), &[1.0; 20], settings).unwrap();
    let steps: Vec<Step> = run.skip(100).take(10).map(Result::unwrap).collect();
    assert!(steps.iter().any(|step| step.x[1..] != mean[1..]));
    assert!(steps.iter().all(|step| step.estimate()[1..] == mean[1..]));
    assert!((steps[9].estimate()[0] - 1.9).abs() < 0.03);
}

#[test]
fn estimate_has_exact_zeros_of_l1_term_and_simplex() {
    let mean = [[0.9, 0.5].as_slice(), &[0.1; 18]].concat();
    let hyperplane = Polyhedron::new(20).equal(&[1.0; 20], 1.0).unwrap();
    let cases: [(_, Box<dyn FeasibleSet>); 3] = [
        (vec![0.2; 20], Box::new(WholeSpace)),
        (vec![], Box::new(Simplex::UNIT)),
        (vec![0.2; 20], Box::new(hyperplane)),
    ];
    for (l1, set) in cases {
        let problem = Regularized { inner: MeanEstimation::default(), l1, set };
        let run = Run::new(&problem, create_noisy_source(&mean), &[1.0; 20], Settings::default());
        let outcome = run.unwrap().solve(Stop::samples(30_000)).unwrap();
        assert!(distance(&outcome.x[..2], &[0.7, 0.3]) < 0.02, "{outcome:?}");
        assert_eq!(outcome.x[2..], [0.0; 18]);
    }
}

/// The steps of a run in five coordinates, where sample n has the mean `mean_at(n)` in each.
fn track_mean(mean_at: impl Fn(u64) -> f64, sample_limit: u64) -> Vec<Step> {
    let mut sample_count = 0;
    let stream = source::from_fn(|_, rng| {
        sample_count += 1;
        (0..5).map(|_| mean_at(sample_count) + rng.random_range(-1.0..1.0)).collect()
    });
    let problem = remove_custom_step(MeanEstimation::default());
    let run = Run::new(&problem, stream, &[1.0; 5], Settings::default()).unwrap();
    run.map(Result::unwrap).take_while(|step| step.samples <= sample_limit).collect()
}

#[test]
fn change_point_restarts_average_and_reduces_batch_size() {
    let steps = track_mean(|n| f64::from(n > 300_000), 310_000);
    let restart = steps.iter().position(|step| step.restarted && step.samples > 1_000).unwrap();
    assert!((300_000..305_000).contains(&steps[restart].samples));
    assert!(steps[restart + 1].sizes.g < steps[restart].sizes.g);
    assert!(distance(steps[steps.len() - 1].estimate(), &[1.0; 5]) < 0.04);
}

#[test]
fn tracks_linear_drift_nearly_as_well_as_optimal_window() {
    for speed in [1e-6, 1e-4] {
        let steps = track_mean(|n| speed * n as f64, 400_000);
        let squared_errors: Vec<f64> = (steps.iter().filter(|step| step.samples > 200_000))
            .map(|step| distance(step.estimate(), &[speed * step.samples as f64; 5]).powi(2))
            .collect();
        let error = (squared_errors.iter().sum::<f64>() / squared_errors.len() as f64).sqrt();
        // A window of w samples has a variance of 1/(3w) and a lag of w/2.
        let optimal_window = (2.0 / 3.0 / (speed * speed)).cbrt();
        let optimal_error = (5.0 / (2.0 * optimal_window)).sqrt();
        assert!(error < 1.4 * optimal_error, "speed {speed}: {error}, optimal {optimal_error}");
    }
}

#[test]
fn converges_on_noiseless_stream() {
    let rows = source::from_fn(|_, rng| {
        let a = sample_uniform(rng, 3);
        [a.clone(), vec![a[0] - 2.0 * a[1]]].concat()
    });
    let problem = AbsoluteLoss::new(Sampled::G, vec![vec![0.0; 4]], Box::new(WholeSpace));
    let mut run = Run::new(&problem, rows, &[0.0; 3], Settings::default()).unwrap();
    let outcome = run.solve(Stop::CRITICAL.or(Stop::samples(400_000))).unwrap();
    assert_eq!(outcome.status, Status::Converged);
    assert!(distance(&outcome.x, &[1.0, -2.0, 0.0]) < 1e-9, "{outcome:?}");
}

#[test]
fn converges_to_minimizer_of_finite_data_set() {
    let data = [1.0, 2.0, 6.0].map(|z| vec![z]);
    let problem = remove_custom_step(MeanEstimation::default());
    let run = Run::new(&problem, source::from_data(&data), &[0.0], Settings::default());
    let outcome = run.unwrap().solve(Stop::default()).unwrap();
    assert_eq!(outcome.status, Status::Converged);
    assert!((outcome.x[0] - 3.0).abs() < 0.02, "{outcome:?}");
}

#[test]
fn effective_sample_size_grows_with_custom_steps_on_boundary() {
    /// Maximises E|z·x| over the unit ball.
    struct PrincipalAxis;
    impl Problem for PrincipalAxis {
        type Batch = Vec<Vec<f64>>;

        fn sampled(&self) -> Sampled {
            Sampled::H
        }
        fn g(&self, _: &[f64], _: &Self::Batch, _: &mut [f64]) -> f64 {
            0.0
        }
        fn h(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64 {
            for z in batch {
                let weight = dot(z, x).signum() / batch.len() as f64;
                subgradient.iter_mut().zip(z).for_each(|(s, z)| *s += weight * z);
            }
            dot(subgradient, x)
        }
        fn feasible_set(&self) -> &dyn FeasibleSet {
            &Ball::UNIT
        }
        fn proximal_step(&self, step: &Proximal<'_>, _: &Self::Batch) -> Result<Solution, Error> {
            let mut x: Vec<_> =
                step.anchor.iter().zip(step.tilt).map(|(x, y)| x + y / step.mu).collect();
            Ball::UNIT.project(&mut x);
            Ok(Solution { x, gap: 0.0, certified: true })
        }
    }
    let rows = source::from_fn(|_, rng| {
        (1..=20).map(|j| rng.random_range(-1.0..1.0) * f64::from(j).powf(-0.3)).collect()
    });
    let mut run = Run::new(&PrincipalAxis, rows, &[0.2; 20], Settings::default()).unwrap();
    let outcome = run.solve(Stop::samples(100_000)).unwrap();
    assert!(outcome.x[0].abs() > 0.999 && run.state().memory() > 20_000, "{outcome:?}");
}

#[test]
fn objective_is_within_four_standard_errors() {
    for averaging in [true, false] {
        let problem = MeanEstimation::default();
        let settings = Settings::default().averaging(averaging);
        let run = Run::new(&problem, create_noisy_source(&[1.0; 6]), &[1e6; 6], settings);
        let outcome = run.unwrap().solve(Stop::samples(100_000)).unwrap();
        let standard_error = outcome.standard_error.unwrap();
        assert!((outcome.objective.unwrap() - 1.0).abs() < 4.0 * standard_error, "{outcome:?}");
        assert!(standard_error < 0.05, "{outcome:?}");
    }
}

#[test]
fn escapes_start_that_is_critical_for_every_sample() {
    let problem = FromBatchOracles(
        Sampled::H,
        |x, _, gradient| {
            gradient[0] = x[0].powi(3);
            x[0].powi(4) / 4.0
        },
        |x, batch, gradient| {
            gradient[0] = x[0] * column_mean(batch, 0);
            gradient[0] * x[0] / 2.0
        },
    );
    let run = Run::new(&problem, create_noisy_source(&[4.0]), &[0.0], Settings::default());
    let outcome = run.unwrap().solve(Stop::default()).unwrap();
    assert_eq!(outcome.status, Status::Converged);
    assert!((outcome.x[0].abs() - 2.0).abs() < 0.01, "{outcome:?}");
}

#[test]
fn accuracy_at_convergence_is_independent_of_start() {
    for start in [0.0, 1e-9, 1e6] {
        let problem = MeanEstimation::default();
        let run = Run::new(&problem, create_noisy_source(&[1.0]), &[start], Settings::default());
        let outcome = run.unwrap().solve(Stop::default()).unwrap();
        assert_eq!((outcome.status, outcome.steps_outside_theorem), (Status::Converged, 0));
        assert!((outcome.x[0] - 1.0).abs() < 0.005 && outcome.samples < 3_000_000, "{outcome:?}");
    }
}

#[test]
fn alternating_distribution_does_not_stall_run() {
    let samples = source::from_fn(|draw, rng| {
        let shift = if draw.step % 2 == 0 { 1e3 } else { -1e3 } / (draw.step as f64).powi(2);
        (0..5).map(|_| 1.0 + shift + rng.random_range(-1.0..1.0)).collect()
    });
    let problem = MeanEstimation::default();
    let mut run = Run::new(&problem, samples, &[0.0; 5], Settings::default()).unwrap();
    let outcome = run.solve(Stop::samples(100_000)).unwrap();
    // Without the shift, the mean of 100,000 samples has an RMS error of 0.004.
    assert!(distance(&outcome.x, &[1.0; 5]) < 0.012, "{outcome:?}");
}
