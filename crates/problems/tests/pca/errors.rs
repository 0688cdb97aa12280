//! Invalid settings and invalid input.

use std::assert_matches;

use problems::pca::{Pca, Sparsity};
use problems::{Error, Matrix};

use crate::support::*;

#[test]
fn component_count_error_names_the_limit() {
    let data = Dataset::gaussian(3, &[1.0; 5], 21);
    let get_message =
        |component_count| Pca::new(component_count).fit(data.matrix()).unwrap_err().to_string();
    assert_eq!(
        get_message(6),
        "cannot find 6 components, since the number of columns is 5: ask for at most 5"
    );
    assert_eq!(
        get_message(4),
        "cannot find 4 components, since the number of rows is 3: ask for at most 3"
    );
    let mut online = Pca::new(4).online(5).unwrap();
    assert_eq!(online.model(), Err(Error::NoRows));
    online.push(data.matrix()).unwrap();
    assert_eq!(online.model().unwrap_err().to_string(), get_message(4));
}

#[test]
fn invalid_settings_are_rejected() {
    let sparse = [
        Sparsity::Nonzeros(0),
        Sparsity::Penalty(f64::NAN),
        Sparsity::Penalty(0.0),
        Sparsity::Penalty(2.0),
    ];
    let sparse = sparse.map(|sparsity| Pca { sparsity, ..Pca::new(1) });
    let forgetting = [f64::NAN, 0.0, f64::INFINITY]
        .map(|half_life| Pca { half_life: Some(half_life), ..Pca::new(1) });
    for pca in sparse.into_iter().chain(forgetting).chain([Pca::new(0)]) {
        assert_matches!(pca.online(3), Err(Error::Setting { .. }), "{pca:?}");
    }
}

#[test]
fn invalid_value_is_located_and_leaves_the_stream_unchanged() {
    let data = Dataset::gaussian(20_000, &[2.0, 1.0], 22);
    for pca in list_variants(1) {
        let mut online = pca.online(2).unwrap();
        online.push(data.matrix()).unwrap();
        let saved_state = serde_json::to_string(&online).unwrap();
        for (row, value) in
            [(0, f64::NAN), (9000, f64::INFINITY), (19_999, f64::NAN), (9000, 1e200)]
        {
            let invalid = data.map(|i, j, x| if (i, j) == (row, 1) { value } else { x });
            let location = if value.is_finite() {
                "column 2".into()
            } else {
                format!("row {}, column 2", row + 1)
            };
            for error in
                [pca.fit(invalid.matrix()).unwrap_err(), online.push(invalid.matrix()).unwrap_err()]
            {
                assert!(error.to_string().starts_with(&location), "{error}");
            }
        }
        assert_matches!(
            online.push(Matrix::new(&[1.0; 3], 3).unwrap()),
            Err(Error::Length { expected: 2, .. })
        );
        assert_eq!(serde_json::to_string(&online).unwrap(), saved_state);
    }
}

#[test]
fn underflowing_variances_are_rejected() {
    let data = Dataset::gaussian(50, &[1e-170, 1e-170], 23);
    assert_matches!(Pca::new(1).fit(data.matrix()), Err(Error::Magnitude { column: 1, .. }));
}

#[test]
fn insufficient_memory_is_an_error() {
    let row_count = 20_000;
    let column_count = 4_000_000_000;
    let starts = Vec::from_iter(0..=row_count);
    let indices = Vec::from_iter(0..row_count as u32);
    let values = vec![1.0; row_count];
    let pca = Pca::new(10_000);
    let x = Matrix::sparse(&starts, &indices, &values, column_count).unwrap();
    assert_matches!(pca.fit(x), Err(Error::Memory { .. }));
    assert_matches!(pca.online(column_count), Err(Error::Memory { .. }));
}
