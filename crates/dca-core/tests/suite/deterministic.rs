//! Deterministic problems: convergence, acceleration, escape from critical points, and `Descent`.

use std::assert_matches;
use std::cell::Cell;

use dca_core::sets::Simplex;
use dca_core::{ConvergenceTest, Descent, Error, FeasibleSet, Mu, Outcome, Problem, Proximal, Run};
use dca_core::{Settings, Solution, Status, Stop, Tuned, solve_from_each};

use crate::fixtures::{FromOracles, Regularized, TestSet, Univariate, distance, zero_oracle};

fn solve_to_convergence(problem: &impl Problem<Batch = ()>, start: &[f64]) -> Outcome {
    let mut run = Run::new(problem, (), start, Settings::default()).unwrap();
    let outcome = run.solve(Stop::default()).unwrap();
    assert_eq!(outcome.status, Status::Converged);
    outcome
}

/// The oracle of ½ Σ curvature_j (x_j − center_j)², which increments `call_count`.
pub fn create_quadratic(
    curvatures: &[f64],
    center: &[f64],
    call_count: &Cell<u32>,
) -> impl Fn(&[f64], &mut [f64]) -> f64 {
    move |x, gradient| {
        call_count.update(|count| count + 1);
        (0..x.len()).for_each(|j| gradient[j] = curvatures[j] * (x[j] - center[j]));
        (0..x.len()).map(|j| gradient[j] * (x[j] - center[j]) / 2.0).sum()
    }
}

#[test]
fn converges_to_minimum_from_any_start() {
    let quartic = |x: f64| [x.powi(4), 4.0 * x.powi(3)];
    // Each case has a problem, its minimum and a distant start.
    let cases = [
        (Univariate(|x| [x.exp(); 2], |x| [2.0 * x, 2.0]), 2.0 - 2.0 * 2_f64.ln(), 300.0),
        (
            Univariate(|x| [1.0, 20.0].map(|c| c * (20.0 * x).exp()), |x| [100.0 * x, 100.0]),
            5.0 - 5.0 * 5_f64.ln(),
            2.0,
        ),
        (Univariate(quartic, |x| [2.0 * x * x, 4.0 * x]), -1.0, 1e6),
        (
            Univariate(
                |x| [x.powi(4) + 1e4 * x * x, 4.0 * x.powi(3) + 2e4 * x],
                |x| [10_002.0 * x * x, 20_004.0 * x],
            ),
            -1.0,
            1e3,
        ),
        (
            Univariate(
                |x| [x * x / 2.0, x],
                |x| [x.abs(), if x == 0.0 { 0.0 } else { x.signum() }],
            ),
            -0.5,
            1e12,
        ),
        (Univariate(|x| [(x - 3.0).abs() + 1e6, (x - 3.0).signum()], |_| [1e6, 0.0]), 0.0, 1e9),
        (Univariate(quartic, |_| [0.0; 2]), 0.0, 1e3),
    ];
    for (index, (problem, minimum, distant_start)) in cases.iter().enumerate() {
        for start in [0.0, 1e-30, 1e-9, 0.1, *distant_start, -distant_start] {
            let outcome = solve_to_convergence(problem, &[start]);
            let error = (outcome.objective.unwrap() - minimum).abs();
            assert!(error < 1e-6, "case {index} from {start}: {outcome:?}");
        }
    }
}

#[test]
fn converges_to_minimizer_despite_cancellation_and_kinks() {
    let zero = |_| [0.0; 2];
    let cases = [
        (Univariate(|x| [x * x - 2.0 * x + 1.0, 2.0 * x - 2.0], zero), 1.0),
        (Univariate(|x| [(x + 1.0).powi(2) - 1.0 - 2.0 * x, 2.0 * x], zero), 0.0),
        (Univariate(|x| [(x - 3.0).abs() + 1e3, (x - 3.0).signum()], zero), 3.0),
        (Univariate(|x| [x * x, 2.0 * x], |x| [x.abs(), x.signum()]), 0.5),
    ];
    for (problem, minimizer) in cases {
        for start in [minimizer, 0.0, 1e-12, 1e-6, 0.7, 1e6] {
            let outcome = solve_to_convergence(&problem, &[start]);
            assert!((outcome.x[0] - minimizer).abs() < 1e-5, "{start} to {minimizer}: {outcome:?}");
        }
    }
}

#[test]
fn converges_in_every_coordinate_of_ill_conditioned_quadratic() {
    for condition_number in [1e8, 1e14] {
        let curvatures = [condition_number, 1.0];
        let call_count = Cell::new(0);
        let g = create_quadratic(&curvatures, &[1.0; 2], &call_count);
        let outcome = solve_to_convergence(&FromOracles(g, zero_oracle), &[0.0; 2]);
        assert!(distance(&outcome.x, &[1.0; 2]) < 1e-5, "{outcome:?}");
    }
}

#[test]
fn smooth_problems_need_fewer_calls_than_nesterov_bound() {
    /// Nesterov's bound for twelve digits at the condition number 10⁴.
    const MAX_CALLS: u32 = 2_800;
    let d = 500;
    let curvatures: Vec<f64> = (0..d).map(|j| 1e4_f64.powf(j as f64 / d as f64)).collect();
    let center: Vec<f64> = (0..d).map(|j| (j as f64).sin()).collect();
    let soft_threshold = |(x, c): (&f64, &f64)| x - x.clamp(-30.0 / c, 30.0 / c);
    let mut simplex_minimizer = center.clone();
    Simplex::UNIT.project_weighted(&mut simplex_minimizer, &curvatures);
    for (l1, set, expected) in [
        (vec![], TestSet::Unconstrained, center.clone()),
        (
            vec![30.0; d],
            TestSet::Unconstrained,
            center.iter().zip(&curvatures).map(soft_threshold).collect(),
        ),
        (vec![], TestSet::Box, center.iter().map(|x| x.clamp(-0.1, 0.2)).collect()),
        (vec![], TestSet::Simplex, simplex_minimizer),
    ] {
        let call_count = Cell::new(0);
        let inner = FromOracles(create_quadratic(&curvatures, &center, &call_count), zero_oracle);
        let problem = Regularized { inner, l1, set: set.build(d) };
        let x = solve_to_convergence(&problem, &vec![0.0; d]).x;
        assert!(distance(&x, &expected) < 1e-4, "{set:?}");
        assert!(call_count.get() < MAX_CALLS, "{set:?}: {} calls", call_count.get());
        assert!(x.iter().zip(&expected).all(|(a, b)| (*a == 0.0) == (*b == 0.0)), "{set:?}");
    }
}

#[test]
fn escapes_high_dimensional_saddle() {
    let g = |x: &[f64], gradient: &mut [f64]| {
        gradient.iter_mut().zip(x).for_each(|(s, x)| *s = x + x.powi(3));
        x.iter().map(|x| x * x / 2.0 + x.powi(4) / 4.0).sum()
    };
    let h = |x: &[f64], gradient: &mut [f64]| {
        gradient[7] = 2.0 * x[7];
        x[7] * x[7]
    };
    let outcome = solve_to_convergence(&FromOracles(g, h), &[0.0; 200]);
    assert!((outcome.objective.unwrap() + 0.25).abs() < 1e-9);
}

#[test]
fn multistart_sorts_outcomes_by_objective() {
    let problem =
        Univariate(|x| [x.powi(4) + x, 4.0 * x.powi(3) + 1.0], |x| [8.0 * x * x, 16.0 * x]);
    let settings = Settings::default().mu(Mu::Fixed(1.0));
    let outcomes =
        solve_from_each(&problem, || (), &[[3.0], [-3.0]], settings, Stop::default()).unwrap();
    assert!(outcomes[0].x[0] < -2.0 && outcomes[1].x[0] > 1.9);
    assert!(outcomes[0].objective < outcomes[1].objective);
}

/// g = ½·curvature·(x − 1)² and h = 0. Its solver reports the given `certified`.
struct ScalarQuadratic {
    curvature: f64,
    certified: bool,
}

impl Tuned for ScalarQuadratic {
    fn tilt(&mut self, _: &[f64], _: &mut [f64]) {}

    fn solve(&mut self, step: &Proximal<'_>) -> Result<Solution, Error> {
        let x = (self.curvature + step.mu * step.anchor[0]) / (self.curvature + step.mu);
        Ok(Solution { x: vec![x], gap: 0.0, certified: self.certified })
    }
}

const DESCENT: Descent = Descent { mu: 1e-10, tolerance: 1e-9, steps: 100 };

#[test]
fn descent_reduces_mu_on_nearly_flat_objective() {
    let problem = &mut ScalarQuadratic { curvature: 1e-11, certified: true };
    let outcome = DESCENT.run(problem, &[1e4]).unwrap();
    assert!(
        outcome.status == Status::Converged && (outcome.x[0] - 1.0).abs() < 10.0,
        "{outcome:?}"
    );
}

#[test]
fn descent_ends_after_three_inexact_steps() {
    let problem = &mut ScalarQuadratic { curvature: 1.0, certified: false };
    let outcome = DESCENT.run(problem, &[5.0]).unwrap();
    assert_eq!((outcome.status, outcome.steps), (Status::InexactStep, 3));
}

#[test]
fn step_norm_test_ends_descent_at_first_short_step() {
    // With μ = curvature each step halves the error, so the step norms are 8, 4, 2, 1, ….
    let descend = |threshold, steps, certified| {
        let problem = &mut ScalarQuadratic { curvature: 1.0, certified };
        let test = ConvergenceTest::StepNorm(threshold);
        let result = Descent { mu: 1.0, steps, ..DESCENT }.run_until(test, problem, &[17.0]);
        result.map(|outcome| (outcome.status, outcome.steps, outcome.x[0], outcome.residual))
    };
    assert_eq!(descend(1.0, 100, true), Ok((Status::Converged, 4, 2.0, 1.0)));
    assert_eq!(descend(1.0, 100, false), Ok((Status::InexactStep, 4, 2.0, 1.0)));
    assert_eq!(descend(1.0, 2, true), Ok((Status::StepLimit, 2, 5.0, 4.0)));
    assert_matches!(
        descend(f64::NAN, 100, true),
        Err(Error::Invalid { name: "the step norm threshold", .. })
    );
}
