//! The record of the model file.

use std::borrow::Cow;

use ospdca_table::encoding::Encoding;
use problems::pca::PcaModel;
use problems::regression::RegressionModel;
use serde::{Deserialize, Serialize};

use super::file_header::FileHeader;
use crate::estimator::Model;
use crate::schema::Schema;

/// The file in format 3.
#[derive(Serialize, Deserialize)]
pub struct ModelFileRecord<'a> {
    #[serde(flatten)]
    pub header: FileHeader,
    pub schema: Schema,
    pub encoding: Cow<'a, Encoding>,
    /// The lowest and the highest residual of a row that is not an outlier.
    pub outlier_bounds: Option<[f64; 2]>,
    pub model: ModelRecord,
}

/// The same in all formats. The libraries version the records inside it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ModelRecord {
    Regress(RegressionModel),
    Quantiles(Vec<RegressionModel>),
    Pca(PcaModel),
}

impl From<Model> for ModelRecord {
    fn from(model: Model) -> Self {
        match model {
            Model::Regress(model) => Self::Regress(model),
            Model::Quantiles(models) => Self::Quantiles(models),
            Model::Pca(model) => Self::Pca(model),
        }
    }
}

impl From<ModelRecord> for Model {
    fn from(record: ModelRecord) -> Self {
        match record {
            ModelRecord::Regress(model) => Self::Regress(model),
            ModelRecord::Quantiles(models) => Self::Quantiles(models),
            ModelRecord::Pca(model) => Self::Pca(model),
        }
    }
}
