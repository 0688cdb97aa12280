//! The kernel estimate of the loss's curvature from the rows with the smallest residuals (Powell
//! 1991).

use crate::design::Gram;
use crate::regression::solver::leverage::Leverage;
use crate::regression::solver::subproblem::Datafit;
use crate::regression::solver::tuning::{BAND_SAMPLE_SIZE, MIN_BAND_ROWS};
use crate::stats::quantile::select_rank;

/// An interval around zero of the scaled residuals |r_i|/leverage_i.
pub(super) struct Band {
    pub half_width: f64,
    /// The smallest scaled residual in the sample.
    pub min_abs_residual: f64,
    /// The estimated total of weight_i/leverage_i over the rows in the band.
    total_weight: f64,
}

impl Band {
    /// Estimates from a sample the band that contains about `row_count` rows.
    pub fn estimate(
        row_count: usize,
        weight: &[f64],
        residual: &[f64],
        leverage: &Leverage,
    ) -> Self {
        let stride = (row_count / BAND_SAMPLE_SIZE) | 1;
        let scale_row = |i: usize| {
            let inverse_leverage = leverage.get(i).recip();
            (residual[i].abs() * inverse_leverage, weight[i] * inverse_leverage)
        };
        let sample = || (0..residual.len().div_ceil(stride)).map(|k| scale_row(k * stride));
        let mut abs_residuals =
            Vec::from_iter(sample().map(|(r, weight)| if weight > 0.0 { r } else { f64::MAX }));
        let rank = (row_count / stride).min(abs_residuals.len() - 1);
        let half_width = select_rank(&mut abs_residuals, rank);
        let sample_weight: f64 =
            sample().map(|(r, weight)| weight * f64::from(r <= half_width)).sum();
        Self {
            half_width,
            min_abs_residual: abs_residuals[..rank].iter().copied().fold(half_width, f64::min),
            total_weight: sample_weight * stride as f64,
        }
    }

    /// Twice the density of the residuals at zero.
    pub fn curvature(&self) -> f64 {
        self.total_weight / self.half_width
    }

    /// The weighted mean of xxᵀ over the rows in the band.
    pub fn estimate_hessian(
        &self,
        datafit: Datafit<'_>,
        residual: &[f64],
        leverage: &Leverage,
    ) -> Gram {
        let row_indices = leverage.find_rows_in_band(datafit.weight, residual, self.half_width);
        let weights = self.kernel_weights(datafit, residual, leverage, &row_indices);
        Gram::full(datafit.design, Some(&row_indices), &weights)
    }

    /// A cheap estimate of the diagonal of that mean, from a small sample of all rows.
    pub fn estimate_diagonal_hessian(
        &self,
        datafit: Datafit<'_>,
        residual: &[f64],
        leverage: &Leverage,
    ) -> Gram {
        let stride = datafit.row_count() / MIN_BAND_ROWS + 1;
        let row_indices = Vec::from_iter((0..datafit.row_count()).step_by(stride));
        let weights = self.kernel_weights(datafit, residual, leverage, &row_indices);
        Gram::diagonal(datafit.design, Some(&row_indices), &weights)
    }

    /// Each row's weight divided by its relative bandwidth, normalized to sum to 1.
    fn kernel_weights(
        &self,
        datafit: Datafit<'_>,
        residual: &[f64],
        leverage: &Leverage,
        row_indices: &[usize],
    ) -> Vec<f64> {
        // A row's bandwidth is proportional to its leverage, up to the range of the residuals.
        let max_bandwidth = match leverage.is_uniform() {
            true => 1.0,
            false => datafit.weight.iter().sum::<f64>() / self.total_weight,
        };
        let bandwidth =
            |i: usize| leverage.get(i).min(max_bandwidth.max(residual[i].abs() / self.half_width));
        let mut weights =
            Vec::from_iter(row_indices.iter().map(|&i| datafit.weight[i] / bandwidth(i)));
        let total = weights.iter().sum::<f64>() + f64::MIN_POSITIVE;
        weights.iter_mut().for_each(|weight| *weight /= total);
        weights
    }
}
