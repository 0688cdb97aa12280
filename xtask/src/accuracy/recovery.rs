//! The default in-memory fit, on clean data and with leverage outliers.

use anyhow::Result;
use problems::regression::Regression;
use rayon::prelude::*;

use super::planted::NoiseDistribution::{Cauchy, Gaussian, Heteroscedastic, Outliers};
use super::planted::{Outcome, Scenario, summarize_outcomes};
use crate::report;

pub fn tabulate_recovery(run_count: u64) -> Result<String> {
    let mut lines = Vec::new();
    for (row_count, column_count) in [(200, 1000), (400, 400), (2000, 100)] {
        for correlation in [0.0, 0.8] {
            for noise in [Gaussian, Cauchy, Heteroscedastic, Outliers] {
                let scenario = Scenario { row_count, column_count, correlation, noise };
                let outcomes = (0..run_count).into_par_iter().map(|seed| {
                    let problem = scenario.generate_problem(seed)?;
                    let model = Regression::default().fit(problem.dataset.as_data()?)?;
                    Ok(problem.evaluate_model(&model, problem.compute_oracle_error(row_count)?))
                });
                let [exact_runs, error_ratio] =
                    summarize_outcomes(&outcomes.collect::<Result<Vec<_>>>()?);
                lines.push([
                    scenario.format_shape(),
                    correlation.to_string(),
                    format!("{noise:?}"),
                    exact_runs,
                    error_ratio,
                ]);
            }
        }
    }
    Ok(report::format_table(
        ["size", "correlation", "noise", "exact support", "RMS error / oracle's"],
        lines,
    ))
}

/// A corruption of the features. Sizes are in the column's standard deviations.
#[derive(Clone, Copy, Debug)]
enum Contamination {
    /// One cell is too large by 10,000.
    SingleCell,
    /// One column is −1,000 in a fortieth of the rows.
    MissingCode,
    /// One column is too large by 10 in a fifth of the rows.
    Shift,
    /// Every column is multiplied by 100 in a tenth of the rows.
    Rescaling,
}

impl Contamination {
    const ALL: [Self; 4] = [Self::SingleCell, Self::MissingCode, Self::Shift, Self::Rescaling];

    fn affects_row(self, row_index: usize) -> bool {
        match self {
            Self::SingleCell => row_index == 7,
            Self::MissingCode => row_index.is_multiple_of(40),
            Self::Shift => row_index.is_multiple_of(5),
            Self::Rescaling => row_index.is_multiple_of(10),
        }
    }

    /// Compares the fit to the contaminated data with the fit to its clean rows.
    fn run_trial(self, scenario: Scenario, quantile: f64, seed: u64) -> Result<Outcome> {
        let mut problem = scenario.generate_problem(seed)?;
        let clean_rows =
            problem.dataset.select_rows((0..scenario.row_count).filter(|&i| !self.affects_row(i)));
        let column = problem.support[0];
        let scale = problem.column_scales[column];
        let rows = problem.dataset.x.chunks_mut(scenario.column_count).enumerate();
        for (_, row) in rows.filter(|&(i, _)| self.affects_row(i)) {
            match self {
                Self::SingleCell => row[column] += 1e4 * scale,
                Self::MissingCode => row[column] = -1e3 * scale,
                Self::Shift => row[column] += 10.0 * scale,
                Self::Rescaling => row.iter_mut().for_each(|x| *x *= 100.0),
            }
        }
        let settings = Regression { quantile, ..Regression::default() };
        let model = settings.fit(problem.dataset.as_data()?)?;
        let clean_model = settings.fit(clean_rows.as_data()?)?;
        Ok(problem.evaluate_model(&model, problem.compute_squared_error(&clean_model)))
    }
}

pub fn tabulate_leverage_outliers(run_count: u64) -> Result<String> {
    let mut lines = Vec::new();
    for (row_count, column_count, quantile) in
        [(300, 10, 0.5), (300, 600, 0.5), (5000, 50, 0.5), (5000, 50, 0.9)]
    {
        for contamination in Contamination::ALL {
            let scenario = Scenario { row_count, column_count, correlation: 0.5, noise: Gaussian };
            let outcomes = (0..run_count.div_ceil(2))
                .into_par_iter()
                .map(|seed| contamination.run_trial(scenario, quantile, seed));
            let [exact_runs, error_ratio] =
                summarize_outcomes(&outcomes.collect::<Result<Vec<_>>>()?);
            lines.push([
                scenario.format_shape(),
                quantile.to_string(),
                format!("{contamination:?}"),
                exact_runs,
                error_ratio,
            ]);
        }
    }
    Ok(report::format_table(
        ["size", "quantile", "contamination", "exact support", "RMS error / clean fit's"],
        lines,
    ))
}
