//! One step of ospDCA.

use std::time::Instant;

use super::state::State;
use crate::batch_size::{PlanInput, StepFeedback};
use crate::deterministic::{DeterministicStep, take_prescribed_step};
use crate::objective::{Objective, with_objective};
use crate::regularizer::Regularizer;
use crate::source::create_solver_generator;
use crate::stochastic::StepRequest;
use crate::subproblem::{SolverKind, SubproblemSolver};
use crate::vector::{norm, squared_distance};
use crate::{Batch, Condition, Error, Generator, Mu, Problem, Proximal, Sampled, Sizes, Solution};

/// Under [`Mu::Within`] on a deterministic problem, μ is divided by this factor after a certified step,
/// which descends for any μ, and is multiplied by it after any other. It is empirical.
const DETERMINISTIC_MU_FACTOR: f64 = 4.0;

/// A report of one step.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The step's index t, from 1.
    pub step: u64,
    /// The new iterate.
    pub x: Vec<f64>,
    /// ‖d‖, the distance from the previous iterate.
    pub step_norm: f64,
    /// The proximal weight. With a preconditioner it is the mean weight of the coordinates.
    pub mu: f64,
    /// The batch sizes.
    pub sizes: Sizes,
    /// The total number of samples, including this step's.
    pub samples: u64,
    /// Which of the theorem's conditions the batch sizes met.
    pub condition: Condition,
    /// The requested optimality gap of the subproblem.
    pub tolerance: f64,
    /// The optimality gap that the solver certified.
    pub gap: f64,
    /// Whether `gap` met the tolerance, or is as small as roundoff allows.
    pub certified: bool,
    /// Whether the average restarted at this iterate.
    pub restarted: bool,
    average: Option<Vec<f64>>,
}

impl Step {
    /// [`State::estimate`] after this step.
    pub fn estimate(&self) -> &[f64] {
        self.average.as_deref().unwrap_or(&self.x)
    }
}

impl State {
    /// Takes one step on batches of any size. A deterministic part takes an empty batch, and so does H
    /// under [`Sampled::Shared`]. An error leaves the state unchanged.
    ///
    /// By default a stochastic step calls `h` once and `g` twice, or a custom `proximal_step` instead of
    /// `g`. Every third step, or every custom one, also calls `g` and `h` at the estimate. With a given μ
    /// and tolerance, a deterministic step calls only `h` and a custom `proximal_step`, once each.
    pub fn step<P: Problem + ?Sized>(
        &mut self,
        problem: &P,
        g_batch: &P::Batch,
        h_batch: &P::Batch,
    ) -> Result<Step, Error> {
        self.step_with_deadline(problem, [g_batch, h_batch], None)
    }

    /// As [`step`](Self::step), with `solver` instead of [`Problem::proximal_step`]. It solves the
    /// subproblem on `g_batch`, and may retain state between steps.
    pub fn step_with<P: Problem + ?Sized>(
        &mut self,
        problem: &P,
        g_batch: &P::Batch,
        h_batch: &P::Batch,
        mut solver: impl FnMut(&Proximal<'_>) -> Result<Solution, Error>,
    ) -> Result<Step, Error> {
        let solver = &mut SubproblemSolver::Custom(&mut solver);
        self.take_step(problem, [g_batch, h_batch], solver, None)
    }

    pub(super) fn step_with_deadline<P: Problem + ?Sized>(
        &mut self,
        problem: &P,
        batches @ [g_batch, _]: [&P::Batch; 2],
        deadline: Option<Instant>,
    ) -> Result<Step, Error> {
        let mut proximal_step = |step: &Proximal<'_>| problem.proximal_step(step, g_batch);
        let mut solver = match self.solver_kind {
            Some(SolverKind::BuiltIn) => SubproblemSolver::BuiltIn,
            Some(SolverKind::Custom) | None => SubproblemSolver::Custom(&mut proximal_step),
        };
        let step = self.take_step(problem, batches, &mut solver, deadline)?;
        self.solver_kind = Some(solver.kind());
        Ok(step)
    }

    fn take_step<P: Problem + ?Sized>(
        &mut self,
        problem: &P,
        batches: [&P::Batch; 2],
        solver: &mut SubproblemSolver<'_>,
        deadline: Option<Instant>,
    ) -> Result<Step, Error> {
        if problem.sampled() != self.sampled {
            return Err(Error::SampledMismatch);
        }
        let sizes = self.measure_batches(batches)?;
        let regularizer = Regularizer::from_problem(problem);
        regularizer.validate(self.x.len())?;
        let prox_center =
            if self.has_started { self.x.clone() } else { regularizer.project(self.x.clone())? };
        let result = with_objective(problem, batches, deadline, |objective| match self.sampled {
            Sampled::Neither => self.take_deterministic_step(objective, solver, &prox_center),
            _ => self.take_stochastic_step(objective, solver, &prox_center, sizes),
        });
        result.map_err(|error| self.progress.diagnose_error(error))
    }

    fn measure_batches(&self, [g_batch, h_batch]: [&impl Batch; 2]) -> Result<Sizes, Error> {
        let check_size = |is_sampled, size, part| match (is_sampled, size) {
            (false, _) => Ok(0),
            (true, 0) => Err(Error::EmptyBatch { part }),
            (true, size) => Ok(size),
        };
        Ok(Sizes {
            g: check_size(self.sampled.has_g_batch(), g_batch.len(), "G")?,
            h: check_size(self.sampled.has_h_batch(), h_batch.len(), "H")?,
        })
    }

    /// The generator of the next step's random perturbations.
    fn create_generator(&self) -> Generator {
        create_solver_generator(self.settings.seed, self.step_count + 1)
    }

    fn take_deterministic_step(
        &mut self,
        objective: Objective<'_>,
        solver: &mut SubproblemSolver<'_>,
        prox_center: &[f64],
    ) -> Result<Step, Error> {
        let given_mu = self.mu.filter(|_| self.settings.mu != Mu::Automatic);
        let mut next_state = self.deterministic.clone();
        let DeterministicStep { solution, mu, tolerance, residual, is_critical } =
            match (given_mu, self.settings.tolerance) {
                (Some(mu), Some(tolerance)) => {
                    take_prescribed_step(objective, solver, prox_center, mu, tolerance)?
                }
                (_, given_tolerance) => next_state.take_step(
                    objective,
                    solver,
                    prox_center.to_vec(),
                    given_mu.map(|mu| mu.value),
                    given_tolerance,
                    &mut self.create_generator(),
                )?,
            };
        let step = self.accept_solution(prox_center, solution, mu, tolerance, Sizes::default())?;
        let mu_factor =
            if step.certified { DETERMINISTIC_MU_FACTOR.recip() } else { DETERMINISTIC_MU_FACTOR };
        self.mu = given_mu.map(|bounded| bounded.with_value(mu_factor * mu));
        self.progress.record_residual(residual, step.certified);
        self.deterministic = next_state;
        self.is_critical = is_critical;
        Ok(step)
    }

    fn take_stochastic_step(
        &mut self,
        objective: Objective<'_>,
        solver: &mut SubproblemSolver<'_>,
        prox_center: &[f64],
        sizes: Sizes,
    ) -> Result<Step, Error> {
        let settings = self.settings;
        let max_size = |sizes: Sizes| sizes.g.max(sizes.h) as f64;
        let adaptive_tolerance = (self.step_count > 0).then_some(self.progress.next_tolerance);
        let request = StepRequest {
            settings: &settings,
            step_index: self.step_count + 1,
            prox_center,
            mu: self.mu,
            tolerance: settings.tolerance.or(adaptive_tolerance),
            batch_size: max_size(sizes),
            requested_batch_size: max_size(self.sizes()),
        };
        let pending =
            self.stochastic.solve_step(objective, solver, &request, || self.create_generator())?;
        let solution = pending.solution.clone();
        let mu = pending.mu.value;
        let mut step = self.accept_solution(prox_center, solution, mu, pending.tolerance, sizes)?;
        let (next_mu, restarted) =
            self.stochastic.commit_step(objective.regularizer, &request, pending);
        step.restarted = restarted;
        step.average = settings.averaging.then(|| self.estimate().to_vec());

        let residual = self.stochastic.residual().unwrap_or(mu * step.step_norm);
        self.progress.record_residual(residual, step.certified);
        self.batch_plan = settings.sampling.plan_batches(&PlanInput {
            sampled: self.sampled,
            step_index: self.step_count + 1,
            automatic_size: self.stochastic.next_batch_size(prox_center.len()),
            min_batch_size: settings.min_batch_size,
            max_batch_size: settings.max_batch_size,
            last_step: Some(StepFeedback { mu, step_norm: step.step_norm, next_mu }),
        });
        self.mu = Some(next_mu);
        self.is_critical = self.stochastic.is_critical();
        Ok(step)
    }

    /// Moves to the new iterate. It is the last fallible operation of a step, and the first mutation.
    fn accept_solution(
        &mut self,
        prox_center: &[f64],
        Solution { x, gap, certified }: Solution,
        mu: f64,
        tolerance: f64,
        sizes: Sizes,
    ) -> Result<Step, Error> {
        self.progress.record_norm(norm(&x))?;
        let step_norm = squared_distance(&x, prox_center).sqrt();
        self.progress.update_tolerance(mu, step_norm, tolerance);
        // A batch that retains earlier samples already counts them.
        let discarded_count =
            if self.settings.sampling.retains_samples() { 0 } else { self.sample_count };
        self.sample_count = discarded_count.saturating_add(sizes.total() as u64);
        self.step_count += 1;
        self.x.copy_from_slice(&x);
        self.has_started = true;
        Ok(Step {
            step: self.step_count,
            step_norm,
            x,
            mu,
            sizes,
            samples: self.sample_count,
            condition: self.batch_plan.condition_met_by(sizes),
            tolerance,
            gap,
            certified,
            restarted: false,
            average: None,
        })
    }
}
