//! The owned matrix.

use std::collections::TryReserveError;
use std::ops::Range;

use super::matrix::{Matrix, RowView};
use crate::Error;

/// The column count below which [`MatrixBuf::for_density`] is always dense, since dense kernels are
/// faster on narrow rows. Empirical.
const MIN_SPARSE_COLUMN_COUNT: usize = 64;

/// An owned [`Matrix`] that grows row by row, in dense or compressed sparse row (CSR) layout.
///
/// It may have no columns, and may contain NaN. As with a slice, an index out of range panics.
///
/// ```
/// let mut buffer = problems::MatrixBuf::new(3, true);
/// buffer.push_entries([(0, 5.0)]);
/// buffer.push_entries([(1, 2.0), (2, 7.0)]);
/// assert_eq!(buffer.get(1, 2), 7.0);
/// assert_eq!(buffer.as_matrix()?.rows(), 2);
/// # Ok::<(), problems::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MatrixBuf {
    pub(super) row_count: usize,
    pub(super) column_count: usize,
    pub(super) values: Vec<f64>,
    pub(super) is_sparse: bool,
    /// The offset of each row in `values`, followed by `values.len()`. Unused in the dense layout.
    pub(super) row_starts: Vec<usize>,
    /// The column of each value. Unused in the dense layout.
    pub(super) column_indices: Vec<u32>,
}

impl MatrixBuf {
    /// A buffer with no rows.
    pub fn new(column_count: usize, is_sparse: bool) -> Self {
        let row_starts = if is_sparse { vec![0] } else { Vec::new() };
        Self { column_count, is_sparse, row_starts, ..Self::default() }
    }

    /// A buffer with no rows, which is sparse if its rows are wide and at most a quarter filled.
    pub fn for_density(column_count: usize, nonzeros_per_row: usize) -> Self {
        let is_wide = column_count >= MIN_SPARSE_COLUMN_COUNT;
        Self::new(column_count, is_wide && 4 * nonzeros_per_row <= column_count)
    }

    /// The number of rows.
    #[inline]
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// The number of columns.
    #[inline]
    pub fn column_count(&self) -> usize {
        self.column_count
    }

    /// Whether the layout is CSR.
    #[inline]
    pub fn is_sparse(&self) -> bool {
        self.is_sparse
    }

    /// Borrows the rows for an estimator.
    ///
    /// # Errors
    /// As for [`Matrix::new`] and [`Matrix::sparse`].
    pub fn as_matrix(&self) -> Result<Matrix<'_>, Error> {
        let Self { row_starts, column_indices, values, column_count, .. } = self;
        match self.is_sparse {
            true => Matrix::sparse(row_starts, column_indices, values, *column_count),
            false => Matrix::new(values, *column_count),
        }
    }

    /// The stored values in row-major order.
    #[inline]
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The stored values in row-major order.
    #[inline]
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// The stored values of one row.
    #[inline]
    pub fn row_values(&self, row: usize) -> &[f64] {
        &self.values[self.row_range(row)]
    }

    /// The stored entries of one row, as `(column, value)`.
    #[inline]
    pub fn row_entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let RowView { values, indices } = self.row(row);
        let to_entry = move |(k, &value)| (indices.map_or(k, |all| all[k] as usize), value);
        values.iter().enumerate().map(to_entry)
    }

    /// The value of one cell, which is 0 if it is not stored.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.row(row).get(column)
    }

    /// The cells of one column of a dense buffer, from `first_row` on.
    pub fn dense_column_mut(
        &mut self,
        column: usize,
        first_row: usize,
    ) -> impl Iterator<Item = &mut f64> {
        debug_assert!(!self.is_sparse);
        let rows = &mut self.values[first_row * self.column_count..];
        rows.iter_mut().skip(column).step_by(self.column_count)
    }

    /// Appends a row from `(column, value)` entries; its other cells are 0. In the sparse layout
    /// the columns must ascend, and zeros are not stored.
    pub fn push_entries(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) {
        let entries = entries.into_iter();
        let start = self.values.len();
        if !self.is_sparse {
            self.values.resize(start + self.column_count, 0.0);
            entries.for_each(|(column, value)| self.values[start + column] = value);
            self.row_count += 1;
            return;
        }
        // Writing into preallocated space is faster than pushing to two vectors in turn.
        let max_end = start + entries.size_hint().1.unwrap_or(self.column_count);
        self.column_indices.resize(max_end, 0);
        self.values.resize(max_end, 0.0);
        let indices = &mut self.column_indices[..];
        let values = &mut self.values[..];
        let mut end = start;
        for (column, value) in entries {
            indices[end] = column as u32;
            values[end] = value;
            end += usize::from(value != 0.0);
        }
        self.column_indices.truncate(end);
        self.values.truncate(end);
        self.end_row();
    }

    /// Appends the row that is the concatenation of `slices`, whose total length is the column
    /// count.
    pub fn push_slices<'a>(&mut self, slices: impl IntoIterator<Item = &'a [f64]>) {
        if self.is_sparse {
            return self.push_entries(slices.into_iter().flatten().copied().enumerate());
        }
        slices.into_iter().for_each(|slice| self.values.extend_from_slice(slice));
        self.row_count += 1;
    }

    /// Appends one row of a buffer with the same column count, in either layout.
    #[inline]
    pub fn append_row(&mut self, other: &Self, row: usize) {
        match self.is_sparse {
            true => self.push_entries(other.row_entries(row)),
            false => self.push(other.row(row)),
        }
    }

    /// Appends all rows of a buffer with the same column count, in either layout.
    pub fn append(&mut self, other: &Self) {
        if self.is_sparse || other.is_sparse {
            (0..other.row_count).for_each(|row| self.append_row(other, row));
        } else {
            self.values.extend_from_slice(&other.values);
            self.row_count += other.row_count;
        }
    }

    /// Removes all rows, and keeps the allocation.
    pub fn clear(&mut self) {
        self.retain(&[]);
    }

    /// The memory that the rows occupy, without spare capacity.
    pub fn size_in_bytes(&self) -> usize {
        size_of_val(self.values())
            + size_of_val(&self.row_starts[..])
            + size_of_val(&self.column_indices[..])
    }

    /// The number of values that can be stored without reallocating.
    pub fn capacity(&self) -> usize {
        self.values.capacity()
    }

    /// Reserves capacity for `value_count` more stored values.
    ///
    /// # Errors
    /// If the allocation fails.
    pub fn try_reserve(&mut self, value_count: usize) -> Result<(), TryReserveError> {
        self.values.try_reserve(value_count)?;
        self.column_indices.try_reserve(if self.is_sparse { value_count } else { 0 })
    }

    #[inline]
    fn row(&self, row: usize) -> RowView<'_> {
        let range = self.row_range(row);
        let indices = self.is_sparse.then(|| &self.column_indices[range.clone()]);
        RowView { values: &self.values[range], indices }
    }

    #[inline]
    fn row_range(&self, row: usize) -> Range<usize> {
        match self.is_sparse {
            true => self.row_starts[row]..self.row_starts[row + 1],
            false => row * self.column_count..(row + 1) * self.column_count,
        }
    }
}

/// Operations for the estimators, whose buffers have at least one column and sorted indices.
impl MatrixBuf {
    /// A dense buffer that takes ownership of row-major `values`.
    pub(crate) fn from_row_major(values: Vec<f64>, column_count: usize) -> Self {
        let row_count = values.len().checked_div(column_count).unwrap_or(0);
        Self { row_count, values, ..Self::new(column_count, false) }
    }

    /// A copy of the given rows of `x`, in the layout of `x`.
    pub(crate) fn select_rows(x: Matrix<'_>, row_indices: &[usize]) -> Self {
        let mut copy = Self::new(x.columns(), x.is_sparse());
        copy.reserve(row_indices.iter().map(|&i| x.row(i).values.len()).sum());
        row_indices.iter().for_each(|&i| copy.push(x.row(i)));
        copy
    }

    /// A copy of `x` that keeps explicit zeros, so that stored values have the same offsets in
    /// both.
    pub(crate) fn from_matrix(x: Matrix<'_>) -> Self {
        let mut copy = Self::new(x.columns(), x.is_sparse());
        copy.row_count = x.rows();
        copy.values = x.values().to_vec();
        for indices in x.iter().map_while(|row| row.indices) {
            copy.column_indices.extend_from_slice(indices);
            copy.row_starts.push(copy.column_indices.len());
        }
        copy
    }

    /// A copy of `x` in the given layout.
    pub(crate) fn from_matrix_in_layout(x: Matrix<'_>, is_sparse: bool) -> Self {
        let mut copy = Self::new(x.columns(), is_sparse);
        copy.reserve(if is_sparse { 0 } else { x.rows() * x.columns() });
        x.iter().for_each(|row| copy.push(row));
        copy
    }

    /// The transpose of `x`, in the sparse layout.
    pub(crate) fn from_transpose(x: Matrix<'_>) -> Self {
        let mut next_offsets = vec![0; x.columns() + 1];
        x.iter().for_each(|row| row.for_each(|j, _| next_offsets[j + 1] += 1));
        (0..x.columns()).for_each(|j| next_offsets[j + 1] += next_offsets[j]);
        let row_starts = next_offsets.clone();
        let mut values = vec![0.0; x.values().len()];
        let mut column_indices = vec![0; x.values().len()];
        for (i, row) in (0..).zip(x.iter()) {
            row.for_each(|j, value| {
                column_indices[next_offsets[j]] = i;
                values[next_offsets[j]] = value;
                next_offsets[j] += 1;
            });
        }
        let row_count = x.columns();
        let column_count = x.rows();
        Self { row_count, column_count, values, is_sparse: true, row_starts, column_indices }
    }

    /// [`as_matrix`](Self::as_matrix) without validation.
    #[inline(always)]
    pub(crate) fn matrix(&self) -> Matrix<'_> {
        let Self { row_starts, column_indices, values, column_count, .. } = self;
        match self.is_sparse {
            true => Matrix::sparse_unchecked(row_starts, column_indices, values, *column_count),
            false => Matrix::new_unchecked(values, *column_count),
        }
    }

    /// [`as_matrix`](Self::as_matrix) for a deserialized buffer: it also rejects values that are
    /// not finite or exceed the estimators' range.
    pub(crate) fn as_validated_matrix(&self) -> Result<Matrix<'_>, Error> {
        let x = self.as_matrix()?;
        x.require_in_range()?;
        Ok(x)
    }

    /// Reserves capacity for `value_count` more stored values.
    pub(crate) fn reserve(&mut self, value_count: usize) {
        self.values.reserve(value_count);
        self.column_indices.reserve(if self.is_sparse { value_count } else { 0 });
    }

    /// Appends a row of either layout. A row with fewer columns is padded with zeros.
    #[inline(always)]
    pub(crate) fn push(&mut self, row: RowView<'_>) {
        if self.is_sparse {
            row.for_each(|j, value| self.push_entry(j, value));
            return self.end_row();
        }
        let start = self.values.len();
        if row.indices.is_none() {
            self.values.extend_from_slice(row.values);
            self.values.resize(start + self.column_count, 0.0);
        } else {
            self.values.resize(start + self.column_count, 0.0);
            row.for_each(|j, value| self.values[start + j] = value);
        }
        self.row_count += 1;
    }

    /// Appends an entry to the sparse row under construction. Columns must ascend.
    #[inline(always)]
    pub(crate) fn push_entry(&mut self, column: usize, value: f64) {
        if value != 0.0 {
            self.column_indices.push(column as u32);
            self.values.push(value);
        }
    }

    /// Completes the sparse row under construction.
    #[inline(always)]
    pub(crate) fn end_row(&mut self) {
        self.row_starts.push(self.values.len());
        self.row_count += 1;
    }

    /// Converts to the layout of `x` if this buffer is empty or `x` is sparse, so that appending
    /// rows of `x` never densifies them.
    pub(crate) fn adapt_layout_to(&mut self, x: Matrix<'_>) {
        if x.is_sparse() != self.is_sparse && (x.is_sparse() || self.row_count == 0) {
            *self = Self::from_matrix_in_layout(self.matrix(), x.is_sparse());
        }
    }

    /// Appends all rows of `x`, after [`adapt_layout_to`](Self::adapt_layout_to).
    pub(crate) fn extend(&mut self, x: Matrix<'_>) {
        self.adapt_layout_to(x);
        if self.is_sparse {
            x.iter().for_each(|row| self.push(row));
        } else {
            self.values.extend_from_slice(x.values());
            self.row_count += x.rows();
        }
    }

    /// Keeps row i if `keep_mask[i]` is true, and removes the rows beyond the mask.
    pub(crate) fn retain(&mut self, keep_mask: &[bool]) {
        let mut row_count = 0;
        let mut read_start = 0;
        let mut write_start = 0;
        for (i, &keep) in keep_mask.iter().enumerate() {
            let read_end = self.row_range(i).end;
            if keep {
                let write_end = write_start + read_end - read_start;
                self.values.copy_within(read_start..read_end, write_start);
                if self.is_sparse {
                    self.column_indices.copy_within(read_start..read_end, write_start);
                    self.row_starts[row_count + 1] = write_end;
                }
                row_count += 1;
                write_start = write_end;
            }
            read_start = read_end;
        }
        self.row_count = row_count;
        self.values.truncate(write_start);
        self.column_indices.truncate(write_start);
        self.row_starts.truncate(row_count + 1);
    }

    /// Multiplies column j by `factors[j]`.
    pub(crate) fn scale_columns(&mut self, factors: &[f64]) {
        let values = self.values.iter_mut();
        match self.is_sparse {
            true => values.zip(&self.column_indices).for_each(|(x, &j)| *x *= factors[j as usize]),
            false => values.zip(factors.iter().cycle()).for_each(|(x, factor)| *x *= factor),
        }
    }
}
