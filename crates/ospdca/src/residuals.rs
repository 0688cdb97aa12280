//! A regression's residuals on the diagnostic sample, and the bounds that define outliers.

use problems::Error;
use problems::regression::RegressionModel;
use problems::stats::quantile::{Tie, weighted_quantile};

use super::sample::DiagnosticSample;

/// A bound's distance from the median, as a multiple of the quartile's distance. For Gaussian noise
/// this is 5.2 × 0.6745σ = 3.5σ.
const QUARTILE_MULTIPLIER: f64 = 5.2;
/// With fewer residuals, under two lie beyond each quartile, so the quartiles are unreliable.
const MIN_RESIDUAL_COUNT: usize = 8;
/// A residual below this fraction of the target's scale is rounding error.
const RESIDUAL_RELATIVE_TOLERANCE: f64 = 1e-9;

/// A row is an outlier if its residual is outside `low..=high`.
#[derive(Clone, Copy)]
pub struct OutlierBounds {
    pub low: f64,
    pub high: f64,
}

/// The prediction and the residual of each row of `sample`.
pub fn compute_residuals(
    model: &RegressionModel,
    sample: &DiagnosticSample,
) -> Result<Vec<(f64, f64)>, Error> {
    let predictions = model.predict(sample.to_matrix(model.coefficients.len()).as_matrix()?)?;
    let pairs = predictions.into_iter().zip(sample.rows());
    Ok(pairs.map(|(prediction, row)| (prediction, row.target - prediction)).collect())
}

/// Removes from `sample` the leverage points that `model` excluded. A long stream cannot list them
/// all, so there the rows with both an outlying prediction and an outlying residual are removed too.
pub fn remove_excluded_rows(
    model: &RegressionModel,
    sample: &DiagnosticSample,
) -> Result<DiagnosticSample, Error> {
    let sample = sample.exclude_rows(&model.set_aside_rows);
    if model.set_aside <= model.set_aside_rows.len() as u64 {
        return Ok(sample);
    }
    let points = compute_residuals(model, &sample)?;
    let residual_bounds = OutlierBounds::from_sample(model, &sample)?;
    let mut predictions: Vec<_> = points.iter().map(|&(prediction, _)| (prediction, 1.0)).collect();
    let prediction_bounds = OutlierBounds::from_quartiles(compute_quartiles(&mut predictions));
    let keep_mask = points.iter().map(|&(prediction, residual)| {
        prediction_bounds.contains(prediction) || residual_bounds.contains(residual)
    });
    Ok(sample.select_rows(keep_mask))
}

/// The quartiles of `(value, weight)` pairs, or zeros if there are none.
fn compute_quartiles(pairs: &mut [(f64, f64)]) -> [f64; 3] {
    [0.25, 0.5, 0.75]
        .map(|probability| weighted_quantile(pairs, probability, Tie::Lower).unwrap_or(0.0))
}

impl OutlierBounds {
    pub fn from_sample(model: &RegressionModel, sample: &DiagnosticSample) -> Result<Self, Error> {
        let points = compute_residuals(model, sample)?;
        let weights = sample.rows().iter().map(|row| row.frequency_weight);
        let mut residuals: Vec<_> =
            points.into_iter().map(|(_, residual)| residual).zip(weights).collect();
        // The fit interpolates one row for each nonzero coefficient, which understates the noise.
        let nonzero_count = model.coefficients.iter().filter(|&&beta| beta != 0.0).count();
        let interpolated_count =
            (nonzero_count * residuals.len()) as f64 / model.rows.max(1) as f64;
        residuals.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
        residuals.truncate(residuals.len().saturating_sub(interpolated_count as usize));

        let quartiles @ [lower, _, upper] = compute_quartiles(&mut residuals);
        let bounds = Self::from_quartiles(quartiles);
        let is_valid = residuals.len() >= MIN_RESIDUAL_COUNT
            && (upper - lower) / 2.0 > RESIDUAL_RELATIVE_TOLERANCE * model.loss
            && (bounds.high - bounds.low).is_finite();
        Ok(if is_valid { bounds } else { Self::from_loss(model) })
    }

    /// The fallback where the quartiles are unknown or coincide, as when most residuals are tied.
    pub fn from_loss(model: &RegressionModel) -> Self {
        let scale = 4.0 * model.quantile * (1.0 - model.quantile);
        let high = (QUARTILE_MULTIPLIER * model.loss / scale).min(f64::MAX);
        Self { low: -high, high }
    }

    fn from_quartiles([lower, median, upper]: [f64; 3]) -> Self {
        let half_range = (upper - lower) / 2.0;
        Self {
            low: median - QUARTILE_MULTIPLIER * half_range.max(median - lower),
            high: median + QUARTILE_MULTIPLIER * half_range.max(upper - median),
        }
    }

    fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn is_outlier(self, target: f64, prediction: f64, model: &RegressionModel) -> bool {
        let residual = target - prediction;
        let target_scale = target.abs() + model.null_loss;
        !self.contains(residual) && residual.abs() > RESIDUAL_RELATIVE_TOLERANCE * target_scale
    }
}
