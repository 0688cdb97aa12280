//! Invalid problems and settings give typed errors.

use std::assert_matches;

use dca_core::{Adaptive, Error, Mu, Run, Sampled, Sampling, Settings, State, Stop, source};

use crate::fixtures::create_row_source;
use crate::fixtures::{AbsoluteLoss, FromBatchOracles, MeanEstimation, TestSet, Univariate};

fn solve_to_error(problem: &Univariate) -> Error {
    Run::new(problem, (), &[1.0], Settings::default()).unwrap().solve(Stop::default()).unwrap_err()
}

#[test]
fn non_finite_output_names_oracle() {
    let nan_h = Univariate(|x| [x * x, 2.0 * x], |_| [0.0, f64::NAN]);
    assert_eq!(solve_to_error(&nan_h), Error::NotFinite { oracle: "h" });
    let nan_g = Univariate(|x| [if x < 0.9 { f64::NAN } else { x * x }, 2.0 * x], |_| [0.0; 2]);
    assert_eq!(solve_to_error(&nan_g), Error::NotFinite { oracle: "g" });
}

#[test]
fn detects_unbounded_objective_at_any_growth_rate() {
    let absolute = |x: f64| [x.abs(), x.signum()];
    let square = |x| [x * x, 2.0 * x];
    for problem in [
        Univariate(|x| [x, 1.0], |_| [0.0; 2]),
        Univariate(absolute, |x| [2.0 * x.abs(), 2.0 * x.signum()]),
        Univariate(square, |x| [1.1 * x * x, 2.2 * x]),
        Univariate(absolute, square),
        Univariate(square, |x| [x.powi(4), 4.0 * x.powi(3)]),
    ] {
        assert_matches!(solve_to_error(&problem), Error::Unbounded { .. });
    }
}

#[test]
fn rejects_incorrect_subgradient_and_concave_g() {
    for g in [
        |x: f64| [x * x, -2.0 * x],
        |x: f64| [x * x, 200.0 * x + 500.0],
        |x: f64| [-x * x, -2.0 * x],
    ] {
        assert_matches!(solve_to_error(&Univariate(g, |_| [0.0; 2])), Error::NotConvex { .. });
    }
}

#[test]
fn rejects_incorrect_stochastic_subgradient() {
    let negated_subgradient = |x: &[f64], batch: &[Vec<f64>], subgradient: &mut [f64]| {
        subgradient[0] = (batch[0][0] - x[0]).signum();
        (x[0] - batch[0][0]).abs()
    };
    let problem = FromBatchOracles(Sampled::G, negated_subgradient, |_, _, _| 0.0);
    let mut run = Run::new(&problem, create_row_source(1), &[5.0], Settings::default()).unwrap();
    assert_matches!(run.solve(Stop::steps(9)), Err(Error::NotConvex { .. }));
}

#[test]
fn invalid_settings_are_named() {
    let default = Settings::default();
    let nan = f64::NAN;
    let adaptive = |rule| default.sampling(Sampling::Adaptive(rule));
    for (settings, expected) in [
        (default.mu(Mu::Fixed(nan)), "mu is NaN, but must be positive and finite"),
        (default.mu(Mu::Within { start: 3.0, low: 1.0, high: 2.0 }), "mu is 3, but must be within"),
        (default.tolerance(-1.0), "the step tolerance is -1"),
        (default.largest_batch(0), "largest_batch is 0"),
        (default.sampling(Sampling::Fixed(0)), "the batch size is 0"),
        (default.sampling(Sampling::Polynomial { g: nan, h: 1.0 }), "the exponent for G is NaN"),
        (adaptive(Adaptive { alpha_g: 0.5, ..Adaptive::PAPER }), "alpha_g is 0.5"),
        (adaptive(Adaptive { rho_h: nan, ..Adaptive::PAPER }), "rho_h is NaN"),
    ] {
        let message = State::new(&[0.0], Sampled::Both, settings).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn rejects_invalid_start_and_residual_threshold() {
    let settings = Settings::default();
    assert_matches!(
        State::new(&[], Sampled::G, settings),
        Err(Error::Invalid { name: "the number of coordinates", .. })
    );
    assert_matches!(
        State::new(&[0.0, f64::NAN], Sampled::G, settings),
        Err(Error::Invalid { name: "x", .. })
    );
    let problem = MeanEstimation::default();
    let mut run = Run::new(&problem, create_row_source(1), &[0.0], settings).unwrap();
    assert_matches!(
        run.solve(Stop::residual(1.0).or(Stop::residual(f64::NAN))),
        Err(Error::Invalid { name: "the residual threshold", .. })
    );
}

#[test]
fn failed_step_leaves_state_unchanged() {
    let problem = MeanEstimation::default();
    let mut state = State::new(&[0.0], Sampled::G, Settings::default()).unwrap();
    state.step(&problem, &vec![vec![1.0]], &vec![]).unwrap();
    let expected = state.clone();
    assert_eq!(state.step(&problem, &vec![], &vec![]), Err(Error::EmptyBatch { part: "G" }));
    assert_matches!(
        state.step(&problem, &vec![vec![f64::NAN]], &vec![]),
        Err(Error::NotFinite { .. })
    );
    let deterministic_problem = Univariate(|_| [0.0; 2], |_| [0.0; 2]);
    assert_eq!(state.step(&deterministic_problem, &(), &()), Err(Error::SampledMismatch));
    assert_eq!(state, expected);
}

#[test]
fn failed_run_repeats_its_error() {
    let problem = AbsoluteLoss::new(Sampled::Shared, vec![], TestSet::Box.build(3));
    let samples = source::from_fn(|_, _| vec![1.0; 3]);
    let mut run = Run::new(&problem, samples, &[0.0; 2], Settings::default()).unwrap();
    let error = Error::Dimension { name: "the feasible set", actual: 3, expected: 2 };
    assert_eq!([run.next(), run.next()], [Some(Err(error.clone())), None]);
    assert_eq!(run.solve(Stop::default()), Err(error));
}
