//! A score test for coefficient drift at the end of a one-pass stream.

use super::residuals::compute_residuals;
use crate::design::{Design, Gram, MatrixCow};
use crate::regression::data::OwnedData;
use crate::regression::loss::CheckLoss;
use crate::regression::preprocess::standardize::compute_scaling;
use crate::regression::weights::Weights;
use crate::regression::{Data, RegressionModel};
use crate::stats::moments::Moments;

/// The fraction of the stream, at its end, that is tested.
const RECENT_FRACTION: f64 = 0.2;
/// Drift needs a column whose correlation with ρ_τ′(residual) exceeds this, so that a negligible
/// change is not reported on a long stream. The value is empirical.
const MIN_CORRELATION: f64 = 0.15;
/// That correlation must also exceed this multiple of its standard error, which allows for testing
/// every column.
const MIN_Z_SCORE: f64 = 6.0;
/// A residual within this fraction of the null loss is a tie.
const TIE_RELATIVE_TOLERANCE: f64 = 1e-9;

/// Whether the signs of the most recent residuals are biased, or correlate with a column.
/// `stream_indices` has the ascending stream index of each row of `data`.
pub(super) fn detect_drift(
    model: &RegressionModel,
    data: Data<'_>,
    stream_indices: &[u64],
) -> bool {
    let first_index =
        stream_indices.last().map_or(0.0, |&last| (1.0 - RECENT_FRACTION) * last as f64);
    let first_row = stream_indices.partition_point(|&index| (index as f64) < first_index);
    let is_inlier = |&i: &usize| model.set_aside_rows.binary_search(&(i as u64)).is_err();
    let recent_rows =
        OwnedData::select_rows(data, &Vec::from_iter((first_row..data.len()).filter(is_inlier)));
    let recent_rows = recent_rows.as_data();
    let Ok(weights) = Weights::from_data(recent_rows) else { return false };
    let x = MatrixCow::in_best_layout(recent_rows.x);
    let scaling = compute_scaling(
        &Moments::compute(x.matrix(), &weights.normalized),
        true,
        x.matrix().is_sparse(),
    );
    let design = Design::scaled(x.matrix(), &scaling);

    let loss = CheckLoss::new(model.quantile);
    let derivative_std_dev = loss.derivative_variance().sqrt();
    let tie_tolerance = TIE_RELATIVE_TOLERANCE * model.null_loss;
    let residuals = compute_residuals(recent_rows, model.intercept, &model.coefficients);
    let weighted_residuals = || residuals.iter().zip(&weights.normalized);
    let multipliers = Vec::from_iter(weighted_residuals().map(|(&r, weight)| {
        weight * f64::from(r.abs() > tie_tolerance) * loss.derivative(r) / derivative_std_dev
    }));
    let mut correlations = vec![0.0; design.column_count()];
    design.add_transpose_product(&multipliers, &mut correlations);
    let squared_multipliers = Vec::from_iter(multipliers.iter().map(|value| value * value));
    let variances = Gram::diagonal(&design, None, &squared_multipliers).into_values();

    // A tie may have either sign, so the threshold allows for the largest effect of the ties.
    let tied_fraction: f64 =
        weighted_residuals().map(|(r, weight)| weight * f64::from(r.abs() <= tie_tolerance)).sum();
    let min_correlation = MIN_CORRELATION + 2.0 * tied_fraction / derivative_std_dev;
    correlations.iter().zip(variances).any(|(correlation, variance)| {
        correlation.abs() > min_correlation.max(MIN_Z_SCORE * variance.sqrt())
    })
}
