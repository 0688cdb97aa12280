//! The primal-dual pair that warm-starts the next solve.

use super::subproblem::{Datafit, ProxTerm};
use crate::linalg::simd::{axpy, for_each_match, vectorized};

#[derive(Clone, Default)]
pub(crate) struct Iterate {
    pub beta: Vec<f64>,
    /// y − Xβ
    pub residual: Vec<f64>,
    /// One dual variable per row, within the loss's `dual_bounds` for the row's weight.
    pub dual: Vec<f64>,
    /// Xᵀ·dual. After a solve it is a negative subgradient of the loss.
    pub score: Vec<f64>,
    /// An upper bound on the norm of every row, or infinity if none is known.
    pub(super) row_norm_bound: f64,
}

impl Iterate {
    /// Computes the residuals, dual variables and score at `beta` in one pass.
    pub fn new(datafit: Datafit<'_>, beta: Vec<f64>) -> Self {
        let Datafit { design, y, loss, .. } = datafit;
        let pass = design.compute_score(&beta, move |r| loss.derivative(r), y, datafit.weight);
        Self {
            beta,
            residual: pass.residual,
            dual: pass.dual,
            score: pass.score,
            row_norm_bound: pass.row_norm_bound,
        }
    }

    pub(super) fn duality_gap(&self, datafit: Datafit<'_>, prox: &ProxTerm<'_>) -> f64 {
        datafit.loss.total_duality_gap(datafit.weight, &self.dual, &self.residual)
            + prox.duality_gap(&self.beta, &self.score)
    }

    /// Recomputes the residuals from `beta`. Returns the rows' part of the duality gap, which is
    /// cheap to evaluate while each block is in cache.
    pub(super) fn update_residuals(&mut self, datafit: Datafit<'_>) -> f64 {
        let Datafit { design, y, weight, loss } = datafit;
        self.residual.resize(y.len(), 0.0);
        let blocks = design.row_blocks().zip(self.residual.chunks_mut(design.rows_per_block()));
        let affine_map = design.to_affine_map(&self.beta);
        let block_gaps = design.map_parallel(blocks, |(rows, residual)| {
            design.multiply_block(rows.start, &affine_map, residual);
            let pairs = residual.iter_mut().zip(&y[rows.clone()]);
            vectorized(
                #[inline(always)]
                || pairs.for_each(|(residual, y)| *residual = y - *residual),
            );
            loss.total_duality_gap(&weight[rows.clone()], &self.dual[rows], residual)
        });
        block_gaps.into_iter().sum()
    }

    /// Sets each dual variable to weight·ρ′(residual), and updates the score. Only rows whose dual
    /// variable changes are read.
    pub fn set_duals_from_residuals(&mut self, datafit: Datafit<'_>) {
        let Datafit { design, weight, loss, .. } = datafit;
        let blocks = design.row_blocks().zip(self.dual.chunks_mut(design.rows_per_block()));
        let score_deltas = design.map_parallel(blocks, |(rows, duals)| {
            let inputs = weight[rows.clone()].iter().zip(&self.residual[rows.clone()]);
            let mut deltas = vec![0.0; duals.len()];
            vectorized(
                #[inline(always)]
                || {
                    for ((delta, dual), (weight, &r)) in deltas.iter_mut().zip(duals).zip(inputs) {
                        let new_dual = weight * loss.derivative(r);
                        *delta = new_dual - *dual;
                        *dual = new_dual;
                    }
                },
            );
            design.combine_rows(rows.start, &deltas)
        });
        score_deltas.iter().for_each(|delta| axpy(1.0, delta, &mut self.score));
    }
}

/// The indices of the rows with a positive weight and |residual| ≤ `half_width`.
pub(super) fn find_rows_in_band(weight: &[f64], residual: &[f64], half_width: f64) -> Vec<usize> {
    let mut row_indices = Vec::new();
    for_each_match(
        residual,
        |r| r.abs() <= half_width,
        |i| row_indices.extend((weight[i] > 0.0).then_some(i)),
    );
    row_indices
}
