//! Standard errors, intervals and p-values.

use std::assert_matches;

use problems::Error;
use problems::regression::{Data, NoErrors, Penalty, Regression, RegressionModel, Uncertainty};

use crate::datasets::load_engel;
use crate::synthetic::{DenseDataset, unpenalized_settings};

fn with_errors(settings: Regression) -> Regression {
    Regression { errors: true, ..settings }
}

/// The uncertainty of the first coefficient, at the confidence `level`.
fn slope_uncertainty(model: &RegressionModel, level: f64) -> Uncertainty {
    model.uncertainty(level).unwrap()[0].unwrap()
}

fn slope_standard_error(model: &RegressionModel) -> f64 {
    slope_uncertainty(model, 0.95).standard_error
}

fn fit_standard_error(data: Data<'_>) -> f64 {
    slope_standard_error(&with_errors(unpenalized_settings()).fit(data).unwrap())
}

#[track_caller]
fn assert_relatively_close(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual / expected - 1.0).abs() < tolerance, "{actual}, expected {expected}");
}

#[test]
fn standard_errors_match_the_asymptotic_formula_under_heteroskedasticity() {
    let row_count = 200_000;
    // For x uniform on [−1, 1] and noise of scale σ(x), it is √(τ(1 − τ)·E[x²]/n) / (φ(z_τ)·E[x²/σ]).
    type NoiseScale = fn(f64) -> f64;
    let cases: [(NoiseScale, f64); 2] =
        [(|_| 1.0, 1.0 / 3.0), (|x| 1.0 + x.abs(), 2f64.ln() - 0.5)];
    for (sigma, mean_square_over_sigma) in cases {
        for (quantile, z) in [(0.5, 0.0), (0.9, 1.281_551_6)] {
            let dataset = DenseDataset::generate_linear(row_count, &[0.0], 1.0, 1)
                .map_rows(|row| [2.0 * row[1] + sigma(row[1]) * (row[0] - z), 5.0 + row[1]]);
            let density = (-z * z / 2.0).exp() / std::f64::consts::TAU.sqrt();
            let expected = (quantile * (1.0 - quantile) / 3.0 / row_count as f64).sqrt()
                / (density * mean_square_over_sigma);
            let settings = with_errors(Regression { quantile, ..Regression::default() });
            let model = settings.fit(dataset.as_data()).unwrap();
            assert_relatively_close(slope_standard_error(&model), expected, 0.05);
            let intercept = model.uncertainty(0.95).unwrap()[1].unwrap();
            assert_relatively_close(intercept.standard_error, 5.0 * expected, 0.05);

            let mut stream = settings.stream(1).unwrap();
            stream.push(dataset.as_data()).unwrap();
            assert_relatively_close(slope_standard_error(&stream.model().unwrap()), expected, 0.1);
        }
    }
}

#[test]
fn interpolated_high_leverage_row_does_not_deflate_the_standard_error() {
    // quantreg gives 0.016 to 0.050 at τ = 0.05, and 0.028 to 0.037 at τ = 0.5.
    for (quantile, expected_range) in [(0.05, 0.016..0.05), (0.5, 0.025..0.04)] {
        let settings = with_errors(Regression { quantile, ..unpenalized_settings() });
        let standard_error = slope_standard_error(&settings.fit(load_engel().as_data()).unwrap());
        assert!(expected_range.contains(&standard_error), "{standard_error} at τ = {quantile}");
    }
}

#[test]
fn counts_reduce_standard_errors_but_weights_and_clustered_duplicates_do_not() {
    let dataset = DenseDataset::generate_linear(4000, &[2.0], 1.0, 2);
    let baseline = fit_standard_error(dataset.as_data());
    let multipliers = vec![9.0; 4000];
    let weighted = fit_standard_error(dataset.as_data().weighted(&multipliers).unwrap());
    assert_relatively_close(weighted, baseline, 1e-9);

    let duplicates = dataset.repeat_rows(&multipliers);
    let duplicated = fit_standard_error(duplicates.as_data());
    let counted = fit_standard_error(dataset.as_data().counted(&multipliers).unwrap());
    assert_relatively_close(counted, duplicated, 1e-6);
    assert_relatively_close(duplicated, baseline / 3.0, 0.15);

    let labels = Vec::from_iter((0..36_000).map(|i| i / 9));
    let clustered = fit_standard_error(duplicates.as_data().clustered(&labels).unwrap());
    assert_relatively_close(clustered, baseline, 0.15);
}

#[test]
fn critical_value_is_the_normal_one_for_millions_of_observations() {
    let dataset = DenseDataset::generate_linear(2000, &[1.0], 1.0, 3);
    for count in [2500.0, 5000.0, 25_000.0] {
        let counts = vec![count; 2000];
        let model = with_errors(unpenalized_settings())
            .fit(dataset.as_data().counted(&counts).unwrap())
            .unwrap();
        let Uncertainty { standard_error, interval: [low, high], .. } =
            slope_uncertainty(&model, 0.95);
        assert_relatively_close((high - low) / 2.0 / standard_error, 1.959_964, 1e-6);
    }
}

#[test]
fn interval_at_level_one_minus_p_ends_at_zero() {
    let dataset = DenseDataset::generate_linear(600, &[0.15], 1.0, 3);
    let model = with_errors(unpenalized_settings()).fit(dataset.as_data()).unwrap();
    let p_value = slope_uncertainty(&model, 0.5).p_value;
    let [low, high] = slope_uncertainty(&model, 1.0 - p_value).interval;
    assert!(low.abs().min(high.abs()) < 1e-6);
    assert_matches!(model.uncertainty(1.0), Err(Error::Setting { name: "the level", .. }));
}

#[test]
fn unavailable_standard_errors_report_the_reason() {
    let dataset = DenseDataset::generate_linear(500, &[2.0, 0.0], 1.0, 4);
    let fit_for_reason = |settings: Regression, data: Data<'_>| {
        with_errors(settings).fit(data).unwrap().errors.unwrap().unwrap_err()
    };
    let lasso = Regression { penalty: Penalty::L1, ..Regression::default() };
    assert_eq!(fit_for_reason(lasso, dataset.as_data()), NoErrors::Shrunk);
    let extreme_quantile = Regression { quantile: 0.995, ..unpenalized_settings() };
    assert_matches!(fit_for_reason(extreme_quantile, dataset.as_data()), NoErrors::ThinTail { .. });
    let labels = Vec::from_iter((0..500).map(|i| i % 4));
    assert_eq!(
        fit_for_reason(unpenalized_settings(), dataset.as_data().clustered(&labels).unwrap()),
        NoErrors::FewClusters { cluster_count: 4, min_cluster_count: 15 }
    );
    let rounded = dataset.map_rows(|row| Vec::from_iter(row.into_iter().map(f64::round)));
    assert_eq!(fit_for_reason(unpenalized_settings(), rounded.as_data()), NoErrors::Tied);

    let mut stream = with_errors(Regression::default()).online(2).unwrap();
    stream.push(dataset.as_data()).unwrap();
    assert_eq!(stream.model().unwrap().errors, Some(Err(NoErrors::Following)));
}

#[test]
fn rare_indicator_has_no_standard_error() {
    let rows =
        DenseDataset::generate_linear(500, &[2.0, 0.0], 1.0, 4).to_rows().into_iter().enumerate();
    let dataset = DenseDataset::from_rows(rows.map(|(i, row)| [row[0], row[1], f64::from(i < 3)]));
    let model = with_errors(unpenalized_settings()).fit(dataset.as_data()).unwrap();
    assert_matches!(model.uncertainty(0.95).unwrap()[..], [Some(_), None, _]);
}
