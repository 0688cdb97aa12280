//! The records of format 2, and their migration to format 3.

use dca_core::Status;
use serde::Deserialize;

use super::format_1::SketchV1;
use super::model::{ModelRecord, SubspaceRecord};
use super::stream::{
    ImputerRecord, OutlierModelRecord, RowsRecord, SampleRecord, StateRecord, StreamRecord,
};
use crate::checkpoint::version::Format;
use crate::design::MatrixBuf;
use crate::pca::Pca;

#[derive(Deserialize)]
pub(super) struct ModelV2 {
    center: Vec<f64>,
    scale: Vec<f64>,
    unit_rows: bool,
    missing: bool,
    components: Vec<f64>,
    explained_variance: Vec<f64>,
    score_covariance: Option<Vec<f64>>,
    total_variance: f64,
    cutoffs: [f64; 2],
    #[serde(rename = "judge")]
    outlier_model: Option<Box<ModelV2>>,
    rows: u64,
    discounted: f64,
    status: Status,
}

impl ModelV2 {
    pub fn migrate(mut self) -> ModelRecord {
        let Self { missing, discounted, status, .. } = self;
        let outlier_model = self.outlier_model.take().map(|model| model.into_subspace());
        ModelRecord::new(self.into_subspace(), missing, outlier_model, discounted, status)
    }

    fn into_subspace(self) -> SubspaceRecord {
        SubspaceRecord {
            center: self.center,
            scale: self.scale,
            unit_rows: self.unit_rows,
            components: self.components,
            explained_variance: self.explained_variance,
            score_covariance: self.score_covariance,
            total_variance: self.total_variance,
            cutoffs: self.cutoffs,
            row_count: self.rows,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct StreamV2 {
    settings: Pca,
    columns: usize,
    #[serde(rename = "past")]
    state: Option<StateV2>,
    #[serde(rename = "unfinished")]
    pending_rows: RowsV2,
}

#[derive(Deserialize)]
struct StateV2 {
    rows: u64,
    sketch: SketchV1,
    signs: Vec<f64>,
    sample: SampleV2,
}

/// The sample, and the models that were fitted to it.
#[derive(Deserialize)]
struct SampleV2 {
    rows: RowsV2,
    keys: Vec<f64>,
    factors: Vec<f64>,
    rate: f64,
    row_size: usize,
    imputer: Option<ModelV2>,
    #[serde(rename = "judge")]
    outlier_model: Option<ModelV2>,
    observed: Vec<f64>,
    learned_at: u64,
}

#[derive(Deserialize)]
struct RowsV2 {
    cells: MatrixBuf,
    #[serde(rename = "gaps")]
    missing_offsets: Vec<usize>,
}

impl StreamV2 {
    pub fn migrate(self) -> StreamRecord {
        StreamRecord {
            format: Format,
            settings: self.settings,
            column_count: self.columns,
            state: self.state.map(StateV2::migrate),
            pending_rows: self.pending_rows.migrate(),
        }
    }
}

impl StateV2 {
    fn migrate(self) -> StateRecord {
        let sample = self.sample;
        StateRecord {
            row_count: self.rows,
            values_per_row: sample.row_size,
            sketch: self.sketch.migrate(),
            reference_components: self.signs,
            sample: SampleRecord {
                rows: sample.rows.migrate(),
                keys: sample.keys,
                sqrt_weights: sample.factors,
                sampling_rate: sample.rate,
            },
            imputer: sample.imputer.map(|model| ImputerRecord {
                subspace: model.into_subspace(),
                observed_fractions: sample.observed,
            }),
            // Format 2 had no correction for ties. The next refit adds it.
            outlier_model: sample.outlier_model.map(|model| OutlierModelRecord {
                subspace: model.into_subspace(),
                has_tied_columns: false,
            }),
            row_count_at_refit: sample.learned_at,
        }
    }
}

impl RowsV2 {
    fn migrate(self) -> RowsRecord {
        RowsRecord { matrix: self.cells, missing_offsets: self.missing_offsets }
    }
}
