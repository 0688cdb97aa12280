//! The conditional distribution of missing values: the E-step.
//!
//! A subspace with k components defines a Gaussian whose other directions share one variance σ². Its
//! precision matrix is (I − UUᵀ)/σ², where U has the columns w √(1 − σ²/λ). With a row's missing values
//! m set to the center, and t = Uᵀz, those values have the mean and the covariance
//!
//! ```text
//! (I − UₘUₘᵀ)⁻¹ Uₘ t = Uₘ (I − UₘᵀUₘ)⁻¹ t        σ² (I − UₘUₘᵀ)⁻¹
//! ```

use faer::{Col, ColRef, Mat, Scale};

use super::missing::{compute_missing_fractions, fill_missing, for_each_missing};
use crate::design::{CenteredMatrix, MAX_ABS_VALUE, MatrixBuf};
use crate::linalg::cholesky::DenseCholesky;
use crate::linalg::eigen::{Eigen, flatten_columns};
use crate::linalg::parallel::map_parallel;
use crate::linalg::simd::dot;
use crate::pca::subspace::Subspace;
use crate::pca::subspace::scalar::{invert_each, reciprocal_or_zero};
use crate::pca::subspace::statistics::MAX_NARROW_COLUMN_COUNT;
use crate::pca::subspace::weighted_rows::ExtraCovariance;
use crate::{Error, Matrix};

/// The relative variance that is added in every direction, so that collinear columns have a precision
/// matrix.
pub(super) const RIDGE: f64 = 1e-6;
/// The lower bound on σ²/λ, so that I − UUᵀ retains about six digits.
const MIN_NOISE_RATIO: f64 = 1e-10;
/// The maximum number of parallel row blocks. It is fixed, so that sums do not depend on the threads.
const MAX_BLOCK_COUNT: usize = 16;

/// A copy of `x` in which each missing value is its conditional mean under `subspace`.
pub(crate) fn impute(subspace: &Subspace, x: Matrix<'_>) -> Result<MatrixBuf, Error> {
    Ok(Gaussian::new(subspace)?.fill_rows(x, None)?.0)
}

/// [`impute`], and the conditional covariance averaged over the rows.
pub(crate) fn impute_with_covariance(
    subspace: &Subspace,
    x: Matrix<'_>,
) -> Result<(MatrixBuf, ExtraCovariance), Error> {
    let gaussian = Gaussian::new(subspace)?;
    let is_narrow = x.columns() <= MAX_NARROW_COLUMN_COUNT;
    let zero_sum = is_narrow.then(|| Mat::zeros(x.columns(), x.columns()));
    let (imputed, sum) = gaussian.fill_rows(x, zero_sum)?;
    let Some(sum) = sum else { return Ok((imputed, gaussian.approximate_covariance(x))) };
    let factor = gaussian.noise_variance * reciprocal_or_zero(x.rows() as f64);
    let mean = Eigen::decompose((sum * Scale(factor)).as_ref())?;
    let scale = ColRef::from_slice(&subspace.scale).as_diagonal();
    Ok((
        imputed,
        ExtraCovariance::Factor(scale * mean.scale_vectors(|value| value.max(0.0).sqrt())),
    ))
}

struct Gaussian<'a> {
    subspace: &'a Subspace,
    /// U in row-major order.
    u: Vec<f64>,
    rank: usize,
    /// I − UUᵀ, up to `MAX_NARROW_COLUMN_COUNT` columns.
    precision: Option<Mat<f64>>,
    /// σ²
    noise_variance: f64,
}

impl<'a> Gaussian<'a> {
    fn new(subspace: &'a Subspace) -> Result<Self, Error> {
        let orthonormalizer = subspace.compute_orthonormalizer()?;
        let rank = subspace.component_count();
        let mut axes = Eigen {
            vectors: subspace.loadings() * &orthonormalizer,
            values: subspace.explained_variance.clone(),
        };
        if let Some(covariance) = subspace.score_covariance_matrix() {
            let rotation =
                Eigen::decompose((&orthonormalizer * covariance * &orthonormalizer).as_ref())?;
            axes = Eigen { vectors: axes.vectors * rotation.vectors, ..rotation };
        }
        let varying_count = subspace.scale.iter().filter(|&&scale| scale > 0.0).count();
        let residual_variance = (subspace.total_variance - axes.values.iter().sum::<f64>())
            * reciprocal_or_zero(varying_count.saturating_sub(rank) as f64);
        // Next to a huge variance, `residual_variance` is mostly roundoff, so it is clamped. At full
        // rank, every σ² up to the minimum λ gives the same Gaussian.
        let roundoff_variance = subspace.roundoff_distance().powi(2);
        let min_eigenvalue = (axes.values.iter().copied())
            .rfind(|&value| value > roundoff_variance)
            .unwrap_or(roundoff_variance);
        let noise_variance = if residual_variance > 0.0 {
            residual_variance.clamp(RIDGE * min_eigenvalue, min_eigenvalue)
        } else {
            min_eigenvalue
        };
        let u = axes.scale_vectors(|value| {
            (1.0 - (noise_variance / value.max(noise_variance)).max(MIN_NOISE_RATIO)).sqrt()
        });
        let column_count = u.nrows();
        let precision = (column_count <= MAX_NARROW_COLUMN_COUNT)
            .then(|| Mat::<f64>::identity(column_count, column_count) - &u * u.transpose());
        Ok(Self { subspace, u: flatten_columns(u.transpose()), rank, precision, noise_variance })
    }

    /// Imputes `x`. Given a zero matrix `zero_sum`, it also returns the sum over the rows of the
    /// conditional covariance divided by σ².
    fn fill_rows(
        &self,
        x: Matrix<'_>,
        zero_sum: Option<Mat<f64>>,
    ) -> Result<(MatrixBuf, Option<Mat<f64>>), Error> {
        let Subspace { center, scale, .. } = self.subspace;
        let mut imputed = fill_missing(x, center);
        let z = CenteredMatrix::new(imputed.matrix(), center, &invert_each(scale));
        let scores = z.multiply(Matrix::new_unchecked(&self.u, self.rank).view());
        let block_size = x.rows().div_ceil(MAX_BLOCK_COUNT).max(1);
        let fill_block = |start: usize| {
            let mut means = Vec::new();
            let mut missing_columns = Vec::new();
            let mut sum = zero_sum.clone();
            for i in start..x.rows().min(start + block_size) {
                missing_columns.clear();
                x.row(i).for_each(|j, value| missing_columns.extend(value.is_nan().then_some(j)));
                if !missing_columns.is_empty() {
                    let scores = &scores[i * self.rank..][..self.rank];
                    means.extend(self.condition_row(&missing_columns, scores, sum.as_mut())?);
                }
            }
            Some((means, sum))
        };
        let blocks = map_parallel(
            self.rank * x.values().len(),
            (0..x.rows()).step_by(block_size),
            fill_block,
        );
        let (means, sums): (Vec<_>, Vec<_>) =
            blocks.into_iter().collect::<Option<_>>().ok_or(Error::Decomposition)?;
        let mut means = means.iter().flatten();
        let values = imputed.values_mut();
        for_each_missing(x, |_, j, offset| {
            let value = values[offset] + scale[j] * means.next().unwrap_or(&0.0);
            if !value.is_nan() {
                values[offset] = value.clamp(-MAX_ABS_VALUE, MAX_ABS_VALUE);
            }
        });
        Ok((imputed, sums.into_iter().flatten().reduce(|a, b| a + b)))
    }

    /// The conditional means of `missing_columns` for a row with the `scores` t. It adds their
    /// covariance divided by σ² to `covariance_sum`. Returns `None` if a factorization fails.
    fn condition_row(
        &self,
        missing_columns: &[usize],
        scores: &[f64],
        covariance_sum: Option<&mut Mat<f64>>,
    ) -> Option<Vec<f64>> {
        let u_row = |j: usize| &self.u[j * self.rank..][..self.rank];
        let missing_count = missing_columns.len();
        let Some(precision) = &self.precision else {
            let u = Mat::from_fn(self.rank, missing_count, |k, m| u_row(missing_columns[m])[k]);
            let system = Mat::<f64>::identity(self.rank, self.rank) - &u * u.transpose();
            let mut solution = scores.to_vec();
            DenseCholesky::factor(flatten_columns(system.as_ref()), self.rank)?
                .solve(&mut solution);
            return Some(missing_columns.iter().map(|&j| dot(u_row(j), &solution)).collect());
        };
        let submatrix = (missing_columns.iter())
            .flat_map(|&i| missing_columns.iter().map(move |&j| precision[(j, i)]));
        let factor = DenseCholesky::factor(submatrix.collect(), missing_count)?;
        if let Some(sum) = covariance_sum {
            for (column, &j) in factor.inverse().chunks_exact(missing_count).zip(missing_columns) {
                column.iter().zip(missing_columns).for_each(|(value, &i)| sum[(i, j)] += value);
            }
        }
        let mut means = Vec::from_iter(missing_columns.iter().map(|&j| dot(u_row(j), scores)));
        factor.solve(&mut means);
        Some(means)
    }

    /// The diagonal of the mean conditional covariance of wide data. The other entries are small,
    /// since many observed columns nearly determine the scores.
    fn approximate_covariance(&self, x: Matrix<'_>) -> ExtraCovariance {
        let missing_fractions = compute_missing_fractions(x);
        let observed_fraction = 1.0 - missing_fractions.iter().sum::<f64>() / x.columns() as f64;
        // A scaled column has variance 1. Its conditional mean recovers the signal λ − σ² of each
        // component, times the reliability with which the observed columns measure that score.
        let to_recovered_variance = |(loading, variance): (&f64, &f64)| {
            let signal = (variance - self.noise_variance).max(0.0);
            let observed_signal = observed_fraction * signal;
            loading * loading * signal * observed_signal / (observed_signal + self.noise_variance)
        };
        let w = self.subspace.loadings();
        ExtraCovariance::Diagonal(Col::from_fn(x.columns(), |j| {
            let components = w.row(j).iter().zip(&self.subspace.explained_variance);
            let conditional_variance = 1.0 - components.map(to_recovered_variance).sum::<f64>();
            self.subspace.scale[j] * (missing_fractions[j] * conditional_variance.max(0.0)).sqrt()
        }))
    }
}
