//! Upper bounds on the memory that a job allocates.
//!
//! Under `ulimit -v` a failed allocation aborts the interpreter, so each job is checked before it
//! starts. The libraries check the buffers that grow faster than the data, such as Gram matrices.

use problems::{Error, Matrix};

/// Copies of X that a fit can hold at once: standardised, screened and transposed.
const MATRIX_COPIES: usize = 4;
/// Vectors with one entry for each row or column: residuals, weights, duals, folds and indices.
const VECTOR_COUNT: usize = 48;
/// The values that do not depend on the data, such as packing buffers (16 MB).
const FIXED_VALUE_COUNT: usize = 1 << 21;
/// The most values of X, and the most rows, that a stream's sample holds.
const MAX_STREAM_VALUE_COUNT: usize = 18 << 20;
const MAX_STREAM_ROW_COUNT: usize = 1 << 18;

/// A number of `f64` values.
#[derive(Clone, Copy)]
pub struct Workspace(usize);

impl Workspace {
    /// For a fit to `x` in memory.
    pub fn for_fit(x: Matrix<'_>) -> Self {
        Self::for_shape(x.values().len(), x.rows(), x.columns())
    }

    /// For an update or a fit of a stream that has received `row_count` rows.
    pub fn for_stream(row_count: u64, column_count: usize) -> Self {
        let row_count = row_count.min(MAX_STREAM_ROW_COUNT as u64) as usize;
        let value_count = row_count.saturating_mul(column_count).min(MAX_STREAM_VALUE_COUNT);
        Self::for_shape(value_count, row_count, column_count)
    }

    /// For a result of this shape, and one temporary copy.
    pub fn for_output(row_count: usize, column_count: usize) -> Self {
        Self(row_count.saturating_mul(column_count).saturating_mul(2))
    }

    fn for_shape(value_count: usize, row_count: usize, column_count: usize) -> Self {
        let vector_values = row_count.saturating_add(column_count).saturating_mul(VECTOR_COUNT);
        Self(vector_values.saturating_add(MATRIX_COPIES * value_count))
    }

    pub fn require(self) -> Result<(), Error> {
        let bytes = self.0.saturating_add(FIXED_VALUE_COUNT).saturating_mul(size_of::<f64>());
        problems::require_address_space(bytes, "raise the ulimit, or pass fewer rows at a time")
    }
}
