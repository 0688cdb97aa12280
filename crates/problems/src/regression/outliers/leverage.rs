//! Bad leverage points: rows with outlying features that distort the fit to the other rows.
//!
//! Such rows attract the fit, so their residuals under it are small. They are therefore evaluated
//! under a fit to the other rows.

use super::z_scores::{OUTLYING_Z_SCORE, RobustScaler};
use crate::Error;
use crate::regression::data::{Data, OwnedData};
use crate::regression::estimator::Estimator;
use crate::regression::loss::CheckLoss;
use crate::regression::model::RegressionModel;
use crate::regression::penalty::Penalty;
use crate::regression::settings::Regression;
use crate::regression::weights::Weights;
use crate::stats::moments::Moments;
use crate::stats::subsample::sample_one_in;

// The thresholds below are empirical, except where a formula is given.

/// At most this fraction of the weight is outlying: the rows with the largest z-scores.
const MAX_OUTLIER_FRACTION: f64 = 0.3;
/// A leverage point is an inlier if |residual| ≤ this constant × σ × √(1 + leverage).
const MAX_INLIER_Z_SCORE: f64 = 4.0;
/// The cap on that leverage. Without it, extreme rows would pass by chance and dominate the fit.
const MAX_LEVERAGE: f64 = 1.0;
/// A leverage point is also an inlier if |residual| is below this fraction of the contribution of its
/// outlying cells to the prediction. An erroneous cell is unrelated to y, whereas in skewed data a
/// large value comes with a large effect and large noise.
const MAX_INLIER_RELATIVE_RESIDUAL: f64 = 0.5;
/// A row remains a candidate if the contributions of its outlying cells cancel by more than this
/// ratio, since its residual may then be small by chance.
const MAX_CANCELLATION_RATIO: f64 = 10.0;
/// The number of pilot fits. The second includes the readmitted rows, which may show effects that
/// the first missed.
const PILOT_FIT_COUNT: usize = 2;
/// A pilot fit on a large table subsamples at least this number of rows, to bound its cost.
const MIN_PILOT_ROWS: usize = 1 << 16;
/// It also subsamples at least this number of rows per column.
const PILOT_ROWS_PER_COLUMN: usize = 1024;
/// σ divided by the residual scale 1/(2f) for Gaussian noise: √(2/π).
const STD_DEV_PER_RESIDUAL_SCALE: f64 = 0.8;
/// The χ² value above which an increase in the inliers' loss is significant: 3 standard deviations.
const CRITICAL_CHI_SQUARE: f64 = 9.0;
/// The increase is material if it exceeds this number of mean residuals per candidate.
const MEAN_RESIDUALS_PER_CANDIDATE: f64 = 3.0;
/// An increase by this fraction of the loss is material for any number of candidates.
const LARGE_RELATIVE_INCREASE: f64 = 0.25;
/// A fit can distribute a row's error over all its outlying cells, which reduces the increase. So the
/// threshold is divided by (outlying cells per row / this constant)², if that exceeds 1.
const TYPICAL_OUTLYING_CELL_COUNT: f64 = 3.0;
/// A dense table is first tested for heavy tails on this number of rows, which is cheap.
const TAIL_SAMPLE_SIZE: usize = 1024;
/// A column variance above this multiple of the variance in that sample is not due to chance.
const MAX_VARIANCE_RATIO: f64 = 1.25;

#[derive(Clone, Default)]
pub(super) struct LeverageCandidates {
    /// In ascending order.
    pub row_indices: Vec<usize>,
    /// The relative increase in the inliers' loss above which the candidates are influential.
    pub min_relative_increase: f64,
}

/// Finds the outlying rows that are inconsistent with a median fit to the other rows. Returns `None`
/// if no column is heavy-tailed. `moments` describe the full table, of which `data` may be a sample.
pub(super) fn find_candidates(
    settings: &Regression,
    data: Data<'_>,
    moments: &Moments,
) -> Result<Option<LeverageCandidates>, Error> {
    let stride = (data.len() / TAIL_SAMPLE_SIZE) | 1;
    if stride > 1 && !data.x.is_sparse() {
        // Counts are treated as frequencies, so that a subsample of a sample still tests rare columns.
        let subsample = OwnedData {
            is_sample: false,
            ..OwnedData::select_rows(data, &sample_one_in(stride, data.len()))
        };
        if let Ok(weights) = Weights::from_data(subsample.as_data())
            && !sample_misses_outliers(moments, subsample.as_data())?
            && !RobustScaler::new(subsample.x.matrix(), &weights).has_heavy_tail
        {
            return Ok(None);
        }
    }
    let weights = Weights::from_data(data)?;
    let scaler = RobustScaler::new(data.x, &weights);
    if !scaler.has_heavy_tail {
        return Ok(None);
    }
    let z_scores = scaler.max_z_scores(data.x);
    let threshold =
        weights.quantile(1.0 - MAX_OUTLIER_FRACTION, &z_scores, |z| z).max(OUTLYING_Z_SCORE);
    let mut candidates = Vec::from_iter(
        (0..data.len()).filter(|&i| z_scores[i] > threshold && data.combined_weight(i) > 0.0),
    );

    // Cross-validating the lasso takes many fits, and its shrinkage would inflate the residuals of
    // outlying rows.
    let is_cross_validated = settings.penalty == Penalty::L1 && settings.lambda.is_none();
    let settings = Regression {
        penalty: if is_cross_validated { Penalty::CappedL1 } else { settings.penalty },
        ..settings.clone()
    };
    // A subsample would miss the rare columns of sparse data, and the heavy rows of weighted data.
    let can_subsample = !data.x.is_sparse() && data.weights.or(data.counts).is_none();
    let pilot_row_count = MIN_PILOT_ROWS.max(PILOT_ROWS_PER_COLUMN * data.x.columns());
    let stride = if can_subsample { (data.len() / pilot_row_count).max(1) } else { 1 };
    let mut weighted_cell_count = 0.0;
    let mut previous_model = None;
    for _ in 0..PILOT_FIT_COUNT {
        let candidate_count = candidates.len();
        if candidate_count == 0 {
            break;
        }
        let mut pilot_rows = sample_one_in(stride, data.len());
        pilot_rows.retain(|i| candidates.binary_search(i).is_err());
        let pilot_data = OwnedData::select_rows(data, &pilot_rows);
        let mut estimator = Estimator::new(&settings, pilot_data.as_data())?;
        if let Some(model) = &previous_model {
            estimator.set_warm_start(model);
        }
        let fit = estimator.fit_quantile(0.5)?;
        let model = estimator.build_model(&fit)?;
        let std_dev = STD_DEV_PER_RESIDUAL_SCALE * estimator.estimate_residual_scale(&fit);
        weighted_cell_count = 0.0;
        candidates.retain(|&i| {
            let row = data.x.row(i);
            let leverage = z_scores[i].powi(2) / weights.effective_sample_size;
            let cells = scaler.summarize_outlying_cells(row, &model.coefficients);
            let tolerance =
                MAX_INLIER_Z_SCORE * std_dev * (1.0 + leverage.min(MAX_LEVERAGE)).sqrt();
            let net_effect = cells.effect_sum.abs();
            let residual = data.y[i] - model.predict_row(row);
            let is_inconsistent = residual.abs()
                > tolerance.max(MAX_INLIER_RELATIVE_RESIDUAL * net_effect)
                || cells.absolute_effect_sum > MAX_CANCELLATION_RATIO * (net_effect + tolerance);
            weighted_cell_count +=
                f64::from(is_inconsistent) * data.combined_weight(i) * cells.count as f64;
            is_inconsistent
        });
        if candidates.len() == candidate_count {
            break;
        }
        previous_model = Some(model);
    }
    let candidate_weight: f64 = candidates.iter().map(|&i| data.combined_weight(i)).sum();
    let weight_ratio = candidate_weight / (data.total_weight() - candidate_weight);
    let cells_per_row = weighted_cell_count / candidate_weight;
    let divisor = (cells_per_row / TYPICAL_OUTLYING_CELL_COUNT).max(1.0).powi(2);
    let min_relative_increase =
        (MEAN_RESIDUALS_PER_CANDIDATE * weight_ratio).min(LARGE_RELATIVE_INCREASE) / divisor;
    Ok(Some(LeverageCandidates { row_indices: candidates, min_relative_increase }))
}

/// Whether the table with these `moments` has outlying cells that are absent from `sample`.
pub(super) fn sample_misses_outliers(moments: &Moments, sample: Data<'_>) -> Result<bool, Error> {
    let sample_variances =
        Moments::compute(sample.x, &Weights::from_data(sample)?.normalized).variance;
    let mut variances = moments.variance.iter().zip(sample_variances);
    Ok(variances.any(|(&full, sampled)| full > MAX_VARIANCE_RATIO * sampled))
}

/// Compares the fits with and without the candidates by their loss on the inliers.
pub(super) struct InfluenceTest<'a> {
    pub inliers: Data<'a>,
    /// See [`LeverageCandidates::min_relative_increase`].
    pub min_relative_increase: f64,
    pub inlier_model: &'a RegressionModel,
    /// 1/(2f) under `inlier_model`.
    pub residual_scale: f64,
    /// The χ² value by which `inlier_model` may be better for reasons other than the candidates.
    pub chi_square_allowance: f64,
}

impl InfluenceTest<'_> {
    /// Whether `full_model`, the fit to all rows, has a significantly and materially higher loss.
    pub fn rejects(&self, full_model: &RegressionModel) -> Result<bool, Error> {
        let Self { inliers, inlier_model, .. } = *self;
        let weights = Weights::from_data(inliers)?;
        let loss = CheckLoss::new(inlier_model.quantile);
        let full_residuals = full_model.compute_residuals(inliers.x, inliers.y);
        let residuals = inlier_model.compute_residuals(inliers.x, inliers.y);
        let increase = loss.weighted_decrease(&weights.normalized, &full_residuals, &residuals);
        let score_variance = loss.derivative_variance() / weights.effective_sample_size;
        let chi_square = 2.0 * increase / (self.residual_scale * score_variance);
        // Winsorise the baseline loss, so that outliers in y do not mask the increase.
        let limit = MAX_INLIER_Z_SCORE * weights.quantile(0.9, &residuals, f64::abs);
        let baseline_loss: f64 = residuals
            .iter()
            .zip(&weights.normalized)
            .map(|(residual, weight)| weight * loss.value(residual.clamp(-limit, limit)))
            .sum();
        Ok(chi_square > CRITICAL_CHI_SQUARE + self.chi_square_allowance
            && increase > baseline_loss * self.min_relative_increase)
    }
}
