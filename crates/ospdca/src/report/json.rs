//! A regression as JSON.

use problems::regression::{RegressionModel, Uncertainty};
use serde_json::{Map, Value, json};

use super::context::Report;
use super::inference::{TermEstimates, describe_covariance_error, get_covariance};
use super::names::FeatureNames;

pub fn build_regression_json(
    report: &Report,
    model: &RegressionModel,
    names: &FeatureNames,
) -> Value {
    // Adding zero turns −0 into 0.
    let coefficients: Map<_, _> = (names.order.iter())
        .map(|&feature| (names.features[feature].clone(), json!(model.coefficients[feature] + 0.0)))
        .collect();
    let references: Map<_, _> = report
        .encoding
        .reference_levels()
        .map(|(_, name, level)| (name.into(), level.into()))
        .collect();
    let mut json = json!({
        "intercept": model.intercept + 0.0,
        "coefficients": coefficients,
        "rows": model.rows,
        "status": report.describe_status(model.status).0,
        "fit_status": model.status,
        "target": names.target,
        "quantile": model.quantile,
        "penalty": model.penalty,
        "lambda": model.lambda,
        "alpha": model.alpha,
        "ridge": model.ridge,
        "loss": model.loss,
        "explained": model.explained(),
        "describes": report.describe_window(model).unwrap_or_else(|| "all rows".to_owned()),
        "objective": model.objective,
        "criticality_residual": model.residual,
        "recent_rows": model.recent_rows,
        "references": references,
        "redundant": names.select_names(&model.redundant),
        "set_aside": model.set_aside,
        "set_aside_rows": report.list_excluded_rows(model),
        "distorted": model.distorted,
        "drifted": model.drifted,
    });
    if model.errors.is_some() {
        add_inference(&mut json, report, model, names);
    }
    json
}

fn add_inference(json: &mut Value, report: &Report, model: &RegressionModel, names: &FeatureNames) {
    let uncertainties = TermEstimates::new(report, model).uncertainties;
    let mut add_statistic = |key: &str, extract: fn(Uncertainty) -> Value| {
        let entries = (names.order.iter()).filter_map(|&feature| {
            Some((names.features[feature].clone(), extract(uncertainties[feature]?)))
        });
        json[format!("{key}s")] = Value::Object(entries.collect());
        json[format!("intercept_{key}")] = uncertainties[names.features.len()].map(extract).into();
    };
    add_statistic("standard_error", |term| json!(term.standard_error));
    add_statistic("interval", |term| json!(term.interval));
    add_statistic("p_value", |term| json!(term.p_value));

    let covariance = get_covariance(model);
    let rare_names = covariance.map(|covariance| names.select_names(&covariance.too_rare));
    json["level"] = json!(report.config.confidence_level);
    json["conditional"] = json!(covariance.map(|covariance| covariance.conditional));
    json["clusters"] = json!(covariance.and_then(|covariance| covariance.clusters));
    json["too_rare"] = json!(rare_names.unwrap_or_default());
    json["no_errors"] = json!(describe_covariance_error(model));
}

/// Updates the report of a stream's first `fitted_count` rows to `row_count` rows, and records that
/// its model was fitted to only the former.
pub fn mark_as_repeated(json: &mut Value, fitted_count: u64, row_count: u64) {
    if let Some(Value::Array(fits)) = json.get_mut("fits") {
        return fits.iter_mut().for_each(|fit| mark_as_repeated(fit, fitted_count, row_count));
    }
    json["rows"] = row_count.saturating_sub(json["set_aside"].as_u64().unwrap_or(0)).into();
    json["describes"] = format!("the first {fitted_count} rows").into();
    json["fitted_rows"] = fitted_count.into();
}
