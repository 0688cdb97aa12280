//! The warnings about a fitted regression.

use indexmap::IndexMap;
use ospdca_table::{format_count, format_names};
use problems::regression::RegressionModel;

use super::context::Report;
use super::inference::{describe_covariance_error, get_covariance};
use super::names::FeatureNames;

/// The excluded rows that a warning lists, so that it fits a line or two.
const MAX_LISTED_ROWS: usize = 10;

/// Lists each warning once, with its quantiles unless it applies to all of them.
pub fn list_regression_warnings(report: &Report) -> Vec<String> {
    let models = report.model.regressions();
    let names = report.feature_names();
    let mut quantiles_by_warning: IndexMap<String, Vec<String>> = IndexMap::new();
    for model in models {
        for warning in list_model_warnings(report, model, &names) {
            quantiles_by_warning.entry(warning).or_default().push(model.quantile.to_string());
        }
    }
    let format_warning = |(warning, quantiles): (String, Vec<String>)| {
        if quantiles.len() == models.len() {
            warning
        } else {
            format!("at quantile {}: {warning}", quantiles.join(", "))
        }
    };
    quantiles_by_warning.into_iter().map(format_warning).collect()
}

fn list_model_warnings(
    report: &Report,
    model: &RegressionModel,
    names: &FeatureNames,
) -> Vec<String> {
    let mut warnings = Vec::new();
    if !model.redundant.is_empty() {
        warnings.push(format!(
            "fixed {} at 0 as constant or collinear: {}",
            format_count(model.redundant.len() as u64, "coefficient"),
            format_names(&names.select_names(&model.redundant))
        ));
    }
    if model.set_aside > 0 {
        warnings.push(describe_excluded_rows(report, model));
    }
    if model.distorted {
        warnings.push(
            "bad leverage points (rows with outlying features) distort this fit; --outliers drop \
             excludes them"
                .to_owned(),
        );
    }
    if model.ridge > 0.0 {
        let path_remark = if report.path.is_empty() { "" } else { ", so it is not on the path" };
        warnings.push(format!(
            "the fit uses a ridge penalty, which predicts better here than variable \
             selection{path_remark}; --select sparse always selects"
        ));
    }
    if model.drifted {
        warnings.push(
            "coefficient drift detected in the last rows, but this fit weights all rows equally; \
             if the rows are in time order, --follow tracks the drift"
                .to_owned(),
        );
    }
    if let Some(reason) = describe_covariance_error(model) {
        warnings.push(format!("no standard errors: {reason}"));
    }
    let Some(covariance) = get_covariance(model) else { return warnings };
    if !covariance.too_rare.is_empty() {
        warnings.push(format!(
            "no standard errors for {} with too few rows beyond the quantile: {}; merge rare \
             levels, or use a --quantile nearer to 0.5",
            format_count(covariance.too_rare.len() as u64, "column"),
            format_names(&names.select_names(&covariance.too_rare))
        ));
    }
    if covariance.conditional {
        warnings.push(
            "the standard errors are conditional on the selected columns, and overstate the \
             significance of marginally selected ones; --penalty none disables selection"
                .to_owned(),
        );
    }
    warnings
}

fn describe_excluded_rows(report: &Report, model: &RegressionModel) -> String {
    let row_numbers = report.list_excluded_rows(model);
    let listed: Vec<String> =
        row_numbers.iter().take(MAX_LISTED_ROWS).map(u64::to_string).collect();
    let is_estimate = !report.tracks_drift && model.set_aside > model.set_aside_rows.len() as u64;
    let mut warning = format!(
        "excluded {}{} with outlying features that would distort the fit",
        if is_estimate { "about " } else { "" },
        format_count(model.set_aside, "row")
    );
    if !listed.is_empty() {
        let separator = if (listed.len() as u64) < model.set_aside { ", including" } else { ":" };
        let noun = if listed.len() == 1 { "row" } else { "rows" };
        warning += &format!("{separator} data {noun} {}", listed.join(", "));
        if report.row_number_offset > 0 {
            warning += &format!(", counting the {} of earlier inputs", report.row_number_offset);
        }
    }
    warning + "; --outliers keep fits all rows"
}
