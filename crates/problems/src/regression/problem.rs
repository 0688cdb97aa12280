//! The quantile regression problem on standardised data, and the statistics of its iterates.

use super::dca::DCA_TOLERANCE;
use super::loss::CheckLoss;
use super::solver::{Datafit, Iterate};
use super::weights::Weights;
use crate::design::Design;
use crate::linalg::simd::{axpy, for_each_match, sum_over};

/// A standardised residual above this magnitude is a gross outlier. Its roundoff, 10⁻¹⁰ or more, is
/// comparable to the solver's tolerance.
const GROSS_RESIDUAL: f64 = 1e6;
/// The density at zero is estimated from the k smallest absolute residuals, where k is this fraction
/// of n·min(τ, 1 − τ). Empirical: a larger k has less variance and more bias.
const DENSITY_TAIL_FRACTION: f64 = 0.8;
/// The lower bound on that k, so that one residual near zero cannot determine the estimate.
const MIN_DENSITY_ROWS: f64 = 3.0;

/// Standardised data with a quantile. The last column of the design is the intercept's, and is zero
/// if no intercept is fitted.
#[derive(Clone, Copy)]
pub(crate) struct QuantileProblem<'a> {
    pub design: &'a Design<'a>,
    pub y: &'a [f64],
    pub weights: &'a Weights,
    pub quantile: f64,
    /// The intercept of the intercept-only model, or `None` if no intercept is fitted.
    pub null_intercept: Option<f64>,
}

impl<'a> QuantileProblem<'a> {
    pub fn check_loss(&self) -> CheckLoss {
        CheckLoss::new(self.quantile)
    }

    /// The datafit term of the objective, as the solver takes it.
    pub fn datafit(&self) -> Datafit<'a> {
        let Self { design, y, weights, .. } = *self;
        Datafit { design, y, weight: &weights.normalized, loss: self.check_loss() }
    }

    /// The coefficients of the intercept-only model.
    pub fn null_beta(&self) -> Vec<f64> {
        let mut beta = vec![0.0; self.design.column_count() - 1];
        beta.push(self.null_intercept.unwrap_or(0.0));
        beta
    }

    pub fn null_loss(&self) -> f64 {
        let loss = self.check_loss();
        let intercept = self.null_intercept.unwrap_or(0.0);
        sum_over([&self.weights.normalized, self.y], move |[weight, y]| {
            weight * loss.value(y - intercept)
        })
    }

    pub fn loss(&self, iterate: &Iterate) -> f64 {
        self.check_loss().weighted_sum(&self.weights.normalized, &iterate.residual)
    }

    /// loss(`before`) − loss(`after`). For a gross outlier the difference of the residuals would be
    /// lost to roundoff, so it is computed from the change in β.
    pub fn loss_decrease(&self, before: &Iterate, after: &Iterate) -> f64 {
        let loss = self.check_loss();
        let weights = &self.weights.normalized;
        let is_gross = |a: f64, b: f64| (a.abs().min(b.abs()) > GROSS_RESIDUAL) & (a * b > 0.0);
        let mut decrease =
            sum_over([weights, &before.residual, &after.residual], move |[weight, a, b]| {
                if is_gross(a, b) { 0.0 } else { weight * (loss.value(a) - loss.value(b)) }
            });
        let mut gross_rows = Vec::new();
        for_each_match(&after.residual, |r| r.abs() > GROSS_RESIDUAL, |i| gross_rows.push(i));
        gross_rows.retain(|&i| is_gross(before.residual[i], after.residual[i]));
        let mut beta_change = after.beta.clone();
        axpy(-1.0, &before.beta, &mut beta_change);
        let fitted_changes = self.design.multiply_rows(&gross_rows, &beta_change);
        for (&i, fitted_change) in gross_rows.iter().zip(fitted_changes) {
            decrease += weights[i] * loss.derivative(after.residual[i]) * fitted_change;
        }
        decrease
    }

    /// The residual scale 1/(2f), where f is the density of the residuals at zero: half of Koenker's
    /// sparsity function. The expected loss has the Hessian XᵀWX/scale. For Gaussian noise at the
    /// median, the scale is 1.25σ.
    pub fn estimate_residual_scale(&self, iterate: &Iterate) -> f64 {
        let coefficients = &iterate.beta[..iterate.beta.len() - 1];
        let nonzero_count = coefficients.iter().filter(|&&beta| beta != 0.0).count();
        self.estimate_scale_from_residuals(
            &iterate.residual,
            nonzero_count + usize::from(self.null_intercept.is_some()),
        )
    }

    /// The residual scale of a fit with `parameter_count` parameters. Such a fit interpolates one row
    /// per parameter, and those zero residuals are left out of the estimate.
    pub fn estimate_scale_from_residuals(&self, residuals: &[f64], parameter_count: usize) -> f64 {
        let observation_count = self.weights.observation_count;
        let interpolated_count = observation_count.min(parameter_count as f64);
        let degrees_of_freedom = observation_count - interpolated_count;
        let neighbor_count =
            (DENSITY_TAIL_FRACTION * self.check_loss().tail_probability() * degrees_of_freedom)
                .max(MIN_DENSITY_ROWS)
                .min(degrees_of_freedom)
                .floor();
        let probability = (interpolated_count + neighbor_count - 0.5).max(0.0) / observation_count;
        let bandwidth = self.weights.quantile(probability, residuals, f64::abs);
        (bandwidth * (degrees_of_freedom + 1.0) / neighbor_count.max(1.0)).max(DCA_TOLERANCE)
    }
}
