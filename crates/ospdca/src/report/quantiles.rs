//! A regression at several quantiles: a table with a column for each, and a plot of each coefficient
//! against the quantile.

use std::iter;

use ospdca_plot::{Axis, Color, Figure, Panel, Series};
use problems::Error;
use problems::regression::RegressionModel;

use super::context::Report;
use super::format::{
    find_top_indices, format_number, format_percent, format_summary, format_table,
};
use super::inference::{
    TermEstimates, describe_covariance, format_confidence_level, format_headings,
};
use super::names::format_quantile_name;
use super::regression::format_penalty_name;
use super::regression_plot::compute_effect_scales;
use crate::residuals::remove_excluded_rows;

/// With the intercept, these fill four rows of three panels.
const MAX_PLOTTED_FEATURES: usize = 11;

pub fn format_report(report: &Report, models: &[RegressionModel], status: String) -> String {
    let names = report.feature_names();
    let estimates: Vec<_> = models.iter().map(|model| TermEstimates::new(report, model)).collect();
    let selected = names.list_selected(models);
    let build_model_row = |label: &str, format_cell: &dyn Fn(&RegressionModel) -> String| {
        build_row(label, models.iter().map(format_cell))
    };

    let mut rows = vec![build_model_row("column", &format_quantile_name)];
    for term in names.prepend_intercept(&selected) {
        let values = estimates.iter().map(|estimate| format_number(estimate.values[term]));
        rows.push(build_row(&names.term_name(term), values));
        if estimates.iter().any(|estimate| estimate.uncertainties[term].is_some()) {
            for (index, heading) in format_headings(report).iter().enumerate() {
                let cells =
                    estimates.iter().map(|estimate| estimate.format_cells(term)[index].clone());
                rows.push(build_row(&format!("  {heading}"), cells));
            }
        }
    }
    rows.push(build_model_row("", &|_| String::new()));
    rows.push(build_model_row("rows", &|model| model.rows.to_string()));
    if models.iter().any(|model| model.set_aside > 0) {
        rows.push(build_model_row("excluded", &|model| model.set_aside.to_string()));
    }
    rows.push(build_model_row("selected", &|model| names.list_selected([model]).len().to_string()));
    if models.iter().any(|model| model.lambda > 0.0) {
        rows.push(build_model_row("lambda", &|model| format_number(model.lambda)));
    }
    if models.iter().any(|model| model.ridge > 0.0) {
        rows.push(build_model_row("ridge", &|model| format_number(model.ridge)));
    }
    rows.push(build_model_row("mean loss", &|model| format_number(model.loss)));
    rows.push(build_model_row("explained", &|model| format_percent(model.explained())));

    let summary = format_summary([
        ("target", names.target.unwrap_or_default().to_owned()),
        ("reference", names.format_references(&selected)),
        ("penalty", format_penalty_name(models[0].penalty)),
        ("std. errors", describe_covariance(report, models)),
        ("status", status),
    ]);
    format!("{}\n{summary}", format_table(rows, &[0]))
}

fn build_row(label: &str, cells: impl Iterator<Item = String>) -> Vec<String> {
    iter::once(label.to_owned()).chain(cells).collect()
}

/// A panel for the intercept, and one for each of the largest effects.
pub fn build_figure(report: &Report, models: &[RegressionModel]) -> Result<Figure, Error> {
    let names = report.feature_names();
    let (_, central) = report.model.find_central_regression().ok_or(Error::NoRows)?;
    let sample = remove_excluded_rows(central, report.sample)?;
    let scales = compute_effect_scales(&sample, names.features.len());
    let selected = names.list_selected(models);
    let sum_effects = |&feature: &usize| {
        models.iter().map(|model| (model.coefficients[feature] * scales[feature]).abs()).sum()
    };
    let effects: Vec<f64> = selected.iter().map(sum_effects).collect();
    let plotted: Vec<usize> = find_top_indices(&effects, MAX_PLOTTED_FEATURES)
        .iter()
        .map(|&index| selected[index])
        .collect();
    let y_label = if plotted.len() < selected.len() {
        format!("coefficient ({} of {} shown)", plotted.len(), selected.len())
    } else {
        "coefficient".to_owned()
    };

    let mut estimates: Vec<_> =
        models.iter().map(|model| (model.quantile, TermEstimates::new(report, model))).collect();
    estimates.sort_by(|a, b| a.0.total_cmp(&b.0));
    let build_panel = |term: usize| {
        let build_line = |estimates: &[(f64, TermEstimates)]| {
            let points =
                estimates.iter().map(|(quantile, estimate)| (*quantile, estimate.values[term]));
            Series::line(points).color(Color::Nth(0))
        };
        let mut panel =
            Panel::new(names.term_name(term), Axis::linear("quantile"), Axis::linear(&y_label))
                .with(build_line(&estimates).marked());
        // A band must not span a quantile that has no interval.
        let segments = (estimates.split(|(_, estimate)| estimate.uncertainties[term].is_none()))
            .filter(|segment| !segment.is_empty());
        for (index, segment) in segments.enumerate() {
            let bounds = (segment.iter())
                .filter_map(|(_, estimate)| Some(estimate.uncertainties[term]?.interval.into()));
            let line = build_line(segment);
            let series =
                if segment.len() > 1 { line.band(bounds) } else { line.error_bars(bounds) };
            let legend = format!("{} interval", format_confidence_level(report));
            panel = panel.with(if index == 0 { series.label(legend) } else { series });
        }
        let is_intercept = term == names.features.len();
        panel.with_all((!is_intercept).then(|| Series::horizontal(0.0)))
    };
    Ok(Figure::new(names.prepend_intercept(&plotted).into_iter().map(build_panel)))
}
