//! Both layouts, compared with faer's dense products.

use std::assert_matches;

use faer::{Col, Mat};

use super::*;
use crate::Error;

/// Row-major small integers, so that every summation order gives the same result. About one cell in
/// `sparsity` is nonzero.
fn generate_values(row_count: usize, column_count: usize, sparsity: usize) -> Vec<f64> {
    let make_value = |k: usize| {
        if ((k * k + 7 * k) / 2).is_multiple_of(sparsity) { (k % 7) as f64 - 3.0 } else { 0.0 }
    };
    (0..row_count * column_count).map(make_value).collect()
}

fn to_dense(design: &Design<'_>) -> Mat<f64> {
    Mat::from_fn(design.row_count(), design.column_count(), |i, j| design.entry(i, j))
}

fn to_vec(column: &Col<f64>) -> Vec<f64> {
    column.iter().copied().collect()
}

#[test]
fn both_layouts_match_dense_linear_algebra() {
    for (n, d, sparsity) in [(1, 1, 1), (40, 9, 3), (2500, 33, 5), (90, 120, 61)] {
        let values = generate_values(n, d, sparsity);
        let dense = Matrix::new_unchecked(&values, d);
        let center = Vec::from_iter((0..d).map(|j| f64::from(j % 50 == 2)));
        let factor = Vec::from_iter((0..d).map(|j| (j % 3) as f64));
        let x = Mat::from_fn(n, d + 1, |i, j| match j < d {
            true => (values[i * d + j] - center[j]) * factor[j],
            false => 1.0,
        });
        let scaling = Scaling { center, factor, intercept: Some(1.0) };
        let beta = Col::from_fn(d + 1, |j| (j % 5) as f64 - 2.0);
        let weights = Col::from_fn(n, |i| (i % 3).pow(2) as f64);
        let expected_gram = x.transpose() * weights.as_diagonal() * &x;

        for matrix in
            [dense, MatrixBuf::from_matrix_in_layout(dense, true).as_validated_matrix().unwrap()]
        {
            let design = Design::scaled(matrix, &scaling);
            assert_eq!(to_dense(&design), x);
            let mut fitted = vec![0.0; n];
            design.multiply(&to_vec(&beta), &mut fitted);
            assert_eq!(fitted, to_vec(&(&x * &beta)));
            let mut sum = vec![0.0; d + 1];
            design.add_transpose_product(&to_vec(&weights), &mut sum);
            assert_eq!(sum, to_vec(&(x.transpose() * &weights)));

            let gram = Gram::full(&design, None, &to_vec(&weights)).into_values();
            assert_eq!(Matrix::new_unchecked(&gram, d + 1).view(), expected_gram.as_ref());
            let normal_matrix = NormalMatrix::new(&design).unwrap();
            let mut solution = to_vec(&(&expected_gram * &beta + &beta));
            normal_matrix
                .factor(&to_vec(&weights), &vec![1.0; d + 1])
                .unwrap()
                .solve(&mut solution);
            assert!(solution.iter().zip(beta.iter()).all(|(a, b)| (a - b).abs() < 1e-8));

            assert_eq!(to_dense(&design.select_rows(&[n - 1])).as_ref(), x.subrows(n - 1, 1));
            assert_eq!(to_dense(&design.select_columns(&[d - 1, d])).as_ref(), x.subcols(d - 1, 2));
            assert_eq!(
                to_dense(&design.transpose_rows(&Vec::from_iter(0..n))).transpose(),
                x.as_ref()
            );
        }
    }
}

#[test]
fn map_columns_visits_the_stored_values_of_each_column() {
    let values = generate_values(7, 21, 3);
    let dense = Matrix::new_unchecked(&values, 21);
    let expected =
        Vec::from_iter((0..21).map(|j| Vec::from_iter((0..7).map(|i| values[21 * i + j]))));
    for x in [dense, MatrixBuf::from_matrix_in_layout(dense, true).matrix()] {
        let actual = map_columns(x, |values, indices| {
            let column = RowView { values: &values, indices };
            Vec::from_iter((0..7).map(|i| column.get(i)))
        });
        assert_eq!(actual, expected);
    }
}

#[test]
fn buffer_preserves_values_through_retain_and_column_padding() {
    let values = generate_values(6, 4, 2);
    let expected = [1, 2, 5].map(|i| [&values[4 * i..][..4], &[0.0]].concat()).concat();
    for is_sparse in [false, true] {
        let mut buffer =
            MatrixBuf::from_matrix_in_layout(Matrix::new_unchecked(&values, 4), is_sparse);
        buffer.retain(&[false, true, true, false, false, true]);
        buffer.pad_columns(5);
        assert_eq!((buffer.row_count(), buffer.column_count()), (3, 5));
        assert_eq!(
            MatrixBuf::from_matrix_in_layout(buffer.as_validated_matrix().unwrap(), false).values(),
            expected
        );
    }
}

#[test]
fn buffer_appends_rows_across_layouts() {
    let values = generate_values(6, 4, 2);
    let expected = [&values[..], &values[4..8]].concat();
    for [is_source_sparse, is_sparse] in
        [[false, false], [false, true], [true, false], [true, true]]
    {
        let source =
            MatrixBuf::from_matrix_in_layout(Matrix::new_unchecked(&values, 4), is_source_sparse);
        let mut buffer = MatrixBuf::new(4, is_sparse);
        buffer.append(&source);
        buffer.append_row(&source, 1);
        assert_eq!(buffer.row_count(), 7);
        assert_eq!(Vec::from_iter((0..28).map(|k| buffer.get(k / 4, k % 4))), expected);
    }
}

#[test]
fn invalid_sparse_matrix_errors_identify_the_row_and_the_violation() {
    let get_error = |row_starts: &[usize], indices: &[u32], values: &[f64]| {
        Matrix::sparse(row_starts, indices, values, 3)
            .and_then(|x| x.require_in_range())
            .unwrap_err()
    };
    assert_matches!(
        get_error(&[0, 1, 3], &[0, 1], &[1.0; 2]),
        Error::Pattern { row: 2, violation } if violation.contains("invalid range")
    );
    assert_matches!(
        get_error(&[0, 2], &[1, 1], &[1.0; 2]),
        Error::Pattern { row: 1, violation } if violation.contains("duplicate")
    );
    assert_matches!(
        get_error(&[0, 1], &[3], &[1.0]),
        Error::Pattern { row: 1, violation } if violation.contains("out of range")
    );
    assert_matches!(
        get_error(&[0, 1, 1, 2], &[0, 2], &[1.0, f64::NAN]),
        Error::NotFinite { row: 3, column: 3, .. }
    );
}
