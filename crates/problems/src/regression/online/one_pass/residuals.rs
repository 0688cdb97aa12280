//! Residuals in the units of the data.

use crate::design::Design;
use crate::linalg::simd::{assign, clamp};
use crate::regression::Data;

/// The bound on |residual| and on a squared leverage, which keeps their squares and sums finite.
pub(super) const MAX_MAGNITUDE: f64 = 1e150;

/// y − intercept − X·coefficients, clamped to ±[`MAX_MAGNITUDE`].
pub(super) fn compute_residuals(data: Data<'_>, intercept: f64, coefficients: &[f64]) -> Vec<f64> {
    let mut fitted = vec![0.0; data.len()];
    Design::unscaled(data.x).multiply(coefficients, &mut fitted);
    let y = data.y;
    let mut residuals = vec![0.0; data.len()];
    assign!(residuals, |y, fitted| clamp(y - intercept - fitted, -MAX_MAGNITUDE, MAX_MAGNITUDE));
    residuals
}
