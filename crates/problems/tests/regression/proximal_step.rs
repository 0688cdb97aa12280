//! `ProximalStep`, compared with Clarabel and a closed form.

use dca_core::rand::{RngExt, SeedableRng};
use dca_core::{Generator, Solution};
use problems::regression::{Data, ProximalStep, Regression};
use problems::{Error, Matrix};

use crate::oracle::ConvexProblem;
use crate::synthetic::{DenseDataset, lasso_settings};

fn as_data(problem: &ConvexProblem) -> Result<Data<'_>, Error> {
    Data::new(Matrix::new(&problem.x, problem.l1.len())?, &problem.y)?.weighted(&problem.weights)
}

fn solve_step(problem: &ConvexProblem) -> Result<Solution, Error> {
    let ConvexProblem { quantile, ref l1, mu, ref center, .. } = *problem;
    ProximalStep { quantile, l1, mu, center, tolerance: 1e-9 }.solve(as_data(problem)?)
}

/// A random problem. Each of the eight properties below is present with probability 0.3.
fn generate_problem(seed: u64, row_count: usize, column_count: usize) -> ConvexProblem {
    let rng = &mut Generator::seed_from_u64(seed);
    let is_discrete = rng.random_bool(0.3);
    let is_noiseless = rng.random_bool(0.3);
    let has_duplicate_column = rng.random_bool(0.3);
    let has_zero_column = rng.random_bool(0.3);
    let is_weighted = rng.random_bool(0.3);
    let is_correlated = rng.random_bool(0.3);
    let has_rare_column = rng.random_bool(0.3);
    let is_centered_at_zero = rng.random_bool(0.3);

    let discretize = |value: f64| if is_discrete { value.round() } else { value };
    let true_beta: Vec<f64> = (0..column_count)
        .map(|j| if j < 3 { discretize(rng.random_range(-3.0..3.0)) } else { 0.0 })
        .collect();
    let mut x = Vec::new();
    let mut y = Vec::new();
    for _ in 0..row_count {
        let common_term = if is_correlated { rng.random_range(-2.0..2.0) } else { 0.0 };
        let mut row: Vec<f64> = (0..column_count)
            .map(|_| discretize(common_term + rng.random_range(-1.0..1.0)))
            .collect();
        if has_rare_column {
            row[column_count / 3] = 30.0 * f64::from(rng.random_bool(0.002));
        }
        if has_duplicate_column {
            row[column_count - 1] = row[0];
        }
        if has_zero_column {
            row[column_count / 2] = 0.0;
        }
        let noise =
            if is_noiseless { 0.0 } else { discretize(0.3 * rng.random_range(-1.5..1.5f64).tan()) };
        y.push(dca_core::vector::dot(&row, &true_beta) + noise);
        x.extend(row);
    }
    let weights = (0..row_count)
        .map(|i| if is_weighted && i > 0 { f64::from(rng.random_range(0..4)) } else { 1.0 })
        .collect();
    let lambda = [0.0, 0.001, 0.02, 0.3][rng.random_range(0..4)];
    let l1 = (0..column_count)
        .map(|j| if j == 1 { 0.0 } else { lambda * rng.random_range(0.5..1.5) })
        .collect();
    let center = true_beta
        .iter()
        .map(|beta| if is_centered_at_zero { 0.0 } else { beta + rng.random_range(-0.3..0.3) })
        .collect();
    let quantile = [0.5, 0.5, 0.02, 0.25, 0.9][rng.random_range(0..5)];
    let mu = 10f64.powf(rng.random_range(-6.0..3.0));
    ConvexProblem { x, y, weights, quantile, l1, mu, center }
}

/// Asserts that the reported duality gap bounds the excess over Clarabel's objective.
#[track_caller]
fn assert_matches_clarabel(problem: &ConvexProblem, seed: u64) {
    let Solution { x, gap, certified } = solve_step(problem).unwrap();
    let excess = problem.objective(&x) - problem.optimal_value();
    assert!(certified, "seed {seed}: gap {gap}");
    assert!(excess <= gap + 1e-11, "seed {seed}: objective {excess} above Clarabel's, gap {gap}");
    assert!(excess > -1e-6, "seed {seed}: Clarabel's error {excess} is too large for a reference");
}

#[test]
fn step_matches_clarabel() {
    let shapes =
        [(1, 1), (1, 7), (3, 2), (12, 40), (30, 9), (25, 120), (80, 20), (400, 3), (600, 18)];
    for seed in 0..270 {
        let (row_count, column_count) = shapes[seed as usize % shapes.len()];
        assert_matches_clarabel(&generate_problem(seed, row_count, column_count), seed);
    }
}

#[test]
fn step_with_tiny_mu_matches_clarabel_on_dense_and_sparse_data() {
    let shapes = [(3, 2), (12, 40), (30, 9), (80, 20), (400, 3), (600, 18), (150, 90), (40, 200)];
    for seed in 0..96 {
        let (row_count, column_count) = shapes[seed as usize % shapes.len()];
        let mut problem =
            ConvexProblem { mu: 1e-10, ..generate_problem(seed, row_count, column_count) };
        if column_count >= 90 {
            let is_nonzero = |k: usize| (k * k / 7 + k / column_count).is_multiple_of(23);
            problem.x.iter_mut().enumerate().for_each(|(k, x)| *x *= f64::from(is_nonzero(k)));
        }
        assert_matches_clarabel(&problem, seed);
    }
}

#[test]
fn large_steps_are_certified_and_locally_optimal() {
    let shapes = [(20_000, 1), (20_000, 12), (60_000, 17), (5000, 50), (1500, 140), (60, 600)];
    for seed in 0..120 {
        let (row_count, column_count) = shapes[seed as usize % shapes.len()];
        let problem = generate_problem(seed, row_count, column_count);
        let solution = solve_step(&problem).unwrap();
        assert!(solution.certified, "seed {seed}: gap {}", solution.gap);
        let lower_bound = problem.objective(&solution.x) - 2e-9;
        let rare_column = column_count / 3;
        for (j, step) in [(0, 1e-3), (0, -1e-3), (rare_column, 1e-2), (rare_column, -1e-2)] {
            let mut perturbed = solution.x.clone();
            perturbed[j] += step;
            assert!(problem.objective(&perturbed) >= lower_bound, "seed {seed}");
        }
    }
}

#[test]
fn step_without_a_final_sign_check_matches_the_lasso_estimator() {
    // `ProximalStep` may skip the last pass over the rows, whereas the estimator checks every row.
    for seed in 0..12 {
        let problem =
            ConvexProblem { mu: 1e-11, l1: vec![0.004; 20], ..generate_problem(seed, 60_000, 20) };
        let settings =
            Regression { quantile: problem.quantile, intercept: false, ..lasso_settings(0.004) };
        let model = settings.fit(as_data(&problem).unwrap()).unwrap();
        let expected = problem.objective(&model.coefficients);
        let actual = problem.objective(&solve_step(&problem).unwrap().x);
        assert!((actual - expected).abs() < 2e-9, "seed {seed}");
    }
}

#[test]
fn zero_coefficients_are_exact_for_any_mu() {
    for mu in [1e-6, 1e-2, 1.0] {
        let problem = ConvexProblem {
            mu,
            l1: vec![0.05; 20],
            center: vec![0.0; 20],
            ..generate_problem(1, 300, 20)
        };
        let expected_zeros =
            Vec::from_iter(problem.solve_with_clarabel().iter().map(|beta| beta.abs() < 1e-7));
        let actual_zeros =
            Vec::from_iter(solve_step(&problem).unwrap().x.iter().map(|&beta| beta == 0.0));
        assert!(expected_zeros.contains(&true));
        assert_eq!(actual_zeros, expected_zeros, "mu {mu}");
    }
}

#[test]
fn single_row_matches_the_closed_form() {
    // |10 − 2β| + |β|/2 + β² has its minimum at β = 3/4.
    let dataset = DenseDataset::from_rows([[10.0, 2.0]]);
    let problem = ConvexProblem { l1: vec![0.5], mu: 2.0, ..ConvexProblem::from_dataset(&dataset) };
    assert!((solve_step(&problem).unwrap().x[0] - 0.75).abs() < 1e-9);
}

#[test]
fn errors_identify_the_invalid_input() {
    let assert_rejected = |corrupt: fn(&mut ConvexProblem), expected: &str| {
        let mut problem = generate_problem(0, 5, 2);
        corrupt(&mut problem);
        let message = solve_step(&problem).unwrap_err().to_string();
        assert!(message.contains(expected), "{message:?} does not contain {expected:?}");
    };
    assert_rejected(|problem| problem.x[3] = f64::NAN, "row 2, column 2");
    assert_rejected(|problem| problem.y[0] = f64::INFINITY, "response of row 1");
    assert_rejected(|problem| problem.weights[4] = -1.0, "weight of row 5");
    assert_rejected(|problem| problem.weights.fill(0.0), "no rows");
    assert_rejected(|problem| problem.mu = f64::NAN, "mu");
    assert_rejected(|problem| problem.center.push(0.0), "center");
}
