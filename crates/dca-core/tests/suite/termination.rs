//! Stopping rules and statuses.

use std::cell::Cell;
use std::time::{Duration, Instant};

use dca_core::{Error, Mu, Problem, Proximal, Run, Sampled, Sampling, Settings, Solution};
use dca_core::{Status, Stop, source};

use crate::deterministic::create_quadratic;
use crate::fixtures::{FromOracles, MeanEstimation, Univariate, create_noisy_source, zero_oracle};

#[test]
fn status_names_first_rule_met() {
    let problem = MeanEstimation::default();
    for (stop, status, step_count, sample_count) in [
        (Stop::default(), "end-of-stream", 10, 95),
        (Stop::steps(3).or(Stop::samples(45)), "step-limit", 3, 30),
        (Stop::steps(9).or(Stop::samples(45)), "sample-limit", 5, 50),
        (Stop::time(Duration::ZERO), "time-limit", 0, 0),
        (Stop::residual(1e9), "converged", 5, 50),
    ] {
        let settings = Settings::default().sampling(Sampling::Fixed(10));
        let stream = source::from_iter((0..95).map(|k| vec![f64::from(k)]));
        let outcome = Run::new(&problem, stream, &[0.0], settings).unwrap().solve(stop).unwrap();
        assert_eq!(outcome.status.to_string(), status);
        assert_eq!((outcome.steps, outcome.samples), (step_count, sample_count));
    }
}

#[test]
fn deterministic_run_terminates_under_every_rule() {
    let quadratic = Univariate(|x| [x * x, 2.0 * x], |x| [x, 1.0]);
    let linear = Univariate(|x| [x, 1.0], |_| [0.0; 2]);
    for stop in [Stop::samples(10), Stop::END_OF_STREAM, Stop::residual(0.0), Stop::CRITICAL] {
        for (problem, mu, expected) in [
            (&quadratic, Mu::Automatic, Status::Converged),
            (&quadratic, Mu::Fixed(1.0), Status::Converged),
            (&linear, Mu::Fixed(1.0), Status::StepLimit),
        ] {
            let mut run = Run::new(problem, (), &[3.0], Settings::default().mu(mu)).unwrap();
            assert_eq!(run.solve(stop).unwrap().status, expected);
        }
    }
}

#[test]
fn time_limit_interrupts_step() {
    let time_limit = Duration::from_millis(50);
    let curvatures: Vec<f64> = (1..200).map(f64::from).collect();
    let call_count = Cell::new(0);
    let overdue_call_count = Cell::new(0);
    let quadratic = create_quadratic(&curvatures, &curvatures, &call_count);
    let start_time = Instant::now();
    let slow_quadratic = |x: &[f64], gradient: &mut [f64]| {
        std::thread::sleep(time_limit / 10);
        overdue_call_count.update(|count| count + u32::from(start_time.elapsed() > time_limit));
        quadratic(x, gradient)
    };
    let problem = FromOracles(slow_quadratic, zero_oracle);
    let mut run = Run::new(&problem, (), &[0.0; 199], Settings::default()).unwrap();
    assert_eq!(run.solve(Stop::time(time_limit)).unwrap().status, Status::TimeLimit);
    assert!(overdue_call_count.get() < 30);
}

#[test]
fn isolated_zero_steps_are_not_convergence() {
    let problem = MeanEstimation::default();
    let samples = [0.0, 4.0, 2.0, 2.0, -3.0, 5.0, 1.0, 7.0].map(|z| vec![z]);
    let settings = Settings::default().sampling(Sampling::Fixed(1)).mu(Mu::Fixed(1.0));
    let create_run =
        || Run::new(&problem, source::from_iter(samples.clone()), &[0.0], settings).unwrap();
    assert_eq!(create_run().map(Result::unwrap).filter(|step| step.step_norm == 0.0).count(), 3);
    assert_eq!(create_run().solve(Stop::residual(0.1)).unwrap().status, Status::EndOfStream);
}

#[test]
fn residual_includes_sampling_error_when_steps_are_zero() {
    let problem = MeanEstimation { l1: 0.9, ..MeanEstimation::default() };
    let mut run =
        Run::new(&problem, create_noisy_source(&[0.0]), &[0.0], Settings::default()).unwrap();
    let outcome = run.solve(Stop::residual(0.02)).unwrap();
    assert_eq!((outcome.status, outcome.x), (Status::Converged, vec![0.0]));
    assert!(run.state().memory() as f64 > 0.5 / 3.0 / 0.02_f64.powi(2));
}

#[test]
fn small_mu_does_not_cause_false_convergence() {
    // Here DCA contracts by 0.9 per step, however small μ is.
    let problem = Univariate(|x| [x * x / 2.0, x], |x| [0.45 * x * x + x, 0.9 * x + 1.0]);
    let mut run = Run::new(&problem, (), &[1.0], Settings::default()).unwrap();
    let outcome = run.solve(Stop::residual(1e-4)).unwrap();
    assert!((outcome.x[0] - 10.0).abs() < 0.02, "{outcome:?}");
}

#[test]
fn inexact_steps_are_not_convergence() {
    /// |x|, with a solver that returns the proximal center as uncertified.
    struct FailingSolver;
    impl Problem for FailingSolver {
        type Batch = ();

        fn sampled(&self) -> Sampled {
            Sampled::Neither
        }
        fn g(&self, x: &[f64], _: &(), subgradient: &mut [f64]) -> f64 {
            subgradient[0] = x[0].signum();
            x[0].abs()
        }
        fn h(&self, _: &[f64], _: &(), _: &mut [f64]) -> f64 {
            0.0
        }
        fn proximal_step(&self, step: &Proximal<'_>, _: &()) -> Result<Solution, Error> {
            Ok(Solution { x: step.anchor.to_vec(), gap: 1.0, certified: false })
        }
    }
    let mut run = Run::new(&FailingSolver, (), &[1.0], Settings::default()).unwrap();
    let outcome = run.solve(Stop::residual(1e300)).unwrap();
    assert_eq!((outcome.status, outcome.inexact_steps), (Status::InexactStep, 10));
}

#[test]
fn run_of_identical_samples_is_not_convergence() {
    let problem = MeanEstimation::default();
    let rare_events =
        source::from_iter((1..).map(|k| vec![if k % 500 == 0 { 500.0 } else { 0.0 }]));
    let mut run = Run::new(&problem, rare_events, &[0.0], Settings::default()).unwrap();
    let outcome = run.solve(Stop::CRITICAL.or(Stop::samples(100_000))).unwrap();
    assert!((outcome.x[0] - 1.0).abs() < 0.2, "{outcome:?}");
}
