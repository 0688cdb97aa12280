//! The stream that tracks drifting coefficients.

use crate::synthetic::{
    DenseDataset, SparseDataset, assert_parameters, euclidean_distance, nonzero_indices,
    pad_with_zeros, unpenalized_settings,
};
use problems::Status;
use problems::regression::{Penalty, Regression, RegressionModel};

fn fit_by_tracking(settings: &Regression, tables: &[&DenseDataset]) -> RegressionModel {
    let mut online = settings.online(tables[0].column_count()).unwrap();
    tables.iter().for_each(|table| online.push(table.as_data()).unwrap());
    online.model().unwrap()
}

#[test]
fn short_stream_equals_the_in_memory_fit() {
    let table = DenseDataset::generate_linear(32_768, &[2.0, 0.0, -1.0], 1.0, 0);
    assert_eq!(
        fit_by_tracking(&Regression::default(), &[&table]),
        Regression::default().fit(table.as_data()).unwrap()
    );
}

#[test]
fn error_on_a_stationary_stream_is_near_that_of_the_in_memory_fit() {
    let mut squared_error = 0.0;
    let mut baseline_error = 0.0;
    for (seed, quantile, is_dense) in
        [(2, 0.5, false), (3, 0.9, true), (4, 0.05, false), (5, 0.5, true)]
    {
        let truth = if is_dense { vec![1.0; 20] } else { pad_with_zeros(&[10.0, -15.0], 20) };
        let table = DenseDataset::generate_linear(300_000, &truth, 1.0, seed);
        let settings = Regression { quantile, ..Regression::default() };
        let streamed = fit_by_tracking(&settings, &[&table]);
        let in_memory = settings.fit(table.as_data()).unwrap();
        assert_eq!(nonzero_indices(&streamed.coefficients), nonzero_indices(&truth));
        assert_eq!(streamed.status, Status::EndOfStream);
        assert!((streamed.loss / in_memory.loss - 1.0).abs() < 0.02);
        squared_error += euclidean_distance(&streamed.coefficients, &truth).powi(2);
        baseline_error += euclidean_distance(&in_memory.coefficients, &truth).powi(2);
    }
    assert!((squared_error / baseline_error).sqrt() < 1.5, "{squared_error} vs {baseline_error}");
}

#[test]
fn pruning_correlated_columns_preserves_precision() {
    let truth = pad_with_zeros(&[0.0, 2.0, 0.0, 0.0, -1.0, 0.0, 0.0, 3.0], 12);
    let mut squared_error = 0.0;
    let mut baseline_error = 0.0;
    for seed in 0..6 {
        let mut table = DenseDataset::generate_linear(200_000, &[0.0; 12], 1.0, seed);
        for (row, y) in table.x.chunks_mut(12).zip(&mut table.y) {
            (1..12).for_each(|j| row[j] = 0.95 * row[j - 1] + 0.3 * row[j]);
            *y += row.iter().zip(&truth).map(|(x, beta)| x * beta).sum::<f64>();
        }
        let streamed = fit_by_tracking(&Regression::default(), &[&table]);
        let in_memory = Regression::default().fit(table.as_data()).unwrap();
        assert_eq!(nonzero_indices(&streamed.coefficients), nonzero_indices(&truth));
        squared_error += euclidean_distance(&streamed.coefficients, &truth).powi(2);
        baseline_error += euclidean_distance(&in_memory.coefficients, &truth).powi(2);
    }
    assert!((squared_error / baseline_error).sqrt() < 1.5, "{squared_error} vs {baseline_error}");
}

#[test]
fn error_under_linear_drift_is_near_that_of_the_best_window() {
    let row_count = 120_000;
    let column_count = 20;
    let drift_per_row = 1e-5;
    let mut squared_error = 0.0;
    let mut window_errors = [0.0; 4];
    for seed in 0..12 {
        let mut truth = pad_with_zeros(&[1.0, -2.0], column_count);
        let mut table = DenseDataset::generate_linear(row_count, &truth, 1.0, seed);
        (0..row_count)
            .for_each(|i| table.y[i] += drift_per_row * i as f64 * table.x[column_count * i]);
        truth[0] += drift_per_row * row_count as f64;
        squared_error += euclidean_distance(
            &fit_by_tracking(&Regression::default(), &[&table]).coefficients,
            &truth,
        )
        .powi(2);
        for (sum, window_length) in window_errors.iter_mut().zip([2000, 4000, 8000, 16_000]) {
            let recent_rows = DenseDataset {
                x: table.x[column_count * (row_count - window_length)..].to_vec(),
                y: table.y[row_count - window_length..].to_vec(),
            };
            *sum += euclidean_distance(
                &Regression::default().fit(recent_rows.as_data()).unwrap().coefficients,
                &truth,
            )
            .powi(2);
        }
    }
    let baseline_error = window_errors.into_iter().fold(f64::INFINITY, f64::min);
    assert!((squared_error / baseline_error).sqrt() < 1.5, "{squared_error} vs {window_errors:?}");
}

#[test]
fn piecewise_constant_column_has_a_stable_coefficient() {
    let mut online = Regression::default().online(2).unwrap();
    for month in 1..=12 {
        let add_month_column =
            |row: Vec<f64>| [row[0] + 0.5 * f64::from(month), row[1], f64::from(month)];
        let table = DenseDataset::from_rows(
            DenseDataset::generate_linear(25_000, &[2.0], 1.0, month as u64)
                .to_rows()
                .into_iter()
                .map(add_month_column),
        );
        if month > 3 {
            assert!(table.mean_loss(&online.model().unwrap()) < 0.82, "month {month}");
        }
        online.push(table.as_data()).unwrap();
    }
}

#[test]
fn leverage_outliers_are_excluded() {
    let mut table = DenseDataset::generate_linear(120_000, &[4.0, -2.0], 1.0, 3);
    (0..120_000).step_by(40).for_each(|i| table.x[2 * i] = -999.0);
    table.x[2 * 119_001 + 1] = 1e7;
    let model = fit_by_tracking(&Regression::default(), &[&table]);
    assert_parameters(&model, &[0.0, 4.0, -2.0], 0.05);
    assert_eq!(model.set_aside, 3001);
}

#[test]
fn selects_a_column_too_weak_for_the_first_batch() {
    let truth = pad_with_zeros(&[5.0, 0.025], 8);
    let mut online = Regression::default().online(8).unwrap();
    (0..10).for_each(|seed| {
        online.push(DenseDataset::generate_linear(100_000, &truth, 1.0, seed).as_data()).unwrap()
    });
    let model = online.model().unwrap();
    assert_eq!(nonzero_indices(&model.coefficients), [0, 1]);
    assert!(euclidean_distance(&model.coefficients, &truth) < 0.008);
}

#[test]
fn tracks_large_and_small_jumps() {
    let before = pad_with_zeros(&[10.0, -15.0], 10);
    for (after, noise) in [
        (pad_with_zeros(&[0.0, 0.0, 5.0, -4.0], 10), 1.0),
        (pad_with_zeros(&[10.15, -15.0], 10), 1.0),
        (pad_with_zeros(&[1.0], 10), 0.0),
    ] {
        let tables = [
            &DenseDataset::generate_linear(150_000, &before, noise, 5),
            &DenseDataset::generate_linear(150_000, &after, noise, 6),
        ];
        let model = fit_by_tracking(&Regression::default(), &tables);
        assert_parameters(&model, &[&[0.0], &after[..]].concat(), 0.03 * noise + 1e-9);
        assert_eq!(nonzero_indices(&model.coefficients), nonzero_indices(&after));
    }
}

/// Tracks 60,000 rows with the coefficients `before` and 80,000 with `after`, through a checkpoint
/// between them. Features below `zero_threshold` in magnitude are zero, and the rows are passed as sparse.
#[track_caller]
fn assert_tracks_jump(
    settings: &Regression,
    [before, after]: [&[f64]; 2],
    noise: f64,
    zero_threshold: f64,
) {
    let mut online = settings.online(4).unwrap();
    for (row_count, coefficients, seed) in [(60_000, before, 21), (80_000, after, 22)] {
        let mut table = DenseDataset::generate_linear(row_count, &[0.0; 4], noise, seed);
        table.x.iter_mut().filter(|x| x.abs() < zero_threshold).for_each(|x| *x = 0.0);
        for (row, y) in table.x.chunks(4).zip(&mut table.y) {
            *y += dca_core::vector::dot(row, &pad_with_zeros(coefficients, 4));
        }
        online = serde_json::from_str(&serde_json::to_string(&online).unwrap()).unwrap();
        online.push(SparseDataset::from_dense(&table).as_data()).unwrap();
    }
    let model = online.model().unwrap();
    let error = euclidean_distance(&model.coefficients, &pad_with_zeros(after, 4));
    let tolerance = 0.5 * noise + 1e-8 * dca_core::vector::norm(after);
    assert!(error < tolerance, "error {error} at noise {noise} from {before:?}: {settings:?}");
    assert_eq!(model.status, Status::EndOfStream);
}

#[test]
fn tracks_a_jump_after_nearly_noiseless_rows() {
    for noise in [0.0, 1e-15, 1e-12, 1e-9, 1e-6, 1e-3] {
        for zero_threshold in [0.0, 0.9] {
            assert_tracks_jump(
                &Regression::default(),
                [&[10.0, -15.0], &[1.0]],
                noise,
                zero_threshold,
            );
        }
    }
}

#[test]
fn tracks_a_noiseless_jump_at_any_quantile_and_penalty() {
    for (quantile, penalty) in [(0.1, Penalty::Scad), (0.9, Penalty::L1), (0.5, Penalty::None)] {
        let settings = Regression { quantile, penalty, ..Regression::default() };
        for zero_threshold in [0.0, 0.9] {
            assert_tracks_jump(&settings, [&[10.0, -15.0], &[1.0]], 1e-9, zero_threshold);
        }
    }
}

#[test]
fn tracks_a_noiseless_jump_of_any_size_in_any_units() {
    let settings = Regression::default();
    for after in [&[10.001, -15.0][..], &[1e6]] {
        assert_tracks_jump(&settings, [&[10.0, -15.0], after], 1e-9, 0.0);
    }
    for y_scale in [1e-40, 1e40] {
        assert_tracks_jump(&settings, [&[10.0 * y_scale], &[y_scale]], 1e-9 * y_scale, 0.0);
    }
    for noise in [0.0, 1e-9] {
        assert_tracks_jump(&settings, [&[], &[1.0]], noise, 0.0);
    }
}

#[test]
fn autocorrelated_noise_does_not_shorten_the_window() {
    let mut table = DenseDataset::generate_linear(200_000, &[2.0, 0.0, -1.0], 0.0, 13);
    let mut noise = 0.0;
    for (y, innovation) in
        table.y.iter_mut().zip(DenseDataset::generate_linear(200_000, &[0.0], 0.3, 14).y)
    {
        noise = 0.95 * noise + innovation;
        *y += noise;
    }
    assert!(fit_by_tracking(&Regression::default(), &[&table]).recent_rows > 100_000);
    let after = DenseDataset::generate_linear(50_000, &[0.0, 3.0, -1.0], 1.0, 15);
    assert_parameters(
        &fit_by_tracking(&Regression::default(), &[&table, &after]),
        &[0.0, 0.0, 3.0, -1.0],
        0.05,
    );
}

#[test]
fn is_stable_on_time_ordered_rows_with_noise_bursts() {
    let mut online = Regression::default().online(8).unwrap();
    let mut autoregressive_noise = 0.0;
    for week in 0..25 {
        let rows = DenseDataset::generate_linear(20_000, &[0.0; 6], 1.0, week)
            .to_rows()
            .into_iter()
            .enumerate();
        let table = DenseDataset::from_rows(rows.map(|(i, row)| {
            autoregressive_noise = 0.99 * autoregressive_noise + 0.25 * row[6];
            let hour = (i % 1000 / 50) as f64;
            let day = (i / 1000) as f64;
            let rare_indicators = row[2..6].iter().map(|&x| f64::from(x > 0.96));
            let y = 2.0 * row[1] + (autoregressive_noise + row[0]).exp();
            Vec::from_iter([y, row[1], hour, day, week as f64].into_iter().chain(rare_indicators))
        }));
        if week > 1 {
            let model = online.model().unwrap();
            let mut truth = model.clone();
            truth.intercept = 1.0;
            truth.coefficients = pad_with_zeros(&[2.0], 8);
            assert!(
                table.mean_loss(&model) < 1.3 * table.mean_loss(&truth),
                "week {week}: {model:?}"
            );
        }
        online.push(table.as_data()).unwrap();
    }
}

#[test]
fn fits_a_large_intercept_an_initially_zero_column_and_a_trend() {
    let rows = DenseDataset::generate_linear(200_000, &[2.0, 0.0], 0.1, 7)
        .to_rows()
        .into_iter()
        .enumerate()
        .map(|(i, row)| {
            let indicator = f64::from(i >= 100_000 && row[2] > 0.0);
            let time = i as f64;
            [1e4 + row[0] + 3.0 * indicator + 1e-6 * time, row[1], indicator, time]
        });
    let table = DenseDataset::from_rows(rows);
    for settings in [Regression::default(), unpenalized_settings()] {
        // Tracking cannot distinguish a trend from a drifting intercept, so only their sum is tested.
        let mut model = fit_by_tracking(&settings, &[&table]);
        model.intercept += 2e5 * std::mem::take(&mut model.coefficients[2]);
        assert_parameters(&model, &[1e4 + 0.2, 2.0, 3.0, 0.0], 0.02);

        let mut one_pass = settings.stream(3).unwrap();
        one_pass.push(table.as_data()).unwrap();
        let model = one_pass.model().unwrap();
        assert_parameters(&model, &[1e4, 2.0, 3.0, 0.0], 0.01);
        assert!((model.coefficients[2] - 1e-6).abs() < 5e-8);
    }
}

#[test]
fn wide_stream_recovers_the_support_and_tracks_a_jump() {
    let before = pad_with_zeros(&[3.0, -2.0, 0.2], 600);
    let after = pad_with_zeros(&[0.0, -2.0, 0.0, 1.0], 600);
    let tables = [
        &DenseDataset::generate_linear(22_000, &before, 1.0, 8),
        &DenseDataset::generate_linear(18_000, &after, 1.0, 9),
    ];
    assert_eq!(
        nonzero_indices(&fit_by_tracking(&Regression::default(), &tables[..1]).coefficients),
        [0, 1, 2]
    );
    assert_parameters(
        &fit_by_tracking(&Regression::default(), &tables),
        &[&[0.0], &after[..]].concat(),
        0.08,
    );
}

#[test]
fn rows_with_zero_weight_are_ignored() {
    let ignored_rows = DenseDataset::generate_linear(50_000, &[-9.0], 1.0, 10);
    let weighted_rows = DenseDataset::generate_linear(60_000, &[2.0], 1.0, 11);
    let mut online = Regression::default().online(1).unwrap();
    online.push(ignored_rows.as_data().weighted(&vec![0.0; 50_000]).unwrap()).unwrap();
    assert_eq!(online.model(), Err(problems::Error::NoRows));
    online.push(weighted_rows.as_data()).unwrap();
    online.push(ignored_rows.as_data().weighted(&vec![0.0; 50_000]).unwrap()).unwrap();
    assert_parameters(&online.model().unwrap(), &[0.0, 2.0], 0.04);
}

#[test]
fn tied_residuals_shorten_the_window_only_after_a_jump() {
    let generate_integer_rows = |slope: f64, seed: u64| {
        let round_row = |row: Vec<f64>| {
            let [a, b] = [row[1], row[2]].map(|x| (3.0 * x).round());
            [slope * a + row[0].round(), a, b]
        };
        DenseDataset::from_rows(
            DenseDataset::generate_linear(80_000, &[0.0; 2], 0.5, seed)
                .to_rows()
                .into_iter()
                .map(round_row),
        )
    };
    let mut online = Regression::default().online(2).unwrap();
    // After the jump the window stays short until the error from the old slope has decayed to roundoff.
    for (slope, seed, min_window_length) in [(2.0, 0, 60_000), (3.0, 1, 30_000)] {
        online.push(generate_integer_rows(slope, seed).as_data()).unwrap();
        let model = online.model().unwrap();
        assert_parameters(&model, &[0.0, slope, 0.0], 1e-7);
        assert_eq!(model.coefficients[1], 0.0);
        assert!((min_window_length..=80_000).contains(&model.recent_rows), "{}", model.recent_rows);
    }
}
