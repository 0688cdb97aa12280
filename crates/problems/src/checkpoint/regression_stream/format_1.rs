//! A regression stream in format 1, and its migration.
//!
//! Format 1 always tracked drift, with a quadratic model of the loss on each of up to six segments of
//! the stream. The minimizer of the pooled models becomes the estimate, their rows its window, and
//! their means the window's statistics.
//!
//! The field names are those in the released files, and must not change.

use std::borrow::Cow;

use serde::Deserialize;

use super::record::{MethodRecord, StreamRecord};
use super::rows::{MomentsRecord, RowsRecord, restore_array};
use super::tracking::{LossTraceRecord, StandardizationRecord, TrackerRecord, WindowRecord};
use crate::Error;
use crate::checkpoint::version::Format;
use crate::design::MatrixBuf;
use crate::error::ensure_record;
use crate::linalg::simd::axpy;
use crate::regression::online::tracking::{
    compute_initial_ranges, first_batch_size, initial_mu, resume_solver,
};
use crate::regression::selection::PenaltySpec;
use crate::regression::selection::elimination::QuadraticModel;
use crate::regression::{Penalty, Regression};
use crate::stats::moments::Moments;

/// Format 1 measured its loss trace in batches of 2¹³ rows.
const LOG2_BATCH_SIZE: u8 = 13;

#[derive(Deserialize)]
pub(super) struct StreamV1 {
    settings: Regression,
    columns: usize,
    rows: u64,
    tracker: Option<TrackerV1>,
    trace: LossTraceV1,
    buffer: RowsV1,
}

#[derive(Deserialize)]
struct RowsV1 {
    x: Vec<f64>,
    y: Vec<f64>,
    weights: Vec<f64>,
}

#[derive(Deserialize)]
struct LossTraceV1 {
    points: Vec<f64>,
    halvings: u8,
    filled: u64,
}

#[derive(Deserialize)]
struct TrackerV1 {
    frame: StandardizationV1,
    beta: Vec<f64>,
    penalty: PenaltyV1,
    runs: Vec<SegmentV1>,
}

#[derive(Deserialize)]
struct StandardizationV1 {
    scaling: ScalingV1,
    y_centre: f64,
    y_scale: f64,
}

#[derive(Deserialize)]
struct ScalingV1 {
    centre: Vec<f64>,
    factor: Vec<f64>,
}

#[derive(Deserialize)]
struct PenaltyV1 {
    level: f64,
    alpha: f64,
}

/// Means over consecutive batches. The quadratic model has the Hessian gram/noise, and the gradient
/// −(score + offset/noise) at the tracker's `beta`.
#[derive(Deserialize)]
struct SegmentV1 {
    rows: u64,
    weight: f64,
    effective: f64,
    noise: f64,
    loss: f64,
    null_loss: f64,
    gram: GramV1,
    score: Vec<f64>,
    offset: Vec<f64>,
}

/// The full matrix in row-major order, or its diagonal.
#[derive(Deserialize)]
struct GramV1 {
    values: Vec<f64>,
}

impl StreamV1 {
    pub fn migrate(self) -> Result<StreamRecord<'static>, Error> {
        let Self { settings, columns: column_count, rows: row_count, tracker, trace, buffer } =
            self;
        settings.check(column_count)?;
        let pending_count = buffer.y.len();
        let value_count = pending_count.saturating_mul(column_count);
        let features = restore_array("buffer.x", buffer.x.into(), value_count)?;
        let method = match tracker {
            None => MethodRecord::TrackingWarmUp,
            Some(tracker) => {
                let processed_count = row_count.saturating_sub(pending_count as u64);
                let record = tracker.migrate(&settings, column_count, processed_count, trace)?;
                MethodRecord::Tracking(Box::new(record))
            }
        };
        let pending_rows = RowsRecord {
            features: Cow::Owned(MatrixBuf::from_row_major(features, column_count)),
            responses: buffer.y.into(),
            weights: buffer.weights.into(),
            counts: vec![1.0; pending_count].into(),
            cluster_labels: Cow::default(),
        };
        let settings = Cow::Owned(settings);
        Ok(StreamRecord { format: Format, settings, column_count, row_count, pending_rows, method })
    }
}

impl TrackerV1 {
    fn migrate(
        self,
        settings: &Regression,
        column_count: usize,
        row_count: u64,
        trace: LossTraceV1,
    ) -> Result<TrackerRecord<'static>, Error> {
        let StandardizationV1 { scaling, y_centre, y_scale } = self.frame;
        let centers = restore_array("centre", scaling.centre.into(), column_count)?;
        let scale_factors = restore_array("factor", scaling.factor.into(), column_count)?;
        let beta = restore_array("beta", self.beta.into(), column_count + 1)?;
        let pooled = PooledModel::new(&self.runs, beta.len())?;
        let moments = pooled.compute_moments(&centers, &scale_factors);
        let [minima, maxima] = compute_initial_ranges(&moments);
        let standardization = StandardizationRecord {
            centers: centers.into(),
            scale_factors: scale_factors.into(),
            has_intercept: settings.intercept,
            response_center: y_centre,
            response_scale: y_scale,
            rebase_row_count: row_count,
            column_moments: MomentsRecord {
                means: moments.mean.into(),
                variances: moments.variance.into(),
            },
            row_count: pooled.row_count as f64,
            total_weight: pooled.total_weight,
            column_minima: minima.into(),
            column_maxima: maxima.into(),
        };

        let standardizer = standardization.clone().restore(column_count)?;
        let typical_factor =
            PenaltySpec::new(settings, &standardizer.standardization()).reference_factor;
        let selected_hyperparameter = match settings.penalty {
            Penalty::L1 => self.penalty.level / typical_factor * pooled.effective_size.sqrt(),
            _ => self.penalty.alpha / (typical_factor * y_scale),
        };
        let max_batch_size = first_batch_size(column_count, false);
        let mu = initial_mu(pooled.residual_scale);
        let estimate = pooled.minimize(&beta)?;
        let solver =
            resume_solver(settings.penalty, &estimate, mu, pooled.row_count, max_batch_size)?;
        Ok(TrackerRecord {
            standardization,
            solver: Cow::Owned(solver),
            mu,
            window: pooled.into_window(),
            selected_hyperparameter,
            max_batch_size,
            row_count,
            outlier_count: 0,
            last_failure_row_count: None,
            loss_trace: LossTraceRecord {
                mean_losses: trace.points.into(),
                log2_rows_per_point: trace.halvings.saturating_add(LOG2_BATCH_SIZE),
                last_point_row_count: trace.filled << LOG2_BATCH_SIZE,
            },
        })
    }
}

/// The weighted mean of the segments' quadratic models.
struct PooledModel {
    row_count: u64,
    total_weight: f64,
    effective_size: f64,
    residual_scale: f64,
    loss: f64,
    null_loss: f64,
    /// The full Gram matrix, if the segments have one.
    gram: Option<Vec<f64>>,
    gram_diagonal: Vec<f64>,
    /// The negative gradient at the tracker's `beta`, times the residual scale.
    scaled_score: Vec<f64>,
}

impl PooledModel {
    fn new(segments: &[SegmentV1], dimension: usize) -> Result<Self, Error> {
        ensure_record!(!segments.is_empty(), "`runs` must not be empty");
        let total_weight: f64 = segments.iter().map(|segment| segment.weight).sum();
        let mean = |value: fn(&SegmentV1) -> f64| -> f64 {
            segments.iter().map(|segment| segment.weight / total_weight * value(segment)).sum()
        };
        let mean_vector = |field: &str, length: usize, values: fn(&SegmentV1) -> &[f64]| {
            let mut sum = Vec::new();
            for segment in segments {
                let values = restore_array(field, values(segment).into(), length)?;
                sum.resize(length, 0.0);
                axpy(segment.weight / total_weight, &values, &mut sum);
            }
            Ok::<_, Error>(sum)
        };
        let has_full_gram = segments[0].gram.values.len() > dimension;
        let entry_count = if has_full_gram { dimension * dimension } else { dimension };
        let gram = mean_vector("gram", entry_count, |segment| &segment.gram.values)?;
        let diagonal_stride = if has_full_gram { dimension + 1 } else { 1 };
        let residual_scale = mean(|segment| segment.noise);
        let score = mean_vector("score", dimension, |segment| &segment.score)?;
        let mut scaled_score = mean_vector("offset", dimension, |segment| &segment.offset)?;
        axpy(residual_scale, &score, &mut scaled_score);
        let variance =
            |segment: &SegmentV1| (segment.weight / total_weight).powi(2) / segment.effective;
        Ok(Self {
            row_count: segments.iter().fold(0, |sum, segment| segment.rows.saturating_add(sum)),
            total_weight,
            effective_size: 1.0 / segments.iter().map(variance).sum::<f64>(),
            residual_scale,
            loss: mean(|segment| segment.loss),
            null_loss: mean(|segment| segment.null_loss),
            gram_diagonal: gram.iter().copied().step_by(diagonal_stride).collect(),
            gram: has_full_gram.then_some(gram),
            scaled_score,
        })
    }

    /// The result of one Newton step from `beta`.
    fn minimize(&self, beta: &[f64]) -> Result<Vec<f64>, Error> {
        if let Some(gram) = &self.gram {
            let error = || Error::InvalidRecord("`gram` must be positive semidefinite".into());
            let solution = QuadraticModel::new(gram.clone(), beta, &self.scaled_score);
            return Ok(solution.ok_or_else(error)?.beta);
        }
        let steps = (self.scaled_score.iter().zip(&self.gram_diagonal))
            .map(|(score, &diagonal)| if diagonal > 0.0 { score / diagonal } else { 0.0 });
        Ok(beta.iter().zip(steps).map(|(beta, step)| beta + step).collect())
    }

    /// The columns' moments in the data's units.
    fn compute_moments(&self, centers: &[f64], scale_factors: &[f64]) -> Moments {
        let column_count = centers.len();
        let column_moments = |j: usize| {
            let factor = scale_factors[j];
            let unscale = |value: f64| if factor > 0.0 { value / factor } else { 0.0 };
            // The Gram matrix's last column is the intercept's, so it holds the means.
            let mean =
                self.gram.as_ref().map_or(0.0, |gram| gram[j * (column_count + 1) + column_count]);
            let std_dev = unscale((self.gram_diagonal[j] - mean.powi(2)).max(0.0).sqrt());
            (centers[j] + unscale(mean), std_dev * std_dev)
        };
        let (mean, variance) = (0..column_count).map(column_moments).unzip();
        Moments { mean, variance }
    }

    fn into_window(self) -> WindowRecord<'static> {
        WindowRecord {
            row_count: self.row_count as f64,
            loss: self.loss,
            null_intercept: 0.0,
            null_loss: self.null_loss,
            residual_scale: self.residual_scale,
            efficiency: self.effective_size / self.row_count as f64,
            gram_matrix: self.gram.map(Cow::Owned),
        }
    }
}
