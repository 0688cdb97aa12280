//! The borrowed matrix, dense or sparse.

use std::ops::Range;

use crate::Error;
use crate::linalg::simd::{axpy, dot, find_non_finite, prefetch};

/// The largest magnitude that the estimators accept. Its square is 10²⁰⁰, so sums of squares cannot
/// overflow.
pub(crate) const MAX_ABS_VALUE: f64 = 1e100;

/// A borrowed row-major matrix, in dense or compressed sparse row (CSR) layout.
///
/// The constructors validate only the shape. Estimators detect non-finite values in their first
/// pass.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    values: &'a [f64],
    column_count: usize,
    pattern: Option<SparsityPattern<'a>>,
}

/// Row i occupies the range `row_starts[i]..row_starts[i + 1]` of `indices` and of the values.
#[derive(Clone, Copy, Debug)]
struct SparsityPattern<'a> {
    row_starts: &'a [usize],
    indices: &'a [u32],
}

impl<'a> Matrix<'a> {
    /// Views row-major `values` as a dense matrix with `columns` columns.
    ///
    /// # Errors
    /// [`Error::Shape`] if there are no columns or the last row is incomplete.
    pub fn new(values: &'a [f64], columns: usize) -> Result<Self, Error> {
        if columns == 0 || !values.len().is_multiple_of(columns) {
            return Err(Error::Shape { value_count: values.len(), column_count: columns });
        }
        Ok(Self::new_unchecked(values, columns))
    }

    /// Views compressed sparse rows (CSR). Row i has `values[k]` in column `indices[k]`, for k in
    /// `row_starts[i]..row_starts[i + 1]`. Column indices are zero-based and strictly ascending in
    /// a row.
    ///
    /// ```
    /// // 5 0 0
    /// // 0 2 7
    /// let x = problems::Matrix::sparse(&[0, 1, 3], &[0, 1, 2], &[5.0, 2.0, 7.0], 3)?;
    /// assert_eq!((x.rows(), x.columns()), (2, 3));
    /// # Ok::<(), problems::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `columns` is 0 or at least 2³² − 1, the lengths disagree, or the indices of a row are
    /// unsorted, duplicated or out of range.
    pub fn sparse(
        row_starts: &'a [usize],
        indices: &'a [u32],
        values: &'a [f64],
        columns: usize,
    ) -> Result<Self, Error> {
        if columns == 0 || columns >= u32::MAX as usize {
            return Err(Error::Shape { value_count: values.len(), column_count: columns });
        }
        crate::error::require_length("column indices", values.len(), indices.len())?;
        if row_starts.is_empty() {
            return Err(Error::Length { elements: "row starts or more", expected: 1, actual: 0 });
        }
        for (row, &[start, end]) in (1..).zip(row_starts.array_windows()) {
            let violation = match indices.get(start..end) {
                None => {
                    "has an invalid range: row starts must ascend and not exceed the number of values"
                }
                Some(row) if !row.is_sorted_by(|a, b| a < b) => {
                    "has unsorted or duplicate column indices: sort the indices and sum the duplicates"
                }
                Some([.., last]) if *last as usize >= columns => {
                    "has a column index out of range: indices must be zero-based and below the column count"
                }
                Some(_) => continue,
            };
            return Err(Error::Pattern { row, violation });
        }
        let row_starts = if row_starts.len() == 1 { &[0] } else { row_starts };
        Ok(Self::sparse_unchecked(row_starts, indices, values, columns))
    }

    /// [`new`](Self::new) for internal buffers, whose shape is valid by construction.
    pub(crate) fn new_unchecked(values: &'a [f64], column_count: usize) -> Self {
        Self { values, column_count, pattern: None }
    }

    pub(super) fn sparse_unchecked(
        row_starts: &'a [usize],
        indices: &'a [u32],
        values: &'a [f64],
        column_count: usize,
    ) -> Self {
        Self { values, column_count, pattern: Some(SparsityPattern { row_starts, indices }) }
    }

    /// The number of rows.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.pattern.map_or_else(
            || self.values.len() / self.column_count,
            |pattern| pattern.row_starts.len() - 1,
        )
    }

    /// The number of columns.
    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.column_count
    }

    /// Whether the layout is CSR.
    #[inline(always)]
    pub fn is_sparse(&self) -> bool {
        self.pattern.is_some()
    }

    /// The stored values in row-major order.
    #[inline(always)]
    pub fn values(&self) -> &'a [f64] {
        match self.pattern {
            None => self.values,
            Some(pattern) => {
                &self.values
                    [pattern.row_starts[0]..pattern.row_starts[pattern.row_starts.len() - 1]]
            }
        }
    }

    #[inline(always)]
    pub(crate) fn row(&self, i: usize) -> RowView<'a> {
        let Some(SparsityPattern { row_starts, indices }) = self.pattern else {
            return RowView { values: self.dense_row(i), indices: None };
        };
        let range = row_starts[i]..row_starts[i + 1];
        RowView { values: &self.values[range.clone()], indices: Some(&indices[range]) }
    }

    #[inline(always)]
    pub(crate) fn iter(&self) -> impl Iterator<Item = RowView<'a>> + use<'a> {
        let x = *self;
        (0..x.rows()).map(move |i| x.row(i))
    }

    #[inline(always)]
    pub(crate) fn dense_row(&self, i: usize) -> &'a [f64] {
        debug_assert!(!self.is_sparse());
        &self.values[i * self.column_count..][..self.column_count]
    }

    #[inline(always)]
    pub(crate) fn dense_rows(&self) -> std::slice::ChunksExact<'a, f64> {
        debug_assert!(!self.is_sparse());
        self.values.chunks_exact(self.column_count)
    }

    /// Returns a closure that prefetches the next `values_per_call` values, starting 8 rows or 8
    /// KiB after dense row `first_row`, whichever is more. Interleaved reads of several rows defeat
    /// the hardware prefetcher, and issuing all requests at once would stall the processor.
    #[inline(always)]
    pub(crate) fn prefetcher(self, first_row: usize, values_per_call: usize) -> impl FnMut() {
        let mut offset = first_row * self.column_count + (8 * self.column_count).max(1024);
        move || {
            prefetch(self.values, offset, values_per_call);
            offset += values_per_call;
        }
    }

    pub(crate) fn slice_rows(&self, rows: Range<usize>) -> Self {
        let Self { values, column_count, pattern } = *self;
        match pattern {
            None => Self::new_unchecked(
                &values[rows.start * column_count..rows.end * column_count],
                column_count,
            ),
            Some(pattern) => Self::sparse_unchecked(
                &pattern.row_starts[rows.start..=rows.end],
                pattern.indices,
                values,
                column_count,
            ),
        }
    }

    /// The faer view of a dense matrix.
    pub(crate) fn view(&self) -> faer::MatRef<'a, f64> {
        debug_assert!(!self.is_sparse());
        faer::MatRef::from_row_major_slice(self.values, self.rows(), self.column_count)
    }

    /// The one-based row and column of the stored value at `offset`.
    fn locate_value(&self, offset: usize) -> (usize, usize) {
        let Some(SparsityPattern { row_starts, indices }) = self.pattern else {
            return (offset / self.column_count + 1, offset % self.column_count + 1);
        };
        let offset = offset + row_starts[0];
        (row_starts.partition_point(|&start| start <= offset), indices[offset] as usize + 1)
    }

    /// Returns an error for the first value that is not finite or exceeds [`MAX_ABS_VALUE`].
    pub(crate) fn require_in_range(&self) -> Result<(), Error> {
        let values = self.values();
        if dot(values, values) <= MAX_ABS_VALUE * MAX_ABS_VALUE {
            return Ok(());
        }
        self.require_finite()?;
        values.iter().position(|value| value.abs() > MAX_ABS_VALUE).map_or(Ok(()), |offset| {
            let column = self.locate_value(offset).1;
            Err(Error::Magnitude { column, violation: "contains a value beyond ±1e100" })
        })
    }

    /// Returns an error for the first NaN or infinity.
    pub(crate) fn require_finite(&self) -> Result<(), Error> {
        find_non_finite(self.values()).map_or(Ok(()), |offset| {
            let (row, column) = self.locate_value(offset);
            Err(Error::NotFinite { row, column, value: self.values()[offset] })
        })
    }
}

/// The stored values of a row, with their column indices if it is sparse.
#[derive(Clone, Copy)]
pub(crate) struct RowView<'a> {
    pub values: &'a [f64],
    pub indices: Option<&'a [u32]>,
}

impl RowView<'_> {
    /// Calls `visit(column, value)` for each stored value.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize, f64)) {
        match self.indices {
            None => self.values.iter().enumerate().for_each(|(j, &x)| visit(j, x)),
            Some(indices) => {
                indices.iter().zip(self.values).for_each(|(&j, &x)| visit(j as usize, x))
            }
        }
    }

    /// The first `count` stored values.
    #[inline(always)]
    pub fn prefix(self, count: usize) -> Self {
        Self {
            values: &self.values[..count],
            indices: self.indices.map(|indices| &indices[..count]),
        }
    }

    #[inline(always)]
    pub fn get(self, j: usize) -> f64 {
        match self.indices {
            None => self.values[j],
            Some(indices) => indices.binary_search(&(j as u32)).map_or(0.0, |k| self.values[k]),
        }
    }

    #[inline(always)]
    pub fn dot(self, vector: &[f64]) -> f64 {
        match self.indices {
            None => dot(self.values, &vector[..self.values.len()]),
            Some(indices) => {
                indices.iter().zip(self.values).map(|(&j, x)| x * vector[j as usize]).sum()
            }
        }
    }

    /// sum += factor·row
    #[inline(always)]
    pub fn add_to(self, factor: f64, sum: &mut [f64]) {
        match self.indices {
            None => axpy(factor, self.values, &mut sum[..self.values.len()]),
            Some(_) => self.for_each(|j, x| sum[j] += factor * x),
        }
    }
}
