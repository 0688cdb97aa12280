//! Data with missing values, compared with the same data when complete.

use std::assert_matches;

use problems::pca::{Pca, Sparsity};
use problems::{Error, Matrix};

use crate::support::*;

fn allow_missing(pca: &Pca) -> Pca {
    Pca { missing: true, ..pca.clone() }
}

/// Three factors and noise, in columns of different units and offsets.
fn make_factor_data(row_count: usize, column_count: usize) -> Dataset {
    let scores = Dataset::gaussian(row_count, &[3.0, 2.0, 1.0], 35).values;
    let loadings = Dataset::gaussian(column_count, &[1.0; 3], 36).values;
    Dataset::gaussian(row_count, &vec![1.0; column_count], 37).map(|i, j, noise| {
        (dot(&scores[3 * i..][..3], &loadings[3 * j..][..3]) + noise + 50.0) * (1 + j % 3) as f64
    })
}

#[test]
fn em_imputation_is_more_accurate_than_mean_imputation() {
    let cases = [(make_factor_data(400, 12), 3, 3.0), (make_factor_data(80, 150), 3, 4.0)];
    for (data, component_count, max_angle) in cases {
        let pca = Pca::new(component_count);
        let mut mean_angles = [0.0; 2];
        let expected = data.fit(&pca);
        for seed in 0..5 {
            let incomplete = data.with_missing_values(0.15, seed);
            let mean_imputed =
                incomplete.map(|_, j, x| if x.is_nan() { expected.center()[j] } else { x });
            mean_angles[0] +=
                compute_max_angle(&incomplete.fit(&allow_missing(&pca)), &expected) / 5.0;
            mean_angles[1] += compute_max_angle(&mean_imputed.fit(&pca), &expected) / 5.0;
        }
        assert!(
            mean_angles[0] < max_angle && mean_angles[0] < 0.6 * mean_angles[1],
            "{mean_angles:?}"
        );
    }
}

#[test]
fn imputation_preserves_variance() {
    for column_count in [4, 70] {
        let data = Dataset::gaussian(9000, &make_power_law(column_count, -0.5), 38);
        let expected = data.fit(&Pca::new(2));
        let incomplete = data.with_missing_values(0.3, 39);
        for model in [
            incomplete.fit(&allow_missing(&Pca::new(2))),
            incomplete.fit_online(&allow_missing(&Pca::new(2))),
        ] {
            assert_close(model.explained_variance(), expected.explained_variance(), 0.04);
            assert_close(&[model.total_variance()], &[expected.total_variance()], 0.02);
        }
    }
}

#[test]
fn every_variant_accepts_missing_values() {
    let data = make_factor_data(9000, 8);
    let incomplete = data.with_missing_values(0.1, 40);
    for pca in list_variants(2) {
        let expected = data.fit(&pca);
        let expected_online = data.fit_online(&pca);
        for (model, expected) in [
            (incomplete.fit(&allow_missing(&pca)), expected),
            (incomplete.fit_online(&allow_missing(&pca)), expected_online),
        ] {
            assert_eq!(model.rows(), 9000);
            assert_close(model.explained_variance(), expected.explained_variance(), 0.06);
        }
    }
}

#[test]
fn outliers_do_not_affect_imputation_of_other_rows() {
    let data = make_factor_data(2000, 10);
    let contaminated = data
        .map(|i, j, x| if i % 20 == 0 && j == 3 { 1e6 } else { x })
        .with_missing_values(0.1, 41);
    for sparsity in [Sparsity::Dense, Sparsity::Nonzeros(5)] {
        let pca = Pca { robust: true, sparsity, ..Pca::new(2) };
        assert_close(
            contaminated.fit(&allow_missing(&pca)).explained_variance(),
            data.fit(&pca).explained_variance(),
            0.06,
        );
    }
}

#[test]
fn column_may_be_missing_at_the_start_or_end() {
    let data = make_factor_data(30_000, 6);
    let pca = allow_missing(&Pca::new(2));
    let expected = data.fit(&pca);
    for missing_range in [0..12_000, 8192..30_000] {
        let incomplete =
            data.map(|i, j, x| if j == 2 && missing_range.contains(&i) { f64::NAN } else { x });
        for model in [incomplete.fit(&pca), incomplete.fit_online(&pca)] {
            assert_close(model.explained_variance(), expected.explained_variance(), 0.04);
            assert!(compute_max_angle(&model, &expected) < 1.0);
        }
    }
}

#[test]
fn empty_columns_constant_columns_and_empty_rows_have_no_effect() {
    let data = Dataset::gaussian(300, &[2.0, 1.0, 0.0, 0.0], 42);
    let incomplete = data.map(|i, j, x| match j {
        _ if i == 5 || j == 2 || (j == 3 && i % 2 == 0) => f64::NAN,
        3 => 7.0,
        _ => x,
    });
    for pca in list_variants(2).iter().filter(|pca| pca.center) {
        let model = incomplete.fit(&allow_missing(pca));
        assert!(
            (0..2).all(|k| get_component(&model, k)[2..].iter().all(|w| w.abs() < 1e-6)),
            "{pca:?}"
        );
        assert_close(&[model.total_variance()], &[data.fit(pca).total_variance()], 0.03);
    }
}

#[test]
fn missing_value_is_imputed_by_its_conditional_mean() {
    let data = make_factor_data(500, 2);
    let model = data.fit(&Pca::new(2));
    let covariance = data.compute_covariance();
    let center = model.center().to_vec();
    let row = [60.0, f64::NAN];
    let row = Matrix::new(&row, 2).unwrap();
    assert_matches!(model.transform(row), Err(Error::NotFinite { row: 1, column: 2, .. }));
    let imputed_row =
        [60.0, center[1] + covariance[(0, 1)] / covariance[(0, 0)] * (60.0 - center[0])];
    let expected = model.transform(Matrix::new(&imputed_row, 2).unwrap()).unwrap();
    assert_close(&model.with_missing(true).transform(row).unwrap(), &expected, 1e-8);
}

#[test]
fn infinity_is_rejected_when_nan_is_allowed() {
    let values = [1.0, f64::NAN, f64::INFINITY, 2.0];
    let result = allow_missing(&Pca::new(1)).fit(Matrix::new(&values, 2).unwrap());
    assert_matches!(result, Err(Error::NotFinite { row: 2, column: 1, .. }));
}

#[test]
fn stream_with_missing_values_resumes_bit_for_bit() {
    let data = make_factor_data(17_000, 4).with_missing_values(0.1, 43);
    let pca = Pca { robust: true, missing: true, ..Pca::new(2) };
    let mut online = pca.online(4).unwrap();
    for chunk in data.chunks(5000) {
        online.push(chunk).unwrap();
        online = round_trip_json(&online);
    }
    assert_eq!(online.model().unwrap(), data.fit_online(&pca));
}
