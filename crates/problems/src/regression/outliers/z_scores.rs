//! Robust z-scores of cells: the distance from the column's median, in one-sided scaled MADs.

use crate::Matrix;
use crate::design::{Design, RowView, map_columns};
use crate::linalg::simd::{max_over, sum_over};
use crate::regression::weights::Weights;
use crate::stats::quantile::{Tie, weighted_quantile};
use crate::stats::robust_scale::MedianSplit;

/// A cell is outlying if its robust z-score exceeds this. 0.3% of Gaussian values do.
pub(super) const OUTLYING_Z_SCORE: f64 = 3.0;
/// A side of the median with under half the weight of the other side may consist only of errors, so
/// its scale is capped at this empirical multiple of the other side's.
const MAX_SCALE_RATIO: f64 = 5.0;
/// A column is screened only if at least this number of its cells, or a tenth of them, differ from
/// its median. Fewer give no reliable scale.
const MIN_VARYING_CELLS: f64 = 50.0;
/// A column is heavy-tailed if its outlying cells contribute more than this fraction of its sum of
/// squares. For a Gaussian column they contribute 3%. Only heavy-tailed columns are screened.
const HEAVY_TAIL_VARIANCE_FRACTION: f64 = 0.15;

/// The median of each column, and the reciprocals of its scales below and above the median.
pub(super) struct RobustScaler {
    medians: Vec<f64>,
    inverse_scales_below: Vec<f64>,
    inverse_scales_above: Vec<f64>,
    /// Whether any column is heavy-tailed.
    pub has_heavy_tail: bool,
}

/// The outlying cells of one row. The effect of a cell is coefficient × (value − median).
#[derive(Default)]
pub(super) struct OutlyingCells {
    pub count: usize,
    pub effect_sum: f64,
    pub absolute_effect_sum: f64,
}

impl RobustScaler {
    pub fn new(x: Matrix<'_>, weights: &Weights) -> Self {
        let min_varying_weight = (MIN_VARYING_CELLS / weights.observation_count).min(0.1);
        let columns = map_columns(x, |values, row_indices| match row_indices {
            None => {
                let quantile = |probability| weights.quantile(probability, &values, |x| x);
                ColumnScale::estimate(&values, &weights.normalized, min_varying_weight, quantile)
            }
            Some(row_indices) => {
                let stored_weights = row_indices.iter().map(|&i| weights.normalized[i as usize]);
                ColumnScale::estimate_sparse(values, stored_weights.collect(), min_varying_weight)
            }
        });
        let has_heavy_tail = columns.iter().any(Option::is_some);
        // An inverse scale of zero gives every cell of an unscreened column a z-score of zero.
        let columns = columns.iter().map(|column| column.unwrap_or_default());
        Self {
            medians: columns.clone().map(|column| column.median).collect(),
            inverse_scales_below: columns.clone().map(|column| column.inverse_scales[0]).collect(),
            inverse_scales_above: columns.map(|column| column.inverse_scales[1]).collect(),
            has_heavy_tail,
        }
    }

    #[inline(always)]
    fn z_score(&self, j: usize, value: f64) -> f64 {
        let deviation = value - self.medians[j];
        scale_deviation(deviation, self.inverse_scales_below[j], self.inverse_scales_above[j])
    }

    pub fn summarize_outlying_cells(
        &self,
        row: RowView<'_>,
        coefficients: &[f64],
    ) -> OutlyingCells {
        let mut cells = OutlyingCells::default();
        row.for_each(|j, value| {
            if self.z_score(j, value) > OUTLYING_Z_SCORE {
                let effect = coefficients[j] * (value - self.medians[j]);
                cells.count += 1;
                cells.effect_sum += effect;
                cells.absolute_effect_sum += effect.abs();
            }
        });
        cells
    }

    /// The maximum z-score in each row. The implicit zeros of a sparse row are evaluated only in the
    /// columns where zero is outlying.
    pub fn max_z_scores(&self, x: Matrix<'_>) -> Vec<f64> {
        let columns_with_outlying_zero =
            Vec::from_iter((0..x.columns()).filter(|&j| self.z_score(j, 0.0) > OUTLYING_Z_SCORE));
        let max_z_score = |row: RowView<'_>| {
            if row.indices.is_none() {
                let Self { medians, inverse_scales_below, inverse_scales_above, .. } = self;
                return max_over(
                    [row.values, medians, inverse_scales_below, inverse_scales_above],
                    |[x, median, below, above]| scale_deviation(x - median, below, above),
                );
            }
            let mut maximum = 0.0;
            row.for_each(|j, value| maximum = self.z_score(j, value).max(maximum));
            for &j in &columns_with_outlying_zero {
                maximum = self.z_score(j, row.get(j)).max(maximum);
            }
            maximum
        };
        let design = Design::unscaled(x);
        let blocks = design.map_parallel(design.row_blocks(), |row_range| {
            Vec::from_iter(x.slice_rows(row_range).iter().map(max_z_score))
        });
        blocks.concat()
    }
}

/// |deviation| times the inverse scale of its side.
#[inline(always)]
fn scale_deviation(deviation: f64, inverse_scale_below: f64, inverse_scale_above: f64) -> f64 {
    deviation * if deviation > 0.0 { inverse_scale_above } else { -inverse_scale_below }
}

#[derive(Clone, Copy, Default)]
struct ColumnScale {
    median: f64,
    /// The reciprocals of the scales below and above the median, or zero for a side with no cells.
    inverse_scales: [f64; 2],
}

impl ColumnScale {
    /// `None` unless the column is heavy-tailed and at least `min_varying_weight` of it differs from
    /// its median. `quantile` maps a probability to the weighted quantile of `values`.
    fn estimate(
        values: &[f64],
        weights: &[f64],
        min_varying_weight: f64,
        mut quantile: impl FnMut(f64) -> f64,
    ) -> Option<Self> {
        let split = MedianSplit::new(values, weights, &mut quantile);
        let MedianSplit { median, side_weights } = split;
        if side_weights[0] + side_weights[1] < min_varying_weight {
            return None;
        }
        let scales = split.scaled_mads(quantile);
        let inverse_scales = [0, 1].map(|side| {
            let is_minority = side_weights[side] < side_weights[1 - side] / 2.0;
            let max_scale =
                if is_minority { MAX_SCALE_RATIO * scales[1 - side] } else { f64::INFINITY };
            let inverse = scales[side].min(max_scale).recip();
            if inverse.is_finite() { inverse } else { 0.0 }
        });
        let sum_squares_beyond = |z_score: f64| {
            sum_over([values, weights], |[x, weight]| {
                let deviation = x - median;
                let is_beyond = (deviation * inverse_scales[1] > z_score)
                    | (-deviation * inverse_scales[0] > z_score);
                weight * deviation * deviation * f64::from(is_beyond)
            })
        };
        let is_heavy_tailed = sum_squares_beyond(OUTLYING_Z_SCORE)
            > HEAVY_TAIL_VARIANCE_FRACTION * sum_squares_beyond(0.0);
        is_heavy_tailed.then_some(Self { median, inverse_scales })
    }

    /// [`estimate`](Self::estimate) from the stored values of a sparse column. The implicit zeros
    /// have the remaining weight.
    fn estimate_sparse(
        mut values: Vec<f64>,
        mut weights: Vec<f64>,
        min_varying_weight: f64,
    ) -> Option<Self> {
        let stored_weight: f64 = weights.iter().sum();
        if stored_weight < min_varying_weight {
            return None;
        }
        values.push(0.0);
        weights.push((1.0 - stored_weight).max(0.0));
        let mut pairs = Vec::from_iter(values.iter().copied().zip(weights.iter().copied()));
        Self::estimate(&values, &weights, min_varying_weight, |probability| {
            weighted_quantile(&mut pairs, probability, Tie::Upper).unwrap_or(0.0)
        })
    }
}
