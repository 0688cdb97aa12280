//! Parallel runs from several starting points.

use rayon::prelude::*;

use crate::{Error, Outcome, Problem, Run, Settings, Source, Stop};

/// Solves from each start on rayon's threads, and returns the outcomes by increasing objective.
///
/// Each run has its own source from `create_source`, and the same seed. The result does not depend on
/// the number of threads. Sampled objectives within a few standard errors of each other are
/// statistically tied.
pub fn solve_from_each<P: Problem + Sync + ?Sized, S: Source<P::Batch>>(
    problem: &P,
    create_source: impl Fn() -> S + Sync,
    starts: &[impl AsRef<[f64]> + Sync],
    settings: Settings,
    stop: Stop,
) -> Result<Vec<Outcome>, Error> {
    let solve = |start: &[f64]| Run::new(problem, create_source(), start, settings)?.solve(stop);
    // Collecting all results first makes the returned error independent of thread timing.
    let results: Vec<_> = starts.par_iter().map(|start| solve(start.as_ref())).collect();
    let mut outcomes = results.into_iter().collect::<Result<Vec<_>, _>>()?;
    let sort_key = |outcome: &Outcome| outcome.objective.unwrap_or(f64::INFINITY);
    outcomes.sort_by(|a, b| sort_key(a).total_cmp(&sort_key(b)));
    Ok(outcomes)
}
