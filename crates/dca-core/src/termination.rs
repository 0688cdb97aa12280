//! Stopping rules, and the outcome of a run.

use std::fmt;
use std::time::Duration;

use crate::{Mu, Sampled};

/// The sample limit of a stochastic run whose stopping rule has no limit, so that it terminates.
const FALLBACK_SAMPLE_LIMIT: u64 = 100_000_000;
/// The step limit of a deterministic run whose stopping rule has no reachable limit.
const FALLBACK_STEP_LIMIT: u64 = 10_000;

/// Resource limits of a run. `None` is unlimited.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Limits {
    pub steps: Option<u64>,
    pub samples: Option<u64>,
    pub time: Option<Duration>,
}

impl Limits {
    pub const NONE: Self = Self { steps: None, samples: None, time: None };

    /// The status for the first limit that has been reached, if any.
    pub fn check(self, step_count: u64, sample_count: u64, elapsed: Duration) -> Option<Status> {
        if self.steps.is_some_and(|limit| step_count >= limit) {
            Some(Status::StepLimit)
        } else if self.samples.is_some_and(|limit| sample_count >= limit) {
            Some(Status::SampleLimit)
        } else {
            self.time.is_some_and(|limit| elapsed >= limit).then_some(Status::TimeLimit)
        }
    }
}

/// A stopping rule. Rules combine with [`or`](Self::or). They are checked between steps, so the last
/// step may exceed a sample limit. A time limit also interrupts a step of the built-in solvers.
///
/// The default is [`CRITICAL`](Self::CRITICAL). Without a reachable limit, a run ends after 10⁸
/// samples, or 10⁴ steps if it is deterministic. A deterministic run also ends once it has converged,
/// unless it has both a given μ and a step limit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Stop {
    pub(crate) limits: Limits,
    pub(crate) max_residual: Option<f64>,
    pub(crate) tests_criticality: bool,
}

impl Default for Stop {
    fn default() -> Self {
        Self::CRITICAL
    }
}

impl Stop {
    /// No limit: the run continues until its stream ends.
    pub const END_OF_STREAM: Self =
        Self { limits: Limits::NONE, max_residual: None, tests_criticality: false };

    /// Stops when the estimate passes a scale-invariant criticality test.
    ///
    /// On a deterministic problem, a certified step decreases the objective by no more than roundoff,
    /// and no perturbed step finds a lower point. On a stochastic one, the effective sample size is at
    /// least max(2·10⁵, 500·dimension), and the mean step is within two standard errors of zero.
    pub const CRITICAL: Self = Self { tests_criticality: true, ..Self::END_OF_STREAM };

    /// Stops when the state has taken `step_limit` steps in total.
    pub fn steps(step_limit: u64) -> Self {
        Self { limits: Limits { steps: Some(step_limit), ..Limits::NONE }, ..Self::END_OF_STREAM }
    }

    /// Stops when the state has used `sample_limit` samples in total.
    pub fn samples(sample_limit: u64) -> Self {
        let limits = Limits { samples: Some(sample_limit), ..Limits::NONE };
        Self { limits, ..Self::END_OF_STREAM }
    }

    /// Stops when the current call has run for `time_limit`.
    pub fn time(time_limit: Duration) -> Self {
        Self { limits: Limits { time: Some(time_limit), ..Limits::NONE }, ..Self::END_OF_STREAM }
    }

    /// Stops when [`State::residual`](crate::State::residual) is at most `max_residual`, on steps that
    /// met their tolerance.
    pub fn residual(max_residual: f64) -> Self {
        Self { max_residual: Some(max_residual), ..Self::END_OF_STREAM }
    }

    /// Stops when either rule is met.
    pub fn or(self, other: Self) -> Self {
        fn combine<T>(a: Option<T>, b: Option<T>, select: impl Fn(T, T) -> T) -> Option<T> {
            a.into_iter().chain(b).reduce(select)
        }
        // `f64::max` would discard a NaN before `solve` could reject it.
        let max_or_nan = |a: f64, b: f64| if a >= b || a.is_nan() { a } else { b };
        Self {
            limits: Limits {
                steps: combine(self.limits.steps, other.limits.steps, Ord::min),
                samples: combine(self.limits.samples, other.limits.samples, Ord::min),
                time: combine(self.limits.time, other.limits.time, Ord::min),
            },
            max_residual: combine(self.max_residual, other.max_residual, max_or_nan),
            tests_criticality: self.tests_criticality || other.tests_criticality,
        }
    }

    /// Adds a fallback limit if this rule does not guarantee termination.
    pub(crate) fn with_fallback_limit(mut self, sampled: Sampled, mu: Mu) -> Self {
        // No run reaches the maximum of a type, so such a limit guarantees nothing.
        let Limits { steps, samples, time } = &mut self.limits;
        steps.take_if(|limit| *limit == u64::MAX);
        samples.take_if(|limit| *limit == u64::MAX);
        time.take_if(|limit| *limit == Duration::MAX);

        let has_step_limit = self.limits.steps.is_some();
        let is_unlimited = !has_step_limit && self.limits.time.is_none();
        if sampled == Sampled::Neither {
            self.tests_criticality |= !has_step_limit || mu == Mu::Automatic;
            if is_unlimited {
                self.limits.steps = Some(FALLBACK_STEP_LIMIT);
            }
        } else if is_unlimited && self != Self::END_OF_STREAM {
            self.limits.samples.get_or_insert(FALLBACK_SAMPLE_LIMIT);
        }
        self
    }
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The convergence test was met.
    Converged,
    /// The source has no more samples.
    EndOfStream,
    /// The step limit was reached.
    StepLimit,
    /// The sample limit was reached.
    SampleLimit,
    /// The time limit was reached.
    TimeLimit,
    /// Proximal steps failed to meet their tolerance: ten consecutive ones in a [`Run`](crate::Run).
    InexactStep,
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Converged => "converged",
            Self::EndOfStream => "end-of-stream",
            Self::StepLimit => "step-limit",
            Self::SampleLimit => "sample-limit",
            Self::TimeLimit => "time-limit",
            Self::InexactStep => "inexact-step",
        })
    }
}

/// The result of a run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The final [`State::estimate`](crate::State::estimate).
    pub x: Vec<f64>,
    /// Why the run ended.
    pub status: Status,
    /// The objective at `x`. On a stochastic problem it is the mean at recent estimates, on held-out
    /// batches. It is `None` before the first step, and from a [`Descent`](crate::Descent).
    pub objective: Option<f64>,
    /// The standard error of a sampled objective.
    pub standard_error: Option<f64>,
    /// The final [`State::residual`](crate::State::residual), or infinity if no step was taken.
    pub residual: f64,
    /// The total number of steps.
    pub steps: u64,
    /// The total number of samples.
    pub samples: u64,
    /// The number of steps in this call that did not meet their tolerance.
    pub inexact_steps: u64,
    /// The number of steps in this call whose batch sizes met neither of the theorem's conditions.
    pub steps_outside_theorem: u64,
}
