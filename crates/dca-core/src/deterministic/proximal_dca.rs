//! Proximal DCA on a deterministic problem. The default step accelerates, takes a DC step and, if that
//! gives no decrease, tries perturbed DC steps.

use super::lbfgs::{self, SearchPath};
use super::perturbation;
use super::resolution::Resolution;
use crate::driver::progress::require_bounded_norm;
use crate::error::{require_non_negative, require_positive, require_vector};
use crate::mu::BoundedMu;
use crate::objective::{Evaluation, Objective};
use crate::subproblem::SubproblemSolver;
use crate::subproblem::bundle::{self, BundleLimits};
use crate::vector::{difference, norm, norm_inf, squared_distance};
use crate::{Error, Generator, Proximal, Solution};

/// The gap of a step, as a fraction of its own decrease or of the previous one. The step then achieves
/// about 99% of the decrease of an exact step.
const GAP_FRACTION: f64 = 0.01;
/// An inexact step multiplies later values of μ by this factor, which makes their subproblems easier,
/// up to a total of [`MAX_MU_MULTIPLIER`]. Both are empirical.
const MU_MULTIPLIER_GROWTH: f64 = 10.0;
const MAX_MU_MULTIPLIER: f64 = 1e4;
/// An objective below this value counts as unbounded, because only overflow ended the descent.
const MIN_OBJECTIVE: f64 = -1e200;
/// The limit on the bundle method's additional dual solves. They cost much more than oracle calls, and
/// the next L-BFGS phase uses the time better.
const MAX_BUNDLE_REFINEMENTS: usize = 500;
/// The limit on evaluations in the line search along the last DC step. It is empirical.
const MAX_BOOST_EVALUATIONS: usize = 12;
/// That line search backtracks to no less than this multiple of the DC step. It is empirical.
const MIN_BOOST_STEP: f64 = 0.2;
/// Without objective values, a step of at most this fraction of ‖x‖ counts as convergence.
const STEP_RELATIVE_TOLERANCE: f64 = 1e-9;

/// What the default step carries over to the next one.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DeterministicState {
    pub last_step: Option<LastDcStep>,
    /// The maximum of ‖x‖∞ over the run.
    pub max_abs_coordinate: f64,
    /// The factor by which inexact steps have increased μ.
    pub mu_multiplier: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LastDcStep {
    pub direction: Vec<f64>,
    /// The decrease of the objective.
    pub decrease: f64,
}

impl Default for DeterministicState {
    fn default() -> Self {
        Self { last_step: None, max_abs_coordinate: 0.0, mu_multiplier: 1.0 }
    }
}

/// The result of one step.
pub(crate) struct DeterministicStep {
    pub solution: Solution,
    pub mu: f64,
    pub tolerance: f64,
    pub residual: f64,
    /// Whether the step met the criticality test.
    pub is_critical: bool,
}

/// A DC step with a given μ and tolerance. With a custom solver it never calls `g`.
pub(crate) fn take_prescribed_step(
    objective: Objective<'_>,
    solver: &mut SubproblemSolver<'_>,
    prox_center: &[f64],
    mu: BoundedMu,
    tolerance: f64,
) -> Result<DeterministicStep, Error> {
    let h_subgradient = objective.h_subgradient(prox_center)?;
    let step = Proximal { anchor: prox_center, tilt: &h_subgradient, mu: mu.value, tolerance };
    let solution = solver.solve(objective, &step, BundleLimits::TO_TOLERANCE)?;
    let step_norm = squared_distance(&solution.x, prox_center).sqrt();
    // This bounds the residual at the initial μ, so a decreasing μ cannot cause false convergence.
    let residual = mu.value.max(mu.initial) * step_norm;
    let is_critical =
        solution.certified && step_norm <= STEP_RELATIVE_TOLERANCE * norm(prox_center);
    Ok(DeterministicStep { solution, mu: mu.value, tolerance, residual, is_critical })
}

impl DeterministicState {
    /// Takes one step from `x`. With a `given_mu` it is neither accelerated nor perturbed. An error
    /// leaves `self` unchanged.
    pub fn take_step(
        &mut self,
        objective: Objective<'_>,
        solver: &mut SubproblemSolver<'_>,
        x: Vec<f64>,
        given_mu: Option<f64>,
        given_tolerance: Option<f64>,
        rng: &mut Generator,
    ) -> Result<DeterministicStep, Error> {
        let mut center = objective.evaluate(x)?;
        let initial_value = center.value;
        let mut max_abs_coordinate = self.max_abs_coordinate.max(norm_inf(&center.x));
        let mut resolution = Resolution::measure(objective, &center, max_abs_coordinate, rng)?;
        if given_mu.is_none() {
            center = self.accelerate(objective, center, &resolution)?;
            max_abs_coordinate = max_abs_coordinate.max(norm_inf(&center.x));
            if center.value < MIN_OBJECTIVE {
                return Err(Error::Unbounded { norm: max_abs_coordinate });
            }
            require_bounded_norm(max_abs_coordinate)?;
            resolution = Resolution::measure(objective, &center, max_abs_coordinate, rng)?;
        }

        let mu = given_mu.unwrap_or(self.mu_multiplier * resolution.mu());
        let min_decrease = given_tolerance.unwrap_or(resolution.min_decrease);
        let relative_gap = if given_tolerance.is_some() { 0.0 } else { GAP_FRACTION };
        let create_subproblem = |expected_decrease: f64| {
            let expected_decrease = expected_decrease.max(initial_value - center.value);
            let tolerance =
                given_tolerance.unwrap_or(min_decrease.max(GAP_FRACTION * expected_decrease));
            Proximal { anchor: &center.x, tilt: &center.h_subgradient, mu, tolerance }
        };
        // A custom solver needs an absolute gap. The bundle method tracks its own decrease instead.
        let last_decrease = self.last_step.as_ref().map(|step| step.decrease);
        let mut step =
            create_subproblem(last_decrease.unwrap_or(GAP_FRACTION * center.magnitude()));
        let mut solution = match solver.solve_if_custom(&step)? {
            Some(solution) => solution,
            None => {
                step = create_subproblem(0.0);
                let limits = BundleLimits {
                    relative_gap,
                    max_refinements: MAX_BUNDLE_REFINEMENTS,
                    ..BundleLimits::TO_TOLERANCE
                };
                bundle::solve(objective, &step, limits)?
            }
        };

        let next = objective.evaluate(solution.x.clone())?;
        let decrease = center.value - next.value;
        let mut residual = mu * squared_distance(&next.x, &center.x).sqrt()
            + squared_distance(&next.h_subgradient, &center.h_subgradient).sqrt()
            + (2.0 * mu * solution.gap.max(0.0)).sqrt();
        let mut is_critical = solution.certified && decrease.max(step.tolerance) <= min_decrease;
        if is_critical && given_mu.is_none() {
            if let Some(lower) =
                perturbation::find_lower_point(objective, solver, &next, &resolution, rng)?
            {
                // The mean slope towards the lower point.
                residual = (next.value - lower.value) / squared_distance(&lower.x, &next.x).sqrt();
                solution.x = lower.x;
                is_critical = false;
            }
            is_critical &= !objective.is_past_deadline();
        }

        if !solution.certified && !objective.is_past_deadline() {
            self.mu_multiplier = (MU_MULTIPLIER_GROWTH * self.mu_multiplier).min(MAX_MU_MULTIPLIER);
        }
        let direction = difference(&next.x, &center.x);
        self.last_step = Some(LastDcStep { direction, decrease: decrease.max(0.0) });
        self.max_abs_coordinate = max_abs_coordinate;
        let tolerance = step.tolerance.max(relative_gap * decrease);
        Ok(DeterministicStep { solution, mu, tolerance, residual, is_critical })
    }

    /// A line search along the last DC step (boosted DCA), and then L-BFGS. A DC step is too short
    /// where g has more curvature than f.
    fn accelerate(
        &self,
        objective: Objective<'_>,
        mut point: Evaluation,
        resolution: &Resolution,
    ) -> Result<Evaluation, Error> {
        if let Some(LastDcStep { direction, .. }) = &self.last_step {
            let mut budget = MAX_BOOST_EVALUATIONS;
            let path = SearchPath::Projected;
            point =
                lbfgs::search_line(objective, &point, direction, path, MIN_BOOST_STEP, &mut budget)
                    .unwrap_or(point);
        }
        let min_scale = resolution.coordinate_scales.iter().copied().fold(f64::MAX, f64::min);
        lbfgs::minimize(objective, point, resolution.length_scale(), 1e-6 * min_scale)
    }

    pub fn validate(&self, dimension: usize) -> Result<(), Error> {
        if let Some(LastDcStep { direction, decrease }) = &self.last_step {
            require_vector("the last step", direction, dimension)?;
            require_non_negative("the last decrease", *decrease)?;
        }
        require_non_negative("the maximum absolute coordinate", self.max_abs_coordinate)?;
        require_positive("the multiplier of mu", self.mu_multiplier)
    }
}
