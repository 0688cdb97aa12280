//! Runs every method on every experiment, and records each step.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context, Result};
use dca_core::{Draw, Generator, Problem, Run, Sampling, Source};
use problems::paper::{CappedL1, EXPERIMENTS, Experiment, Linearised, RegressionBatch};
use serde::Serialize;

use super::methods::{METHODS, Method};
use super::options::Options;
use crate::report;

/// A line of `regression.csv`.
#[derive(Serialize)]
pub struct StepRecord {
    experiment: &'static str,
    method: &'static str,
    seed: u64,
    pub step: u64,
    pub samples: u64,
    pub seconds: f64,
    pub error: f64,
}

/// One run, of at least one step.
pub struct Trace {
    pub records: Vec<StepRecord>,
    pub drawing_seconds: f64,
    pub inexact_step_count: usize,
}

impl Trace {
    pub fn last_record(&self) -> &StepRecord {
        &self.records[self.records.len() - 1]
    }
}

/// The runs of one method on one experiment.
pub struct MethodRuns {
    pub experiment: Experiment,
    pub method: Method,
    pub traces: Vec<Trace>,
}

impl MethodRuns {
    pub fn compute_median(&self, statistic: impl Fn(&Trace) -> f64) -> f64 {
        compute_quartiles(self.traces.iter().map(statistic))[1]
    }
}

/// The three quartiles, interpolated between ranks, or NaN if there are no values.
pub fn compute_quartiles(values: impl IntoIterator<Item = f64>) -> [f64; 3] {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let Some(last_index) = values.len().checked_sub(1) else { return [f64::NAN; 3] };
    [1, 2, 3].map(|k| {
        let lower = values[k * last_index / 4];
        let upper = values[(k * last_index).div_ceil(4)];
        let fraction = (k * last_index % 4) as f64 / 4.0;
        // A target that was never reached counts as infinite, and 0 × ∞ is NaN.
        if fraction == 0.0 { lower } else { (1.0 - fraction) * lower + fraction * upper }
    })
}

/// The runs of each method, grouped by experiment.
pub fn run_all_methods(options: &Options) -> Result<Vec<MethodRuns>> {
    let selected = EXPERIMENTS
        .into_iter()
        .filter(|experiment| options.experiments.iter().any(|name| name == experiment.name));
    let create_runs =
        |experiment| METHODS.map(|method| MethodRuns { experiment, method, traces: Vec::new() });
    let mut all_runs: Vec<MethodRuns> = selected.flat_map(create_runs).collect();
    let seeds = 0..options.seed_count;
    let jobs: Vec<_> = (0..all_runs.len())
        .flat_map(|index| seeds.clone().map(move |seed| (index, seed)))
        .collect();
    let progress_bar = report::create_progress_bar("regression", jobs.len() as u64);
    let next_job = AtomicUsize::new(0);

    // Each run has its own single-thread pool. In a shared pool a blocked run would steal another
    // job, whose time would count as its own.
    let results = rayon::broadcast(|_| -> Result<Vec<_>> {
        let single_thread_pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
        let claimed_jobs =
            std::iter::from_fn(|| jobs.get(next_job.fetch_add(1, Ordering::Relaxed)));
        let run_job = |&(index, seed): &(usize, u64)| {
            let trace =
                single_thread_pool.install(|| record_trace(&all_runs[index], seed, options))?;
            progress_bar.inc(1);
            Ok((index, seed, trace))
        };
        claimed_jobs.map(run_job).collect()
    });
    let results = results.into_iter().collect::<Result<Vec<_>>>()?;
    let mut results: Vec<_> = results.into_iter().flatten().collect();
    results.sort_by_key(|&(index, seed, _)| (index, seed));
    results.into_iter().for_each(|(index, _, trace)| all_runs[index].traces.push(trace));
    Ok(all_runs)
}

fn record_trace(
    &MethodRuns { experiment, method, .. }: &MethodRuns,
    seed: u64,
    options: &Options,
) -> Result<Trace> {
    let mut source = TimedSource { experiment, seconds: 0.0 };
    let mut records = Vec::new();
    let mut inexact_step_count = 0;
    // The default method takes linearized steps. The paper's methods solve each subproblem exactly.
    let linearized = Linearised::new(CappedL1::PAPER, experiment.columns);
    let problem: &dyn Problem<Batch = RegressionBatch> =
        if method.sampling == Sampling::Automatic { &linearized } else { &CappedL1::PAPER };
    let start_point = vec![0.0; experiment.columns];
    let mut seconds = 0.0;
    let mut clock = Instant::now();
    for step in Run::new(problem, &mut source, &start_point, method.settings().seed(seed))? {
        seconds += clock.elapsed().as_secs_f64();
        let describe_failure =
            || format!("{} failed on {} with seed {seed}", method.name, experiment.name);
        let step = step.with_context(describe_failure)?;
        inexact_step_count += usize::from(!step.certified);
        records.push(StepRecord {
            experiment: experiment.name,
            method: method.name,
            seed,
            step: step.step,
            samples: step.samples,
            seconds,
            error: experiment.error(step.estimate()),
        });
        if method.is_finished(options, step.step, step.samples) {
            break;
        }
        clock = Instant::now();
    }
    Ok(Trace { records, drawing_seconds: source.seconds, inexact_step_count })
}

/// An experiment's sample source, with the time spent in `draw`.
struct TimedSource {
    experiment: Experiment,
    seconds: f64,
}

impl Source<RegressionBatch> for TimedSource {
    fn draw(&mut self, draw: Draw, rng: &mut Generator, batch: &mut RegressionBatch) {
        let start = Instant::now();
        self.experiment.draw(draw, rng, batch);
        self.seconds += start.elapsed().as_secs_f64();
    }
}
