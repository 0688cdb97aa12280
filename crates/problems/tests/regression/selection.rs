//! Nonconvex fits, and the selection of the support, λ and α.

use problems::regression::{Penalty, Regression, RegressionModel, Select};

use crate::oracle::ConvexProblem;
use crate::synthetic::{
    DenseDataset, assert_parameters, collect_parameters, euclidean_distance, fit_to_convergence,
    nonzero_indices, pad_with_zeros, unpenalized_settings,
};

const NONCONVEX_PENALTIES: [Penalty; 3] = [Penalty::CappedL1, Penalty::Mcp, Penalty::Scad];

#[track_caller]
fn fit_default(dataset: &DenseDataset) -> RegressionModel {
    fit_to_convergence(&Regression::default(), dataset)
}

#[track_caller]
fn fit_support(settings: &Regression, dataset: &DenseDataset) -> Vec<usize> {
    nonzero_indices(&fit_to_convergence(settings, dataset).coefficients)
}

/// The capped-ℓ1 objective without an intercept or standardisation.
fn fixed_settings(lambda: f64, alpha: f64) -> Regression {
    Regression {
        lambda: Some(lambda),
        alpha: Some(alpha),
        intercept: false,
        standardize: false,
        ..Regression::default()
    }
}

#[test]
fn noiseless_line_is_recovered_without_shrinkage() {
    for (row_count, penalty) in [3, 9, 200].into_iter().zip(NONCONVEX_PENALTIES) {
        let dataset = DenseDataset::from_rows(
            (1..=row_count).map(f64::from).map(|i| [1.0 + 0.2 * i, 0.1 * i]),
        );
        let model = fit_to_convergence(&Regression { penalty, ..Regression::default() }, &dataset);
        assert_parameters(&model, &[1.0, 2.0], 1e-9);
    }
}

#[test]
fn search_escapes_the_critical_point_at_zero() {
    let two_rows = DenseDataset::from_rows([[10.0, 1.0], [-10.0, -1.0]]);
    assert_parameters(
        &fit_to_convergence(&fixed_settings(1.0, 2.0), &two_rows),
        &[0.0, 10.0],
        1e-9,
    );
    let dataset = DenseDataset::generate_linear(5000, &pad_with_zeros(&[10.0, -15.0], 40), 1.0, 0);
    assert_eq!(fit_support(&fixed_settings(1.0, 2.0), &dataset), [0, 1]);
    assert!(fit_support(&fixed_settings(20.0, 2.0), &dataset).is_empty());
}

#[test]
fn coefficients_at_the_kink_of_the_penalty_converge() {
    for seed in 0..5 {
        let dataset = DenseDataset::generate_linear(3000, &[1.0, -1.0, 0.0, 1.0], 0.0, seed);
        let model = fit_to_convergence(&fixed_settings(0.01, 1.0), &dataset);
        assert_parameters(&model, &[0.0, 1.0, -1.0, 0.0, 1.0], 1e-9);
    }
}

#[test]
fn support_is_recovered_with_more_columns_than_rows_and_outliers() {
    let beta = pad_with_zeros(&[10.0, -15.0], 100);
    for seed in 0..10 {
        let mut dataset = DenseDataset::generate_linear(40, &beta, 0.0, seed);
        dataset.y[..3].iter_mut().for_each(|y| *y += 1000.0);
        let model = fit_default(&dataset);
        assert_parameters(&model, &[&[0.0], &beta[..]].concat(), 1e-8);
        assert_eq!(nonzero_indices(&model.coefficients), [0, 1]);
    }
}

#[test]
fn fit_equals_the_oracle_estimator_under_rescaling_and_reordering() {
    for (seed, penalty) in (0..).zip(NONCONVEX_PENALTIES) {
        let mut dataset =
            DenseDataset::generate_linear(3000, &pad_with_zeros(&[3.0, -2.0, 1.0], 30), 1.0, seed);
        dataset.y[7] = 1e30;
        let settings = Regression { penalty, ..Regression::default() };
        let model = fit_to_convergence(&settings, &dataset);
        let oracle =
            fit_to_convergence(&unpenalized_settings(), &dataset.map_rows(|row| row[..4].to_vec()));
        assert_parameters(&model, &pad_with_zeros(&collect_parameters(&oracle), 31), 1e-8);

        let transformed = dataset.map_rows(|mut row| {
            row[0] = 1e6 + 1e4 * row[0];
            row[1] *= 1e-5;
            row[9] += 1e3;
            row
        });
        let mut refit = fit_to_convergence(&settings, &transformed.sort_by_response());
        assert!((refit.lambda / model.lambda / 1e4 - 1.0).abs() < 1e-6);
        refit.coefficients[0] *= 1e-5;
        for (actual, expected) in refit.coefficients.iter().zip(&model.coefficients) {
            assert!((actual / 1e4 - expected).abs() < 1e-8);
        }
    }
}

#[test]
fn exact_sum_is_recovered_among_correlated_and_duplicate_columns() {
    let model =
        fit_default(&DenseDataset::generate_linear(20_000, &[0.0; 6], 0.0, 3).map_rows(|row| {
            let a = (20.0 * (row[1] + row[2])).round();
            let b = (150.0 * (row[1] + row[3])).round();
            [a + b, row[1], row[2], row[4], a, b, b]
        }));
    let beta = &model.coefficients;
    assert_eq!(nonzero_indices(beta).len(), 2);
    assert!((beta[3] - 1.0).abs() + (beta[4] + beta[5] - 1.0).abs() < 1e-9);
}

#[test]
fn effects_identified_by_few_high_leverage_rows_are_selected() {
    for seed in 0..3 {
        let dataset = DenseDataset::generate_linear(3000, &[0.0; 31], 1.0, seed).map_rows(|row| {
            let skew = |x: &f64| (100.0 * row[1] + 3.0 * x).clamp(-8.0, 8.0).exp();
            let x = Vec::from_iter(row[2..].iter().map(skew));
            let signal: f64 =
                x.iter().zip([-2.0, 1.0, 3.0].iter().cycle()).map(|(x, beta)| x * beta).sum();
            [vec![signal + row[0]], x].concat()
        });
        let min_loss = fit_to_convergence(&unpenalized_settings(), &dataset).loss;
        assert!(fit_default(&dataset).loss < 1.02 * min_loss);
    }
}

#[test]
fn dense_signal_is_retained_with_two_rows_per_column() {
    for seed in 0..4 {
        let dataset = DenseDataset::generate_linear(200, &[1.0; 100], 0.7, seed);
        let loss = fit_default(&dataset).loss;
        let min_loss = fit_to_convergence(&unpenalized_settings(), &dataset).loss;
        assert!(loss < 1.2 * min_loss, "loss {loss}, unpenalised {min_loss}");
    }
}

#[test]
fn alternating_effects_of_correlated_columns_are_mostly_selected() {
    for seed in 0..3 {
        let dataset = DenseDataset::generate_linear(5000, &[0.0; 101], 1.0, seed).map_rows(|row| {
            let x = Vec::from_iter(row[1..].array_windows().map(|[a, b]| a + 0.6 * b));
            let signal: f64 = x[..60].chunks(2).map(|pair| pair[0] - pair[1]).sum();
            [vec![row[0] + 0.25 * signal], x].concat()
        });
        let selected = fit_support(&Regression::default(), &dataset);
        assert!(selected.iter().filter(|&&j| j < 60).count() > 40, "{selected:?}");
    }
}

#[test]
fn cross_validated_lasso_has_lower_test_loss_than_other_lambdas() {
    let rows =
        DenseDataset::generate_linear(4000, &pad_with_zeros(&[0.25; 150], 400), 1.0, 5).to_rows();
    let training_set = DenseDataset::from_rows(&rows[..1000]);
    let test_set = DenseDataset::from_rows(&rows[1000..]);
    let fit_lasso = |lambda| {
        let settings = Regression { penalty: Penalty::L1, lambda, ..Regression::default() };
        fit_to_convergence(&settings, &training_set)
    };
    let selected = fit_lasso(None);
    assert!(nonzero_indices(&selected.coefficients).len() > 128);
    let refit = fit_lasso(Some(selected.lambda));
    assert!(euclidean_distance(&refit.coefficients, &selected.coefficients) < 1e-6);
    for factor in [0.3, 3.0] {
        assert!(
            test_set.mean_loss(&selected)
                < test_set.mean_loss(&fit_lasso(Some(factor * selected.lambda)))
        );
    }
}

#[test]
fn mcp_fit_minimizes_its_local_linear_approximation() {
    for (row_count, column_count, strength) in [(150, 120, 0.03), (70, 200, 0.01)] {
        let dataset = DenseDataset::generate_linear(
            row_count,
            &pad_with_zeros(&[3.0, -2.0], column_count),
            1.0,
            8,
        );
        let settings = Regression { penalty: Penalty::Mcp, ..fixed_settings(strength / 2.0, 2.0) };
        let beta = fit_to_convergence(&settings, &dataset).coefficients;
        let l1 = beta.iter().map(|beta| strength * (1.0 - 2.0 * beta.abs()).max(0.0)).collect();
        let approximation = ConvexProblem { l1, ..ConvexProblem::from_dataset(&dataset) };
        assert!(nonzero_indices(&beta).len() > 20);
        assert!(approximation.objective(&beta) < approximation.optimal_value() + 1e-9);
    }
}

#[test]
fn pure_noise_selects_only_exempt_columns() {
    let dataset = DenseDataset::generate_linear(1000, &[0.0; 20], 1.0, 4);
    assert!(fit_support(&Regression::default(), &dataset).is_empty());
    assert_eq!(
        fit_support(&Regression { exempt: vec![5], ..Regression::default() }, &dataset),
        [5]
    );
}

#[test]
fn false_selection_rate_on_pure_noise_is_at_most_five_percent() {
    let selects_no_column = |&seed: &u64| {
        fit_support(
            &Regression::default(),
            &DenseDataset::generate_linear(150, &[0.0; 20], 1.0, seed),
        )
        .is_empty()
    };
    let empty_count = (0..200).filter(selects_no_column).count();
    assert!(empty_count >= 190, "{empty_count} of 200 models are empty");
}

#[test]
fn fit_is_a_coordinatewise_local_minimum_of_the_documented_objective() {
    let dataset = DenseDataset::generate_linear(400, &[2.0, -0.4, 0.1, 0.0, 0.0], 1.0, 5);
    let penalty_functions: [fn(f64) -> f64; 3] =
        [|t| t, |t| t - t * t / 2.0, |t| t - (3.7 * t - 1.0).max(0.0).powi(2) / (2.0 * 3.7 * 2.7)];
    for (penalty, p) in NONCONVEX_PENALTIES.into_iter().zip(penalty_functions) {
        let settings = Regression { penalty, quantile: 0.3, ..fixed_settings(0.02, 1.5) };
        let model = fit_to_convergence(&settings, &dataset);
        assert_eq!(model.quantile, 0.3);
        let objective = |model: &RegressionModel| {
            let penalties = model.coefficients.iter().map(|beta| p((1.5 * beta.abs()).min(1.0)));
            dataset.mean_loss(model) + 0.02 * penalties.sum::<f64>()
        };
        assert!((objective(&model) - model.objective).abs() < 1e-12);
        for (j, step) in (0..5).flat_map(|j| [(j, 1e-6), (j, -1e-6)]) {
            let mut perturbed = model.clone();
            perturbed.coefficients[j] += step;
            assert!(objective(&perturbed) > model.objective - 1e-11, "{penalty:?}, column {j}");
        }
    }
}

#[test]
fn selected_lambda_reproduces_the_fit_and_is_on_the_path() {
    let mut dataset =
        DenseDataset::generate_linear(800, &pad_with_zeros(&[3.0, -1.0, 0.5], 12), 1.0, 6);
    dataset.x.iter_mut().for_each(|x| *x *= 40.0);
    for (penalty, standardize) in [
        (Penalty::CappedL1, true),
        (Penalty::Mcp, false),
        (Penalty::L1, true),
        (Penalty::L1, false),
    ] {
        let settings = Regression { penalty, standardize, ..Regression::default() };
        let selected = fit_to_convergence(&settings, &dataset);
        let alpha = (penalty != Penalty::L1).then_some(selected.alpha);
        let fixed = Regression { lambda: Some(selected.lambda), alpha, ..settings.clone() };
        assert_parameters(
            &fit_to_convergence(&fixed, &dataset),
            &collect_parameters(&selected),
            1e-8,
        );

        let path = settings.path(dataset.as_data()).unwrap();
        assert!(path.contains(&selected));
        assert!(path.is_sorted_by(|a, b| a.lambda > b.lambda));
        assert!(nonzero_indices(&path[0].coefficients).is_empty());
        assert!(nonzero_indices(&path[path.len() - 1].coefficients).len() > 8);
    }
}

#[test]
fn path_ends_before_many_irrelevant_columns_enter() {
    let dataset = DenseDataset::generate_linear(1500, &pad_with_zeros(&[3.0, -1.0], 2500), 1.0, 6);
    let path = Regression::default().path(dataset.as_data()).unwrap();
    assert!(path.len() > 3);
    assert!(path.iter().all(|model| nonzero_indices(&model.coefficients).len() < 200));
}

#[test]
fn lambda_without_alpha_is_the_minimum_loss_reduction_per_column() {
    let dataset = DenseDataset::generate_linear(2000, &pad_with_zeros(&[8.0, 1.0], 10), 1.0, 7);
    for (lambda, expected) in [(100.0, &[][..]), (1.0, &[0]), (0.02, &[0, 1])] {
        let settings = Regression { lambda: Some(lambda), ..Regression::default() };
        assert_eq!(fit_support(&settings, &dataset), expected);
    }
}

#[test]
fn many_small_effects_give_a_ridge_fit_invariant_to_order_and_scale() {
    let rows = DenseDataset::generate_linear(3500, &[0.17; 100], 1.0, 4).to_rows();
    let training_set = DenseDataset::from_rows(&rows[..500]);
    let test_set = DenseDataset::from_rows(&rows[500..]);
    let model = fit_default(&training_set);
    // The test loss is 1.12 for a constant, and 0.80 for the true coefficients.
    assert!(model.ridge > 0.0 && test_set.mean_loss(&model) < 0.95);
    let lasso = Regression { penalty: Penalty::L1, ..Regression::default() };
    assert!(test_set.mean_loss(&fit_to_convergence(&lasso, &training_set)) < 1.0);
    let sparse_only = Regression { select: Select::Sparse, ..Regression::default() };
    assert_eq!(fit_to_convergence(&sparse_only, &training_set).ridge, 0.0);

    let transformed = DenseDataset::from_rows(rows[..500].iter().rev())
        .map_rows(|row| [&[1e3 * row[0], 7.0 + 1e-4 * row[1]], &row[2..]].concat());
    let mut coefficients = fit_default(&transformed).coefficients;
    coefficients[0] *= 1e-4;
    for (actual, expected) in coefficients.iter().zip(&model.coefficients) {
        assert!((actual / 1e3 - expected).abs() < 1e-6);
    }
}

#[test]
fn ridge_fit_minimizes_its_documented_objective() {
    let dataset = DenseDataset::generate_linear(200, &[0.3; 40], 1.0, 5);
    let settings = Regression { standardize: false, intercept: false, ..Regression::default() };
    let model = fit_to_convergence(&settings, &dataset);
    let problem = ConvexProblem { mu: model.ridge, ..ConvexProblem::from_dataset(&dataset) };
    assert!(model.ridge > 0.0);
    assert!((problem.optimal_value() - model.objective).abs() < 1e-8);
}

#[test]
fn counts_match_repeated_rows() {
    for (beta, row_count) in [(pad_with_zeros(&[2.0, 0.3], 8), 120), (vec![0.1; 30], 300)] {
        let dataset = DenseDataset::generate_linear(row_count, &beta, 1.0, 2);
        let counts = Vec::from_iter((0..row_count).map(|i| (i % 4) as f64));
        let counted =
            Regression::default().fit(dataset.as_data().counted(&counts).unwrap()).unwrap();
        assert_parameters(
            &counted,
            &collect_parameters(&fit_default(&dataset.repeat_rows(&counts))),
            1e-6,
        );
    }
}

#[test]
fn warm_start_matches_cold_start() {
    let dataset = DenseDataset::generate_linear(900, &pad_with_zeros(&[3.0, -1.0], 25), 1.0, 3);
    for settings in [unpenalized_settings(), Regression::default()] {
        let start =
            fit_to_convergence(&settings, &DenseDataset::from_rows(&dataset.to_rows()[..700]));
        let warm = settings.fit_from(dataset.as_data(), &start).unwrap();
        assert_parameters(
            &warm,
            &collect_parameters(&fit_to_convergence(&settings, &dataset)),
            1e-8,
        );
    }
}
