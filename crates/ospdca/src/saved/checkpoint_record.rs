//! The body of a checkpoint in format 3.
//!
//! The field and variant names are the file format: changing one needs a new version and a
//! migration. Embedded library types are serialized through their own records. Large values are
//! borrowed, so saving does not copy them.

use std::borrow::Cow;

use ospdca_table::Block;
use ospdca_table::encoding::{Encoding, MissingValueCounts};
use problems::pca::OnlinePca;
use problems::regression::OnlineRegression;
use problems::stats::reservoir::Reservoir;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::estimator::OnlineEstimator;
use crate::fit_config::InputColumns;
use crate::history::{ChecksumLayout, InputHistory, InputPass, PrefixChecksum};
use crate::pipeline::{StreamFit, StreamPipeline};
use crate::row_numbers::{RowNumberMap, RowRun};
use crate::sample::{DiagnosticSample, SampledRow};
use crate::schema::Schema;
use crate::stream_state::StreamState;

#[derive(Serialize, Deserialize)]
pub struct CheckpointRecord<'a> {
    /// The settings by option name, starting with the subcommand.
    pub options: Cow<'a, [(String, Value)]>,
    pub schema: Cow<'a, Schema>,
    pub columns: Cow<'a, InputColumns>,
    /// Oldest first.
    pub input_passes: Vec<InputPassRecord>,
    /// The data rows read from all inputs.
    pub data_row_count: u64,
    /// The leading rows that were dropped before an encoding could be learned.
    pub discarded_row_count: u64,
    /// All raw rows so far, until the encoding is final.
    pub warmup_rows: Option<Cow<'a, Block>>,
    pub fit: Option<FitRecord<'a>>,
    /// Raw rows that were read but not fitted.
    pub pending_blocks: Cow<'a, [Block]>,
    /// A last row whose line had no terminator.
    pub unterminated_row: Option<Cow<'a, Block>>,
}

#[derive(Serialize, Deserialize)]
pub struct InputPassRecord {
    pub file_name: String,
    pub skipped_row_count: u64,
    pub consumed_row_count: u64,
    pub is_finished: bool,
    /// The number of leading rows that `prefix_crc32` covers.
    pub prefix_row_count: u32,
    pub prefix_crc32: u32,
    /// Whether the checksum covers complete rows with their zeros, as in format 1.
    pub has_dense_checksum: bool,
}

#[derive(Serialize, Deserialize)]
pub struct FitRecord<'a> {
    pub encoding: Cow<'a, Encoding>,
    pub missing_values: Cow<'a, MissingValueCounts>,
    pub estimator: EstimatorRecord<'a>,
    pub sample: SampleRecord<'a>,
    /// The first fitted index and the first data row number of each run of consecutive rows.
    pub row_number_runs: Vec<(u64, u64)>,
    /// The exclusive upper bound on the fitted indices that the runs cover.
    pub row_number_end_index: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EstimatorRecord<'a> {
    Regress(Box<Cow<'a, OnlineRegression>>),
    Pca(Box<Cow<'a, OnlinePca>>),
}

/// The rows whose key is below `key_threshold`.
#[derive(Serialize, Deserialize)]
pub struct SampleRecord<'a> {
    pub key_threshold: u64,
    /// The key of the last row that was offered.
    pub last_key: u64,
    pub rows: Vec<SampledRowRecord<'a>>,
}

#[derive(Serialize, Deserialize)]
pub struct SampledRowRecord<'a> {
    pub key: u64,
    pub feature_indices: Cow<'a, [u32]>,
    pub values: Cow<'a, [f64]>,
    pub target: f64,
    pub frequency_weight: f64,
}

impl<'a> CheckpointRecord<'a> {
    /// The record of `state`, with `current_pass` appended to its input history.
    pub fn new(state: &'a StreamState, current_pass: &InputPass) -> Self {
        let passes = state.history.with_pass(current_pass).passes;
        Self {
            options: Cow::Borrowed(&state.options),
            schema: Cow::Borrowed(&state.schema),
            columns: Cow::Borrowed(&state.columns),
            input_passes: passes.into_iter().map(Into::into).collect(),
            data_row_count: state.data_row_count,
            discarded_row_count: state.pipeline.discarded_row_count,
            warmup_rows: state.pipeline.warmup_rows.as_ref().map(Cow::Borrowed),
            fit: state.pipeline.fit.as_ref().map(Into::into),
            pending_blocks: Cow::Borrowed(&state.pending_blocks),
            unterminated_row: state.unterminated_row.as_ref().map(Cow::Borrowed),
        }
    }
}

impl From<CheckpointRecord<'_>> for StreamState {
    fn from(record: CheckpointRecord<'_>) -> Self {
        let passes = record.input_passes.into_iter().map(Into::into).collect();
        Self {
            options: record.options.into_owned(),
            schema: record.schema.into_owned(),
            columns: record.columns.into_owned(),
            history: InputHistory { passes },
            pipeline: StreamPipeline {
                warmup_rows: record.warmup_rows.map(Cow::into_owned),
                fit: record.fit.map(Into::into),
                discarded_row_count: record.discarded_row_count,
            },
            pending_blocks: record.pending_blocks.into_owned(),
            unterminated_row: record.unterminated_row.map(Cow::into_owned),
            data_row_count: record.data_row_count,
        }
    }
}

impl From<InputPass> for InputPassRecord {
    fn from(pass: InputPass) -> Self {
        Self {
            file_name: pass.file_name,
            skipped_row_count: pass.skipped_row_count,
            consumed_row_count: pass.consumed_row_count,
            is_finished: pass.is_finished,
            prefix_row_count: pass.prefix.row_count,
            prefix_crc32: pass.prefix.crc32,
            has_dense_checksum: pass.checksum_layout == ChecksumLayout::Dense,
        }
    }
}

impl From<InputPassRecord> for InputPass {
    fn from(record: InputPassRecord) -> Self {
        let checksum_layout =
            if record.has_dense_checksum { ChecksumLayout::Dense } else { ChecksumLayout::Sparse };
        Self {
            file_name: record.file_name,
            skipped_row_count: record.skipped_row_count,
            consumed_row_count: record.consumed_row_count,
            is_finished: record.is_finished,
            prefix: PrefixChecksum {
                row_count: record.prefix_row_count,
                crc32: record.prefix_crc32,
            },
            checksum_layout,
        }
    }
}

impl<'a> From<&'a StreamFit> for FitRecord<'a> {
    fn from(fit: &'a StreamFit) -> Self {
        let runs = fit.row_numbers.runs.iter().map(|run| (run.first_index, run.first_row_number));
        Self {
            encoding: Cow::Borrowed(&fit.encoding),
            missing_values: Cow::Borrowed(&fit.missing_values),
            estimator: (&fit.estimator).into(),
            sample: (&fit.sample).into(),
            row_number_runs: runs.collect(),
            row_number_end_index: fit.row_numbers.end_index,
        }
    }
}

impl From<FitRecord<'_>> for StreamFit {
    fn from(record: FitRecord<'_>) -> Self {
        let to_run = |(first_index, first_row_number)| RowRun { first_index, first_row_number };
        Self {
            encoding: record.encoding.into_owned(),
            missing_values: record.missing_values.into_owned(),
            estimator: record.estimator.into(),
            sample: record.sample.into(),
            row_numbers: RowNumberMap {
                runs: record.row_number_runs.into_iter().map(to_run).collect(),
                end_index: record.row_number_end_index,
            },
        }
    }
}

impl<'a> From<&'a OnlineEstimator> for EstimatorRecord<'a> {
    fn from(estimator: &'a OnlineEstimator) -> Self {
        match estimator {
            OnlineEstimator::Regress(online) => Self::Regress(Box::new(Cow::Borrowed(online))),
            OnlineEstimator::Pca(online) => Self::Pca(Box::new(Cow::Borrowed(online))),
        }
    }
}

impl From<EstimatorRecord<'_>> for OnlineEstimator {
    fn from(record: EstimatorRecord<'_>) -> Self {
        match record {
            EstimatorRecord::Regress(online) => Self::Regress(Box::new(online.into_owned())),
            EstimatorRecord::Pca(online) => Self::Pca(Box::new(online.into_owned())),
        }
    }
}

impl<'a> From<&'a DiagnosticSample> for SampleRecord<'a> {
    fn from(sample: &'a DiagnosticSample) -> Self {
        let reservoir = sample.reservoir();
        let rows = reservoir.keys().iter().zip(sample.rows()).map(|(&key, row)| SampledRowRecord {
            key,
            feature_indices: Cow::Borrowed(&row.feature_indices),
            values: Cow::Borrowed(&row.values),
            target: row.target,
            frequency_weight: row.frequency_weight,
        });
        Self {
            key_threshold: reservoir.threshold(),
            last_key: sample.last_key(),
            rows: rows.collect(),
        }
    }
}

impl From<SampleRecord<'_>> for DiagnosticSample {
    fn from(record: SampleRecord<'_>) -> Self {
        let keys = record.rows.iter().map(|row| row.key).collect();
        let rows = record.rows.into_iter().map(|row| SampledRow {
            feature_indices: row.feature_indices.into_owned(),
            values: row.values.into_owned(),
            target: row.target,
            frequency_weight: row.frequency_weight,
        });
        let reservoir = Reservoir::from_parts(keys, record.key_threshold, rows.collect());
        Self::from_parts(reservoir, record.last_key)
    }
}
