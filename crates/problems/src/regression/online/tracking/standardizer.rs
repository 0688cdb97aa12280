//! The standardised coordinates of a stream, and the running statistics of its columns.

use crate::Matrix;
use crate::design::{RowView, Scaling};
use crate::linalg::simd::{clamp, dot};
use crate::regression::Data;
use crate::regression::preprocess::standardize::{Standardization, compute_scaling};
use crate::regression::weights::Weights;
use crate::stats::moments::Moments;

// The values of these constants are empirical.
/// The coordinates are stale once a column's standard deviation has changed by this factor, or its
/// mean has moved by one standard deviation.
const STALE_FACTOR: f64 = 2.0;
/// Staleness is checked whenever the row count has grown by this fraction.
const REBASE_GROWTH: f64 = 0.25;
/// A cell is outlying if it lies beyond its column's range by this multiple of the range's width.
const FENCE_MULTIPLIER: f64 = 3.0;
/// A row with an outlying cell is an inlier if |residual| ≤ this constant times the residual scale.
const MAX_INLIER_Z_SCORE: f64 = 3.2;
/// A column is unusual in a batch if its mean square about the stream's mean exceeds the stream's
/// variance by this factor.
const MAX_VARIANCE_RATIO: f64 = 1.5;
/// The initial half-width of a column's range, in standard deviations. Unusual batches extend it.
const RANGE_DEVIATIONS: f64 = 2.0;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Standardizer {
    /// The coordinates in use: z_j = (x_j − centers_j)·scale_factors_j.
    pub centers: Vec<f64>,
    pub scale_factors: Vec<f64>,
    pub has_intercept: bool,
    pub y_center: f64,
    pub y_scale: f64,
    /// The stream's row count when the coordinates were last checked for staleness.
    pub rebase_row_count: u64,
    /// The moments cover all rows so far, so a column that is temporarily constant keeps its scale, and
    /// its coefficient stays stable.
    pub moments: Moments,
    /// The number and the total weight of the rows in `moments`.
    pub row_count: f64,
    pub total_weight: f64,
    /// The approximate minimum and maximum of each column.
    pub ranges: [Vec<f64>; 2],
}

/// New coordinates: z′_j = gain_j·z_j + shift_j.
pub(super) struct CoordinateChange {
    pub gain: Vec<f64>,
    pub shift: Vec<f64>,
}

impl CoordinateChange {
    /// The same model in the new coordinates.
    pub fn coefficients(&self, beta: &[f64]) -> Vec<f64> {
        let mut moved = Vec::from_iter(beta.iter().zip(&self.gain).map(|(beta, gain)| beta / gain));
        moved.push(beta[moved.len()] - dot(&moved, &self.shift));
        moved
    }
}

impl Standardizer {
    pub fn new(data: Data<'_>, weights: &Weights, intercept: bool) -> Self {
        let moments = Moments::compute(data.x, &weights.normalized);
        let Standardization {
            scaling: Scaling { center: centre, factor, .. },
            y_center: y_centre,
            y_scale,
        } = Standardization::new(&moments, data, weights, intercept);
        let mut standardizer = Self {
            centers: centre,
            scale_factors: factor,
            has_intercept: intercept,
            y_center: y_centre,
            y_scale,
            rebase_row_count: 0,
            ranges: compute_initial_ranges(&moments),
            moments,
            row_count: data.len() as f64,
            total_weight: data.total_weight(),
        };
        standardizer.extend_ranges(data.x, &Vec::from_iter(0..data.x.columns()));
        standardizer
    }

    pub fn standardization(&self) -> Standardization {
        let scaling = Scaling {
            center: self.centers.clone(),
            factor: self.scale_factors.clone(),
            intercept: Some(f64::from(self.has_intercept)),
        };
        Standardization { scaling, y_center: self.y_center, y_scale: self.y_scale }
    }

    /// Each column's standard deviation in these coordinates, or 1 if it has none.
    pub fn std_devs(&self) -> impl Iterator<Item = f64> {
        let now = compute_scaling(&self.moments, self.has_intercept, false).factor;
        now.into_iter()
            .zip(&self.scale_factors)
            .map(|(now, &used)| if now * used > 0.0 { used / now } else { 1.0 })
    }

    /// Each column's mean in these coordinates.
    pub fn means(&self) -> impl Iterator<Item = f64> {
        (0..self.centers.len())
            .map(|j| (self.moments.mean[j] - self.centers[j]) * self.scale_factors[j])
    }

    pub fn pad_columns(&mut self, columns: usize) {
        let [low, high] = &mut self.ranges;
        [&mut self.centers, &mut self.scale_factors, low, high]
            .into_iter()
            .for_each(|values| values.resize(columns, 0.0));
        self.moments.pad_columns(columns);
    }

    /// The columns whose mean square in a batch is unusually large. Only they are checked cell by cell.
    pub fn find_unusual_columns(&self, batch_moments: &Moments) -> Vec<usize> {
        let Moments { mean, variance } = &self.moments;
        let is_unusual = |&j: &usize| {
            batch_moments.variance[j] + (batch_moments.mean[j] - mean[j]).powi(2)
                > MAX_VARIANCE_RATIO * variance[j]
        };
        (0..mean.len()).filter(is_unusual).collect()
    }

    /// The rows with a large residual at `beta` and an outlying cell in one of these `columns`. If they
    /// are most of the batch, the stream has changed instead, and none is returned.
    pub fn find_outliers(
        &self,
        batch: Data<'_>,
        columns: &[usize],
        beta: &[f64],
        residual_scale: f64,
    ) -> Vec<usize> {
        if columns.is_empty() {
            return Vec::new();
        }
        let [low, high] = &self.ranges;
        let is_outlying = |j: usize, x: f64| {
            let margin = FENCE_MULTIPLIER * (high[j] - low[j]);
            (margin > 0.0) & ((x < low[j] - margin) | (x > high[j] + margin))
        };
        let (intercept, slopes) = self.standardization().unstandardize_coefficients(beta);
        let is_outlier = |&i: &usize| {
            let row = batch.x.row(i);
            let mut has_outlying_cell = false;
            for_cells(row, columns, |j, x| has_outlying_cell |= is_outlying(j, x));
            has_outlying_cell
                && (batch.y[i] - intercept - row.dot(&slopes)).abs()
                    > MAX_INLIER_Z_SCORE * residual_scale * self.y_scale
        };
        let outliers = Vec::from_iter((0..batch.len()).filter(is_outlier));
        if 2 * outliers.len() > batch.len() { Vec::new() } else { outliers }
    }

    /// Updates the statistics, and activates the columns that vary for the first time. Returns the
    /// batch's mean row weight divided by that of the whole stream.
    pub fn add_batch(&mut self, batch: Data<'_>, batch_moments: &Moments) -> f64 {
        let batch_weight = batch.total_weight();
        self.extend_ranges(batch.x, &self.find_unusual_columns(batch_moments));
        for j in (0..self.scale_factors.len())
            .filter(|&j| self.scale_factors[j] == 0.0)
            .collect::<Vec<_>>()
        {
            let std_dev =
                batch_moments.variance[j].sqrt().hypot(batch_moments.mean[j] - self.centers[j]);
            if std_dev > f64::EPSILON * self.centers[j].abs() && std_dev.recip().is_normal() {
                self.scale_factors[j] = std_dev.recip();
            }
        }
        self.row_count += batch.len() as f64;
        self.total_weight += batch_weight;
        self.moments.merge(batch_moments, batch_weight / self.total_weight);
        (batch_weight / batch.len() as f64) / (self.total_weight / self.row_count)
    }

    fn extend_ranges(&mut self, x: Matrix<'_>, columns: &[usize]) {
        let [low, high] = &mut self.ranges;
        if columns.is_empty() {
            return;
        }
        for row in x.iter() {
            if let (None, true) = (row.indices, columns.len() == low.len()) {
                let x = row.values;
                low.iter_mut().zip(x).for_each(|(low, &x)| *low = clamp(x, f64::MIN, *low));
                high.iter_mut().zip(x).for_each(|(high, &x)| *high = clamp(x, *high, f64::MAX));
            } else {
                for_cells(row, columns, |j, x| {
                    low[j] = low[j].min(x);
                    high[j] = high[j].max(x);
                });
            }
        }
    }

    /// Recomputes the coordinates, if a check is due and they are stale.
    pub(super) fn rebase(&mut self, rows: u64, sparse: bool) -> Option<CoordinateChange> {
        if (rows as f64) < (1.0 + REBASE_GROWTH) * self.rebase_row_count as f64 {
            return None;
        }
        self.rebase_row_count = rows;
        let Scaling { center: mut centre, mut factor, .. } =
            compute_scaling(&self.moments, self.has_intercept, sparse);
        for j in (0..factor.len())
            .filter(|&j| factor[j] * self.scale_factors[j] == 0.0)
            .collect::<Vec<_>>()
        {
            centre[j] = self.centers[j];
            factor[j] = self.scale_factors[j];
        }
        let gain = Vec::from_iter(
            factor
                .iter()
                .zip(&self.scale_factors)
                .map(|(&new, &old)| if old > 0.0 { new / old } else { 1.0 }),
        );
        let shift =
            Vec::from_iter((0..factor.len()).map(|j| (self.centers[j] - centre[j]) * factor[j]));
        let is_stale = |(gain, shift): (&f64, &f64)| {
            gain.max(gain.recip()) > STALE_FACTOR || shift.abs() > 1.0
        };
        let has_fill =
            sparse && centre.iter().zip(&self.centers).any(|(&new, &old)| new == 0.0 && old != 0.0);
        (has_fill || gain.iter().zip(&shift).any(is_stale)).then(|| {
            self.centers = centre;
            self.scale_factors = factor;
            CoordinateChange { gain, shift }
        })
    }
}

/// Visits a dense row's cells in these columns, or all that a sparse row stores.
#[inline(always)]
fn for_cells(row: RowView<'_>, columns: &[usize], mut visit: impl FnMut(usize, f64)) {
    match row.indices {
        None => columns.iter().for_each(|&j| visit(j, row.values[j])),
        Some(_) => row.for_each(visit),
    }
}

/// The mean minus and plus [`RANGE_DEVIATIONS`] standard deviations of each column.
pub(crate) fn compute_initial_ranges(Moments { mean, variance }: &Moments) -> [Vec<f64>; 2] {
    let end = |side: f64| {
        mean.iter()
            .zip(variance)
            .map(move |(mean, variance)| mean + side * RANGE_DEVIATIONS * variance.sqrt())
    };
    [end(-1.0).collect(), end(1.0).collect()]
}
