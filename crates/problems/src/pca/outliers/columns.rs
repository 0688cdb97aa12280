//! Robust statistics of single columns, which may have missing values and ties.

use super::mcd::SUPPORT_FRACTION;
use crate::Matrix;
use crate::design::map_columns;
use crate::pca::subspace::scalar::{flush_roundoff, to_column_scale};
use crate::stats::quantile::median;
use crate::stats::robust_scale::scaled_mad;
use crate::stats::subsample::sample_stratified;

/// The maximum fraction of rows in a distant group of outliers: midway between the 1/4 that the MCD
/// trims and the breakdown point of 1/2. A larger group is a subpopulation.
pub(super) const MAX_OUTLIER_FRACTION: f64 = 0.375;
/// Ties are detected in a subsample of this size, which estimates a frequency to ±0.045.
const TIE_SAMPLE_SIZE: usize = 128;

/// The values of a column that are not NaN.
pub(super) struct ObservedColumn {
    values: Vec<f64>,
    /// The zeros of a sparse column that are not in `values`. They are counted separately only if
    /// they are the majority.
    implicit_zero_count: usize,
}

/// How the values of a column repeat.
pub(super) enum TiePattern {
    /// Most values are distinct, or the column is constant.
    Untied,
    /// One value is too frequent for the MCD to trim, but may still be a group of outliers.
    FrequentValue,
    /// Most values repeat, and repeated values are at least `spacing` apart.
    Lattice { spacing: f64 },
    /// One value, `mode`, fills more than `MAX_OUTLIER_FRACTION` of the column.
    DominantMode {
        mode: f64,
        /// Each other value minus `mode`. There is at least one.
        offsets: Vec<f64>,
        /// The fraction of the values that differ from `mode`.
        off_mode_fraction: f64,
    },
}

impl ObservedColumn {
    fn new(mut values: Vec<f64>, row_count: usize) -> Self {
        let mut implicit_zero_count = row_count - values.len();
        values.retain(|value| !value.is_nan());
        if implicit_zero_count <= values.len() {
            values.resize(values.len() + implicit_zero_count, 0.0);
            implicit_zero_count = 0;
        }
        Self { values, implicit_zero_count }
    }

    fn is_mostly_zero(&self) -> bool {
        self.implicit_zero_count > 0
    }

    pub fn detect_ties(&self) -> TiePattern {
        if self.is_mostly_zero() {
            return self.split_at_mode(0.0);
        }
        let indices = sample_stratified(self.values.len(), TIE_SAMPLE_SIZE);
        let mut sample = Vec::from_iter(indices.into_iter().map(|i| self.values[i]));
        sample.sort_unstable_by(f64::total_cmp);
        let runs = Vec::from_iter(sample.chunk_by(|a, b| a == b).filter(|run| run.len() > 1));
        let Some(longest_run) = runs.iter().max_by_key(|run| run.len()) else {
            return TiePattern::Untied;
        };
        let mode = longest_run[0];
        let mode_count = self.values.iter().filter(|&&value| value == mode).count();
        if mode_count as f64 > MAX_OUTLIER_FRACTION * self.values.len() as f64 {
            return self.split_at_mode(mode);
        }
        let is_frequent = mode_count as f64 > (1.0 - SUPPORT_FRACTION) * self.values.len() as f64;
        let tied_count: usize = runs.iter().map(|run| run.len()).sum();
        match runs.array_windows().map(|[lower, upper]| upper[0] - lower[0]).reduce(f64::min) {
            Some(spacing) if 2 * tied_count > sample.len() => TiePattern::Lattice { spacing },
            _ if is_frequent => TiePattern::FrequentValue,
            _ => TiePattern::Untied,
        }
    }

    fn split_at_mode(&self, mode: f64) -> TiePattern {
        let other_values = self.values.iter().filter(|&&value| value != mode);
        let offsets = Vec::from_iter(other_values.map(|value| value - mode));
        if offsets.is_empty() {
            return TiePattern::Untied;
        }
        let observed_count = self.values.len() + self.implicit_zero_count;
        let off_mode_fraction = offsets.len() as f64 / observed_count as f64;
        TiePattern::DominantMode { mode, offsets, off_mode_fraction }
    }

    fn into_robust_scale(mut self, is_centered: bool) -> f64 {
        // A dominant mode makes the MAD zero or nearly so. The lower bound is the RMS offset that the
        // column would have if every other value had the median offset.
        let min_scale = match self.detect_ties() {
            TiePattern::DominantMode { mode, mut offsets, off_mode_fraction }
                if is_centered || mode == 0.0 =>
            {
                offsets.iter_mut().for_each(|offset| *offset = offset.abs());
                median(&mut offsets) * off_mode_fraction.sqrt()
            }
            _ => 0.0,
        };
        if self.is_mostly_zero() || self.values.is_empty() {
            return to_column_scale(flush_roundoff(min_scale, 0.0));
        }
        let center = if is_centered { median(&mut self.values) } else { 0.0 };
        to_column_scale(flush_roundoff(scaled_mad(&mut self.values, center).max(min_scale), center))
    }
}

pub(super) fn map_observed_columns<T: Send>(
    x: Matrix<'_>,
    statistic: impl Fn(ObservedColumn) -> T + Sync,
) -> Vec<T> {
    map_columns(x, |values, _| statistic(ObservedColumn::new(values, x.rows())))
}

/// The median of each column's observed values, or NaN if it has none.
pub(crate) fn compute_medians(x: Matrix<'_>) -> Vec<f64> {
    map_observed_columns(x, |mut column| match column.values.len() {
        _ if column.is_mostly_zero() => 0.0,
        0 => f64::NAN,
        _ => median(&mut column.values),
    })
}

/// Each column's scaled MAD about its median, or about zero unless `is_centered`. The scale of a
/// constant column is 1.
pub(super) fn compute_robust_scales(x: Matrix<'_>, is_centered: bool) -> Vec<f64> {
    map_observed_columns(x, |column| column.into_robust_scale(is_centered))
}
