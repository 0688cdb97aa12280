//! Weighted Gram matrices of a design.

use std::ops::Range;

use super::scaled::Design;
use crate::linalg::cholesky::mirror_lower_triangle;
use crate::linalg::panel::{Panel, Product, multiply};
use crate::linalg::parallel;
use crate::linalg::simd::{axpy, dot, vectorized};

/// The limit on parallel partial sums, each of which is as large as the result.
const MAX_PART_COUNT: usize = 16;

/// The entries of a Gram matrix that are computed and stored.
#[derive(Clone, Copy, Debug, PartialEq)]
enum GramKind {
    Full,
    Diagonal,
}

/// Σ weight_i·x_i·x_iᵀ or its diagonal, stored densely.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Gram {
    order: usize,
    kind: GramKind,
    values: Vec<f64>,
}

impl Gram {
    /// Sums over `row_indices`, or over all rows if it is `None`. `weights` has one entry per term.
    pub fn full(design: &Design<'_>, row_indices: Option<&[usize]>, weights: &[f64]) -> Self {
        Self::compute(design, row_indices, weights, GramKind::Full)
    }

    /// The diagonal of [`full`](Self::full).
    pub fn diagonal(design: &Design<'_>, row_indices: Option<&[usize]>, weights: &[f64]) -> Self {
        Self::compute(design, row_indices, weights, GramKind::Diagonal)
    }

    fn compute(
        design: &Design<'_>,
        row_indices: Option<&[usize]>,
        weights: &[f64],
        kind: GramKind,
    ) -> Self {
        let order = design.column_count();
        let mut values = match design.is_sparse() {
            true => sum_sparse_rows(design, row_indices, weights, kind),
            false => sum_dense_rows(design, row_indices, weights, kind),
        };
        if kind == GramKind::Full {
            mirror_lower_triangle(&mut values, order);
        }
        // A 1 × 1 matrix is complete, so callers have no reason to recompute it in full.
        Self { order, kind: if order == 1 { GramKind::Full } else { kind }, values }
    }

    /// The full matrix in row-major order, or the diagonal.
    pub fn into_values(self) -> Vec<f64> {
        self.values
    }

    /// Whether the off-diagonal entries were omitted.
    pub fn is_diagonal(&self) -> bool {
        self.kind == GramKind::Diagonal
    }

    pub fn get(&self, i: usize, j: usize) -> f64 {
        match self.kind {
            GramKind::Full => self.values[i * self.order + j],
            GramKind::Diagonal if i == j => self.values[i],
            GramKind::Diagonal => 0.0,
        }
    }

    /// The principal submatrix at `indices`, in row-major order.
    pub fn submatrix(&self, indices: &[usize]) -> Vec<f64> {
        let mut values = Vec::with_capacity(indices.len().pow(2));
        indices.iter().for_each(|&i| values.extend(indices.iter().map(|&j| self.get(i, j))));
        values
    }

    pub fn mean_diagonal(&self) -> f64 {
        (0..self.order).map(|j| self.get(j, j)).sum::<f64>() / self.order as f64
    }

    /// sum += factor·(column j)
    pub fn add_column(&self, j: usize, factor: f64, sum: &mut [f64]) {
        match self.kind {
            GramKind::Full => axpy(factor, &self.values[j * self.order..][..self.order], sum),
            GramKind::Diagonal => sum[j] += factor * self.values[j],
        }
    }

    /// G·vector, which reads only the columns of the nonzero entries.
    pub fn multiply(&self, vector: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; self.order];
        for (j, &value) in vector.iter().enumerate().filter(|&(_, &value)| value != 0.0) {
            self.add_column(j, value, &mut product);
        }
        product
    }

    /// vᵀGv
    pub fn quadratic_form(&self, vector: &[f64]) -> f64 {
        dot(&self.multiply(vector), vector)
    }
}

/// The diagonal, or a row-major matrix of which only the lower triangle is valid.
fn sum_sparse_rows(
    design: &Design<'_>,
    row_indices: Option<&[usize]>,
    weights: &[f64],
    kind: GramKind,
) -> Vec<f64> {
    let x = design.raw_matrix();
    let order = design.column_count();
    let mut values = vec![0.0; if kind == GramKind::Full { order * order } else { order }];
    for (k, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
        let row = x.row(row_indices.map_or(k, |indices| indices[k]));
        let mut prefix_len = 0;
        row.for_each(|j, value| {
            prefix_len += 1;
            match kind {
                GramKind::Full => {
                    row.prefix(prefix_len).add_to(weight * value, &mut values[j * order..])
                }
                GramKind::Diagonal => values[j] += weight * value * value,
            }
        });
    }
    values
}

/// [`sum_sparse_rows`] for a dense design.
fn sum_dense_rows(
    design: &Design<'_>,
    row_indices: Option<&[usize]>,
    weights: &[f64],
    kind: GramKind,
) -> Vec<f64> {
    let row_count = weights.len();
    let order = design.column_count();
    let is_full = kind == GramKind::Full;
    let output_height = if is_full { order } else { 1 };
    // A block of short rows stays in the L1 cache. Long rows need more to amortize the update of
    // the sum.
    let rows_per_block = if order < 100 { 64 } else { 128 };
    let sum_range = |range: Range<usize>| {
        let mut sum = Panel::zeros(output_height, order);
        let mut block = Panel::zeros(rows_per_block.min(range.len()), order);
        for start in range.clone().step_by(rows_per_block) {
            let end = range.end.min(start + rows_per_block);
            block.truncate(end - start);
            vectorized(
                #[inline(always)]
                || {
                    for (k, row) in (start..).zip(block.padded_rows_mut()) {
                        let i = row_indices.map_or(k, |indices| {
                            design.prefetch_later_row(indices, k);
                            indices[k]
                        });
                        design.write_row(i, weights[k].sqrt(), row);
                        if !is_full {
                            sum.padded_values_mut()
                                .iter_mut()
                                .zip(row)
                                .for_each(|(sum, x)| *sum += *x * *x);
                        }
                    }
                },
            );
            if is_full {
                let next_block = match row_indices {
                    Some(_) => &[],
                    None => design
                        .raw_matrix()
                        .slice_rows(end..range.end.min(end + rows_per_block))
                        .values(),
                };
                multiply(Product::AddTransposedLower, &mut sum, &block, &block, next_block);
            }
        }
        sum
    };
    // Each part has at least twice as many rows as its partial sum.
    let max_part_count = (row_count / (2 * output_height)).clamp(2, MAX_PART_COUNT);
    let part_count =
        parallel::choose_part_count(row_count * output_height * order / 2, max_part_count);
    let sum = parallel::map_reduce(0..row_count, part_count, &sum_range, &Panel::add);
    let mut values = Vec::with_capacity(output_height * order);
    sum.padded_rows().for_each(|row| values.extend_from_slice(&row[..order]));
    values
}
