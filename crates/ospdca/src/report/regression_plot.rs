//! The figure of a regression: its effects on a common scale, its residuals, and its λ path.

use ospdca_plot::{Axis, Color, Figure, Panel, Series};
use ospdca_table::format_count;
use problems::Error;
use problems::regression::RegressionModel;

use super::context::Report;
use super::format::find_top_indices;
use super::inference::{TermEstimates, format_confidence_level};
use super::names::FeatureNames;
use crate::residuals::{OutlierBounds, compute_residuals, remove_excluded_rows};
use crate::sample::DiagnosticSample;

/// More bars would make the figure taller than a screen.
const MAX_BARS: usize = 40;
/// The palette has seven colors that are legible as thin lines.
const MAX_PATH_LINES: usize = 7;
const EFFECT_LABEL: &str = "effect of 2 SD, or of 0 to 1";

pub fn build_figure(report: &Report, model: &RegressionModel) -> Result<Figure, Error> {
    let names = report.feature_names();
    let sample = remove_excluded_rows(model, report.sample)?;
    let scales = compute_effect_scales(&sample, names.features.len());
    let mut panels = vec![
        build_effect_panel(report, model, &scales, &names),
        build_residual_panel(model, &sample, &names)?,
    ];
    if report.path.len() > 1 {
        panels.push(build_path_panel(model, report.path, &scales, &names));
    }
    Ok(Figure::new(panels))
}

/// A typical change in each feature: 1 for an indicator, and otherwise two standard deviations. The
/// two agree for an indicator that is 1 in half the rows.
pub fn compute_effect_scales(sample: &DiagnosticSample, feature_count: usize) -> Vec<f64> {
    let nonzeros = || {
        let rows = sample.rows().iter();
        rows.flat_map(|row| {
            row.entries().map(|(feature, value)| (feature, value, row.frequency_weight))
        })
    };
    let total_weight: f64 = sample.rows().iter().map(|row| row.frequency_weight).sum();
    let mut means = vec![0.0; feature_count];
    let mut zero_weights = vec![total_weight; feature_count];
    let mut is_indicator = vec![true; feature_count];
    for (feature, value, weight) in nonzeros() {
        means[feature] += value * weight / total_weight;
        zero_weights[feature] -= weight;
        is_indicator[feature] &= value == 1.0;
    }
    let mut squared_deviations = vec![0.0; feature_count];
    for (feature, value, weight) in nonzeros() {
        squared_deviations[feature] += weight * (value - means[feature]).powi(2);
    }
    let compute_scale = |feature: usize| {
        let zero_part = zero_weights[feature].max(0.0) * means[feature].powi(2);
        let variance = (squared_deviations[feature] + zero_part) / total_weight;
        if is_indicator[feature] { 1.0 } else { 2.0 * variance.sqrt() }
    };
    (0..feature_count).map(compute_scale).collect()
}

fn build_effect_panel(
    report: &Report,
    model: &RegressionModel,
    scales: &[f64],
    names: &FeatureNames,
) -> Panel {
    let compute_effect = |&feature: &usize| model.coefficients[feature] * scales[feature];
    let selected = names.list_selected([model]);
    let effects: Vec<f64> = selected.iter().map(compute_effect).collect();
    let plotted: Vec<usize> =
        find_top_indices(&effects, MAX_BARS).into_iter().map(|index| selected[index]).collect();
    let title = match selected.len() {
        0 => "No column was selected".to_owned(),
        1..=MAX_BARS => format!("Effects on {}", names.target.unwrap_or_default()),
        count => format!("The largest {MAX_BARS} of {count} effects"),
    };

    let uncertainties = TermEstimates::new(report, model).uncertainties;
    let mut intervals = plotted.iter().zip(0u32..).filter_map(|(&feature, row)| {
        let bounds = uncertainties[feature]?.interval;
        let points = bounds.map(|bound| (bound * scales[feature], f64::from(row)));
        Some(Series::line(points).color(Color::Black))
    });
    let legend = format!("{} interval", format_confidence_level(report));
    let labeled_interval = intervals.next().map(|series| series.label(legend));
    let mut bars = Series::bars(plotted.iter().map(compute_effect));
    if labeled_interval.is_some() {
        // Black intervals have more contrast on the lighter blue.
        bars = bars.color(Color::Nth(5));
    }
    Panel::new(title, Axis::linear(EFFECT_LABEL), Axis::categories(names.select_names(&plotted)))
        .with(bars)
        .with_all(labeled_interval)
        .with_all(intervals)
}

fn build_residual_panel(
    model: &RegressionModel,
    sample: &DiagnosticSample,
    names: &FeatureNames,
) -> Result<Panel, Error> {
    let points = compute_residuals(model, sample)?;
    let bounds = OutlierBounds::from_sample(model, sample)?;
    let title = match points.len() as u64 {
        count if count < model.rows => format!("Residuals of {count} of the {} rows", model.rows),
        _ => "Residuals".to_owned(),
    };
    let mut x_label = format!("fitted {}", names.target.unwrap_or_default());
    if model.set_aside > 0 {
        x_label += &format!(" ({} excluded)", format_count(model.set_aside, "row"));
    }
    let (outliers, inliers): (Vec<_>, Vec<_>) =
        (points.into_iter()).partition(|&(prediction, residual)| {
            bounds.is_outlier(prediction + residual, prediction, model)
        });
    let outliers = (!outliers.is_empty())
        .then(|| Series::points(outliers).color(Color::Nth(1)).label("outlier"));
    Ok(Panel::new(title, Axis::linear(x_label), Axis::linear("residual"))
        .with(Series::points(inliers))
        .with_all(outliers)
        .with(Series::horizontal(0.0)))
}

fn build_path_panel(
    model: &RegressionModel,
    path: &[RegressionModel],
    scales: &[f64],
    names: &FeatureNames,
) -> Panel {
    // The stable sort gives the order of entry that the text report of the path has.
    let find_entry = |&feature: &usize| {
        Some((path.iter().position(|step| step.coefficients[feature] != 0.0)?, feature))
    };
    let mut entries: Vec<_> = names.order.iter().filter_map(find_entry).collect();
    entries.sort_by_key(|&(step, _)| step);
    let title = match entries.len() {
        ..=MAX_PATH_LINES => "Path".to_owned(),
        _ => format!("Path of the first {MAX_PATH_LINES} columns to enter"),
    };
    let build_line = |&(_, feature): &(usize, usize)| {
        let points =
            path.iter().map(|step| (step.lambda, step.coefficients[feature] * scales[feature]));
        Series::line(points).label(&names.features[feature])
    };
    Panel::new(title, Axis::log("lambda"), Axis::linear(EFFECT_LABEL))
        .with_all(entries.iter().take(MAX_PATH_LINES).map(build_line))
        .with_all((model.ridge == 0.0).then(|| Series::vertical(model.lambda).label("this fit")))
}
