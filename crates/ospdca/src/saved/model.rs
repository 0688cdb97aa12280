//! The model file, in JSON.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Result, ensure};
use ospdca_table::encoding::Encoding;
use problems::regression::RegressionModel;

use super::file_header::{self, FileHeader, FileKind};
use super::model_formats_1_2::{ModelFileV1, ModelFileV2};
use super::model_record::ModelFileRecord;
use crate::estimator::Model;
use crate::files;
use crate::report::Report;
use crate::residuals::{OutlierBounds, remove_excluded_rows};
use crate::schema::Schema;

/// Everything that `predict` needs.
pub struct SavedModel {
    pub schema: Schema,
    pub encoding: Encoding,
    /// `None` for PCA, and for a model of format 1.
    pub outlier_bounds: Option<OutlierBounds>,
    pub model: Model,
}

pub fn save_model(path: &Path, report: &Report) -> Result<()> {
    let compute_bounds = |(_, model): (usize, &RegressionModel)| {
        OutlierBounds::from_sample(model, &remove_excluded_rows(model, report.sample)?)
    };
    let outlier_bounds = report.model.find_central_regression().map(compute_bounds).transpose()?;
    let mut model = report.model.clone();
    // Both fields can be large, and prediction needs neither.
    for regression in model.regressions_mut() {
        regression.set_aside_rows = report.list_excluded_rows(regression);
        regression.errors = None;
    }
    let record = ModelFileRecord {
        header: FileHeader::new(FileKind::Model),
        schema: report.config.schema.clone(),
        encoding: Cow::Borrowed(report.encoding),
        outlier_bounds: outlier_bounds.map(|bounds| [bounds.low, bounds.high]),
        model: model.into(),
    };
    let text = serde_json::to_string_pretty(&record)?;
    files::replace_file(path, |file| Ok(writeln!(file, "{text}")?))
}

impl SavedModel {
    pub fn load(path: &Path) -> Result<Self> {
        file_header::load_file(path, FileKind::Model, |format_version, bytes| {
            let record = match format_version {
                1 => serde_json::from_slice::<ModelFileV1>(bytes)?.migrate(),
                2 => serde_json::from_slice::<ModelFileV2>(bytes)?.migrate(),
                _ => serde_json::from_slice(bytes)?,
            };
            let model = Model::from(record.model);
            let feature_count = record.encoding.feature_count();
            ensure!(
                feature_count == model.column_count() && feature_count > 0,
                "the encoding has {feature_count} features, but the model has {}",
                model.column_count()
            );
            Ok(Self {
                schema: record.schema,
                encoding: record.encoding.into_owned(),
                outlier_bounds: record
                    .outlier_bounds
                    .map(|[low, high]| OutlierBounds { low, high }),
                model,
            })
        })
    }
}
