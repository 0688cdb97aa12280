//! Sparse data, compared with its dense copy and with Clarabel.

use dca_core::Generator;
use dca_core::rand::{RngExt, SeedableRng};
use problems::Status;
use problems::regression::Regression;

use crate::oracle::ConvexProblem;
use crate::synthetic::{
    DenseDataset, SparseDataset, assert_parameters, lasso_settings, unpenalized_settings,
};

/// The mean of the first column and of the response is about this large.
const OFFSET: f64 = 1e3;

/// The first column has a large offset, the second is mostly 1, and each entry of the others is
/// nonzero with probability `density`.
fn generate_dataset(
    seed: u64,
    row_count: usize,
    column_count: usize,
    density: f64,
) -> DenseDataset {
    let mut rng = Generator::seed_from_u64(seed);
    let mut draw_entry =
        |density: f64| f64::from(rng.random_bool(density)) * rng.random_range(0.5..2.0);
    DenseDataset::from_rows((0..row_count).map(|_| {
        let mut row = vec![0.0, OFFSET + draw_entry(1.0), draw_entry(0.9).ceil().min(1.0)];
        row.extend((2..column_count).map(|_| draw_entry(density)));
        row[0] = row[1] - row[2] + 3.0 * row[3..12].iter().sum::<f64>() + draw_entry(1.0);
        row
    }))
}

#[test]
fn dense_and_sparse_inputs_give_bit_identical_models() {
    let shapes = [(300, 150, 0.03), (60, 400, 0.02), (200, 15, 0.4), (9000, 100, 0.01)];
    for seed in 0..12 {
        let (row_count, column_count, density) = shapes[seed as usize % shapes.len()];
        let dataset = generate_dataset(seed, row_count, column_count, density);
        let quantile = [0.5, 0.2, 0.9][seed as usize % 3];
        for settings in [unpenalized_settings(), Regression::default(), lasso_settings(0.01)] {
            let settings = Regression { quantile, errors: true, ..settings };
            let model = settings.fit(SparseDataset::from_dense(&dataset).as_data()).unwrap();
            assert_eq!(model.status, Status::Converged, "seed {seed}, {settings:?}");
            assert_eq!(model, settings.fit(dataset.as_data()).unwrap());
        }
    }
}

#[test]
fn sparse_fit_matches_clarabel() {
    for (seed, (row_count, column_count)) in (0..).zip([(400, 120), (50, 300), (7000, 100)]) {
        let dataset = generate_dataset(seed, row_count, column_count, 0.02);
        let centered =
            dataset.map_rows(|row| [&[row[0] - OFFSET, row[1] - OFFSET], &row[2..]].concat());
        for (settings, lambda) in [(lasso_settings(0.003), 0.003), (unpenalized_settings(), 0.0)] {
            let expected = ConvexProblem::lasso(&centered, 0.5, lambda).optimal_value();
            let model = settings.fit(SparseDataset::from_dense(&dataset).as_data()).unwrap();
            assert!((model.objective - expected).abs() < 1e-8);
        }
    }
}

#[test]
fn one_hot_columns_recover_the_level_medians_with_the_last_column_redundant() {
    let level_count = 500;
    let rows = (0..3 * level_count).map(|i| {
        let level = i % level_count;
        ((level + [0, 1, 50][i / level_count]) as f64, vec![(level, 1.0)])
    });
    let model =
        unpenalized_settings().fit(SparseDataset::new(level_count, rows).as_data()).unwrap();
    let intercept = level_count as f64;
    let coefficients = (1..=level_count).map(|median| median as f64 - intercept);
    assert_parameters(&model, &Vec::from_iter([intercept].into_iter().chain(coefficients)), 1e-7);
    assert_eq!(model.redundant, [level_count - 1]);
}
