//! Eigendecompositions of small matrices, and operations on matrices whose columns are vectors.

use faer::{ColRef, Mat, MatMut, MatRef, Side};

use crate::Error;

/// An eigenvalue below this fraction of the largest has fewer than eight correct digits, since the
/// absolute error of a decomposition is about 10⁻¹⁵ times the largest.
pub(crate) const MIN_ACCURATE_EIGENVALUE_RATIO: f64 = 1e-7;
/// Unit vectors count as linearly dependent along each eigenvalue of their Gram matrix below this
/// value, which is about 4500 ε.
pub(crate) const RANK_TOLERANCE: f64 = 1e-12;
/// The shift of the diagonal, relative to its largest entry. Without it, a matrix with many zero
/// rows makes faer's iteration underflow and never terminate.
const UNDERFLOW_SHIFT: f64 = 1e-60;

/// Orthonormal eigenvectors as columns, and their eigenvalues in descending order.
pub(crate) struct Eigen {
    pub vectors: Mat<f64>,
    pub values: Vec<f64>,
}

impl Eigen {
    /// Decomposes a symmetric matrix, of which only the lower triangle is read.
    pub fn decompose(matrix: MatRef<'_, f64>) -> Result<Self, Error> {
        let shift = UNDERFLOW_SHIFT * matrix.diagonal().column_vector().norm_max();
        let mut shifted = matrix.to_owned();
        (0..matrix.nrows()).for_each(|j| shifted[(j, j)] += shift);
        let eigen = shifted.self_adjoint_eigen(Side::Lower).map_err(|_| Error::Decomposition)?;
        let values = eigen.S().column_vector().iter().rev().map(|value| value - shift).collect();
        Ok(Self { vectors: eigen.U().reverse_cols().to_owned(), values })
    }

    /// Decomposes BBᵀ by the SVD of `b`, which is accurate down to the square of the eigenvalue
    /// ratio that [`Eigen::decompose`] reaches.
    pub fn decompose_from_factor(b: MatRef<'_, f64>) -> Result<Self, Error> {
        let svd = b.thin_svd().map_err(|_| Error::Decomposition)?;
        let values = svd.S().column_vector().iter().map(|value| value * value).collect();
        Ok(Self { vectors: svd.U().to_owned(), values })
    }

    /// Keeps the leading `count` eigenpairs.
    pub fn into_leading(mut self, count: usize) -> Self {
        self.vectors.truncate(self.vectors.nrows(), count);
        self.values.truncate(count);
        self
    }

    /// The eigenvectors, each multiplied by `factor(its eigenvalue)`.
    pub fn scale_vectors(&self, factor: impl Fn(f64) -> f64) -> Mat<f64> {
        let factors = Vec::from_iter(self.values.iter().map(|&value| factor(value)));
        &self.vectors * ColRef::from_slice(&factors).as_diagonal()
    }
}

/// Views column-major `values` as a matrix with `dimension` rows.
pub(crate) fn view_as_columns(values: &[f64], dimension: usize) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(values, dimension, values.len() / dimension)
}

/// The entries in column-major order: the inverse of [`view_as_columns`].
pub(crate) fn flatten_columns(matrix: MatRef<'_, f64>) -> Vec<f64> {
    let mut values = vec![0.0; matrix.nrows() * matrix.ncols()];
    MatMut::from_column_major_slice_mut(&mut values, matrix.nrows(), matrix.ncols())
        .copy_from(matrix);
    values
}

/// sum += factor·a·b
pub(crate) fn add_product(sum: &mut Mat<f64>, factor: f64, a: MatRef<'_, f64>, b: MatRef<'_, f64>) {
    faer::linalg::matmul::matmul(sum, faer::Accum::Add, a, b, factor, faer::Par::Seq);
}

/// Subtracts from `vectors` their projection onto the orthonormal columns of `basis`.
pub(crate) fn project_out(mut vectors: Mat<f64>, basis: MatRef<'_, f64>) -> Mat<f64> {
    let coordinates = basis.transpose() * &vectors;
    add_product(&mut vectors, -1.0, basis, coordinates.as_ref());
    vectors
}

/// A copy of the columns at `indices`.
pub(crate) fn select_columns(matrix: MatRef<'_, f64>, indices: &[usize]) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), indices.len(), |i, j| matrix[(i, indices[j])])
}

/// The columns of the identity matrix at `indices`.
pub(crate) fn select_unit_vectors(dimension: usize, indices: &[usize]) -> Mat<f64> {
    Mat::from_fn(dimension, indices.len(), |i, j| f64::from(i == indices[j]))
}

pub(crate) fn append_columns(matrix: &mut Mat<f64>, new_columns: MatRef<'_, f64>) {
    let start = matrix.ncols();
    matrix.resize_with(new_columns.nrows(), start + new_columns.ncols(), |_, _| 0.0);
    matrix.get_mut(.., start..).copy_from(new_columns);
}

/// The indices of the `count` largest values in descending order. Ties go to the lower index.
pub(crate) fn top_k_indices(values: &[f64], count: usize) -> Vec<usize> {
    let compare = |a: &usize, b: &usize| values[*b].total_cmp(&values[*a]).then(a.cmp(b));
    let mut indices = Vec::from_iter(0..values.len());
    if count < indices.len() {
        indices.select_nth_unstable_by(count, compare);
        indices.truncate(count);
    }
    indices.sort_unstable_by(compare);
    indices
}

/// [`top_k_indices`] by absolute value.
pub(crate) fn top_k_abs_indices<'a>(
    values: impl Iterator<Item = &'a f64>,
    count: usize,
) -> Vec<usize> {
    top_k_indices(&Vec::from_iter(values.map(|value| value.abs())), count)
}

/// A matrix with `dimension` rows that has those of `block` at `row_indices`, and zeros elsewhere.
pub(crate) fn scatter_rows(
    block: MatRef<'_, f64>,
    row_indices: &[usize],
    dimension: usize,
) -> Mat<f64> {
    let mut matrix = Mat::zeros(dimension, block.ncols());
    row_indices.iter().zip(block.row_iter()).for_each(|(&i, row)| matrix.row_mut(i).copy_from(row));
    matrix
}
