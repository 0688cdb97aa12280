//! Screening for bad leverage points.

use problems::regression::{Outliers, Regression};

use crate::synthetic::{
    DenseDataset, SparseDataset, assert_parameters, euclidean_distance, pad_with_zeros,
    unpenalized_settings,
};

const TRUE_BETA: [f64; 6] = [4.0, -2.0, 1.0, 0.0, 0.0, 0.0];

#[test]
fn row_with_one_corrupt_cell_is_excluded_at_any_size_and_quantile() {
    for (row_count, corrupt_value, quantile) in
        [(300, 999.0, 0.5), (5000, -1e30, 0.9), (100_000, 1e7, 0.2), (200_000, 5000.0, 0.5)]
    {
        let mut dataset = DenseDataset::generate_linear(row_count, &TRUE_BETA, 0.5, 1);
        let last_row = row_count - 1;
        let settings = Regression { quantile, ..Regression::default() };
        let expected = settings
            .fit(DenseDataset::from_rows(&dataset.to_rows()[..last_row]).as_data())
            .unwrap();
        dataset.x[TRUE_BETA.len() * last_row] = corrupt_value;
        let model = settings.fit(dataset.as_data()).unwrap();
        assert_eq!(model.set_aside_rows, [last_row as u64]);
        assert_eq!(model.rows, row_count as u64 - 1);
        assert_eq!(model.coefficients, expected.coefficients);
    }
}

#[test]
fn twenty_percent_of_rows_with_shifted_features_are_excluded() {
    for (row_count, column_count, shifted_count) in [(2000, 40, 1), (2000, 40, 40), (150, 600, 2)] {
        let beta = pad_with_zeros(&TRUE_BETA, column_count);
        let mut dataset = DenseDataset::generate_linear(row_count, &beta, 0.5, 2);
        for row in dataset.x.chunks_mut(column_count).step_by(5) {
            row[..shifted_count].iter_mut().for_each(|x| *x += 10.0);
        }
        let model = Regression::default().fit(dataset.as_data()).unwrap();
        assert_eq!(model.set_aside_rows, Vec::from_iter((0..row_count as u64).step_by(5)));
        assert!(euclidean_distance(&model.coefficients, &beta) < 6.0 / (row_count as f64).sqrt());
    }
}

#[test]
fn rescaled_rows_are_excluded_at_any_period() {
    for period in [5, 10, 14] {
        let mut dataset =
            DenseDataset::generate_linear(5200, &pad_with_zeros(&TRUE_BETA, 30), 1.0, 5);
        dataset.x.chunks_mut(30).step_by(period).flatten().for_each(|x| *x = 100.0 * (*x + 2.0));
        let model = Regression::default().fit(dataset.as_data()).unwrap();
        assert_eq!(model.set_aside_rows, Vec::from_iter((0..5200).step_by(period)));
    }
}

#[test]
fn sparse_row_with_a_corrupt_cell_is_excluded() {
    let mut dataset = DenseDataset::generate_linear(4000, &[0.0; 200], 0.3, 3);
    dataset.x.iter_mut().for_each(|x| *x = if *x > 0.92 { 20.0 * (*x - 0.9) } else { 0.0 });
    dataset.y.iter_mut().zip(dataset.x.chunks(200)).for_each(|(y, row)| *y += 3.0 * row[7]);
    dataset.x[200 * 11 + 7] = -9999.0;
    let model = Regression::default().fit(SparseDataset::from_dense(&dataset).as_data()).unwrap();
    assert_eq!(model.set_aside_rows, [11]);
    assert!((model.coefficients[7] - 3.0).abs() < 0.1);
}

#[test]
fn good_leverage_point_is_retained() {
    let mut rows = DenseDataset::generate_linear(200, &[2.0], 1.0, 3).to_rows();
    rows.push(vec![200.0, 100.0]);
    assert_eq!(
        Regression::default().fit(DenseDataset::from_rows(rows).as_data()).unwrap().set_aside,
        0
    );
}

#[test]
fn skewed_heteroskedastic_data_has_no_excluded_rows() {
    for (seed, quantile) in (0..12).zip([0.5, 0.1, 0.9].into_iter().cycle()) {
        // The noise is proportional to a log-normal column.
        let logarithms = DenseDataset::generate_linear(1500, &[0.0], 1.0, 100 + seed).y;
        let rows = DenseDataset::generate_linear(1500, &[0.0], 1.0, seed)
            .to_rows()
            .into_iter()
            .zip(logarithms);
        let dataset = DenseDataset::from_rows(rows.map(|(row, logarithm)| {
            let x = logarithm.exp();
            [x * (1.0 + 0.3 * row[0]), x, row[1]]
        }));
        let model =
            Regression { quantile, ..Regression::default() }.fit(dataset.as_data()).unwrap();
        assert_eq!(model.set_aside, 0, "seed {seed}");
    }
}

#[test]
fn fixed_objective_uses_all_rows_and_reports_distortion() {
    for row_count in [400, 60_000] {
        let mut dataset = DenseDataset::generate_linear(row_count, &TRUE_BETA, 0.5, 4);
        assert!(!unpenalized_settings().fit(dataset.as_data()).unwrap().distorted);
        dataset.x[TRUE_BETA.len() * 5] = 1e8;
        let model = unpenalized_settings().fit(dataset.as_data()).unwrap();
        assert!(model.distorted && model.set_aside == 0 && model.coefficients[0].abs() < 1e-6);

        let settings = Regression { outliers: Outliers::Drop, ..unpenalized_settings() };
        assert_parameters(
            &settings.fit(dataset.as_data()).unwrap(),
            &[&[0.0], &TRUE_BETA[..]].concat(),
            0.2,
        );

        let settings = Regression { outliers: Outliers::Keep, ..Regression::default() };
        let model = settings.fit(dataset.as_data()).unwrap();
        assert!(!model.distorted && model.set_aside == 0);
    }
}
