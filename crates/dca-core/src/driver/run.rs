//! The iterator that draws batches from a source and passes them to a state.

use std::time::Instant;

use super::outer_loop::{FinalEstimate, Iteration, StepQuality, run_outer_loop};
use crate::error::{require_finite_output, require_non_negative};
use crate::objective::with_objective;
use crate::running_stats::RunningStats;
use crate::{Batch, Draw, Error, Outcome, Part, Problem, Sampled, Settings, Sizes, Source, State};
use crate::{Status, Step, Stop};

/// The number of sub-batches from which the standard error of one batch's mean is estimated. With 15
/// degrees of freedom, that estimate has a relative error of about 18%.
const SUB_BATCH_COUNT: usize = 16;

/// An iterator over the steps of a run. It ends with the stream, or after an error.
///
/// [`solve`](Self::solve) iterates until a stopping rule is met.
pub struct Run<'a, P: Problem + ?Sized, S> {
    problem: &'a P,
    source: S,
    state: State,
    g_batch: P::Batch,
    h_batch: P::Batch,
    error: Option<Error>,
    is_source_exhausted: bool,
}

impl<'a, P: Problem + ?Sized, S: Source<P::Batch>> Run<'a, P, S> {
    /// A run from `x0`. A deterministic problem takes `()` as its source.
    pub fn new(problem: &'a P, source: S, x0: &[f64], settings: Settings) -> Result<Self, Error> {
        Ok(Self::resume(problem, source, State::new(x0, problem.sampled(), settings)?))
    }

    /// Continues from `state`. A stream must continue from where it stopped, except under
    /// [`Sampling::Aggregated`](crate::Sampling::Aggregated), which redraws all earlier samples and so
    /// needs the stream from its beginning.
    pub fn resume(problem: &'a P, source: S, state: State) -> Self {
        let mut run = Self {
            problem,
            source,
            state,
            g_batch: P::Batch::default(),
            h_batch: P::Batch::default(),
            error: None,
            is_source_exhausted: false,
        };
        if run.state.settings.sampling.retains_samples() {
            for step_index in 1..=run.state.steps() {
                run.draw_batches(step_index);
            }
        }
        run
    }

    /// The current state.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Takes steps until `stop` is met or the stream ends. The run can be continued afterwards.
    pub fn solve(&mut self, stop: Stop) -> Result<Outcome, Error> {
        self.solve_watched(stop, |_| {})
    }

    /// As [`solve`](Self::solve), and calls `callback` after each step.
    pub fn solve_watched(
        &mut self,
        stop: Stop,
        callback: impl FnMut(&Step),
    ) -> Result<Outcome, Error> {
        require_non_negative("the residual threshold", stop.max_residual.unwrap_or(0.0))?;
        if let Some(error) = &self.error {
            return Err(error.clone());
        }
        let stop = stop.with_fallback_limit(self.state.sampled, self.state.settings.mu);
        run_outer_loop(RunIteration { run: self, stop, callback }, stop.limits)
    }

    fn next_step(&mut self, deadline: Option<Instant>) -> Option<Result<Step, Error>> {
        if self.is_source_exhausted
            || self.error.is_some()
            || !self.draw_batches(self.state.steps() + 1)
        {
            return None;
        }
        let batches = [&self.g_batch, &self.h_batch];
        let result = self.state.step_with_deadline(self.problem, batches, deadline);
        self.error = result.as_ref().err().cloned();
        Some(result)
    }

    /// Returns whether each sampled part received at least one new sample.
    fn draw_batches(&mut self, step_index: u64) -> bool {
        let sizes = self.state.sizes();
        let Settings { sampling, seed, .. } = self.state.settings;
        let parts = [(Part::G, sizes.g, &mut self.g_batch), (Part::H, sizes.h, &mut self.h_batch)];
        for (part, size, batch) in parts.into_iter().filter(|&(_, size, _)| size > 0) {
            if !sampling.retains_samples() {
                batch.clear();
            }
            let retained_count = batch.len();
            let draw = Draw { step: step_index, part, size };
            self.source.draw(draw, &mut draw.create_generator(seed), batch);
            self.is_source_exhausted |= batch.len() < retained_count.saturating_add(size);
            if batch.len() <= retained_count {
                return false;
            }
        }
        true
    }

    /// The objective at the estimate and, if it is sampled, its standard error. Where no held-out batch
    /// has been evaluated at the estimate, the last batch is used.
    fn estimate_objective(&self) -> Option<(f64, Option<f64>)> {
        let state = &self.state;
        if !state.has_started {
            return None;
        }
        if state.sampled == Sampled::Neither {
            return Some((self.evaluate_estimate([&self.g_batch, &self.h_batch]), None));
        }
        let held_out = state.stochastic.monitor.objective().filter(|_| state.settings.averaging);
        let (mean, standard_error) = held_out.or_else(|| self.evaluate_on_sub_batches())?;
        Some((mean, Some(standard_error)))
    }

    /// The mean of the objective over sub-batches of the last batches, and its standard error.
    fn evaluate_on_sub_batches(&self) -> Option<(f64, f64)> {
        let Sizes { g, h } = self.state.sizes();
        let batches = [&self.g_batch, &self.h_batch];
        let sampled_batches = batches.into_iter().zip([g, h]).filter(|&(_, size)| size > 0);
        let count = sampled_batches.map(|(batch, _)| batch.len()).min()?.min(SUB_BATCH_COUNT);
        let mut stats = RunningStats::default();
        for index in 0..count {
            let sub_batches = batches.map(|batch| match batch.len() {
                0 => P::Batch::default(),
                size => batch.part(index * size / count..(index + 1) * size / count),
            });
            stats.add_batch(self.evaluate_estimate(sub_batches.each_ref()), 1.0);
        }
        stats.mean_and_standard_error()
    }

    fn evaluate_estimate(&self, batches: [&P::Batch; 2]) -> f64 {
        with_objective(self.problem, batches, None, |objective| {
            objective.evaluate_unchecked(self.state.estimate().to_vec()).value
        })
    }
}

impl<P: Problem + ?Sized, S: Source<P::Batch>> Iterator for Run<'_, P, S> {
    type Item = Result<Step, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_step(None)
    }
}

/// One call of [`Run::solve_watched`].
struct RunIteration<'r, 'a, P: Problem + ?Sized, S, F> {
    run: &'r mut Run<'a, P, S>,
    stop: Stop,
    callback: F,
}

impl<P: Problem + ?Sized, S: Source<P::Batch>, F: FnMut(&Step)> Iteration
    for RunIteration<'_, '_, P, S, F>
{
    fn take_step(&mut self, deadline: Option<Instant>) -> Result<Option<StepQuality>, Error> {
        let Some(step) = self.run.next_step(deadline).transpose()? else { return Ok(None) };
        (self.callback)(&step);
        Ok(Some(StepQuality { certified: step.certified, condition: step.condition }))
    }

    fn check_termination(&self) -> Option<Status> {
        self.run.state.has_converged(&self.stop).then_some(Status::Converged)
    }

    fn step_count(&self) -> u64 {
        self.run.state.steps()
    }

    fn sample_count(&self) -> u64 {
        self.run.state.samples()
    }

    fn into_estimate(self) -> Result<FinalEstimate, Error> {
        let (objective, standard_error) = self.run.estimate_objective().unzip();
        objective.map_or(Ok(()), |value| require_finite_output("g or h", value, &[]))?;
        Ok(FinalEstimate {
            x: self.run.state.estimate().to_vec(),
            objective,
            standard_error: standard_error.flatten(),
            residual: self.run.state.residual(),
        })
    }
}
