//! The simplex method with long steps: a pivot crosses breakpoints for as long as the objective
//! decreases (Barrodale and Roberts 1973).
//!
//! For a very small μ the subproblem is effectively a linear program. Its solution is a vertex,
//! which interpolates one row per nonzero coefficient, and the next DC step's solution is a few
//! pivots away.

mod basis;

use std::mem::{replace, take};

use self::basis::Basis;
use super::iterate::{Iterate, find_rows_in_band};
use super::stats::SolverStats;
use super::subproblem::{Datafit, ProxTerm};
use super::tuning::{
    DENSE_TALL_RATIO, MIN_PIVOT_BUDGET, PIVOT_OVERHEAD, PIVOTS_PER_COEFFICIENT, SOLVE_OVERHEAD,
};
use crate::linalg::simd::{assign, axpy, clamp, dot, max_over, soft_threshold};

/// About 500 ε. A reduced cost of smaller magnitude is roundoff, since standardized scores are
/// O(1).
const REDUCED_COST_TOLERANCE: f64 = 1e-13;
/// The gap that an optimal vertex may have from roundoff, as a fraction of the tie tolerance.
/// Empirical.
const VERTEX_GAP_FRACTION: f64 = 1e-3;
/// The lower clamp on the distance to a breakpoint, which keeps its reciprocal finite.
const MIN_BREAKPOINT_DISTANCE: f64 = 1e-200;
/// The ratio test sorts the breakpoints in batches: those within this factor of the nearest
/// remaining one. A pivot crosses few breakpoints, so one batch usually suffices.
const BREAKPOINT_BATCH_RATIO: f64 = 8.0;

/// Returns the duality gap if `iterate` is a vertex and a few pivots from it reach the solution.
pub(super) fn solve(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    iterate: &mut Iterate,
    stats: &mut SolverStats,
) -> Option<f64> {
    let max_pivots = compute_pivot_budget(datafit);
    if !prox.is_nearly_linear()
        || max_pivots < MIN_PIVOT_BUDGET
        || max_pivots < estimate_pivot_count(prox, iterate)
    {
        return None;
    }
    let support = Vec::from_iter((0..iterate.beta.len()).filter(|&j| iterate.beta[j] != 0.0));
    let interpolated_rows = match support.is_empty() {
        true => Vec::new(),
        false => find_rows_in_band(datafit.weight, &iterate.residual, prox.tie_tolerance),
    };
    if interpolated_rows.len() != support.len() {
        return None;
    }
    let basis = Basis::new(datafit.design, &interpolated_rows, support)?;
    iterate.set_duals_from_residuals(datafit);
    let signs =
        iterate.beta.iter().map(|&beta| if beta == 0.0 { 0.0 } else { beta.signum() }).collect();
    let pending_dual_deltas = vec![0.0; datafit.row_count()];
    let mut state = SimplexState { datafit, prox, iterate, basis, signs, pending_dual_deltas };
    let is_optimal = state.pivot_to_optimum(max_pivots, stats);
    state.refine_solution();
    let gap = iterate.update_residuals(datafit) + prox.duality_gap(&iterate.beta, &iterate.score);
    if is_optimal && gap <= prox.target_gap.max(VERTEX_GAP_FRACTION * prox.tie_tolerance) {
        return Some(gap);
    }
    iterate.set_duals_from_residuals(datafit);
    None
}

/// The number of pivots that costs about as much as a solve by the other methods.
fn compute_pivot_budget(datafit: Datafit<'_>) -> usize {
    let row_count = datafit.row_count();
    let value_count = datafit.design.stored_value_count();
    let screened_row_count = row_count.min(DENSE_TALL_RATIO * datafit.design.column_count());
    screened_row_count * row_count.min(value_count / row_count) / row_count
        + SOLVE_OVERHEAD / (value_count + PIVOT_OVERHEAD)
}

/// A multiple of the entering coefficients plus the nonzero ones, of which fewer count if they are
/// nearly stationary.
fn estimate_pivot_count(prox: &ProxTerm<'_>, Iterate { beta, score, dual, .. }: &Iterate) -> usize {
    let kkt_violations = Vec::from_iter((0..beta.len()).map(|j| match beta[j] {
        0.0 => soft_threshold(prox.shift_score(j, score[j]), prox.l1[j]),
        beta => prox.shift_score(j, score[j]) - prox.l1[j].copysign(beta),
    }));
    let support_size = beta.iter().filter(|&&beta| beta != 0.0).count();
    let entering_count =
        (0..beta.len()).filter(|&j| kkt_violations[j] != 0.0 && beta[j] == 0.0).count();
    // A residual that changes sign moves the score by about 2/row_count.
    let crossing_count = dual.len() as f64 * dot(&kkt_violations, &kkt_violations).sqrt() / 2.0;
    PIVOTS_PER_COEFFICIENT * (entering_count + support_size.min(crossing_count as usize))
}

/// A hyperplane on which the objective is not differentiable.
#[derive(Clone, Copy)]
enum Breakpoint {
    /// r_i = 0
    Row(usize),
    /// β_j = 0
    Column(usize),
}

struct SimplexState<'a> {
    datafit: Datafit<'a>,
    prox: &'a ProxTerm<'a>,
    iterate: &'a mut Iterate,
    basis: Basis,
    /// The sign of each basic coefficient, and 0 for the others.
    signs: Vec<f64>,
    /// Changes of the dual variables that have not been added to the score yet.
    pending_dual_deltas: Vec<f64>,
}

impl SimplexState<'_> {
    /// Returns whether it reached an optimal vertex within `max_pivots`.
    fn pivot_to_optimum(&mut self, max_pivots: usize, stats: &mut SolverStats) -> bool {
        for _ in 0..max_pivots {
            crate::interrupt::check();
            self.solve_basic_duals();
            let Some((breakpoint, reduced_cost)) = self.find_steepest_edge() else { return true };
            stats.pivot_count += 1;
            let mut direction = self.leave_breakpoint(breakpoint, reduced_cost);
            direction.iter_mut().for_each(|value| *value *= reduced_cost.signum());
            if !self.take_long_step(direction, reduced_cost.abs()) {
                return false;
            }
        }
        false
    }

    fn negative_gradient(&self, j: usize) -> f64 {
        self.prox.negative_gradient(j, &self.iterate.score, &self.iterate.beta)
    }

    fn set_dual(&mut self, i: usize, dual: f64) {
        self.pending_dual_deltas[i] += dual - replace(&mut self.iterate.dual[i], dual);
    }

    fn update_score(&mut self) {
        self.datafit
            .design
            .add_transpose_product(&self.pending_dual_deltas, &mut self.iterate.score);
        self.pending_dual_deltas.fill(0.0);
    }

    /// Sets the dual variables of the interpolated rows so that the basic coefficients are
    /// stationary.
    fn solve_basic_duals(&mut self) {
        self.update_score();
        let partial_derivative =
            |&j: &usize| self.prox.l1[j] * self.signs[j] - self.negative_gradient(j);
        let gradient = Vec::from_iter(self.basis.column_indices.iter().map(partial_derivative));
        for edge in &self.basis.edges {
            let delta = dot(&edge.direction, &gradient);
            self.pending_dual_deltas[edge.row] = delta;
            self.iterate.dual[edge.row] += delta;
        }
        self.update_score();
    }

    /// Steepest-edge pricing: the active breakpoint with the largest reduced cost per unit of edge
    /// length, and that cost. Returns `None` at an optimal vertex.
    fn find_steepest_edge(&self) -> Option<(Breakpoint, f64)> {
        let row_edges = self.basis.edges.iter().map(|edge| {
            let dual = self.iterate.dual[edge.row];
            let reduced_cost = self.datafit.clamp_dual(edge.row, dual) - dual;
            (Breakpoint::Row(edge.row), reduced_cost, edge.squared_norm)
        });
        // The expected squared norm of a column's edge, for independent entries of unit variance.
        let squared_norm = 1.0 + self.basis.edges.iter().map(|edge| edge.squared_norm).sum::<f64>();
        let column_edges = (0..self.signs.len()).filter(|&j| self.signs[j] == 0.0).map(|j| {
            let reduced_cost = soft_threshold(self.negative_gradient(j), self.prox.l1[j]);
            (Breakpoint::Column(j), reduced_cost, squared_norm)
        });
        let (_, steepest) = row_edges
            .chain(column_edges)
            .filter(|(_, cost, _)| cost.abs() > REDUCED_COST_TOLERANCE)
            .map(|(breakpoint, cost, squared_norm)| {
                (cost * cost / squared_norm, (breakpoint, cost))
            })
            .max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(steepest)
    }

    /// Deactivates `breakpoint`, and returns the direction that keeps all other breakpoints active.
    fn leave_breakpoint(&mut self, breakpoint: Breakpoint, reduced_cost: f64) -> Vec<f64> {
        match breakpoint {
            Breakpoint::Row(i) => {
                self.set_dual(i, self.datafit.dual_bound(i, -reduced_cost));
                self.basis.remove_row(i)
            }
            Breakpoint::Column(j) => {
                self.signs[j] = reduced_cost.signum();
                self.basis.add_column(self.datafit.design, j)
            }
        }
    }

    /// The ratio test: moves along `direction` to the breakpoint where the directional derivative,
    /// initially −`descent_rate`, becomes nonnegative. Returns false if there is no such
    /// breakpoint.
    fn take_long_step(&mut self, direction: Vec<f64>, mut descent_rate: f64) -> bool {
        let mut beta_delta = vec![0.0; self.signs.len()];
        self.basis
            .column_indices
            .iter()
            .zip(&direction)
            .for_each(|(&j, &delta)| beta_delta[j] = delta);
        let fit_delta = self.compute_fit_delta(&beta_delta);
        let mut inverse_steps = self.compute_inverse_steps(&beta_delta, &fit_delta);
        while let threshold = max_over([&inverse_steps], |[x]| x) / BREAKPOINT_BATCH_RATIO
            && threshold > 0.0
        {
            let mut batch =
                Vec::from_iter((0..inverse_steps.len()).filter(|&k| inverse_steps[k] >= threshold));
            batch.sort_by(|&a, &b| inverse_steps[b].total_cmp(&inverse_steps[a]));
            for k in batch {
                let breakpoint =
                    k.checked_sub(fit_delta.len()).map_or(Breakpoint::Row(k), Breakpoint::Column);
                let length = 1.0 / take(&mut inverse_steps[k]);
                descent_rate -= self.cross_breakpoint(breakpoint, &beta_delta, &fit_delta);
                if descent_rate <= 0.0 {
                    axpy(length, &beta_delta, &mut self.iterate.beta);
                    axpy(-length, &fit_delta, &mut self.iterate.residual);
                    self.activate_breakpoint(breakpoint, direction);
                    return true;
                }
            }
        }
        false
    }

    /// X·beta_delta, with exact zeros for the interpolated rows. If those are the majority, they
    /// are not read.
    fn compute_fit_delta(&self, beta_delta: &[f64]) -> Vec<f64> {
        let design = self.datafit.design;
        let edges = &self.basis.edges;
        let mut fit_delta = vec![0.0; self.datafit.row_count()];
        if 2 * edges.len() < fit_delta.len() {
            design.multiply(beta_delta, &mut fit_delta);
            edges.iter().for_each(|edge| fit_delta[edge.row] = 0.0);
        } else {
            let mut is_interpolated = vec![false; fit_delta.len()];
            edges.iter().for_each(|edge| is_interpolated[edge.row] = true);
            let other_rows = Vec::from_iter((0..fit_delta.len()).filter(|&i| !is_interpolated[i]));
            let products = design.multiply_rows(&other_rows, beta_delta);
            other_rows.iter().zip(products).for_each(|(&i, product)| fit_delta[i] = product);
        }
        fit_delta
    }

    /// The reciprocal of the step length to the breakpoint of each row and then of each column, or
    /// 0 if the step moves away from it.
    fn compute_inverse_steps(&self, beta_delta: &[f64], fit_delta: &[f64]) -> Vec<f64> {
        let Iterate { beta, residual, dual, .. } = &*self.iterate;
        let Datafit { weight, loss, .. } = self.datafit;
        let signs = &self.signs;
        let l1 = self.prox.l1;
        // The clamp also turns a breakpoint that roundoff has put just behind into an immediate
        // one.
        let inverse_step = |is_ahead: bool, rate: f64, offset: f64| {
            let distance = clamp(offset * rate.signum(), MIN_BREAKPOINT_DISTANCE, f64::MAX);
            f64::from(is_ahead) * rate.abs() / distance
        };
        let mut inverse_steps = vec![0.0; fit_delta.len() + beta_delta.len()];
        let (row_part, column_part) = inverse_steps.split_at_mut(fit_delta.len());
        assign!(*row_part, |fit_delta, residual, dual, weight| {
            let is_ahead = (dual - weight * loss.derivative(-fit_delta)) * fit_delta > 0.0;
            inverse_step(is_ahead, fit_delta, residual)
        });
        assign!(*column_part, |beta_delta, beta, signs, l1| {
            inverse_step(signs * beta_delta * l1 < 0.0, -beta_delta, beta)
        });
        inverse_steps
    }

    /// Flips the sign at `breakpoint`, and returns the increase of the directional derivative.
    fn cross_breakpoint(
        &mut self,
        breakpoint: Breakpoint,
        beta_delta: &[f64],
        fit_delta: &[f64],
    ) -> f64 {
        match breakpoint {
            Breakpoint::Row(i) => {
                let old_dual = self.iterate.dual[i];
                let new_dual = self.datafit.dual_bound(i, -fit_delta[i]);
                self.set_dual(i, new_dual);
                (old_dual - new_dual) * fit_delta[i]
            }
            Breakpoint::Column(j) => {
                self.signs[j] = -self.signs[j];
                2.0 * self.prox.l1[j] * beta_delta[j].abs()
            }
        }
    }

    /// Completes the pivot along `direction` that ended on `breakpoint`.
    fn activate_breakpoint(&mut self, breakpoint: Breakpoint, direction: Vec<f64>) {
        match breakpoint {
            Breakpoint::Row(i) => self.basis.add_row(self.datafit.design, i, direction),
            Breakpoint::Column(j) => {
                self.iterate.beta[j] = 0.0;
                self.signs[j] = 0.0;
                self.basis.remove_column(j, direction);
            }
        }
    }

    /// Removes the accumulated roundoff from β by one step of iterative refinement, and projects
    /// the dual variables onto their bounds.
    fn refine_solution(&mut self) {
        let Datafit { design, y, .. } = self.datafit;
        let beta = &mut self.iterate.beta;
        let support = &self.basis.column_indices;
        let predict = |i: usize| support.iter().map(|&j| design.entry(i, j) * beta[j]).sum::<f64>();
        let corrections = self.basis.solve(|i| y[i] - predict(i));
        for (&j, correction) in support.iter().zip(corrections) {
            // At a degenerate vertex, a basic coefficient may be zero.
            let refined = beta[j] + correction;
            let is_zero = self.prox.l1[j] > 0.0 && refined.abs() <= self.prox.tie_tolerance;
            beta[j] = if is_zero { 0.0 } else { refined };
        }
        for index in 0..self.basis.edges.len() {
            let i = self.basis.edges[index].row;
            self.set_dual(i, self.datafit.clamp_dual(i, self.iterate.dual[i]));
        }
        self.update_score();
    }
}
