//! Running column statistics. A fit in memory is a stream of one batch.

use faer::{Col, ColRef, Mat, Scale};

use super::covariance::Covariance;
use super::scalar::{
    NEGLIGIBLE_MAGNITUDE, flush_roundoff, invert_each, reciprocal_or_zero, to_column_scale,
};
use super::weighted_rows::WeightedRows;
use crate::design::{CenteredMatrix, Design, Gram, MAX_ABS_VALUE, Scaling};
use crate::linalg::eigen::top_k_indices;
use crate::linalg::simd::max_abs;
use crate::pca::settings::Pca;
use crate::stats::moments::Moments;
use crate::{Error, Matrix};

/// Up to this column count, forming the covariance matrix costs no more than reading the rows, so the
/// pass that computes the mean forms it too.
pub(crate) const MAX_NARROW_COLUMN_COUNT: usize = 64;
/// The one-pass covariance matrix is discarded if centering cancels a diagonal entry to below this
/// fraction, which loses three digits.
const MIN_FRACTION_AFTER_CANCELLATION: f64 = 1e-3;
/// The square of the minimum supported standard deviation, 10⁻¹⁰⁰.
const MIN_VARIANCE: f64 = 1e-200;

/// Weighted sums over the rows so far, after exponential forgetting.
#[derive(Clone, Debug)]
pub(crate) struct RunningStats {
    pub total_weight: f64,
    /// The weight that robust downweighting removed.
    pub removed_weight: f64,
    pub center: Vec<f64>,
    pub scale: Vec<f64>,
    /// Each column's weighted sum of squares about the center.
    pub sums_of_squares: Vec<f64>,
    /// The same sums after row normalization, in data units. They equal `sums_of_squares` unless
    /// [`Pca::unit_rows`] is set.
    pub normalized_sums_of_squares: Vec<f64>,
}

impl RunningStats {
    pub fn new(column_count: usize) -> Self {
        Self {
            total_weight: 0.0,
            removed_weight: 0.0,
            center: vec![0.0; column_count],
            scale: vec![1.0; column_count],
            sums_of_squares: vec![0.0; column_count],
            normalized_sums_of_squares: vec![0.0; column_count],
        }
    }

    /// Returns the `previous` statistics updated with `rows`, and the contribution of `rows` to the
    /// updated covariance.
    pub fn accumulate<'a>(
        previous: Option<&Self>,
        settings: &Pca,
        rows: &'a WeightedRows<'_>,
    ) -> Result<(Self, Covariance<'a>), Error> {
        let x = rows.x.matrix();
        let mut weights = Vec::from_iter((0..x.rows()).map(|i| rows.sqrt_weight(i).powi(2)));
        let batch_weight: f64 = weights.iter().sum();
        let normalizer =
            if batch_weight > NEGLIGIBLE_MAGNITUDE { batch_weight.recip() } else { 0.0 };
        weights.iter_mut().for_each(|weight| *weight *= normalizer);
        let is_narrow =
            x.columns() <= MAX_NARROW_COLUMN_COUNT && !x.is_sparse() && !settings.unit_rows;
        let (moments, batch_covariance) =
            is_narrow.then(|| compute_one_pass_covariance(x, &weights)).flatten().unzip();
        let moments = moments.unwrap_or_else(|| Moments::compute(x, &weights));
        let mean_squares = Vec::from_iter(
            moments.mean.iter().zip(&moments.variance).map(|(mean, var)| mean * mean + var),
        );
        if !mean_squares
            .iter()
            .all(|square| square * x.rows() as f64 <= MAX_ABS_VALUE * MAX_ABS_VALUE)
        {
            x.require_in_range()?;
        }
        let mut stats = match previous {
            Some(previous) => previous.decayed_by(settings.decay_factor(rows.represented_count)),
            // Only the first batch is checked: later, tiny sums also result from forgetting.
            None => {
                check_underflow(settings, x, &weights, &mean_squares)?;
                Self::new(x.columns())
            }
        };

        stats.removed_weight += (rows.represented_count - batch_weight).max(0.0);
        stats.merge_moments(settings, batch_weight, &moments);
        let extra_variances = rows.extra_covariance.as_ref().map(|extra| extra.variances());
        for (sum, variance) in
            stats.sums_of_squares.iter_mut().zip(extra_variances.iter().flatten())
        {
            *sum += batch_weight * variance;
        }
        if let Some(scale) = &rows.fixed_scale {
            stats.scale.clone_from(scale);
        } else if settings.scale {
            stats.scale = stats.std_devs().into_iter().map(to_column_scale).collect();
        }

        let inverse_scale = invert_each(&stats.scale);
        let mut z = CenteredMatrix::new(x, &stats.center, &inverse_scale);
        let mut extra_weight = batch_weight;
        if settings.unit_rows {
            extra_weight *=
                stats.total_weight * reciprocal_or_zero(stats.sum_scaled(&stats.sums_of_squares));
            let to_multiplier = |(i, norm)| rows.sqrt_weight(i) * reciprocal_or_zero(norm);
            z.row_factors =
                Some(z.row_norms().into_iter().enumerate().map(to_multiplier).collect());
            for (j, sum) in z.squared_column_norms().into_iter().enumerate() {
                let extra_sum =
                    extra_variances.as_ref().map_or(0.0, |variances| extra_weight * variances[j]);
                stats.normalized_sums_of_squares[j] += sum * stats.scale[j].powi(2) + extra_sum;
            }
        } else {
            z.row_factors.clone_from(&rows.sqrt_weights);
            stats.normalized_sums_of_squares.clone_from(&stats.sums_of_squares);
        }

        let scatter = batch_covariance.map(|covariance| {
            let shift = Col::from_fn(x.columns(), |j| moments.mean[j] - stats.center[j]);
            let scaling = ColRef::from_slice(&inverse_scale).as_diagonal();
            scaling * (covariance + &shift * shift.transpose()) * scaling * Scale(batch_weight)
        });
        let mut covariance = Covariance::new(z, stats.total_sum_of_squares(), scatter);
        if let Some(extra) = &rows.extra_covariance {
            covariance.add_extra_covariance(extra, &inverse_scale, extra_weight);
        }
        Ok((stats, covariance))
    }

    fn decayed_by(&self, factor: f64) -> Self {
        let mut stats = self.clone();
        stats.total_weight *= factor;
        stats.removed_weight *= factor;
        let sums = stats.sums_of_squares.iter_mut().chain(&mut stats.normalized_sums_of_squares);
        sums.for_each(|sum| *sum *= factor);
        stats
    }

    /// The pairwise update of the mean and the sums of squares (Chan, Golub and LeVeque 1979).
    fn merge_moments(&mut self, settings: &Pca, batch_weight: f64, moments: &Moments) {
        let Moments { mean, variance } = moments;
        let previous_weight = self.total_weight;
        self.total_weight += batch_weight;
        let [batch_fraction, previous_fraction] =
            if settings.center && batch_weight > NEGLIGIBLE_MAGNITUDE {
                [batch_weight / self.total_weight, previous_weight / self.total_weight]
            } else {
                [0.0, 1.0]
            };
        for (j, center) in self.center.iter_mut().enumerate() {
            let shift = mean[j] - *center;
            // Starting from the mean with more weight minimizes the roundoff error.
            *center = if batch_fraction > previous_fraction {
                mean[j] - previous_fraction * shift
            } else {
                *center + batch_fraction * shift
            };
            self.sums_of_squares[j] +=
                batch_weight * (variance[j] + previous_fraction * shift * shift);
        }
    }

    /// Each column's standard deviation, or 0 if it is constant.
    pub fn std_devs(&self) -> Vec<f64> {
        let to_std_dev = |(sum, &center): (&f64, _)| {
            flush_roundoff((sum / self.degrees_of_freedom()).sqrt(), center)
        };
        self.sums_of_squares.iter().zip(&self.center).map(to_std_dev).collect()
    }

    /// The divisor of a variance: max(total_weight − 1, 1).
    pub fn degrees_of_freedom(&self) -> f64 {
        (self.total_weight - 1.0).max(1.0)
    }

    /// The weighted sum of the squared norms of the standardized rows.
    pub fn total_sum_of_squares(&self) -> f64 {
        self.sum_scaled(&self.normalized_sums_of_squares)
    }

    /// Σ sums_j / scale_j²
    pub fn sum_scaled(&self, sums: &[f64]) -> f64 {
        sums.iter().zip(&self.scale).map(|(sum, scale)| sum / (scale * scale)).sum()
    }

    /// Each column's fraction of the total variance.
    pub fn column_variance_ratios(&self) -> Vec<f64> {
        let inverse_total = reciprocal_or_zero(self.total_sum_of_squares());
        let columns = self.normalized_sums_of_squares.iter().zip(&self.scale);
        columns.map(|(sum, scale)| sum / (scale * scale) * inverse_total).collect()
    }

    /// The fraction of the rows' weight that robust downweighting removed.
    pub fn removed_fraction(&self) -> f64 {
        self.removed_weight * reciprocal_or_zero(self.removed_weight + self.total_weight)
    }
}

/// The moments and the covariance matrix, from the Gram matrix of the rows shifted by a row of maximum
/// weight. Returns `None` if that loses too many digits.
fn compute_one_pass_covariance(x: Matrix<'_>, weights: &[f64]) -> Option<(Moments, Mat<f64>)> {
    let column_count = x.columns();
    let max_weight = max_abs(weights);
    let origin = x.dense_row(weights.iter().position(|&weight| weight == max_weight)?);
    let scaling =
        Scaling { center: origin.to_vec(), factor: vec![1.0; column_count], intercept: Some(1.0) };
    let gram = Gram::full(&Design::scaled(x, &scaling), None, weights);
    let shift = |j| gram.get(column_count, j);
    let covariance =
        Mat::from_fn(column_count, column_count, |i, j| gram.get(i, j) - shift(i) * shift(j));
    let mean = (0..column_count).map(|j| origin[j] + shift(j)).collect();
    let variance = (0..column_count).map(|j| covariance[(j, j)]).collect();
    let is_accurate = (0..column_count)
        .all(|j| covariance[(j, j)] >= MIN_FRACTION_AFTER_CANCELLATION * gram.get(j, j));
    is_accurate.then_some((Moments { mean, variance }, covariance))
}

/// Rejects variances that underflow and affect the result: any of them if columns are divided by their
/// standard deviations, and otherwise only if all columns underflow.
fn check_underflow(
    settings: &Pca,
    x: Matrix<'_>,
    weights: &[f64],
    mean_squares: &[f64],
) -> Result<(), Error> {
    let is_tiny = |square: &f64| *square < MIN_VARIANCE;
    if mean_squares.iter().any(is_tiny)
        && (settings.scale && !settings.robust
            || is_tiny(&mean_squares[top_k_indices(mean_squares, 1)[0]]))
    {
        Moments::compute_checked(x, weights)?;
    }
    Ok(())
}
