//! Both streaming methods on stationary rows, and tracking under linear drift.

use anyhow::Result;
use problems::regression::{OnlineRegression, Regression, RegressionModel};
use rayon::prelude::*;

use super::dataset::Dataset;
use super::planted::NoiseDistribution::{Gaussian, Outliers};
use super::planted::{COLUMN_MEAN, Outcome, Scenario, summarize_outcomes};
use crate::report;

/// The oracle's window lengths in rows. The one with the lowest error is the baseline under drift.
const WINDOW_LENGTHS: [usize; 9] = [250, 500, 1000, 2000, 4000, 8000, 16_000, 32_000, 64_000];

fn fit_stream(mut stream: OnlineRegression, dataset: &Dataset) -> Result<RegressionModel> {
    stream.push(dataset.as_data()?)?;
    Ok(stream.model()?)
}

pub fn tabulate_streams(run_count: u64) -> Result<String> {
    let seeds = || (0..run_count.div_ceil(5)).into_par_iter();
    let mut lines = Vec::new();
    let mut add_line = |scenario: Scenario, data: String, method: String, outcomes: &[Outcome]| {
        let [exact_runs, error_ratio] = summarize_outcomes(outcomes);
        lines.push([scenario.format_shape(), data, method, exact_runs, error_ratio]);
    };
    for (correlation, noise) in [(0.0, Gaussian), (0.8, Outliers)] {
        let scenario = Scenario { row_count: 1_000_000, column_count: 50, correlation, noise };
        let (one_pass, tracking): (Vec<_>, Vec<_>) =
            seeds().map(|seed| run_stationary_trial(scenario, seed)).collect::<Result<_>>()?;
        for (method, outcomes) in [("one pass", one_pass), ("tracking", tracking)] {
            let data = format!("{noise:?}, correlation {correlation}");
            add_line(scenario, data, method.into(), &outcomes);
        }
    }
    for drift_per_row in [1e-6, 1e-5, 1e-4] {
        let scenario =
            Scenario { row_count: 200_000, column_count: 20, correlation: 0.0, noise: Gaussian };
        let trials = seeds().map(|seed| run_drift_trial(scenario, drift_per_row, seed));
        let trials = trials.collect::<Result<Vec<_>>>()?;
        let oracle_error = |window: usize| -> f64 {
            trials.iter().map(|outcomes| outcomes[window].baseline_squared_error).sum()
        };
        let best_window = (0..WINDOW_LENGTHS.len())
            .min_by(|&a, &b| oracle_error(a).total_cmp(&oracle_error(b)))
            .unwrap_or(0);
        add_line(
            scenario,
            format!("drift of {drift_per_row:e} per row"),
            format!("tracking; {} rows", WINDOW_LENGTHS[best_window]),
            &Vec::from_iter(trials.iter().map(|outcomes| outcomes[best_window])),
        );
    }
    Ok(report::format_table(
        ["size", "data", "method; best window", "exact support", "RMS error / oracle's"],
        lines,
    ))
}

/// The outcomes of the one-pass and of the tracking method.
fn run_stationary_trial(scenario: Scenario, seed: u64) -> Result<(Outcome, Outcome)> {
    let problem = scenario.generate_problem(seed)?;
    let oracle_error = problem.compute_oracle_error(scenario.row_count)?;
    let evaluate_stream = |stream| {
        fit_stream(stream, &problem.dataset)
            .map(|model| problem.evaluate_model(&model, oracle_error))
    };
    let settings = Regression::default();
    let one_pass = evaluate_stream(settings.stream(scenario.column_count)?)?;
    let tracking = evaluate_stream(settings.online(scenario.column_count)?)?;
    Ok((one_pass, tracking))
}

/// One coefficient drifts linearly, and ends at its planted value. Returns one outcome for each of
/// the [`WINDOW_LENGTHS`].
fn run_drift_trial(scenario: Scenario, drift_per_row: f64, seed: u64) -> Result<Vec<Outcome>> {
    let mut problem = scenario.generate_problem(seed)?;
    let column = problem.support[0];
    let Dataset { x, y, column_count } = &mut problem.dataset;
    for (i, (y, row)) in y.iter_mut().zip(x.chunks(*column_count)).enumerate() {
        let standardized = row[column] / problem.column_scales[column] - COLUMN_MEAN;
        *y -= drift_per_row * (scenario.row_count - i) as f64 * standardized;
    }
    let model = fit_stream(Regression::default().online(scenario.column_count)?, &problem.dataset)?;
    let evaluate_window =
        |&length: &usize| Ok(problem.evaluate_model(&model, problem.compute_oracle_error(length)?));
    WINDOW_LENGTHS.iter().map(evaluate_window).collect()
}
