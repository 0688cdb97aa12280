//! A regression stream in format 2, and its migration, which only renames and regroups the fields.
//!
//! The field and variant names are those in the released files, and must not change.

use std::borrow::Cow;

use dca_core::State;
use serde::Deserialize;

use super::one_pass::{OnePassRecord, RunningFitRecord, SamplingRecord};
use super::record::{MethodRecord, StreamRecord};
use super::rows::{MomentsRecord, RowsRecord};
use super::tracking::{LossTraceRecord, StandardizationRecord, TrackerRecord, WindowRecord};
use crate::checkpoint::version::Format;
use crate::design::MatrixBuf;
use crate::regression::Regression;

#[derive(Deserialize)]
pub(super) struct StreamV2 {
    settings: Regression,
    columns: usize,
    rows: u64,
    pending: RowsV2,
    method: MethodV2,
}

#[derive(Deserialize)]
struct RowsV2 {
    x: MatrixBuf,
    y: Vec<f64>,
    weights: Vec<f64>,
    counts: Vec<f64>,
    clusters: Vec<u64>,
}

#[derive(Deserialize)]
struct MomentsV2 {
    mean: Vec<f64>,
    variance: Vec<f64>,
}

#[derive(Deserialize)]
enum MethodV2 {
    #[serde(rename = "all-rows")]
    OnePass(Box<OnePassV2>),
    #[serde(rename = "follow")]
    Tracking(Option<Box<TrackerV2>>),
}

#[derive(Deserialize)]
struct OnePassV2 {
    quantiles: Vec<f64>,
    rows: u64,
    reservoir: ReservoirV2,
    sampling: Option<SamplingV2>,
}

#[derive(Deserialize)]
struct ReservoirV2 {
    table: RowsV2,
    positions: Vec<u64>,
    importance: Vec<f64>,
    threshold: f64,
}

#[derive(Deserialize)]
struct SamplingV2 {
    moments: MomentsV2,
    mass: f64,
    mean_residual: f64,
    fits: Vec<RunningFitV2>,
    fitted_at: u64,
}

#[derive(Deserialize)]
struct RunningFitV2 {
    intercept: f64,
    coefficients: Vec<f64>,
    near: f64,
    signs: Vec<i8>,
    dropped: Vec<f64>,
}

#[derive(Deserialize)]
struct TrackerV2 {
    frame: StandardizationV2,
    state: State,
    mu: f64,
    window: WindowV2,
    chosen: f64,
    largest_batch: usize,
    rows: u64,
    set_aside: u64,
    failed_at: Option<u64>,
    trace: LossTraceV2,
}

#[derive(Deserialize)]
struct StandardizationV2 {
    centre: Vec<f64>,
    factor: Vec<f64>,
    intercept: bool,
    y_centre: f64,
    y_scale: f64,
    chosen_at: u64,
    moments: MomentsV2,
    rows: f64,
    mass: f64,
    range: [Vec<f64>; 2],
}

#[derive(Deserialize)]
struct WindowV2 {
    rows: f64,
    loss: f64,
    constant: f64,
    null_loss: f64,
    noise: f64,
    efficiency: f64,
    /// Empty for a wide stream.
    gram: Vec<f64>,
}

#[derive(Deserialize)]
struct LossTraceV2 {
    points: Vec<f64>,
    halvings: u8,
    filled: u64,
}

impl StreamV2 {
    pub fn migrate(self) -> StreamRecord<'static> {
        let method = match self.method {
            MethodV2::OnePass(stream) => MethodRecord::OnePass(Box::new(stream.migrate())),
            MethodV2::Tracking(None) => MethodRecord::TrackingWarmUp,
            MethodV2::Tracking(Some(tracker)) => {
                MethodRecord::Tracking(Box::new(tracker.migrate()))
            }
        };
        StreamRecord {
            format: Format,
            settings: Cow::Owned(self.settings),
            column_count: self.columns,
            row_count: self.rows,
            pending_rows: self.pending.migrate(),
            method,
        }
    }
}

impl RowsV2 {
    fn migrate(self) -> RowsRecord<'static> {
        RowsRecord {
            features: Cow::Owned(self.x),
            responses: self.y.into(),
            weights: self.weights.into(),
            counts: self.counts.into(),
            cluster_labels: self.clusters.into(),
        }
    }
}

impl MomentsV2 {
    fn migrate(self) -> MomentsRecord<'static> {
        MomentsRecord { means: self.mean.into(), variances: self.variance.into() }
    }
}

impl OnePassV2 {
    fn migrate(self) -> OnePassRecord<'static> {
        let reservoir = self.reservoir;
        let sampling = self.sampling.map(|sampling| SamplingRecord {
            importances: reservoir.importance.into(),
            priority_threshold: reservoir.threshold,
            column_moments: sampling.moments.migrate(),
            total_weight: sampling.mass,
            mean_abs_residual: sampling.mean_residual,
            running_fits: sampling.fits.into_iter().map(RunningFitV2::migrate).collect(),
            refit_row_count: sampling.fitted_at,
        });
        OnePassRecord {
            quantiles: self.quantiles.into(),
            row_count: self.rows,
            sampled_rows: reservoir.table.migrate(),
            stream_indices: reservoir.positions.into(),
            sampling,
        }
    }
}

impl RunningFitV2 {
    fn migrate(self) -> RunningFitRecord<'static> {
        RunningFitRecord {
            intercept: self.intercept,
            coefficients: self.coefficients.into(),
            band_half_width: self.near,
            arrival_signs: self.signs.into(),
            dropped_score: self.dropped.into(),
        }
    }
}

impl TrackerV2 {
    fn migrate(self) -> TrackerRecord<'static> {
        TrackerRecord {
            standardization: self.frame.migrate(),
            solver: Cow::Owned(self.state),
            mu: self.mu,
            window: self.window.migrate(),
            selected_hyperparameter: self.chosen,
            max_batch_size: self.largest_batch,
            row_count: self.rows,
            outlier_count: self.set_aside,
            last_failure_row_count: self.failed_at,
            loss_trace: LossTraceRecord {
                mean_losses: self.trace.points.into(),
                log2_rows_per_point: self.trace.halvings,
                last_point_row_count: self.trace.filled,
            },
        }
    }
}

impl StandardizationV2 {
    fn migrate(self) -> StandardizationRecord<'static> {
        let [minima, maxima] = self.range;
        StandardizationRecord {
            centers: self.centre.into(),
            scale_factors: self.factor.into(),
            has_intercept: self.intercept,
            response_center: self.y_centre,
            response_scale: self.y_scale,
            rebase_row_count: self.chosen_at,
            column_moments: self.moments.migrate(),
            row_count: self.rows,
            total_weight: self.mass,
            column_minima: minima.into(),
            column_maxima: maxima.into(),
        }
    }
}

impl WindowV2 {
    fn migrate(self) -> WindowRecord<'static> {
        WindowRecord {
            row_count: self.rows,
            loss: self.loss,
            null_intercept: self.constant,
            null_loss: self.null_loss,
            residual_scale: self.noise,
            efficiency: self.efficiency,
            gram_matrix: (!self.gram.is_empty()).then(|| self.gram.into()),
        }
    }
}
