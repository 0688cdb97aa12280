//! The score distance and the orthogonal distance of a row, and their cutoffs (Hubert, Rousseeuw and
//! Vanden Branden 2005).

use faer::{Col, Mat};
use statrs::distribution::{ChiSquared, ContinuousCDF, Normal};

use super::fitted::Subspace;
use super::scalar::reciprocal_or_zero;
use crate::linalg::eigen::{Eigen, RANK_TOLERANCE, view_as_columns};
use crate::{Error, Matrix, interrupt};

/// The fraction of Gaussian rows beyond each cutoff of a model. At the customary 2.5%, the two cutoffs
/// together would flag 4.9% of clean rows on average, and over 5% in about half of all tables.
pub(crate) const FLAG_PROBABILITY: f64 = 0.01;
/// A difference below this fraction of its operands has lost over half of its digits to cancellation.
const CANCELLATION_THRESHOLD: f64 = 1e-9;
/// The ratio of scale to location that is assumed if most transformed distances are tied. Empirical.
const TIED_RELATIVE_STD_DEV: f64 = 0.25;
/// The lower bound on 1 − leverage, which limits the inflation of a studentized distance to √20.
const MIN_RESIDUAL_FRACTION: f64 = 0.05;
/// Rows are processed in blocks of this size, since the scores of sparse rows can need more memory
/// than the rows.
const BLOCK_ROW_COUNT: usize = 1 << 16;

impl Subspace {
    /// The score distance and the orthogonal distance of each complete row.
    pub fn compute_distances(&self, x: Matrix<'_>) -> Result<Vec<[f64; 2]>, Error> {
        let w = self.loadings();
        let orthonormalizer = self.compute_orthonormalizer()?;
        let whitening = self.compute_whitening()?;
        let squared_column_norm =
            |matrix: &Mat<f64>, i| matrix.col_as_slice(i).iter().map(|t| t * t).sum::<f64>();
        let is_full_rank = (w * &orthonormalizer).squared_norm_l2().round() as usize == w.nrows();
        let block_row_count = BLOCK_ROW_COUNT.max(x.columns());
        let mut distances = Vec::with_capacity(x.rows());
        for start in (0..x.rows()).step_by(block_row_count) {
            interrupt::check();
            let z = self.standardize(x.slice_rows(start..x.rows().min(start + block_row_count)));
            let scores = z.multiply(w);
            let scores = view_as_columns(&scores, w.ncols());
            let whitened = whitening.transpose() * scores;
            let coordinates = &orthonormalizer * scores;
            distances.extend(z.row_norms().into_iter().enumerate().map(|(i, norm)| {
                let orthogonal = match norm * norm - squared_column_norm(&coordinates, i) {
                    _ if is_full_rank => 0.0,
                    square if square >= CANCELLATION_THRESHOLD * norm * norm => square.sqrt(),
                    _ => (z.row(i) - w * (&orthonormalizer * coordinates.col(i))).norm_l2(),
                };
                let score = squared_column_norm(&whitened, i).sqrt();
                // A distance that overflows is NaN or infinite, and `min` replaces both.
                [score, orthogonal].map(|distance| distance.min(f64::MAX))
            }));
        }
        Ok(distances)
    }

    /// The maximum of the two distances, each divided by its cutoff. It exceeds 1 for an outlier.
    pub fn cutoff_ratio(&self, [score, orthogonal]: [f64; 2]) -> f64 {
        (score / self.cutoffs[0]).max(orthogonal / self.cutoffs[1])
    }

    /// M, for which the transformed scores Mᵀt are uncorrelated and have unit variance.
    fn compute_whitening(&self) -> Result<Mat<f64>, Error> {
        let component_count = self.component_count();
        let roundoff = self.roundoff_distance();
        let covariance = self.score_covariance_matrix();
        let variance = |j| {
            covariance.map_or(self.explained_variance[j], |covariance| covariance[(j, j)].max(0.0))
        };
        let inverse_std_devs =
            Col::from_fn(component_count, |j| variance(j).sqrt().hypot(roundoff).recip());
        let scaling = inverse_std_devs.as_diagonal();
        let Some(covariance) = covariance else {
            return Ok(scaling * Mat::<f64>::identity(component_count, component_count));
        };
        let mut correlation = scaling * covariance * scaling;
        correlation.diagonal_mut().fill(1.0);
        let eigen = Eigen::decompose(correlation.as_ref())?;
        Ok(scaling * eigen.scale_vectors(|value| value.max(RANK_TOLERANCE).sqrt().recip()))
    }

    /// 1 − leverage for a fitted row: the factor by which fitting the row shrank its squared
    /// orthogonal distance.
    pub fn residual_fraction(&self, score_distance: f64) -> f64 {
        let leverage = (1.0 + score_distance * score_distance) / self.row_count.max(1) as f64;
        (1.0 - leverage).max(MIN_RESIDUAL_FRACTION)
    }

    /// Sets cutoffs that Gaussian rows exceed with `tail_probability` each. `location` and `std_dev`
    /// describe the orthogonal distances after [`apply_wilson_hilferty`].
    pub fn set_cutoffs(&mut self, (location, std_dev): (f64, f64), tail_probability: f64) {
        let is_tied = std_dev <= CANCELLATION_THRESHOLD * location;
        let std_dev = if is_tied { TIED_RELATIVE_STD_DEV * location } else { std_dev };
        let probability = 1.0 - tail_probability;
        let score = chi_squared(self.component_count()).inverse_cdf(probability).sqrt();
        let orthogonal =
            (location + Normal::standard().inverse_cdf(probability) * std_dev).powf(1.5);
        self.cutoffs = [score, (orthogonal + self.roundoff_distance()).min(f64::MAX)];
    }

    /// Sets the cutoffs without any rows. The squared orthogonal distance is modeled as a multiple of
    /// χ² with the fewest degrees of freedom that the last variance allows, which is conservative.
    pub fn set_cutoffs_from_variances(&mut self) {
        let explained: f64 = self.explained_variance.iter().sum();
        let residual_variance =
            (self.total_variance - explained).max(0.0) + f64::EPSILON * self.total_variance;
        let last_variance = self.explained_variance[self.component_count() - 1];
        let degrees_of_freedom = (residual_variance * reciprocal_or_zero(last_variance)).max(1.0);
        let relative_variance = 2.0 / (9.0 * degrees_of_freedom);
        let location = residual_variance.cbrt() * (1.0 - relative_variance);
        let std_dev = residual_variance.cbrt() * relative_variance.sqrt();
        self.set_cutoffs((location, std_dev), FLAG_PROBABILITY);
    }
}

/// distance^(2/3), which is approximately Gaussian if distance² is a multiple of χ² (Wilson and
/// Hilferty 1931).
pub(crate) fn apply_wilson_hilferty(distance: f64) -> f64 {
    distance.cbrt().powi(2)
}

pub(crate) fn chi_squared(degrees_of_freedom: usize) -> ChiSquared {
    ChiSquared::new(degrees_of_freedom.max(1) as f64).expect("the degrees of freedom are positive")
}
