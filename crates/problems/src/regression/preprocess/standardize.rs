//! The standardised coordinates in which every fit is computed.

use crate::design::Scaling;
use crate::linalg::simd::{clamp, dot, sum_over};
use crate::regression::data::Data;
use crate::regression::weights::Weights;
use crate::stats::moments::Moments;
use crate::stats::quantile::median;

/// The scale of the response is estimated from about this number of rows. It only conditions the
/// problem, so a sampling error of a few percent is harmless.
const SCALE_SAMPLE_SIZE: usize = 4096;
/// If fewer sampled responses than this differ from the centre, all rows are used.
const MIN_SCALE_SAMPLE_SIZE: usize = 64;
/// Standardised responses are clamped to this magnitude, so that their squares are finite. The fit
/// depends only on the sign of such a residual.
const MAX_ABS_RESPONSE: f64 = 1e100;
/// An intercept below this fraction of the summed magnitudes of its terms is roundoff: 8 ε.
const INTERCEPT_RELATIVE_TOLERANCE: f64 = 8.0 * f64::EPSILON;

/// With an intercept, columns get variance 1 and the response is centred at its median. Without one,
/// columns get mean square 1. The scale of the response is its median nonzero absolute deviation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Standardization {
    pub scaling: Scaling,
    pub y_center: f64,
    pub y_scale: f64,
}

impl Standardization {
    pub fn new(moments: &Moments, data: Data<'_>, weights: &Weights, has_intercept: bool) -> Self {
        let y_center = if has_intercept { weights.quantile(0.5, data.y, |y| y) } else { 0.0 };
        let sample_deviations = |stride: usize| -> Vec<f64> {
            (0..data.len())
                .step_by(stride)
                .filter(|&i| weights.normalized[i] > 0.0)
                .map(|i| (data.y[i] - y_center).abs())
                .filter(|&deviation| deviation > 0.0)
                .collect()
        };
        let mut deviations = sample_deviations((data.len() / SCALE_SAMPLE_SIZE) | 1);
        if deviations.len() < MIN_SCALE_SAMPLE_SIZE {
            deviations = sample_deviations(1);
        }
        let y_scale = if deviations.is_empty() { y_center.abs() } else { median(&mut deviations) };
        Self {
            scaling: compute_scaling(moments, has_intercept, data.x.is_sparse()),
            y_center,
            y_scale: if y_scale.is_normal() { y_scale } else { 1.0 },
        }
    }

    #[inline(always)]
    pub fn standardize_response(&self, y: f64) -> f64 {
        clamp((y - self.y_center) / self.y_scale, -MAX_ABS_RESPONSE, MAX_ABS_RESPONSE)
    }

    /// Converts `beta` to the intercept and the coefficients in the units of the data.
    pub fn unstandardize_coefficients(&self, beta: &[f64]) -> (f64, Vec<f64>) {
        let centers = &self.scaling.center;
        // Adding zero turns −0 into 0.
        let coefficients = Vec::from_iter(
            beta.iter()
                .zip(&self.scaling.factor)
                .map(|(beta, factor)| beta * self.y_scale * factor + 0.0),
        );
        let centered_intercept =
            self.scaling.intercept.unwrap_or(0.0) * beta[coefficients.len()] * self.y_scale;
        let intercept = self.y_center + (centered_intercept - dot(&coefficients, centers));
        let term_magnitudes = self.y_center.abs()
            + centered_intercept.abs()
            + sum_over([&coefficients, centers], |[beta, center]| (beta * center).abs());
        let roundoff = INTERCEPT_RELATIVE_TOLERANCE * term_magnitudes;
        let is_roundoff = intercept.abs() <= roundoff && roundoff.is_finite();
        (if is_roundoff { 0.0 } else { intercept }, coefficients)
    }

    /// Converts an intercept and coefficients in the units of the data to the standardised β.
    pub fn standardize_coefficients(&self, intercept: f64, coefficients: &[f64]) -> Vec<f64> {
        let centered_intercept =
            (intercept + dot(coefficients, &self.scaling.center) - self.y_center) / self.y_scale;
        coefficients
            .iter()
            .zip(&self.scaling.factor)
            .map(|(beta, &factor)| if factor > 0.0 { beta / factor / self.y_scale } else { 0.0 })
            .chain([self.scaling.intercept.unwrap_or(0.0) * centered_intercept])
            .collect()
    }
}

/// The scaling that standardises columns with these `moments`. If `is_sparse`, columns that are mostly
/// zero are not centred, which preserves sparsity. The intercept absorbs their means, so the fit is
/// the same.
pub(crate) fn compute_scaling(moments: &Moments, has_intercept: bool, is_sparse: bool) -> Scaling {
    let standardize_column = |(&mean, variance): (&f64, &f64)| {
        let scale = if has_intercept { variance.sqrt() } else { variance.sqrt().hypot(mean) };
        // A column that varies only by roundoff gets the factor 0, which fixes its coefficient at 0.
        let is_varying = scale > f64::EPSILON * mean.abs() && scale.is_normal();
        let is_centered = has_intercept && !(is_sparse && mean.abs() < scale);
        (if is_centered { mean } else { 0.0 }, if is_varying { 1.0 / scale } else { 0.0 })
    };
    let (center, factor) =
        moments.mean.iter().zip(&moments.variance).map(standardize_column).unzip();
    Scaling { center, factor, intercept: Some(f64::from(has_intercept)) }
}
