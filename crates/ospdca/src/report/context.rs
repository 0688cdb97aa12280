//! The inputs of a report.

use ospdca_table::encoding::Encoding;
use problems::Status;
use problems::regression::RegressionModel;

use super::names::FeatureNames;
use crate::estimator::Model;
use crate::fit_config::FitConfig;
use crate::pipeline::StreamFit;
use crate::row_numbers::RowNumberMap;
use crate::sample::DiagnosticSample;

/// The excluded rows that are listed, which bounds the size of the JSON and of the model file.
const MAX_LISTED_ROWS: usize = 1000;

#[derive(Clone, Copy)]
pub struct Report<'a> {
    pub config: &'a FitConfig,
    pub encoding: &'a Encoding,
    pub model: &'a Model,
    pub sample: &'a DiagnosticSample,
    pub row_numbers: &'a RowNumberMap,
    /// The number of data rows in the earlier inputs of a resumed stream.
    pub row_number_offset: u64,
    pub tracks_drift: bool,
    /// The fits along the λ path; empty without `--path`.
    pub path: &'a [RegressionModel],
    pub input_state: InputState,
}

/// Whether the input has been read to its end.
#[derive(Clone, Copy, Debug)]
pub enum InputState {
    Finished,
    Interrupted,
    Running,
}

impl<'a> Report<'a> {
    pub fn new(
        config: &'a FitConfig,
        encoding: &'a Encoding,
        model: &'a Model,
        sample: &'a DiagnosticSample,
        row_numbers: &'a RowNumberMap,
    ) -> Self {
        Self {
            config,
            encoding,
            model,
            sample,
            row_numbers,
            row_number_offset: 0,
            tracks_drift: false,
            path: &[],
            input_state: InputState::Finished,
        }
    }

    pub fn from_stream(config: &'a FitConfig, fit: &'a StreamFit, model: &'a Model) -> Self {
        let report = Self::new(config, &fit.encoding, model, &fit.sample, &fit.row_numbers);
        Self { tracks_drift: fit.estimator.tracks_drift(), ..report }
    }

    /// The data row numbers, from 1, of the first rows that `model` excluded.
    pub fn list_excluded_rows(&self, model: &RegressionModel) -> Vec<u64> {
        let numbers = model.set_aside_rows.iter().filter_map(|&index| self.row_numbers.get(index));
        numbers.take(MAX_LISTED_ROWS).collect()
    }

    /// The rows on which the loss of `model` is measured, or `None` for all rows.
    pub(super) fn describe_window(&self, model: &RegressionModel) -> Option<String> {
        self.tracks_drift.then(|| format!("the latest {} rows", model.recent_rows))
    }

    pub(super) fn feature_names(&self) -> FeatureNames<'a> {
        FeatureNames::new(&self.config.schema, self.encoding)
    }

    /// The reported name of a fit's `status`, and its explanation.
    pub(super) fn describe_status(&self, status: Status) -> (String, &'static str) {
        match (self.input_state, status) {
            (InputState::Running, _) => ("running".to_owned(), "the model of the rows so far"),
            (InputState::Interrupted, _) => {
                ("interrupted".to_owned(), "the model of the rows so far")
            }
            (_, Status::Converged) => (status.to_string(), "a critical point, checked on all rows"),
            (_, Status::EndOfStream) => (status.to_string(), "an estimate from one pass"),
            _ => (status.to_string(), "stopped before it reached a critical point"),
        }
    }
}
