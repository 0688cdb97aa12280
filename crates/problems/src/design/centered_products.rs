//! Products of the centered matrix Z with blocks of vectors, computed on one block of rows at a
//! time.
//!
//! The notation is that of `centered`: Z = A·L, where A is the design with its row factors applied.

use std::ops::Range;

use faer::{ColRef, Mat, MatRef};

use super::centered::CenteredMatrix;
use super::matrix::Matrix;
use crate::linalg::panel::{CACHE_LINE_LEN, Panel, Product, multiply};
use crate::linalg::parallel::{self, map_parallel, map_reduce};
use crate::linalg::simd::{CacheLevel, prefetch_line, vectorized};

/// The values per dense block: 16 KiB, which stays in the L1 cache.
const BLOCK_VALUES: usize = 2048;
/// The minimum rows per block, which amortizes reading and writing the other operands. Empirical.
const MIN_BLOCK_ROWS: usize = 32;
/// The maximum rows per block, which keeps the block's scores in the L1 cache too.
const MAX_BLOCK_ROWS: usize = 128;
/// The limit on prefetched values of the next block (2 MiB). More would be evicted before their
/// use.
const MAX_PREFETCHED_VALUES: usize = 1 << 18;
/// The limit on parallel partial sums of one pass.
const MAX_PART_COUNT: usize = 64;

/// Consecutive rows of A.
struct RowBlock<'a> {
    z: &'a CenteredMatrix<'a>,
    rows: Range<usize>,
    /// A copy of the rows if the design is dense.
    dense_rows: Option<&'a Panel>,
    /// The raw values of the next block, for prefetching.
    next_values: &'a [f64],
}

impl CenteredMatrix<'_> {
    /// Z·W, in row-major order.
    pub fn multiply(&self, w: MatRef<'_, f64>) -> Vec<f64> {
        self.multiply_uncentered(&self.apply_centering(w))
    }

    /// Zᵀ·U
    pub fn multiply_transposed(&self, u: MatRef<'_, f64>) -> Mat<f64> {
        self.apply_centering_transposed(self.multiply_uncentered_transposed(u).view())
    }

    /// Z·Zᵀ·U, in row-major order.
    pub fn multiply_row_gram(&self, u: MatRef<'_, f64>) -> Vec<f64> {
        let mut w = self.multiply_uncentered_transposed(u);
        self.apply_centering_gram(&mut w);
        self.multiply_uncentered(&w)
    }

    /// Zᵀ·φ(Z·W) in one pass, for an elementwise `phi` with φ(0) = 0.
    pub fn back_project_scores(
        &self,
        w: MatRef<'_, f64>,
        phi: impl Fn(f64) -> f64 + Sync,
    ) -> Mat<f64> {
        let width = w.ncols();
        let w = self.apply_centering(w);
        let sum = self.sum_over_blocks(width, &|block, sum| {
            let (first_half, second_half) = block.next_values.split_at(block.next_values.len() / 2);
            let mut scores = block.multiply(&w, first_half);
            vectorized(
                #[inline(always)]
                || scores.padded_values_mut().iter_mut().for_each(|score| *score = phi(*score)),
            );
            block.add_transpose_product(&scores, sum, second_half);
        });
        self.apply_centering_transposed(sum.view())
    }

    /// A·W, in row-major order.
    fn multiply_uncentered(&self, w: &Panel) -> Vec<f64> {
        let width = w.view().ncols();
        let mut product = vec![0.0; self.row_count() * width];
        let rows_per_part = self.row_count().div_ceil(self.choose_part_count(0, width)).max(1);
        let parts = (0..).step_by(rows_per_part).zip(product.chunks_mut(rows_per_part * width));
        map_parallel(self.stored_value_count() * width, parts, |(first_row, output)| {
            let rows = first_row..first_row + output.len() / width;
            let mut output_rows = output.chunks_exact_mut(width);
            self.for_each_block(rows, &mut |block| {
                let scores = block.multiply(w, block.next_values);
                for (scores, output) in scores.padded_rows().zip(&mut output_rows) {
                    output.copy_from_slice(&scores[..width]);
                }
            });
        });
        product
    }

    /// Aᵀ·U
    fn multiply_uncentered_transposed(&self, u: MatRef<'_, f64>) -> Panel {
        self.sum_over_blocks(u.ncols(), &|block, sum| {
            let u = Panel::from_view(u.get(block.rows.clone(), ..));
            block.add_transpose_product(&u, sum, block.next_values);
        })
    }

    /// L·W
    fn apply_centering(&self, w: MatRef<'_, f64>) -> Panel {
        let mut panel = Panel::zeros(self.design.column_count(), w.ncols());
        panel.write_rows(0, w);
        if let Some(center) = &self.implicit_center {
            let last_row = -(ColRef::from_slice(center).transpose() * w);
            panel.write_rows(w.nrows(), last_row.as_mat());
        }
        panel
    }

    /// panel ← L·Lᵀ·panel, in place, which avoids two transposing copies.
    fn apply_centering_gram(&self, panel: &mut Panel) {
        let Some(center) = &self.implicit_center else { return };
        let stride = panel.line_stride();
        let (rows, last_row) = panel.cache_lines_mut().split_at_mut(center.len() * stride);
        vectorized(
            #[inline(always)]
            || {
                for (k, last_line) in last_row[..stride].iter_mut().enumerate() {
                    let old_line = *last_line;
                    let mut new_line = [0.0; CACHE_LINE_LEN];
                    for (row, &center) in rows.chunks_exact_mut(stride).zip(center) {
                        add_scaled_line(-center, &old_line, &mut row[k]);
                        add_scaled_line(-center, &row[k], &mut new_line);
                    }
                    *last_line = new_line;
                }
            },
        );
    }

    /// The parts of a pass with `width` vectors, such that partial sums of `partial_sum_len` values
    /// total at most an eighth of the data, or are two. It does not depend on the thread count.
    fn choose_part_count(&self, partial_sum_len: usize, width: usize) -> usize {
        let max_part_count =
            (self.stored_value_count() / (8 * partial_sum_len).max(1)).clamp(2, MAX_PART_COUNT);
        parallel::choose_part_count(
            self.stored_value_count().saturating_mul(width.max(CACHE_LINE_LEN)),
            max_part_count,
        )
    }

    /// Accumulates `add_block` over all blocks, into a panel with one row per column of the design.
    fn sum_over_blocks(
        &self,
        width: usize,
        add_block: &(dyn Fn(RowBlock<'_>, &mut Panel) + Sync),
    ) -> Panel {
        let height = self.design.column_count();
        let sum_range = |rows| {
            let mut sum = Panel::zeros(height, width);
            self.for_each_block(rows, &mut |block| add_block(block, &mut sum));
            sum
        };
        let part_count = self.choose_part_count(height * width, width);
        map_reduce(0..self.row_count(), part_count, &sum_range, &Panel::add)
    }

    fn for_each_block(&self, range: Range<usize>, visit: &mut dyn FnMut(RowBlock<'_>)) {
        let x = self.design.raw_matrix();
        let column_count = self.design.column_count();
        let rows_per_block = (BLOCK_VALUES / column_count).clamp(MIN_BLOCK_ROWS, MAX_BLOCK_ROWS)
            / CACHE_LINE_LEN
            * CACHE_LINE_LEN;
        let mut dense_rows =
            (!x.is_sparse()).then(|| Panel::zeros(rows_per_block.min(range.len()), column_count));
        for start in range.clone().step_by(rows_per_block) {
            let rows = start..range.end.min(start + rows_per_block);
            if let Some(panel) = &mut dense_rows {
                panel.truncate(rows.len());
                vectorized(
                    #[inline(always)]
                    || {
                        for (i, output) in rows.clone().zip(panel.padded_rows_mut()) {
                            self.design.write_row(i, self.row_factor(i), output);
                        }
                    },
                );
            }
            let next_values =
                x.slice_rows(rows.end..range.end.min(rows.end + rows_per_block)).values();
            let next_values = &next_values[..next_values.len().min(MAX_PREFETCHED_VALUES)];
            visit(RowBlock { z: self, rows, dense_rows: dense_rows.as_ref(), next_values });
        }
    }
}

impl RowBlock<'_> {
    /// block·W. A dense block also prefetches `prefetch_values`.
    fn multiply(&self, w: &Panel, prefetch_values: &[f64]) -> Panel {
        let mut scores = Panel::zeros(self.rows.len(), w.view().ncols());
        if let Some(rows) = self.dense_rows {
            multiply(Product::Set, &mut scores, rows, w, prefetch_values);
            return scores;
        }
        let x = self.z.design.raw_matrix();
        let (w, stride) = w.cache_lines_with_stride();
        vectorized(
            #[inline(always)]
            || {
                for (i, score_row) in self.rows.clone().zip(scores.padded_rows_mut()) {
                    for (k, output) in score_row.as_chunks_mut().0.iter_mut().enumerate() {
                        let mut sum = [0.0; CACHE_LINE_LEN];
                        let lines = &w[k..];
                        for_each_entry(x, i, lines.as_ptr(), stride, |index, x| {
                            add_scaled_line(x, &lines[index], &mut sum);
                        });
                        add_scaled_line(self.z.row_factor(i), &sum, output);
                    }
                }
            },
        );
        scores
    }

    /// sum += blockᵀ·U. A dense block also prefetches `prefetch_values`.
    fn add_transpose_product(&self, u: &Panel, sum: &mut Panel, prefetch_values: &[f64]) {
        if let Some(rows) = self.dense_rows {
            return multiply(Product::AddTransposed, sum, rows, u, prefetch_values);
        }
        let x = self.z.design.raw_matrix();
        let stride = sum.line_stride();
        let sum = sum.cache_lines_mut();
        vectorized(
            #[inline(always)]
            || {
                for (i, u_row) in self.rows.clone().zip(u.padded_rows()) {
                    for (k, u_line) in u_row.as_chunks().0.iter().enumerate() {
                        let mut multipliers = [0.0; CACHE_LINE_LEN];
                        add_scaled_line(self.z.row_factor(i), u_line, &mut multipliers);
                        let lines = &mut sum[k..];
                        for_each_entry(x, i, lines.as_ptr(), stride, |index, x| {
                            add_scaled_line(x, &multipliers, &mut lines[index]);
                        });
                    }
                }
            },
        );
    }
}

/// Calls `visit(j·stride, x_ij)` for each stored entry of sparse row `i`. The first argument
/// indexes `lines`, a panel that exceeds the cache, so the lines that row i + 1 needs are
/// prefetched meanwhile.
#[inline(always)]
fn for_each_entry(
    x: Matrix<'_>,
    i: usize,
    lines: *const [f64; CACHE_LINE_LEN],
    stride: usize,
    mut visit: impl FnMut(usize, f64),
) {
    let row = x.row(i);
    let next_row = x.row((i + 1).min(x.rows() - 1));
    let mut next_columns = next_row.indices.unwrap_or_default().iter();
    for (&j, &value) in row.indices.unwrap_or_default().iter().zip(row.values) {
        if let Some(&next_column) = next_columns.next() {
            prefetch_line(lines.wrapping_add(next_column as usize * stride).cast(), CacheLevel::L1);
        }
        visit(j as usize * stride, value);
    }
}

/// sum += factor·line
#[inline(always)]
fn add_scaled_line(factor: f64, line: &[f64; CACHE_LINE_LEN], sum: &mut [f64; CACHE_LINE_LEN]) {
    *sum = std::array::from_fn(|k| sum[k] + factor * line[k]);
}
