//! An inexact line search on the subproblem's objective φ(t) along a Newton direction.

use crate::linalg::simd::{max_abs, sum_over};
use crate::regression::solver::iterate::Iterate;
use crate::regression::solver::subproblem::{Datafit, ProxTerm};
use crate::regression::solver::tuning::{
    MAX_LINE_SEARCH_ITERATIONS, MAX_STEP_NORM, WOLFE_CURVATURE_RATIO,
};

/// A step length t with |φ′(t)| ≤ `WOLFE_CURVATURE_RATIO`·`descent_rate`, or else the largest
/// tested t with φ′(t) < 0. `descent_rate` is −φ′(0), and `fit_delta` is X·direction.
pub(super) fn find_step_length(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    iterate: &Iterate,
    direction: &[f64],
    fit_delta: &[f64],
    descent_rate: f64,
) -> f64 {
    let derivative_at = |length: f64| {
        let columns = [&iterate.beta[..], direction, prox.l1, prox.linear_term, prox.prox_center];
        let prox_derivative = sum_over(columns, |[beta, direction, l1, linear, center]| {
            let new_beta = beta + length * direction;
            // At a kink, use the left derivative in t.
            let sign = if new_beta == 0.0 { beta } else { new_beta };
            direction * (l1.copysign(sign) - linear + prox.mu * (new_beta - center))
        });
        let rows = [datafit.weight, &iterate.residual, fit_delta];
        prox_derivative
            - sum_over(rows, |[weight, residual, delta]| {
                weight * delta * datafit.loss.derivative(residual - length * delta)
            })
    };
    // If the full step sets a coefficient to zero, a longer step increases its penalty again.
    let full_step_zeroes_coefficient = || {
        iterate.beta.iter().zip(direction).any(|(&beta, &delta)| beta != 0.0 && beta + delta == 0.0)
    };
    let mut lower = 0.0;
    let mut upper = f64::INFINITY;
    let mut length = 1.0;
    for _ in 0..MAX_LINE_SEARCH_ITERATIONS {
        let derivative = derivative_at(length);
        // For an extreme quantile, φ′ stays small however far the step overshoots.
        let overshoots = derivative > 0.0
            && prox.is_nearly_linear()
            && length * max_abs(direction) > MAX_STEP_NORM;
        if derivative.abs() <= WOLFE_CURVATURE_RATIO * descent_rate && !overshoots
            || length == 1.0 && derivative < 0.0 && full_step_zeroes_coefficient()
        {
            return length;
        }
        if derivative < 0.0 {
            lower = length;
        } else {
            upper = length;
        }
        let secant_length = length * descent_rate
            / (descent_rate + derivative).max(WOLFE_CURVATURE_RATIO * descent_rate);
        length = match (lower > 0.0, upper.is_finite()) {
            (true, true) => (lower * upper).sqrt(),
            (true, false) => secant_length,
            (false, _) => secant_length.min(if overshoots { 0.1 } else { 0.7 } * length),
        };
    }
    lower
}
