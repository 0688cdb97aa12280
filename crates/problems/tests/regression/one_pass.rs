//! The one-pass stream, and the behaviour that it shares with the tracking stream.

use std::assert_matches;

use dca_core::Generator;
use dca_core::rand::{RngExt, SeedableRng};
use problems::regression::{Data, OnlineRegression, Regression, RegressionModel};
use problems::{Error, Matrix, Status};

use crate::synthetic::{
    DenseDataset, SparseDataset, assert_parameters, euclidean_distance, nonzero_indices,
    pad_with_zeros, unpenalized_settings,
};

fn fit_in_one_pass(settings: &Regression, data: Data<'_>, column_count: usize) -> RegressionModel {
    let mut stream = settings.stream(column_count).unwrap();
    stream.push(data).unwrap();
    stream.model().unwrap()
}

/// A one-pass stream and a tracking stream, with the default settings.
fn start_both_streams(column_count: usize) -> [OnlineRegression; 2] {
    [Regression::stream, Regression::online]
        .map(|start| start(&Regression::default(), column_count).unwrap())
}

#[test]
fn short_stream_equals_the_in_memory_fit() {
    let table = DenseDataset::generate_linear(40_000, &[2.0, 0.0, -1.0], 1.0, 0);
    let settings = Regression::default();
    assert_eq!(
        fit_in_one_pass(&settings, table.as_data(), 3),
        settings.fit(table.as_data()).unwrap()
    );
}

#[test]
fn result_is_independent_of_chunking_queries_rejected_chunks_and_checkpoints() {
    let table = DenseDataset::generate_linear(110_000, &[10.0, -15.0, 0.0, 0.0], 1.0, 1);
    let nan_row = Data::new(Matrix::new(&[0.0, 0.0, 0.0, f64::NAN], 4).unwrap(), &[0.0]).unwrap();
    for mut stream in start_both_streams(4) {
        let mut single_chunk_stream = stream.clone();
        single_chunk_stream.push(table.as_data()).unwrap();
        for &[start, end] in [0, 1, 777, 32_768, 32_769, 70_001, 110_000].array_windows() {
            let x = Matrix::new(&table.x[4 * start..4 * end], 4).unwrap();
            stream.push(Data::new(x, &table.y[start..end]).unwrap()).unwrap();
            stream.model().unwrap();
            assert_matches!(stream.push(nan_row), Err(Error::NotFinite { row: 1, column: 4, .. }));
            stream = serde_json::from_str(&serde_json::to_string(&stream).unwrap()).unwrap();
        }
        let expected = single_chunk_stream.model().unwrap();
        assert_eq!(expected.rows, 110_000);
        assert_eq!(expected.status, Status::EndOfStream);
        assert_eq!(stream.model().unwrap(), expected);
    }
}

#[test]
fn distance_to_the_in_memory_fit_is_below_half_its_error() {
    let mut squared_distance = 0.0;
    let mut squared_error = 0.0;
    for (seed, quantile, is_dense) in [(2, 0.5, false), (3, 0.9, true), (4, 0.05, false)] {
        let truth = if is_dense { vec![1.0; 20] } else { pad_with_zeros(&[10.0, -15.0], 20) };
        let table = DenseDataset::generate_linear(300_000, &truth, 1.0, seed);
        let settings = Regression { quantile, ..Regression::default() };
        let streamed = fit_in_one_pass(&settings, table.as_data(), 20);
        let in_memory = settings.fit(table.as_data()).unwrap();
        assert_eq!(nonzero_indices(&streamed.coefficients), nonzero_indices(&truth));
        assert!(!streamed.drifted);
        assert!((streamed.loss / in_memory.loss - 1.0).abs() < 0.01);
        squared_distance +=
            euclidean_distance(&streamed.coefficients, &in_memory.coefficients).powi(2);
        squared_error += euclidean_distance(&in_memory.coefficients, &truth).powi(2);
    }
    assert!(squared_distance < 0.25 * squared_error, "{squared_distance} vs {squared_error}");
}

#[test]
fn sorted_rows_reach_the_in_memory_loss() {
    let add_quadratic_term =
        |row: Vec<f64>| [row[0] + 2.0 * row[1] * row[1], row[1], row[2], row[3]];
    let linear_rows = DenseDataset::generate_linear(200_000, &[3.0, -2.0, 0.0], 1.0, 7).to_rows();
    let mut rows = Vec::from_iter(linear_rows.into_iter().map(add_quadratic_term));
    for sort_column in [0, 1] {
        rows.sort_by(|a, b| a[sort_column].total_cmp(&b[sort_column]));
        let table = DenseDataset::from_rows(&rows);
        let mut stream = Regression::default().stream_quantiles(3, &[0.1, 0.5]).unwrap();
        stream.push(table.as_data()).unwrap();
        let in_memory = Regression::default().fit_quantiles(table.as_data(), &[0.1, 0.5]).unwrap();
        for (model, in_memory) in stream.models().unwrap().iter().zip(in_memory) {
            assert!(table.mean_loss(model) < 1.002 * in_memory.loss);
            assert_eq!(nonzero_indices(&model.coefficients), [0, 1]);
            assert!((model.loss / table.mean_loss(model) - 1.0).abs() < 0.02);
        }
    }
}

#[test]
fn rows_after_a_noiseless_start_count_as_in_memory() {
    for noise in [0.0, 1e-9] {
        let before = DenseDataset::generate_linear(50_000, &[10.0, -15.0], noise, 5);
        let after = DenseDataset::generate_linear(150_000, &[1.0, 0.0], noise, 6);
        let table = DenseDataset::from_rows([before.to_rows(), after.to_rows()].concat());
        let model = fit_in_one_pass(&Regression::default(), table.as_data(), 2);
        assert_parameters(&model, &[0.0, 1.0, 0.0], 1e-6);
    }
}

#[test]
fn resists_response_and_leverage_outliers_and_fits_a_rare_column() {
    let corrupt_row = |(i, row): (usize, Vec<f64>)| {
        let rare_indicator = f64::from(i % 15_000 == 77);
        let y = if i >= 294_000 { -999.0 } else { row[0] + 30.0 * rare_indicator };
        [y, if i % 50_000 == 9 { 1e30 } else { row[1] }, row[2], rare_indicator]
    };
    let clean_rows = DenseDataset::generate_linear(300_000, &[3.0, -2.0], 1.0, 9).to_rows();
    let table = DenseDataset::from_rows(clean_rows.into_iter().enumerate().map(corrupt_row));
    let model = fit_in_one_pass(&Regression::default(), table.as_data(), 3);
    assert!(euclidean_distance(&model.coefficients[..2], &[3.0, -2.0]) < 0.03);
    assert!((model.coefficients[2] - 30.0).abs() < 1.0);
    assert!((0..6).all(|k| model.set_aside_rows.contains(&(50_000 * k + 9))));
}

#[test]
fn detects_coefficient_drift() {
    let before = DenseDataset::generate_linear(80_000, &[1.0], 1.0, 0);
    let after = DenseDataset::generate_linear(30_000, &[2.0], 1.0, 1);
    let table = DenseDataset::from_rows([before.to_rows(), after.to_rows()].concat());
    assert!(fit_in_one_pass(&Regression::default(), table.as_data(), 1).drifted);
}

#[test]
fn columns_added_mid_stream_are_fitted() {
    for mut stream in start_both_streams(1) {
        stream.push(DenseDataset::generate_linear(70_000, &[2.0], 1.0, 0).as_data()).unwrap();
        stream.widen(3).unwrap();
        stream
            .push(DenseDataset::generate_linear(70_000, &[2.0, 0.0, -1.0], 1.0, 1).as_data())
            .unwrap();
        assert_parameters(&stream.model().unwrap(), &[0.0, 2.0, 0.0, -1.0], 0.05);
        let message = stream.widen(2).unwrap_err().to_string();
        assert!(message.contains("at least the current number"), "{message}");
    }
}

#[test]
fn loss_of_a_wide_sparse_stream_matches_the_loss_on_all_rows() {
    const ROW_COUNT: usize = 260_000;
    const COLUMN_COUNT: usize = 12_000;
    let mut rng = Generator::seed_from_u64(0);
    let mut draw_row = || {
        let level = rng.random_range(1..COLUMN_COUNT);
        let x = rng.random_range(-1.0..1.0);
        (x + (level % 7) as f64 + rng.random_range(-1.0..1.0), vec![(0, x), (level, 1.0)])
    };
    let table = SparseDataset::new(COLUMN_COUNT, (0..ROW_COUNT).map(|_| draw_row()));
    let model = fit_in_one_pass(&unpenalized_settings(), table.as_data(), COLUMN_COUNT);
    let predictions = model.predict(table.as_matrix()).unwrap();
    let abs_errors = predictions.iter().zip(&table.y).map(|(prediction, y)| (prediction - y).abs());
    let loss = abs_errors.sum::<f64>() / ROW_COUNT as f64;
    assert!(loss < 0.55, "{loss}");
    assert!((model.loss / loss - 1.0).abs() < 0.03, "{} vs {loss}", model.loss);
}
