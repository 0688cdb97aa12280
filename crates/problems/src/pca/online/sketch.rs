//! A low-rank sketch of a stream's covariance: about 2k leading eigenpairs.
//!
//! Each batch takes one step of subspace iteration on the sum of its own scatter and the sketch. The
//! Nyström formula gives the eigenvalues from the same pass.

use dca_core::Status;
use faer::{Col, Mat, MatRef, Scale};

use crate::Error;
use crate::design::CenteredMatrix;
use crate::linalg::eigen::{
    Eigen, MIN_ACCURATE_EIGENVALUE_RATIO, RANK_TOLERANCE, flatten_columns, project_out,
    top_k_indices, view_as_columns,
};
use crate::linalg::krylov::{KrylovSolver, Operator};
use crate::linalg::panel::CACHE_LINE_LEN;
use crate::pca::settings::{Pca, Sparsity};
use crate::pca::sparse::{CovarianceOperator, compute_sparse_components};
use crate::pca::subspace::components::Components;
use crate::pca::subspace::covariance::Covariance;
use crate::pca::subspace::scalar::reciprocal_or_zero;
use crate::pca::subspace::statistics::{MAX_NARROW_COLUMN_COUNT, RunningStats};
use crate::pca::subspace::weighted_rows::WeightedRows;

struct RankLimits {
    /// The minimum number of eigenpairs beyond the k components.
    min_oversampling: usize,
    /// Up to this column count, the sketch has full rank and is exact.
    max_full_rank: usize,
}

/// The limits for dense components. Empirical.
const DENSE_RANK_LIMITS: RankLimits =
    RankLimits { min_oversampling: 14, max_full_rank: MAX_NARROW_COLUMN_COUNT };
/// The limits for sparse components, which lie farther from the leading eigenspace. Empirical.
const SPARSE_RANK_LIMITS: RankLimits = RankLimits { min_oversampling: 38, max_full_rank: 256 };
/// The trailing eigenvectors that are replaced by the batch's rows of largest norm. Subspace iteration
/// alone is slow to find a direction that is new to the stream. The count is empirical.
const PROBE_COUNT: usize = 4;
/// The weight of the replaced eigenvector in a probe, which keeps the probe nonzero if its row lies in
/// the span of the other eigenvectors.
const PROBE_FALLBACK_WEIGHT: f64 = 1e-2;
/// The diagonal shift that stabilizes the Nyström formula: about 45 ε for a matrix of trace 1.
const NYSTROM_SHIFT: f64 = 1e-14;
/// Warm-up lasts while the total weight is at most this number of batches. One step per batch may then
/// lag behind the covariance. Empirical.
const WARMUP_BATCH_COUNT: f64 = 10.0;
/// The additional passes over a warm-up batch whose spectrum is flat. Empirical.
const WARMUP_PASSES: usize = 4;
/// A spectrum is flat if eigenvalue 2k exceeds this fraction of eigenvalue k. Empirical.
const FLAT_SPECTRUM_RATIO: f64 = 0.55;

#[derive(Clone, Debug)]
pub(crate) struct Sketch {
    pub stats: RunningStats,
    /// Orthonormal columns in column-major order.
    pub eigenvectors: Vec<f64>,
    /// Their fractions of the total variance, in descending order.
    pub variance_ratios: Vec<f64>,
}

impl Sketch {
    /// The sketch of no rows, whose rank is 0.
    pub fn new(column_count: usize) -> Self {
        Self {
            stats: RunningStats::new(column_count),
            eigenvectors: Vec::new(),
            variance_ratios: Vec::new(),
        }
    }

    /// The rank that a sketch gets from its first batch.
    pub fn choose_rank(settings: &Pca, column_count: usize) -> usize {
        let RankLimits { min_oversampling, max_full_rank } = match settings.sparsity {
            Sparsity::Dense => DENSE_RANK_LIMITS,
            Sparsity::Nonzeros(_) | Sparsity::Penalty(_) => SPARSE_RANK_LIMITS,
        };
        let oversampling = settings.components.saturating_add(PROBE_COUNT).max(min_oversampling);
        let rank = settings.components.saturating_add(oversampling);
        if column_count <= rank.saturating_add(CACHE_LINE_LEN).max(max_full_rank) {
            column_count
        } else {
            rank.next_multiple_of(CACHE_LINE_LEN)
        }
    }

    /// The minimum rank at which a sketch can be updated.
    pub fn min_rank(settings: &Pca, column_count: usize) -> usize {
        settings.components.saturating_add(PROBE_COUNT).min(column_count)
    }

    fn rank(&self) -> usize {
        self.variance_ratios.len()
    }

    fn column_count(&self) -> usize {
        self.stats.center.len()
    }

    fn is_empty(&self) -> bool {
        self.rank() == 0
    }

    /// The sketch of the earlier rows and `rows`.
    pub(super) fn with_rows(&self, settings: &Pca, rows: &WeightedRows<'_>) -> Result<Self, Error> {
        let previous_stats = (!self.is_empty()).then_some(&self.stats);
        let (stats, mut covariance) = RunningStats::accumulate(previous_stats, settings, rows)?;
        let rank = if self.is_empty() {
            Self::choose_rank(settings, self.column_count())
        } else {
            let decay = settings.decay_factor(rows.represented_count);
            covariance.add_pseudo_rows(self.to_pseudo_rows(settings, &stats, decay).as_ref());
            self.rank()
        };
        let is_warmup = stats.total_weight <= WARMUP_BATCH_COUNT * rows.represented_count;
        let is_resolved = |eigen: &Eigen| {
            eigen.values[settings.components - 1] >= MIN_ACCURATE_EIGENVALUE_RATIO * eigen.values[0]
        };
        let mut eigen;
        if rank == self.column_count() {
            eigen = Eigen::decompose(covariance.to_matrix().as_ref())?;
            if !is_resolved(&eigen) {
                eigen = covariance.take_square_root_step(Mat::identity(rank, rank).as_ref())?;
            }
        } else {
            let start = self.compute_start_basis(settings, &covariance, rank, is_warmup)?;
            eigen = take_nystrom_step(&covariance, start.as_ref())?;
            if !is_resolved(&eigen) {
                eigen.vectors = start;
                for _ in 0..if is_warmup { WARMUP_PASSES } else { 1 } {
                    eigen = covariance.take_square_root_step(eigen.vectors.as_ref())?;
                }
            }
        }
        let variance_ratios = eigen.values.into_iter().map(|ratio| ratio.clamp(0.0, 1.0)).collect();
        Ok(Self { stats, eigenvectors: flatten_columns(eigen.vectors.as_ref()), variance_ratios })
    }

    /// The orthonormal basis from which subspace iteration steps.
    fn compute_start_basis(
        &self,
        settings: &Pca,
        covariance: &Covariance<'_>,
        rank: usize,
        is_warmup: bool,
    ) -> Result<Mat<f64>, Error> {
        let operator: Operator<'_> = &|w| covariance.multiply(w);
        let search = KrylovSolver {
            max_passes: WARMUP_PASSES,
            ..KrylovSolver::new(
                operator,
                self.column_count(),
                rank - KrylovSolver::GUARD_VECTOR_COUNT,
            )
        };
        let mut eigen = if self.is_empty() {
            search.solve(None)?.eigen
        } else {
            let vectors = self.insert_probes(&covariance.z);
            Eigen { vectors, values: self.variance_ratios.clone() }
        };
        let tail_rank = (2 * settings.components).max(CACHE_LINE_LEN).min(rank);
        let is_flat = eigen.values[tail_rank - 1]
            > FLAT_SPECTRUM_RATIO * eigen.values[settings.components - 1];
        if is_warmup && is_flat {
            eigen = search.solve(Some(eigen.vectors.as_ref()))?.eigen;
        }
        Ok(eigen.into_leading(rank).vectors)
    }

    /// Pseudo-rows, stored as columns, whose scatter is that of the earlier rows times `decay`, about
    /// the center and in the scale of `new_stats`.
    fn to_pseudo_rows(&self, settings: &Pca, new_stats: &RunningStats, decay: f64) -> Mat<f64> {
        let stats = &self.stats;
        // A column that was constant contains only roundoff, which rescaling must not amplify.
        let rescaling = Col::from_fn(self.column_count(), |j| {
            let was_constant = stats.normalized_sums_of_squares[j] <= 0.0;
            if was_constant { 0.0 } else { stats.scale[j] / new_stats.scale[j] }
        });
        let trace = decay * stats.total_sum_of_squares();
        let mut pseudo_rows = rescaling.as_diagonal()
            * self.to_eigenpairs().scale_vectors(|ratio| (ratio * trace).sqrt());
        // Normalized rows cannot be recentered.
        let sqrt_weight =
            if settings.unit_rows { 0.0 } else { (decay * stats.total_weight).sqrt() };
        let center_shift = |j: usize, _| {
            sqrt_weight * (stats.center[j] - new_stats.center[j]) / new_stats.scale[j]
        };
        pseudo_rows.resize_with(self.column_count(), self.rank() + 1, center_shift);
        pseudo_rows
    }

    /// The eigenvectors, with the last `PROBE_COUNT` rotated towards the rows of `z` of largest norm.
    fn insert_probes(&self, z: &CenteredMatrix<'_>) -> Mat<f64> {
        let mut basis = view_as_columns(&self.eigenvectors, z.column_count()).to_owned();
        let norms = z.row_norms();
        let probe_rows = top_k_indices(&norms, PROBE_COUNT);
        let (leading, mut trailing) = basis.split_at_col_mut(self.rank() - probe_rows.len());
        let mut probes = Mat::zeros(z.column_count(), probe_rows.len());
        for (k, &i) in probe_rows.iter().enumerate() {
            let residual = project_out(z.row(i).as_mat().to_owned(), leading.as_ref());
            let normalizer = reciprocal_or_zero(residual.norm_l2().max(RANK_TOLERANCE * norms[i]));
            let fallback = trailing.as_ref().col(k) * Scale(PROBE_FALLBACK_WEIGHT);
            probes.col_mut(k).copy_from(residual.col(0) * Scale(normalizer) + fallback);
        }
        trailing.copy_from(project_out(probes, leading.as_ref()).qr().compute_thin_Q());
        basis
    }

    fn to_eigenpairs(&self) -> Eigen {
        let vectors = view_as_columns(&self.eigenvectors, self.column_count()).to_owned();
        Eigen { vectors, values: self.variance_ratios.clone() }
    }

    /// The number of eigenvalues that reach the mean variance outside the sketch. The others entered
    /// late, and lack the variance that was truncated before.
    fn count_reliable_eigenpairs(&self) -> usize {
        let codimension = (self.column_count() - self.rank()) as f64;
        let mean_residual =
            (1.0 - self.variance_ratios.iter().sum::<f64>()) * reciprocal_or_zero(codimension);
        let is_reliable = |&ratio: &f64| ratio >= mean_residual || mean_residual < RANK_TOLERANCE;
        self.variance_ratios.partition_point(is_reliable).max(1)
    }

    pub(super) fn compute_components(&self, settings: &Pca) -> Result<Components, Error> {
        let status = Status::EndOfStream;
        if settings.sparsity == Sparsity::Dense {
            let eigen = self.to_eigenpairs().into_leading(settings.components);
            return Ok(Components::from_eigenpairs(eigen, status));
        }
        // C = VΛVᵀ + (I − P) D (I − P) + E, with P = VVᵀ. The diagonal D is the noise of each column,
        // part of which VΛVᵀ contains already. The small diagonal E makes the diagonal of C exact.
        let eigen = self.to_eigenpairs().into_leading(self.count_reliable_eigenpairs());
        let diagonal = &self.stats.column_variance_ratios();
        let v = eigen.vectors.as_ref();
        let factor = eigen.scale_vectors(f64::sqrt);
        let leverages = Col::from_fn(v.nrows(), |j| v.row(j).squared_norm_l2());
        let residual_variances = Col::from_fn(v.nrows(), |j| {
            let variance = diagonal[j] - factor.row(j).squared_norm_l2();
            let is_significant =
                variance > RANK_TOLERANCE * diagonal[j] && leverages[j] < 1.0 - RANK_TOLERANCE;
            if is_significant { variance } else { 0.0 }
        });
        // No direction outside the sketch has more variance than its last eigenvalue.
        let max_noise = eigen.values[eigen.values.len() - 1];
        let noise = Col::from_fn(v.nrows(), |j| {
            (residual_variances[j] * reciprocal_or_zero(1.0 - leverages[j])).min(max_noise)
        });
        let projected_noise = v * (v.transpose() * (noise.as_diagonal() * v));
        let correction = Col::from_fn(v.nrows(), |j| {
            residual_variances[j]
                - noise[j] * (1.0 - 2.0 * leverages[j])
                - projected_noise.row(j) * v.row(j).transpose()
        });
        let multiply: Operator<'_> = &|w| {
            let noise_term = project_out(noise.as_diagonal() * project_out(w.to_owned(), v), v);
            &factor * (factor.transpose() * w) + noise_term + correction.as_diagonal() * w
        };
        let product_cost = 6 * self.eigenvectors.len();
        let operator = CovarianceOperator { multiply, diagonal, product_cost, in_memory: None };
        Ok(Components { status, ..compute_sparse_components(settings, &operator)? })
    }
}

/// The eigenpairs of the Nyström approximation Y (ΩᵀY)⁻¹ Yᵀ − μI, where Y = (C + μI) Ω. It takes one
/// pass, but loses eigenvalues that are tiny relative to the maximum.
fn take_nystrom_step(covariance: &Covariance<'_>, omega: MatRef<'_, f64>) -> Result<Eigen, Error> {
    let y = covariance.multiply(omega) + omega * Scale(NYSTROM_SHIFT);
    let core = Eigen::decompose((omega.transpose() * &y).as_ref())?;
    let factor = y * core.scale_vectors(|value| value.max(NYSTROM_SHIFT / 2.0).sqrt().recip());
    let mut eigen = Eigen::decompose_from_factor(factor.as_ref())?;
    eigen.values.iter_mut().for_each(|value| *value -= NYSTROM_SHIFT);
    Ok(eigen)
}
