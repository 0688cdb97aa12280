//! The state of a run between two steps.

use super::progress::{Progress, RESIDUAL_WINDOW};
use crate::batch_size::{BatchPlan, PlanInput};
use crate::deterministic::DeterministicState;
use crate::error::{require, require_positive, require_vector};
use crate::mu::BoundedMu;
use crate::stochastic::{MIN_BATCH_SIZE, StochasticState};
use crate::subproblem::SolverKind;
use crate::{Error, Sampled, Sampling, Settings, Sizes, Stop};

/// The state of a run. It draws no samples itself: query [`sizes`](Self::sizes) and pass batches to
/// [`step`](Self::step), or let a [`Run`](crate::Run) do both.
///
/// With the `serde` feature it can be saved, and states that earlier releases saved can be loaded. It
/// resumes bit for bit on the same build and processor, if the format preserves floats exactly
/// (`serde_json` needs its `float_roundtrip` feature).
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub(crate) settings: Settings,
    pub(crate) sampled: Sampled,
    pub(crate) x: Vec<f64>,
    /// `None` while an automatic μ has no value to carry over.
    pub(crate) mu: Option<BoundedMu>,
    pub(crate) batch_plan: BatchPlan,
    pub(crate) progress: Progress,
    pub(crate) step_count: u64,
    pub(crate) sample_count: u64,
    /// Whether a step has been taken since the start or a warm start.
    pub(crate) has_started: bool,
    /// Whether the last step met the test of [`Stop::CRITICAL`].
    pub(crate) is_critical: bool,
    /// The solver of the problem's subproblems. It is `None` until one has been solved.
    pub(crate) solver_kind: Option<SolverKind>,
    pub(crate) stochastic: StochasticState,
    pub(crate) deterministic: DeterministicState,
}

impl State {
    /// The state at `x0`, for a problem that samples the given parts. The first step projects `x0`
    /// onto the feasible set.
    pub fn new(x0: &[f64], sampled: Sampled, settings: Settings) -> Result<Self, Error> {
        let state = Self {
            settings,
            sampled,
            x: x0.to_vec(),
            mu: settings.mu.initial_value(),
            batch_plan: plan_first_batches(&settings, sampled, MIN_BATCH_SIZE),
            progress: Progress::default(),
            step_count: 0,
            sample_count: 0,
            has_started: false,
            is_critical: false,
            solver_kind: None,
            stochastic: StochasticState::default(),
            deterministic: DeterministicState::default(),
        };
        state.validate()?;
        Ok(state)
    }

    /// Continues from an estimate `x` of the given effective sample size (see [`memory`](Self::memory)),
    /// with batch sizes to match. `mu` is the last [`Step::mu`](crate::Step::mu). Use it to transform the
    /// coordinates of a running fit, or to add coordinates.
    pub fn resume(
        x: &[f64],
        mu: f64,
        effective_sample_size: u64,
        sampled: Sampled,
        settings: Settings,
    ) -> Result<Self, Error> {
        let mut state = Self::new(x, sampled, settings)?;
        state.warm_start(x, mu)?;
        if sampled != Sampled::Neither && effective_sample_size > 0 {
            state.stochastic =
                StochasticState::from_estimate(x.to_vec(), effective_sample_size as f64);
            let automatic_size = state.stochastic.next_batch_size(x.len());
            state.batch_plan = plan_first_batches(&settings, sampled, automatic_size);
        }
        Ok(state)
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let dimension = self.x.len();
        self.settings.validate()?;
        require_positive("the number of coordinates", dimension as f64)?;
        require_vector("x", &self.x, dimension)?;
        self.stochastic.validate(dimension)?;
        self.deterministic.validate(dimension)?;
        self.mu.iter().try_for_each(BoundedMu::validate)?;
        self.batch_plan.validate(self.sampled, self.settings.max_batch_size)?;
        // The index of a generator stream holds the step count and two flag bits.
        require(self.step_count < 1 << 62, "the step count", self.step_count as f64, "below 2^62")?;
        self.progress.validate()
    }

    /// The numbers of fresh samples that the next step requests.
    pub fn sizes(&self) -> Sizes {
        self.batch_plan.requested
    }

    /// The last iterate.
    pub fn x(&self) -> &[f64] {
        &self.x
    }

    /// The best estimate of a critical point: the weighted average of the iterates if averaging is
    /// enabled, and otherwise the last iterate.
    pub fn estimate(&self) -> &[f64] {
        self.stochastic.estimate.as_deref().filter(|_| self.settings.averaging).unwrap_or(&self.x)
    }

    /// The effective sample size of the estimate. It grows with a stationary stream, stays bounded
    /// under drift, and is reset after a change point.
    pub fn memory(&self) -> u64 {
        self.stochastic.effective_sample_size() as u64
    }

    /// The number of steps taken.
    pub fn steps(&self) -> u64 {
        self.step_count
    }

    /// The number of samples used.
    pub fn samples(&self) -> u64 {
        self.sample_count
    }

    /// An estimate of the distance from criticality, in the units of a subgradient, or `None` before
    /// the first step.
    ///
    /// On a deterministic problem it is μ‖d‖, plus the change in h's subgradient and √(2μ·gap). On a
    /// stochastic one it combines the norm of the recent mean of μd with its sampling error, and is the
    /// maximum over the last five steps.
    pub fn residual(&self) -> Option<f64> {
        self.has_started.then(|| self.progress.max_residual(self.residual_window()))
    }

    fn residual_window(&self) -> usize {
        if self.sampled == Sampled::Neither { 1 } else { RESIDUAL_WINDOW }
    }

    /// Whether the criticality test or the residual threshold of `stop` is met, on certified steps.
    pub(super) fn has_converged(&self, stop: &Stop) -> bool {
        let meets_threshold = |max_residual: f64| {
            // Zero steps are no evidence of criticality until the noise has been estimated.
            let is_residual_reliable = self.sampled == Sampled::Neither
                || self.settings.sampling != Sampling::Automatic
                || self.stochastic.monitor.has_noise_estimate();
            is_residual_reliable && self.residual().is_some_and(|residual| residual <= max_residual)
        };
        self.progress.certified_step_count >= self.residual_window()
            && (stop.tests_criticality && self.is_critical
                || stop.max_residual.is_some_and(meets_threshold))
    }

    /// Increases μ to `min_mu` if it is smaller, within the bounds of μ.
    ///
    /// With autocorrelated samples the iterates appear to lag, and the automatic μ decreases without
    /// limit. A problem with a custom step should then keep μ above its curvature.
    pub fn raise_mu(&mut self, min_mu: f64) {
        self.mu = self.mu.map(|mu| mu.with_value(mu.value.max(min_mu)));
    }

    /// Decreases μ to `max_mu` if it is larger, within the bounds of μ.
    pub fn lower_mu(&mut self, max_mu: f64) {
        self.mu = self.mu.map(|mu| mu.with_value(mu.value.min(max_mu)));
    }

    /// Continues from `x` with the proximal weight `mu`, which is clamped to the bounds of μ. The step
    /// and sample counts are retained, and the average is reset. A deterministic problem with
    /// [`Mu::Automatic`](crate::Mu::Automatic) ignores `mu`.
    pub fn warm_start(&mut self, x: &[f64], mu: f64) -> Result<(), Error> {
        require_vector("x", x, self.x.len())?;
        require_positive("mu", mu)?;
        self.x.copy_from_slice(x);
        self.has_started = false;
        self.is_critical = false;
        self.stochastic = StochasticState::default();
        self.deterministic = DeterministicState::default();
        self.mu = Some(self.mu.unwrap_or(BoundedMu::automatic(mu)).with_value(mu));
        self.progress.certified_step_count = 0;
        Ok(())
    }
}

fn plan_first_batches(settings: &Settings, sampled: Sampled, automatic_size: f64) -> BatchPlan {
    settings.sampling.plan_batches(&PlanInput {
        sampled,
        step_index: 1,
        automatic_size,
        min_batch_size: settings.min_batch_size,
        max_batch_size: settings.max_batch_size,
        last_step: None,
    })
}
