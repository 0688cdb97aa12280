//! A Cholesky factor with O(n²) updates, for active-set methods.
//!
//! The loops are always inlined, so a caller that selects an instruction set at run time vectorizes
//! them for that set.

use crate::vector::{add_scaled, dot};

/// The ridge of [`Cholesky::push`] relative to the diagonal entry, about 45 ε. With it, linearly
/// dependent rows need no special case: they give a very long step, which the first bound
/// truncates.
const RELATIVE_RIDGE: f64 = 1e-14;

/// The lower triangular factor L of a positive definite matrix M = LLᵀ. The default has order 0.
///
/// Every vector argument has one entry per row of M. As with a slice, an index out of range panics.
///
/// ```
/// let mut factor = dca_core::cholesky::Cholesky::default();
/// factor.push_with_ridge(vec![], 4.0, 0.0);
/// factor.push_with_ridge(vec![2.0], 10.0, 0.0);
/// // L has the rows [2, 0] and [1, 3].
/// let mut x = [3.0, 3.0];
/// factor.solve_upper_with(&mut x, dca_core::vector::dot);
/// assert_eq!(x, [1.0, 1.0]);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cholesky {
    /// Column-major, with `capacity` values per column.
    values: Vec<f64>,
    order: usize,
    capacity: usize,
}

impl Cholesky {
    /// Wraps a factor that was computed elsewhere: the lower triangle of the column-major `values`.
    /// Returns `None` unless there are `order`² of them.
    pub fn from_lower_triangle(values: Vec<f64>, order: usize) -> Option<Self> {
        (order.checked_mul(order) == Some(values.len())).then_some(Self {
            values,
            order,
            capacity: order,
        })
    }

    /// The number of rows of M.
    pub fn order(&self) -> usize {
        self.order
    }

    /// The column-major storage of L and its column stride. Entries above the diagonal are
    /// unspecified.
    pub fn as_column_major(&self) -> (&[f64], usize) {
        (&self.values, self.capacity)
    }

    /// Column `j` of L, from the diagonal down.
    #[inline(always)]
    fn column(&self, j: usize) -> &[f64] {
        &self.values[j * self.capacity..][j..self.order]
    }

    /// [`push_with_ridge`](Self::push_with_ridge) with a ridge just above roundoff.
    pub(crate) fn push(&mut self, row: Vec<f64>, diagonal: f64) {
        self.push_with_ridge(row, diagonal, RELATIVE_RIDGE * diagonal);
    }

    /// Appends a row and column to M, with off-diagonal entries `row` and diagonal entry
    /// `diagonal + ridge`. The new squared pivot is at least `ridge`.
    #[inline(always)]
    pub fn push_with_ridge(&mut self, mut row: Vec<f64>, diagonal: f64, ridge: f64) {
        self.solve_lower(&mut row);
        let squared_pivot = (diagonal - dot(&row, &row)).max(0.0) + ridge;
        row.push(squared_pivot.sqrt());
        if self.order == self.capacity {
            self.grow_capacity();
        }
        for (column, value) in self.values.chunks_mut(self.capacity).zip(row) {
            column[self.order] = value;
        }
        self.order += 1;
    }

    /// The growth is slow because the storage is quadratic in the capacity.
    fn grow_capacity(&mut self) {
        let capacity = self.order + self.order / 16 + 8;
        let mut values = vec![0.0; capacity * capacity];
        for j in 0..self.order {
            values[j * capacity..][j..self.order].copy_from_slice(self.column(j));
        }
        self.values = values;
        self.capacity = capacity;
    }

    /// Deletes row and column `index` of M.
    pub fn remove(&mut self, index: usize) {
        let Self { order, capacity, .. } = *self;
        let mut deleted_column = vec![0.0; order - 1];
        deleted_column[index..].copy_from_slice(&self.column(index)[1..]);
        for start in (0..index).map(|j| j * capacity) {
            self.values.copy_within(start + index + 1..start + order, start + index);
        }
        for j in index + 1..order {
            self.values
                .copy_within(j * capacity + j..j * capacity + order, (j - 1) * (capacity + 1));
        }
        self.order -= 1;
        // The trailing block has lost the outer product of the deleted column. Adding it cannot
        // fail.
        self.add_outer_product(1.0, &mut deleted_column);
    }

    /// M ← M + sign·vvᵀ for `sign` = ±1, by rotations that overwrite `vector`. Returns false if the
    /// result is not positive definite, and the factor is then invalid.
    #[inline(always)]
    pub fn add_outer_product(&mut self, sign: f64, vector: &mut [f64]) -> bool {
        for j in 0..self.order {
            if vector[j] == 0.0 {
                continue;
            }
            let column = &mut self.values[j * self.capacity..][j..self.order];
            let squared_pivot = column[0] * column[0] + sign * vector[j] * vector[j];
            if squared_pivot <= 0.0 {
                return false;
            }
            let inverse_pivot = 1.0 / squared_pivot.sqrt();
            let cos = column[0] * inverse_pivot;
            let sin = vector[j] * inverse_pivot;
            for (l, v) in column.iter_mut().zip(&mut vector[j..]) {
                (*l, *v) = (cos * *l + sign * sin * *v, cos * *v - sin * *l);
            }
        }
        true
    }

    /// vector ← L⁻¹·vector
    #[inline(always)]
    pub(crate) fn solve_lower(&self, vector: &mut [f64]) {
        self.solve_lower_with(vector, add_scaled);
    }

    /// vector ← L⁻ᵀ·vector
    pub(crate) fn solve_upper(&self, vector: &mut [f64]) {
        self.solve_upper_with(vector, dot);
    }

    /// vector ← L⁻¹·vector, where the kernel `axpy(y, factor, x)` computes y += factor·x.
    #[inline(always)]
    pub fn solve_lower_with(&self, vector: &mut [f64], axpy: impl Fn(&mut [f64], f64, &[f64])) {
        for j in 0..self.order {
            let column = self.column(j);
            // Unlike a division, the reciprocal does not wait for the previous column's update.
            vector[j] *= 1.0 / column[0];
            let solution = vector[j];
            axpy(&mut vector[j + 1..self.order], -solution, &column[1..]);
        }
    }

    /// vector ← L⁻ᵀ·vector, with the given kernel for inner products.
    #[inline(always)]
    pub fn solve_upper_with(&self, vector: &mut [f64], dot: impl Fn(&[f64], &[f64]) -> f64) {
        for j in (0..self.order).rev() {
            let column = self.column(j);
            let remainder = vector[j] - dot(&column[1..], &vector[j + 1..self.order]);
            vector[j] = remainder * (1.0 / column[0]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An entry of a positive definite matrix (Kac–Murdock–Szegő).
    fn get_entry(i: usize, j: usize) -> f64 {
        0.7f64.powi(i.abs_diff(j) as i32)
    }

    fn factor_submatrix(indices: &[usize]) -> Cholesky {
        let mut factor = Cholesky::default();
        for (k, &i) in indices.iter().enumerate() {
            factor.push(indices[..k].iter().map(|&j| get_entry(i, j)).collect(), 1.0);
        }
        factor
    }

    fn assert_factors_equal(actual: &Cholesky, expected: &Cholesky) {
        assert_eq!(actual.order(), expected.order());
        for j in 0..actual.order() {
            let error =
                crate::vector::squared_distance(actual.column(j), expected.column(j)).sqrt();
            assert!(error < 1e-12, "column {j} differs by {error}");
        }
    }

    #[test]
    fn removal_matches_factoring_the_submatrix() {
        for index in [0, 7, 19] {
            let mut indices = Vec::from_iter(0..20);
            let mut factor = factor_submatrix(&indices);
            factor.remove(index);
            indices.remove(index);
            assert_factors_equal(&factor, &factor_submatrix(&indices));
        }
    }

    #[test]
    fn downdate_reverses_update_and_rejects_an_indefinite_result() {
        let original = factor_submatrix(&[0, 1, 2]);
        let mut factor = original.clone();
        assert!(factor.add_outer_product(1.0, &mut [1.0, -2.0, 0.5]));
        assert!(factor.add_outer_product(-1.0, &mut [1.0, -2.0, 0.5]));
        assert_factors_equal(&factor, &original);
        assert!(!factor.add_outer_product(-1.0, &mut [2.0, 0.0, 0.0]));
    }
}
