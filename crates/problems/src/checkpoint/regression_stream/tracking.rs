//! The record of a tracking stream in format 3.

use std::borrow::Cow;

use dca_core::State;
use serde::{Deserialize, Serialize};

use super::rows::{MomentsRecord, restore_array};
use crate::Error;
use crate::error::ensure_record;
use crate::regression::online::tracking::{
    LossTrace, MAX_LOG2_ROWS_PER_POINT, Standardizer, Tracker, WindowStatistics,
};

#[derive(Serialize, Deserialize)]
pub(super) struct TrackerRecord<'a> {
    pub standardization: StandardizationRecord<'a>,
    /// Its coordinates are the standardized coefficients, and then the intercept.
    pub solver: Cow<'a, State>,
    /// The last step's proximal weight.
    pub mu: f64,
    pub window: WindowRecord<'a>,
    /// Selected on the first batch, in the data's units: λ·√(effective rows) for the lasso, and α
    /// otherwise.
    pub selected_hyperparameter: f64,
    pub max_batch_size: usize,
    /// Excludes the pending rows.
    pub row_count: u64,
    pub outlier_count: u64,
    pub last_failure_row_count: Option<u64>,
    pub loss_trace: LossTraceRecord<'a>,
}

/// The coordinates z_j = (x_j − centers_j)·scale_factors_j, and the statistics of all rows so far.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct StandardizationRecord<'a> {
    pub centers: Cow<'a, [f64]>,
    pub scale_factors: Cow<'a, [f64]>,
    pub has_intercept: bool,
    pub response_center: f64,
    pub response_scale: f64,
    /// The row count at which the coordinates were last compared with `column_moments`.
    pub rebase_row_count: u64,
    pub column_moments: MomentsRecord<'a>,
    pub row_count: f64,
    pub total_weight: f64,
    pub column_minima: Cow<'a, [f64]>,
    pub column_maxima: Cow<'a, [f64]>,
}

/// Moving averages over recent rows, in standardized coordinates.
#[derive(Serialize, Deserialize)]
pub(super) struct WindowRecord<'a> {
    pub row_count: f64,
    pub loss: f64,
    /// The best constant model, and its loss.
    pub null_intercept: f64,
    pub null_loss: f64,
    /// 1/(2f(0)), for the density f of the residuals.
    pub residual_scale: f64,
    /// The effective sample size divided by the row count.
    pub efficiency: f64,
    /// The mean of zzᵀ in row-major order, with the intercept last. A wide stream has none.
    pub gram_matrix: Option<Cow<'a, [f64]>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct LossTraceRecord<'a> {
    pub mean_losses: Cow<'a, [f64]>,
    pub log2_rows_per_point: u8,
    pub last_point_row_count: u64,
}

impl<'a> TrackerRecord<'a> {
    pub fn new(tracker: &'a Tracker) -> Self {
        Self {
            standardization: StandardizationRecord::new(&tracker.standardizer),
            solver: Cow::Borrowed(&tracker.solver),
            mu: tracker.mu,
            window: WindowRecord::new(&tracker.window),
            selected_hyperparameter: tracker.selected_hyperparameter,
            max_batch_size: tracker.max_batch_size,
            row_count: tracker.row_count,
            outlier_count: tracker.outlier_count,
            last_failure_row_count: tracker.last_failure_row_count,
            loss_trace: LossTraceRecord::new(&tracker.loss_trace),
        }
    }

    pub fn restore(self, column_count: usize) -> Result<Tracker, Error> {
        let standardizer = self.standardization.restore(column_count)?;
        let dimension = self.solver.x().len();
        ensure_record!(
            dimension == column_count + 1,
            "`solver` has dimension {dimension}, expected {column_count} columns and an intercept"
        );
        ensure_record!(self.mu > 0.0, "proximal weight mu {} must be positive", self.mu);
        ensure_record!(self.max_batch_size > 0, "maximum batch size 0 must be positive");
        Ok(Tracker {
            standardizer,
            solver: self.solver.into_owned(),
            mu: self.mu,
            window: self.window.restore(dimension)?,
            selected_hyperparameter: self.selected_hyperparameter,
            max_batch_size: self.max_batch_size,
            row_count: self.row_count,
            outlier_count: self.outlier_count,
            last_failure_row_count: self.last_failure_row_count,
            loss_trace: self.loss_trace.restore()?,
        })
    }
}

impl<'a> StandardizationRecord<'a> {
    fn new(standardizer: &'a Standardizer) -> Self {
        let [minima, maxima] = &standardizer.ranges;
        Self {
            centers: Cow::Borrowed(&standardizer.centers),
            scale_factors: Cow::Borrowed(&standardizer.scale_factors),
            has_intercept: standardizer.has_intercept,
            response_center: standardizer.y_center,
            response_scale: standardizer.y_scale,
            rebase_row_count: standardizer.rebase_row_count,
            column_moments: MomentsRecord::new(&standardizer.moments),
            row_count: standardizer.row_count,
            total_weight: standardizer.total_weight,
            column_minima: Cow::Borrowed(minima),
            column_maxima: Cow::Borrowed(maxima),
        }
    }

    pub fn restore(self, column_count: usize) -> Result<Standardizer, Error> {
        for (name, value) in [
            ("response scale", self.response_scale),
            ("row count", self.row_count),
            ("total weight", self.total_weight),
        ] {
            ensure_record!(value > 0.0, "{name} {value} must be positive");
        }
        Ok(Standardizer {
            centers: restore_array("centers", self.centers, column_count)?,
            scale_factors: restore_array("scale_factors", self.scale_factors, column_count)?,
            has_intercept: self.has_intercept,
            y_center: self.response_center,
            y_scale: self.response_scale,
            rebase_row_count: self.rebase_row_count,
            moments: self.column_moments.restore(column_count)?,
            row_count: self.row_count,
            total_weight: self.total_weight,
            ranges: [
                restore_array("column_minima", self.column_minima, column_count)?,
                restore_array("column_maxima", self.column_maxima, column_count)?,
            ],
        })
    }
}

impl<'a> WindowRecord<'a> {
    fn new(window: &'a WindowStatistics) -> Self {
        Self {
            row_count: window.row_count,
            loss: window.loss,
            null_intercept: window.null_intercept,
            null_loss: window.null_loss,
            residual_scale: window.residual_scale,
            efficiency: window.efficiency,
            gram_matrix: window.gram.as_deref().map(Cow::Borrowed),
        }
    }

    fn restore(self, dimension: usize) -> Result<WindowStatistics, Error> {
        let Self { row_count, loss, null_intercept, null_loss, residual_scale, efficiency, .. } =
            self;
        ensure_record!(residual_scale > 0.0, "residual scale {residual_scale} must be positive");
        ensure_record!(efficiency > 0.0, "window efficiency {efficiency} must be positive");
        ensure_record!(row_count >= 0.0, "window row count {row_count} must be nonnegative");
        let entry_count = dimension.saturating_mul(dimension);
        let gram = self.gram_matrix.map(|gram| restore_array("gram_matrix", gram, entry_count));
        Ok(WindowStatistics {
            row_count,
            loss,
            null_intercept,
            null_loss,
            residual_scale,
            efficiency,
            gram: gram.transpose()?,
        })
    }
}

impl<'a> LossTraceRecord<'a> {
    fn new(trace: &'a LossTrace) -> Self {
        Self {
            mean_losses: Cow::Borrowed(&trace.points),
            log2_rows_per_point: trace.log2_rows_per_point,
            last_point_row_count: trace.last_point_row_count,
        }
    }

    fn restore(self) -> Result<LossTrace, Error> {
        let Self { mean_losses, log2_rows_per_point, last_point_row_count } = self;
        ensure_record!(
            log2_rows_per_point <= MAX_LOG2_ROWS_PER_POINT,
            "`log2_rows_per_point` {log2_rows_per_point} must be at most {MAX_LOG2_ROWS_PER_POINT}"
        );
        ensure_record!(
            last_point_row_count < 1 << MAX_LOG2_ROWS_PER_POINT,
            "`last_point_row_count` {last_point_row_count} must be below 2^{MAX_LOG2_ROWS_PER_POINT}"
        );
        Ok(LossTrace {
            points: mean_losses.into_owned(),
            log2_rows_per_point,
            last_point_row_count,
        })
    }
}
