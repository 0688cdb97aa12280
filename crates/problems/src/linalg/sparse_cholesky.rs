//! Cholesky factors of sparse matrices that share one sparsity pattern.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::cholesky::{
    LltRef, SymbolicCholesky, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMat};
use faer::{Conj, MatMut, Par, Side};

use super::cholesky::DIAGONAL_JITTERS;

/// The sparsity pattern of an upper triangle, with its symbolic factorization in AMD order.
pub(crate) struct SymbolicFactor {
    upper_pattern: SymbolicSparseColMat<usize>,
    symbolic: SymbolicCholesky<usize>,
}

impl SymbolicFactor {
    /// Analyzes a compressed sparse column pattern, in which each column's row indices ascend and
    /// end with the diagonal. Returns `None` if an allocation fails.
    pub fn new(column_starts: Vec<usize>, row_indices: Vec<usize>) -> Option<Self> {
        let order = column_starts.len() - 1;
        let upper_pattern =
            SymbolicSparseColMat::new_checked(order, order, column_starts, None, row_indices);
        let symbolic = factorize_symbolic_cholesky(
            upper_pattern.as_ref(),
            Side::Upper,
            SymmetricOrdering::Amd,
            Default::default(),
        );
        Some(Self { symbolic: symbolic.ok()?, upper_pattern })
    }

    /// The row indices of column `j`.
    pub fn row_indices(&self, j: usize) -> &[usize] {
        self.upper_pattern.row_idx_of_col_raw(j)
    }

    /// Factors the matrix whose stored `entries` follow the pattern. Returns `None` if it is not
    /// positive definite or an allocation fails.
    pub fn factor(&self, mut entries: Vec<f64>) -> Option<SparseCholesky<'_>> {
        let Self { upper_pattern, symbolic } = self;
        let mut values = Vec::new();
        values.try_reserve_exact(symbolic.len_val()).ok()?;
        values.resize(symbolic.len_val(), 0.0);
        let scratch_size =
            symbolic.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default());
        let mut scratch = MemBuffer::try_new(scratch_size).ok()?;
        for jitter in DIAGONAL_JITTERS {
            crate::interrupt::check();
            upper_pattern.col_ptr()[1..].iter().for_each(|&end| entries[end - 1] *= 1.0 + jitter);
            let result = symbolic.factorize_numeric_llt(
                &mut values,
                SparseColMatRef::new(upper_pattern.as_ref(), &entries),
                Side::Upper,
                Default::default(),
                Par::Seq,
                MemStack::new(&mut scratch),
                Default::default(),
            );
            if result.is_ok() {
                return Some(SparseCholesky { symbolic, values });
            }
        }
        None
    }
}

pub(crate) struct SparseCholesky<'a> {
    symbolic: &'a SymbolicCholesky<usize>,
    values: Vec<f64>,
}

impl SparseCholesky<'_> {
    /// vector ← M⁻¹·vector
    pub fn solve(&self, vector: &mut [f64]) {
        let mut scratch = MemBuffer::new(self.symbolic.solve_in_place_scratch::<f64>(1, Par::Seq));
        let order = vector.len();
        LltRef::new(self.symbolic, &self.values).solve_in_place_with_conj(
            Conj::No,
            MatMut::from_column_major_slice_mut(vector, order, 1),
            Par::Seq,
            MemStack::new(&mut scratch),
        );
    }
}
