//! Scalar functions that are safe at zero and near underflow.

/// Scales and weights up to this value count as zero. It is below the minimum supported standard
/// deviation, 10⁻¹⁰⁰, and its square does not underflow.
pub(crate) const NEGLIGIBLE_MAGNITUDE: f64 = 1e-120;
/// The reciprocal of a value above this bound is finite, with a margin of 10⁸.
const MIN_INVERTIBLE: f64 = 1e-300;

/// 1/x, or 0 if x is negative or its reciprocal could overflow.
pub(crate) fn reciprocal_or_zero(x: f64) -> f64 {
    if x > MIN_INVERTIBLE { x.recip() } else { 0.0 }
}

/// [`reciprocal_or_zero`] of each value.
pub(crate) fn invert_each(values: &[f64]) -> Vec<f64> {
    values.iter().copied().map(reciprocal_or_zero).collect()
}

/// `std_dev`, or 0 if it is within the roundoff error of values near `center`.
pub(crate) fn flush_roundoff(std_dev: f64, center: f64) -> f64 {
    let roundoff = (2.0 * f64::EPSILON * center.abs()).max(NEGLIGIBLE_MAGNITUDE);
    if std_dev > roundoff { std_dev } else { 0.0 }
}

/// The divisor of a column with this `std_dev`: 1 for a constant column.
pub(crate) fn to_column_scale(std_dev: f64) -> f64 {
    if std_dev > 0.0 { std_dev } else { 1.0 }
}

/// The subgradient of |x| that is 0 at 0.
#[inline(always)]
pub(crate) fn sign(x: f64) -> f64 {
    if x == 0.0 { 0.0 } else { 1f64.copysign(x) }
}
