//! A PCA as text, JSON and a figure.

use std::iter;

use ospdca_plot::{Axis, Color, Figure, Panel, Series};
use problems::Error;
use problems::pca::{Distances, PcaModel};
use serde_json::{Value, json};

use super::format::{
    find_top_indices, format_number, format_percent, format_summary, format_table,
};
use super::names::{FeatureNames, format_component_names};
use crate::sample::DiagnosticSample;

/// With these limits, the table of loadings fits a screen.
const MAX_LISTED_COLUMNS: usize = 30;
const MAX_LISTED_COMPONENTS: usize = 10;
/// The downweighted fraction of the rows that causes a warning. A robust fit downweights 1% to 2% of
/// clean data; far more may be a second population rather than errors.
const MIN_REPORTED_OUTLIER_FRACTION: f64 = 0.05;
const ROW_AXIS_LABEL: &str = "sampled rows, in order";

pub fn format_report(model: &PcaModel, names: &FeatureNames, status: String) -> String {
    let header = ["component", "variance", "proportion", "cumulative"];
    let mut rows = vec![header.map(String::from).to_vec()];
    let variances = model.explained_variance().iter().zip(model.explained_variance_ratio());
    let mut cumulative_ratio = 0.0;
    for (name, (&variance, ratio)) in format_component_names(model).into_iter().zip(variances) {
        cumulative_ratio += ratio;
        rows.push(vec![
            name,
            format_number(variance),
            format_percent(ratio),
            format_percent(cumulative_ratio),
        ]);
    }
    let summary = format_summary([
        ("rows", model.rows().to_string()),
        ("columns", model.columns().to_string()),
        ("status", status),
    ]);
    format!("{}\n{}\n{summary}", format_loadings(model, names), format_table(rows, &[0]))
}

/// The table of the columns with a nonzero loading, limited to those with the largest loadings.
fn format_loadings(model: &PcaModel, names: &FeatureNames) -> String {
    let component_names = format_component_names(model);
    let components = || iter_components(model).take(MAX_LISTED_COMPONENTS);
    let max_loadings: Vec<f64> = (0..model.columns())
        .map(|column| components().fold(0.0, |max, component| component[column].abs().max(max)))
        .collect();
    let format_loading = |loading: f64| match loading {
        0.0 => "0".to_owned(),
        _ => format!("{loading:.3}").replace("-0.000", "0.000"),
    };

    let listed_names = component_names.iter().take(MAX_LISTED_COMPONENTS).cloned();
    let mut rows = vec![iter::once("column".to_owned()).chain(listed_names).collect()];
    for column in find_top_indices(&max_loadings, MAX_LISTED_COLUMNS) {
        let loadings = components().map(|component| format_loading(component[column]));
        rows.push(iter::once(names.features[column].clone()).chain(loadings).collect());
    }
    let mut text = format_table(rows, &[0]);
    if max_loadings.iter().filter(|&&loading| loading != 0.0).count() > MAX_LISTED_COLUMNS {
        text += &format!(
            "(the {MAX_LISTED_COLUMNS} columns with the largest loadings; --json has all)\n"
        );
    }
    if component_names.len() > MAX_LISTED_COMPONENTS {
        text += &format!("(the first {MAX_LISTED_COMPONENTS} components; --json has all)\n");
    }
    text
}

pub fn build_json(model: &PcaModel, names: &FeatureNames) -> Value {
    json!({
        "columns": names.features,
        "components": iter_components(model).collect::<Vec<_>>(),
        "explained_variance": model.explained_variance(),
        "explained_variance_ratio": model.explained_variance_ratio(),
        "rows": model.rows(),
        "status": model.status(),
        "total_variance": model.total_variance(),
        "center": model.center(),
        "scale": model.scale(),
    })
}

pub fn warn_of_outliers(model: &PcaModel) -> Option<String> {
    let fraction = model.discounted();
    (fraction >= MIN_REPORTED_OUTLIER_FRACTION).then(|| {
        let percent = format_percent(fraction);
        format!("downweighted {percent} of the rows as outliers; `predict --details` flags them")
    })
}

pub fn build_figure(model: &PcaModel, sample: &DiagnosticSample) -> Result<Figure, Error> {
    let percentages = model.explained_variance_ratio().into_iter().map(|ratio| 100.0 * ratio);
    let scree_panel =
        Panel::new("Scree", Axis::count("component"), Axis::linear("explained variance (%)"))
            .with(Series::line((1..).map(f64::from).zip(percentages)).marked())
            .including((1.0, 0.0));
    let rows = sample.to_matrix(model.columns());
    let matrix = rows.as_matrix()?;
    Ok(Figure::new([
        scree_panel,
        build_score_panel(model, &model.transform(matrix)?),
        build_outlier_map(model, &model.distances(matrix)?),
    ]))
}

/// The first two scores of each row, or the only score against the row's position.
fn build_score_panel(model: &PcaModel, scores: &[f64]) -> Panel {
    let names = format_component_names(model);
    let ratios = model.explained_variance_ratio();
    let rows = scores.chunks_exact(names.len());
    let title = match rows.len() as u64 {
        count if count < model.rows() => format!("Scores of {count} of the {} rows", model.rows()),
        _ => "Scores".to_owned(),
    };
    let build_axis = |index: usize| {
        Axis::linear(format!("{} ({})", names[index], format_percent(ratios[index])))
    };
    if names.len() == 1 {
        let points = (1..).map(f64::from).zip(scores.iter().copied());
        Panel::new(title, Axis::count(ROW_AXIS_LABEL), build_axis(0)).with(Series::points(points))
    } else {
        let points = rows.map(|row| (row[0], row[1]));
        Panel::new(title, build_axis(0), build_axis(1)).with(Series::points(points))
    }
}

/// The two distances of each row. If the components span all columns, only the score distance exists.
fn build_outlier_map(model: &PcaModel, rows: &[Distances]) -> Panel {
    let title = "Outlier map";
    let [score_cutoff, orthogonal_cutoff] = model.cutoffs();
    let score_axis = Axis::linear("score distance");
    let is_full_rank = rows.iter().all(|row| row.orthogonal == 0.0);
    let panel = if is_full_rank {
        Panel::new(title, Axis::count(ROW_AXIS_LABEL), score_axis)
            .with(Series::horizontal(score_cutoff))
    } else {
        Panel::new(title, score_axis, Axis::linear("orthogonal distance"))
            .with_all([Series::vertical(score_cutoff), Series::horizontal(orthogonal_cutoff)])
    };
    let to_point = |(position, row): (u32, &Distances)| {
        if is_full_rank { (f64::from(position), row.score) } else { (row.score, row.orthogonal) }
    };
    let build_series = |(color, is_outlier, label): (usize, bool, &str)| {
        let rows = (1..).zip(rows).filter(|(_, row)| row.outlier == is_outlier);
        Series::points(rows.map(to_point)).color(Color::Nth(color)).label(label)
    };
    panel
        .with_all([(0, false, "inlier"), (1, true, "outlier")].map(build_series))
        .including((0.0, 0.0))
}

fn iter_components(model: &PcaModel) -> impl Iterator<Item = &[f64]> {
    model.components().values().chunks_exact(model.columns())
}
