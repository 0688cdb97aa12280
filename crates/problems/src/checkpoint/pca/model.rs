//! The format 3 record of a model.

use dca_core::Status;
use serde::{Deserialize, Serialize};

use super::validation::{
    CENTER_RANGE, COVARIANCE_RANGE, NONNEGATIVE_RANGE, check_unit_vectors, check_value,
    check_vector,
};
use crate::Error;
use crate::checkpoint::version::Format;
use crate::error::ensure_record;
use crate::pca::PcaModel;
use crate::pca::subspace::Subspace;

/// The fields of a [`SubspaceRecord`] are repeated here, since `serde(flatten)` would buffer them.
#[derive(Serialize, Deserialize)]
pub(super) struct ModelRecord {
    #[serde(skip_deserializing)]
    format: Format,
    center: Vec<f64>,
    scale: Vec<f64>,
    unit_rows: bool,
    components: Vec<f64>,
    explained_variance: Vec<f64>,
    score_covariance: Option<Vec<f64>>,
    total_variance: f64,
    cutoffs: [f64; 2],
    row_count: u64,
    allows_missing: bool,
    /// The outlier model of the rows before normalization.
    outlier_model: Option<SubspaceRecord>,
    removed_weight_fraction: f64,
    status: Status,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SubspaceRecord {
    pub center: Vec<f64>,
    pub scale: Vec<f64>,
    pub unit_rows: bool,
    /// The k unit vectors, concatenated.
    pub components: Vec<f64>,
    pub explained_variance: Vec<f64>,
    /// The k × k covariance of the scores, unless they are uncorrelated.
    pub score_covariance: Option<Vec<f64>>,
    pub total_variance: f64,
    /// For the score distance and the orthogonal distance.
    pub cutoffs: [f64; 2],
    pub row_count: u64,
}

impl ModelRecord {
    pub fn new(
        subspace: SubspaceRecord,
        allows_missing: bool,
        outlier_model: Option<SubspaceRecord>,
        removed_weight_fraction: f64,
        status: Status,
    ) -> Self {
        Self {
            format: Format,
            center: subspace.center,
            scale: subspace.scale,
            unit_rows: subspace.unit_rows,
            components: subspace.components,
            explained_variance: subspace.explained_variance,
            score_covariance: subspace.score_covariance,
            total_variance: subspace.total_variance,
            cutoffs: subspace.cutoffs,
            row_count: subspace.row_count,
            allows_missing,
            outlier_model,
            removed_weight_fraction,
            status,
        }
    }
}

impl From<&PcaModel> for ModelRecord {
    fn from(model: &PcaModel) -> Self {
        Self::new(
            SubspaceRecord::from(&model.subspace),
            model.allows_missing,
            model.unnormalized_outlier_model.as_ref().map(SubspaceRecord::from),
            model.removed_weight_fraction,
            model.status,
        )
    }
}

impl TryFrom<ModelRecord> for PcaModel {
    type Error = Error;

    fn try_from(record: ModelRecord) -> Result<Self, Error> {
        let column_count = record.center.len();
        let subspace = SubspaceRecord {
            center: record.center,
            scale: record.scale,
            unit_rows: record.unit_rows,
            components: record.components,
            explained_variance: record.explained_variance,
            score_covariance: record.score_covariance,
            total_variance: record.total_variance,
            cutoffs: record.cutoffs,
            row_count: record.row_count,
        };
        let restore = |subspace: SubspaceRecord| subspace.restore(column_count);
        Ok(Self {
            subspace: restore(subspace)?,
            allows_missing: record.allows_missing,
            unnormalized_outlier_model: record.outlier_model.map(restore).transpose()?,
            removed_weight_fraction: record.removed_weight_fraction,
            status: record.status,
        })
    }
}

impl From<&Subspace> for SubspaceRecord {
    fn from(subspace: &Subspace) -> Self {
        Self {
            center: subspace.center.clone(),
            scale: subspace.scale.clone(),
            unit_rows: subspace.unit_rows,
            components: subspace.components.clone(),
            explained_variance: subspace.explained_variance.clone(),
            score_covariance: subspace.score_covariance.clone(),
            total_variance: subspace.total_variance,
            cutoffs: subspace.cutoffs,
            row_count: subspace.row_count,
        }
    }
}

impl SubspaceRecord {
    pub fn restore(self, column_count: usize) -> Result<Subspace, Error> {
        let rank = self.explained_variance.len();
        ensure_record!(
            (1..=column_count).contains(&rank),
            "PCA component count {rank} must be from 1 to the column count {column_count}"
        );
        check_vector("center", &self.center, column_count, CENTER_RANGE)?;
        check_vector("scale", &self.scale, column_count, NONNEGATIVE_RANGE)?;
        check_unit_vectors("components", &self.components, rank, column_count)?;
        check_vector("explained_variance", &self.explained_variance, rank, NONNEGATIVE_RANGE)?;
        if let Some(covariance) = &self.score_covariance {
            check_vector("score_covariance", covariance, rank * rank, COVARIANCE_RANGE)?;
        }
        check_value("total_variance", self.total_variance, NONNEGATIVE_RANGE)?;
        check_vector("cutoffs", &self.cutoffs, 2, 0.0..=f64::INFINITY)?;
        Ok(Subspace {
            center: self.center,
            scale: self.scale,
            unit_rows: self.unit_rows,
            components: self.components,
            explained_variance: self.explained_variance,
            score_covariance: self.score_covariance,
            total_variance: self.total_variance,
            cutoffs: self.cutoffs,
            row_count: self.row_count,
        })
    }
}
