//! The public streaming estimator, which cuts chunks into batches for one of the two methods.

use std::convert::Infallible;

use super::one_pass::OnePassStream;
use super::tracking::{Tracker, first_batch_size};
use crate::Error;
use crate::batcher::process_chunk;
use crate::error::{require_length, require_setting};
use crate::regression::data::OwnedData;
use crate::regression::loss::validate_quantile;
use crate::regression::{Data, NoErrors, Regression, RegressionModel};

/// A regression that takes rows in chunks, in bounded memory. [`Regression::stream`] creates one that
/// fits all rows in one pass, and [`Regression::online`] one that tracks drifting coefficients.
///
/// The result does not depend on the chunking. Serialized in a self-describing format with exact
/// floats it is a checkpoint, which resumes bit for bit on the same build and processor. A checkpoint
/// contains raw rows.
#[derive(Clone, Debug, PartialEq)]
pub struct OnlineRegression {
    pub(crate) settings: Regression,
    pub(crate) column_count: usize,
    /// The number of rows pushed, including the pending ones.
    pub(crate) row_count: u64,
    /// The rows of the incomplete batch.
    pub(crate) pending_rows: OwnedData,
    pub(crate) method: StreamMethod,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum StreamMethod {
    OnePass(Box<OnePassStream>),
    /// Tracking, before the first batch with a positive weight is complete.
    TrackingWarmUp,
    Tracking(Box<Tracker>),
}

impl Regression {
    /// Starts a fit that tracks drifting coefficients, on rows with `column_count` columns. It runs the
    /// stochastic loop of `dca-core` on fresh batches, and averages over a window of recent rows whose
    /// length adapts to the drift.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn online(&self, column_count: usize) -> Result<OnlineRegression, Error> {
        OnlineRegression::new(self, column_count, StreamMethod::TrackingWarmUp)
    }

    /// Starts a one-pass [`fit`](Self::fit) to all rows of a stream, which may arrive in any order.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn stream(&self, column_count: usize) -> Result<OnlineRegression, Error> {
        self.stream_quantiles(column_count, &[self.quantile])
    }

    /// As [`stream`](Self::stream), for each of several `quantiles`. They share one sample of the rows.
    ///
    /// # Errors
    /// If a setting is out of range, or `quantiles` is empty.
    pub fn stream_quantiles(
        &self,
        column_count: usize,
        quantiles: &[f64],
    ) -> Result<OnlineRegression, Error> {
        validate_quantiles(quantiles)?;
        let stream = OnePassStream::new(column_count, quantiles);
        OnlineRegression::new(self, column_count, StreamMethod::OnePass(Box::new(stream)))
    }
}

pub(crate) fn validate_quantiles(quantiles: &[f64]) -> Result<(), Error> {
    require_setting(!quantiles.is_empty(), "the number of quantiles", 0.0, "at least 1")?;
    quantiles.iter().copied().try_for_each(validate_quantile)
}

impl OnlineRegression {
    fn new(
        settings: &Regression,
        column_count: usize,
        method: StreamMethod,
    ) -> Result<Self, Error> {
        settings.check(column_count)?;
        Ok(Self {
            settings: settings.clone(),
            column_count,
            row_count: 0,
            pending_rows: OwnedData::new(column_count),
            method,
        })
    }

    /// The settings of the fit.
    pub fn settings(&self) -> &Regression {
        &self.settings
    }

    /// The quantiles that are fitted.
    pub fn quantiles(&self) -> &[f64] {
        match &self.method {
            StreamMethod::OnePass(stream) => &stream.quantiles,
            _ => std::slice::from_ref(&self.settings.quantile),
        }
    }

    /// Whether it tracks drifting coefficients, that is, was created by [`Regression::online`].
    pub fn follows(&self) -> bool {
        !matches!(self.method, StreamMethod::OnePass(_))
    }

    /// Whether it tracks drifting coefficients and is past its first batch. From then on
    /// [`model`](Self::model) costs one step, where before it costs an in-memory fit.
    pub fn is_tracking(&self) -> bool {
        matches!(self.method, StreamMethod::Tracking(_))
    }

    /// Sets whether later models include [standard errors](Regression::errors). The fit is unaffected.
    pub fn set_errors(&mut self, is_enabled: bool) {
        self.settings.errors = is_enabled;
    }

    /// The number of columns in a row.
    pub fn columns(&self) -> usize {
        self.column_count
    }

    /// The number of rows pushed so far.
    pub fn rows(&self) -> u64 {
        self.row_count
    }

    /// Increases the number of columns to `column_count`. The new columns come last, and are zero in
    /// all earlier rows.
    ///
    /// # Errors
    /// If `column_count` is below the current number, or too large for an unpenalized fit.
    pub fn widen(&mut self, column_count: usize) -> Result<(), Error> {
        require_setting(
            column_count >= self.column_count,
            "the number of columns",
            column_count as f64,
            "at least the current number",
        )?;
        self.settings.check(column_count)?;
        if column_count > self.column_count {
            match &mut self.method {
                StreamMethod::OnePass(stream) => stream.pad_columns(column_count),
                StreamMethod::TrackingWarmUp => {}
                StreamMethod::Tracking(tracker) => {
                    tracker.pad_columns(self.settings.penalty, column_count)?;
                }
            }
            self.pending_rows.x.pad_columns(column_count);
            self.column_count = column_count;
        }
        Ok(())
    }

    /// Adds a chunk of rows.
    ///
    /// # Errors
    /// If the number of columns differs or a feature is not within ±10¹⁰⁰. The whole chunk is then
    /// rejected. Any other problem with the rows is reported by [`model`](Self::model).
    pub fn push(&mut self, data: Data<'_>) -> Result<(), Error> {
        require_length("columns", self.column_count, data.x.columns())?;
        data.x.require_in_range()?;
        let Self { settings, pending_rows, method, .. } = self;
        let first_rows = if pending_rows.y.is_empty() { data.x } else { pending_rows.x.matrix() };
        let warm_up_size = first_batch_size(self.column_count, first_rows.is_sparse());
        let batch_size = |method: &StreamMethod| match method {
            StreamMethod::OnePass(stream) => stream.batch_size(),
            StreamMethod::TrackingWarmUp => warm_up_size,
            StreamMethod::Tracking(tracker) => tracker.batch_size(),
        };
        let Ok(()) = process_chunk(pending_rows, data, method, batch_size, |method, batch| {
            method.add_batch(settings, batch);
            Ok::<_, Infallible>(())
        });
        self.row_count = self.row_count.saturating_add(data.len() as u64);
        Ok(())
    }

    /// The model of the rows so far, at the first quantile. The call does not change the stream.
    ///
    /// While all rows are still in memory, the model equals that of [`Regression::fit`]. After that
    /// its status is `EndOfStream`, unless a solve failed.
    ///
    /// # Errors
    /// As for `fit`.
    pub fn model(&self) -> Result<RegressionModel, Error> {
        self.models()?.into_iter().next().ok_or(Error::NoRows)
    }

    /// The [`model`](Self::model) at each quantile.
    ///
    /// # Errors
    /// As for `fit`.
    pub fn models(&self) -> Result<Vec<RegressionModel>, Error> {
        let settings = &self.settings;
        let pending_rows = self.pending_rows.as_data();
        let mut models = match &self.method {
            StreamMethod::OnePass(stream) => stream.fit_models(settings, pending_rows)?,
            StreamMethod::TrackingWarmUp => {
                vec![Regression { errors: false, ..settings.clone() }.fit(pending_rows)?]
            }
            StreamMethod::Tracking(tracker) => vec![tracker.fit_model(settings, pending_rows)?],
        };
        for model in &mut models {
            model.rows = self.row_count.saturating_sub(model.set_aside);
            if self.follows() {
                model.recent_rows = model.recent_rows.min(model.rows);
                model.errors = settings.errors.then_some(Err(NoErrors::Following));
            } else {
                model.recent_rows = model.rows;
            }
        }
        Ok(models)
    }
}

impl StreamMethod {
    fn add_batch(&mut self, settings: &Regression, batch: Data<'_>) {
        match self {
            Self::OnePass(stream) => stream.add_batch(settings, batch),
            Self::Tracking(tracker) => tracker.add_batch(settings, batch),
            Self::TrackingWarmUp => {
                if let Some(tracker) = Tracker::from_first_batch(settings, batch) {
                    *self = Self::Tracking(Box::new(tracker));
                }
            }
        }
    }
}
