//! Unaccelerated proximal DCA on a deterministic problem that has its own subproblem solver.

use std::time::Instant;

use super::outer_loop::{FinalEstimate, Iteration, StepQuality, run_outer_loop};
use crate::error::{require_finite_output, require_non_negative, require_positive, require_vector};
use crate::termination::Limits;
use crate::vector::{norm, squared_distance};
use crate::{Condition, Error, Outcome, Proximal, Solution, Status};

/// The factor by which μ increases after an inexact step, and decreases after a step that the
/// proximal term shortened. It is empirical.
const MU_UPDATE_FACTOR: f64 = 100.0;
/// The lower bound of μ, as a fraction of its initial value. It is empirical.
const MIN_RELATIVE_MU: f64 = 1e-5;
/// [`ConvergenceTest::Criticality`] ends a descent after this number of inexact steps in total. μ never
/// exceeds its initial value, so further attempts would repeat the failure.
const MAX_INEXACT_STEPS: u64 = 3;

/// A deterministic problem g − h, given by the two operations of DCA. Both may retain state, such as a
/// factorization or the residuals at the last solution.
///
/// Constraints are part of [`solve`](Self::solve). They may be nonconvex, provided that the start is
/// feasible and `solve` returns a global minimiser: each step then still decreases g − h.
pub trait Tuned {
    /// Writes a subgradient of h at `x` into `h_subgradient`, which is zero on entry.
    fn tilt(&mut self, x: &[f64], h_subgradient: &mut [f64]);

    /// Solves one step's subproblem, constraints included.
    fn solve(&mut self, step: &Proximal<'_>) -> Result<Solution, Error>;
}

/// Proximal DCA on a [`Tuned`] problem. It evaluates neither g nor h, so a step costs one solve and one
/// subgradient of h.
///
/// ```
/// use dca_core::{Descent, Error, Proximal, Solution, Status, Tuned};
///
/// /// x² − |x|
/// struct DoubleWell;
///
/// impl Tuned for DoubleWell {
///     fn tilt(&mut self, x: &[f64], h_subgradient: &mut [f64]) {
///         h_subgradient[0] = x[0].signum();
///     }
///     fn solve(&mut self, step: &Proximal<'_>) -> Result<Solution, Error> {
///         let x = (step.tilt[0] + step.mu * step.anchor[0]) / (2.0 + step.mu);
///         Ok(Solution { x: vec![x], gap: 0.0, certified: true })
///     }
/// }
///
/// let outcome = Descent { mu: 1e-10, tolerance: 1e-9, steps: 100 }.run(&mut DoubleWell, &[3.0])?;
/// assert!(outcome.status == Status::Converged && (outcome.x[0] - 0.5).abs() < 1e-9);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Descent {
    /// The initial proximal weight. With a very small one, each step nearly minimises the convex
    /// majorant.
    pub mu: f64,
    /// The optimality gap of each step, and the threshold of [`ConvergenceTest::Criticality`]. It is
    /// absolute, for x and g − h of order 1.
    pub tolerance: f64,
    /// The step limit.
    pub steps: u64,
}

/// The test that ends a [`Descent`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ConvergenceTest {
    /// The residual ‖∂g(x) − ∂h(x)‖∞ is at most [`Descent::tolerance`]. μ decreases while it limits the
    /// steps, and three inexact steps end the descent.
    Criticality,
    /// The step norm ‖d‖ is at most this threshold. μ is fixed, and the residual is μ‖d‖. If the last
    /// step is not certified, the status is [`Status::InexactStep`].
    StepNorm(f64),
}

impl Descent {
    /// [`run_until`](Self::run_until) with [`ConvergenceTest::Criticality`].
    pub fn run(self, problem: &mut (impl Tuned + ?Sized), start: &[f64]) -> Result<Outcome, Error> {
        self.run_until(ConvergenceTest::Criticality, problem, start)
    }

    /// Descends from `start` until `test` is met. The outcome's x is the solution of the last solve.
    pub fn run_until(
        self,
        test: ConvergenceTest,
        problem: &mut (impl Tuned + ?Sized),
        start: &[f64],
    ) -> Result<Outcome, Error> {
        require_positive("mu", self.mu)?;
        require_positive("the step tolerance", self.tolerance)?;
        require_vector("x", start, start.len())?;
        if let ConvergenceTest::StepNorm(threshold) = test {
            require_non_negative("the step norm threshold", threshold)?;
        }
        let iteration = DescentIteration {
            problem,
            settings: self,
            test,
            x: start.to_vec(),
            h_subgradient: None,
            mu: self.mu,
            step_count: 0,
            inexact_step_count: 0,
            residual: None,
            status: None,
        };
        run_outer_loop(iteration, Limits { steps: Some(self.steps), ..Limits::NONE })
    }
}

struct DescentIteration<'a, T: ?Sized> {
    problem: &'a mut T,
    settings: Descent,
    test: ConvergenceTest,
    x: Vec<f64>,
    /// A subgradient of h at `x`, if the convergence test has computed one.
    h_subgradient: Option<Vec<f64>>,
    mu: f64,
    step_count: u64,
    inexact_step_count: u64,
    residual: Option<f64>,
    status: Option<Status>,
}

impl<T: Tuned + ?Sized> Iteration for DescentIteration<'_, T> {
    fn take_step(&mut self, _: Option<Instant>) -> Result<Option<StepQuality>, Error> {
        let prox_center = std::mem::take(&mut self.x);
        let h_subgradient = match self.h_subgradient.take() {
            Some(subgradient) => subgradient,
            None => self.compute_h_subgradient(&prox_center)?,
        };
        let mu = self.mu;
        let tolerance = self.settings.tolerance;
        let step = Proximal { anchor: &prox_center, tilt: &h_subgradient, mu, tolerance };
        let solution = self.problem.solve(&step)?;
        solution.validate(prox_center.len())?;
        let Solution { x, certified, .. } = solution;
        self.step_count += 1;
        self.inexact_step_count += u64::from(!certified);

        let step_norm = squared_distance(&x, &prox_center).sqrt();
        self.status = match self.test {
            ConvergenceTest::Criticality => {
                self.test_criticality(&step, &x, step_norm, certified)?
            }
            ConvergenceTest::StepNorm(threshold) => {
                self.residual = Some(mu * step_norm);
                let status = if certified { Status::Converged } else { Status::InexactStep };
                (step_norm <= threshold).then_some(status)
            }
        };
        self.x = x;
        Ok(Some(StepQuality { certified, condition: Condition::Exact }))
    }

    fn check_termination(&self) -> Option<Status> {
        self.status
    }

    fn step_count(&self) -> u64 {
        self.step_count
    }

    fn sample_count(&self) -> u64 {
        0
    }

    fn into_estimate(self) -> Result<FinalEstimate, Error> {
        let Self { x, residual, .. } = self;
        Ok(FinalEstimate { x, objective: None, standard_error: None, residual })
    }
}

impl<T: Tuned + ?Sized> DescentIteration<'_, T> {
    fn compute_h_subgradient(&mut self, x: &[f64]) -> Result<Vec<f64>, Error> {
        let mut subgradient = vec![0.0; x.len()];
        self.problem.tilt(x, &mut subgradient);
        require_finite_output("h", 0.0, &subgradient)?;
        Ok(subgradient)
    }

    /// Updates the residual and μ after `step` gave `x`, and returns a status if the descent ends.
    fn test_criticality(
        &mut self,
        step: &Proximal<'_>,
        x: &[f64],
        step_norm: f64,
        certified: bool,
    ) -> Result<Option<Status>, Error> {
        let Descent { mu: initial_mu, tolerance, .. } = self.settings;
        let h_subgradient = self.compute_h_subgradient(x)?;
        let mut residual = compute_residual(step, x, [&h_subgradient; 2]);
        if residual > tolerance {
            // At a kink of h, roundoff selects the side, so the subgradients of both sides count.
            let scale_x = |factor: f64| Vec::from_iter(x.iter().map(|x| factor * x));
            let inner = self.compute_h_subgradient(&scale_x(1.0 - tolerance))?;
            let outer = self.compute_h_subgradient(&scale_x(1.0 + tolerance))?;
            residual = residual.min(compute_residual(step, x, [&inner, &outer]));
        }
        self.residual = Some(residual);
        self.h_subgradient = Some(h_subgradient);

        // The decrease that a gradient of norm μ‖d‖ gives over a distance of the order of ‖x‖. A nearly
        // flat objective needs long steps, which even a very small μ shortens.
        let potential_decrease = self.mu * step_norm * (norm(x) / 10.0).max(1.0);
        let min_mu = MIN_RELATIVE_MU * initial_mu;
        if self.inexact_step_count == MAX_INEXACT_STEPS {
            return Ok(Some(Status::InexactStep));
        } else if !certified {
            self.mu = (self.mu * MU_UPDATE_FACTOR).min(initial_mu);
        } else if potential_decrease > tolerance && self.inexact_step_count == 0 && self.mu > min_mu
        {
            self.mu = (self.mu / MU_UPDATE_FACTOR).max(min_mu);
        } else if residual <= tolerance {
            return Ok(Some(Status::Converged));
        }
        Ok(None)
    }
}

/// By the optimality of `x`, tilt − μd is a subgradient of g there. Returns its ∞-norm distance from the
/// box that two subgradients of h span.
fn compute_residual(step: &Proximal<'_>, x: &[f64], [a, b]: [&[f64]; 2]) -> f64 {
    let distance_to_interval = |j: usize| {
        let g_subgradient = step.tilt[j] - step.mu * (x[j] - step.anchor[j]);
        (g_subgradient - a[j].max(b[j])).max(a[j].min(b[j]) - g_subgradient)
    };
    (0..x.len()).map(distance_to_interval).fold(0.0, f64::max)
}
