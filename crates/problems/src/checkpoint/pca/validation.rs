//! Checks on the fields of a deserialized record. Each error names the field and the invalid value.

use std::ops::RangeInclusive;

use crate::Error;
use crate::design::MAX_ABS_VALUE;
use crate::error::ensure_record;
use crate::linalg::simd::dot;
use crate::pca::subspace::scalar::NEGLIGIBLE_MAGNITUDE;

/// An upper bound on any sum of squares of values within ±10¹⁰⁰, with room for sums of such sums.
const MAX_SUM: f64 = 1e250;
/// The tolerance on the squared norm of a saved unit vector. It admits single-precision rounding.
const UNIT_NORM_TOLERANCE: f64 = 1e-6;

pub(super) const CENTER_RANGE: RangeInclusive<f64> = -2.0 * MAX_ABS_VALUE..=2.0 * MAX_ABS_VALUE;
pub(super) const COVARIANCE_RANGE: RangeInclusive<f64> = -MAX_SUM..=MAX_SUM;
pub(super) const NONNEGATIVE_RANGE: RangeInclusive<f64> = 0.0..=MAX_SUM;
pub(super) const SCALE_RANGE: RangeInclusive<f64> = NEGLIGIBLE_MAGNITUDE..=MAX_SUM;
pub(super) const FRACTION_RANGE: RangeInclusive<f64> = 0.0..=1.0;

pub(super) fn check_length(field: &str, actual: usize, expected: usize) -> Result<(), Error> {
    ensure_record!(actual == expected, "PCA {field} has length {actual}, expected {expected}");
    Ok(())
}

pub(super) fn check_value(
    field: &str,
    value: f64,
    range: RangeInclusive<f64>,
) -> Result<(), Error> {
    let min = range.start();
    let max = range.end();
    ensure_record!(range.contains(&value), "PCA {field} {value:?} must be in [{min:?}, {max:?}]");
    Ok(())
}

pub(super) fn check_vector(
    field: &str,
    values: &[f64],
    expected_length: usize,
    range: RangeInclusive<f64>,
) -> Result<(), Error> {
    check_length(field, values.len(), expected_length)?;
    match values.iter().position(|value| !range.contains(value)) {
        Some(index) => check_value(&format!("{field}[{index}] ="), values[index], range),
        None => Ok(()),
    }
}

/// Checks that `values` is `vector_count` unit vectors of length `dimension`, which must be positive.
pub(super) fn check_unit_vectors(
    field: &str,
    values: &[f64],
    vector_count: usize,
    dimension: usize,
) -> Result<(), Error> {
    check_length(field, values.len(), vector_count.saturating_mul(dimension))?;
    for (index, vector) in values.chunks_exact(dimension).enumerate() {
        let squared_norm = dot(vector, vector);
        ensure_record!(
            (squared_norm - 1.0).abs() < UNIT_NORM_TOLERANCE,
            "vector {index} of PCA {field} has squared norm {squared_norm:?}, expected 1"
        );
    }
    Ok(())
}
