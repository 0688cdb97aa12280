//! Dense rows as SIMD vectors, for the loops of `kernel`, whose comment compares them with faer.
//!
//! Rows are processed in groups of eight, which shares the loads of the other operand and hides
//! latency. The center is subtracted from each value and not from the sum, since a column with a
//! large offset, such as Unix time, would otherwise lose most of its digits.

use pulp::Simd;

use super::matrix::Matrix;
use crate::linalg::panel::CACHE_LINE_LEN;
use crate::linalg::simd::{prefetch, sum_lanes};

/// The rows per group: one accumulator each, which the 16 registers of AVX2 can hold.
pub(super) const GROUP_SIZE: usize = 8;
/// The leading values of a gathered row that are prefetched. The hardware prefetches the rest.
pub(super) const MAX_PREFETCHED_ROW_LEN: usize = 256;
/// With at least this ratio of columns to nonzero coefficients, many cache lines of a row contain
/// no needed value, so a product reads only the support. Empirical.
pub(crate) const MIN_COLUMNS_PER_NONZERO: usize = 10;

/// Collects `values`, and appends `padding` up to a whole number of cache lines.
pub(crate) fn pad_to_cache_line(
    values: impl ExactSizeIterator<Item = f64>,
    padding: f64,
) -> Vec<f64> {
    let padded_len = values.len().next_multiple_of(CACHE_LINE_LEN);
    let mut padded = Vec::with_capacity(padded_len);
    padded.extend(values);
    padded.resize(padded_len, padding);
    padded
}

/// Dense rows that are read in whole vectors, so that no loop has a scalar tail. The last vector of
/// a row extends into the next row, where the other operand must be zero.
#[derive(Clone, Copy)]
pub(crate) struct SimdRows<'a> {
    pub x: Matrix<'a>,
    /// The last values of `x` followed by zeros, for the rows whose last vector would be out of
    /// bounds.
    pub padded_tail: &'a [f64],
    /// Padded to whole cache lines.
    pub center: &'a [f64],
}

impl<'a> SimdRows<'a> {
    pub fn copy_padded_tail(x: Matrix<'_>) -> Vec<f64> {
        let values = x.values();
        [
            &values[values.len().saturating_sub(x.columns() + CACHE_LINE_LEN)..],
            &[0.0; CACHE_LINE_LEN],
        ]
        .concat()
    }

    #[inline(always)]
    fn vectors_per_row<S: Simd>(&self) -> usize {
        self.x.columns().div_ceil(S::F64_LANES)
    }

    #[inline(always)]
    pub fn row<S: Simd>(&self, i: usize) -> &'a [S::f64s] {
        let values = self.x.values();
        let start = i * self.x.columns();
        let length = self.vectors_per_row::<S>() * S::F64_LANES;
        let row = match values.get(start..start + length) {
            Some(row) => row,
            None => {
                &self.padded_tail
                    [self.padded_tail.len() - CACHE_LINE_LEN - (values.len() - start)..][..length]
            }
        };
        S::as_simd_f64s(row).0
    }
}

/// x ↦ (x − center)·coefficients + offset
pub(crate) struct AffineMap {
    /// Padded with zeros to whole cache lines.
    pub coefficients: Vec<f64>,
    pub offset: f64,
    /// The indices of the nonzero coefficients, if they meet [`MIN_COLUMNS_PER_NONZERO`].
    pub sparse_support: Option<Vec<usize>>,
}

impl AffineMap {
    pub fn new(coefficients: impl ExactSizeIterator<Item = f64>, offset: f64) -> Self {
        let column_count = coefficients.len();
        let coefficients = pad_to_cache_line(coefficients, 0.0);
        let nonzero_count: usize =
            coefficients.iter().map(|&value| usize::from(value != 0.0)).sum();
        let sparse_support = (MIN_COLUMNS_PER_NONZERO * nonzero_count <= column_count)
            .then(|| (0..column_count).filter(|&j| coefficients[j] != 0.0).collect());
        Self { coefficients, offset, sparse_support }
    }
}

/// [`GROUP_SIZE`] rows that are processed together.
pub(super) struct RowGroup<'a, S: Simd> {
    simd: S,
    rows: [&'a [S::f64s]; GROUP_SIZE],
    center: &'a [S::f64s],
}

impl<'a, S: Simd> RowGroup<'a, S> {
    #[inline(always)]
    fn from_fn(simd: S, source: SimdRows<'a>, get_row: impl Fn(usize) -> &'a [S::f64s]) -> Self {
        let center = &S::as_simd_f64s(source.center).0[..source.vectors_per_row::<S>()];
        let mut rows = [center; GROUP_SIZE];
        for (k, row) in rows.iter_mut().enumerate() {
            // Slicing to a common length lets the compiler remove the bounds checks of the loops.
            *row = &get_row(k)[..center.len()];
        }
        Self { simd, rows, center }
    }

    /// The consecutive rows from `first_row` on. At the end of the matrix, its last row is
    /// repeated.
    #[inline(always)]
    pub fn contiguous(simd: S, source: SimdRows<'a>, first_row: usize) -> Self {
        let stride = source.x.columns();
        let length = source.vectors_per_row::<S>() * S::F64_LANES;
        match source.x.values()[first_row * stride..].get(..(GROUP_SIZE - 1) * stride + length) {
            Some(values) => Self::from_fn(
                simd,
                source,
                #[inline(always)]
                |k| S::as_simd_f64s(&values[k * stride..][..length]).0,
            ),
            None => Self::from_fn(
                simd,
                source,
                #[inline(always)]
                |k| source.row::<S>((first_row + k).min(source.x.rows() - 1)),
            ),
        }
    }

    /// The rows `to_row_index(entry)` of the first `entries`. If there are too few, the last is
    /// repeated. With `prefetch_next`, the rows of the following group are prefetched.
    #[inline(always)]
    pub fn gather<T>(
        simd: S,
        source: SimdRows<'a>,
        entries: &[T],
        to_row_index: impl Fn(&T) -> usize,
        prefetch_next: bool,
    ) -> Self {
        if prefetch_next {
            let values = source.x.values();
            let stride = source.x.columns();
            for entry in entries.iter().skip(GROUP_SIZE).take(GROUP_SIZE) {
                prefetch(
                    values,
                    to_row_index(entry) * stride,
                    stride.min(MAX_PREFETCHED_ROW_LEN) + CACHE_LINE_LEN - 1,
                );
            }
        }
        Self::from_fn(
            simd,
            source,
            #[inline(always)]
            |k| source.row::<S>(to_row_index(&entries[k.min(entries.len() - 1)])),
        )
    }

    /// Applies `map` to each row. It calls `prefetch_next` once per vector of a row.
    #[inline(always)]
    pub fn apply_map(&self, map: &AffineMap, mut prefetch_next: impl FnMut()) -> [f64; GROUP_SIZE] {
        let Self { simd, rows, center } = self;
        let coefficients = &S::as_simd_f64s(&map.coefficients).0[..center.len()];
        let mut sums = [simd.splat_f64s(0.0); GROUP_SIZE];
        for j in 0..center.len() {
            prefetch_next();
            for k in 0..GROUP_SIZE {
                let x = simd.sub_f64s(rows[k][j], center[j]);
                sums[k] = simd.mul_add_e_f64s(x, coefficients[j], sums[k]);
            }
        }
        let mut products = sum_lanes(*simd, sums);
        products.iter_mut().for_each(|product| *product += map.offset);
        products
    }

    /// ‖(x − center)·factor‖² for each row, where `factor` is padded with zeros.
    #[inline(always)]
    pub fn squared_norms(&self, factor: &[f64]) -> [f64; GROUP_SIZE] {
        let Self { simd, rows, center } = self;
        let factor = &S::as_simd_f64s(factor).0[..center.len()];
        let mut sums = [simd.splat_f64s(0.0); GROUP_SIZE];
        for j in 0..center.len() {
            for k in 0..GROUP_SIZE {
                let x = simd.mul_f64s(simd.sub_f64s(rows[k][j], center[j]), factor[j]);
                sums[k] = simd.mul_add_e_f64s(x, x, sums[k]);
            }
        }
        sum_lanes(*simd, sums)
    }

    /// sum += Σ_k multipliers_k·(x_k − center). Returns an upper bound on each ‖x_k − center‖²,
    /// which includes the values that the last vector reads beyond the row.
    #[inline(always)]
    pub fn add_to(
        &self,
        multipliers: &[f64; GROUP_SIZE],
        sum: &mut [f64],
        mut prefetch_next: impl FnMut(),
    ) -> [f64; GROUP_SIZE] {
        let Self { simd, rows, center } = self;
        let sum = &mut S::as_mut_simd_f64s(sum).0[..center.len()];
        let mut squares = [simd.splat_f64s(0.0); GROUP_SIZE];
        for j in 0..center.len() {
            prefetch_next();
            let mut partial_sums = [simd.splat_f64s(0.0); 2];
            for k in 0..GROUP_SIZE {
                let x = simd.sub_f64s(rows[k][j], center[j]);
                partial_sums[k % 2] =
                    simd.mul_add_e_f64s(simd.splat_f64s(multipliers[k]), x, partial_sums[k % 2]);
                squares[k] = simd.mul_add_e_f64s(x, x, squares[k]);
            }
            sum[j] = simd.add_f64s(sum[j], simd.add_f64s(partial_sums[0], partial_sums[1]));
        }
        sum_lanes(*simd, squares)
    }
}
