//! The centered and scaled matrix Z = diag(f)·(X − 1cᵀ)·diag(g), without densifying a sparse X.
//!
//! A sparse scaled design S gets a column of ones, and its center m stays implicit:
//! Z = diag(f)·\[S 1\]·L with L = \[I; −mᵀ\]. Columns that are mostly nonzero are centered
//! explicitly, since their center can be far larger than their standard deviation.

use std::ops::Range;

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Col, ColRef, Mat, MatRef, Par};

use super::buffer::MatrixBuf;
use super::gram::Gram;
use super::matrix::{Matrix, RowView};
use super::scaled::{Design, Scaling};
use crate::linalg::panel::to_column_major;
use crate::linalg::parallel;
use crate::linalg::simd::{axpy, dot};

/// The columns per copied strip in the dense ZZᵀ, which bounds the memory of the copy.
const STRIP_WIDTH: usize = 256;
/// The limit on parallel partial sums of ZZᵀ, each of which is as large as the result.
const MAX_ROW_GRAM_PARTS: usize = 4;

/// The matrix Z. Its products with blocks of vectors are in `centered_products`.
pub(crate) struct CenteredMatrix<'a> {
    pub(super) design: Design<'a>,
    /// m. If it is set, the last column of `design` is the column of ones.
    pub(super) implicit_center: Option<Vec<f64>>,
    /// f, or `None` for all ones.
    pub row_factors: Option<Vec<f64>>,
}

impl<'a> CenteredMatrix<'a> {
    /// Z = X
    pub fn from_centered(x: Matrix<'a>) -> Self {
        Self { design: Design::unscaled(x), implicit_center: None, row_factors: None }
    }

    /// Z = (X − 1·centerᵀ)·diag(column_factors)
    pub fn new(x: Matrix<'a>, center: &[f64], column_factors: &[f64]) -> Self {
        let mut scaling = Scaling {
            center: center.to_vec(),
            factor: column_factors.to_vec(),
            intercept: x.is_sparse().then_some(1.0),
        };
        let implicit_center = x.is_sparse().then(|| {
            let mut stored_counts = vec![0; x.columns()];
            x.iter().for_each(|row| row.for_each(|j, _| stored_counts[j] += 1));
            let take_center = |j: usize| match 2 * stored_counts[j] > x.rows() {
                true => 0.0,
                false => std::mem::take(&mut scaling.center[j]) * column_factors[j],
            };
            (0..x.columns()).map(take_center).collect()
        });
        Self { design: Design::scaled(x, &scaling), implicit_center, row_factors: None }
    }

    pub fn row_count(&self) -> usize {
        self.design.row_count()
    }

    pub fn column_count(&self) -> usize {
        self.design.column_count() - usize::from(self.implicit_center.is_some())
    }

    /// The number of values that one pass reads.
    pub fn stored_value_count(&self) -> usize {
        self.design.stored_value_count()
    }

    pub fn is_sparse(&self) -> bool {
        self.design.is_sparse()
    }

    #[inline(always)]
    pub(super) fn row_factor(&self, i: usize) -> f64 {
        self.row_factors.as_ref().map_or(1.0, |factors| factors[i])
    }

    /// Row `i` in dense form.
    pub fn row(&self, i: usize) -> Col<f64> {
        let mut row = vec![0.0; self.design.column_count()];
        self.design.write_row(i, self.row_factor(i), &mut row);
        if let Some(center) = &self.implicit_center {
            row.pop();
            axpy(-self.row_factor(i), center, &mut row);
        }
        ColRef::from_slice(&row).to_owned()
    }

    pub fn select_rows(&self, row_indices: &[usize]) -> CenteredMatrix<'static> {
        CenteredMatrix {
            design: self.design.select_rows(row_indices),
            implicit_center: self.implicit_center.clone(),
            row_factors: self
                .row_factors
                .as_ref()
                .map(|all| row_indices.iter().map(|&i| all[i]).collect()),
        }
    }

    /// `column_indices` must be ascending.
    pub fn select_columns(&self, column_indices: &[usize]) -> CenteredMatrix<'static> {
        let center = self.implicit_center.as_ref();
        let ones_column = center.map(Vec::len);
        CenteredMatrix {
            design: self.design.select_columns(&[column_indices, ones_column.as_slice()].concat()),
            implicit_center: center.map(|all| column_indices.iter().map(|&j| all[j]).collect()),
            row_factors: self.row_factors.clone(),
        }
    }

    /// The Euclidean norm of each row.
    pub fn row_norms(&self) -> Vec<f64> {
        let design = &self.design;
        let mut norms = match (&self.implicit_center, design.matrix()) {
            (Some(center), Some(x)) => {
                let center_squared_norm = dot(center, center);
                let squared_norm = |row: RowView<'_>| {
                    let mut sum = center_squared_norm;
                    row.prefix(row.values.len() - 1)
                        .for_each(|j, x| sum += x * (x - 2.0 * center[j]));
                    sum.max(0.0)
                };
                x.iter().map(squared_norm).collect()
            }
            _ => design
                .map_parallel(design.row_blocks(), |rows| design.squared_row_norms(rows))
                .concat(),
        };
        norms
            .iter_mut()
            .enumerate()
            .for_each(|(i, value)| *value = self.row_factor(i) * value.sqrt());
        norms
    }

    /// The diagonal of ZᵀZ.
    pub fn squared_column_norms(&self) -> Vec<f64> {
        let weights = self.squared_row_factors();
        let mut squares = Gram::diagonal(&self.design, None, &weights).into_values();
        if let Some(center) = &self.implicit_center {
            let mut sums = vec![0.0; squares.len()];
            self.design.add_transpose_product(&weights, &mut sums);
            let total_weight = squares.pop().unwrap_or(0.0);
            for (j, square) in squares.iter_mut().enumerate() {
                *square =
                    (*square + center[j] * (total_weight * center[j] - 2.0 * sums[j])).max(0.0);
            }
        }
        squares
    }

    /// ZᵀZ
    pub fn gram(&self) -> Mat<f64> {
        let values = Gram::full(&self.design, None, &self.squared_row_factors()).into_values();
        let order = self.design.column_count();
        let gram = MatRef::from_column_major_slice(&values, order, order);
        match self.implicit_center {
            None => gram.to_owned(),
            Some(_) => {
                self.apply_centering_transposed(self.apply_centering_transposed(gram).transpose())
            }
        }
    }

    /// ZZᵀ
    pub fn row_gram(&self) -> Mat<f64> {
        let row_count = self.row_count();
        let column_count = self.column_count();
        let lower = match (&self.implicit_center, self.design.matrix()) {
            (Some(center), Some(x)) => {
                let transpose = MatrixBuf::from_transpose(x);
                let design = Design::unscaled(transpose.matrix().slice_rows(0..column_count));
                let gram = Gram::full(&design, None, &vec![1.0; column_count]);
                // s_i·m − ‖m‖²/2
                let mut cross_terms = vec![-dot(center, center) / 2.0; row_count];
                design.add_transpose_product(center, &mut cross_terms);
                Mat::from_fn(row_count, row_count, |i, j| {
                    gram.get(j, i) - cross_terms[i] - cross_terms[j]
                })
            }
            _ => {
                let max_part_count = (column_count / STRIP_WIDTH).min(MAX_ROW_GRAM_PARTS);
                let part_count = parallel::choose_part_count(
                    row_count * row_count * column_count / 2,
                    max_part_count,
                );
                let sum_columns = |columns| self.compute_partial_row_gram(columns);
                parallel::map_reduce(0..column_count, part_count, &sum_columns, &|a, b| a + b)
            }
        };
        Mat::from_fn(row_count, row_count, |i, j| {
            self.row_factor(i) * lower[(i.max(j), i.min(j))] * self.row_factor(j)
        })
    }

    /// The lower triangle of the dense design's row Gram matrix on `columns`, without the row
    /// factors.
    fn compute_partial_row_gram(&self, columns: Range<usize>) -> Mat<f64> {
        let mut sum = Mat::zeros(self.row_count(), self.row_count());
        let lower = BlockStructure::TriangularLower;
        let full = BlockStructure::Rectangular;
        for start in columns.clone().step_by(STRIP_WIDTH) {
            let width = STRIP_WIDTH.min(columns.end - start);
            let strip =
                Mat::from_fn(width, self.row_count(), |j, i| self.design.entry(i, start + j));
            matmul(
                &mut sum,
                lower,
                Accum::Add,
                strip.transpose(),
                full,
                &strip,
                full,
                1.0,
                Par::Seq,
            );
        }
        sum
    }

    fn squared_row_factors(&self) -> Vec<f64> {
        (0..self.row_count()).map(|i| self.row_factor(i).powi(2)).collect()
    }

    /// Lᵀ·product, for a `product` with one row per column of `design`.
    pub(super) fn apply_centering_transposed(&self, product: MatRef<'_, f64>) -> Mat<f64> {
        let mut result = to_column_major(product.subrows(0, self.column_count()));
        if let Some(center) = &self.implicit_center {
            for j in 0..product.ncols() {
                axpy(-product[(center.len(), j)], center, result.col_as_slice_mut(j));
            }
        }
        result
    }
}
