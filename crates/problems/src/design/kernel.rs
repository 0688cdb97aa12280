//! Matrix-vector kernels for dense rows, which center each value as they read it.
//!
//! faer cannot center, so the alternative is a centered copy of each cache-sized block followed by
//! faer's product. These are its times relative to the kernels here, on one AVX2 thread:
//!
//! | shape | Xβ | Xᵀa | both, for the score |
//! |---|---|---|---|
//! | 1,000,000 × 10 | 1.7 | 1.2 | 1.6 |
//! | 200,000 × 50 | 1.2 | 1.0 | 1.5 |
//! | 20,000 × 500 | 1.2 | 1.2 | 1.2 |
//! | 2000 × 10, 1000 × 50 and 200 × 500 | 1.3 to 1.7 | 0.9 to 1.3 | 0.8 to 1.3 |
//!
//! The kernels also skip the rows with a zero multiplier and the zeros of a sparse β, which that
//! comparison did not have.

use std::ops::Range;

use pulp::Simd;

use super::simd_rows::{AffineMap, GROUP_SIZE, RowGroup, SimdRows};
use crate::linalg::simd::{MATCH_BLOCK_LEN, collect_matches, prefetch};

/// The prefetches in flight when only the columns of a sparse support are read. Empirical.
const SPARSE_PREFETCH_DEPTH: usize = 96;
/// The values per tile of the score kernel: 8 KiB, which stays in the L1 cache between its two
/// reads.
const TILE_VALUES: usize = 1024;
/// The limit on row groups per tile, which sizes the tile's buffers on the stack.
const MAX_TILE_GROUPS: usize = 8;

/// Writes `map` of each of the `output.len()` rows from `first_row` on.
#[pulp::with_simd(multiply_block = pulp::Arch::new())]
#[inline(always)]
pub(super) fn multiply_block_with<S: Simd>(
    simd: S,
    source: SimdRows<'_>,
    first_row: usize,
    map: &AffineMap,
    output: &mut [f64],
) {
    if let Some(support) = &map.sparse_support {
        return multiply_on_support(
            source,
            first_row..first_row + output.len(),
            map,
            support,
            output,
        );
    }
    let (groups, tail) = output.as_chunks_mut::<GROUP_SIZE>();
    for (k, output) in groups.iter_mut().enumerate() {
        let start = first_row + GROUP_SIZE * k;
        let prefetch_next = source.x.prefetcher(start, GROUP_SIZE * S::F64_LANES);
        *output = RowGroup::contiguous(simd, source, start).apply_map(map, prefetch_next);
    }
    if !tail.is_empty() {
        let group = RowGroup::contiguous(simd, source, first_row + GROUP_SIZE * groups.len());
        tail.copy_from_slice(&group.apply_map(map, || ())[..tail.len()]);
    }
}

/// Writes `map` of each row in `row_indices`.
#[pulp::with_simd(multiply_rows = pulp::Arch::new())]
#[inline(always)]
pub(super) fn multiply_rows_with<S: Simd>(
    simd: S,
    source: SimdRows<'_>,
    row_indices: &[usize],
    map: &AffineMap,
    output: &mut [f64],
) {
    for (k, output) in output.chunks_mut(GROUP_SIZE).enumerate() {
        let group = RowGroup::gather(simd, source, &row_indices[GROUP_SIZE * k..], |&i| i, true);
        output
            .iter_mut()
            .zip(group.apply_map(map, || ()))
            .for_each(|(value, product)| *value = product);
    }
}

#[inline(always)]
fn multiply_on_support(
    SimdRows { x, center, .. }: SimdRows<'_>,
    rows: Range<usize>,
    map: &AffineMap,
    support: &[usize],
    output: &mut [f64],
) {
    let prefetch_distance = (SPARSE_PREFETCH_DEPTH / (support.len() + 1) + 1) * x.columns();
    let center = &center[..x.columns()];
    let coefficients = &map.coefficients[..x.columns()];
    for (row, value) in x.slice_rows(rows).dense_rows().zip(output) {
        let mut sum = map.offset;
        for &j in support {
            prefetch(row, j + prefetch_distance, 1);
            sum += (row[j] - center[j]) * coefficients[j];
        }
        *value = sum;
    }
}

/// ‖(x_i − center)·factor‖² + `offset` for each i in `row_indices`, where `factor` is padded.
#[pulp::with_simd(compute_squared_norms = pulp::Arch::new())]
#[inline(always)]
pub(super) fn compute_squared_norms_with<S: Simd>(
    simd: S,
    source: SimdRows<'_>,
    row_indices: &[usize],
    factor: &[f64],
    offset: f64,
) -> Vec<f64> {
    let mut squared_norms = Vec::with_capacity(row_indices.len() + GROUP_SIZE);
    for group_indices in row_indices.chunks(GROUP_SIZE) {
        let group = RowGroup::gather(simd, source, group_indices, |&i| i, false);
        squared_norms.extend(group.squared_norms(factor).map(|squared_norm| squared_norm + offset));
    }
    squared_norms.truncate(row_indices.len());
    squared_norms
}

/// Adds Σ_k multipliers_k·(x_(first_row + k) − center) to the padded `sum`, and skips zero
/// multipliers.
#[pulp::with_simd(combine_rows = pulp::Arch::new())]
#[inline(always)]
pub(super) fn combine_rows_with<S: Simd>(
    simd: S,
    source: SimdRows<'_>,
    first_row: usize,
    multipliers: &[f64],
    sum: &mut [f64],
) {
    for (block_index, multipliers) in multipliers.chunks(MATCH_BLOCK_LEN).enumerate() {
        // Collecting the row offsets first lets their cache misses overlap.
        let (offsets, nonzero_count) = collect_matches(multipliers, |multiplier| multiplier != 0.0);
        let offsets = &offsets[..nonzero_count];
        let start = first_row + MATCH_BLOCK_LEN * block_index;
        let to_row_index = |&offset: &u8| start + usize::from(offset);
        let is_scattered = 2 * nonzero_count < multipliers.len();
        for (k, group_offsets) in offsets.chunks(GROUP_SIZE).enumerate() {
            let mut group_multipliers = [0.0; GROUP_SIZE];
            for (multiplier, &offset) in group_multipliers.iter_mut().zip(group_offsets) {
                *multiplier = multipliers[usize::from(offset)];
            }
            RowGroup::gather(simd, source, &offsets[GROUP_SIZE * k..], to_row_index, is_scattered)
                .add_to(&group_multipliers, sum, || ());
        }
    }
}

/// The inputs and outputs of the score kernel for one block of rows.
pub(super) struct ScoreBuffers<'a> {
    pub y: &'a [f64],
    pub weight: &'a [f64],
    /// Receives r = y − map(x).
    pub residual: &'a mut [f64],
    /// Receives weight·derivative(r).
    pub dual: &'a mut [f64],
    /// Padded. Σ dual_i·(x_i − center) is added to it.
    pub sum: &'a mut [f64],
}

/// Fills `buffers` for the rows from `first_row` on, and loads each row from memory once. Returns
/// an upper bound on ‖x_i − center‖.
#[pulp::with_simd(compute_score = pulp::Arch::new())]
#[inline(always)]
pub(super) fn compute_score_with<S: Simd, F: Fn(f64) -> f64>(
    simd: S,
    source: SimdRows<'_>,
    first_row: usize,
    map: &AffineMap,
    derivative: F,
    buffers: ScoreBuffers<'_>,
) -> f64 {
    let ScoreBuffers { y, weight, residual, dual, sum } = buffers;
    let tile_rows =
        GROUP_SIZE * (TILE_VALUES / source.x.columns() / GROUP_SIZE).clamp(1, MAX_TILE_GROUPS);
    let mut tile_fitted = [[0.0; GROUP_SIZE]; MAX_TILE_GROUPS];
    let mut tile_duals = [[0.0; GROUP_SIZE]; MAX_TILE_GROUPS];
    let mut max_squared_norms = [0.0; GROUP_SIZE];
    for offset in (0..y.len()).step_by(tile_rows) {
        let tile = offset..y.len().min(offset + tile_rows);
        let start = first_row + offset;
        let group_count = tile.len().div_ceil(GROUP_SIZE);
        let mut prefetch_next = source.x.prefetcher(start, GROUP_SIZE * S::F64_LANES / 2);
        for (k, fitted) in tile_fitted[..group_count].iter_mut().enumerate() {
            let group = RowGroup::contiguous(simd, source, start + GROUP_SIZE * k);
            *fitted = group.apply_map(map, &mut prefetch_next);
        }
        // The rows that fill up the last group must not contribute.
        tile_duals[group_count - 1] = [0.0; GROUP_SIZE];
        let y = &y[tile.clone()];
        let weight = &weight[tile.clone()];
        let residual = &mut residual[tile.clone()];
        let dual = &mut dual[tile];
        let fitted = &tile_fitted.as_flattened()[..y.len()];
        let multipliers = &mut tile_duals.as_flattened_mut()[..y.len()];
        for i in 0..y.len() {
            let r = y[i] - fitted[i];
            let multiplier = weight[i] * derivative(r);
            residual[i] = r;
            dual[i] = multiplier;
            multipliers[i] = multiplier;
        }
        for (k, multipliers) in tile_duals[..group_count].iter().enumerate() {
            let group = RowGroup::contiguous(simd, source, start + GROUP_SIZE * k);
            let squared_norms = group.add_to(multipliers, sum, &mut prefetch_next);
            for (max, squared_norm) in max_squared_norms.iter_mut().zip(squared_norms) {
                *max = if squared_norm > *max { squared_norm } else { *max };
            }
        }
    }
    max_squared_norms.into_iter().fold(0.0, f64::max).sqrt()
}

#[cfg(test)]
mod tests {
    use super::super::simd_rows::pad_to_cache_line;
    use super::*;
    use crate::Matrix;

    /// The values are integers, so every summation order gives the same result.
    fn assert_kernels_match_scalar_sums<S: Simd>(simd: S) {
        let make_value = |k: usize| ((k * k + 3 * k) % 13) as f64 - 6.0;
        let shapes = [1, 7, 8, 75].into_iter().flat_map(|n| [1, 3, 8, 13].map(|d| (n, d)));
        for (row_count, column_count) in shapes {
            let values = Vec::from_iter((0..row_count * column_count).map(make_value));
            let x = Matrix::new_unchecked(&values, column_count);
            let center = pad_to_cache_line((1..column_count + 1).map(make_value), 0.0);
            let source =
                SimdRows { x, padded_tail: &SimdRows::copy_padded_tail(x), center: &center };
            let map = AffineMap::new((2..column_count + 2).map(make_value), 0.5);
            let centered = |i: usize, j: usize| x.dense_row(i)[j] - center[j];
            let predict = |i| {
                0.5 + (0..column_count).map(|j| centered(i, j) * map.coefficients[j]).sum::<f64>()
            };
            let expected_fitted = Vec::from_iter((0..row_count).map(predict));

            let mut fitted = vec![0.0; row_count];
            multiply_block_with(simd, source, 0, &map, &mut fitted);
            assert_eq!(fitted, expected_fitted);
            multiply_rows_with(
                simd,
                source,
                &Vec::from_iter((0..row_count).rev()),
                &map,
                &mut fitted,
            );
            assert!(fitted.iter().rev().eq(&expected_fitted));

            let [y, mut residual, mut dual] = [(); 3].map(|()| vec![0.0; row_count]);
            let mut sum = vec![0.0; center.len()];
            let buffers = ScoreBuffers {
                y: &y,
                weight: &vec![1.0; row_count],
                residual: &mut residual,
                dual: &mut dual,
                sum: &mut sum,
            };
            let norm_bound = compute_score_with(simd, source, 0, &map, f64::signum, buffers);
            for (i, fitted) in expected_fitted.iter().enumerate() {
                assert_eq!((residual[i], dual[i]), (-fitted, -fitted.signum()));
                let norm = (0..column_count).map(|j| centered(i, j).powi(2)).sum::<f64>().sqrt();
                assert!(norm <= norm_bound);
            }
            // This adds the same combination a second time.
            combine_rows_with(simd, source, 0, &dual, &mut sum);
            let expected_sum =
                |j| (0..row_count).map(|i| 2.0 * dual[i] * centered(i, j)).sum::<f64>();
            assert_eq!(sum[..column_count], Vec::from_iter((0..column_count).map(expected_sum)));
        }
    }

    #[test]
    fn every_instruction_set_matches_scalar_sums() {
        assert_kernels_match_scalar_sums(pulp::Scalar::new());
        assert_kernels_match_scalar_sums(pulp::Scalar128b);
        #[cfg(target_arch = "x86_64")]
        {
            pulp::x86::V3::try_new().into_iter().for_each(assert_kernels_match_scalar_sums);
            pulp::x86::V4::try_new().into_iter().for_each(assert_kernels_match_scalar_sums);
        }
    }
}
