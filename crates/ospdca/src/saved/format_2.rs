//! The body of a checkpoint in format 2, with that format's field names, and its migration.
//! Embedded library types migrate themselves.

use std::borrow::Cow;

use ospdca_table::Block;
use ospdca_table::encoding::{Encoding, MissingValueCounts};
use serde::Deserialize;
use serde_json::Value;

use super::checkpoint_record::{
    CheckpointRecord, EstimatorRecord, FitRecord, InputPassRecord, SampleRecord, SampledRowRecord,
};
use crate::fit_config::InputColumns;
use crate::schema::Schema;

#[derive(Deserialize)]
pub struct Checkpoint {
    options: Vec<(String, Value)>,
    schema: Schema,
    columns: InputColumns,
    history: Vec<LegacyPass>,
    #[serde(rename = "learner")]
    pipeline: LegacyPipeline,
    #[serde(rename = "unended")]
    unterminated_row: Option<Block>,
    #[serde(default)]
    data_rows: u64,
}

/// Format 1 has the same fields, except for `dense_head`.
#[derive(Deserialize)]
pub struct LegacyPass {
    file: String,
    skipped: u64,
    read: u64,
    finished: bool,
    head: LegacyPrefix,
    dense_head: Option<bool>,
}

#[derive(Deserialize)]
struct LegacyPrefix {
    rows: u32,
    checksum: u32,
}

#[derive(Deserialize)]
struct LegacyPipeline {
    lead: Option<Block>,
    fit: Option<LegacyFit>,
    unusable: u64,
}

#[derive(Deserialize)]
struct LegacyFit {
    encoding: Encoding,
    gaps: MissingValueCounts,
    online: EstimatorRecord<'static>,
    sample: LegacySample,
    #[serde(default)]
    numbering: LegacyRowNumbers,
}

#[derive(Deserialize)]
struct LegacySample {
    rows: Vec<LegacySampledRow>,
    cutoff: u64,
    ticket: u64,
}

#[derive(Deserialize)]
struct LegacySampledRow {
    ticket: u64,
    features: Vec<u32>,
    values: Vec<f64>,
    target: f64,
    count: f64,
}

#[derive(Default, Deserialize)]
struct LegacyRowNumbers {
    runs: Vec<(u64, u64)>,
    end: u64,
}

impl Checkpoint {
    pub fn migrate(self) -> CheckpointRecord<'static> {
        CheckpointRecord {
            options: self.options.into(),
            schema: Cow::Owned(self.schema),
            columns: Cow::Owned(self.columns),
            input_passes: self.history.into_iter().map(LegacyPass::migrate).collect(),
            data_row_count: self.data_rows,
            discarded_row_count: self.pipeline.unusable,
            warmup_rows: self.pipeline.lead.map(Cow::Owned),
            fit: self.pipeline.fit.map(LegacyFit::migrate),
            pending_blocks: Cow::default(),
            unterminated_row: self.unterminated_row.map(Cow::Owned),
        }
    }
}

impl LegacyPass {
    pub fn migrate(self) -> InputPassRecord {
        InputPassRecord {
            file_name: self.file,
            skipped_row_count: self.skipped,
            consumed_row_count: self.read,
            is_finished: self.finished,
            prefix_row_count: self.head.rows,
            prefix_crc32: self.head.checksum,
            has_dense_checksum: self.dense_head.unwrap_or(true),
        }
    }
}

impl LegacyFit {
    fn migrate(self) -> FitRecord<'static> {
        let rows = self.sample.rows.into_iter().map(|row| SampledRowRecord {
            key: row.ticket,
            feature_indices: row.features.into(),
            values: row.values.into(),
            target: row.target,
            frequency_weight: row.count,
        });
        FitRecord {
            encoding: Cow::Owned(self.encoding),
            missing_values: Cow::Owned(self.gaps),
            estimator: self.online,
            sample: SampleRecord {
                key_threshold: self.sample.cutoff,
                last_key: self.sample.ticket,
                rows: rows.collect(),
            },
            row_number_runs: self.numbering.runs,
            row_number_end_index: self.numbering.end,
        }
    }
}
