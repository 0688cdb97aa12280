//! The fitted model and its predictions.

use dca_core::Status;

use super::inference::{Covariance, NoErrors, Uncertainty};
use super::penalty::Penalty;
use crate::design::RowView;
use crate::error::{require_length, require_setting};
use crate::{Error, Matrix};

/// A fitted model, in the units of the data. It contains no training rows, and serialises as a
/// versioned record.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RegressionModel {
    /// The intercept, or zero if none was fitted.
    pub intercept: f64,
    /// One coefficient per column. Those of unselected columns are exactly zero.
    pub coefficients: Vec<f64>,
    /// The quantile τ that the model predicts.
    pub quantile: f64,
    /// The penalty function.
    pub penalty: Penalty,
    /// λ, as specified or selected. It is zero for an unpenalised fit and for a ridge fit.
    pub lambda: f64,
    /// α, as specified or selected. It is 1 for a convex penalty.
    pub alpha: f64,
    /// Zero, except for a ridge fit, whose penalty is (ridge/2) Σ (s_j β_j)².
    pub ridge: f64,
    /// The mean check loss. For a stream it is an estimate over the
    /// [`recent_rows`](Self::recent_rows).
    pub loss: f64,
    /// The loss of the best constant prediction, or of predicting zero if there is no intercept.
    pub null_loss: f64,
    /// The loss plus the penalty.
    pub objective: f64,
    /// The criticality residual: the ∞-norm of the difference between subgradients of the two convex
    /// parts, on standardised columns. It is at most 10⁻⁹ for a converged fit.
    pub residual: f64,
    /// `Converged` at a certified critical point, and otherwise the reason for termination.
    pub status: Status,
    /// The number of training rows, without the excluded ones.
    pub rows: u64,
    /// The number of most recent rows that determine the model. It is less than `rows` only for a
    /// stream that tracks drift.
    pub recent_rows: u64,
    /// The number of rows excluded as bad leverage points. For a long stream it is an estimate.
    pub set_aside: u64,
    /// The zero-based indices of the excluded rows. A long stream lists only those in its sample.
    pub set_aside_rows: Vec<u64>,
    /// Whether bad leverage points distort the fit. It is tested only for a fixed objective (a
    /// specified λ, or no penalty), which is solved on all rows.
    pub distorted: bool,
    /// Whether a one-pass stream detected coefficient drift in its last 20% of rows.
    pub drifted: bool,
    /// The covariance of the coefficients, or the reason that it is unavailable. `None` unless
    /// [`errors`](super::Regression::errors) was set.
    pub errors: Option<Result<Covariance, NoErrors>>,
    /// The zero-based indices of the columns whose coefficient is fixed at zero, because they are
    /// constant or, in an unpenalised fit, linear combinations of earlier columns.
    pub redundant: Vec<usize>,
    /// The loss after each DCA run of an in-memory fit, or on each batch of a stream (averaged down
    /// to at most 256 points).
    pub trace: Vec<f64>,
}

impl RegressionModel {
    /// Predicts the quantile of the response for each row. A NaN in a selected column gives NaN.
    ///
    /// # Errors
    /// If `x` and the model differ in their number of columns.
    pub fn predict(&self, x: Matrix<'_>) -> Result<Vec<f64>, Error> {
        require_length("columns", self.coefficients.len(), x.columns())?;
        Ok(x.iter().map(|row| self.predict_row(row)).collect())
    }

    pub(super) fn predict_row(&self, row: RowView<'_>) -> f64 {
        let mut sum = row.dot(&self.coefficients);
        if sum.is_nan() {
            // 0·NaN is NaN, so recompute the sum without the unselected columns.
            sum = 0.0;
            row.for_each(|j, x| {
                sum += if self.coefficients[j] == 0.0 { 0.0 } else { x * self.coefficients[j] }
            });
        }
        self.intercept + sum
    }

    /// y − prediction for each row of `x`.
    pub(super) fn compute_residuals(&self, x: Matrix<'_>, y: &[f64]) -> Vec<f64> {
        x.iter().zip(y).map(|(row, y)| y - self.predict_row(row)).collect()
    }

    /// Predicts several quantiles, as a row-major matrix with one column per model. Each row's
    /// predictions are sorted into the order of their quantiles, which never increases the
    /// estimation error (Chernozhukov, Fernández-Val and Galichon 2010).
    ///
    /// # Errors
    /// If `x` and a model differ in their number of columns.
    pub fn predict_without_crossing(models: &[Self], x: Matrix<'_>) -> Result<Vec<f64>, Error> {
        for model in models {
            require_length("columns", model.coefficients.len(), x.columns())?;
        }
        let mut quantile_order = Vec::from_iter(0..models.len());
        quantile_order.sort_by(|&a, &b| models[a].quantile.total_cmp(&models[b].quantile));
        let mut predictions = vec![f64::NAN; x.rows() * models.len()];
        let mut sorted = Vec::new();
        for (row, output) in x.iter().zip(predictions.chunks_mut(models.len().max(1))) {
            sorted.clear();
            sorted.extend(models.iter().map(|model| model.predict_row(row)));
            if !sorted.iter().any(|value| value.is_nan()) {
                sorted.sort_by(f64::total_cmp);
                quantile_order.iter().zip(&sorted).for_each(|(&k, &value)| output[k] = value);
            }
        }
        Ok(predictions)
    }

    /// The number of nonzero coefficients.
    pub(super) fn nonzero_count(&self) -> usize {
        self.coefficients.iter().filter(|&&beta| beta != 0.0).count()
    }

    /// 1 − loss/null_loss: the goodness of fit R¹ of Koenker and Machado (1999).
    pub fn explained(&self) -> f64 {
        if self.null_loss > 0.0 { 1.0 - self.loss / self.null_loss } else { 1.0 }
    }

    /// The uncertainty of each coefficient and then of the intercept, with confidence intervals at
    /// `level`. An entry is `None` if its column is unselected or
    /// [`too_rare`](Covariance::too_rare), or if [`errors`](Self::errors) has no covariance.
    ///
    /// # Errors
    /// If `level` is not strictly between 0 and 1, or the covariance does not match the coefficients.
    pub fn uncertainty(&self, level: f64) -> Result<Vec<Option<Uncertainty>>, Error> {
        require_setting(
            level > 0.0 && level < 1.0,
            "the level",
            level,
            "strictly between 0 and 1",
        )?;
        match &self.errors {
            Some(Ok(covariance)) => {
                covariance.compute_uncertainties(&self.coefficients, self.intercept, level)
            }
            _ => Ok(vec![None; self.coefficients.len() + 1]),
        }
    }
}
