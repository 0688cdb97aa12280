//! The model record of format 1, which had no ridge fit, outlier screening or covariance.

use dca_core::Status;
use serde::Deserialize;

use crate::regression::{Penalty, RegressionModel};

#[derive(Deserialize)]
pub(super) struct ModelRecordV1 {
    intercept: f64,
    coefficients: Vec<f64>,
    quantile: f64,
    penalty: Penalty,
    lambda: f64,
    alpha: f64,
    loss: f64,
    null_loss: f64,
    objective: f64,
    residual: f64,
    status: Status,
    rows: u64,
    recent_rows: u64,
    redundant: Vec<usize>,
    trace: Vec<f64>,
}

impl From<ModelRecordV1> for RegressionModel {
    fn from(record: ModelRecordV1) -> Self {
        Self {
            intercept: record.intercept,
            coefficients: record.coefficients,
            quantile: record.quantile,
            penalty: record.penalty,
            lambda: record.lambda,
            alpha: record.alpha,
            ridge: 0.0,
            loss: record.loss,
            null_loss: record.null_loss,
            objective: record.objective,
            residual: record.residual,
            status: record.status,
            rows: record.rows,
            recent_rows: record.recent_rows,
            set_aside: 0,
            set_aside_rows: Vec::new(),
            distorted: false,
            drifted: false,
            errors: None,
            redundant: record.redundant,
            trace: record.trace,
        }
    }
}
