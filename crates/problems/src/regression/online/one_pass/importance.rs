//! The importance of a row, which sets its probability of being sampled.
//!
//! It is weight·leverage·(1 + proximity/mean proximity + |residual|/mean |residual|). A third is thus
//! uniform. A third goes to rows near a running fit, which determine the coefficients, and a third to
//! large residuals, which determine the loss. The leverage favours rare columns and outlying features.

use super::residuals::{MAX_MAGNITUDE, compute_residuals};
use super::running_fit::RunningFit;
use crate::design::{Design, Matrix};
use crate::linalg::simd::{assign, axpy, clamp, dot, sum_over};
use crate::regression::Data;
use crate::regression::preprocess::standardize::compute_scaling;
use crate::stats::moments::Moments;

/// The statistics of the stream so far that define the importance of the next row.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ImportanceModel {
    pub column_moments: Moments,
    /// The sum of weight times count over the rows.
    pub total_weight: f64,
    /// The weighted mean of |residual| at arrival, under the last quantile's running fit.
    pub mean_abs_residual: f64,
    /// One for each quantile.
    pub running_fits: Vec<RunningFit>,
    /// The stream's row count when the running fits were last refitted.
    pub refit_row_count: u64,
}

/// What an [`ImportanceModel`] assigns to each row of a batch.
pub(super) struct BatchScores {
    pub importances: Vec<f64>,
    /// For each running fit, the signs of the residuals.
    pub signs: Vec<Vec<i8>>,
}

impl ImportanceModel {
    pub fn new(column_count: usize, quantile_count: usize) -> Self {
        let zeros = vec![0.0; column_count];
        Self {
            column_moments: Moments { mean: zeros.clone(), variance: zeros },
            total_weight: 0.0,
            mean_abs_residual: 0.0,
            running_fits: vec![RunningFit::new(column_count); quantile_count],
            refit_row_count: 0,
        }
    }

    pub fn pad_columns(&mut self, column_count: usize) {
        self.column_moments.pad_columns(column_count);
        self.running_fits.iter_mut().for_each(|fit| fit.pad_columns(column_count));
    }

    /// Adds a `batch` to the statistics, and scores its rows.
    pub(super) fn score_batch(&mut self, batch: Data<'_>) -> BatchScores {
        let mut importances = vec![0.0; batch.len()];
        let weight = batch.combined_weights();
        let batch_weight = sum_over([&weight], |[weight]| weight);
        if batch_weight == 0.0 {
            let signs = vec![vec![0; batch.len()]; self.running_fits.len()];
            return BatchScores { importances, signs };
        }
        let normalized_weights = Vec::from_iter(weight.iter().map(|weight| weight / batch_weight));
        self.total_weight += batch_weight;
        let batch_fraction = batch_weight / self.total_weight;
        self.column_moments.merge(&Moments::compute(batch.x, &normalized_weights), batch_fraction);
        let leverage = self.compute_leverages(batch.x);

        let mut signs = Vec::new();
        let [mut proximity, mut fit_proximity, mut abs_residual] =
            [(); 3].map(|()| vec![0.0; batch.len()]);
        for fit in &self.running_fits {
            let residual = &compute_residuals(batch, fit.intercept, &fit.coefficients);
            let half_width = fit.positive_half_width();
            assign!(fit_proximity, |residual| 1.0 / (1.0 + (residual / half_width).powi(2)));
            axpy(1.0, &fit_proximity, &mut proximity);
            assign!(abs_residual, |residual| residual.abs());
            signs.push(fit.compute_signs(residual));
        }
        self.mean_abs_residual +=
            batch_fraction * (dot(&normalized_weights, &abs_residual) - self.mean_abs_residual);
        // The floor keeps a batch with no row near a fit from spending that third on distant rows.
        let mean_proximity = dot(&normalized_weights, &proximity).max(1.0 / batch.len() as f64);
        let mean_abs_residual = self.mean_abs_residual.max(f64::MIN_POSITIVE);
        assign!(importances, |weight, leverage, proximity, abs_residual| {
            weight
                * leverage
                * (1.0 + proximity / mean_proximity + abs_residual / mean_abs_residual)
        });
        BatchScores { importances, signs }
    }

    /// The norm of each standardized row over the root mean square of that norm, and at least 1.
    fn compute_leverages(&self, x: Matrix<'_>) -> Vec<f64> {
        let scaling = compute_scaling(&self.column_moments, true, x.is_sparse());
        // Each varying column contributes 1 to the mean squared norm, and so does the intercept.
        let mean_squared_norm =
            scaling.factor.iter().filter(|&&factor| factor > 0.0).count() as f64 + 1.0;
        let squared_norm = Design::scaled(x, &scaling).squared_row_norms(0..x.rows());
        let mut leverages = vec![0.0; x.rows()];
        assign!(leverages, |squared_norm| {
            clamp(squared_norm / mean_squared_norm, 1.0, MAX_MAGNITUDE).sqrt()
        });
        leverages
    }
}
