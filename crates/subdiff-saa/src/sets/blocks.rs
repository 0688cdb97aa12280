//! Sums of many small sets, evaluated for many directions at once by matrix products.
//!
//! The support point of a sum of segments, polytopes or ellipsoids is Σ wᵢ rᵢ over their generators,
//! vertices or axes rᵢ, where the weights follow from the products u·rᵢ.

use std::iter::zip;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::ConvexSet;
use crate::vector::{dot, with_simd};

/// The number of rows in one matrix product, chosen so that the weights stay in cache.
pub const BLOCK_ROW_COUNT: usize = 256;
/// The number of directions in one matrix product, for the same reason.
const BLOCK_DIRECTION_COUNT: usize = 64;

/// Adds Rᵀ·W to the points. `compute_weights` turns R·U into W in place, given its row length.
pub fn add_weighted_rows(
    rows: &[f64],
    dim: usize,
    directions: &[f64],
    points: &mut [f64],
    compute_weights: impl Fn(&mut [f64], usize),
) {
    let row_count = rows.len() / dim;
    let rows = MatRef::from_row_major_slice(rows, row_count, dim);
    let mut weights = vec![0.0; row_count * BLOCK_DIRECTION_COUNT.min(directions.len() / dim)];
    let batch = BLOCK_DIRECTION_COUNT * dim;
    for (directions, points) in zip(directions.chunks(batch), points.chunks_mut(batch)) {
        let width = directions.len() / dim;
        let weights = &mut weights[..row_count * width];
        let directions = MatRef::from_column_major_slice(directions, dim, width);
        let products = MatMut::from_row_major_slice_mut(weights, row_count, width);
        matmul(products, Accum::Replace, rows, directions, 1.0, Par::Seq);
        compute_weights(weights, width);
        let weights = MatRef::from_row_major_slice(weights, row_count, width);
        let points = MatMut::from_column_major_slice_mut(points, dim, width);
        matmul(points, Accum::Add, rows.transpose(), weights, 1.0, Par::Seq);
    }
}

/// The support points of the hull of many `vertices`: the farthest of those of each block.
pub fn find_farthest_vertices(
    vertices: &[f64],
    dim: usize,
    directions: &[f64],
    points: &mut [f64],
) {
    let mut support_values = vec![f64::NEG_INFINITY; directions.len() / dim];
    let mut candidates = vec![0.0; points.len()];
    for block in vertices.chunks(BLOCK_ROW_COUNT * dim) {
        candidates.fill(0.0);
        add_weighted_rows(block, dim, directions, &mut candidates, |products, width| {
            with_simd(
                #[inline(always)]
                || mark_argmax(products, &mut [0.0; BLOCK_DIRECTION_COUNT][..width]),
            );
        });
        let candidates_by_direction =
            zip(directions.chunks_exact(dim), candidates.chunks_exact(dim));
        for ((u, candidate), (point, best_value)) in
            zip(candidates_by_direction, zip(points.chunks_exact_mut(dim), &mut support_values))
        {
            let support_value = dot(u, candidate);
            if support_value >= *best_value {
                *best_value = support_value;
                point.copy_from_slice(candidate);
            }
        }
    }
}

/// What the rows of a set represent.
#[derive(Clone, Copy)]
pub enum RowKind {
    Vertices,
    Axes,
}

/// Complete sets, with about [`BLOCK_ROW_COUNT`] rows in total.
#[derive(Default)]
struct Block {
    rows: Vec<f64>,
    rows_per_set: Vec<usize>,
}

/// A sum of polytopes, or of ellipsoids about the origin.
pub struct Blocks {
    kind: RowKind,
    dim: usize,
    blocks: Vec<Block>,
}

impl Blocks {
    pub fn new(kind: RowKind, dim: usize) -> Self {
        Self { kind, dim, blocks: Vec::new() }
    }

    /// Adds `factor` times the set with these `rows`.
    pub fn push(&mut self, factor: f64, rows: &[f64]) {
        let last_block = self.blocks.pop_if(|block| block.rows.len() < BLOCK_ROW_COUNT * self.dim);
        let mut block = last_block.unwrap_or_default();
        block.rows.extend(rows.iter().map(|entry| factor * entry));
        block.rows_per_set.push(rows.len() / self.dim);
        self.blocks.push(block);
    }

    #[inline(always)]
    fn compute_weights(&self, block: &Block, mut products: &mut [f64], width: usize) {
        let mut scratch = [[0.0; BLOCK_DIRECTION_COUNT]; 2];
        let [first, second] = scratch.each_mut().map(|lanes| &mut lanes[..width]);
        for &count in &block.rows_per_set {
            let (set, rest) = products.split_at_mut(count * width);
            match self.kind {
                RowKind::Vertices => mark_argmax(set, first),
                RowKind::Axes => normalize_columns(set, first, second),
            }
            products = rest;
        }
    }
}

/// Sets the first largest entry of each column to 1, and the others to 0.
#[inline(always)]
fn mark_argmax(matrix: &mut [f64], maximum: &mut [f64]) {
    maximum.fill(f64::NEG_INFINITY);
    for row in matrix.chunks_exact(maximum.len()) {
        zip(&mut *maximum, row).for_each(|(maximum, entry)| *maximum = maximum.max(*entry));
    }
    for row in matrix.chunks_exact_mut(maximum.len()) {
        for (entry, maximum) in zip(row, &mut *maximum) {
            // No later entry equals NaN, so a tie marks one vertex only.
            let is_argmax = entry == maximum;
            *entry = if is_argmax { 1.0 } else { 0.0 };
            *maximum = if is_argmax { f64::NAN } else { *maximum };
        }
    }
}

/// Scales each nonzero column to length 1, by way of its largest entry so that no square overflows.
#[inline(always)]
fn normalize_columns(matrix: &mut [f64], factors: &mut [f64], squares: &mut [f64]) {
    let width = factors.len();
    factors.fill(f64::MIN_POSITIVE);
    for row in matrix.chunks_exact(width) {
        zip(&mut *factors, row).for_each(|(maximum, entry)| *maximum = maximum.max(entry.abs()));
    }
    factors.iter_mut().for_each(|factor| *factor = factor.recip());
    squares.fill(0.0);
    for row in matrix.chunks_exact(width) {
        for (square, (entry, factor)) in zip(&mut *squares, zip(row, &*factors)) {
            *square += (entry * factor).powi(2);
        }
    }
    zip(&mut *factors, squares).for_each(|(factor, square)| *factor /= square.max(1.0).sqrt());
    for row in matrix.chunks_exact_mut(width) {
        zip(row, &*factors).for_each(|(entry, factor)| *entry *= factor);
    }
}

impl ConvexSet for Blocks {
    fn dim(&self) -> usize {
        self.dim
    }

    fn support_point(&self, u: &[f64], point: &mut [f64]) {
        self.support_points(u, point);
    }

    fn support_points(&self, directions: &[f64], points: &mut [f64]) {
        points.fill(0.0);
        for block in &self.blocks {
            add_weighted_rows(&block.rows, self.dim, directions, points, |products, width| {
                with_simd(
                    #[inline(always)]
                    || self.compute_weights(block, products, width),
                );
            });
        }
    }

    fn summands(&self) -> usize {
        self.blocks.iter().map(|block| block.rows_per_set.len()).sum()
    }
}
