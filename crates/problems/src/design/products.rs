//! The matrix-vector products of a design: Xβ and Xᵀa.

use std::ops::Range;

use super::kernel;
use super::scaled::{Design, Scaling};
use super::simd_rows::AffineMap;
use crate::linalg::parallel::map_parallel;
use crate::linalg::simd::{assign, axpy, for_each_match, sum_over};

/// The rows per parallel task when they are not contiguous. Empirical.
const GATHERED_ROWS_PER_TASK: usize = 512;

/// The result of [`Design::compute_score`].
pub(crate) struct ScorePass {
    /// r = y − Xβ
    pub residual: Vec<f64>,
    /// weight·derivative(r)
    pub dual: Vec<f64>,
    /// Xᵀ·dual
    pub score: Vec<f64>,
    /// An upper bound on the norm of every row. It is infinite for a sparse or lazily scaled
    /// design.
    pub row_norm_bound: f64,
}

impl Design<'_> {
    /// The map from a raw row to x_i·β, with the scaling folded into β.
    pub fn to_affine_map(&self, beta: &[f64]) -> AffineMap {
        let Some(Scaling { factor, intercept, .. }) = &self.scaling else {
            return AffineMap::new(beta.iter().copied(), 0.0);
        };
        let coefficients = beta.iter().zip(factor).map(|(beta, factor)| beta * factor);
        AffineMap::new(
            coefficients,
            intercept.map_or(0.0, |intercept| intercept * beta[factor.len()]),
        )
    }

    /// Writes x_i·β for the `output.len()` rows from `first_row` on.
    pub fn multiply_block(&self, first_row: usize, map: &AffineMap, output: &mut [f64]) {
        let x = self.raw_matrix();
        if x.is_sparse() {
            (first_row..)
                .zip(output)
                .for_each(|(i, value)| *value = x.row(i).dot(&map.coefficients));
        } else {
            kernel::multiply_block(self.simd_rows(), first_row, map, output);
        }
    }

    /// output ← Xβ
    pub fn multiply(&self, beta: &[f64], output: &mut [f64]) {
        let blocks = self.row_blocks().zip(output.chunks_mut(self.rows_per_block()));
        let map = self.to_affine_map(beta);
        self.map_parallel(blocks, |(rows, output)| self.multiply_block(rows.start, &map, output));
    }

    /// x_i·β for each i in `row_indices`.
    pub fn multiply_rows(&self, row_indices: &[usize], beta: &[f64]) -> Vec<f64> {
        let x = self.raw_matrix();
        if x.is_sparse() {
            return row_indices.iter().map(|&i| x.row(i).dot(beta)).collect();
        }
        let map = self.to_affine_map(beta);
        let mut products = vec![0.0; row_indices.len()];
        let tasks = row_indices
            .chunks(GATHERED_ROWS_PER_TASK)
            .zip(products.chunks_mut(GATHERED_ROWS_PER_TASK));
        map_parallel(row_indices.len() * x.columns(), tasks, |(row_indices, output)| {
            kernel::multiply_rows(self.simd_rows(), row_indices, &map, output);
        });
        products
    }

    /// Σ_k multipliers_k·x_(first_row + k). A row whose multiplier is zero is not read.
    pub fn combine_rows(&self, first_row: usize, multipliers: &[f64]) -> Vec<f64> {
        let x = self.raw_matrix();
        let padded_len = self.padded_center.len();
        let mut sum = vec![0.0; padded_len.max(self.column_count())];
        if x.is_sparse() {
            let add_row = |k: usize| x.row(first_row + k).add_to(multipliers[k], &mut sum);
            for_each_match(multipliers, |multiplier| multiplier != 0.0, add_row);
        } else {
            kernel::combine_rows(self.simd_rows(), first_row, multipliers, &mut sum[..padded_len]);
        }
        self.scale_combination(multipliers, sum)
    }

    /// Converts the padded combination `sum` of centered rows into that of the scaled rows.
    fn scale_combination(&self, multipliers: &[f64], mut sum: Vec<f64>) -> Vec<f64> {
        sum.resize(self.column_count(), 0.0);
        if let Some(Scaling { factor, intercept, .. }) = &self.scaling {
            sum.iter_mut().zip(factor).for_each(|(sum, factor)| *sum *= factor);
            if let Some(intercept) = intercept {
                sum[factor.len()] = intercept * sum_over([multipliers], |[multiplier]| multiplier);
            }
        }
        sum
    }

    /// sum += Xᵀ·multipliers
    pub fn add_transpose_product(&self, multipliers: &[f64], sum: &mut [f64]) {
        let combine_block = |rows: Range<usize>| self.combine_rows(rows.start, &multipliers[rows]);
        for block_sum in self.map_parallel(self.row_blocks(), combine_block) {
            axpy(1.0, &block_sum, sum);
        }
    }

    /// Computes the residuals at `beta` and the score Xᵀ(weight·derivative(residual)) in one pass.
    pub fn compute_score(
        &self,
        beta: &[f64],
        derivative: impl Fn(f64) -> f64 + Copy + Send + Sync,
        y: &[f64],
        weight: &[f64],
    ) -> ScorePass {
        let map = self.to_affine_map(beta);
        let mut residual = vec![0.0; y.len()];
        let mut dual = vec![0.0; y.len()];
        let outputs =
            residual.chunks_mut(self.rows_per_block()).zip(dual.chunks_mut(self.rows_per_block()));
        let blocks =
            self.map_parallel(self.row_blocks().zip(outputs), |(rows, (residual, dual))| {
                let first_row = rows.start;
                let y = &y[rows.clone()];
                let weight = &weight[rows];
                if self.is_sparse() {
                    let fitted = &mut *dual;
                    self.multiply_block(first_row, &map, fitted);
                    assign!(*residual, |y, fitted| y - fitted);
                    assign!(*dual, |weight, residual| weight * derivative(residual));
                    return (self.combine_rows(first_row, dual), f64::INFINITY);
                }
                let mut sum = vec![0.0; self.padded_center.len()];
                let buffers = kernel::ScoreBuffers { y, weight, residual, dual, sum: &mut sum };
                let norm_bound =
                    kernel::compute_score(self.simd_rows(), first_row, &map, derivative, buffers);
                (self.scale_combination(dual, sum), norm_bound)
            });
        let mut score = vec![0.0; beta.len()];
        blocks.iter().for_each(|(block_score, _)| axpy(1.0, block_score, &mut score));
        let row_norm_bound = match self.scaling {
            None => blocks.iter().map(|&(_, norm_bound)| norm_bound).fold(0.0, f64::max),
            Some(_) => f64::INFINITY,
        };
        ScorePass { residual, dual, score, row_norm_bound }
    }
}
