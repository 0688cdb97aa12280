//! The record of a one-pass stream in format 3.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::rows::{MomentsRecord, RowsRecord, restore_array};
use crate::Error;
use crate::error::ensure_record;
use crate::regression::online::estimator::validate_quantiles;
use crate::regression::online::one_pass::{
    ImportanceModel, OnePassStream, PrioritySample, RunningFit, SampledRows,
};

/// The exclusive bound on a saved row count, so that later additions cannot overflow.
const MAX_ROW_COUNT: u64 = 1 << 62;

#[derive(Serialize, Deserialize)]
pub(super) struct OnePassRecord<'a> {
    pub quantiles: Cow<'a, [f64]>,
    /// Excludes the pending rows.
    pub row_count: u64,
    pub sampled_rows: RowsRecord<'a>,
    /// The zero-based index of each sampled row in the stream.
    pub stream_indices: Cow<'a, [u64]>,
    /// `None` while every row with a positive weight is in the sample.
    pub sampling: Option<SamplingRecord<'a>>,
}

/// A sampled row had the inclusion probability min(1, importance/priority_threshold).
#[derive(Serialize, Deserialize)]
pub(super) struct SamplingRecord<'a> {
    pub importances: Cow<'a, [f64]>,
    pub priority_threshold: f64,
    /// This and the next two cover all rows, whether sampled or dropped.
    pub column_moments: MomentsRecord<'a>,
    pub total_weight: f64,
    pub mean_abs_residual: f64,
    /// One for each quantile.
    pub running_fits: Vec<RunningFitRecord<'a>>,
    /// The row count at which the running fits were made.
    pub refit_row_count: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RunningFitRecord<'a> {
    pub intercept: f64,
    pub coefficients: Cow<'a, [f64]>,
    /// The size of a residual whose sign may still change.
    pub band_half_width: f64,
    /// The sign of each sampled row's residual at its arrival, or 0 for a tie.
    pub arrival_signs: Cow<'a, [i8]>,
    /// Σ weight·ρ_τ′(residual at arrival)·(1, x) over the dropped rows.
    pub dropped_score: Cow<'a, [f64]>,
}

impl<'a> OnePassRecord<'a> {
    pub fn new(stream: &'a OnePassStream) -> Self {
        let rows = stream.sample.rows();
        let sampling = stream.importance_model.as_ref().map(|model| SamplingRecord {
            importances: Cow::Borrowed(&rows.importances),
            priority_threshold: stream.sample.priority_threshold(),
            column_moments: MomentsRecord::new(&model.column_moments),
            total_weight: model.total_weight,
            mean_abs_residual: model.mean_abs_residual,
            running_fits: model.running_fits.iter().map(RunningFitRecord::new).collect(),
            refit_row_count: model.refit_row_count,
        });
        Self {
            quantiles: Cow::Borrowed(&stream.quantiles),
            row_count: stream.row_count,
            sampled_rows: RowsRecord::new(&rows.data),
            stream_indices: Cow::Borrowed(&rows.stream_indices),
            sampling,
        }
    }

    pub fn restore(self, column_count: usize) -> Result<OnePassStream, Error> {
        let Self { quantiles, row_count, sampled_rows, stream_indices, sampling } = self;
        validate_quantiles(&quantiles)?;
        ensure_record!(row_count < MAX_ROW_COUNT, "row count {row_count} must be below 2^62");
        let data = sampled_rows.restore(column_count)?;
        let rows = SampledRows {
            stream_indices: restore_array("stream_indices", stream_indices, data.y.len())?,
            importances: data.as_data().combined_weights(),
            data,
        };
        let (sample, importance_model) = match sampling {
            None => (PrioritySample::from_rows(rows, 0.0), None),
            Some(record) => {
                let (sample, model) = record.restore(rows, quantiles.len())?;
                (sample, Some(model))
            }
        };
        Ok(OnePassStream { quantiles: quantiles.into_owned(), row_count, sample, importance_model })
    }
}

impl SamplingRecord<'_> {
    fn restore(
        self,
        rows: SampledRows,
        quantile_count: usize,
    ) -> Result<(PrioritySample, ImportanceModel), Error> {
        let sample_size = rows.stream_indices.len();
        let column_count = rows.data.x.column_count();
        let threshold = self.priority_threshold;
        ensure_record!(
            (0.0..f64::INFINITY).contains(&threshold),
            "priority threshold {threshold} must be finite and nonnegative"
        );
        let importances = restore_array("importances", self.importances, sample_size)?;
        for (index, &importance) in importances.iter().enumerate() {
            ensure_record!(
                importance > 0.0 && (threshold / importance).is_finite(),
                "importance {importance} at index {index} must give a positive inclusion probability"
            );
        }
        let fit_count = self.running_fits.len();
        ensure_record!(
            fit_count == quantile_count,
            "`running_fits` has length {fit_count}, expected {quantile_count}"
        );
        let fits = self.running_fits.into_iter().map(|fit| fit.restore(column_count, sample_size));
        let model = ImportanceModel {
            column_moments: self.column_moments.restore(column_count)?,
            total_weight: self.total_weight,
            mean_abs_residual: self.mean_abs_residual,
            running_fits: fits.collect::<Result<_, _>>()?,
            refit_row_count: self.refit_row_count,
        };
        Ok((PrioritySample::from_rows(SampledRows { importances, ..rows }, threshold), model))
    }
}

impl<'a> RunningFitRecord<'a> {
    fn new(fit: &'a RunningFit) -> Self {
        Self {
            intercept: fit.intercept,
            coefficients: Cow::Borrowed(&fit.coefficients),
            band_half_width: fit.band_half_width,
            arrival_signs: Cow::Borrowed(&fit.arrival_signs),
            dropped_score: Cow::Borrowed(&fit.dropped_score),
        }
    }

    fn restore(self, column_count: usize, sample_size: usize) -> Result<RunningFit, Error> {
        Ok(RunningFit {
            intercept: self.intercept,
            coefficients: restore_array("coefficients", self.coefficients, column_count)?,
            band_half_width: self.band_half_width,
            arrival_signs: restore_array("arrival_signs", self.arrival_signs, sample_size)?,
            dropped_score: restore_array("dropped_score", self.dropped_score, column_count + 1)?,
        })
    }
}
