//! The one outer loop. It applies the limits, counts inexact steps and assembles the outcome.

use std::time::Instant;

use crate::termination::Limits;
use crate::{Condition, Error, Outcome, Status};

/// A run ends after this number of consecutive steps that do not meet their tolerance. Each such step
/// increases an adaptive μ, so by then a larger μ is unlikely to help.
const MAX_CONSECUTIVE_INEXACT_STEPS: u32 = 10;

/// A sequence of DC steps, with its convergence test.
pub(super) trait Iteration {
    /// Takes one step, or returns `None` at the end of the stream.
    fn take_step(&mut self, deadline: Option<Instant>) -> Result<Option<StepQuality>, Error>;

    /// The status with which the iteration's own test ends the run, if it does.
    fn check_termination(&self) -> Option<Status>;

    /// The total number of steps, including those before this call of [`run_outer_loop`].
    fn step_count(&self) -> u64;

    /// The total number of samples, likewise.
    fn sample_count(&self) -> u64;

    fn into_estimate(self) -> Result<FinalEstimate, Error>;
}

/// Whether a step met the assumptions of the convergence theorem.
pub(super) struct StepQuality {
    pub certified: bool,
    pub condition: Condition,
}

/// The fields of an [`Outcome`] that depend on the iteration.
pub(super) struct FinalEstimate {
    pub x: Vec<f64>,
    pub objective: Option<f64>,
    pub standard_error: Option<f64>,
    pub residual: Option<f64>,
}

/// Takes steps until the iteration terminates, a limit is reached or the stream ends.
pub(super) fn run_outer_loop(
    mut iteration: impl Iteration,
    limits: Limits,
) -> Result<Outcome, Error> {
    let start_time = Instant::now();
    let deadline = limits.time.and_then(|time_limit| start_time.checked_add(time_limit));
    let mut inexact_steps = 0;
    let mut consecutive_inexact_steps = 0;
    let mut steps_outside_theorem = 0;
    let status = loop {
        if let Some(status) = iteration.check_termination() {
            break status;
        }
        if consecutive_inexact_steps >= MAX_CONSECUTIVE_INEXACT_STEPS {
            break Status::InexactStep;
        }
        let elapsed = start_time.elapsed();
        if let Some(status) =
            limits.check(iteration.step_count(), iteration.sample_count(), elapsed)
        {
            break status;
        }
        let Some(StepQuality { certified, condition }) = iteration.take_step(deadline)? else {
            break Status::EndOfStream;
        };
        consecutive_inexact_steps = if certified { 0 } else { consecutive_inexact_steps + 1 };
        inexact_steps += u64::from(!certified);
        steps_outside_theorem += u64::from(!condition.within_theorem());
    };
    let steps = iteration.step_count();
    let samples = iteration.sample_count();
    let FinalEstimate { x, objective, standard_error, residual } = iteration.into_estimate()?;
    Ok(Outcome {
        x,
        status,
        objective,
        standard_error,
        residual: residual.unwrap_or(f64::INFINITY),
        steps,
        samples,
        inexact_steps,
        steps_outside_theorem,
    })
}
