//! The two parts of the objective: the loss on the rows, and the terms that are separable in β.

use super::tuning::{
    DENSE_TALL_MARGIN, DENSE_TALL_RATIO, MAX_FACTOR_FLOPS_PER_ENTRY, MAX_NEARLY_LINEAR_MU,
    SPARSE_TALL_RATIO,
};
use crate::design::Design;
use crate::linalg::simd::{clamp, soft_threshold, sum_over};
use crate::regression::loss::CheckLoss;

/// The tie tolerance as a fraction of the gap tolerance. Perturbing every residual by this much
/// changes the gap by at most a quarter of its tolerance, since the weights sum to 1 and |ρ′| < 2.
const RELATIVE_TIE_TOLERANCE: f64 = 1.0 / 8.0;

/// The data-fitting term Σ weight_i ρ_τ(y_i − x_i·β).
#[derive(Clone, Copy)]
pub(crate) struct Datafit<'a> {
    pub design: &'a Design<'a>,
    pub y: &'a [f64],
    pub weight: &'a [f64],
    pub loss: CheckLoss,
}

impl Datafit<'_> {
    pub fn row_count(&self) -> usize {
        self.y.len()
    }

    /// The upper bound of row `i`'s dual variable if `direction` is positive, and the lower bound
    /// if it is negative.
    pub(super) fn dual_bound(&self, i: usize, direction: f64) -> f64 {
        self.weight[i] * self.loss.derivative(direction)
    }

    /// Projects `dual` onto the bounds of row `i`.
    pub(super) fn clamp_dual(&self, i: usize, dual: f64) -> f64 {
        let (lower, upper) = self.loss.dual_bounds(self.weight[i]);
        clamp(dual, lower, upper)
    }

    /// Whether there are enough rows per column for Newton steps to screen out most of them.
    pub(super) fn is_tall(&self) -> bool {
        let column_count = self.design.column_count();
        if !self.design.is_sparse() {
            return self.row_count() > DENSE_TALL_RATIO * column_count + DENSE_TALL_MARGIN;
        }
        self.row_count() > SPARSE_TALL_RATIO * column_count
            && column_count.saturating_pow(3) / MAX_FACTOR_FLOPS_PER_ENTRY
                <= self.design.stored_value_count()
    }
}

/// An owned copy of some rows of a [`Datafit`].
pub(super) struct RowSubset {
    design: Design<'static>,
    y: Vec<f64>,
    weight: Vec<f64>,
    loss: CheckLoss,
}

impl RowSubset {
    /// Copies the given rows, and multiplies the weight of row i by `weight_factor(i)`.
    pub fn new(
        datafit: Datafit<'_>,
        row_indices: &[usize],
        weight_factor: impl Fn(usize) -> f64,
    ) -> Self {
        Self {
            design: datafit.design.select_rows(row_indices),
            y: row_indices.iter().map(|&i| datafit.y[i]).collect(),
            weight: row_indices.iter().map(|&i| weight_factor(i) * datafit.weight[i]).collect(),
            loss: datafit.loss,
        }
    }

    pub fn as_datafit(&self) -> Datafit<'_> {
        Datafit { design: &self.design, y: &self.y, weight: &self.weight, loss: self.loss }
    }
}

/// The separable terms Σ l1_j |β_j| − linear_term·β + (μ/2)‖β − prox_center‖², with the tolerances
/// of the solve.
#[derive(Clone, Copy)]
pub(crate) struct ProxTerm<'a> {
    pub l1: &'a [f64],
    pub linear_term: &'a [f64],
    pub prox_center: &'a [f64],
    pub mu: f64,
    /// The duality gap at which to stop. Roundoff may stop the solver earlier.
    pub target_gap: f64,
    /// A residual or coefficient of smaller magnitude is treated as zero, so its sign is
    /// irrelevant.
    pub tie_tolerance: f64,
}

impl<'a> ProxTerm<'a> {
    pub fn new(l1: &'a [f64], step: &dca_core::Proximal<'a>) -> Self {
        Self {
            l1,
            linear_term: step.tilt,
            prox_center: step.anchor,
            mu: step.mu,
            target_gap: step.tolerance,
            tie_tolerance: RELATIVE_TIE_TOLERANCE * step.tolerance,
        }
    }

    /// z_j = score + linear_term_j + μ·prox_center_j. At the solution, μβ_j = soft_threshold(z_j,
    /// l1_j).
    #[inline(always)]
    pub(super) fn shift_score(&self, j: usize, score: f64) -> f64 {
        score + self.linear_term[j] + self.mu * self.prox_center[j]
    }

    /// The negative partial derivative in β_j of the Lagrangian without its ℓ1 term: z_j − μβ_j.
    #[inline(always)]
    pub(super) fn negative_gradient(&self, j: usize, score: &[f64], beta: &[f64]) -> f64 {
        self.shift_score(j, score[j]) - self.mu * beta[j]
    }

    /// Whether μ is so small that the subproblem is effectively a linear program.
    pub(super) fn is_nearly_linear(&self) -> bool {
        self.mu <= MAX_NEARLY_LINEAR_MU
    }

    pub(super) fn evaluate(&self, beta: &[f64]) -> f64 {
        sum_over(
            [beta, self.l1, self.linear_term, self.prox_center],
            |[beta, l1, linear, center]| {
                l1 * beta.abs() - linear * beta + self.mu / 2.0 * (beta - center).powi(2)
            },
        )
    }

    /// The columns' part of the duality gap, as a sum of nonnegative terms.
    pub(super) fn duality_gap(&self, beta: &[f64], score: &[f64]) -> f64 {
        let half_inverse_mu = 0.5 / self.mu;
        let vectors = [beta, score, self.l1, self.linear_term, self.prox_center];
        sum_over(vectors, |[beta, score, l1, linear, center]| {
            let z = score + linear + self.mu * center;
            let error = self.mu * beta - soft_threshold(z, l1);
            error * error * half_inverse_mu + (l1 * beta.abs() - clamp(z, -l1, l1) * beta)
        })
    }
}
