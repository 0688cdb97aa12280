//! The variables of the interior-point method, and Mehrotra's (1992) predictor-corrector step.

use super::newton_system::NewtonSystem;
use crate::linalg::simd::{assign, axpy, dot, max_over, sum_over};

/// The lower clamp on Mehrotra's centering parameter, so that the corrector never targets the
/// boundary.
const MIN_CENTERING: f64 = 1e-8;
/// The fraction-to-boundary factor for a short step. It is conservative because a short step that
/// ends near a bound makes the next one shorter still. Empirical.
const MIN_BOUNDARY_FRACTION: f64 = 0.9;
/// The fraction-to-boundary factor for a nearly full step. Empirical.
const MAX_BOUNDARY_FRACTION: f64 = 0.9995;
/// The ratio of μ‖Δβ‖² to the complementarity above which the primal and dual step lengths are made
/// equal. Unequal lengths converge faster, but violate stationarity in the quadratic term.
/// Empirical.
const EQUAL_STEP_THRESHOLD: f64 = 0.1;

/// One entry per piecewise linear term. Its residual is `positive_part − negative_part`, and its
/// dual variable is `upper_bound − upper_slack = lower_bound + lower_slack`. On the central path,
/// `positive_part·upper_slack = negative_part·lower_slack = σ`, the barrier parameter.
pub(super) struct BarrierVariables {
    pub residual: Vec<f64>,
    positive_part: Vec<f64>,
    negative_part: Vec<f64>,
    upper_slack: Vec<f64>,
    lower_slack: Vec<f64>,
    upper_bound: Vec<f64>,
    lower_bound: Vec<f64>,
    /// The work vectors of a step, reused to avoid the page faults of new allocations.
    scratch: [Vec<f64>; 8],
}

impl BarrierVariables {
    /// The variables that satisfy the centrality conditions at `sigma` for the given residuals.
    pub fn new(
        residual: Vec<f64>,
        lower_bound: Vec<f64>,
        upper_bound: Vec<f64>,
        sigma: f64,
    ) -> Self {
        let allocate = |()| vec![0.0; residual.len()];
        let [mut positive_part, mut negative_part, mut upper_slack, mut lower_slack] =
            [(); 4].map(allocate);
        let scratch = [(); 8].map(allocate);
        // The root of a quadratic, in the form that does not cancel for either sign of r.
        let smooth_positive_part = |r: f64, bound_width: f64| {
            let scale = sigma / bound_width;
            let large_root = 0.5 * r.abs() + (0.25 * r * r + scale * scale).sqrt();
            scale + if r > 0.0 { large_root } else { scale * scale / large_root }
        };
        assign!(positive_part, |residual, lower_bound, upper_bound| {
            smooth_positive_part(residual, upper_bound - lower_bound)
        });
        assign!(negative_part, |residual, lower_bound, upper_bound| {
            smooth_positive_part(-residual, upper_bound - lower_bound)
        });
        assign!(upper_slack, |positive_part| sigma / positive_part);
        assign!(lower_slack, |negative_part| sigma / negative_part);
        Self {
            residual,
            positive_part,
            negative_part,
            upper_slack,
            lower_slack,
            upper_bound,
            lower_bound,
            scratch,
        }
    }

    /// Computes each dual variable from its nearer bound, which is the more accurate.
    pub fn write_duals(&self, duals: &mut [f64]) {
        let Self { upper_slack, lower_slack, upper_bound, lower_bound, .. } = self;
        assign!(*duals, |upper_slack, lower_slack, upper_bound, lower_bound| {
            if upper_slack < lower_slack {
                upper_bound - upper_slack
            } else {
                lower_bound + lower_slack
            }
        });
    }

    pub fn complementarity(&self) -> f64 {
        dot(&self.positive_part, &self.upper_slack) + dot(&self.negative_part, &self.lower_slack)
    }

    /// The smoothed |residual| of term `k` divided by its smaller slack. Along the central path it
    /// decreases if the optimal residual is zero and increases otherwise, in any units (Tapia's
    /// indicator).
    pub fn tapia_indicator(&self, k: usize) -> f64 {
        (self.positive_part[k] + self.negative_part[k])
            / self.upper_slack[k].min(self.lower_slack[k])
    }

    /// Takes one predictor-corrector step, and returns the change of β. Returns `None` if the
    /// factorization fails or the step is not finite.
    pub fn take_step(
        &mut self,
        system: &NewtonSystem<'_>,
        stationarity_residual: &[f64],
        mu: f64,
    ) -> Option<Vec<f64>> {
        let complementarity = self.complementarity();
        let Self {
            residual,
            positive_part: positive,
            negative_part: negative,
            upper_slack: upper,
            lower_slack: lower,
            scratch,
            ..
        } = self;
        let [
            scaling,
            offset,
            dual_delta,
            fit_delta,
            positive_target,
            negative_target,
            positive_delta,
            negative_delta,
        ] = scratch;
        positive_target.fill(0.0);
        negative_target.fill(0.0);
        assign!(*scaling, |positive, negative, upper, lower| {
            upper * lower / (positive * lower + negative * upper)
        });
        let factorization = system.factor(scaling, mu)?;
        let mut beta_delta = Vec::new();
        let mut primal_length = 0.0;
        let mut dual_length = 0.0;
        for is_corrector in [false, true] {
            if is_corrector {
                let predicted_complementarity = sum_over(
                    [positive, positive_delta, upper, dual_delta],
                    |[p, dp, slack, da]| (p + primal_length * dp) * (slack - dual_length * da),
                ) + sum_over(
                    [negative, negative_delta, lower, dual_delta],
                    |[n, dn, slack, da]| (n + primal_length * dn) * (slack + dual_length * da),
                );
                let centering =
                    (predicted_complementarity / complementarity).powi(3).clamp(MIN_CENTERING, 1.0);
                let sigma = complementarity / (2 * upper.len()) as f64 * centering;
                assign!(*positive_target, |positive_delta, dual_delta, upper| {
                    (sigma + positive_delta * dual_delta) / upper
                });
                assign!(*negative_target, |negative_delta, dual_delta, lower| {
                    (sigma - negative_delta * dual_delta) / lower
                });
            }
            assign!(*offset, |positive_target, negative_target, residual| {
                positive_target - negative_target - residual
            });
            beta_delta =
                factorization.solve(stationarity_residual, scaling, offset, dual_delta, fit_delta);
            if factorization.is_inaccurate(scaling, fit_delta) {
                drop(factorization);
                system.may_drop_rows.set(false);
                return self.take_step(system, stationarity_residual, mu);
            }
            assign!(*positive_delta, |positive_target, positive, dual_delta, upper| {
                positive_target - positive + positive * dual_delta / upper
            });
            assign!(*negative_delta, |negative_target, negative, dual_delta, lower| {
                negative_target - negative - negative * dual_delta / lower
            });
            primal_length = choose_step_length(max_over(
                [positive_delta, positive, negative_delta, negative],
                |[dp, p, dn, n]| (-dp / p).max(-dn / n),
            ));
            dual_length =
                choose_step_length(max_over([dual_delta, upper, lower], |[da, upper, lower]| {
                    (da / upper).max(-da / lower)
                }));
            if mu * dot(&beta_delta, &beta_delta) > EQUAL_STEP_THRESHOLD * complementarity {
                primal_length = primal_length.min(dual_length);
                dual_length = primal_length;
            }
        }
        axpy(-primal_length, fit_delta, residual);
        axpy(primal_length, positive_delta, positive);
        axpy(primal_length, negative_delta, negative);
        axpy(-dual_length, dual_delta, upper);
        axpy(dual_length, dual_delta, lower);
        beta_delta.iter_mut().for_each(|value| *value *= primal_length);
        dot(&beta_delta, &beta_delta).is_finite().then_some(beta_delta)
    }
}

/// The fraction-to-boundary rule, for a direction that reaches a bound at length
/// 1/`inverse_max_length`. The fraction rises linearly with that length, and is at its maximum from
/// a length of 1/1.2.
fn choose_step_length(inverse_max_length: f64) -> f64 {
    let interpolation = (1.2 / inverse_max_length).min(1.0);
    let fraction =
        MIN_BOUNDARY_FRACTION + (MAX_BOUNDARY_FRACTION - MIN_BOUNDARY_FRACTION) * interpolation;
    (fraction / inverse_max_length).min(1.0)
}
