//! Tables that compare the runs with the paper's, and the default method with the adaptive rule.

use std::f64::consts::PI;

use dca_core::Sampling;

use super::methods::METHODS;
use super::traces::{MethodRuns, Trace, compute_quartiles};
use crate::report::format_table;

/// The error at which costs are compared: well above every final error of the default method.
const TARGET_ERROR: f64 = 0.05;
/// The steps after which a fixed batch size has reached its noise floor. Empirical.
const BURN_IN_STEPS: u64 = 100;

/// The RMS error of least absolute deviations on the two true columns, with no drift.
pub fn compute_oracle_error(sample_count: f64) -> f64 {
    (3.0 * PI / sample_count).sqrt()
}

pub fn format_tables(all_runs: &[MethodRuns]) -> String {
    let traces = || all_runs.iter().flat_map(|runs| &runs.traces);
    let drawing_seconds: f64 = traces().map(|trace| trace.drawing_seconds).sum();
    let total_seconds: f64 = traces().map(|trace| trace.last_record().seconds).sum();
    let inexact_step_count: usize = traces().map(|trace| trace.inexact_step_count).sum();
    format!(
        "Median errors, at the paper's last step and at the end of each run\n{}\n\
         Noise floors: the median error after step {BURN_IN_STEPS}\n{}\n\
         Median samples and milliseconds to an error of {TARGET_ERROR}, and the final RMS error over the oracle's\n{}\n\
         Drawing samples took {:.0}% of {total_seconds:.0} s of runs. {inexact_step_count} steps missed their tolerance.",
        format_error_table(all_runs),
        format_noise_floor_table(all_runs),
        format_cost_table(all_runs),
        100.0 * drawing_seconds / total_seconds,
    )
}

/// `value`, or a dash if it is not finite because the runs were too short.
fn format_number(value: f64, decimal_count: usize) -> String {
    if value.is_finite() { format!("{value:.decimal_count$}") } else { "–".into() }
}

fn format_error_table(all_runs: &[MethodRuns]) -> String {
    let format_row = |runs: &MethodRuns| {
        let paper = runs.method.find_paper_result(runs.experiment.name);
        let error_at_paper_step =
            |trace: &Trace| Some(trace.records.get(paper?.0 as usize - 1)?.error);
        let paper_step_errors = runs
            .traces
            .iter()
            .map(error_at_paper_step)
            .collect::<Option<Vec<_>>>()
            .unwrap_or_default();
        [
            runs.experiment.name.into(),
            runs.method.name.into(),
            paper.map_or("–".into(), |(step, _)| step.to_string()),
            paper.map_or("–".into(), |(_, error)| error.to_string()),
            format_number(compute_quartiles(paper_step_errors)[1], 3),
            format_number(runs.compute_median(|trace| trace.last_record().step as f64), 0),
            format_number(runs.compute_median(|trace| trace.last_record().samples as f64), 0),
            format_number(runs.compute_median(|trace| trace.last_record().error), 4),
            format_number(runs.compute_median(|trace| trace.last_record().seconds), 2),
        ]
    };
    let header =
        ["", "method", "step", "paper", "measured", "last step", "samples", "error", "seconds"];
    format_table(header, all_runs.iter().map(format_row))
}

fn format_noise_floor_table(all_runs: &[MethodRuns]) -> String {
    let format_row = |runs: &MethodRuns| {
        let Sampling::Fixed(batch_size) = runs.method.sampling else { return None };
        let (_, paper) = runs.method.find_paper_result(runs.experiment.name)?;
        let name = runs.experiment.name.into();
        let measured = compute_noise_floor(runs);
        Some([
            name,
            batch_size.to_string(),
            paper.to_string(),
            format_number(measured, 3),
            format_number(measured / paper, 2),
        ])
    };
    format_table(
        ["", "batch", "paper", "measured", "ratio"],
        all_runs.iter().filter_map(format_row),
    )
}

pub fn compute_noise_floor(runs: &MethodRuns) -> f64 {
    let records = runs.traces.iter().flat_map(|trace| &trace.records);
    compute_quartiles(
        records.filter(|record| record.step > BURN_IN_STEPS).map(|record| record.error),
    )[1]
}

fn format_cost_table(all_runs: &[MethodRuns]) -> String {
    let format_row = |all_runs: &[MethodRuns]| {
        let default = &all_runs[0];
        let adaptive = &all_runs[1];
        let [default_samples, adaptive_samples] =
            [default, adaptive].map(|runs| runs.compute_median(count_samples_to_target));
        [
            default.experiment.name.into(),
            format_number(default_samples, 0),
            format_number(adaptive_samples, 0),
            format_number(adaptive_samples / default_samples, 1),
            format_number(1e3 * default.compute_median(measure_seconds_to_target), 1),
            format_number(1e3 * adaptive.compute_median(measure_seconds_to_target), 1),
            format_number(compute_rms_ratio_to_oracle(default), 2),
            format_number(compute_rms_ratio_to_oracle(adaptive), 2),
        ]
    };
    let header = [
        "",
        "default",
        "adaptive",
        "saving",
        "default, ms",
        "adaptive, ms",
        "default / oracle",
        "adaptive / oracle",
    ];
    format_table(header, all_runs.chunks(METHODS.len()).map(format_row))
}

pub fn count_samples_to_target(trace: &Trace) -> f64 {
    let first_at_target = trace.records.iter().find(|record| record.error <= TARGET_ERROR);
    first_at_target.map_or(f64::INFINITY, |record| record.samples as f64)
}

fn measure_seconds_to_target(trace: &Trace) -> f64 {
    trace
        .records
        .iter()
        .find(|record| record.error <= TARGET_ERROR)
        .map_or(f64::INFINITY, |record| record.seconds)
}

/// Each run is compared with the oracle at its own sample count, so exceeding the limit is no advantage.
fn compute_rms_ratio_to_oracle(runs: &MethodRuns) -> f64 {
    let last_records = runs.traces.iter().map(Trace::last_record);
    let sum_of_squares: f64 = last_records
        .map(|record| (record.error / compute_oracle_error(record.samples as f64)).powi(2))
        .sum();
    (sum_of_squares / runs.traces.len() as f64).sqrt()
}
