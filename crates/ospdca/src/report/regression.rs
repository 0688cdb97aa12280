//! A regression at one quantile as text.

use std::slice;

use ospdca_table::format_count;
use problems::regression::{Penalty, RegressionModel};
use serde_json::json;

use super::context::Report;
use super::format::{format_number, format_percent, format_summary, format_table};
use super::inference::{TermEstimates, describe_covariance, format_headings};
use super::names::FeatureNames;

/// The entering and leaving columns that one line of the path lists, so that it fits a terminal.
const MAX_LISTED_CHANGES: usize = 6;

pub fn format_report(report: &Report, model: &RegressionModel, status: String) -> String {
    let names = report.feature_names();
    let estimates = TermEstimates::new(report, model);
    let selected = names.list_selected([model]);
    let has_uncertainty = estimates.has_uncertainty();
    let join_cells = |estimate: [String; 2], uncertainty: [String; 4]| -> Vec<String> {
        estimate.into_iter().chain(uncertainty.into_iter().filter(|_| has_uncertainty)).collect()
    };
    let mut rows =
        vec![join_cells(["column", "coefficient"].map(String::from), format_headings(report))];
    for term in names.prepend_intercept(&selected) {
        let estimate = [names.term_name(term), format_number(estimates.values[term])];
        rows.push(join_cells(estimate, estimates.format_cells(term)));
    }

    let columns = format_count(names.features.len() as u64, "column");
    let excluded = (model.set_aside > 0).then(|| format!(", and {} excluded", model.set_aside));
    let window = report.describe_window(model).map(|window| format!(", on {window}"));
    let loss = format!(
        "{} ({} explained){}",
        format_number(model.loss),
        format_percent(model.explained()),
        window.unwrap_or_default()
    );
    let summary = format_summary([
        ("target", format!("{}, quantile {}", names.target.unwrap_or_default(), model.quantile)),
        ("rows", format!("{}{}", model.rows, excluded.unwrap_or_default())),
        ("selected", format!("{} of {columns}", selected.len())),
        ("reference", names.format_references(&selected)),
        ("penalty", describe_penalty(model)),
        ("std. errors", describe_covariance(report, slice::from_ref(model))),
        ("mean loss", loss),
        ("status", status),
    ]);
    let mut text = format!("{}\n{summary}", format_table(rows, &[0]));
    if !report.path.is_empty() {
        text += &format!("\n{}", format_path(model, report.path, &names));
    }
    text
}

pub fn format_penalty_name(penalty: Penalty) -> String {
    json!(penalty).as_str().unwrap_or_default().to_owned()
}

fn describe_penalty(model: &RegressionModel) -> String {
    let name = format_penalty_name(model.penalty);
    let lambda = format_number(model.lambda);
    match model.penalty {
        _ if model.ridge > 0.0 => {
            format!("ridge {}, which shrinks instead of selecting", format_number(model.ridge))
        }
        Penalty::None => name,
        Penalty::L1 => format!("{name}, lambda {lambda}"),
        _ => format!("{name}, lambda {lambda}, alpha {}", format_number(model.alpha)),
    }
}

/// One line for each λ, with the columns that enter and leave there. `*` marks the `reported` fit.
fn format_path(
    reported: &RegressionModel,
    path: &[RegressionModel],
    names: &FeatureNames,
) -> String {
    let header = ["", "lambda", "selected", "mean loss", "explained", "change"];
    let mut rows = vec![header.map(String::from).to_vec()];
    let mut previous_coefficients = &vec![0.0; names.features.len()];
    for model in path {
        let format_change = |&feature: &usize| {
            let is_selected = model.coefficients[feature] != 0.0;
            let was_selected = previous_coefficients[feature] != 0.0;
            let sign = if is_selected { '+' } else { '-' };
            (is_selected != was_selected).then(|| format!("{sign}{}", names.features[feature]))
        };
        let mut changes: Vec<String> = names.order.iter().filter_map(format_change).collect();
        if changes.len() > MAX_LISTED_CHANGES {
            let omitted_count = changes.split_off(MAX_LISTED_CHANGES).len();
            changes.push(format!("and {omitted_count} more"));
        }
        rows.push(vec![
            if model.lambda == reported.lambda { "*" } else { "" }.to_owned(),
            format_number(model.lambda),
            names.list_selected([model]).len().to_string(),
            format_number(model.loss),
            format_percent(model.explained()),
            changes.join(", "),
        ]);
        previous_coefficients = &model.coefficients;
    }
    format_table(rows, &[0, 5])
}
