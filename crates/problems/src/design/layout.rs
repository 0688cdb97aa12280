//! The choice between the dense and the sparse layout.

use super::buffer::MatrixBuf;
use super::matrix::Matrix;
use crate::linalg::simd::sum_over;

/// The cost of reading one sparse entry, in dense values. Empirical.
const SPARSE_ENTRY_COST: usize = 8;
/// The overhead of one sparse row, in sparse entries. Empirical.
const SPARSE_ROW_COST: usize = 3;
/// The rows sampled to rule out the sparse layout without counting all nonzeros of a dense matrix.
const DENSITY_SAMPLE_SIZE: usize = 16;

/// A [`Matrix`] that is either borrowed or owned, like [`std::borrow::Cow`].
pub(crate) enum MatrixCow<'a> {
    Borrowed(Matrix<'a>),
    Owned(MatrixBuf),
}

impl<'a> MatrixCow<'a> {
    /// `x` in the layout that is faster for its density. Dense and sparse copies of a matrix thus
    /// take the same code path, and give bit-identical results.
    pub fn in_best_layout(x: Matrix<'a>) -> Self {
        Self::Borrowed(x).into_best_layout()
    }

    /// See [`in_best_layout`](Self::in_best_layout).
    pub fn into_best_layout(self) -> Self {
        let x = self.matrix();
        let count_nonzeros = |values| sum_over([values], |[x]| f64::from(x != 0.0)) as usize;
        let sample = (0..x.rows()).step_by(x.rows() / DENSITY_SAMPLE_SIZE + 1);
        let sample_nonzeros = sample.clone().map(|i| count_nonzeros(x.row(i).values)).sum();
        // Doubling the column count allows for sampling error.
        let may_be_sparse =
            x.is_sparse() || is_sparse_faster(sample.len(), 2 * x.columns(), sample_nonzeros);
        let use_sparse =
            may_be_sparse && is_sparse_faster(x.rows(), x.columns(), count_nonzeros(x.values()));
        match use_sparse == x.is_sparse() {
            true => self,
            false => Self::Owned(MatrixBuf::from_matrix_in_layout(x, use_sparse)),
        }
    }

    #[inline(always)]
    pub fn matrix(&self) -> Matrix<'_> {
        match self {
            Self::Borrowed(x) => *x,
            Self::Owned(buffer) => buffer.matrix(),
        }
    }
}

impl MatrixBuf {
    /// Appends columns of zeros up to `column_count`. A dense buffer becomes sparse if that is
    /// faster.
    pub(crate) fn pad_columns(&mut self, column_count: usize) {
        if self.is_sparse() {
            self.column_count = column_count;
            return;
        }
        let use_sparse = is_sparse_faster(self.row_count, column_count, self.values.len());
        let mut padded = Self::new(column_count, use_sparse);
        self.matrix().iter().for_each(|row| padded.push(row));
        *self = padded;
    }
}

fn is_sparse_faster(row_count: usize, column_count: usize, nonzero_count: usize) -> bool {
    SPARSE_ENTRY_COST * (nonzero_count + SPARSE_ROW_COST * row_count)
        < row_count.saturating_mul(column_count)
}
