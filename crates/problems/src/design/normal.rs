//! Repeated factorization of the normal matrix XᵀWX + D, for varying diagonal matrices W and D.

use std::mem::{replace, take};

use super::buffer::MatrixBuf;
use super::gram::Gram;
use super::matrix::Matrix;
use super::scaled::Design;
use crate::linalg::cholesky::DenseCholesky;
use crate::linalg::sparse_cholesky::{SparseCholesky, SymbolicFactor};

/// A sparse design's normal matrix is stored densely if forming it takes at least this number of
/// products per entry. For randomly placed nonzeros, a fraction e⁻⁴ ≈ 2% of the entries is then
/// zero.
const MIN_PRODUCTS_PER_DENSE_ENTRY: usize = 4;
/// A column is rare if it is nonzero in less than 1/`RARE_COLUMN_RATIO` of the rows. Empirical.
const RARE_COLUMN_RATIO: usize = 50;

pub(crate) struct NormalMatrix<'a> {
    design: &'a Design<'a>,
    /// Xᵀ and the symbolic factorization of XᵀX, or `None` if XᵀX is stored densely.
    sparse_structure: Option<(MatrixBuf, SymbolicFactor)>,
}

pub(crate) enum NormalFactor<'a> {
    Dense(DenseCholesky),
    Sparse(SparseCholesky<'a>),
}

impl<'a> NormalMatrix<'a> {
    /// Analyzes the sparsity of XᵀX. Returns `None` if there is not enough memory.
    pub fn new(design: &'a Design<'a>) -> Option<Self> {
        let x = design.raw_matrix();
        let entry_count = design.column_count().pow(2);
        let count_products = || x.iter().map(|row| row.values.len().pow(2)).sum::<usize>();
        if !x.is_sparse() || count_products() >= MIN_PRODUCTS_PER_DENSE_ENTRY * entry_count {
            // The matrix and two partial sums.
            crate::memory::require_memory(3 * entry_count, "use fewer columns").ok()?;
            return Some(Self { design, sparse_structure: None });
        }
        let transpose = MatrixBuf::from_transpose(x);
        let mut column_starts = vec![0];
        let mut row_indices = Vec::new();
        let mut last_column_of_row = vec![usize::MAX; x.columns()];
        for j in 0..x.columns() {
            crate::interrupt::check();
            row_indices.try_reserve(j + 1).ok()?;
            for_each_upper_product(x, transpose.matrix(), j, |k, _, _| {
                if replace(&mut last_column_of_row[k], j) != j && k < j {
                    row_indices.push(k);
                }
            });
            row_indices[column_starts[j]..].sort_unstable();
            row_indices.push(j);
            column_starts.push(row_indices.len());
        }
        let symbolic = SymbolicFactor::new(column_starts, row_indices)?;
        Some(Self { design, sparse_structure: Some((transpose, symbolic)) })
    }

    /// Estimates the order of the dense block of the factor. Rows with one rare entry each, as from
    /// a category with many levels, cause no fill-in. With ℓ each, all but 1/ℓ of the rare columns
    /// do.
    pub fn estimate_dense_order(design: &Design<'_>) -> usize {
        let x = design.raw_matrix();
        if !x.is_sparse() {
            return x.rows().min(design.column_count());
        }
        let mut nonzero_counts = vec![0; design.column_count()];
        x.iter().for_each(|row| row.for_each(|j, _| nonzero_counts[j] += 1));
        nonzero_counts.retain(|&count| count > 1);
        let rare_counts =
            || nonzero_counts.iter().filter(|&&count| RARE_COLUMN_RATIO * count < x.rows());
        let columns_without_fill =
            rare_counts().count() * x.rows() / rare_counts().sum::<usize>().max(x.rows());
        x.rows().min(nonzero_counts.len() - columns_without_fill)
    }

    /// Factors Xᵀ·diag(weights)·X + diag(diagonal). Returns `None` if it is not positive definite.
    pub fn factor(&self, weights: &[f64], diagonal: &[f64]) -> Option<NormalFactor<'_>> {
        let Some((transpose, symbolic)) = &self.sparse_structure else {
            return self.factor_dense(weights, diagonal).map(NormalFactor::Dense);
        };
        let mut entries = Vec::new();
        let mut dense_column = vec![0.0; diagonal.len()];
        for j in 0..diagonal.len() {
            dense_column[j] = diagonal[j];
            for_each_upper_product(
                self.design.raw_matrix(),
                transpose.matrix(),
                j,
                |k, i, product| {
                    dense_column[k] += weights[i] * product;
                },
            );
            entries.extend(symbolic.row_indices(j).iter().map(|&k| take(&mut dense_column[k])));
        }
        symbolic.factor(entries).map(NormalFactor::Sparse)
    }

    /// Rows with zero weight are not read.
    fn factor_dense(&self, weights: &[f64], diagonal: &[f64]) -> Option<DenseCholesky> {
        let gram = if weights.contains(&0.0) {
            let row_indices = Vec::from_iter((0..weights.len()).filter(|&i| weights[i] != 0.0));
            let weights = Vec::from_iter(row_indices.iter().map(|&i| weights[i]));
            Gram::full(self.design, Some(&row_indices), &weights)
        } else {
            Gram::full(self.design, None, weights)
        };
        let order = diagonal.len();
        let mut matrix = gram.into_values();
        matrix
            .iter_mut()
            .step_by(order + 1)
            .zip(diagonal)
            .for_each(|(entry, shift)| *entry += shift);
        DenseCholesky::factor(matrix, order)
    }
}

/// Calls `visit(k, i, x_ik·x_ij)` for each pair of stored entries with k ≤ j (Gustavson 1978).
#[inline(always)]
fn for_each_upper_product(
    x: Matrix<'_>,
    transpose: Matrix<'_>,
    j: usize,
    mut visit: impl FnMut(usize, usize, f64),
) {
    transpose.row(j).for_each(|i, x_ij| {
        let row = x.row(i);
        let entries = row.indices.unwrap_or_default().iter().zip(row.values);
        for (&k, x_ik) in entries.take_while(|(k, _)| **k as usize <= j) {
            visit(k as usize, i, x_ij * x_ik);
        }
    });
}

impl NormalFactor<'_> {
    /// Overwrites `vector` with the solution of the normal equations for that right-hand side.
    pub fn solve(&self, vector: &mut [f64]) {
        match self {
            Self::Dense(factor) => factor.solve(vector),
            Self::Sparse(factor) => factor.solve(vector),
        }
    }
}
