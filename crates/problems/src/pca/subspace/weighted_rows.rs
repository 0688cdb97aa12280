//! The input of ordinary PCA: complete rows with weights.

use faer::{Col, Mat};

use crate::Matrix;
use crate::design::{MatrixBuf, MatrixCow};

/// Rows without missing values.
pub(crate) struct WeightedRows<'a> {
    pub x: MatrixCow<'a>,
    /// The multiplier of each centered row, which is the square root of its weight. `None` means 1.
    pub sqrt_weights: Option<Vec<f64>>,
    /// The number of input rows that these represent, before downweighting.
    pub represented_count: f64,
    pub extra_covariance: Option<ExtraCovariance>,
    /// Column scales that replace the standard deviations of the rows.
    pub fixed_scale: Option<Vec<f64>>,
}

impl<'a> WeightedRows<'a> {
    pub fn unweighted(x: MatrixCow<'a>) -> Self {
        Self {
            represented_count: x.matrix().rows() as f64,
            x,
            sqrt_weights: None,
            extra_covariance: None,
            fixed_scale: None,
        }
    }

    pub fn sqrt_weight(&self, row: usize) -> f64 {
        self.sqrt_weights.as_ref().map_or(1.0, |sqrt_weights| sqrt_weights[row])
    }

    /// Copies the rows, so that they outlive the matrix that they borrow.
    pub fn into_owned(self) -> WeightedRows<'static> {
        let Self { x, sqrt_weights, represented_count, extra_covariance, fixed_scale } = self;
        let x = MatrixCow::Owned(MatrixBuf::from_matrix(x.matrix()));
        WeightedRows { x, sqrt_weights, represented_count, extra_covariance, fixed_scale }
    }
}

/// A covariance, in data units, that is added to that of the rows. After imputation it is the mean
/// conditional covariance of the missing values.
#[derive(Clone)]
pub(crate) enum ExtraCovariance {
    /// The factor R of the covariance RRᵀ.
    Factor(Mat<f64>),
    /// The standard deviations of a diagonal covariance.
    Diagonal(Col<f64>),
}

impl ExtraCovariance {
    pub fn variances(&self) -> Vec<f64> {
        match self {
            Self::Factor(factor) => factor.row_iter().map(|row| row.squared_norm_l2()).collect(),
            Self::Diagonal(std_devs) => std_devs.iter().map(|std_dev| std_dev * std_dev).collect(),
        }
    }
}

/// The rows of `x` at the strictly ascending `indices`. It borrows `x` if they select every row.
pub(crate) fn select_rows<'a>(x: Matrix<'a>, indices: &[usize]) -> MatrixCow<'a> {
    if indices.len() == x.rows() {
        MatrixCow::Borrowed(x)
    } else {
        MatrixCow::Owned(MatrixBuf::select_rows(x, indices))
    }
}
