//! The format 3 record of a stream.

use serde::{Deserialize, Serialize};

use super::model::SubspaceRecord;
use super::validation::{
    CENTER_RANGE, FRACTION_RANGE, NONNEGATIVE_RANGE, SCALE_RANGE, check_length, check_unit_vectors,
    check_value, check_vector,
};
use crate::Error;
use crate::checkpoint::version::Format;
use crate::design::MatrixBuf;
use crate::error::ensure_record;
use crate::pca::online::sample::{SampledRows, StreamSample};
use crate::pca::online::sketch::Sketch;
use crate::pca::online::state::StreamState;
use crate::pca::outliers::OutlierModel;
use crate::pca::preprocessor::Preprocessor;
use crate::pca::subspace::Subspace;
use crate::pca::subspace::scalar::NEGLIGIBLE_MAGNITUDE;
use crate::pca::subspace::statistics::RunningStats;
use crate::pca::{OnlinePca, Pca};

/// The exclusive bound on a saved row count, which leaves room to count further rows in a `u64`.
const MAX_ROW_COUNT: u64 = 1 << 62;

#[derive(Serialize, Deserialize)]
pub(super) struct StreamRecord {
    #[serde(skip_deserializing)]
    pub format: Format,
    pub settings: Pca,
    pub column_count: usize,
    /// `None` before the first complete batch.
    pub state: Option<StateRecord>,
    pub pending_rows: RowsRecord,
}

/// The statistics of the complete batches.
#[derive(Serialize, Deserialize)]
pub(super) struct StateRecord {
    pub row_count: u64,
    /// The mean number of stored values in a row of the last batch.
    pub values_per_row: usize,
    pub sketch: SketchRecord,
    /// The components whose signs later components keep.
    pub reference_components: Vec<f64>,
    pub sample: SampleRecord,
    pub imputer: Option<ImputerRecord>,
    pub outlier_model: Option<OutlierModelRecord>,
    /// `row_count` when the imputer and the outlier model were fitted.
    pub row_count_at_refit: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SketchRecord {
    pub total_weight: f64,
    /// The weight that robust downweighting removed.
    pub removed_weight: f64,
    pub center: Vec<f64>,
    pub scale: Vec<f64>,
    pub sums_of_squares: Vec<f64>,
    /// The sums of squares after any row normalization, in data units.
    pub normalized_sums_of_squares: Vec<f64>,
    /// The leading eigenvectors of the covariance, concatenated.
    pub eigenvectors: Vec<f64>,
    pub variance_ratios: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SampleRecord {
    pub rows: RowsRecord,
    /// Each row's uniform random number divided by its weight.
    pub keys: Vec<f64>,
    /// The square root of the robustness weight with which each row entered the sketch.
    pub sqrt_weights: Vec<f64>,
    pub sampling_rate: f64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ImputerRecord {
    pub subspace: SubspaceRecord,
    /// The observed fraction of each column in the fitted rows.
    pub observed_fractions: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct OutlierModelRecord {
    pub subspace: SubspaceRecord,
    /// Whether any column of the fitted rows has frequent ties.
    pub has_tied_columns: bool,
}

/// JSON has no NaN, so missing values are saved as zeros, with their offsets among the stored values.
#[derive(Serialize, Deserialize)]
pub(super) struct RowsRecord {
    pub matrix: MatrixBuf,
    pub missing_offsets: Vec<usize>,
}

impl From<&OnlinePca> for StreamRecord {
    fn from(stream: &OnlinePca) -> Self {
        Self {
            format: Format,
            settings: stream.settings.clone(),
            column_count: stream.columns(),
            state: StateRecord::from_state(&stream.state),
            pending_rows: RowsRecord::from(&stream.pending_rows),
        }
    }
}

impl TryFrom<StreamRecord> for OnlinePca {
    type Error = Error;

    fn try_from(record: StreamRecord) -> Result<Self, Error> {
        let StreamRecord { settings, column_count, state, pending_rows, .. } = record;
        let mut stream = settings.online(column_count)?;
        stream.pending_rows =
            pending_rows.restore("pending_rows", column_count, settings.missing)?;
        if let Some(state) = state {
            stream.state = state.restore(&settings, column_count)?;
        }
        Ok(stream)
    }
}

impl StateRecord {
    fn from_state(state: &StreamState) -> Option<Self> {
        let Preprocessor { imputer, outlier_model } = &state.preprocessor;
        let imputer = imputer.as_ref().zip(state.observed_fractions.clone());
        Some(Self {
            row_count: state.row_count,
            values_per_row: state.values_per_row,
            reference_components: state.reference_components.clone()?,
            sketch: SketchRecord::from(&state.sketch),
            sample: SampleRecord {
                rows: RowsRecord::from(&state.sample.rows().x),
                keys: state.sample.keys().to_vec(),
                sqrt_weights: state.sample.rows().sqrt_weights.clone(),
                sampling_rate: state.sample.threshold(),
            },
            imputer: imputer.map(|(subspace, observed_fractions)| ImputerRecord {
                subspace: subspace.into(),
                observed_fractions,
            }),
            outlier_model: outlier_model.as_ref().map(|model| OutlierModelRecord {
                subspace: (&model.subspace).into(),
                has_tied_columns: model.has_tied_columns,
            }),
            row_count_at_refit: state.row_count_at_refit,
        })
    }

    fn restore(self, settings: &Pca, column_count: usize) -> Result<StreamState, Error> {
        let Self { row_count, row_count_at_refit, reference_components, .. } = self;
        let component_count = settings.components;
        ensure_record!(
            (component_count as u64..MAX_ROW_COUNT).contains(&row_count),
            "PCA row_count {row_count} must be at least {component_count} and below {MAX_ROW_COUNT}"
        );
        ensure_record!(
            row_count_at_refit <= row_count,
            "PCA row_count_at_refit {row_count_at_refit} must not exceed row_count {row_count}"
        );
        let field = "reference_components";
        check_unit_vectors(field, &reference_components, component_count, column_count)?;
        let sample = self.sample.restore(column_count, self.imputer.is_some())?;
        let (imputer, observed_fractions) =
            self.imputer.map(|imputer| imputer.restore(column_count)).transpose()?.unzip();
        let outlier_model =
            self.outlier_model.map(|model| model.restore(column_count)).transpose()?;
        Ok(StreamState {
            row_count,
            values_per_row: self.values_per_row,
            sketch: self.sketch.restore(settings, column_count)?,
            reference_components: Some(reference_components),
            sample,
            preprocessor: Preprocessor { imputer, outlier_model },
            observed_fractions,
            row_count_at_refit,
        })
    }
}

impl From<&Sketch> for SketchRecord {
    fn from(Sketch { stats, eigenvectors, variance_ratios }: &Sketch) -> Self {
        Self {
            total_weight: stats.total_weight,
            removed_weight: stats.removed_weight,
            center: stats.center.clone(),
            scale: stats.scale.clone(),
            sums_of_squares: stats.sums_of_squares.clone(),
            normalized_sums_of_squares: stats.normalized_sums_of_squares.clone(),
            eigenvectors: eigenvectors.clone(),
            variance_ratios: variance_ratios.clone(),
        }
    }
}

impl SketchRecord {
    /// The sketch keeps its saved rank, even if this release would choose another.
    pub fn restore(self, settings: &Pca, column_count: usize) -> Result<Sketch, Error> {
        check_value("total_weight", self.total_weight, NONNEGATIVE_RANGE)?;
        check_value("removed_weight", self.removed_weight, NONNEGATIVE_RANGE)?;
        for (field, values, range) in [
            ("center", &self.center, CENTER_RANGE),
            ("scale", &self.scale, SCALE_RANGE),
            ("sums_of_squares", &self.sums_of_squares, NONNEGATIVE_RANGE),
            ("normalized_sums_of_squares", &self.normalized_sums_of_squares, NONNEGATIVE_RANGE),
        ] {
            check_vector(field, values, column_count, range)?;
        }
        let rank = self.variance_ratios.len();
        let min_rank = Sketch::min_rank(settings, column_count);
        ensure_record!(
            (min_rank..=column_count).contains(&rank),
            "PCA sketch rank {rank} must be from {min_rank} to {column_count}"
        );
        check_vector("variance_ratios", &self.variance_ratios, rank, FRACTION_RANGE)?;
        check_unit_vectors("eigenvectors", &self.eigenvectors, rank, column_count)?;
        let stats = RunningStats {
            total_weight: self.total_weight,
            removed_weight: self.removed_weight,
            center: self.center,
            scale: self.scale,
            sums_of_squares: self.sums_of_squares,
            normalized_sums_of_squares: self.normalized_sums_of_squares,
        };
        check_value("total sum of squares", stats.total_sum_of_squares(), 0.0..=f64::MAX)?;
        Ok(Sketch { stats, eigenvectors: self.eigenvectors, variance_ratios: self.variance_ratios })
    }
}

impl SampleRecord {
    fn restore(self, column_count: usize, allows_missing: bool) -> Result<StreamSample, Error> {
        let Self { rows, keys, sqrt_weights, sampling_rate } = self;
        let x = rows.restore("sample", column_count, allows_missing)?;
        check_vector("sample keys", &keys, x.row_count(), FRACTION_RANGE)?;
        check_vector("sample sqrt_weights", &sqrt_weights, x.row_count(), FRACTION_RANGE)?;
        check_value("sampling_rate", sampling_rate, NEGLIGIBLE_MAGNITUDE..=1.0)?;
        Ok(StreamSample::from_parts(keys, sampling_rate, SampledRows { x, sqrt_weights }))
    }
}

impl ImputerRecord {
    fn restore(self, column_count: usize) -> Result<(Subspace, Vec<f64>), Error> {
        check_vector("observed_fractions", &self.observed_fractions, column_count, FRACTION_RANGE)?;
        Ok((self.subspace.restore(column_count)?, self.observed_fractions))
    }
}

impl OutlierModelRecord {
    fn restore(self, column_count: usize) -> Result<OutlierModel, Error> {
        check_vector("outlier model scale", &self.subspace.scale, column_count, SCALE_RANGE)?;
        let subspace = self.subspace.restore(column_count)?;
        Ok(OutlierModel { subspace, has_tied_columns: self.has_tied_columns })
    }
}

impl From<&MatrixBuf> for RowsRecord {
    fn from(rows: &MatrixBuf) -> Self {
        let mut matrix = rows.clone();
        let values = matrix.values_mut();
        let missing_offsets = Vec::from_iter((0..values.len()).filter(|&i| values[i].is_nan()));
        missing_offsets.iter().for_each(|&offset| values[offset] = 0.0);
        Self { matrix, missing_offsets }
    }
}

impl RowsRecord {
    pub fn without_missing(matrix: MatrixBuf) -> Self {
        Self { matrix, missing_offsets: Vec::new() }
    }

    fn restore(
        self,
        field: &str,
        column_count: usize,
        allows_missing: bool,
    ) -> Result<MatrixBuf, Error> {
        let Self { mut matrix, missing_offsets } = self;
        check_length(&format!("{field} row"), matrix.column_count(), column_count)?;
        matrix
            .as_validated_matrix()
            .map_err(|error| Error::InvalidRecord(format!("PCA {field}: {error}")))?;
        ensure_record!(
            allows_missing || missing_offsets.is_empty(),
            "PCA {field} has {} missing values, but the stream cannot impute them",
            missing_offsets.len()
        );
        let values = matrix.values_mut();
        for offset in missing_offsets {
            ensure_record!(
                offset < values.len(),
                "missing value offset {offset} in PCA {field} must be below {}",
                values.len()
            );
            values[offset] = f64::NAN;
        }
        Ok(matrix)
    }
}
