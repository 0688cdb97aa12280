//! Locating missing values, which are NaN.

use crate::design::{MAX_ABS_VALUE, MatrixBuf};
use crate::linalg::simd::max_over;
use crate::pca::settings::Pca;
use crate::{Error, Matrix};

/// What NaN means in the input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NanPolicy {
    Reject,
    TreatAsMissing,
}

impl NanPolicy {
    /// The policy for a value of [`Pca::missing`].
    pub fn new(allows_missing: bool) -> Self {
        if allows_missing { Self::TreatAsMissing } else { Self::Reject }
    }

    pub fn from_settings(settings: &Pca) -> Self {
        Self::new(settings.missing)
    }

    /// Rejects values that are out of range. Returns whether `x` has missing values.
    pub fn validate_values(self, x: Matrix<'_>) -> Result<bool, Error> {
        match (x.require_in_range(), self) {
            (Ok(()), _) => Ok(false),
            (Err(error), Self::Reject) => Err(error),
            (Err(_), Self::TreatAsMissing) => {
                let is_in_range = max_over([x.values()], |[value]| value.abs()) <= MAX_ABS_VALUE;
                if !is_in_range {
                    // Without the NaNs, the error names the first value that is out of range.
                    fill_missing(x, &vec![0.0; x.columns()]).as_validated_matrix()?;
                }
                Ok(true)
            }
        }
    }
}

/// The fraction of each column's values that is missing.
pub(crate) fn compute_missing_fractions(x: Matrix<'_>) -> Vec<f64> {
    let mut counts = vec![0.0; x.columns()];
    x.iter().for_each(|row| row.for_each(|j, value| counts[j] += f64::from(value.is_nan())));
    counts.into_iter().map(|count| count / x.rows().max(1) as f64).collect()
}

/// A copy of `x` in which each missing value of column j is `fill_values[j]`.
pub(super) fn fill_missing(x: Matrix<'_>, fill_values: &[f64]) -> MatrixBuf {
    let mut copy = MatrixBuf::from_matrix(x);
    let values = copy.values_mut();
    for_each_missing(x, |_, j, offset| values[offset] = fill_values[j]);
    copy
}

/// Calls `visit(row, column, offset)` for each missing value, where `offset` indexes the stored values.
pub(super) fn for_each_missing(x: Matrix<'_>, mut visit: impl FnMut(usize, usize, usize)) {
    let mut offset = 0;
    for (i, row) in x.iter().enumerate() {
        row.for_each(|j, value| {
            if value.is_nan() {
                visit(i, j, offset);
            }
            offset += 1;
        });
    }
}
