//! A primal-dual interior-point method (Frisch–Newton, in Portnoy and Koenker 1997). Its cost is
//! nearly independent of μ, of ties and of collinearity.
//!
//! Each row is one piecewise linear term of the objective, and so is each penalized coefficient,
//! with residual −β_j.

mod newton_system;
mod variables;

use std::cell::Cell;
use std::mem::replace;

use self::newton_system::NewtonSystem;
use self::variables::BarrierVariables;
use super::iterate::Iterate;
use super::stats::SolverStats;
use super::subproblem::{Datafit, ProxTerm};
use super::tuning::{
    INITIAL_BARRIER_FACTORS, MAX_INTERIOR_ITERATIONS, MIN_WELL_CONDITIONED_SCHUR_MU,
};
use crate::design::NormalMatrix;
use crate::linalg::simd::{axpy, max_abs, sum_over};
use crate::stats::quantile::select_rank;

/// The weight given to a zero-weight row, relative to the mean weight. The barrier needs a nonempty
/// interior, and this value is far below roundoff in the objective.
const MIN_RELATIVE_WEIGHT: f64 = 1e-30;
/// The gap, in tie tolerances, below which each iteration also evaluates β with exact zeros. That
/// costs a pass, so it is skipped in the early iterations. Empirical.
const SPARSIFY_GAP_RATIO: f64 = 100.0;
/// The ‖Δβ‖∞ above which the residuals are recomputed instead of updated. A poorly determined
/// coefficient may take large steps that cancel, and their roundoff would remain. Empirical.
const MAX_INCREMENTAL_STEP_NORM: f64 = 4.0;
/// The consecutive iterations without halving the gap that end a run whose complementarity is
/// negligible, since roundoff then limits the accuracy. Empirical.
const MAX_STALLED_ITERATIONS: usize = 3;

/// Sets `iterate` to the point with the smallest duality gap that it visits, and returns that gap.
pub(super) fn solve(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    iterate: &mut Iterate,
    stats: &mut SolverStats,
) -> f64 {
    let design = datafit.design;
    let row_count = datafit.row_count();
    let column_count = iterate.beta.len();
    let min_aspect_ratio = if prox.mu < MIN_WELL_CONDITIONED_SCHUR_MU { 2 } else { 1 };
    let uses_schur_complement = column_count > min_aspect_ratio * row_count;
    let transpose =
        uses_schur_complement.then(|| design.transpose_rows(&Vec::from_iter(0..row_count)));
    if let Some(normal_matrix) = NormalMatrix::new(transpose.as_ref().unwrap_or(design)) {
        let system = &NewtonSystem {
            design,
            penalized_columns: (0..column_count).filter(|&j| prox.l1[j] > 0.0).collect(),
            normal_matrix,
            uses_schur_complement,
            may_drop_rows: Cell::new(!design.is_sparse()),
        };
        let mut best_gap = f64::INFINITY;
        for barrier_factor in INITIAL_BARRIER_FACTORS {
            let variables = initialize_variables(
                datafit,
                prox,
                iterate,
                &system.penalized_columns,
                barrier_factor,
            );
            let state =
                InteriorState { datafit, prox, system, variables, beta: iterate.beta.clone() };
            best_gap = state.follow_central_path(iterate, best_gap, stats);
            iterate.update_residuals(datafit);
            if best_gap <= prox.target_gap.max(4.0 * prox.tie_tolerance) {
                break;
            }
            system.may_drop_rows.set(false);
        }
    }
    iterate.duality_gap(datafit, prox)
}

/// A centered starting point, whose barrier smooths the loss over about the distance that the
/// residuals have to move, times `barrier_factor`.
fn initialize_variables(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    iterate: &Iterate,
    penalized_columns: &[usize],
    barrier_factor: f64,
) -> BarrierVariables {
    let upper_abs_quartile = |values: &[f64]| {
        select_rank(&mut Vec::from_iter(values.iter().map(|x| x.abs())), values.len() * 3 / 4)
    };
    let residual_scale = upper_abs_quartile(&iterate.residual)
        .max(1e-3 * upper_abs_quartile(datafit.y))
        .max(1e3 * prox.tie_tolerance);
    let mean_weight = datafit.weight.iter().sum::<f64>() / datafit.row_count() as f64;
    let sigma = (0.5 * barrier_factor * mean_weight * residual_scale).max(1e-100);
    let min_weight = MIN_RELATIVE_WEIGHT * mean_weight;
    let row_bounds =
        datafit.weight.iter().map(|weight| datafit.loss.dual_bounds(weight.max(min_weight)));
    let penalty_bounds = penalized_columns.iter().map(|&j| (-prox.l1[j], prox.l1[j]));
    let (lower_bound, upper_bound) = row_bounds.chain(penalty_bounds).unzip();
    let penalty_residuals = penalized_columns.iter().map(|&j| -iterate.beta[j]);
    let residual = iterate.residual.iter().copied().chain(penalty_residuals).collect();
    BarrierVariables::new(residual, lower_bound, upper_bound, sigma)
}

/// A point near the central path.
struct InteriorState<'a> {
    datafit: Datafit<'a>,
    prox: &'a ProxTerm<'a>,
    system: &'a NewtonSystem<'a>,
    variables: BarrierVariables,
    beta: Vec<f64>,
}

impl InteriorState<'_> {
    /// Iterates until convergence or a stall. Each point that improves on `best_gap` is written to
    /// `best_iterate`, without its residuals. Returns the best gap.
    fn follow_central_path(
        mut self,
        best_iterate: &mut Iterate,
        mut best_gap: f64,
        stats: &mut SolverStats,
    ) -> f64 {
        let prox = self.prox;
        let row_count = self.datafit.row_count();
        let column_count = self.beta.len();
        let mut dual = vec![0.0; self.variables.residual.len()];
        let mut indicators = vec![0.0; column_count];
        let initial_complementarity = self.variables.complementarity();
        let mut best_interior_gap = f64::INFINITY;
        let mut stall_count = 0;
        for _ in 0..MAX_INTERIOR_ITERATIONS {
            crate::interrupt::check();
            stats.interior_row_count += row_count;
            self.variables.write_duals(&mut dual);
            let mut score = vec![0.0; column_count];
            self.datafit.design.add_transpose_product(&dual[..row_count], &mut score);
            let complementarity = self.variables.complementarity();

            let sparse_beta =
                self.sparsify_beta(&mut indicators, complementarity / initial_complementarity);
            let interior_gap = self.evaluate_gap(&self.beta, &dual, &score);
            let sparse_gap = match interior_gap <= SPARSIFY_GAP_RATIO * prox.tie_tolerance {
                true => self.evaluate_gap(&sparse_beta, &dual, &score),
                false => f64::INFINITY,
            };
            // Exact zeros are preferred unless they add more than the tie tolerance to the gap.
            let (gap, beta) = match sparse_gap <= interior_gap + prox.tie_tolerance {
                true => (sparse_gap, &sparse_beta),
                false => (interior_gap + prox.tie_tolerance, &self.beta),
            };
            if gap < best_gap {
                best_gap = gap;
                best_iterate.beta.copy_from_slice(beta);
                best_iterate.score.copy_from_slice(&score);
                best_iterate.dual.copy_from_slice(&dual[..row_count]);
            }
            stall_count = if interior_gap < 0.5 * best_interior_gap { 0 } else { stall_count + 1 };
            best_interior_gap = best_interior_gap.min(interior_gap);
            let is_complementarity_negligible = complementarity
                < (1e-3 * best_interior_gap.max(prox.target_gap))
                    .min(1e-6 * initial_complementarity);
            if gap <= 0.8 * prox.target_gap
                || stall_count >= MAX_STALLED_ITERATIONS && is_complementarity_negligible
                || !self.take_step(&dual, &score)
            {
                break;
            }
        }
        best_gap
    }

    /// β with the coefficients that converge to zero set to zero: those whose Tapia indicator
    /// decreased and whose magnitude is O(√`relative_complementarity`). It updates `indicators`.
    fn sparsify_beta(&self, indicators: &mut [f64], relative_complementarity: f64) -> Vec<f64> {
        let threshold = 10.0 * relative_complementarity.sqrt() * max_abs(&self.beta).max(1.0);
        let mut sparse_beta = self.beta.clone();
        for (k, &j) in (self.datafit.row_count()..).zip(&self.system.penalized_columns) {
            let previous_indicator = replace(&mut indicators[j], self.variables.tapia_indicator(k));
            let magnitude = self.beta[j].abs();
            if indicators[j] < previous_indicator && magnitude < threshold
                || magnitude <= self.prox.tie_tolerance
            {
                sparse_beta[j] = 0.0;
            }
        }
        sparse_beta
    }

    /// The duality gap at `beta`, which takes a pass over the rows unless `beta` is the current
    /// one.
    fn evaluate_gap(&self, beta: &[f64], dual: &[f64], score: &[f64]) -> f64 {
        let Datafit { design, weight, loss, .. } = self.datafit;
        let residual = &self.variables.residual[..];
        let row_gap = if beta == self.beta {
            loss.total_duality_gap(weight, dual, residual)
        } else {
            let mut beta_difference = self.beta.clone();
            axpy(-1.0, beta, &mut beta_difference);
            let mut residual_delta = vec![0.0; weight.len()];
            design.multiply(&beta_difference, &mut residual_delta);
            sum_over(
                [weight, dual, residual, &residual_delta],
                |[weight, dual, residual, delta]| loss.duality_gap(weight, dual, residual + delta),
            )
        };
        row_gap + self.prox.duality_gap(beta, score)
    }

    /// Returns false if no finite step could be computed.
    fn take_step(&mut self, dual: &[f64], score: &[f64]) -> bool {
        let Self { datafit, prox, system, variables, beta } = self;
        let mut stationarity_residual =
            Vec::from_iter((0..beta.len()).map(|j| prox.negative_gradient(j, score, beta)));
        for (&j, penalty_dual) in system.penalized_columns.iter().zip(&dual[datafit.row_count()..])
        {
            stationarity_residual[j] += penalty_dual;
        }
        let Some(beta_delta) = variables.take_step(system, &stationarity_residual, prox.mu) else {
            return false;
        };
        axpy(1.0, &beta_delta, beta);
        if max_abs(&beta_delta) > MAX_INCREMENTAL_STEP_NORM {
            system
                .multiply(&Vec::from_iter(beta.iter().map(|beta| -beta)), &mut variables.residual);
            axpy(1.0, datafit.y, &mut variables.residual[..datafit.row_count()]);
        }
        true
    }
}
