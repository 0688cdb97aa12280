//! One stochastic step: its solve, and the update of the controllers and the average.

use super::change_detection::{Validation, ValidationMonitor};
use super::criticality_test::CriticalityTest;
use super::iterate_averaging::{
    ActiveSetStats, IterateAverage, IterateMean, SHORT_WINDOW_EXPONENT, compute_update_weight,
};
use super::mu_controller::MuController;
use super::preconditioner::Preconditioner;
use super::solve::{StepRequest, compute_trial, evaluate_breaking_symmetry, try_full_solve};
use crate::error::{require_optional_vector, require_positive};
use crate::mu::BoundedMu;
use crate::objective::Objective;
use crate::regularizer::Regularizer;
use crate::subproblem::SubproblemSolver;
use crate::vector::{difference, dot, metric_dot, norm_inf, scaled_sum, update_moving_average};
use crate::{Error, Generator, Mu, Sampling, Settings, Solution};

// Where a comment gives no derivation, the value is empirical.

/// The first automatic batch size, and the minimum of later ones.
pub(crate) const MIN_BATCH_SIZE: f64 = 16.0;
/// The fraction of the error that a linearized step should remove.
const LINEARIZED_CONTRACTION: f64 = 1.0 / 16.0;
/// The fraction that a full solve should remove, and the maximum for any step.
const MAX_CONTRACTION: f64 = 0.25;
/// The minimum relaxation time, in samples for each unit of effective rank. With a shorter one the
/// iterates leave the region where the objective is nearly quadratic.
const MIN_RELAXATION_PER_RANK: f64 = 10.0;
/// A trend β divides the relaxation time by 1 + β × this constant.
const DRIFT_GAIN: f64 = 3.0;
/// The minimum effective sample size, in relaxation times. A shorter mean removes no fluctuation.
const MIN_WINDOW_RELAXATIONS: f64 = 4.0;
/// The controller's learning rates are divided by √(1 + the window in relaxation times / this constant),
/// which averages the noise out of μ.
const LEARNING_RATE_DECAY_START: f64 = 32.0;
/// The increase of ln μ after a rejected trial point or an inexact solve.
const LOG_MU_BACKOFF: f64 = 0.3;
/// The standard deviation of the change that noise causes in β over one window.
const TREND_LEARNING_RATE: f64 = 0.4;
/// The number of linearized steps for each validation. It is odd, so that a distribution of period 2 is
/// observed in both phases.
const VALIDATION_PERIOD: u64 = 3;
/// The finite-difference step in β of the lag statistic.
const TREND_DIFFERENCE_STEP: f64 = 0.25;
/// Two estimates within this relative distance differ only by roundoff.
const ESTIMATE_RELATIVE_TOLERANCE: f64 = 1e-13;

/// How a stochastic step solves its subproblem.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum StepKind {
    /// The step of [`crate::subproblem::linearized`].
    #[default]
    Linearized,
    /// A custom solver or the bundle method, in the Euclidean metric, to a tolerance set in advance.
    FullSolve,
}

/// What one stochastic step carries over to the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct StochasticState {
    pub preconditioner: Option<Preconditioner>,
    pub mu_controller: Option<MuController>,
    pub average: IterateAverage,
    pub monitor: ValidationMonitor,
    pub criticality_test: Option<CriticalityTest>,
    pub estimate: Option<Vec<f64>>,
    /// The fraction of the error that the last step was to remove.
    pub last_contraction: Option<f64>,
    pub last_step_kind: StepKind,
    /// The mean normal-cone component of the gradient at the estimate. Only full solves need it, because
    /// they report no subgradient of the regularizer.
    pub mean_normal: Option<Vec<f64>>,
}

/// A solved step that has not been applied to the state yet.
pub(crate) struct PendingStep {
    pub solution: Solution,
    pub tolerance: f64,
    pub mu: BoundedMu,
    contraction: f64,
    validation: Option<Validation>,
    /// `None` after a full solve.
    linearized: Option<LinearizedOutput>,
    /// Whether the trial point was rejected, or the full solve was inexact.
    needs_larger_mu: bool,
}

/// The output that only a linearized step has.
struct LinearizedOutput {
    preconditioner: Option<Preconditioner>,
    metric: Option<Vec<f64>>,
    regularizer_subgradient: Vec<f64>,
}

impl StochasticState {
    /// Continues an average that has the value `estimate`.
    pub fn from_estimate(estimate: Vec<f64>, effective_sample_size: f64) -> Self {
        let mut average = IterateAverage::default();
        let iterate = IterateMean::from_signs(estimate.clone(), true);
        average.add_iterate(iterate, effective_sample_size, effective_sample_size);
        let last_step_kind = StepKind::FullSolve;
        Self { average, estimate: Some(estimate), last_step_kind, ..Self::default() }
    }

    pub fn effective_sample_size(&self) -> f64 {
        self.average.effective_sample_size
    }

    /// The number of samples within which the iterates should correct an error. A trend means that they
    /// lag, so it shortens the time.
    fn relaxation_time(&self, dimension: usize) -> f64 {
        let rank =
            self.mu_controller.as_ref().map_or(dimension as f64, MuController::effective_rank);
        let speedup = 1.0 + DRIFT_GAIN * self.average.trend;
        ((rank * self.effective_sample_size()).sqrt() / speedup).max(MIN_RELAXATION_PER_RANK * rank)
    }

    /// A full solve has larger batches, because it is stable at any step size and has a higher fixed cost.
    pub fn next_batch_size(&self, dimension: usize) -> f64 {
        let contraction = match self.last_step_kind {
            StepKind::Linearized => LINEARIZED_CONTRACTION,
            StepKind::FullSolve => MAX_CONTRACTION,
        };
        let time = self.relaxation_time(dimension).min(self.effective_sample_size() / 2.0);
        (contraction * time).max(MIN_BATCH_SIZE)
    }

    fn compute_metric(&self, preconditioner: Option<&Preconditioner>) -> Option<Vec<f64>> {
        let factors = self.mu_controller.as_ref().and_then(MuController::coordinate_factors);
        preconditioner?.compute_metric(factors)
    }

    /// Makes all of a step's calls to `g`, `h` and the solver.
    pub fn solve_step(
        &self,
        objective: Objective<'_>,
        solver: &mut SubproblemSolver<'_>,
        request: &StepRequest<'_>,
        create_generator: impl FnOnce() -> Generator,
    ) -> Result<PendingStep, Error> {
        let &StepRequest { settings, prox_center, batch_size, .. } = request;
        // A short batch, as at the end of a stream, takes a proportionally shorter step. The paper's rule
        // needs μ before it has the batch size.
        let contraction = match settings.sampling {
            Sampling::Adaptive(_) => MAX_CONTRACTION,
            _ => (batch_size / self.relaxation_time(prox_center.len()))
                .min(MAX_CONTRACTION * (batch_size / request.requested_batch_size).min(1.0)),
        };
        let mu_factor = self.last_contraction.map_or(1.0, |last| last / contraction);
        let mu = request.mu.map(|mu| mu.with_value(mu.value * mu_factor));
        let validation = self.validate_estimate(objective, request)?;
        if let Some((solution, mu, tolerance)) = try_full_solve(objective, solver, request, mu)? {
            return Ok(PendingStep {
                needs_larger_mu: !solution.certified,
                solution,
                tolerance,
                mu,
                contraction,
                validation,
                linearized: None,
            });
        }

        let center = evaluate_breaking_symmetry(objective, prox_center, create_generator)?;
        let mut preconditioner = self.update_preconditioner(request, &center.gradient);
        let (metric, mut trial, mu) = loop {
            let metric = self.compute_metric(preconditioner.as_ref());
            match compute_trial(objective, &center, mu, metric.as_deref())? {
                Some((trial, mu)) => break (metric, trial, mu),
                // The set has no weighted projection.
                None => preconditioner = None,
            }
        };
        let needs_larger_mu = !trial.is_certified();
        let regularizer_subgradient = std::mem::take(&mut trial.regularizer_subgradient);
        let (solution, tolerance) =
            trial.into_solution(objective, &center, mu.value, metric.as_deref())?;
        let linearized = Some(LinearizedOutput { preconditioner, metric, regularizer_subgradient });
        Ok(PendingStep {
            solution,
            tolerance,
            mu,
            contraction,
            validation,
            linearized,
            needs_larger_mu,
        })
    }

    /// The preconditioner after this batch's `gradient`. The first step decides whether there is one.
    fn update_preconditioner(
        &self,
        &StepRequest { settings, batch_size, .. }: &StepRequest<'_>,
        gradient: &[f64],
    ) -> Option<Preconditioner> {
        let previous = self.preconditioner.as_ref();
        let is_enabled = match self.last_contraction {
            Some(_) => previous.is_some(),
            None => {
                settings.mu == Mu::Automatic && !matches!(settings.sampling, Sampling::Adaptive(_))
            }
        };
        let weight = batch_size / (self.effective_sample_size() + batch_size);
        is_enabled.then(|| Preconditioner::from_gradient(previous, gradient, batch_size, weight))
    }

    /// The batch of a full solve is four times as large, so each one validates, to detect a change point
    /// after as few samples.
    fn validation_period(&self) -> u64 {
        match self.last_step_kind {
            StepKind::Linearized => VALIDATION_PERIOD,
            StepKind::FullSolve => 1,
        }
    }

    /// Evaluates the estimate on this step's batches, if a validation is due.
    fn validate_estimate(
        &self,
        objective: Objective<'_>,
        request: &StepRequest<'_>,
    ) -> Result<Option<Validation>, Error> {
        let Settings { averaging, sampling, mu, .. } = *request.settings;
        let is_used = averaging || sampling == Sampling::Automatic || !matches!(mu, Mu::Fixed(_));
        let is_due = is_used && request.step_index.is_multiple_of(self.validation_period());
        let (true, Some(estimate), Some(contraction), Some(mu)) =
            (is_due, &self.estimate, self.last_contraction, request.mu)
        else {
            return Ok(None);
        };
        let (loss, gradient) = objective.evaluate_validation_loss(estimate)?;
        let regularizer = objective.regularizer;
        let metric = self.compute_metric(self.preconditioner.as_ref());
        let later_estimate = self.average.compute_estimate(
            self.average.trend + TREND_DIFFERENCE_STEP,
            regularizer,
            mu.value * contraction,
            metric.as_deref(),
            self.mean_normal.as_deref(),
        );
        let lag_statistic = later_estimate.and_then(|later| {
            let shift = difference(&later, estimate);
            let increase =
                dot(&gradient, &shift) + regularizer.value(&later) - regularizer.value(estimate);
            let statistic = -increase / metric_dot(metric.as_deref(), &shift, &shift).sqrt();
            let exceeds_roundoff =
                norm_inf(&shift) > ESTIMATE_RELATIVE_TOLERANCE * norm_inf(&later);
            (exceeds_roundoff && statistic.is_finite()).then_some(statistic)
        });
        Ok(Some(Validation { loss, gradient, lag_statistic }))
    }

    /// Applies a solved step. Returns the next μ, and whether the average restarted.
    pub fn commit_step(
        &mut self,
        regularizer: Regularizer<'_>,
        request: &StepRequest<'_>,
        pending: PendingStep,
    ) -> (BoundedMu, bool) {
        let &StepRequest { settings, prox_center, batch_size, .. } = request;
        let PendingStep { solution: Solution { x, .. }, mu, contraction, .. } = pending;
        let step = difference(&x, prox_center);
        let (iterate, metric) = match pending.linearized {
            Some(LinearizedOutput { preconditioner, metric, regularizer_subgradient }) => {
                self.preconditioner = preconditioner;
                self.last_step_kind = StepKind::Linearized;
                let active_set = ActiveSetStats::Subgradient(regularizer_subgradient);
                (IterateMean { x: x.clone(), active_set }, metric)
            }
            None => {
                self.preconditioner = None;
                self.last_step_kind = StepKind::FullSolve;
                (IterateMean::from_signs(x.clone(), !settings.plain_mean), None)
            }
        };
        let metric = metric.as_deref();
        self.last_contraction = Some(contraction);
        let restarted = pending.validation.is_some_and(|validation| {
            self.apply_validation(validation, regularizer, mu.value, batch_size)
        });
        let min_size = MIN_WINDOW_RELAXATIONS * batch_size / contraction;
        self.average.add_iterate(iterate, batch_size, min_size);
        let window = self.effective_sample_size();

        let weight = compute_update_weight(batch_size / window, SHORT_WINDOW_EXPONENT);
        let test = self.criticality_test.get_or_insert_with(|| CriticalityTest::new(step.len()));
        test.add_step(&step, mu.value, batch_size, weight);

        let decay = (1.0 + window * contraction / batch_size / LEARNING_RATE_DECAY_START).sqrt();
        let mut log_mu_change = if pending.needs_larger_mu { LOG_MU_BACKOFF } else { 0.0 };
        match &mut self.mu_controller {
            Some(controller) => {
                log_mu_change +=
                    controller.update_log_mu(prox_center, &step, metric, contraction, decay);
            }
            None => self.mu_controller = Some(MuController::new(prox_center, &step, metric)),
        }
        let next_mu = mu.with_value(mu.value * log_mu_change.exp());

        let estimate = self.average.compute_estimate(
            self.average.trend,
            regularizer,
            next_mu.value * contraction,
            metric,
            self.mean_normal.as_deref(),
        );
        self.estimate = Some(estimate.unwrap_or(x));
        (next_mu, restarted)
    }

    /// Updates the trend, and restarts the average at a change point. Returns whether it restarted.
    fn apply_validation(
        &mut self,
        validation: Validation,
        regularizer: Regularizer<'_>,
        mu: f64,
        batch_size: f64,
    ) -> bool {
        let window = self.effective_sample_size();
        let interval = self.validation_period() as f64 * batch_size;
        let normal = match (self.last_step_kind, &self.estimate) {
            (StepKind::FullSolve, Some(estimate)) => {
                let target = scaled_sum(estimate, -mu.recip(), &validation.gradient);
                regularizer.project(target.clone()).ok().map(|projection| {
                    Vec::from_iter(target.iter().zip(projection).map(|(t, p)| mu * (t - p)))
                })
            }
            _ => None,
        };
        self.mean_normal = normal.map(|normal| {
            let mut mean = self.mean_normal.take().unwrap_or_else(|| vec![0.0; normal.len()]);
            let weight = compute_update_weight(interval / window, SHORT_WINDOW_EXPONENT);
            update_moving_average(&mut mean, weight, &normal);
            mean
        });
        let (z_score, is_change_point) =
            self.monitor.add_validation(validation, batch_size, interval, window);
        self.average
            .shift_trend(TREND_LEARNING_RATE * z_score * (interval / window).min(1.0).sqrt());
        if is_change_point {
            self.average = IterateAverage::default();
            self.monitor = ValidationMonitor::default();
        }
        is_change_point
    }

    /// √(‖mean gradient mapping‖² + gradient variance / W), or `None` until the noise has been estimated.
    pub fn residual(&self) -> Option<f64> {
        let test = self.criticality_test.as_ref().filter(|_| self.monitor.has_noise_estimate())?;
        let metric = self.compute_metric(self.preconditioner.as_ref());
        let sampling_variance = self.monitor.gradient_variance / self.effective_sample_size();
        Some((test.squared_gradient_norm(metric.as_deref()) + sampling_variance).sqrt())
    }

    pub fn is_critical(&self) -> bool {
        self.criticality_test.as_ref().is_some_and(|test| test.is_met(self.effective_sample_size()))
    }

    pub fn validate(&self, dimension: usize) -> Result<(), Error> {
        self.preconditioner.iter().try_for_each(|value| value.validate(dimension))?;
        self.mu_controller.iter().try_for_each(|value| value.validate(dimension))?;
        self.criticality_test.iter().try_for_each(|value| value.validate(dimension))?;
        self.average.validate(dimension)?;
        self.monitor.validate(dimension)?;
        require_optional_vector("the estimate", self.estimate.as_deref(), dimension)?;
        require_optional_vector("the mean normal", self.mean_normal.as_deref(), dimension)?;
        self.last_contraction.map_or(Ok(()), |a| require_positive("the last contraction", a))
    }
}
