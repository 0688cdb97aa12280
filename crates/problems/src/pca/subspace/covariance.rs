//! The covariance matrix as a linear operator: C = AᵀA / trace(AᵀA).
//!
//! A stacks the standardized rows Z and a few pseudo-rows, which represent the conditional covariance
//! of imputed values and the earlier batches of a stream.

use std::cell::OnceCell;
use std::ops::Range;

use faer::{Col, ColRef, Mat, MatRef, Scale};

use super::scalar::{reciprocal_or_zero, sign};
use super::weighted_rows::ExtraCovariance;
use crate::design::CenteredMatrix;
use crate::linalg::eigen::{Eigen, add_product, append_columns, select_columns};
use crate::linalg::parallel;
use crate::{Error, Matrix};

/// A square matrix up to this order (2 MB) may always be formed.
const MAX_SMALL_MATRIX_ORDER: usize = 512;
/// The peak memory of an eigendecomposition, in copies of the matrix.
pub(super) const DECOMPOSITION_COPY_COUNT: usize = 6;
/// The cost of a stored entry of a sparse row, in dense multiplications. Empirical.
const SPARSE_ENTRY_COST: usize = 8;
/// The minimum number of matrix columns for each thread of a product. Empirical.
const MIN_COLUMNS_PER_THREAD: usize = 128;

pub(crate) struct Covariance<'a> {
    pub z: CenteredMatrix<'a>,
    /// Pseudo-rows of A, stored as columns.
    pseudo_rows: Mat<f64>,
    /// The diagonal of a diagonal block of pseudo-rows.
    diagonal_block: Option<Col<f64>>,
    /// 1 / trace(AᵀA)
    pub inverse_trace: f64,
    /// ZᵀZ. Until it is formed, each product takes a pass over the rows.
    scatter: OnceCell<Mat<f64>>,
}

impl<'a> Covariance<'a> {
    pub fn new(z: CenteredMatrix<'a>, trace: f64, scatter: Option<Mat<f64>>) -> Self {
        Self {
            pseudo_rows: Mat::zeros(z.column_count(), 0),
            z,
            diagonal_block: None,
            inverse_trace: reciprocal_or_zero(trace),
            scatter: scatter.map(OnceCell::from).unwrap_or_default(),
        }
    }

    /// Appends the columns of `pseudo_rows` to A as rows.
    pub fn add_pseudo_rows(&mut self, pseudo_rows: MatRef<'_, f64>) {
        append_columns(&mut self.pseudo_rows, pseudo_rows);
    }

    /// Adds `weight` times the `extra` covariance to AᵀA, after scaling its columns.
    pub fn add_extra_covariance(
        &mut self,
        extra: &ExtraCovariance,
        inverse_scale: &[f64],
        weight: f64,
    ) {
        let multipliers = ColRef::from_slice(inverse_scale) * Scale(weight.sqrt());
        let scaling = multipliers.as_diagonal();
        match extra {
            ExtraCovariance::Factor(factor) => self.add_pseudo_rows((scaling * factor).as_ref()),
            ExtraCovariance::Diagonal(std_devs) => self.diagonal_block = Some(scaling * std_devs),
        }
    }

    pub fn has_pseudo_rows(&self) -> bool {
        self.pseudo_rows.ncols() > 0 || self.diagonal_block.is_some()
    }

    /// C W
    pub fn multiply(&self, w: MatRef<'_, f64>) -> Mat<f64> {
        match self.scatter.get() {
            Some(scatter) => self.finish_product(multiply_in_parallel(scatter.as_ref(), w), w),
            None => self.multiply_by_rows(w),
        }
    }

    /// C W by a pass over the rows, which resolves small variances that forming ZᵀZ would lose.
    pub fn multiply_by_rows(&self, w: MatRef<'_, f64>) -> Mat<f64> {
        self.finish_product(self.z.back_project_scores(w, |score| score), w)
    }

    /// Turns the `product` ZᵀZ W into C W.
    fn finish_product(&self, mut product: Mat<f64>, w: MatRef<'_, f64>) -> Mat<f64> {
        let pseudo_scores = self.pseudo_rows.transpose() * w;
        add_product(&mut product, 1.0, self.pseudo_rows.as_ref(), pseudo_scores.as_ref());
        if let Some(diagonal) = &self.diagonal_block {
            product += diagonal.as_diagonal() * (diagonal.as_diagonal() * w);
        }
        product *= Scale(self.inverse_trace);
        product
    }

    /// A subgradient of the mean absolute score for each column of `w`, scaled to a norm of at most 1.
    pub fn compute_l1_subgradient(&self, w: MatRef<'_, f64>) -> Mat<f64> {
        self.z.back_project_scores(w, sign)
            * Scale((self.inverse_trace / self.z.row_count() as f64).sqrt())
    }

    /// C as an explicit matrix.
    pub fn to_matrix(&self) -> Mat<f64> {
        let scatter = self.scatter.get_or_init(|| self.z.gram()).clone();
        self.finish_submatrix(scatter, &Vec::from_iter(0..self.z.column_count()))
    }

    /// The principal submatrix of C at the ascending column `indices`.
    pub fn compute_submatrix(&self, indices: &[usize]) -> Mat<f64> {
        self.finish_submatrix(self.z.select_columns(indices).gram(), indices)
    }

    /// Turns a principal `submatrix` of ZᵀZ into that of C.
    fn finish_submatrix(&self, mut submatrix: Mat<f64>, indices: &[usize]) -> Mat<f64> {
        let pseudo_rows = select_columns(self.pseudo_rows.transpose(), indices);
        add_product(&mut submatrix, 1.0, pseudo_rows.transpose(), pseudo_rows.as_ref());
        if let Some(diagonal) = &self.diagonal_block {
            indices.iter().enumerate().for_each(|(k, &j)| submatrix[(k, k)] += diagonal[j].powi(2));
        }
        submatrix *= Scale(self.inverse_trace);
        submatrix
    }

    /// One step of subspace iteration from Ω in square-root form: the eigenpairs of BᵀB, for B = QᵀA
    /// and an orthonormal basis Q of AΩ. It resolves variances down to about 10⁻²⁶ of the maximum.
    pub fn take_square_root_step(&self, omega: MatRef<'_, f64>) -> Result<Eigen, Error> {
        let row_count = self.z.row_count();
        let width = omega.ncols();
        let diagonal_start = row_count + self.pseudo_rows.ncols();
        let height = diagonal_start + self.diagonal_block.as_ref().map_or(0, Col::nrows);
        let mut y = Mat::zeros(height.max(width), width);
        y.get_mut(..row_count, ..)
            .copy_from(Matrix::new_unchecked(&self.z.multiply(omega), width).view());
        y.get_mut(row_count..diagonal_start, ..).copy_from(self.pseudo_rows.transpose() * omega);
        if let Some(diagonal) = &self.diagonal_block {
            y.get_mut(diagonal_start..height, ..).copy_from(diagonal.as_diagonal() * omega);
        }
        let q = y.qr().compute_thin_Q();
        let mut b = self.z.multiply_transposed(q.get(..row_count, ..));
        add_product(&mut b, 1.0, self.pseudo_rows.as_ref(), q.get(row_count..diagonal_start, ..));
        if let Some(diagonal) = &self.diagonal_block {
            b += diagonal.as_diagonal() * q.subrows(diagonal_start, omega.nrows());
        }
        Eigen::decompose_from_factor((b * Scale(self.inverse_trace.sqrt())).as_ref())
    }

    /// Forms ZᵀZ ahead of many products, if [`can_form_matrix`](Self::can_form_matrix) allows it.
    pub fn cache_scatter_if_small(&self) {
        if self.can_form_matrix(self.z.column_count()) {
            self.scatter.get_or_init(|| self.z.gram());
        }
    }

    pub fn is_scatter_cached(&self) -> bool {
        self.scatter.get().is_some()
    }

    /// The cost of a product with one vector, in multiplications.
    pub fn product_cost(&self) -> usize {
        match self.scatter.get() {
            Some(scatter) => scatter.nrows().pow(2),
            None => {
                2 * self.z.stored_value_count()
                    * if self.z.is_sparse() { SPARSE_ENTRY_COST } else { 1 }
            }
        }
    }

    /// Whether a matrix of this `order` is small, or its decomposition needs no more memory than Z.
    pub fn can_form_matrix(&self, order: usize) -> bool {
        order <= MAX_SMALL_MATRIX_ORDER
            || DECOMPOSITION_COPY_COUNT * order <= self.z.stored_value_count() / order
    }
}

/// The product of a square `matrix` and `w`.
pub(super) fn multiply_in_parallel(matrix: MatRef<'_, f64>, w: MatRef<'_, f64>) -> Mat<f64> {
    let order = matrix.nrows();
    let multiply_part = |range: Range<usize>| matrix.get(.., range.clone()) * w.get(range, ..);
    let part_count =
        parallel::choose_part_count(order * order * w.ncols(), order / MIN_COLUMNS_PER_THREAD);
    parallel::map_reduce(0..order, part_count, &multiply_part, &|a, b| a + b)
}
