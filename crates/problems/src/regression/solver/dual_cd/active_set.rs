//! An active-set method on the dual variables that are strictly inside their bounds. It replaces
//! the slow final phase of coordinate ascent.
//!
//! Each step solves X_FS·X_FSᵀ·δa = μ·r_F, for the free rows F and the support S.

use super::sweep::DualAscent;
use crate::design::Gram;
use crate::linalg::cholesky::DenseCholesky;
use crate::linalg::simd::{assign, axpy, soft_threshold};
use crate::regression::solver::iterate::Iterate;
use crate::regression::solver::subproblem::Datafit;
use crate::regression::solver::tuning::MAX_ACTIVE_ROWS;

/// The ridge as a fraction of the mean diagonal. If |F| > |S| the matrix is singular, and a small
/// ridge gives a long step in its null space, which takes a row to its bound. Empirical.
const RELATIVE_RIDGE: f64 = 1e-9;
/// A row is removed from the system by adding (this constant·√ridge)² to its diagonal entry, which
/// decouples it to working precision without changing the indices of the factor.
const REMOVAL_SCALE: f64 = 1e20;

/// The free rows. The dual objective is quadratic in their variables while the support is
/// unchanged.
pub(super) struct ActiveSet {
    /// The row for each index of the factor, or `None` once that row has reached a bound.
    free_rows: Vec<Option<usize>>,
    /// μ times the residuals of the free rows.
    scaled_residuals: Vec<f64>,
    /// 1 for a column in the support, and 0 otherwise.
    support_mask: Vec<f64>,
    /// The factor of X_FS·X_FSᵀ + ridge·I. Each blocking constraint changes it by rank one.
    factor: DenseCholesky,
    ridge: f64,
    /// Scratch space with one value per row of the design. It is all zeros between uses.
    row_scratch: Vec<f64>,
}

/// The constraint that limits the length of a step.
#[derive(Clone, Copy, PartialEq)]
enum BlockingConstraint {
    /// The dual variable at this index of `free_rows` reaches a bound.
    DualBound(usize),
    /// |z_j| reaches l1_j for this column, which enters or leaves the support.
    SupportChange(usize),
}

fn is_strictly_inside(datafit: Datafit<'_>, dual: &[f64], i: usize) -> bool {
    let (lower, upper) = datafit.loss.dual_bounds(datafit.weight[i]);
    lower < dual[i] && dual[i] < upper
}

impl ActiveSet {
    /// Returns `None` if no row is free, or the free rows exceed the support size by more than 20%:
    /// at a solution in general position |F| ≤ |S|.
    pub fn new(ascent: &DualAscent<'_>, dual: &[f64]) -> Option<Self> {
        let datafit = ascent.datafit;
        let l1 = ascent.prox.l1;
        let z = &ascent.z[..l1.len()];
        let is_free = |&i: &usize| is_strictly_inside(datafit, dual, i);
        let free_rows = Vec::from_iter(ascent.working_set.iter().copied().filter(is_free));
        let size = free_rows.len();
        if !(1..=MAX_ACTIVE_ROWS.min(ascent.support_size() * 6 / 5 + 3)).contains(&size) {
            return None;
        }
        let support_mask =
            Vec::from_iter(z.iter().zip(l1).map(|(z, l1)| f64::from(z.abs() >= *l1)));
        let support = Vec::from_iter((0..z.len()).filter(|&j| support_mask[j] > 0.0));
        let transpose = datafit.design.transpose_rows(&free_rows);
        let mut matrix =
            Gram::full(&transpose, Some(&support), &vec![1.0; support.len()]).into_values();
        let ridge = RELATIVE_RIDGE * matrix.iter().step_by(size + 1).sum::<f64>() / size as f64;
        matrix.iter_mut().step_by(size + 1).for_each(|value| *value += ridge);

        let mut mu_beta = z.to_vec();
        assign!(mu_beta, |z, l1| soft_threshold(z, l1));
        let scaled_residual =
            |&i: &usize| ascent.prox.mu * datafit.y[i] - ascent.x.row(i).dot(&mu_beta);
        Some(Self {
            scaled_residuals: free_rows.iter().map(scaled_residual).collect(),
            free_rows: free_rows.into_iter().map(Some).collect(),
            support_mask,
            factor: DenseCholesky::factor(matrix, size)?,
            ridge,
            row_scratch: vec![0.0; datafit.row_count()],
        })
    }

    /// Frees the rows with the largest duality gaps, and reloads the residuals from `iterate`.
    /// Returns false if so large a fraction violates complementarity that sweeps are faster.
    pub fn add_violators(&mut self, ascent: &DualAscent<'_>, iterate: &Iterate) -> bool {
        let datafit = ascent.datafit;
        let x = ascent.x;
        let row_gap = |i: usize| {
            datafit.loss.duality_gap(datafit.weight[i], iterate.dual[i], iterate.residual[i])
        };
        let is_free = |i: usize| {
            is_strictly_inside(datafit, &iterate.dual, i) || self.free_rows.contains(&Some(i))
        };
        let is_violator = |&i: &usize| row_gap(i) > 0.0 && !is_free(i);
        let mut violators = Vec::from_iter(ascent.working_set.iter().copied().filter(is_violator));
        if violators.len() > 8 + self.free_rows.len() / 8 {
            return false;
        }
        violators.sort_by(|&i, &k| row_gap(k).total_cmp(&row_gap(i)));
        for i in violators.into_iter().take(4 + self.free_rows.len() / 32) {
            let mut masked_row = vec![0.0; self.support_mask.len()];
            x.row(i).for_each(|j, x| masked_row[j] = x * self.support_mask[j]);
            let products =
                self.free_rows.iter().map(|k| k.map_or(0.0, |k| x.row(k).dot(&masked_row)));
            self.factor.push(products.collect(), x.row(i).dot(&masked_row), self.ridge);
            self.free_rows.push(Some(i));
        }
        let scaled_residual =
            |i: &Option<usize>| i.map_or(0.0, |i| ascent.prox.mu * iterate.residual[i]);
        self.scaled_residuals = self.free_rows.iter().map(scaled_residual).collect();
        true
    }

    /// Maximizes the dual objective over the free rows, which makes their residuals zero. Returns
    /// false if the budget runs out or the factor cannot be updated.
    pub fn maximize(&mut self, ascent: &mut DualAscent<'_>, dual: &mut [f64]) -> bool {
        let datafit = ascent.datafit;
        let l1 = ascent.prox.l1;
        let size = self.free_rows.len();
        // A step reads the free rows and their factor.
        let visits_per_step =
            size * (1 + size * datafit.row_count() / (4 * datafit.design.stored_value_count()));
        let mut direction = vec![0.0; size];
        while ascent.visit_budget > 0 {
            crate::interrupt::check();
            ascent.consume_budget(visits_per_step);
            ascent.stats.active_set_step_count += 1;
            let z = &mut ascent.z[..l1.len()];
            direction.copy_from_slice(&self.scaled_residuals);
            self.factor.solve(&mut direction);
            nonzero_deltas(&self.free_rows, &direction)
                .for_each(|(_, i, delta)| self.row_scratch[i] = delta);
            let z_delta = datafit.design.combine_rows(0, &self.row_scratch);

            let (length, blocking) =
                self.run_ratio_test(datafit, l1, [dual, &direction], [z, &z_delta]);
            for (index, i, delta) in nonzero_deltas(&self.free_rows, &direction) {
                dual[i] = match blocking == Some(BlockingConstraint::DualBound(index)) {
                    true => datafit.dual_bound(i, delta),
                    false => datafit.clamp_dual(i, dual[i] + length * delta),
                };
                self.row_scratch[i] = 0.0;
            }
            axpy(length, &z_delta, z);
            self.scaled_residuals.iter_mut().for_each(|residual| *residual *= 1.0 - length);
            let Some(constraint) = blocking else { return true };
            if !self.update_factor(constraint, datafit, &mut direction) {
                break;
            }
        }
        false
    }

    /// The largest feasible step length up to 1, and the constraint that blocks a shorter step.
    fn run_ratio_test(
        &self,
        datafit: Datafit<'_>,
        l1: &[f64],
        [dual, direction]: [&[f64]; 2],
        [z, z_delta]: [&[f64]; 2],
    ) -> (f64, Option<BlockingConstraint>) {
        let mut length = 1.0;
        let mut blocking = None;
        let mut limit_step = |distance: f64, rate: f64, constraint: BlockingConstraint| {
            if distance * rate.signum() < length * rate.abs() {
                length = (distance / rate).max(0.0);
                blocking = Some(constraint);
            }
        };
        for (index, i, delta) in nonzero_deltas(&self.free_rows, direction) {
            limit_step(
                datafit.dual_bound(i, delta) - dual[i],
                delta,
                BlockingConstraint::DualBound(index),
            );
        }
        for j in 0..z.len() {
            // Outside the support, z_j reaches the threshold on the side toward which it moves.
            // Inside, it reaches the one on its own side, and only if it moves toward zero.
            let side = z_delta[j] * (1.0 - 2.0 * self.support_mask[j]);
            if l1[j] > 0.0 && side != 0.0 && side * z[j] * self.support_mask[j] >= 0.0 {
                limit_step(
                    l1[j].copysign(side) - z[j],
                    z_delta[j],
                    BlockingConstraint::SupportChange(j),
                );
            }
        }
        (length, blocking)
    }

    /// Applies the rank-one change for `constraint`, and returns whether the matrix is still
    /// positive definite. `scratch` has one value per index of the factor.
    fn update_factor(
        &mut self,
        constraint: BlockingConstraint,
        datafit: Datafit<'_>,
        scratch: &mut [f64],
    ) -> bool {
        match constraint {
            BlockingConstraint::DualBound(index) => {
                self.free_rows[index] = None;
                scratch.fill(0.0);
                scratch[index] = REMOVAL_SCALE * self.ridge.sqrt();
                self.factor.add_outer_product(1.0, scratch)
            }
            BlockingConstraint::SupportChange(j) => {
                for (value, row) in scratch.iter_mut().zip(&self.free_rows) {
                    *value = row.map_or(0.0, |i| datafit.design.entry(i, j));
                }
                self.support_mask[j] = 1.0 - self.support_mask[j];
                self.factor.add_outer_product(2.0 * self.support_mask[j] - 1.0, scratch)
            }
        }
    }
}

/// (index in `free_rows`, row, delta) for each free row whose component of `direction` is nonzero.
fn nonzero_deltas<'a>(
    free_rows: &'a [Option<usize>],
    direction: &'a [f64],
) -> impl Iterator<Item = (usize, usize, f64)> {
    let components = free_rows.iter().zip(direction).enumerate();
    components
        .filter(|(_, (_, delta))| **delta != 0.0)
        .filter_map(|(index, (&row, &delta))| Some((index, row?, delta)))
}
