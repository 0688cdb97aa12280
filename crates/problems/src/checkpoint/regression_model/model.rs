//! The record of [`RegressionModel`]. Its keys are the documented field names, and are the same in
//! formats 2 and 3.

use std::borrow::Cow;

use dca_core::Status;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::format_1::ModelRecordV1;
use crate::Error;
use crate::checkpoint::version::{Format, FormatVersion, Versioned, deserialize_versioned};
use crate::error::ensure_record;
use crate::regression::loss::validate_quantile;
use crate::regression::{Covariance, NoErrors, Penalty, RegressionModel};

/// The fields with a default are optional in format 2.
#[derive(Serialize, Deserialize)]
struct ModelRecord<'a> {
    #[serde(skip_deserializing)]
    format: Format,
    intercept: f64,
    coefficients: Cow<'a, [f64]>,
    quantile: f64,
    penalty: Penalty,
    lambda: f64,
    alpha: f64,
    #[serde(default)]
    ridge: f64,
    loss: f64,
    null_loss: f64,
    objective: f64,
    residual: f64,
    status: Status,
    rows: u64,
    recent_rows: u64,
    #[serde(default)]
    set_aside: u64,
    #[serde(default)]
    set_aside_rows: Cow<'a, [u64]>,
    #[serde(default)]
    distorted: bool,
    #[serde(default)]
    drifted: bool,
    #[serde(default)]
    errors: Option<Cow<'a, Result<Covariance, NoErrors>>>,
    redundant: Cow<'a, [usize]>,
    trace: Cow<'a, [f64]>,
}

impl<'a> From<&'a RegressionModel> for ModelRecord<'a> {
    fn from(model: &'a RegressionModel) -> Self {
        Self {
            format: Format,
            intercept: model.intercept,
            coefficients: Cow::Borrowed(&model.coefficients),
            quantile: model.quantile,
            penalty: model.penalty,
            lambda: model.lambda,
            alpha: model.alpha,
            ridge: model.ridge,
            loss: model.loss,
            null_loss: model.null_loss,
            objective: model.objective,
            residual: model.residual,
            status: model.status,
            rows: model.rows,
            recent_rows: model.recent_rows,
            set_aside: model.set_aside,
            set_aside_rows: Cow::Borrowed(&model.set_aside_rows),
            distorted: model.distorted,
            drifted: model.drifted,
            errors: model.errors.as_ref().map(Cow::Borrowed),
            redundant: Cow::Borrowed(&model.redundant),
            trace: Cow::Borrowed(&model.trace),
        }
    }
}

impl From<ModelRecord<'_>> for RegressionModel {
    fn from(record: ModelRecord<'_>) -> Self {
        Self {
            intercept: record.intercept,
            coefficients: record.coefficients.into_owned(),
            quantile: record.quantile,
            penalty: record.penalty,
            lambda: record.lambda,
            alpha: record.alpha,
            ridge: record.ridge,
            loss: record.loss,
            null_loss: record.null_loss,
            objective: record.objective,
            residual: record.residual,
            status: record.status,
            rows: record.rows,
            recent_rows: record.recent_rows,
            set_aside: record.set_aside,
            set_aside_rows: record.set_aside_rows.into_owned(),
            distorted: record.distorted,
            drifted: record.drifted,
            errors: record.errors.map(Cow::into_owned),
            redundant: record.redundant.into_owned(),
            trace: record.trace.into_owned(),
        }
    }
}

fn validate_model(model: &RegressionModel) -> Result<(), Error> {
    validate_quantile(model.quantile).map_err(|error| Error::InvalidRecord(error.to_string()))?;
    let column_count = model.coefficients.len();
    for &j in &model.redundant {
        ensure_record!(
            j < column_count,
            "redundant column index {j} must be less than the column count {column_count}"
        );
    }
    match &model.errors {
        Some(Ok(covariance)) => covariance.validate(column_count),
        _ => Ok(()),
    }
}

impl Serialize for RegressionModel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ModelRecord::from(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for RegressionModel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_versioned(deserializer)
    }
}

impl Versioned for RegressionModel {
    fn deserialize_fields<'de, D: Deserializer<'de>>(
        version: FormatVersion,
        fields: D,
    ) -> Result<Self, D::Error> {
        let model = match version {
            FormatVersion::V1 => ModelRecordV1::deserialize(fields)?.into(),
            FormatVersion::V2 | FormatVersion::V3 => ModelRecord::deserialize(fields)?.into(),
        };
        validate_model(&model).map_err(D::Error::custom)?;
        Ok(model)
    }
}
