//! The lower bound on the proximal weight μ of a tracking step.
//!
//! With autocorrelated noise the iterates seem to lag, and the controller in `dca-core` would lower μ
//! until each batch is fitted on its own. The bound prevents that. It rests on the curvature of the
//! loss, which is 1/s in standardized coordinates for the residual scale s = 1/(2f(0)).

use super::step::StepProblem;
use crate::design::Gram;

/// μ divided by the curvature. A step then corrects at most 1/(1 + 3) of the error.
const MIN_MU_PER_CURVATURE: f64 = 3.0;
/// The bound takes s as at least this, in units of the response's scale, or rows that lie exactly
/// on the fit would make it infinite. The value is empirical.
const MIN_RESIDUAL_SCALE: f64 = 0.03;
/// A residual above this multiple of s (3.75σ for Gaussian noise at the median) is outside the
/// region where the loss has the curvature 1/s.
const QUADRATIC_RADIUS: f64 = 3.0;

/// The bound where the loss has the curvature 1/`residual_scale` along every column.
pub(super) fn curvature_bound(residual_scale: f64) -> f64 {
    MIN_MU_PER_CURVATURE / residual_scale.max(MIN_RESIDUAL_SCALE)
}

/// The bound for a step on `problem`, given the recent `mean_loss` and the previous step's `last_mu`.
pub(super) fn lower_bound(problem: &StepProblem<'_>, mean_loss: f64, last_mu: f64) -> f64 {
    let bound = curvature_bound(problem.residual_scale);
    if last_mu > bound {
        bound
    } else if has_misfit_column(problem) {
        0.0
    } else if mean_loss > QUADRATIC_RADIUS * problem.residual_scale {
        // A misfit column may be too sparse to occur in every batch, so μ keeps what it has lost.
        last_mu
    } else {
        bound
    }
}

/// Whether large residuals are a minority of the batch, but carry most of some column's sum of
/// squares. After a jump in a sparse column's coefficient s stays small, since most rows still fit,
/// although the loss has no curvature along that column.
fn has_misfit_column(problem: &StepProblem<'_>) -> bool {
    let radius = QUADRATIC_RADIUS * problem.residual_scale;
    let signed_weights = Vec::from_iter(
        (problem.rows.weight.iter().zip(&problem.estimate.residual))
            .map(|(weight, residual)| weight.copysign(residual.abs() - radius)),
    );
    let large_weights = Vec::from_iter(signed_weights.iter().map(|weight| weight.max(0.0)));
    if signed_weights.iter().sum::<f64>() > 0.0 || large_weights.iter().all(|&weight| weight == 0.0)
    {
        return false;
    }
    let [large, total] = [&large_weights[..], problem.rows.weight]
        .map(|weights| Gram::diagonal(problem.rows.design, None, weights).into_values());
    large.iter().zip(total).any(|(large, total)| 2.0 * large > total)
}
