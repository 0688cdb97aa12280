//! The linear algebra of the interior-point method.
//!
//! A stacks the rows of X and one unit row per penalized column, and D is the diagonal barrier
//! scaling of those rows. Each iteration factors μI + AᵀDA, or for a wide design its Schur
//! complement on the rows of X.

use std::cell::Cell;

use crate::design::{Design, NormalFactor, NormalMatrix};
use crate::linalg::simd::{assign, sum_over};
use crate::regression::solver::tuning::{DROPPED_ROW_SCALING_RATIO, MIN_COLUMNS_TO_DROP_ROWS};
use crate::stats::quantile::select_rank;

pub(super) struct NewtonSystem<'a> {
    pub design: &'a Design<'a>,
    pub penalized_columns: Vec<usize>,
    /// The normal matrix of the design, or of its transpose if `uses_schur_complement`.
    pub normal_matrix: NormalMatrix<'a>,
    pub uses_schur_complement: bool,
    /// Whether a large normal matrix may omit the rows with a small D_i, which are the majority
    /// after a few iterations.
    pub may_drop_rows: Cell<bool>,
}

impl NewtonSystem<'_> {
    /// output ← Aβ
    pub fn multiply(&self, beta: &[f64], output: &mut [f64]) {
        let (row_part, penalty_part) = output.split_at_mut(self.design.row_count());
        self.design.multiply(beta, row_part);
        penalty_part
            .iter_mut()
            .zip(&self.penalized_columns)
            .for_each(|(value, &j)| *value = beta[j]);
    }

    /// sum += Aᵀ·vector
    fn add_transpose_product(&self, vector: &[f64], sum: &mut [f64]) {
        let (row_part, penalty_part) = vector.split_at(self.design.row_count());
        self.design.add_transpose_product(row_part, sum);
        penalty_part.iter().zip(&self.penalized_columns).for_each(|(value, &j)| sum[j] += value);
    }

    /// Factors the system for D = diag(`scaling`). Returns `None` if it is not positive definite.
    pub fn factor(&self, scaling: &[f64], mu: f64) -> Option<Factorization<'_>> {
        let row_count = self.design.row_count();
        let column_count = self.design.column_count();
        let (row_scaling, penalty_scaling) = scaling.split_at(row_count);
        let mut diagonal = vec![mu; column_count];
        self.penalized_columns
            .iter()
            .zip(penalty_scaling)
            .for_each(|(&j, value)| diagonal[j] += value);
        let invert = |values: &[f64]| Vec::from_iter(values.iter().map(|value| value.recip()));
        let mut drop_threshold = None;
        let factor = if self.uses_schur_complement {
            diagonal = invert(&diagonal);
            self.normal_matrix.factor(&diagonal, &invert(row_scaling))
        } else if self.may_drop_rows.get()
            && column_count >= MIN_COLUMNS_TO_DROP_ROWS
            && row_count >= 2 * column_count
        {
            let mut weights = row_scaling.to_vec();
            let threshold =
                DROPPED_ROW_SCALING_RATIO * select_rank(&mut weights, row_count - column_count);
            assign!(weights, |row_scaling| if row_scaling >= threshold {
                row_scaling
            } else {
                0.0
            });
            drop_threshold = Some(threshold);
            self.normal_matrix.factor(&weights, &diagonal)
        } else {
            self.normal_matrix.factor(row_scaling, &diagonal)
        };
        Some(Factorization { system: self, factor: factor?, diagonal, drop_threshold })
    }
}

pub(super) struct Factorization<'a> {
    system: &'a NewtonSystem<'a>,
    factor: NormalFactor<'a>,
    /// μ plus the scaling of each column's penalty, or its reciprocal for the Schur complement.
    diagonal: Vec<f64>,
    /// The factor omits the rows whose D_i is below this value.
    drop_threshold: Option<f64>,
}

impl Factorization<'_> {
    /// Whether the omitted rows contribute over a third of Σ D_i·fit_delta_i², which happens when
    /// only they determine a rare column.
    pub fn is_inaccurate(&self, scaling: &[f64], fit_delta: &[f64]) -> bool {
        let Some(threshold) = self.drop_threshold else { return false };
        let fit_delta = &fit_delta[..self.system.design.row_count()];
        let omitted_minus_half_retained = sum_over([fit_delta, scaling], |[delta, scaling]| {
            scaling * delta * delta * if scaling < threshold { 1.0 } else { -0.5 }
        });
        omitted_minus_half_retained > 0.0
    }

    /// Solves Δa = −D(A·Δβ + offset) and μ·Δβ − Aᵀ·Δa = stationarity_residual. Returns Δβ, and
    /// writes Δa to `dual_delta` and A·Δβ to `fit_delta`.
    pub fn solve(
        &self,
        stationarity_residual: &[f64],
        scaling: &[f64],
        offset: &[f64],
        dual_delta: &mut [f64],
        fit_delta: &mut [f64],
    ) -> Vec<f64> {
        let system = self.system;
        let mut beta_delta = stationarity_residual.to_vec();
        assign!(*dual_delta, |scaling, offset| -scaling * offset);
        // The Schur complement solves directly for the first `direct_count` dual variables.
        let direct_count = if system.uses_schur_complement { system.design.row_count() } else { 0 };
        dual_delta[..direct_count].fill(0.0);
        system.add_transpose_product(dual_delta, &mut beta_delta);
        if system.uses_schur_complement {
            let divide_by_diagonal = |v: &[f64]| {
                Vec::from_iter(v.iter().zip(&self.diagonal).map(|(v, inverse)| v * inverse))
            };
            system.multiply(&divide_by_diagonal(&beta_delta), fit_delta);
            assign!(dual_delta[..direct_count], |fit_delta, offset| -fit_delta - offset);
            self.factor.solve(&mut dual_delta[..direct_count]);
            system.design.add_transpose_product(&dual_delta[..direct_count], &mut beta_delta);
            beta_delta = divide_by_diagonal(&beta_delta);
        } else {
            self.factor.solve(&mut beta_delta);
        }
        system.multiply(&beta_delta, fit_delta);
        let [scaling, fit_delta, offset] = [scaling, fit_delta, offset].map(|v| &v[direct_count..]);
        assign!(dual_delta[direct_count..], |scaling, fit_delta, offset| {
            -scaling * (fit_delta + offset)
        });
        beta_delta
    }
}
