//! Newton steps that bring β close enough to the solution for a small working set of rows.
//!
//! Averaged over many rows, the loss is nearly quadratic. Its gradient is −score, and its Hessian
//! is twice the density of the residuals at zero times the mean of xxᵀ over the rows near zero.

mod band;
mod line_search;
mod quadratic;

use std::mem::take;

use self::band::Band;
use super::iterate::Iterate;
use super::subproblem::{Datafit, ProxTerm};
use super::tuning::*;
use super::warm_start::restart_from_subsample;
use super::workspace::{InnerSolver, Workspace};
use crate::design::{Gram, MIN_COLUMNS_PER_NONZERO};
use crate::linalg::simd::{axpy, dot, vectorized};

/// E max(Z, 0) = 1/√(2π) for a standard normal Z. A step that changes the residuals by an RMS of s
/// changes the sign of this fraction of the rows with |r| ≤ s.
const CROSSING_FRACTION: f64 = 0.4;
/// The minimum curvature along a direction, relative to the Hessian's mean diagonal. It is needed
/// because the rows in the band may all be identical, which makes the Hessian singular.
const MIN_RELATIVE_CURVATURE: f64 = 1e-8;

/// The input of row screening.
pub(super) struct WorkingSetPlan {
    /// The starting point on the working set, usually one Newton step ahead of the iterate.
    pub initial_beta: Vec<f64>,
    /// A residual of the iterate with |r_i|/leverage_i up to this value may change sign.
    pub half_width: f64,
}

/// Takes Newton steps from `iterate` until few residuals are expected to change sign, or the steps
/// stall.
pub(super) fn plan_working_set(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    iterate: &mut Iterate,
    workspace: &mut Workspace,
    solve_inner: InnerSolver,
) -> WorkingSetPlan {
    workspace.leverage.measure(datafit, prox);
    let row_count = datafit.row_count();
    let column_count = iterate.beta.len();
    let band_size = (row_count * column_count)
        .isqrt()
        .max(MIN_BAND_ROWS_PER_COLUMN * column_count)
        .max(MIN_BAND_ROWS)
        .min(row_count / 2);
    let estimate_band = |size: usize, iterate: &Iterate, workspace: &Workspace| {
        Band::estimate(size, datafit.weight, &iterate.residual, &workspace.leverage)
    };
    let mut band = estimate_band(band_size, iterate, workspace);
    let mut has_ties = band.min_abs_residual <= prox.tie_tolerance
        || !workspace.is_single_use && has_inconsistent_duals(datafit, prox, iterate);
    if has_ties {
        break_ties(datafit, prox, iterate);
        band = estimate_band(band_size, iterate, workspace);
    }
    let mut previous_rms_change = f64::INFINITY;
    let mut damping = 0.0;
    let mut pass_count = 0;
    let mut may_restart = true;
    while band.curvature().is_normal() {
        crate::interrupt::check();
        let hessian = match workspace.hessian.take() {
            Some(hessian) if !hessian.is_diagonal() => hessian,
            diagonal => choose_initial_hessian(datafit, prox, &band, iterate, workspace, diagonal),
        };
        let step = NewtonStep::new(&hessian, band.curvature(), damping, iterate, prox);
        let is_diagonal = workspace.hessian.insert(hessian).is_diagonal();

        let crossing_count =
            CROSSING_FRACTION * step.rms_change / band.half_width * band_size as f64;
        let support_size = step.target.iter().filter(|&&beta| beta != 0.0).count();
        let set_size = choose_working_set_size(crossing_count, support_size, workspace);
        let is_distant = set_size > row_count || damping > MIN_DAMPING && set_size > row_count / 4;
        if is_distant
            && take(&mut may_restart)
            && restart_from_subsample(datafit, prox, iterate, workspace, solve_inner)
        {
            band = estimate_band(band_size, iterate, workspace);
            has_ties = band.min_abs_residual <= prox.tie_tolerance;
            if has_ties {
                break_ties(datafit, prox, iterate);
                band = estimate_band(band_size, iterate, workspace);
            }
            previous_rms_change = f64::INFINITY;
            damping = 0.0;
            continue;
        }

        let has_large_support = prox.is_nearly_linear() && support_size >= LARGE_SUPPORT_SIZE;
        let stall_ratio = if has_large_support { LARGE_SUPPORT_STALL_RATIO } else { STALL_RATIO };
        let has_stalled = step.rms_change > stall_ratio * previous_rms_change;
        // A dense product with few nonzero coefficients reads only their columns.
        let has_sparse_target = MIN_COLUMNS_PER_NONZERO * support_size <= column_count
            && !has_ties
            && !datafit.design.is_sparse();
        let may_skip_verification =
            workspace.is_single_use && column_count >= MIN_COLUMNS_TO_SCREEN;
        let may_exceed_plan = datafit.loss.tail_probability() < EXTREME_TAIL_PROBABILITY
            && set_size > LARGE_WORKING_SET_SIZE;
        let row_reduction = match has_sparse_target || may_skip_verification || may_exceed_plan {
            true => HIGH_TARGET_ROW_REDUCTION,
            false => TARGET_ROW_REDUCTION,
        };
        let has_converged =
            set_size <= row_count / row_reduction || crossing_count <= support_size as f64 + 3.0;
        let should_abort = pass_count == MAX_NEWTON_PASSES
            || has_stalled && (set_size <= row_count / 2 || pass_count >= MIN_PASSES_BEFORE_ABORT);
        if has_converged || should_abort {
            let measure_width = |size: usize| estimate_band(size, iterate, workspace).half_width;
            let extrapolated_width = band.half_width * set_size as f64 / band_size as f64;
            let half_width = if !has_converged {
                // The quadratic model is unreliable, so row screening expands the set as needed.
                measure_width(set_size.min(row_count / 3))
            } else if set_size > MAX_EXTRAPOLATED_BAND_ROWS {
                // For an extreme quantile, the density rises steeply outside the band.
                extrapolated_width.min(measure_width((2 * set_size).min(row_count)))
            } else {
                extrapolated_width
            };
            let initial_beta =
                if set_size <= row_count { step.target } else { iterate.beta.clone() };
            return WorkingSetPlan { initial_beta, half_width };
        }

        let is_short_step = step.apply(datafit, prox, iterate, workspace, has_sparse_target) < 0.5;
        pass_count += 1;
        previous_rms_change = step.rms_change;
        band = estimate_band(band_size, iterate, workspace);
        if is_short_step || has_stalled {
            // Either the columns are correlated, or no row in the band constrains some direction.
            if is_diagonal {
                // Steps with the full Hessian are not comparable with the earlier ones.
                previous_rms_change = f64::INFINITY;
            } else if is_short_step {
                damping = (10.0 * damping).clamp(MIN_DAMPING, MAX_DAMPING);
            }
            workspace.hessian =
                Some(band.estimate_hessian(datafit, &iterate.residual, &workspace.leverage));
        }
    }
    WorkingSetPlan { initial_beta: iterate.beta.clone(), half_width: f64::INFINITY }
}

/// The full Hessian if it is cheap and not dominated by μ, and otherwise its diagonal.
fn choose_initial_hessian(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    band: &Band,
    iterate: &Iterate,
    workspace: &Workspace,
    cached_diagonal: Option<Gram>,
) -> Gram {
    let residual = &iterate.residual;
    let leverage = &workspace.leverage;
    let diagonal = cached_diagonal
        .unwrap_or_else(|| band.estimate_diagonal_hessian(datafit, residual, leverage));
    let is_cheap = iterate.beta.len() <= MAX_COLUMNS_FOR_FULL_HESSIAN || datafit.design.is_sparse();
    let exceeds_mu =
        band.curvature() * diagonal.mean_diagonal() > MIN_CURVATURE_TO_MU_RATIO * prox.mu;
    if is_cheap && exceeds_mu {
        band.estimate_hessian(datafit, residual, leverage)
    } else {
        diagonal
    }
}

/// The rows needed for `crossing_count` expected sign changes. The logarithmic term widens the band
/// for a large count, where the tail of the residual changes would also contain some crossings.
fn choose_working_set_size(
    crossing_count: f64,
    support_size: usize,
    workspace: &Workspace,
) -> usize {
    let rows_per_crossing = ROWS_PER_CROSSING + (crossing_count / 100.0).ln().max(0.0);
    let rows_per_coefficient = match workspace.leverage.is_uniform() {
        true => ROWS_PER_COEFFICIENT,
        false => ROWS_PER_COEFFICIENT_WITH_LEVERAGE,
    };
    ((rows_per_crossing * crossing_count) as usize)
        .saturating_add(rows_per_coefficient * support_size + EXTRA_ROW_COUNT)
}

/// The step to the minimizer of the quadratic model.
struct NewtonStep {
    /// The minimizer.
    target: Vec<f64>,
    /// target − β
    direction: Vec<f64>,
    /// The root mean square change of the residuals near zero.
    rms_change: f64,
    /// The model's negative directional derivative along `direction`.
    descent_rate: f64,
}

impl NewtonStep {
    fn new(
        hessian: &Gram,
        curvature: f64,
        damping: f64,
        iterate: &Iterate,
        prox: &ProxTerm<'_>,
    ) -> Self {
        let target = quadratic::minimize_model(hessian, curvature, damping, iterate, prox);
        let mut direction = target.clone();
        axpy(-1.0, &iterate.beta, &mut direction);
        let squared_norm = dot(&direction, &direction);
        let mean_square_change = hessian.quadratic_form(&direction).max(0.0);
        let min_mean_square = MIN_RELATIVE_CURVATURE * hessian.mean_diagonal() * squared_norm;
        Self {
            target,
            direction,
            rms_change: mean_square_change.max(min_mean_square).sqrt(),
            descent_rate: curvature * mean_square_change + prox.mu * squared_norm,
        }
    }

    /// Updates `iterate` in one pass, and returns the step length that the line search accepted.
    /// With `has_sparse_target`, it multiplies X by the target, which has fewer nonzeros than the
    /// direction.
    fn apply(
        &self,
        datafit: Datafit<'_>,
        prox: &ProxTerm<'_>,
        iterate: &mut Iterate,
        workspace: &mut Workspace,
        has_sparse_target: bool,
    ) -> f64 {
        workspace.stats.newton_row_count += datafit.row_count();
        let Self { target, direction, descent_rate, .. } = self;
        let fit_delta = &mut workspace.row_scratch;
        fit_delta.resize(datafit.row_count(), 0.0);
        if has_sparse_target {
            datafit.design.multiply(target, fit_delta);
            let rows = fit_delta.iter_mut().zip(datafit.y).zip(&iterate.residual);
            rows.for_each(|((delta, y), residual)| *delta -= y - residual);
        } else {
            datafit.design.multiply(direction, fit_delta);
        }
        let length = line_search::find_step_length(
            datafit,
            prox,
            iterate,
            direction,
            fit_delta,
            *descent_rate,
        );
        axpy(length, direction, &mut iterate.beta);
        axpy(-length, fit_delta, &mut iterate.residual);
        iterate.set_duals_from_residuals(datafit);
        length
    }
}

/// Whether the dual variables disagree with the signs of the residuals, as after an unfinished
/// solve.
fn has_inconsistent_duals(datafit: Datafit<'_>, prox: &ProxTerm<'_>, iterate: &Iterate) -> bool {
    datafit.loss.total_duality_gap(datafit.weight, &iterate.dual, &iterate.residual)
        > 8.0 * prox.tie_tolerance
}

/// Perturbs every residual by less than the tie tolerance. Residuals that were tied at zero then
/// have a density, so Newton steps can assign them signs that balance the score.
fn break_ties(datafit: Datafit<'_>, prox: &ProxTerm<'_>, iterate: &mut Iterate) {
    let residuals = iterate.residual.iter_mut().enumerate();
    vectorized(
        #[inline(always)]
        || residuals.for_each(|(i, residual)| *residual += prox.tie_tolerance * hash_to_jitter(i)),
    );
    iterate.set_duals_from_residuals(datafit);
}

/// A nonzero number in (−1, 1), equidistributed over the row indices (Fibonacci hashing).
#[inline(always)]
fn hash_to_jitter(row: usize) -> f64 {
    /// 2³² divided by the golden ratio.
    const MULTIPLIER: u32 = 0x9E37_79B9;
    f64::from(((row as u32).wrapping_mul(MULTIPLIER) | 1) as i32) / 2f64.powi(31)
}
