//! Errors for invalid settings and data.

use std::assert_matches;

use problems::regression::{Data, Regression};
use problems::{Error, Matrix};

use crate::synthetic::{DenseDataset, unpenalized_settings};

fn generate_dataset() -> DenseDataset {
    DenseDataset::generate_linear(10, &[1.0, 0.0], 0.1, 9)
}

#[test]
fn invalid_settings_are_reported_with_their_values() {
    let default = Regression::default;
    for (settings, expected) in [
        (Regression { lambda: Some(f64::NAN), ..default() }, "lambda is NaN"),
        (Regression { alpha: Some(0.0), ..default() }, "alpha is 0"),
        (Regression { quantile: 1.0, ..default() }, "quantile is 1"),
        (Regression { exempt: vec![2], ..default() }, "exempt column index is 2"),
    ] {
        let error = settings.fit(generate_dataset().as_data()).unwrap_err();
        assert_matches!(error, Error::Setting { .. });
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn invalid_features_are_reported_with_their_locations() {
    let mut dataset = generate_dataset();
    dataset.x[5] = 1e200;
    assert_matches!(
        unpenalized_settings().fit(dataset.as_data()),
        Err(Error::Magnitude { column: 2, .. })
    );
    dataset.x[5] = f64::NAN;
    let error = unpenalized_settings().fit(dataset.as_data()).unwrap_err();
    assert!(error.to_string().contains("row 3, column 2 is NaN"), "{error}");
}

#[test]
fn empty_data_is_rejected() {
    let empty = Data::new(Matrix::new(&[], 2).unwrap(), &[]).unwrap();
    assert_eq!(unpenalized_settings().fit(empty), Err(Error::NoRows));
}

#[test]
fn prediction_rejects_a_different_column_count() {
    let model = unpenalized_settings().fit(generate_dataset().as_data()).unwrap();
    let error = model.predict(Matrix::new(&[1.0], 1).unwrap()).unwrap_err();
    assert!(error.to_string().contains("expected 2 columns but got 1"), "{error}");
}

#[test]
fn coefficient_overflow_is_an_error() {
    let dataset = DenseDataset::from_rows((1..9).map(f64::from).map(|i| [i * 1e300, i * 1e-90]));
    for settings in [unpenalized_settings(), Regression::default()] {
        assert_matches!(settings.fit(dataset.as_data()), Err(Error::Overflow { .. }));
    }
}
