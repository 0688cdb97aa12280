//! A fitted affine subspace with the variances of its scores.

use faer::{Col, Mat, MatRef, Scale};

use super::components::{Components, fix_signs};
use super::eigensolver::compute_eigenvectors;
use super::scalar::{NEGLIGIBLE_MAGNITUDE, invert_each, reciprocal_or_zero};
use super::statistics::RunningStats;
use super::weighted_rows::WeightedRows;
use crate::design::CenteredMatrix;
use crate::linalg::eigen::{Eigen, RANK_TOLERANCE, flatten_columns, view_as_columns};
use crate::pca::settings::Pca;
use crate::{Error, Matrix};

/// The relative eigenvector residual for outlier detection and imputation, whose sampling error is
/// far larger.
const APPROXIMATE_TOLERANCE: f64 = 1e-3;
/// A distance below this fraction of the RMS row norm is roundoff: about 4,500 ε, which allows for
/// accumulation in long inner products.
const DISTANCE_ROUNDOFF_RELATIVE_TOLERANCE: f64 = 1e-12;

/// The numerical part of a model, an outlier model or an imputer.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Subspace {
    pub center: Vec<f64>,
    pub scale: Vec<f64>,
    pub unit_rows: bool,
    /// The d × k matrix W in column-major order.
    pub components: Vec<f64>,
    pub explained_variance: Vec<f64>,
    /// The k × k covariance of the scores, or `None` if they are uncorrelated.
    pub score_covariance: Option<Vec<f64>>,
    pub total_variance: f64,
    /// The maximum score distance and the maximum orthogonal distance of an inlier.
    pub cutoffs: [f64; 2],
    /// The number of fitted rows.
    pub row_count: u64,
}

impl Subspace {
    /// A subspace whose cutoffs are not yet set. Signs match a stream's `reference_components`.
    pub fn new(
        settings: &Pca,
        stats: &RunningStats,
        solution: Components,
        row_count: u64,
        reference_components: Option<&[f64]>,
    ) -> Self {
        let total_variance = stats.total_sum_of_squares() / stats.degrees_of_freedom();
        let to_variance = |ratio: &f64| ratio.clamp(0.0, 1.0) * total_variance;
        let components = fix_signs(solution.vectors.as_ref(), reference_components);
        let score_covariance = solution.score_covariance.map(|relative_covariance| {
            let w = view_as_columns(&components, solution.vectors.nrows());
            let signs = Col::from_fn(w.ncols(), |j| {
                (w.col(j).transpose() * solution.vectors.col(j)).signum()
            });
            let signs = signs.as_diagonal();
            flatten_columns((signs * relative_covariance * signs * Scale(total_variance)).as_ref())
        });
        Self {
            center: stats.center.clone(),
            scale: stats.scale.clone(),
            unit_rows: settings.unit_rows,
            components,
            explained_variance: solution.variance_ratios.iter().map(to_variance).collect(),
            score_covariance,
            total_variance,
            cutoffs: [0.0; 2],
            row_count,
        }
    }

    /// Ordinary PCA of `rows` to `APPROXIMATE_TOLERANCE`, and their statistics.
    pub fn fit_approximately(
        settings: &Pca,
        rows: &WeightedRows<'_>,
    ) -> Result<(Self, RunningStats), Error> {
        let (stats, covariance) = RunningStats::accumulate(None, settings, rows)?;
        let solution =
            compute_eigenvectors(&covariance, settings.components, APPROXIMATE_TOLERANCE)?;
        Ok((Self::new(settings, &stats, solution, stats.total_weight as u64, None), stats))
    }

    pub fn column_count(&self) -> usize {
        self.center.len()
    }

    pub fn component_count(&self) -> usize {
        self.explained_variance.len()
    }

    /// The matrix W, with one component in each column.
    pub fn loadings(&self) -> MatRef<'_, f64> {
        view_as_columns(&self.components, self.column_count())
    }

    pub fn score_covariance_matrix(&self) -> Option<MatRef<'_, f64>> {
        self.score_covariance
            .as_ref()
            .map(|covariance| view_as_columns(covariance, self.component_count()))
    }

    /// B = (WᵀW)^−½, for which W B is an orthonormal basis of the subspace.
    pub fn compute_orthonormalizer(&self) -> Result<Mat<f64>, Error> {
        let gram = Eigen::decompose((self.loadings().transpose() * self.loadings()).as_ref())?;
        let inverse_sqrt =
            |value: f64| if value > RANK_TOLERANCE { value.sqrt().recip() } else { 0.0 };
        Ok(gram.scale_vectors(inverse_sqrt) * gram.vectors.transpose())
    }

    /// The rows z = (x − center) / scale of complete data, normalized if `unit_rows` is set.
    pub fn standardize<'a>(&self, x: Matrix<'a>) -> CenteredMatrix<'a> {
        let mut z = CenteredMatrix::new(x, &self.center, &invert_each(&self.scale));
        z.row_factors = self.unit_rows.then(|| invert_each(&z.row_norms()));
        z
    }

    /// The distance that roundoff alone can give a standardized row.
    pub fn roundoff_distance(&self) -> f64 {
        let offsets = (self.center.iter().zip(&self.scale))
            .map(|(center, &scale)| center.abs() * reciprocal_or_zero(scale));
        let max_offset = if self.unit_rows { 0.0 } else { offsets.fold(0.0, f64::max) };
        DISTANCE_ROUNDOFF_RELATIVE_TOLERANCE * self.total_variance.sqrt()
            + 4.0 * f64::EPSILON * max_offset
            + NEGLIGIBLE_MAGNITUDE
    }
}
