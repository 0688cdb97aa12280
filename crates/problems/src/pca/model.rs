//! The fitted model.

use dca_core::Status;
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, Par};
use statrs::distribution::{Binomial, DiscreteCDF};

use super::imputation::conditional::impute;
use super::imputation::missing::NanPolicy;
use super::outliers::OutlierModel;
use super::settings::Pca;
use super::subspace::Subspace;
use super::subspace::components::Components;
use super::subspace::distances::{FLAG_PROBABILITY, apply_wilson_hilferty};
use super::subspace::scalar::reciprocal_or_zero;
use super::subspace::statistics::RunningStats;
use super::subspace::weighted_rows::{WeightedRows, select_rows};
use crate::design::{MatrixBuf, MatrixCow};
use crate::error::require_length;
use crate::memory::require_memory;
use crate::stats::quantile::{quantile_rank, select_rank};
use crate::stats::robust_scale::median_and_scaled_mad;
use crate::stats::subsample::sample_stratified;
use crate::{Error, Matrix};

/// The rows from which the cutoffs are estimated, to within a few percent.
const CALIBRATION_ROW_COUNT: usize = 2048;
/// A row counts as fitted, and calibrates the cutoffs, if the square root of its weight exceeds this.
const MIN_CALIBRATION_SQRT_WEIGHT: f64 = 0.5;
/// The significance level at which the inliers of tied data reject a Gaussian cutoff.
const CUTOFF_TEST_LEVEL: f64 = 0.001;
/// The relative margin of an empirical cutoff, so that roundoff does not flag rows tied at it.
const EMPIRICAL_CUTOFF_MARGIN: f64 = 1e-6;

/// Principal components, with the statistics that apply them to new rows.
///
/// It can be saved with serde. The record is versioned, contains no rows, and is validated on reading.
#[derive(Clone, Debug, PartialEq)]
pub struct PcaModel {
    pub(crate) subspace: Subspace,
    pub(crate) allows_missing: bool,
    /// The outlier model of a robust fit with unit rows. Normalization removes the row norms, so
    /// `subspace` alone could not flag the rows that were downweighted for them.
    pub(crate) unnormalized_outlier_model: Option<Subspace>,
    pub(crate) removed_weight_fraction: f64,
    pub(crate) status: Status,
}

/// The distances of one row, from [`PcaModel::distances`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Distances {
    /// The Mahalanobis distance of the row's scores.
    pub score: f64,
    /// The Euclidean distance from the span of the components, after any scaling.
    pub orthogonal: f64,
    /// Whether either distance exceeds its [cutoff](PcaModel::cutoffs). A robust model with unit rows
    /// also flags a row that it would downweight before normalization.
    pub outlier: bool,
}

impl PcaModel {
    /// A model that is yet to be [calibrated](Self::calibrate).
    pub(super) fn new(
        settings: &Pca,
        stats: &RunningStats,
        solution: Components,
        row_count: u64,
        reference_components: Option<&[f64]>,
    ) -> Self {
        Self {
            status: solution.status,
            subspace: Subspace::new(settings, stats, solution, row_count, reference_components),
            allows_missing: settings.missing,
            unnormalized_outlier_model: None,
            removed_weight_fraction: stats.removed_fraction(),
        }
    }

    /// Sets the cutoffs from the fitted `rows`, or from a sample of them.
    pub(super) fn calibrate(
        mut self,
        rows: &WeightedRows<'_>,
        outlier_model: Option<&OutlierModel>,
    ) -> Result<Self, Error> {
        let x = rows.x.matrix();
        let mut indices = sample_stratified(x.rows(), CALIBRATION_ROW_COUNT);
        indices.retain(|&i| rows.sqrt_weight(i) > MIN_CALIBRATION_SQRT_WEIGHT);
        let subspace = &mut self.subspace;
        let distances = subspace.compute_distances(select_rows(x, &indices).matrix())?;
        let studentize = |&[score, orthogonal]: &[f64; 2]| {
            apply_wilson_hilferty(orthogonal / subspace.residual_fraction(score).sqrt())
        };
        let mut transformed = Vec::from_iter(distances.iter().map(studentize));
        subspace.set_cutoffs(median_and_scaled_mad(&mut transformed), FLAG_PROBABILITY);

        let Some(outlier_model) = outlier_model else { return Ok(self) };
        if outlier_model.has_tied_columns {
            for (k, cutoff) in subspace.cutoffs.iter_mut().enumerate() {
                let inliers =
                    distances.iter().zip(&indices).filter(|(_, i)| rows.sqrt_weight(**i) >= 1.0);
                *cutoff = correct_cutoff(*cutoff, inliers.map(|(row, _)| row[k]).collect());
            }
        }
        self.unnormalized_outlier_model =
            subspace.unit_rows.then(|| outlier_model.subspace.clone());
        Ok(self)
    }

    /// The components, one in each row, of length 1 and in descending order of explained variance.
    ///
    /// In each, the first loading of at least 83% of the maximum absolute loading is positive. Along a
    /// stream, a component keeps its sign.
    pub fn components(&self) -> Matrix<'_> {
        Matrix::new_unchecked(&self.subspace.components, self.columns())
    }

    /// The variance of each component's scores, with the divisor n − 1.
    ///
    /// For a sparse component it is the residual variance after regression on the scores of the earlier
    /// components, so that overlap is not counted twice.
    pub fn explained_variance(&self) -> &[f64] {
        &self.subspace.explained_variance
    }

    /// The explained variances as fractions of the total, or zeros if the total is 0.
    pub fn explained_variance_ratio(&self) -> Vec<f64> {
        let inverse_total = reciprocal_or_zero(self.total_variance());
        self.explained_variance().iter().map(|variance| variance * inverse_total).collect()
    }

    /// The sum of the variances of all columns, after any scaling.
    pub fn total_variance(&self) -> f64 {
        self.subspace.total_variance
    }

    /// The offset that is subtracted from each column.
    pub fn center(&self) -> &[f64] {
        &self.subspace.center
    }

    /// The divisor of each centered column.
    pub fn scale(&self) -> &[f64] {
        &self.subspace.scale
    }

    /// Whether rows are normalized to length 1 after centering and scaling: [`Pca::unit_rows`].
    pub fn has_unit_rows(&self) -> bool {
        self.subspace.unit_rows
    }

    /// The number of columns of the data.
    pub fn columns(&self) -> usize {
        self.subspace.column_count()
    }

    /// The number of fitted rows.
    pub fn rows(&self) -> u64 {
        self.subspace.row_count
    }

    /// The fraction of the total row weight that a robust fit removed from outliers, from 0 to 1.
    pub fn discounted(&self) -> f64 {
        self.removed_weight_fraction
    }

    /// [`Status::Converged`] if the fit met its tolerance on all rows, and otherwise the reason that it
    /// stopped.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The score distance and the orthogonal distance above which a row is an outlier. Gaussian rows
    /// exceed each with a probability of 1%.
    pub fn cutoffs(&self) -> [f64; 2] {
        self.subspace.cutoffs
    }

    /// Sets whether NaN in new rows is a missing value (`true`) or an error. The initial value is
    /// [`Pca::missing`].
    #[must_use]
    pub fn with_missing(self, missing: bool) -> Self {
        Self { allows_missing: missing, ..self }
    }

    /// The scores Wᵀz of the rows of `data` in row-major order, where z = (x − center) / scale,
    /// normalized if [`Pca::unit_rows`] was set. A [missing](Self::with_missing) value is replaced by
    /// its conditional mean, given the other values of its row.
    ///
    /// # Errors
    /// A column count that differs from the model's, or a value that is not finite or exceeds ±10¹⁰⁰.
    pub fn transform(&self, data: Matrix<'_>) -> Result<Vec<f64>, Error> {
        let x = self.validate_and_impute(data)?;
        Ok(self.subspace.standardize(x.matrix()).multiply(self.subspace.loadings()))
    }

    /// The rows center + scale · W (WᵀW)⁺ s for the `scores` s, in row-major order. They lie in the span
    /// of the components. Norms that `unit_rows` removed are not restored.
    ///
    /// # Errors
    /// A score count that differs from the component count, a score that is not finite or exceeds
    /// ±10¹⁰⁰, or a result that does not fit in memory.
    pub fn inverse_transform(&self, scores: Matrix<'_>) -> Result<Vec<f64>, Error> {
        let w = self.subspace.loadings();
        let row_count = scores.rows();
        require_length("scores in a row", w.ncols(), scores.columns())?;
        scores.require_in_range()?;
        require_memory(row_count.saturating_mul(self.columns()), "give fewer rows at a time")?;
        let orthonormalizer = self.subspace.compute_orthonormalizer()?;
        let pseudoinverse = &orthonormalizer * (w * &orthonormalizer).transpose();
        let dense_scores = MatrixBuf::from_matrix_in_layout(scores, false);
        let mut values = vec![0.0; row_count * self.columns()];
        let output = MatMut::from_row_major_slice_mut(&mut values, row_count, self.columns());
        matmul(output, Accum::Replace, dense_scores.matrix().view(), pseudoinverse, 1.0, Par::Seq);
        for row in values.chunks_exact_mut(self.columns()) {
            for ((x, center), scale) in row.iter_mut().zip(self.center()).zip(self.scale()) {
                *x = center + scale * *x;
            }
        }
        Ok(values)
    }

    /// The score distance and the orthogonal distance of each row of `data`.
    ///
    /// # Errors
    /// As for [`transform`](Self::transform).
    pub fn distances(&self, data: Matrix<'_>) -> Result<Vec<Distances>, Error> {
        let x = self.validate_and_impute(data)?;
        let [score_cutoff, orthogonal_cutoff] = self.cutoffs();
        let classify = |[score, orthogonal]: [f64; 2]| {
            let outlier = score > score_cutoff || orthogonal > orthogonal_cutoff;
            Distances { score, orthogonal, outlier }
        };
        let distances = self.subspace.compute_distances(x.matrix())?;
        let mut rows = Vec::from_iter(distances.into_iter().map(classify));
        if let Some(outlier_model) = &self.unnormalized_outlier_model {
            let distances = outlier_model.compute_distances(x.matrix())?;
            for (row, distances) in rows.iter_mut().zip(distances) {
                row.outlier |= outlier_model.cutoff_ratio(distances) > 1.0;
            }
        }
        Ok(rows)
    }

    fn validate_and_impute<'a>(&self, data: Matrix<'a>) -> Result<MatrixCow<'a>, Error> {
        require_length("columns", self.columns(), data.columns())?;
        if NanPolicy::new(self.allows_missing).validate_values(data)? {
            return Ok(MatrixCow::Owned(impute(&self.subspace, data)?));
        }
        Ok(MatrixCow::Borrowed(data))
    }
}

/// On tied data, `gaussian_cutoff` can flag an entire level. If significantly more than
/// `FLAG_PROBABILITY` of the `inlier_distances` exceed it, their empirical quantile replaces it.
fn correct_cutoff(gaussian_cutoff: f64, mut inlier_distances: Vec<f64>) -> f64 {
    let inlier_count = inlier_distances.len();
    let flagged_count = inlier_distances.iter().filter(|&&value| value > gaussian_cutoff).count();
    let null_distribution = Binomial::new(FLAG_PROBABILITY, inlier_count as u64)
        .expect("FLAG_PROBABILITY is between 0 and 1");
    if flagged_count == 0 || null_distribution.sf(flagged_count as u64 - 1) > CUTOFF_TEST_LEVEL {
        return gaussian_cutoff;
    }
    let rank = quantile_rank(1.0 - FLAG_PROBABILITY, inlier_count);
    (select_rank(&mut inlier_distances, rank) * (1.0 + EMPIRICAL_CUTOFF_MARGIN)).min(f64::MAX)
}
