//! Unpenalised fits with collinear and ill-conditioned columns.

use crate::oracle::assert_optimal;
use crate::synthetic::{DenseDataset, assert_parameters, fit_median, unpenalized_settings};

#[test]
fn nearly_collinear_columns_match_clarabel() {
    let reference = DenseDataset::generate_linear(200, &[1.0, 2.0, -1.0], 0.5, 2);
    for separation in [1e-2, 1e-3, 4e-4, 1e-6] {
        let dataset =
            reference.map_rows(|row| [row[0], row[1], row[1] + separation * row[2], row[3]]);
        assert_optimal(&unpenalized_settings(), &dataset, &reference);
    }
}

#[test]
fn uncentered_polynomial_matches_the_centered_one() {
    let responses = DenseDataset::generate_linear(60, &[0.0], 1.0, 3).y;
    let build_quartic = |start: f64, scale: f64| {
        DenseDataset::from_rows((0..).zip(&responses).map(|(i, &y): (i32, _)| {
            let t = (start + f64::from(i)) / scale;
            [y, t, t.powi(2), t.powi(3), t.powi(4)]
        }))
    };
    assert_optimal(
        &unpenalized_settings(),
        &build_quartic(1960.0, 1.0),
        &build_quartic(-30.0, 30.0),
    );
}

#[test]
fn redundant_columns_have_zero_coefficients() {
    let group_responses = [[1.0, 2.0, 9.0], [4.0, 5.0, 6.0], [0.0, 7.0, 8.0]];
    // A full set of indicators, and a constant column.
    let build_row = |group: usize, y: f64| {
        [y, f64::from(group == 0), f64::from(group == 1), f64::from(group == 2), 0.1]
    };
    let rows = (0..3).flat_map(|group| group_responses[group].map(|y| build_row(group, y)));
    let model = fit_median(&DenseDataset::from_rows(rows));
    assert_parameters(&model, &[7.0, -5.0, -2.0, 0.0, 0.0], 1e-9);
    assert_eq!(model.redundant, [2, 3]);
    assert_parameters(
        &fit_median(&DenseDataset::from_rows([3.0, 7.0, 20.0].map(|x| [4.5, x]))),
        &[4.5, 0.0],
        1e-12,
    );
    assert_parameters(&fit_median(&DenseDataset::from_rows([[4.5, 2.0]])), &[4.5, 0.0], 1e-12);
}

#[test]
fn dropping_redundant_columns_of_an_ill_conditioned_design_loses_no_accuracy() {
    for seed in 6..10 {
        let reference = DenseDataset::generate_linear(400, &[1.0; 140], 1.0, seed);
        let model = fit_median(&reference.map_rows(|mut row| {
            // Column 70 nearly equals column 69, and column 141 is their difference.
            row[71] = row[70] + 1e-5 * row[71];
            row.extend([row[3] - 2.0 * row[100], row[71] - row[70]]);
            row
        }));
        assert_eq!(model.redundant, [140, 141]);
        assert!((model.loss / fit_median(&reference).loss - 1.0).abs() < 1e-8);
    }
}

#[test]
fn nearly_equal_columns_with_a_large_offset_are_not_redundant() {
    let reference = DenseDataset::generate_linear(300, &[1.0; 60], 1.0, 9);
    let model = fit_median(&reference.map_rows(|mut row| {
        row[1] += 1e6;
        (2..row.len()).for_each(|j| row[j] = row[j - 1] + 1e-6 * row[j]);
        row
    }));
    assert!(model.redundant.is_empty(), "{:?}", model.redundant);
    assert!((model.loss / fit_median(&reference).loss - 1.0).abs() < 1e-3);
}

#[test]
fn independent_columns_after_nearly_equal_ones_are_not_redundant() {
    // With few more rows than columns, each column is nearly a combination of the others by chance,
    // with very large coefficients.
    let model =
        fit_median(&DenseDataset::generate_linear(70, &[1.0; 60], 1.0, 10).map_rows(|mut row| {
            row[1] += 1e6;
            (2..30).for_each(|j| row[j] = row[1] + 1e-7 * row[j]);
            row
        }));
    assert!(model.redundant.iter().all(|&j| j < 29), "{:?}", model.redundant);
}
