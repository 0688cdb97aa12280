//! The weighted mean and variance of each column.

use pulp::Simd;

use crate::Error;
use crate::design::{Design, Matrix};
use crate::linalg::simd::{axpy, max_abs};

/// A column with a larger mean square is scanned for values beyond ±10¹⁰⁰. One such value exceeds
/// this limit if its weight is at least 10⁻¹⁰.
const MAX_UNCHECKED_MEAN_SQUARE: f64 = 1e190;
/// (10⁻¹⁰⁰)². A smaller mean square is rejected unless the column is constant, since its terms may
/// have underflowed.
const MIN_MEAN_SQUARE: f64 = 1e-200;
/// The dense rows per update of the running sums, which amortizes loading and storing them.
const ROWS_PER_GROUP: usize = 4;

/// The weighted moments of the columns. The variance has no degrees-of-freedom correction.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Moments {
    pub mean: Vec<f64>,
    pub variance: Vec<f64>,
}

impl Moments {
    /// Takes one pass, for `weights` that sum to 1. A non-finite value gives non-finite moments.
    pub fn compute(x: Matrix<'_>, weights: &[f64]) -> Self {
        // Sums of deviations from a row of the data do not cancel, however large a column's offset
        // is.
        let max_weight = max_abs(weights);
        let origin_row = weights.iter().position(|&weight| weight == max_weight).unwrap_or(0);
        let mut origin = vec![0.0; x.columns()];
        x.row(origin_row).add_to(1.0, &mut origin);
        let design = Design::unscaled(x);
        let blocks = design.map_parallel(design.row_blocks(), |rows| {
            let sum_deviations =
                if x.is_sparse() { sum_sparse_deviations } else { sum_dense_deviations };
            sum_deviations(x.slice_rows(rows.clone()), &weights[rows], &origin)
        });
        let mut mean_deviations = vec![0.0; x.columns()];
        let mut variance = vec![0.0; x.columns()];
        for [sums, squares] in &blocks {
            axpy(1.0, sums, &mut mean_deviations);
            axpy(1.0, squares, &mut variance);
        }
        let mut mean = origin;
        for ((mean, variance), deviation) in mean.iter_mut().zip(&mut variance).zip(mean_deviations)
        {
            *mean += deviation;
            // Unlike `max`, `clamp` propagates NaN.
            *variance = (*variance - deviation * deviation).clamp(0.0, f64::INFINITY);
        }
        Self { mean, variance }
    }

    /// [`compute`](Self::compute), with an error for a value out of range or a variance that
    /// underflows.
    pub fn compute_checked(x: Matrix<'_>, weights: &[f64]) -> Result<Self, Error> {
        let moments = Self::compute(x, weights);
        let mean_square = |j: usize| moments.mean[j].powi(2) + moments.variance[j];
        if !(0..x.columns()).all(|j| mean_square(j) < MAX_UNCHECKED_MEAN_SQUARE) {
            x.require_in_range()?;
        }
        let is_tiny = Vec::from_iter((0..x.columns()).map(|j| mean_square(j) < MIN_MEAN_SQUARE));
        let mut underflowing_column = None;
        if is_tiny.contains(&true) {
            for (row, _) in x.iter().zip(weights).filter(|(_, weight)| **weight > 0.0) {
                row.for_each(|j, value| {
                    if is_tiny[j] && value != moments.mean[j] {
                        underflowing_column.get_or_insert(j);
                    }
                });
            }
        }
        match underflowing_column {
            Some(j) => {
                Err(Error::Magnitude { column: j + 1, violation: "varies by less than 1e-100" })
            }
            None => Ok(moments),
        }
    }

    /// Merges the moments of `other` rows, which have `weight_fraction` of the combined weight
    /// (Chan, Golub and LeVeque 1979).
    pub fn merge(&mut self, other: &Self, weight_fraction: f64) {
        for (j, (mean, variance)) in self.mean.iter_mut().zip(&mut self.variance).enumerate() {
            let delta = other.mean[j] - *mean;
            *mean += weight_fraction * delta;
            *variance = (1.0 - weight_fraction) * (*variance + weight_fraction * delta * delta)
                + weight_fraction * other.variance[j];
        }
    }

    /// Appends columns of zeros up to `column_count`.
    pub fn pad_columns(&mut self, column_count: usize) {
        self.mean.resize(column_count, 0.0);
        self.variance.resize(column_count, 0.0);
    }
}

/// [Σ weight·e, Σ weight·e²] for each column, where e is the deviation from `origin`.
fn sum_sparse_deviations(x: Matrix<'_>, weights: &[f64], origin: &[f64]) -> [Vec<f64>; 2] {
    // The two sums and the total weight, over the stored values of each column.
    let mut stored_sums = vec![[0.0; 3]; origin.len()];
    let mut total_weight = 0.0;
    for (row, &weight) in x.iter().zip(weights) {
        total_weight += weight;
        row.for_each(|j, value| {
            let [sum, square, stored_weight] = &mut stored_sums[j];
            let deviation = value - origin[j];
            *sum += weight * deviation;
            *square += weight * deviation * deviation;
            *stored_weight += weight;
        });
    }
    // For a column without zeros, both weights were summed in the same order, so they cancel
    // exactly.
    [0, 1].map(|k| {
        let add_implicit_zeros = |(sums, origin): (&[f64; 3], &f64)| {
            sums[k] + (total_weight - sums[2]) * (-origin).powi(k as i32 + 1)
        };
        stored_sums.iter().zip(origin).map(add_implicit_zeros).collect()
    })
}

/// [`sum_sparse_deviations`] for a dense matrix.
#[pulp::with_simd(sum_dense_deviations = pulp::Arch::new())]
#[inline(always)]
fn sum_dense_deviations_with<S: Simd>(
    simd: S,
    x: Matrix<'_>,
    weights: &[f64],
    origin: &[f64],
) -> [Vec<f64>; 2] {
    let mut result = [(); 2].map(|()| vec![0.0; origin.len()]);
    let [(sums, tail_sums), (squares, tail_squares)] =
        result.each_mut().map(|values| S::as_mut_simd_f64s(values));
    let (origin, tail_origin) = S::as_simd_f64s(origin);
    for (group_index, weights) in weights.chunks(ROWS_PER_GROUP).enumerate() {
        let first_row = ROWS_PER_GROUP * group_index;
        let mut prefetch_next = x.prefetcher(first_row, ROWS_PER_GROUP * S::F64_LANES);
        // An incomplete group repeats its last row with weight 0.
        let load_row = |k: usize| {
            let values = x.dense_row(first_row + k.min(weights.len() - 1));
            (S::as_simd_f64s(values), weights.get(k).copied().unwrap_or(0.0))
        };
        let rows: [_; ROWS_PER_GROUP] = [load_row(0), load_row(1), load_row(2), load_row(3)];
        prefetch_next();
        for j in 0..origin.len() {
            prefetch_next();
            let mut sum = sums[j];
            let mut square = squares[j];
            for ((vectors, _), weight) in rows {
                let deviation = simd.sub_f64s(vectors[j], origin[j]);
                let weighted = simd.mul_f64s(simd.splat_f64s(weight), deviation);
                sum = simd.add_f64s(sum, weighted);
                square = simd.mul_add_e_f64s(weighted, deviation, square);
            }
            sums[j] = sum;
            squares[j] = square;
        }
        for j in 0..tail_origin.len() {
            let mut sum = 0.0;
            let mut square = 0.0;
            for ((_, tail), weight) in rows {
                let deviation = tail[j] - tail_origin[j];
                sum += weight * deviation;
                square += weight * deviation * deviation;
            }
            tail_sums[j] += sum;
            tail_squares[j] += square;
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::design::MatrixBuf;

    #[test]
    fn merged_moments_are_exact_despite_a_large_offset_in_both_layouts() {
        let values =
            Vec::from_iter((0..8).flat_map(|i| [1e12 + f64::from(i % 2), 0.1, f64::from(i == 3)]));
        let dense = Matrix::new_unchecked(&values, 3);
        for x in [dense, MatrixBuf::from_matrix_in_layout(dense, true).matrix()] {
            let mut moments = Moments::compute(x.slice_rows(0..4), &[0.25; 4]);
            moments.merge(&Moments::compute(x.slice_rows(4..8), &[0.25; 4]), 0.5);
            assert_eq!(moments.mean, [1e12 + 0.5, 0.1, 0.125]);
            assert_eq!(moments.variance, [0.25, 0.0, 7.0 / 64.0]);
        }
    }
}
