//! Convex fits, compared with published values, Clarabel and the optimality conditions.

use dca_core::Generator;
use dca_core::rand::{RngExt, SeedableRng};
use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, Mat};
use problems::Matrix;
use problems::regression::{Regression, RegressionModel};

use crate::datasets::{load_engel, load_stackloss};
use crate::oracle::assert_optimal;
use crate::synthetic::{
    DenseDataset, assert_parameters, collect_parameters, fit_median, fit_to_convergence,
    lasso_settings, nonzero_indices, pad_with_zeros, unpenalized_settings,
};

/// The published intercept and coefficients of the median regression.
const STACKLOSS_PARAMETERS: [f64; 4] = [-39.68985507, 0.83188406, 0.57391304, -0.06086957];

#[test]
fn coefficients_match_published_values() {
    assert_parameters(&fit_median(&load_stackloss()), &STACKLOSS_PARAMETERS, 1e-8);
    for (quantile, expected) in
        [(0.5, [81.48224742, 0.56018055]), (0.75, [62.39658553, 0.64401414])]
    {
        let model =
            fit_to_convergence(&Regression { quantile, ..unpenalized_settings() }, &load_engel());
        assert_parameters(&model, &expected, 1e-7);
    }
}

#[test]
fn tied_responses_match_clarabel_at_every_quantile() {
    let mut rng = Generator::seed_from_u64(0);
    for (row_count, tie_probability) in [(60, 0.5), (900, 0.6), (1500, 0.95)] {
        let dataset = DenseDataset::from_rows((0..row_count).map(|_| {
            let [a, b, c] = [(); 3].map(|()| f64::from(rng.random_range(0..4)));
            let is_tied = rng.random_bool(tie_probability);
            let y = if is_tied { 3.0 } else { a + f64::from(rng.random_range(0..5)) };
            [y, a, b, c]
        }));
        for quantile in [0.02, 0.3, 0.5, 0.8, 0.98] {
            assert_optimal(&Regression { quantile, ..unpenalized_settings() }, &dataset, &dataset);
        }
    }
}

#[test]
fn quantile_with_one_tail_row_per_column_matches_clarabel() {
    let dataset = DenseDataset::generate_linear(1500, &[1.0; 15], 1.0, 8);
    assert_optimal(&Regression { quantile: 0.01, ..unpenalized_settings() }, &dataset, &dataset);
}

#[test]
fn lasso_matches_clarabel() {
    for (row_count, column_count) in [(300, 6), (25, 70)] {
        let dataset = DenseDataset::generate_linear(
            row_count,
            &pad_with_zeros(&[2.0, -1.0], column_count),
            1.0,
            1,
        );
        for lambda in [1e-3, 0.05, 0.3] {
            assert_optimal(&lasso_settings(lambda), &dataset, &dataset);
        }
    }
}

#[test]
fn skewed_correlated_columns_match_clarabel() {
    for seed in 0..12 {
        let dataset = DenseDataset::generate_linear(80, &[1.0; 12], 1.0, seed).map_rows(|row| {
            let common_term = f64::from(seed % 2 == 0) * 3.0 * row[1];
            let mut skewed = Vec::from_iter(row.iter().map(|x| (4.0 * x + common_term).exp()));
            skewed[0] = skewed[0].ln() + skewed[2] - 2.0 * skewed[5];
            skewed
        });
        let quantile = [0.5, 0.02, 0.9][seed as usize % 3];
        assert_optimal(&Regression { quantile, ..unpenalized_settings() }, &dataset, &dataset);
    }
}

#[test]
fn extreme_quantile_converges_on_sorted_rows_with_skewed_columns() {
    let skew = |x: &f64| (2.0 * (2.5 * x.atanh()).clamp(-4.0, 4.0)).exp();
    for seed in 0..3 {
        let dataset = DenseDataset::generate_linear(70_000, &[0.0; 8], 1.0, seed).map_rows(|row| {
            let x = Vec::from_iter(row[1..].iter().map(skew));
            [vec![3.0 * x[0] - 2.0 * x[1] + x[2] + 10.0 * row[0].powi(3)], x].concat()
        });
        let settings = Regression { quantile: 0.02, ..unpenalized_settings() };
        let unsorted = fit_to_convergence(&settings, &dataset);
        let sorted = fit_to_convergence(&settings, &dataset.sort_by_response());
        assert!((sorted.loss / unsorted.loss - 1.0).abs() < 1e-9);
    }
}

#[test]
fn fit_converges_when_most_responses_are_nearly_zero() {
    let dataset = DenseDataset::generate_linear(40_000, &[0.0; 3], 1e-8, 4).map_rows(|row| {
        let [a, b] =
            [row[2], row[3]].map(|x| if row[1] > 0.3 { (3000.0 * x).round() } else { 0.0 });
        [2.0 * a - b + row[0], a, b]
    });
    for settings in [unpenalized_settings(), Regression::default()] {
        assert_parameters(&fit_to_convergence(&settings, &dataset), &[0.0, 2.0, -1.0], 1e-7);
        let mut stream = settings.online(2).unwrap();
        stream.push(dataset.as_data()).unwrap();
        assert_parameters(&stream.model().unwrap(), &[0.0, 2.0, -1.0], 1e-6);
    }
}

#[test]
fn large_fits_satisfy_the_kkt_conditions() {
    for (row_count, column_count, quantile) in
        [(40_000, 100, 0.5), (3000, 420, 0.3), (3000, 130, 0.02)]
    {
        let dataset = DenseDataset::generate_linear(row_count, &vec![1.0; column_count], 1.0, 6);
        let model =
            Regression { quantile, ..unpenalized_settings() }.fit(dataset.as_data()).unwrap();
        let parameter_count = column_count + 1;
        let x = Mat::from_fn(row_count, parameter_count, |i, j| {
            if j < column_count { dataset.x[i * column_count + j] } else { 1.0 }
        });
        let beta = Col::from_iter(model.coefficients.iter().copied().chain([model.intercept]));
        let residuals = ColRef::from_slice(&dataset.y) - &x * beta;
        let is_basic = |i: usize| residuals[i].abs() < 1e-7;
        let basic_rows = Vec::from_iter((0..row_count).filter(|&i| is_basic(i)));
        assert_eq!(basic_rows.len(), parameter_count);
        // The basic rows must cancel the score of the others, with multipliers in [τ − 1, τ].
        let row_score =
            |i| if is_basic(i) { 0.0 } else { quantile - f64::from(residuals[i] < 0.0) };
        let score = x.transpose() * Col::from_fn(row_count, row_score);
        let basis = Mat::from_fn(parameter_count, parameter_count, |j, k| x[(basic_rows[k], j)]);
        let multipliers = basis.partial_piv_lu().solve(-score);
        assert!(multipliers.iter().all(|m| (quantile - 1.0 - 1e-8..quantile + 1e-8).contains(m)));
    }
}

#[test]
fn results_are_bit_identical_for_any_thread_count() {
    for (row_count, column_count) in [(9000, 150), (1400, 400)] {
        let dataset = DenseDataset::generate_linear(
            row_count,
            &pad_with_zeros(&[2.0, -1.0], column_count),
            1.0,
            5,
        );
        let fit_with_threads = |thread_count| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
            pool.install(|| {
                [unpenalized_settings(), Regression::default()]
                    .map(|settings| settings.fit(dataset.as_data()).unwrap())
            })
        };
        assert_eq!(fit_with_threads(1), fit_with_threads(3));
    }
}

#[test]
fn fit_is_scale_equivariant() {
    let rescaled =
        load_stackloss().map_rows(|row| [row[0] * 1e-9, row[1] * 1e-12, row[2] * 1e20, row[3]]);
    let parameters = collect_parameters(&fit_median(&rescaled));
    let column_scales = [1.0, 1e-12, 1e20, 1.0];
    for (j, expected) in STACKLOSS_PARAMETERS.into_iter().enumerate() {
        assert!((parameters[j] * column_scales[j] * 1e9 - expected).abs() < 1e-8, "parameter {j}");
    }
}

#[test]
fn fit_is_invariant_to_the_magnitude_of_a_response_outlier() {
    for outlier in [1e8, 1e30, f64::MAX] {
        let mut dataset = load_stackloss();
        dataset.y[0] = outlier;
        assert_parameters(&fit_median(&dataset), &STACKLOSS_PARAMETERS, 1e-8);
    }
}

#[test]
fn unix_timestamp_column_loses_no_precision() {
    let dataset =
        DenseDataset::from_rows((0..20).map(f64::from).map(|i| [5.0 + 0.5 * i, 1.7e9 + 60.0 * i]));
    assert!((fit_median(&dataset).coefficients[0] * 120.0 - 1.0).abs() < 1e-12);
}

#[test]
fn fit_is_invariant_to_replicating_the_data() {
    let replicated =
        DenseDataset::from_rows(load_stackloss().to_rows().iter().cycle().take(21 * 2000));
    assert_parameters(&fit_median(&replicated), &STACKLOSS_PARAMETERS, 1e-8);
}

#[test]
fn indicators_of_rare_groups_recover_the_group_medians() {
    // Thirty groups of three rows, in data large enough for the working set to miss them.
    let group_of = |i: usize| (i % 211 == 1 && i / 211 < 90).then_some(i / 211 % 30);
    let dataset = DenseDataset::from_rows((0..30_000).map(|i| {
        let y = match group_of(i) {
            Some(group) => (50 + group + i / 211 / 30) as f64,
            None => (i * 7919 % 1001) as f64 / 1000.0,
        };
        let indicators = (0..30).map(|group| f64::from(group_of(i) == Some(group)));
        Vec::from_iter([y].into_iter().chain(indicators))
    }));
    let model = fit_median(&dataset);
    for (group, coefficient) in model.coefficients.iter().enumerate() {
        assert!((model.intercept + coefficient - (51 + group) as f64).abs() < 1e-8);
    }
}

#[test]
fn imbalanced_categories_match_clarabel() {
    let dataset = DenseDataset::generate_linear(2400, &[1.0, 0.0], 1.0, 7).map_rows(|row| {
        let category = (3.0 * (0.5 + 0.5 * row[2]).powi(6)).exp() as usize;
        let indicators = (2..20).map(|k| f64::from(k == category));
        Vec::from_iter([row[0] + category as f64, row[1]].into_iter().chain(indicators))
    });
    for quantile in [0.03, 0.5] {
        assert_optimal(&Regression { quantile, ..unpenalized_settings() }, &dataset, &dataset);
    }
}

#[test]
fn zero_coefficients_of_noiseless_data_are_exact() {
    let dataset = DenseDataset::generate_linear(300, &[2.0, 0.0, -1.0, 0.0, 0.0], 0.0, 1);
    assert_eq!(nonzero_indices(&fit_median(&dataset).coefficients), [0, 2]);
}

#[test]
fn multiple_quantiles_match_separate_fits_and_do_not_cross() {
    let dataset = load_engel();
    let quantiles = [0.9, 0.1, 0.5];
    for settings in [unpenalized_settings(), Regression::default()] {
        let models = settings.fit_quantiles(dataset.as_data(), &quantiles).unwrap();
        for (model, quantile) in models.iter().zip(quantiles) {
            let separate =
                Regression { quantile, ..settings.clone() }.fit(dataset.as_data()).unwrap();
            assert_parameters(model, &collect_parameters(&separate), 1e-7);
        }
        // The fitted lines cross between these two incomes.
        let x = Matrix::new(&[0.0, 1000.0], 1).unwrap();
        assert!(models[0].predict(x).unwrap()[0] < models[1].predict(x).unwrap()[0]);
        let predictions = RegressionModel::predict_without_crossing(&models, x).unwrap();
        assert!(predictions.chunks(3).all(|row| row[1] < row[2] && row[2] < row[0]));
    }
}

#[test]
fn integer_weights_match_repeated_rows() {
    let dataset = load_engel();
    let weights = Vec::from_iter((0..dataset.y.len()).map(|i| (i % 4) as f64));
    let weighted =
        unpenalized_settings().fit(dataset.as_data().weighted(&weights).unwrap()).unwrap();
    assert_parameters(
        &weighted,
        &collect_parameters(&fit_median(&dataset.repeat_rows(&weights))),
        1e-8,
    );
}
