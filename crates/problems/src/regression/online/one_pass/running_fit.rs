//! The approximate fit against which arriving rows are scored.

use super::residuals::compute_residuals;
use crate::design::Design;
use crate::linalg::simd::{sum_over, vectorized};
use crate::regression::loss::CheckLoss;
use crate::regression::weights::Weights;
use crate::regression::{Data, RegressionModel};

/// The half-width of the band, in standard errors of a fitted value.
const BAND_STANDARD_ERRORS: f64 = 2.0;
/// The median |residual| is taken as at least this fraction of the loss, since it is zero when most
/// rows lie exactly on the fit.
const MIN_RELATIVE_MEDIAN_RESIDUAL: f64 = 1e-6;
/// A residual within this fraction of the band's half-width is a tie. Its sign is roundoff, and would
/// only add noise to the scores.
const TIE_RELATIVE_TOLERANCE: f64 = 1e-6;

/// The running fit at one quantile, and the scores that were computed from it and its predecessors.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RunningFit {
    pub intercept: f64,
    pub coefficients: Vec<f64>,
    /// A residual of about this size or less may have another sign at the final fit.
    pub band_half_width: f64,
    /// The sign of each sampled row's residual at its arrival, or 0 for a tie.
    pub arrival_signs: Vec<i8>,
    /// Σ weight·ρ_τ′(residual at arrival)·(1, x) over the dropped rows.
    pub dropped_score: Vec<f64>,
}

impl RunningFit {
    /// The zero model, with no rows scored.
    pub fn new(column_count: usize) -> Self {
        Self {
            intercept: 0.0,
            coefficients: vec![0.0; column_count],
            band_half_width: 0.0,
            arrival_signs: Vec::new(),
            dropped_score: vec![0.0; column_count + 1],
        }
    }

    pub fn pad_columns(&mut self, column_count: usize) {
        self.coefficients.resize(column_count, 0.0);
        self.dropped_score.resize(column_count + 1, 0.0);
    }

    /// The half-width of the band, raised from zero so that it can divide.
    pub fn positive_half_width(&self) -> f64 {
        self.band_half_width.max(f64::MIN_POSITIVE)
    }

    /// The sign of each of this fit's `residuals`, or 0 for a tie.
    pub fn compute_signs(&self, residuals: &[f64]) -> Vec<i8> {
        let tolerance = self.positive_half_width() * TIE_RELATIVE_TOLERANCE;
        residuals.iter().map(|&r| i8::from(r > tolerance) - i8::from(r < -tolerance)).collect()
    }
}

/// The half-width of the band around a `model` that was fitted to `data`. The standard error of a
/// fitted value is about 2·median|residual|·√(k/n), for k coefficients and n effective rows.
pub(super) fn estimate_band_half_width(model: &RegressionModel, data: Data<'_>) -> f64 {
    let Ok(weights) = Weights::from_data(data) else { return 0.0 };
    let residuals = compute_residuals(data, model.intercept, &model.coefficients);
    let median_residual =
        weights.quantile(0.5, &residuals, f64::abs).max(MIN_RELATIVE_MEDIAN_RESIDUAL * model.loss);
    let relative_error =
        ((model.nonzero_count() + 1) as f64 / weights.effective_sample_size).sqrt();
    BAND_STANDARD_ERRORS * 2.0 * median_residual * relative_error
}

/// Adds to `dropped_score` the scores of the rows of `data` that `keep_mask` does not retain.
pub(super) fn add_dropped_scores(
    dropped_score: &mut [f64],
    data: Data<'_>,
    signs: &[i8],
    keep_mask: &[bool],
    loss: CheckLoss,
) {
    let mut multipliers = data.combined_weights();
    let rows = multipliers.iter_mut().zip(signs.iter().zip(keep_mask));
    vectorized(
        #[inline(always)]
        || {
            rows.for_each(|(multiplier, (&sign, &is_retained))| {
                *multiplier *= f64::from(!is_retained) * loss.derivative(sign.into())
            })
        },
    );
    dropped_score[0] += sum_over([&multipliers], |[multiplier]| multiplier);
    Design::unscaled(data.x).add_transpose_product(&multipliers, &mut dropped_score[1..]);
}
