//! The leading eigenpairs of a large operator, by a block Krylov method with thick restarts.
//!
//! A pass over the data serves a whole block of vectors, whereas faer's
//! `partial_self_adjoint_eigen` takes one pass per vector. For 1 to 20 eigenpairs of the covariance
//! of 10,000 × 1000 rows on one thread, faer takes 64 passes instead of 6 to 19, and 1.6 to 6.5
//! times as long. On a stored 1000 × 1000 matrix it takes 1.6 times as long for one eigenpair, and
//! 0.6 times for ten.

use dca_core::Generator;
use dca_core::rand::{RngExt, SeedableRng};
use faer::{Mat, MatRef};

use super::eigen::{
    Eigen, MIN_ACCURATE_EIGENVALUE_RATIO, RANK_TOLERANCE, add_product, append_columns, project_out,
    select_columns,
};
use super::panel::CACHE_LINE_LEN;
use crate::Error;
use crate::memory::require_memory;

/// The default bound on ‖Av − λv‖/λ, which bounds the relative error of λ. For a well-separated
/// eigenvalue that error is about the square of the bound, so near machine precision.
pub(crate) const DEFAULT_RESIDUAL_TOLERANCE: f64 = 1e-7;
/// The remedy in the error for a work space that exceeds the memory budget.
pub(crate) const EIGEN_MEMORY_REMEDY: &str = "request fewer components, or drop columns";
/// A residual norm below this constant times √λ_max is roundoff in the operator. About 200 ε;
/// empirical.
const RESIDUAL_ROUNDOFF: f64 = 5e-14;
/// If the Gram matrix of unit vectors has no eigenvalue below this value, one orthonormalization
/// amplifies roundoff at most 100-fold and need not be repeated.
const MIN_WELL_CONDITIONED_EIGENVALUE: f64 = 1e-2;
/// The default limit on applications of the operator. It only guarantees termination.
const DEFAULT_MAX_PASSES: usize = 1000;
/// The approximate norm of the random perturbation of each initial vector. Empirical.
const PERTURBATION_NORM: f64 = 1e-2;

/// A linear operator, applied to each column of its argument.
pub(crate) type Operator<'a> = &'a dyn Fn(MatRef<'_, f64>) -> Mat<f64>;

/// An eigenproblem for a positive semidefinite operator whose trace is at most about 1.
pub(crate) struct KrylovSolver<'a> {
    pub operator: Operator<'a>,
    /// Orthonormal columns to which the eigenvectors must be orthogonal.
    pub deflation_basis: MatRef<'a, f64>,
    pub eigenpair_count: usize,
    /// The bound on each residual norm, relative to its eigenvalue.
    pub tolerance: f64,
    /// The limit on applications of the operator to a block.
    pub max_passes: usize,
}

pub(crate) struct EigenResult {
    /// The requested eigenpairs, followed by the guard vectors.
    pub eigen: Eigen,
    pub converged: bool,
}

impl<'a> KrylovSolver<'a> {
    /// The minimum number of vectors beyond the requested ones, which separate clustered
    /// eigenvalues.
    pub const GUARD_VECTOR_COUNT: usize = 2;

    pub fn new(operator: Operator<'a>, dimension: usize, eigenpair_count: usize) -> Self {
        Self {
            operator,
            deflation_basis: MatRef::from_column_major_slice(&[], dimension, 0),
            eigenpair_count,
            tolerance: DEFAULT_RESIDUAL_TOLERANCE,
            max_passes: DEFAULT_MAX_PASSES,
        }
    }

    /// The vectors per pass: the requested and guard vectors, rounded up to whole cache lines.
    pub fn block_size(eigenpair_count: usize) -> usize {
        (eigenpair_count + Self::GUARD_VECTOR_COUNT).next_multiple_of(CACHE_LINE_LEN)
    }

    /// The basis size that triggers a restart. A space of at most this dimension is decomposed
    /// directly.
    pub fn max_basis_size(eigenpair_count: usize) -> usize {
        (5 * Self::block_size(eigenpair_count)).max(64)
    }

    /// The peak work space in `f64` values: the basis and its image, and a copy of each at a
    /// restart.
    pub fn peak_value_count(dimension: usize, eigenpair_count: usize) -> usize {
        dimension.saturating_mul(4 * Self::max_basis_size(eigenpair_count).min(dimension))
    }

    pub fn solve(&self, initial_vectors: Option<MatRef<'_, f64>>) -> Result<EigenResult, Error> {
        let dimension = self.deflation_basis.nrows();
        let max_basis_size = Self::max_basis_size(self.eigenpair_count);
        let is_direct = dimension - self.deflation_basis.ncols() <= max_basis_size;
        require_memory(
            Self::peak_value_count(dimension, self.eigenpair_count),
            EIGEN_MEMORY_REMEDY,
        )?;
        let mut basis = Mat::with_capacity(dimension, max_basis_size.min(dimension));
        basis.resize_with(dimension, 0, |_, _| 0.0);
        // A·basis, and the lower triangle of basisᵀ·A·basis.
        let mut images = Mat::with_capacity(dimension, max_basis_size.min(dimension));
        let mut projected = Mat::new();
        let initial_block = match is_direct {
            true => Mat::identity(dimension, dimension),
            false => self.build_initial_block(initial_vectors),
        };
        let mut block = self.orthonormalize(initial_block, basis.as_ref())?;
        let mut pass_count = 0;
        loop {
            crate::interrupt::check();
            let image = project_out((self.operator)(block.as_ref()), self.deflation_basis);
            pass_count += 1;
            append_columns(&mut basis, block.as_ref());
            append_columns(&mut images, image.as_ref());
            let basis_size = basis.ncols();
            projected.resize_with(basis_size, basis_size, |_, _| 0.0);
            projected
                .get_mut(basis_size - block.ncols().., ..)
                .copy_from(image.transpose() * &basis);
            let ritz = Eigen::decompose(projected.as_ref())?;

            let block_size = Self::block_size(self.eigenpair_count).min(basis_size);
            let coordinates = ritz.vectors.get(.., ..block_size);
            let eigen =
                Eigen { vectors: &basis * coordinates, values: ritz.values[..block_size].to_vec() };
            let mut residuals = eigen.scale_vectors(|value| -value);
            add_product(&mut residuals, 1.0, images.as_ref(), coordinates);
            let roundoff = RESIDUAL_ROUNDOFF * eigen.values[0].abs().sqrt();
            let is_unconverged = |&j: &usize| {
                residuals.col(j).norm_l2() > self.tolerance * eigen.values[j] + roundoff
            };
            let mut unconverged = Vec::from_iter((0..block_size).filter(is_unconverged));
            let pending_count = unconverged.partition_point(|&j| j < self.eigenpair_count);
            let converged = is_direct || pending_count == 0;
            if converged || pass_count >= self.max_passes {
                return Ok(EigenResult { eigen, converged });
            }

            unconverged.truncate(pending_count.next_multiple_of(CACHE_LINE_LEN));
            if basis_size + unconverged.len() > max_basis_size {
                // Thick restart: keep the leading Ritz vectors, in which the projection is
                // diagonal.
                let restart_size = max_basis_size / 2;
                let retained = ritz.into_leading(restart_size);
                basis = &basis * &retained.vectors;
                images = &images * &retained.vectors;
                projected = Mat::zeros(restart_size, restart_size);
                retained
                    .values
                    .iter()
                    .enumerate()
                    .for_each(|(j, &value)| projected[(j, j)] = value);
            }
            block = self
                .orthonormalize(select_columns(residuals.as_ref(), &unconverged), basis.as_ref())?;
            if block.ncols() == 0 {
                return Ok(EigenResult { eigen, converged: false });
            }
        }
    }

    /// The given vectors are perturbed too, since they may be orthogonal to a leading eigenvector.
    fn build_initial_block(&self, initial_vectors: Option<MatRef<'_, f64>>) -> Mat<f64> {
        let dimension = self.deflation_basis.nrows();
        let mut rng = Generator::seed_from_u64(0);
        let amplitude = PERTURBATION_NORM / (dimension as f64).sqrt();
        Mat::from_fn(dimension, Self::block_size(self.eigenpair_count), |i, j| {
            let vectors = initial_vectors.filter(|vectors| j < vectors.ncols());
            vectors.map_or(0.0, |vectors| vectors[(i, j)]) + amplitude * rng.random_range(-1.0..1.0)
        })
    }

    /// An orthonormal basis of the part of `vectors` that is orthogonal to `basis` and the
    /// deflation basis. It has fewer columns if that part is rank deficient.
    fn orthonormalize(
        &self,
        mut vectors: Mat<f64>,
        basis: MatRef<'_, f64>,
    ) -> Result<Mat<f64>, Error> {
        for mut vector in vectors.col_iter_mut() {
            vector *= faer::Scale(vector.norm_l2().recip());
        }
        // A second iteration removes the roundoff that the first has amplified.
        for _ in 0..2 {
            vectors = project_out(project_out(vectors, self.deflation_basis), basis);
            let gram = Eigen::decompose((vectors.transpose() * &vectors).as_ref())?;
            let rank = gram.values.partition_point(|&value| value > RANK_TOLERANCE);
            let is_accurate = rank == 0 || gram.values[rank - 1] > MIN_WELL_CONDITIONED_EIGENVALUE;
            vectors = vectors * gram.into_leading(rank).scale_vectors(|value| value.sqrt().recip());
            if is_accurate {
                break;
            }
        }
        Ok(vectors)
    }
}

/// Recomputes the eigenpairs of `operator` that are too small to be accurate beside the leading
/// ones, with those deflated.
pub(crate) fn refine_small_eigenvalues(
    mut eigen: Eigen,
    operator: Operator<'_>,
) -> Result<Eigen, Error> {
    let count = eigen.values.len();
    // The first eigenpair of the most recent decomposition.
    let mut leading = 0;
    while eigen.values[leading] > 0.0
        && let Some(accurate_count) = (leading + 1..count)
            .find(|&j| eigen.values[j] < MIN_ACCURATE_EIGENVALUE_RATIO * eigen.values[leading])
    {
        let (accurate, inaccurate) = eigen.vectors.split_at_col(accurate_count);
        let solver = KrylovSolver {
            deflation_basis: accurate,
            ..KrylovSolver::new(operator, accurate.nrows(), count - accurate_count)
        };
        let refined = solver.solve(Some(inaccurate))?.eigen.into_leading(count - accurate_count);
        eigen = eigen.into_leading(accurate_count);
        append_columns(&mut eigen.vectors, refined.vectors.as_ref());
        eigen.values.extend(refined.values);
        leading = accurate_count;
    }
    Ok(eigen)
}
