//! Data with many rows per column, where the solver uses subsamples and working sets.

use problems::Status;
use problems::regression::{Penalty, Regression};

use crate::synthetic::{
    DenseDataset, assert_parameters, collect_parameters, fit_to_convergence, nonzero_indices,
    unpenalized_settings,
};

fn settings_with_lambda(lambda: f64) -> Regression {
    Regression { lambda: Some(lambda), ..Regression::default() }
}

/// The `probability` quantile of the response among the rows whose only feature equals `group`.
/// `weights` are integers.
fn compute_group_quantile(
    dataset: &DenseDataset,
    weights: &[f64],
    group: f64,
    probability: f64,
) -> f64 {
    let mut responses: Vec<f64> = (0..dataset.y.len())
        .filter(|&i| dataset.x[i] == group)
        .flat_map(|i| std::iter::repeat_n(dataset.y[i], weights[i] as usize))
        .collect();
    responses.sort_by(f64::total_cmp);
    responses[(probability * responses.len() as f64) as usize]
}

#[test]
fn indicator_column_recovers_both_weighted_group_quantiles() {
    let continuous = DenseDataset::generate_linear(200_000, &[2.0], 1.0, 0);
    let weights = Vec::from_iter((0..200_000).map(|i| f64::from(i % 3)));
    // A resolution of 1 creates duplicate rows. The last group is too rare for the pilot subsample.
    for (resolution, threshold) in [(1e-9, 0.3), (1.0, 0.3), (1e-9, 0.9998)] {
        let dataset = continuous.map_rows(|row| {
            [(row[0] / resolution).round() * resolution, f64::from(row[1] > threshold)]
        });
        for quantile in [0.100_003, 0.500_003] {
            let data = dataset.as_data().weighted(&weights).unwrap();
            let model = Regression { quantile, ..unpenalized_settings() }.fit(data).unwrap();
            let [low, high] =
                [0.0, 1.0].map(|group| compute_group_quantile(&dataset, &weights, group, quantile));
            assert_eq!(model.status, Status::Converged);
            assert_parameters(&model, &[low, high - low], 1e-9);
        }
    }
}

#[test]
fn fit_is_invariant_to_appending_zero_columns() {
    let dataset = DenseDataset::generate_linear(150_001, &[0.0, 0.8], 1.0, 1)
        .map_rows(|row| [row[0] + 0.01 / (1.001 - row[1]), 1.0 / (1.001 - row[1]), row[2]]);
    let padded = dataset.map_rows(|row| [&row[..], &[0.0; 23]].concat());
    let lasso = Regression { penalty: Penalty::L1, ..settings_with_lambda(0.02) };
    for settings in [unpenalized_settings(), settings_with_lambda(0.01), lasso] {
        let model = settings.fit(dataset.as_data()).unwrap();
        let padded_model = settings.fit(padded.as_data()).unwrap();
        assert_parameters(&model, &collect_parameters(&padded_model)[..3], 1e-8);
        assert!((model.loss - padded_model.loss).abs() < 1e-11);
        assert!((model.null_loss - padded_model.null_loss).abs() < 1e-11);
    }
}

#[test]
fn fixed_lambda_selects_columns_whose_joint_loss_reduction_exceeds_their_penalty() {
    let dataset = DenseDataset::generate_linear(300_000, &[1.0; 4], 1.0, 7);
    let model = fit_to_convergence(&settings_with_lambda(0.02), &dataset);
    let unpenalized_model = unpenalized_settings().fit(dataset.as_data()).unwrap();
    assert_parameters(&model, &collect_parameters(&unpenalized_model), 1e-8);
    assert!((model.objective - (unpenalized_model.loss + 4.0 * 0.02)).abs() < 1e-10);
}

#[test]
fn selected_lambda_is_invariant_to_row_order() {
    let mut dataset = DenseDataset::generate_linear(160_000, &[1.0, 0.0, -0.05], 1.0, 2);
    dataset.y[5] = 1e30;
    let model = Regression::default().fit(dataset.as_data()).unwrap();
    let sorted = Regression::default().fit(dataset.sort_by_response().as_data()).unwrap();
    assert_eq!(nonzero_indices(&model.coefficients), [0, 2]);
    assert_parameters(&sorted, &collect_parameters(&model), 1e-9);
    assert!((sorted.lambda / model.lambda - 1.0).abs() < 1e-6);
}

#[test]
fn integer_data_recovers_integer_coefficients() {
    let dataset = DenseDataset::generate_linear(30_000, &[0.0; 8], 0.5, 3).map_rows(|row| {
        let x = Vec::from_iter(row[1..].iter().map(|x| (2.0 * x).round()));
        [vec![3.0 * x[0] - x[1] + row[0].round()], x].concat()
    });
    let model = fit_to_convergence(&settings_with_lambda(0.01), &dataset);
    assert_parameters(&model, &[0.0, 3.0, -1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], 1e-9);
}

#[test]
fn hyperplane_through_most_rows_is_recovered_exactly() {
    let hyperplane = |row: &[f64]| 1.0 + 3.0 * row[1] - row[2];
    // The other rows lie above it, with a probability that increases with the first column.
    let dataset = DenseDataset::generate_linear(300_000, &[0.0; 3], 1.0, 4).map_rows(|row| {
        let excess = (row[0] + 0.5 * row[1] - 1.0).max(0.0);
        [hyperplane(&row) + excess, row[1], row[2], row[3]]
    });
    let total_loss: f64 =
        dataset.to_rows().iter().map(|row| (row[0] - hyperplane(row)).abs()).sum();
    let expected_loss = total_loss / dataset.y.len() as f64;
    for settings in [unpenalized_settings(), Regression::default()] {
        let model = fit_to_convergence(&settings, &dataset);
        assert_parameters(&model, &[1.0, 3.0, -1.0, 0.0], 1e-12);
        assert!(
            (model.loss - expected_loss).abs() < 1e-11,
            "{}, expected {expected_loss}",
            model.loss
        );
    }
}

#[test]
fn indicator_of_four_rows_with_a_large_effect_is_selected() {
    for row_count in [3000, 200_000] {
        let rows = DenseDataset::generate_linear(row_count, &[1.0], 1.0, 5)
            .to_rows()
            .into_iter()
            .enumerate();
        let dataset = DenseDataset::from_rows(rows.map(|(i, row)| {
            let [relevant, irrelevant] =
                [11, 12].map(|offset| f64::from(i % (row_count / 4) == offset));
            [row[0] + 20.0 * relevant, row[1], relevant, irrelevant]
        }));
        let model = Regression::default().fit(dataset.as_data()).unwrap();
        assert_eq!(nonzero_indices(&model.coefficients), [0, 1]);
        assert!((model.coefficients[1] - 20.0).abs() < 2.5, "{:?}", model.coefficients);
    }
}
