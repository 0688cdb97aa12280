//! Calibration of sampling weights to the score of the whole stream (Deville and Särndal 1992).
//!
//! Each row's score t_i = weight·ρ_τ′(residual)·(x_i, 1) is computed at its arrival, and the scores of
//! the dropped rows are summed. The sampling weights a_i get the minimum-distance adjustment
//! a_i + a_i(a_i − 1)·t_i·γ under which the sample's scores sum to the stream's. If few residuals have
//! changed sign since their arrival, the fit to the sample is then nearly the fit to all rows.
//! Otherwise it is no worse than without calibration.

use crate::design::{Design, MatrixCow, NormalMatrix};
use crate::linalg::simd::dot;
use crate::regression::Data;
use crate::regression::preprocess::standardize::compute_scaling;
use crate::stats::moments::Moments;

/// The minimum number of sampled rows for each calibrated column, since each column adds variance to
/// the weights. The value is empirical.
const MIN_ROWS_PER_COLUMN: usize = 20;
/// Added to the unit diagonal of the normal matrix, so that collinear columns can be factored.
const RIDGE: f64 = 1e-9;
/// A sampling weight changes by at most this factor either way, which keeps it positive.
const MAX_ADJUSTMENT_FACTOR: f64 = 4.0;

/// A sample with its rows' scores at arrival, and the total score of the dropped rows.
pub(super) struct ScoredSample<'a> {
    pub rows: Data<'a>,
    /// The reciprocal a_i of each row's inclusion probability.
    pub sampling_weights: Vec<f64>,
    /// ρ_τ′ of each row's residual at arrival.
    pub arrival_derivatives: Vec<f64>,
    /// The entry for the intercept, and then one for each column.
    pub dropped_score: &'a [f64],
}

impl ScoredSample<'_> {
    fn calibrates_all_columns(&self) -> bool {
        MIN_ROWS_PER_COLUMN * self.rows.x.columns() <= self.rows.len()
    }

    /// The maximum row weight, and the weights divided by it so that their squares are finite.
    fn compute_relative_weights(&self) -> (f64, Vec<f64>) {
        let weights = self.rows.combined_weights();
        let max_weight = weights.iter().copied().fold(0.0, f64::max);
        (max_weight, weights.into_iter().map(|weight| weight / max_weight).collect())
    }

    /// The calibrated sampling weights. If there are too few rows to calibrate on every column, only
    /// the columns in `support` are used.
    pub fn calibrate_weights(&self, support: &[usize]) -> Vec<f64> {
        let Some(adjustments) = self.compute_adjustments(support) else {
            return self.sampling_weights.clone();
        };
        let adjust = |(&a, adjustment): (&f64, f64)| {
            if adjustment.is_finite() {
                (a + adjustment).clamp(a / MAX_ADJUSTMENT_FACTOR, a * MAX_ADJUSTMENT_FACTOR)
            } else {
                a
            }
        };
        self.sampling_weights.iter().zip(adjustments).map(adjust).collect()
    }

    /// a_i(a_i − 1)·t_i·γ for each row. `None` if no row was dropped, or no column can be calibrated.
    fn compute_adjustments(&self, support: &[usize]) -> Option<Vec<f64>> {
        let Self { rows, ref sampling_weights, dropped_score, .. } = *self;
        let x = MatrixCow::in_best_layout(rows.x);
        let full_design = Design::unscaled(x.matrix());
        let (columns, design) = if self.calibrates_all_columns() {
            (Vec::from_iter(0..rows.x.columns()), full_design)
        } else if (1..=rows.len() / MIN_ROWS_PER_COLUMN).contains(&support.len()) {
            (support.to_vec(), full_design.select_columns(support))
        } else {
            return None;
        };
        let (max_weight, relative_weights) = self.compute_relative_weights();
        let scores = Vec::from_iter(
            (relative_weights.iter().zip(&self.arrival_derivatives))
                .map(|(weight, derivative)| weight * derivative),
        );
        let weighted_scores = || sampling_weights.iter().zip(&scores);
        let variances = Vec::from_iter(weighted_scores().map(|(a, t)| a * (a - 1.0) * t * t));
        let total_variance = Some(variances.iter().sum::<f64>()).filter(|&total| total > 0.0)?;
        let variance_fractions =
            Vec::from_iter(variances.iter().map(|variance| variance / total_variance));
        // Rows with inclusion probability 1 have no variance, so their outliers do not affect the scaling.
        let x = design.matrix()?;
        let scaling =
            compute_scaling(&Moments::compute(x, &variance_fractions), true, x.is_sparse());
        let design = Design::scaled(x, &scaling);

        // The right-hand side is the dropped rows' score minus its estimate Σ (a_i − 1)·t_i.
        let standardize_score = |(k, &j): (usize, &usize)| {
            (dropped_score[j + 1] - scaling.center[k] * dropped_score[0]) * scaling.factor[k]
        };
        let column_scores = columns.iter().enumerate().map(standardize_score);
        let mut gamma =
            Vec::from_iter(column_scores.chain([dropped_score[0]]).map(|score| score / max_weight));
        let negated_estimates = Vec::from_iter(weighted_scores().map(|(a, t)| -(a - 1.0) * t));
        design.add_transpose_product(&negated_estimates, &mut gamma);
        NormalMatrix::new(&design)?
            .factor(&variance_fractions, &vec![RIDGE; gamma.len()])?
            .solve(&mut gamma);

        let mut adjustments = vec![0.0; rows.len()];
        design.multiply(&gamma, &mut adjustments);
        for (adjustment, (&a, t)) in adjustments.iter_mut().zip(weighted_scores()) {
            *adjustment =
                if a > 1.0 { *adjustment * a * (a - 1.0) * t / total_variance } else { 0.0 };
        }
        Some(adjustments)
    }

    /// The sample's statistical efficiency at a fit whose residuals have these `derivatives` ρ_τ′: the
    /// variance of the score of all rows, divided by that plus the variance that sampling adds.
    pub fn estimate_efficiency(&self, derivatives: &[f64]) -> f64 {
        let Self { rows, ref sampling_weights, ref arrival_derivatives, .. } = *self;
        let (_, relative_weights) = self.compute_relative_weights();
        let squared_weights = Vec::from_iter(relative_weights.iter().map(|weight| weight.powi(2)));
        let variances = Vec::from_iter(
            sampling_weights.iter().zip(&squared_weights).map(|(a, square)| a * (a - 1.0) * square),
        );
        let covariance = |left: &[f64], right: &[f64]| {
            dot(&variances, &Vec::from_iter(left.iter().zip(right).map(|(l, r)| l * r)))
        };
        // Calibration removes the part of the variance that the scores at arrival explain.
        let explained_variance = if self.calibrates_all_columns() {
            covariance(derivatives, arrival_derivatives).powi(2)
                / (covariance(arrival_derivatives, arrival_derivatives) + f64::MIN_POSITIVE)
        } else {
            0.0
        };
        let sampling_variance =
            (covariance(derivatives, derivatives) - explained_variance).max(0.0);
        let row_variance = |i: usize| {
            sampling_weights[i] * squared_weights[i] / rows.frequency(i)
                * derivatives[i]
                * derivatives[i]
        };
        let score_variance: f64 = (0..rows.len()).map(row_variance).sum();
        if score_variance > 0.0 {
            score_variance / (score_variance + sampling_variance)
        } else {
            1.0
        }
    }
}
