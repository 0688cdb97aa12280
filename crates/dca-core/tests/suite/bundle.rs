//! The bundle method.

use clarabel::solver::SupportedConeT::NonnegativeConeT;
use dca_core::rand::SeedableRng;
use dca_core::vector::dot;
use dca_core::{Generator, Problem, Proximal, Sampled, solve_by_bundle_method};
use proptest::prelude::*;

use crate::conic_program::{ConicProgram, basis_row};
use crate::fixtures::{AbsoluteLoss, Regularized, TestSet, Univariate};
use crate::fixtures::{create_config, distance, sample_uniform};

/// Solves the subproblem with one epigraph variable for each absolute value.
fn solve_by_clarabel(problem: &AbsoluteLoss, step: &Proximal<'_>, set: TestSet) -> Vec<f64> {
    let n = problem.rows.len();
    let d = step.anchor.len();
    let mut program = ConicProgram::default();
    program.add_set(set, d);
    for sign in [1.0, -1.0] {
        let constraints = problem.rows.iter().enumerate().map(|(i, row)| {
            let coefficients = row[..d].iter().map(|a| sign * a);
            (coefficients.chain(basis_row(i, -1.0)).collect(), sign * row[d])
        });
        program.add_cone(NonnegativeConeT, constraints);
    }
    let linear = step.anchor.iter().zip(step.tilt).map(|(x, y)| -step.mu * x - y);
    let linear: Vec<f64> = linear.chain(vec![1.0 / n as f64; n]).collect();
    let mut x = program.minimize(&[vec![step.mu; d], vec![0.0; n]].concat(), &linear);
    x.truncate(d);
    problem.set.project(&mut x);
    x
}

fn evaluate_subproblem(problem: &AbsoluteLoss, step: &Proximal<'_>, x: &[f64]) -> f64 {
    problem.g(x, &vec![], &mut []) - dot(step.tilt, x)
        + step.mu / 2.0 * distance(x, step.anchor).powi(2)
}

/// The subproblem's value at `x` minus its value at Clarabel's solution.
fn compute_true_gap(problem: &AbsoluteLoss, step: &Proximal<'_>, set: TestSet, x: &[f64]) -> f64 {
    let reference = solve_by_clarabel(problem, step, set);
    evaluate_subproblem(problem, step, x) - evaluate_subproblem(problem, step, &reference)
}

proptest! {
    #![proptest_config(create_config(300))]

    #[test]
    fn gap_meets_tolerance_and_bounds_suboptimality(
        seed: u64, set in TestSet::strategy(0..4), n in 1..30_usize, d in 1..12_usize,
        log_mu in -4.0..3.0_f64, log_tolerance in -9.0..-2.0_f64,
    ) {
        let rng = &mut Generator::seed_from_u64(seed);
        let problem = AbsoluteLoss::with_random_rows(rng, Sampled::Neither, n, d, set);
        let step = Proximal {
            anchor: &sample_uniform(rng, d),
            tilt: &Vec::from_iter(sample_uniform(rng, d).iter().map(|y| y / 20.0)),
            mu: 10_f64.powf(log_mu),
            tolerance: 10_f64.powf(log_tolerance),
        };
        let solution = solve_by_bundle_method(&problem, &step, &vec![]).unwrap();
        prop_assert!(solution.certified && solution.gap <= step.tolerance);
        prop_assert!(set.contains(&solution.x));
        prop_assert!(compute_true_gap(&problem, &step, set, &solution.x) <= solution.gap + 1e-11);
    }
}

proptest! {
    #![proptest_config(create_config(200))]

    /// The reference problem has each term w_j|x_j| as one more row of the loss.
    #[test]
    fn gap_bounds_suboptimality_with_l1_term(
        seed: u64, set in TestSet::strategy(0..4), n in 1..30_usize, d in 1..12_usize,
        log_mu in -2.0..3.0_f64,
    ) {
        let rng = &mut Generator::seed_from_u64(seed);
        let l1: Vec<f64> = sample_uniform(rng, d).iter().map(|w| 0.2 * w.max(0.0)).collect();
        let inner = AbsoluteLoss::with_random_rows(rng, Sampled::Neither, n, d, set);
        let row_count = (n + d) as f64;
        let loss_rows = inner.rows.iter().map(|row| row.iter().map(|a| a * row_count / n as f64).collect());
        let l1_rows = (0..d).map(|j| [basis_row(j, row_count * l1[j]), vec![0.0; d - j]].concat());
        let reference = AbsoluteLoss::new(Sampled::Neither, loss_rows.chain(l1_rows).collect(), set.build(d));
        let problem = Regularized { inner, l1, set: set.build(d) };
        let step = Proximal {
            anchor: &sample_uniform(rng, d),
            tilt: &vec![0.0; d],
            mu: 10_f64.powf(log_mu),
            tolerance: 1e-7,
        };
        let solution = solve_by_bundle_method(&problem, &step, &vec![]).unwrap();
        prop_assert!(solution.certified && set.contains(&solution.x), "{solution:?}");
        prop_assert!(compute_true_gap(&reference, &step, set, &solution.x) <= solution.gap + 1e-10);
    }
}

#[test]
fn oracle_calls_are_bounded_on_tall_and_wide_problems() {
    let rng = &mut Generator::seed_from_u64(1);
    for (n, d, set, mu, max_calls) in [
        (20_000, 50, TestSet::Unconstrained, 1.0, 60),
        (2_000, 50, TestSet::Unconstrained, 1e-4, 400),
        (2_000, 50, TestSet::Box, 1e-2, 400),
        (300, 1_000, TestSet::Ball, 1.0, 300),
    ] {
        let problem = AbsoluteLoss::with_random_rows(rng, Sampled::Neither, n, d, set);
        let zeros = vec![0.0; d];
        let step = Proximal { anchor: &zeros, tilt: &zeros, mu, tolerance: 1e-8 };
        assert!(solve_by_bundle_method(&problem, &step, &vec![]).unwrap().certified);
        let call_count = problem.g_call_count.get();
        assert!(call_count <= max_calls, "{n} x {d}: {call_count} calls");
    }
}

#[test]
fn backtracks_from_overflowing_trial_point() {
    let problem = Univariate(|x| [x.exp() - 2.0 * x, x.exp() - 2.0], |_| [0.0; 2]);
    let step = Proximal { anchor: &[0.0], tilt: &[0.0], mu: 1e-9, tolerance: 1e-10 };
    let solution = solve_by_bundle_method(&problem, &step, &()).unwrap();
    assert!(solution.certified && (solution.x[0] - 2_f64.ln()).abs() < 2e-5, "{solution:?}");
}
