//! Lower bounds on the variances and cutoffs of an outlier model, for tied columns.
//!
//! With counts, indicators or zero-inflated values, the untrimmed rows can be constant in some
//! direction. Their variance there is 0, so every other row would be an outlier. The remedy treats a
//! tied column as known only to within smoothing noise, and lets no direction have less variance than
//! that noise gives it. Untied columns have no noise, so they change nothing.

use faer::Col;

use super::columns::{TiePattern, map_observed_columns};
use super::mcd::SUPPORT_FRACTION;
use crate::Matrix;
use crate::pca::subspace::Subspace;
use crate::pca::subspace::weighted_rows::ExtraCovariance;
use crate::stats::quantile::{quantile_rank, select_rank};
use crate::stats::robust_scale::median_and_scaled_mad;

/// The standard deviation of the smoothing noise, in steps between tied values. It is the minimum for
/// which a mixture of two Gaussians one step apart is unimodal at all mixing weights.
const NOISE_PER_STEP: f64 = 0.5;
/// An indicator with frequency q has the z-score √((1 − q)/q). Below q = 1/(1 + χ²(1, 0.999)), it is
/// an outlier even under its own non-robust variance.
const MIN_INLIER_LEVEL_FREQUENCY: f64 = 1.0 / (1.0 + 10.828);

/// The distances of standardized rows from the column medians.
#[derive(Clone, Copy)]
pub(super) struct NormRange {
    pub median: f64,
    /// The bound above which a row is excluded from the fit.
    pub max_inlier: f64,
}

pub(super) struct TieSmoothing {
    /// The index and the noise variance, after scaling, of each tied column.
    noise_variances: Vec<(usize, f64)>,
    /// The variance of the columns whose common off-mode values exceed the median row norm. Trimming
    /// removes those rows, and without this term the subspace would omit a dominant column.
    pub trimmed_covariance: Option<ExtraCovariance>,
}

impl TieSmoothing {
    /// `sample` may have missing values, and its columns are to be divided by `scale`.
    pub fn estimate(sample: Matrix<'_>, scale: &[f64], norms: NormRange) -> Self {
        let mut noise_variances = Vec::new();
        let mut trimmed_std_devs: Option<Col<f64>> = None;
        let patterns = map_observed_columns(sample, |column| column.detect_ties());
        for (j, pattern) in patterns.into_iter().enumerate() {
            let noise_std_dev = match pattern {
                TiePattern::Untied => continue,
                TiePattern::FrequentValue => 0.0,
                TiePattern::Lattice { spacing } => NOISE_PER_STEP * spacing,
                TiePattern::DominantMode { mut offsets, off_mode_fraction, .. } => {
                    let (step, off_mode_std_dev) = summarize_offsets(&mut offsets);
                    let typical_offset = step.hypot(off_mode_std_dev);
                    let is_rare = off_mode_fraction < MIN_INLIER_LEVEL_FREQUENCY;
                    if is_rare && typical_offset > norms.max_inlier * scale[j] {
                        // Rare, distant values in an otherwise constant column are outliers.
                        continue;
                    }
                    if !is_rare && typical_offset > norms.median * scale[j] {
                        trimmed_std_devs.get_or_insert_with(|| Col::zeros(scale.len()))[j] =
                            typical_offset * off_mode_fraction.sqrt();
                    }
                    (NOISE_PER_STEP * step).max(off_mode_std_dev)
                }
            };
            noise_variances.push((j, (noise_std_dev / scale[j]).powi(2)));
        }
        Self {
            noise_variances,
            trimmed_covariance: trimmed_std_devs.map(ExtraCovariance::Diagonal),
        }
    }

    pub fn has_tied_columns(&self) -> bool {
        !self.noise_variances.is_empty()
    }

    /// Raises each score variance to `factor` times the noise variance along its component.
    pub fn raise_variances(&self, subspace: &mut Subspace, factor: f64) {
        let components = subspace.components.chunks_exact(subspace.center.len());
        for (variance, w) in subspace.explained_variance.iter_mut().zip(components) {
            let terms = self.noise_variances.iter().map(|&(j, noise)| w[j] * w[j] * noise);
            *variance = variance.max(factor * terms.sum::<f64>());
        }
    }

    /// The maximum noise variance of a single column outside `subspace`. Unlike the sum, it does not
    /// grow with the column count, which would mask outliers in wide sparse data.
    pub fn max_orthogonal_variance(&self, subspace: &Subspace) -> f64 {
        let w = subspace.loadings();
        if w.ncols() == w.nrows() {
            return 0.0;
        }
        let project = |&(j, noise): &(usize, f64)| noise * (1.0 - w.row(j).squared_norm_l2());
        self.noise_variances.iter().map(project).fold(0.0, f64::max)
    }
}

/// The step from the mode to the other values, and their scaled MAD. The step is a low quantile of the
/// absolute `offsets`, so it is right even if most of them are outliers.
fn summarize_offsets(offsets: &mut [f64]) -> (f64, f64) {
    let mut magnitudes = Vec::from_iter(offsets.iter().map(|offset| offset.abs()));
    let step = select_rank(&mut magnitudes, quantile_rank(1.0 - SUPPORT_FRACTION, offsets.len()));
    (step, median_and_scaled_mad(offsets).1)
}
