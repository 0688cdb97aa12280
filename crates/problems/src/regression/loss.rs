//! The check loss ρ_τ(r) = 2r(τ − \[r < 0\]), and every quantity that depends on τ.

use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use super::weights::Weights;
use crate::Error;
use crate::error::require_setting;
use crate::linalg::simd::sum_over;

/// Rejects a `quantile` outside the open interval (0, 1).
pub(crate) fn validate_quantile(quantile: f64) -> Result<(), Error> {
    require_setting(
        quantile > 0.0 && quantile < 1.0,
        "the quantile",
        quantile,
        "strictly between 0 and 1",
    )
}

/// The check loss ρ_τ, stored as its two one-sided derivatives at zero. The factor 2 makes it the
/// absolute loss at τ = 1/2.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct CheckLoss {
    /// 2(τ − 1), the derivative for a negative residual.
    pub left_derivative: f64,
    /// 2τ, the derivative for a positive residual.
    pub right_derivative: f64,
}

impl CheckLoss {
    pub fn new(quantile: f64) -> Self {
        Self { left_derivative: 2.0 * (quantile - 1.0), right_derivative: 2.0 * quantile }
    }

    /// τ, the probability of a negative residual at the optimum.
    pub fn quantile(self) -> f64 {
        self.right_derivative / 2.0
    }

    /// min(τ, 1 − τ), the expected fraction of rows on the smaller side of the fit.
    pub fn tail_probability(self) -> f64 {
        self.right_derivative.min(-self.left_derivative) / 2.0
    }

    /// 4τ(1 − τ), the variance of ρ_τ′(r) at the true quantile, for any continuous noise distribution.
    pub fn derivative_variance(self) -> f64 {
        -self.right_derivative * self.left_derivative
    }

    /// The interval \[2(τ − 1)·weight, 2τ·weight\] that contains a row's dual variable.
    #[inline(always)]
    pub fn dual_bounds(self, weight: f64) -> (f64, f64) {
        (weight * self.left_derivative, weight * self.right_derivative)
    }

    /// ρ_τ′(residual), taken as 0 at the kink.
    #[inline(always)]
    pub fn derivative(self, residual: f64) -> f64 {
        // Selecting between the two fields would compile to a load, which prevents vectorisation.
        let Self { left_derivative: below, right_derivative: above } = self;
        (if residual > 0.0 { above } else { 0.0 }) + (if residual < 0.0 { below } else { 0.0 })
    }

    /// ρ_τ′(residual), taken from the right at the kink: 2(τ − \[residual < 0\]).
    pub fn derivative_from_right(self, residual: f64) -> f64 {
        if residual < 0.0 { self.left_derivative } else { self.right_derivative }
    }

    /// ρ_τ(residual).
    #[inline(always)]
    pub fn value(self, residual: f64) -> f64 {
        self.derivative(residual) * residual
    }

    /// Σ weights_i·ρ_τ(residuals_i).
    pub fn weighted_sum(self, weights: &[f64], residuals: &[f64]) -> f64 {
        sum_over([weights, residuals], move |[weight, residual]| weight * self.value(residual))
    }

    /// The weighted loss of the residuals `before` minus that of the residuals `after`. Differences
    /// are taken per row, so that one very large residual does not absorb the others in roundoff.
    pub fn weighted_decrease(self, weights: &[f64], before: &[f64], after: &[f64]) -> f64 {
        sum_over([weights, before, after], move |[weight, before, after]| {
            weight * (self.value(before) - self.value(after))
        })
    }

    /// One row's nonnegative term of the duality gap. Subtracting the dual objective from the primal
    /// instead would cancel catastrophically when one residual is very large.
    #[inline(always)]
    pub fn duality_gap(self, weight: f64, dual: f64, residual: f64) -> f64 {
        (weight * self.derivative(residual) - dual) * residual
    }

    /// The sum of the rows' terms of the duality gap.
    pub fn total_duality_gap(self, weights: &[f64], duals: &[f64], residuals: &[f64]) -> f64 {
        sum_over([weights, duals, residuals], move |[weight, dual, residual]| {
            self.duality_gap(weight, dual, residual)
        })
    }

    /// Hall and Sheather's (1988) bandwidth h for 95% intervals, in units of probability. It is capped
    /// at 3/4 of min(τ, 1 − τ), so that τ ± h lies inside (0, 1).
    pub fn hall_sheather_bandwidth(self, sample_size: f64) -> f64 {
        let normal = Normal::standard();
        let z = normal.inverse_cdf(self.quantile());
        let numerator = 1.5 * (normal.inverse_cdf(0.975) * normal.pdf(z)).powi(2);
        let bandwidth = (numerator / ((2.0 * z * z + 1.0) * sample_size)).cbrt();
        bandwidth.min(0.75 * self.tail_probability())
    }

    /// The constant c that minimises Σ weights_i·ρ_τ(values_i − c): the weighted τ-quantile.
    pub fn fit_constant(self, weights: &Weights, values: &[f64]) -> f64 {
        weights.quantile(self.quantile(), values, |value| value)
    }
}
