//! `cargo xtask solver-suite`: the default solver compared with tuned SGD and Adam, and on deterministic
//! problems.

mod case;
mod catalog;
mod deterministic;
mod models;
mod regressions;
mod solvers;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use dca_core::rand::SeedableRng;
use ospdca_plot::{Axis, Figure, Panel, Series};
use rayon::prelude::*;
use serde::Serialize;

use crate::report;
use catalog::{ADDITIONAL_CASES, CatalogEntry, STANDARD_CASES};

/// The seed of the stream on which the baselines are tuned. No scored run uses it.
const TUNING_SEED: u64 = u64::MAX;

#[derive(clap::Args)]
pub struct Options {
    /// Directory for the tables and the plot
    #[arg(long = "out", value_name = "DIR", default_value = "out/solver-suite")]
    output_directory: PathBuf,
    /// Run only the problems whose names contain one of these; `exact` selects the deterministic ones
    #[arg(long = "problems", value_name = "PROBLEMS", value_delimiter = ',')]
    name_filters: Vec<String>,
    /// Number of runs of each solver on each stochastic problem
    #[arg(
        long = "seeds",
        value_name = "SEEDS",
        default_value_t = 5,
        value_parser = clap::value_parser!(u64).range(1..=1_000)
    )]
    seed_count: u64,
    /// Seed of the problem instances: their true parameters, starts and constraints
    #[arg(long = "instance", value_name = "INSTANCE", default_value_t = 0)]
    instance_seed: u64,
}

/// A record of `sampled.csv`. Errors and CPU seconds are geometric means over the seeds.
#[derive(Serialize)]
struct ComparisonRecord {
    problem: &'static str,
    samples: u64,
    measure: &'static str,
    error: f64,
    seconds: f64,
    baseline: String,
    baseline_error: f64,
    baseline_seconds: f64,
}

impl ComparisonRecord {
    fn error_ratio(&self) -> f64 {
        self.error / self.baseline_error
    }

    fn time_ratio(&self) -> f64 {
        self.seconds / self.baseline_seconds
    }
}

pub fn run(options: &Options) -> Result<()> {
    let filters = &options.name_filters;
    let is_selected =
        |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    let all_entries = || STANDARD_CASES.into_iter().chain(ADDITIONAL_CASES);
    let entries: Vec<CatalogEntry> = all_entries().filter(|(name, _)| is_selected(name)).collect();
    ensure!(
        !entries.is_empty() || is_selected("exact"),
        "--problems {} matches no problem; the names are exact, {}",
        filters.join(","),
        Vec::from_iter(all_entries().map(|(name, _)| name)).join(", ")
    );
    report::create_directory(&options.output_directory)?;
    if !entries.is_empty() {
        run_stochastic_cases(&entries, options)?;
    }
    if is_selected("exact") {
        run_deterministic_cases(options)?;
    }
    println!("Tables and plots are in {}", options.output_directory.display());
    Ok(())
}

fn geometric_mean(values: impl Iterator<Item = f64>) -> f64 {
    let logs: Vec<f64> = values.map(f64::ln).collect();
    (logs.iter().sum::<f64>() / logs.len() as f64).exp()
}

fn compare_solvers(
    &(name, create_case): &CatalogEntry,
    options: &Options,
) -> Result<ComparisonRecord> {
    let case = create_case(&mut case::Rng::seed_from_u64(options.instance_seed));
    let baseline = solvers::tune_baseline(&case, TUNING_SEED);
    let mut scores = Vec::new();
    let mut baseline_scores = Vec::new();
    for seed in 0..options.seed_count {
        let result = solvers::run_default_solver(&case, seed);
        scores.push(result.with_context(|| format!("{name} failed with seed {seed}"))?);
        baseline_scores.extend(solvers::run_baselines(&case, &[baseline], seed));
    }
    Ok(ComparisonRecord {
        problem: name,
        samples: case.sample_count,
        measure: case.metric_name,
        error: geometric_mean(scores.iter().map(|score| score.error)),
        seconds: geometric_mean(scores.iter().map(|score| score.seconds)),
        baseline: baseline.to_string(),
        baseline_error: geometric_mean(baseline_scores.iter().map(|score| score.error)),
        baseline_seconds: geometric_mean(baseline_scores.iter().map(|score| score.seconds)),
    })
}

fn run_stochastic_cases(entries: &[CatalogEntry], options: &Options) -> Result<()> {
    let progress_bar = report::create_progress_bar("stochastic problems", entries.len() as u64);
    let records = (entries.par_iter().with_max_len(1))
        .map(|entry| compare_solvers(entry, options).inspect(|_| progress_bar.inc(1)))
        .collect::<Result<Vec<_>>>()?;
    drop(progress_bar);
    report::write_csv(&options.output_directory.join("sampled.csv"), &records)?;

    let create_panel = |title: &str, ratio: fn(&ComparisonRecord) -> f64| {
        let names = Axis::categories(records.iter().map(|record| record.problem));
        Panel::new(title, Axis::log2("default / tuned baseline"), names)
            .with(Series::bars(records.iter().map(ratio)))
            .with(Series::vertical(1.0))
    };
    let figure = Figure::new([
        create_panel("Error at equal samples", ComparisonRecord::error_ratio),
        create_panel("Time of one run", ComparisonRecord::time_ratio),
    ]);
    report::write_figure(&options.output_directory, "solver-suite", &figure)?;

    let format_cells = |record: &ComparisonRecord| {
        [
            record.problem.into(),
            record.samples.to_string(),
            record.measure.into(),
            format!("{:.2e}", record.error),
            format!("{:.2}", record.seconds),
            record.baseline.clone(),
            format!("{:.2}", record.error_ratio()),
            format!("{:.2}", record.time_ratio()),
        ]
    };
    let header = [
        "problem",
        "samples",
        "measure",
        "error",
        "seconds",
        "best baseline",
        "error ratio",
        "time ratio",
    ];
    println!("{}", report::format_table(header, records.iter().map(format_cells)));
    for (group, entries) in
        [("standard", &STANDARD_CASES[..]), ("additional", &ADDITIONAL_CASES[..])]
    {
        let members = || {
            records.iter().filter(|record| entries.iter().any(|(name, _)| *name == record.problem))
        };
        if members().next().is_some() {
            let error = geometric_mean(members().map(ComparisonRecord::error_ratio));
            let time = geometric_mean(members().map(ComparisonRecord::time_ratio));
            println!("Geometric means of the {group} problems: error {error:.2}, time {time:.2}\n");
        }
    }
    Ok(())
}

fn run_deterministic_cases(options: &Options) -> Result<()> {
    let records = (deterministic::create_cases().iter())
        .map(|case| {
            case.solve(options.instance_seed).with_context(|| format!("{} failed", case.name))
        })
        .collect::<Result<Vec<_>>>()?;
    report::write_csv(&options.output_directory.join("exact.csv"), &records)?;
    let format_cells = |record: &deterministic::SolveRecord| {
        [
            record.problem.clone(),
            format!("{:.4}", record.minimum),
            format!("{:.0e}", record.value - record.minimum),
            record.status.clone(),
            record.calls.to_string(),
            format!("{:.3}", record.seconds),
        ]
    };
    let header = ["problem", "minimum", "excess", "status", "calls to g", "seconds"];
    println!("{}", report::format_table(header, records.iter().map(format_cells)));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_outputs_and_default_solver_is_near_baseline() {
        let directory = tempfile::tempdir().unwrap();
        let options = Options {
            output_directory: directory.path().into(),
            name_filters: vec!["far-start".into()],
            seed_count: 3,
            instance_seed: 0,
        };
        run(&options).unwrap();
        let mut reader = csv::Reader::from_path(directory.path().join("sampled.csv")).unwrap();
        let record = reader.records().next().unwrap().unwrap();
        let [error, baseline_error] = [3, 6].map(|column| record[column].parse::<f64>().unwrap());
        assert!(error < 1.5 * baseline_error);
        assert!(directory.path().join("solver-suite.png").exists());

        let error = run(&Options { name_filters: vec!["none".into()], ..options }).unwrap_err();
        assert!(error.to_string().starts_with("--problems none matches no problem"), "{error}");
    }

    #[test]
    fn cases_pass_oracle_check() {
        let is_expensive = |name: &str| name.starts_with("k-means") || name.ends_with("00");
        let entries = STANDARD_CASES.into_iter().chain(ADDITIONAL_CASES);
        for (name, create_case) in entries.filter(|(name, _)| !is_expensive(name)) {
            let case = create_case(&mut case::Rng::seed_from_u64(0));
            assert_eq!(dca_core::check(&case, case.create_stream(), &case.start), Ok(()), "{name}");
        }
    }
}
