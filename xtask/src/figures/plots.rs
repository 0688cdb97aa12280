//! Medians over seeds, with bands between the quartiles.

use dca_core::Sampling;
use ospdca_plot::{Axis, Color, Figure, Panel, Series};

use super::methods::METHODS;
use super::summary::compute_oracle_error;
use super::traces::{MethodRuns, StepRecord, Trace, compute_quartiles};

/// The limit on the points of a curve, which bounds the size of the SVG.
const MAX_POINT_COUNT: u32 = 200;

pub fn build_figures(all_runs: &[MethodRuns]) -> [(&'static str, Figure); 4] {
    let build_figure = |x: &str, y: &str, series: &dyn Fn(&[MethodRuns]) -> Vec<Series>| {
        Figure::new(all_runs.chunks(METHODS.len()).map(|all_runs| {
            let experiment = all_runs[0].experiment;
            let [first, second] = experiment.leading;
            let title = format!(
                "{}: d = {}, β* = ({first}, {second}, 0, …), drift {}",
                experiment.name, experiment.columns, experiment.drift
            );
            Panel::new(title.replace('-', "−"), Axis::log(x), Axis::log(y))
                .with_all(series(all_runs))
        }))
    };
    let step = |record: &StepRecord| record.step as f64;
    let error_label = "‖β − β*‖";
    let get_error = |_: &MethodRuns, trace: &Trace, index: usize| trace.records[index].error;
    let by_step = |all_runs: &[MethodRuns]| {
        [build_curves(all_runs, step, get_error), build_paper_markers(all_runs)].concat()
    };
    let by_samples = |all_runs: &[MethodRuns]| {
        [
            build_curves(all_runs, |record| record.samples as f64, get_error),
            vec![build_oracle_line(all_runs)],
        ]
        .concat()
    };
    let by_time =
        |all_runs: &[MethodRuns]| build_curves(all_runs, |record| record.seconds, get_error);
    [
        ("regression-steps", build_figure("step", error_label, &by_step)),
        ("regression-samples", build_figure("samples", error_label, &by_samples)),
        ("regression-time", build_figure("seconds", error_label, &by_time)),
        (
            "regression-sizes",
            build_figure("step", "batch size", &|all_runs| {
                build_curves(all_runs, step, compute_batch_size)
            }),
        ),
    ]
}

fn compute_batch_size(runs: &MethodRuns, trace: &Trace, index: usize) -> f64 {
    let has_fresh_batch = index > 0 && !matches!(runs.method.sampling, Sampling::Aggregated(_));
    (trace.records[index].samples
        - if has_fresh_batch { trace.records[index - 1].samples } else { 0 }) as f64
}

/// One curve for each method, up to the upper quartile of the ends of its runs. At each point a run
/// contributes its latest step.
fn build_curves(
    all_runs: &[MethodRuns],
    x: impl Fn(&StepRecord) -> f64,
    y: impl Fn(&MethodRuns, &Trace, usize) -> f64,
) -> Vec<Series> {
    let build_curve = |(index, runs): (usize, &MethodRuns)| {
        let traces = || runs.traces.iter();
        let first = traces().map(|trace| x(&trace.records[0])).fold(0.0, f64::max);
        let last = compute_quartiles(traces().map(|trace| x(trace.last_record())))[2].max(first);
        let find_latest_index = |trace: &Trace, position: f64| {
            trace.records.partition_point(|record| x(record) <= position).saturating_sub(1)
        };
        // Snapping to the steps of the longest run avoids a staircase.
        let longest = traces().max_by(|a, b| x(a.last_record()).total_cmp(&x(b.last_record())));
        let snap_to_step = |position: f64| {
            longest.map_or(position, |trace| {
                x(&trace.records[find_latest_index(trace, position)]).max(first)
            })
        };
        let log_spaced = (0..MAX_POINT_COUNT)
            .map(|k| first * (last / first).powf(f64::from(k) / f64::from(MAX_POINT_COUNT)));
        let mut grid: Vec<f64> = log_spaced.map(snap_to_step).chain([last]).collect();
        grid.dedup();
        let quartiles_at = |&position: &f64| {
            compute_quartiles(
                traces().map(|trace| y(runs, trace, find_latest_index(trace, position))),
            )
        };
        let grid_quartiles: Vec<_> = grid.iter().map(quartiles_at).collect();
        Series::line(
            grid.iter().zip(&grid_quartiles).map(|(&position, &[_, median, _])| (position, median)),
        )
        .band(grid_quartiles.iter().map(|&[lower, _, upper]| (lower, upper)))
        .label(runs.method.name)
        .color(Color::Nth(index))
    };
    all_runs.iter().enumerate().map(build_curve).collect()
}

/// The end point of each of the paper's runs.
fn build_paper_markers(all_runs: &[MethodRuns]) -> Vec<Series> {
    let build_marker = |(index, runs): (usize, &MethodRuns)| {
        let (step, error) = runs.method.find_paper_result(runs.experiment.name)?;
        let series = Series::points([(step as f64, error)]).color(Color::Nth(index));
        Some(series.label(format!("paper's {}", runs.method.name)))
    };
    all_runs.iter().enumerate().filter_map(build_marker).collect()
}

fn build_oracle_line(all_runs: &[MethodRuns]) -> Series {
    let max_samples = all_runs[0].compute_median(|trace| trace.last_record().samples as f64);
    let line = [max_samples.min(100.0), max_samples]
        .map(|samples| (samples, compute_oracle_error(samples)));
    Series::line(line).dashed().color(Color::Black).label("oracle")
}
