//! Coordinate ascent on the dual problem, which is the fastest method unless μ is very small:
//!
//! maximize y·a − ‖soft(z, l1)‖²/2μ over the box of dual variables a,
//! where z = Xᵀa + linear_term + μ·prox_center.
//!
//! Sweeps over the rows run until the set of free dual variables is nearly identified, and an
//! active-set method finishes. The primal solution is β = soft(z, l1)/μ.

mod active_set;
mod sweep;

use std::mem::replace;

use self::active_set::ActiveSet;
use self::sweep::DualAscent;
use super::iterate::{Iterate, find_rows_in_band};
use super::stats::SolverStats;
use super::subproblem::{Datafit, ProxTerm};
use super::tuning::*;
use crate::design::{Design, NormalMatrix};
use crate::linalg::simd::{axpy, max_over, soft_threshold, sum_over};

/// Returns the duality gap if it meets the target. Once it has spent the estimated cost of an
/// interior-point solve, it returns `None` and restores β.
pub(super) fn solve(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    iterate: &mut Iterate,
    stats: &mut SolverStats,
) -> Option<f64> {
    let sensitivity = estimate_residual_sensitivity(datafit, prox);
    // Roundoff in the dual variables alone would exceed the target gap.
    if sensitivity * f64::EPSILON > prox.target_gap {
        return None;
    }
    let design = datafit.design.materialize();
    let datafit = Datafit { design: &design, ..datafit };
    let visit_budget =
        datafit.row_count() * estimate_interior_cost_in_sweeps(&design, prox.target_gap);
    let mut ascent = DualAscent::new(datafit, design.matrix()?, prox, iterate, visit_budget, stats);
    let initial_beta = iterate.beta.clone();
    let mut inner_target = prox.target_gap;
    let mut active_set: Option<ActiveSet> = None;
    let mut gap = match run_continuation(&mut ascent, iterate, sensitivity) {
        true => f64::INFINITY,
        false => recover_primal(&mut ascent, iterate, inner_target),
    };
    while gap > prox.target_gap && ascent.visit_budget > 0 {
        active_set.take_if(|set| !set.add_violators(&ascent, iterate));
        if active_set.is_none() {
            active_set = sweep_until(&mut ascent, &mut iterate.dual, gap, inner_target);
        }
        active_set.take_if(|set| !set.maximize(&mut ascent, &mut iterate.dual));
        ascent.consume_budget(datafit.row_count() / 2 + 1);
        inner_target *= INNER_GAP_FRACTION;
        gap = recover_primal(&mut ascent, iterate, inner_target);
    }
    if gap <= prox.target_gap {
        return Some(gap);
    }
    iterate.beta = initial_beta;
    iterate.update_residuals(datafit);
    None
}

/// weight_i·‖x_i‖²/μ, maximized over three rows: the change of a row's residual when its dual
/// variable changes by weight_i.
fn estimate_residual_sensitivity(datafit: Datafit<'_>, prox: &ProxTerm<'_>) -> f64 {
    let row_count = datafit.row_count();
    let sample = (0..row_count)
        .step_by(row_count.div_ceil(3))
        .filter_map(|start| (start..row_count).find(|&i| datafit.weight[i] > 0.0));
    let squared_norms = datafit.design.squared_row_norms(sample.clone());
    sample
        .zip(squared_norms)
        .map(|(i, squared_norm)| datafit.weight[i] * squared_norm / prox.mu)
        .fold(0.0, f64::max)
}

fn estimate_interior_cost_in_sweeps(design: &Design<'_>, target_gap: f64) -> usize {
    let order = NormalMatrix::estimate_dense_order(design);
    let sweep_count = match design.is_sparse() {
        false => DENSE_INTERIOR_COST_IN_SWEEPS + 2 * order,
        true => {
            SPARSE_INTERIOR_COST_IN_SWEEPS
                + order.saturating_pow(3)
                    / (FACTOR_FLOPS_PER_ENTRY_VISIT * design.stored_value_count().max(1))
        }
    };
    let digits = (-target_gap.log10() as usize).clamp(MIN_INTERIOR_DIGITS, MAX_INTERIOR_DIGITS);
    sweep_count * digits / MAX_INTERIOR_DIGITS
}

/// Sweeps with a larger μ that decreases geometrically, each time centered on the latest β. For a
/// small μ, the primal point of the initial dual variables is far from the solution, and ordinary
/// sweeps converge slowly from there. Returns whether continuation was needed.
fn run_continuation(ascent: &mut DualAscent<'_>, iterate: &mut Iterate, sensitivity: f64) -> bool {
    let prox = ascent.prox;
    let row_count = iterate.dual.len();
    let column_count = iterate.beta.len();
    let mean_abs_residual = sum_over([&iterate.residual], |[r]| r.abs()) / row_count as f64;
    let initial_ratio = sensitivity / (CONTINUATION_SENSITIVITY * mean_abs_residual);
    let mut mu = prox.mu * initial_ratio.min(MAX_CONTINUATION_RATIO);
    if row_count <= column_count || mu <= 2.0 * prox.mu {
        return false;
    }
    ascent.working_set = (0..row_count).collect();
    ascent.shrink_threshold = f64::INFINITY;
    let mut center = iterate.beta.clone();
    while mu > prox.mu {
        crate::interrupt::check();
        axpy(mu - prox.mu, &center, &mut ascent.z[..column_count]);
        ascent.sweep_rows(&mut iterate.dual, mu);
        for ((center, z), &l1) in center.iter_mut().zip(&mut ascent.z).zip(prox.l1) {
            let beta = soft_threshold(*z, l1) / mu;
            *z -= (mu - prox.mu) * replace(center, beta);
        }
        mu *= CONTINUATION_DECAY;
    }
    true
}

/// Sweeps until the working set's part of the gap falls from `initial_gap` to `target_gap`, or
/// returns an active set that is predicted to get there sooner.
fn sweep_until(
    ascent: &mut DualAscent<'_>,
    dual: &mut [f64],
    initial_gap: f64,
    target_gap: f64,
) -> Option<ActiveSet> {
    let mut previous_gap = initial_gap;
    // The gap after `setup_cost / 2` sweeps, from which the mean convergence rate is measured.
    let mut baseline_gap = initial_gap;
    ascent.reset_momentum();
    for sweep_count in 1.. {
        crate::interrupt::check();
        let gap = ascent.sweep_rows(dual, ascent.prox.mu);
        // A sweep reports the gap before its updates, so gap·rate estimates the gap after them.
        let rate = (gap / replace(&mut previous_gap, gap)).clamp(0.1, 1.0);
        if gap * rate <= target_gap || ascent.visit_budget == 0 {
            break;
        }
        let max_free_count = ascent.working_set.len().min(ascent.prox.l1.len());
        let setup_cost = ACTIVE_SET_COST_IN_SWEEPS + max_free_count / ACTIVE_ROWS_PER_SWEEP;
        if sweep_count <= setup_cost / 2 {
            baseline_gap = gap;
        }
        // The gap after another `setup_cost` sweeps at the mean rate.
        let predict_gap = || {
            gap * (gap / baseline_gap)
                .powf(setup_cost as f64 / (2 * sweep_count - setup_cost) as f64)
        };
        if sweep_count >= setup_cost
            && predict_gap() > target_gap
            && let Some(active_set) = ActiveSet::new(ascent, dual)
        {
            ascent.consume_budget(setup_cost * ascent.working_set.len());
            return Some(active_set);
        }
        let is_slow = sweep_count >= 2 && rate > SLOW_CONVERGENCE_RATE;
        if is_slow {
            ascent.shuffle_rows();
        }
        ascent.apply_momentum(dual, is_slow);
    }
    None
}

/// Sets β to the primal point of the dual variables, and returns the duality gap over all rows. If
/// that misses the target, the working set becomes the rows whose |residual| is at most the largest
/// one that violates complementarity.
fn recover_primal(ascent: &mut DualAscent<'_>, iterate: &mut Iterate, zero_tolerance: f64) -> f64 {
    let datafit = ascent.datafit;
    let prox = ascent.prox;
    for (j, &z) in ascent.z[..iterate.beta.len()].iter().enumerate() {
        let beta = soft_threshold(z, prox.l1[j]) / prox.mu;
        // Where |z_j| converges to l1_j, roundoff leaves a coefficient too small to affect the gap.
        iterate.beta[j] = if prox.l1[j] > 0.0 && beta.abs() < zero_tolerance { 0.0 } else { beta };
        iterate.score[j] = z - prox.shift_score(j, 0.0);
    }
    let gap = iterate.update_residuals(datafit) + prox.duality_gap(&iterate.beta, &iterate.score);
    if gap > prox.target_gap {
        let rows = [datafit.weight, &iterate.dual, &iterate.residual];
        let max_violation = max_over(rows, move |[weight, dual, r]| {
            r.abs() * f64::from(datafit.loss.duality_gap(weight, dual, r) > 0.0)
        });
        ascent.working_set = find_rows_in_band(datafit.weight, &iterate.residual, max_violation);
        ascent.shrink_threshold = prox.mu * max_violation;
    }
    gap
}
