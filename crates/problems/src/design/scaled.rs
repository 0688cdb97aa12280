//! The scaled design matrix and its elementwise access.

use std::cmp::Ordering;
use std::ops::Range;

use super::buffer::MatrixBuf;
use super::kernel;
use super::layout::MatrixCow;
use super::matrix::{Matrix, RowView};
use super::simd_rows::{SimdRows, pad_to_cache_line};
use crate::linalg::parallel::map_parallel;
use crate::linalg::simd::dot;

/// The values per block of dense rows: 512 KiB, which stays in the L2 cache.
const DENSE_BLOCK_VALUES: usize = 1 << 16;
/// The minimum rows per dense block, so that its partial sum is small compared with its values.
const MIN_DENSE_BLOCK_ROWS: usize = 32;
/// The maximum rows per dense block and the minimum per sparse block. Empirical.
const BLOCK_ROW_LIMIT: usize = 2048;
/// Each block has a dense partial sum with one value per column, so sparse rows get few blocks.
const MAX_SPARSE_BLOCKS: usize = 8;
/// The cost of a sparse entry in dense value reads, for the decision to use threads. Empirical.
const SPARSE_PARALLEL_COST: usize = 4;

/// The map from a raw row x to (x − center)·factor, followed by a column of `intercept` if it is
/// set.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Scaling {
    /// A nonzero center makes a sparse column dense, so use 0 for columns that are mostly zero.
    pub center: Vec<f64>,
    /// A factor of 0 disables a column.
    pub factor: Vec<f64>,
    pub intercept: Option<f64>,
}

/// A scaled matrix. Dense rows are scaled on access, so the caller's data is never copied in full.
/// Sparse rows are a scaled copy.
pub(crate) struct Design<'a> {
    pub(super) storage: MatrixCow<'a>,
    /// The scaling that is applied on access. It is `None` for sparse storage.
    pub(super) scaling: Option<Scaling>,
    /// The centers of dense storage, padded to whole cache lines. They are zeros without a scaling,
    /// so that one kernel serves both cases.
    pub(super) padded_center: Vec<f64>,
    /// See [`SimdRows::padded_tail`].
    padded_tail: Vec<f64>,
}

impl<'a> Design<'a> {
    pub fn unscaled(x: Matrix<'a>) -> Self {
        Self::new(MatrixCow::Borrowed(x), None)
    }

    pub fn scaled(x: Matrix<'a>, scaling: &Scaling) -> Self {
        match x.is_sparse() {
            true => Design::from_buffer(scale_sparse_rows(x, scaling)),
            false => Self::new(MatrixCow::Borrowed(x), Some(scaling.clone())),
        }
    }

    /// An unscaled design that owns its rows.
    pub fn from_buffer(buffer: MatrixBuf) -> Design<'static> {
        Design::new(MatrixCow::Owned(buffer), None)
    }

    pub(super) fn new(storage: MatrixCow<'a>, scaling: Option<Scaling>) -> Self {
        let x = storage.matrix();
        if x.is_sparse() {
            return Self { storage, scaling, padded_center: Vec::new(), padded_tail: Vec::new() };
        }
        let center = |j: usize| scaling.as_ref().map_or(0.0, |scaling| scaling.center[j]);
        let padded_center = pad_to_cache_line((0..x.columns()).map(center), 0.0);
        let padded_tail = SimdRows::copy_padded_tail(x);
        Self { storage, scaling, padded_center, padded_tail }
    }

    /// The stored values, to which `scaling` has not been applied.
    #[inline(always)]
    pub(super) fn raw_matrix(&self) -> Matrix<'_> {
        self.storage.matrix()
    }

    /// The scaled values if they are stored, as in a sparse design, an unscaled one, or any subset.
    #[inline(always)]
    pub fn matrix(&self) -> Option<Matrix<'_>> {
        self.scaling.is_none().then(|| self.raw_matrix())
    }

    /// The raw rows of a dense design as SIMD vectors.
    pub fn simd_rows(&self) -> SimdRows<'_> {
        SimdRows {
            x: self.raw_matrix(),
            padded_tail: &self.padded_tail,
            center: &self.padded_center,
        }
    }

    #[inline(always)]
    pub fn is_sparse(&self) -> bool {
        self.raw_matrix().is_sparse()
    }

    pub fn row_count(&self) -> usize {
        self.raw_matrix().rows()
    }

    /// The number of columns, including that of the intercept.
    #[inline(always)]
    pub fn column_count(&self) -> usize {
        let has_intercept =
            self.scaling.as_ref().is_some_and(|scaling| scaling.intercept.is_some());
        self.raw_matrix().columns() + usize::from(has_intercept)
    }

    /// The number of values that one pass reads.
    pub fn stored_value_count(&self) -> usize {
        self.raw_matrix().values().len()
    }

    /// The scaled value in row `i` and column `j`.
    #[inline(always)]
    pub fn entry(&self, i: usize, j: usize) -> f64 {
        let Some(scaling) = &self.scaling else { return self.raw_matrix().row(i).get(j) };
        match self.raw_matrix().dense_row(i).get(j) {
            Some(x) => (x - scaling.center[j]) * scaling.factor[j],
            None => scaling.intercept.unwrap_or(0.0),
        }
    }

    /// Writes `multiplier` times row `i` to `output`, in dense form.
    #[inline(always)]
    pub fn write_row(&self, i: usize, multiplier: f64, output: &mut [f64]) {
        let row = self.raw_matrix().row(i);
        let Some(scaling) = &self.scaling else {
            if row.indices.is_none() {
                return output
                    .iter_mut()
                    .zip(row.values)
                    .for_each(|(value, x)| *value = multiplier * x);
            }
            output.fill(0.0);
            return row.for_each(|j, x| output[j] = multiplier * x);
        };
        let columns = row.values.iter().zip(scaling.center.iter().zip(&scaling.factor));
        for (value, (x, (center, factor))) in output.iter_mut().zip(columns) {
            *value = multiplier * ((x - center) * factor);
        }
        if let Some(intercept) = scaling.intercept {
            output[scaling.center.len()] = multiplier * intercept;
        }
    }

    /// Compares the raw rows `i` and `k` lexicographically.
    pub fn compare_rows(&self, i: usize, k: usize) -> Ordering {
        let x = self.raw_matrix();
        let a = x.row(i);
        let b = x.row(k);
        let mut first_difference = x.columns();
        let mut find_difference = |row: RowView<'_>, other: RowView<'_>| {
            row.for_each(|j, value| {
                if j < first_difference && value != other.get(j) {
                    first_difference = j;
                }
            });
        };
        find_difference(a, b);
        find_difference(b, a);
        match first_difference < x.columns() {
            true => a.get(first_difference).total_cmp(&b.get(first_difference)),
            false => Ordering::Equal,
        }
    }

    /// ‖x_i‖² for each i in `row_indices`.
    pub fn squared_row_norms(&self, row_indices: impl Iterator<Item = usize>) -> Vec<f64> {
        let Some(Scaling { factor, intercept, .. }) = &self.scaling else {
            return row_indices
                .map(|i| self.raw_matrix().row(i).values)
                .map(|row| dot(row, row))
                .collect();
        };
        kernel::compute_squared_norms(
            self.simd_rows(),
            &Vec::from_iter(row_indices),
            &pad_to_cache_line(factor.iter().copied(), 0.0),
            intercept.unwrap_or(0.0).powi(2),
        )
    }

    /// It depends only on the shape, so sums over blocks do not depend on the thread count.
    pub fn rows_per_block(&self) -> usize {
        match self.is_sparse() {
            true => self.row_count().div_ceil(MAX_SPARSE_BLOCKS).max(BLOCK_ROW_LIMIT),
            false => (DENSE_BLOCK_VALUES / self.raw_matrix().columns())
                .clamp(MIN_DENSE_BLOCK_ROWS, BLOCK_ROW_LIMIT),
        }
    }

    /// The row ranges that are the units of parallel work.
    pub fn row_blocks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let row_count = self.row_count();
        let rows_per_block = self.rows_per_block();
        (0..row_count)
            .step_by(rows_per_block)
            .map(move |start| start..row_count.min(start + rows_per_block))
    }

    /// [`map_parallel`] for tasks that together read the design once.
    pub fn map_parallel<T: Send, U: Send>(
        &self,
        items: impl Iterator<Item = T>,
        task: impl Fn(T) -> U + Sync + Send,
    ) -> Vec<U> {
        let cost_per_value = if self.is_sparse() { SPARSE_PARALLEL_COST } else { 1 };
        map_parallel(cost_per_value * self.stored_value_count(), items, task)
    }
}

/// A scaled copy of the sparse matrix `x`. Centering fills in the implicit zeros of a column.
fn scale_sparse_rows(x: Matrix<'_>, scaling: &Scaling) -> MatrixBuf {
    let center = &scaling.center;
    let factor = &scaling.factor;
    let centered_columns =
        Vec::from_iter((0..x.columns()).filter(|&j| center[j] * factor[j] != 0.0));
    let mut copy = MatrixBuf::new(x.columns() + usize::from(scaling.intercept.is_some()), true);
    copy.reserve(x.values().len() + x.rows());
    for row in x.iter() {
        let mut pending_columns = centered_columns.iter().copied().peekable();
        let mut push_scaled = |j: usize, x: f64| copy.push_entry(j, (x - center[j]) * factor[j]);
        row.for_each(|j, x| {
            while let Some(k) = pending_columns.next_if(|&k| k <= j) {
                if k < j {
                    push_scaled(k, 0.0);
                }
            }
            push_scaled(j, x);
        });
        pending_columns.for_each(|j| push_scaled(j, 0.0));
        copy.push_entry(x.columns(), scaling.intercept.unwrap_or(0.0));
        copy.end_row();
    }
    copy
}
