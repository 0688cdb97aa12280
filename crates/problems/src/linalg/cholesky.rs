//! Dense Cholesky factorization. faer computes the factor, and `dca-core` solves with it and
//! updates it.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::cholesky::llt::inverse::{inverse, inverse_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::panel::CACHE_LINE_LEN;
use super::parallel::{map_parallel, split_into_strips};
use super::simd::{axpy_simd, dot_simd, vectorized};

/// The relative increases of the diagonal that are tried in order until the factorization succeeds.
/// The first is just above roundoff, so that collinear columns give a bounded solution.
pub(super) const DIAGONAL_JITTERS: [f64; 4] = [1e-15, 1e-13, 1e-10, 1e-6];
/// The columns per task of the blocked algorithms. It is fixed, so that the result does not depend
/// on the thread count.
const STRIP_WIDTH: usize = 128;
/// The order up to which one sequential call of faer factors the matrix. Three strips or fewer
/// leave too little work for threads.
const MAX_UNBLOCKED_ORDER: usize = 3 * STRIP_WIDTH;
/// The order up to which one call of faer inverts the matrix. At order 1500 that call takes 0.1 s,
/// and strips take 1.2 times as long on one thread, so they are used only where an interrupt could
/// not wait.
const MAX_UNBLOCKED_INVERSE_ORDER: usize = 2048;

/// Copies the lower triangle of a row-major matrix to the upper one, in tiles that stay in cache.
pub(crate) fn mirror_lower_triangle(matrix: &mut [f64], order: usize) {
    for first_column in (0..order).step_by(CACHE_LINE_LEN) {
        for i in first_column..order {
            for j in first_column..i.min(first_column + CACHE_LINE_LEN) {
                matrix[j * order + i] = matrix[i * order + j];
            }
        }
    }
}

/// Overwrites the lower triangle with its Cholesky factor, and returns whether it is positive
/// definite.
fn factor_in_place(matrix: MatMut<'_, f64>) -> bool {
    let order = matrix.nrows();
    if order <= MAX_UNBLOCKED_ORDER {
        let mut scratch =
            MemBuffer::new(cholesky_in_place_scratch::<f64>(order, Par::Seq, Default::default()));
        let stack = MemStack::new(&mut scratch);
        return cholesky_in_place(matrix, Default::default(), Par::Seq, stack, Default::default())
            .is_ok();
    }
    let (mut top_left, _, mut bottom_left, mut trailing) =
        matrix.split_at_mut(STRIP_WIDTH, STRIP_WIDTH);
    if !factor_in_place(top_left.as_mut()) {
        return false;
    }
    let cost = 4 * order * order;
    let strips = split_into_strips(bottom_left.as_mut().transpose_mut(), STRIP_WIDTH);
    map_parallel(cost, strips, |(_, strip)| {
        solve_lower_triangular_in_place(top_left.as_ref(), strip, Par::Seq);
    });
    // trailing −= bottom_left·bottom_leftᵀ, on and below the diagonal.
    map_parallel(cost, split_into_strips(trailing.as_mut(), STRIP_WIDTH), |(start, strip)| {
        let width = strip.ncols();
        let (diagonal_block, lower_block) = strip.get_mut(start.., ..).split_at_row_mut(width);
        let (strip_rows, lower_rows) = bottom_left.as_ref().get(start.., ..).split_at_row(width);
        triangular::matmul(
            diagonal_block,
            BlockStructure::TriangularLower,
            Accum::Add,
            strip_rows,
            BlockStructure::Rectangular,
            strip_rows.transpose(),
            BlockStructure::Rectangular,
            -1.0,
            Par::Seq,
        );
        matmul(lower_block, Accum::Add, lower_rows, strip_rows.transpose(), -1.0, Par::Seq);
    });
    factor_in_place(trailing)
}

/// Writes the lower triangle of (LLᵀ)⁻¹ for L = `lower` to `output`, in interruptible parallel
/// tasks.
fn invert_in_strips(lower: MatRef<'_, f64>, output: MatMut<'_, f64>) {
    let order = lower.nrows();
    // A trailing block of the inverse depends only on the same block of L.
    map_parallel(4 * order * order, split_into_strips(output, STRIP_WIDTH), |(start, strip)| {
        let trailing = lower.get(start.., start..);
        let mut solution = Mat::identity(order - start, strip.ncols());
        solve_lower_triangular_in_place(trailing, solution.as_mut(), Par::Seq);
        solve_upper_triangular_in_place(trailing.transpose(), solution.as_mut(), Par::Seq);
        strip.get_mut(start.., ..).copy_from(solution);
    });
}

/// A [`dca_core::cholesky::Cholesky`] whose operations use the widest available SIMD instructions.
pub(crate) struct DenseCholesky(dca_core::cholesky::Cholesky);

impl DenseCholesky {
    /// Factors a symmetric matrix that is stored in full. Returns `None` if it is not positive
    /// definite.
    pub fn factor(mut values: Vec<f64>, order: usize) -> Option<Self> {
        // A failed attempt overwrites both triangles, since faer uses the upper one as scratch
        // space.
        let lower_columns = || (0..order).map(|j| j * (order + 1)..(j + 1) * order);
        let mut backup = Vec::with_capacity(order * (order + 1) / 2);
        lower_columns().for_each(|range| backup.extend_from_slice(&values[range]));
        for jitter in DIAGONAL_JITTERS {
            values.iter_mut().step_by(order + 1).for_each(|diagonal| *diagonal *= 1.0 + jitter);
            if factor_in_place(MatMut::from_column_major_slice_mut(&mut values, order, order)) {
                return dca_core::cholesky::Cholesky::from_lower_triangle(values, order).map(Self);
            }
            lower_columns().flatten().zip(&backup).for_each(|(k, &value)| values[k] = value);
        }
        None
    }

    /// vector ← M⁻¹·vector
    pub fn solve(&self, vector: &mut [f64]) {
        solve_simd(&self.0, vector);
    }

    /// M⁻¹, stored in full.
    pub fn inverse(&self) -> Vec<f64> {
        self.compute_inverse(MAX_UNBLOCKED_INVERSE_ORDER)
    }

    fn compute_inverse(&self, max_unblocked_order: usize) -> Vec<f64> {
        let order = self.0.order();
        let (factor, stride) = self.0.as_column_major();
        let lower = MatRef::from_column_major_slice_with_stride(factor, order, order, stride);
        let mut values = vec![0.0; order * order];
        let output = MatMut::from_row_major_slice_mut(&mut values, order, order);
        if order <= max_unblocked_order {
            let mut scratch = MemBuffer::new(inverse_scratch::<f64>(order, Par::Seq));
            inverse(output, lower, Par::Seq, MemStack::new(&mut scratch));
        } else {
            invert_in_strips(lower, output);
        }
        mirror_lower_triangle(&mut values, order);
        values
    }

    /// See [`dca_core::cholesky::Cholesky::push_with_ridge`].
    pub fn push(&mut self, row: Vec<f64>, diagonal: f64, ridge: f64) {
        vectorized(
            #[inline(always)]
            || self.0.push_with_ridge(row, diagonal, ridge),
        );
    }

    /// See [`dca_core::cholesky::Cholesky::add_outer_product`].
    pub fn add_outer_product(&mut self, sign: f64, vector: &mut [f64]) -> bool {
        vectorized(
            #[inline(always)]
            || self.0.add_outer_product(sign, vector),
        )
    }
}

/// The explicit SIMD kernels are 1.4 to 1.7 times as fast as autovectorized ones, at orders 100 to
/// 1000 with AVX2.
#[pulp::with_simd(solve_simd = pulp::Arch::new())]
#[inline(always)]
fn solve_simd_with<S: pulp::Simd>(
    simd: S,
    factor: &dca_core::cholesky::Cholesky,
    vector: &mut [f64],
) {
    factor.solve_lower_with(
        vector,
        #[inline(always)]
        |sum, multiplier, x| axpy_simd(simd, multiplier, x, sum),
    );
    factor.solve_upper_with(
        vector,
        #[inline(always)]
        |a, b| dot_simd(simd, a, b),
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The matrix with entries 2^−|i−j| has a known tridiagonal inverse.
    #[test]
    fn unblocked_and_blocked_inverses_match_the_closed_form() {
        for order in [5, MAX_UNBLOCKED_ORDER + 21] {
            let entry = |k: usize| 0.5f64.powi((k / order).abs_diff(k % order) as i32);
            let factor =
                DenseCholesky::factor((0..order * order).map(entry).collect(), order).unwrap();
            for (k, actual) in factor.compute_inverse(MAX_UNBLOCKED_ORDER).into_iter().enumerate() {
                let i = k / order;
                let j = k % order;
                let expected = match i.abs_diff(j) {
                    0 if i == 0 || i == order - 1 => 4.0 / 3.0,
                    0 => 5.0 / 3.0,
                    1 => -2.0 / 3.0,
                    _ => 0.0,
                };
                assert!((actual - expected).abs() < 1e-12, "entry ({i}, {j}) is {actual}");
            }
        }
    }

    #[test]
    fn indefinite_matrix_has_no_factor() {
        assert!(DenseCholesky::factor(vec![1.0, 2.0, 2.0, 1.0], 2).is_none());
    }

    /// The eigenvalues are 2 and −10⁻¹², so only the third jitter succeeds.
    #[test]
    fn retry_factors_the_original_matrix() {
        let factor = DenseCholesky::factor(vec![1.0, 1.0 + 1e-12, 1.0 + 1e-12, 1.0], 2).unwrap();
        let mut solution = [2.0, 2.0];
        factor.solve(&mut solution);
        assert!(solution.iter().all(|x| (x - 1.0).abs() < 1e-4), "{solution:?}");
    }
}
