//! The two ways to solve a stochastic step: a full solve, and a linearized step.

use crate::mu::BoundedMu;
use crate::objective::{Evaluation, Objective};
use crate::subproblem::bundle::BundleLimits;
use crate::subproblem::linearized::LinearizedStep;
use crate::subproblem::{SolverKind, SubproblemSolver};
use crate::vector::{difference, dot, norm_inf, random_vector, scaled_sum};
use crate::{Error, Generator, Mu, Proximal, Settings, Solution};

/// The limit on the doublings of the initial μ, which allows a factor of 10¹⁸.
const MAX_INITIAL_DOUBLINGS: usize = 60;
/// The tolerance of the first full solve, as a fraction of the predicted decrease ‖gradient‖²/μ. It is
/// empirical.
const INITIAL_GAP_FRACTION: f64 = 1e-4;
/// Where the subgradients of g and h cancel exactly, h's is taken at this distance, relative to ‖x‖∞.
/// It is far above roundoff, and too small to bias the step.
const PERTURBATION_SCALE: f64 = 1e-6;

/// The input of one step.
pub(crate) struct StepRequest<'a> {
    pub settings: &'a Settings,
    pub step_index: u64,
    pub prox_center: &'a [f64],
    pub mu: Option<BoundedMu>,
    /// The tolerance of a full solve, if it is known.
    pub tolerance: Option<f64>,
    pub batch_size: f64,
    pub requested_batch_size: f64,
}

/// Solves the subproblem fully, and returns the solution, μ and the tolerance. Returns `None` if a
/// linearized step applies instead: the problem has no custom step, and neither μ nor the gap is fixed.
pub(super) fn try_full_solve(
    objective: Objective<'_>,
    solver: &mut SubproblemSolver<'_>,
    &StepRequest { settings, prox_center, tolerance, .. }: &StepRequest<'_>,
    mu: Option<BoundedMu>,
) -> Result<Option<(Solution, BoundedMu, f64)>, Error> {
    let is_prescribed = settings.tolerance.is_some() || matches!(settings.mu, Mu::Fixed(_));
    if !is_prescribed && solver.kind() == SolverKind::BuiltIn {
        return Ok(None);
    }
    let (h_subgradient, mu, tolerance) = match (mu, tolerance) {
        (Some(mu), Some(tolerance)) => (objective.h_subgradient(prox_center)?, mu, tolerance),
        _ => {
            let center = objective.evaluate(prox_center.to_vec())?;
            let mu = mu.unwrap_or_else(|| BoundedMu::estimate_at(&center, None));
            let predicted_decrease =
                (dot(&center.gradient, &center.gradient) / mu.value).min(1e300);
            (
                center.h_subgradient,
                mu,
                tolerance.unwrap_or(INITIAL_GAP_FRACTION * predicted_decrease),
            )
        }
    };
    let step = Proximal { anchor: prox_center, tilt: &h_subgradient, mu: mu.value, tolerance };
    let solution = if is_prescribed {
        Some(solver.solve(objective, &step, BundleLimits::TO_TOLERANCE)?)
    } else {
        solver.solve_if_custom(&step)?
    };
    Ok(solution.map(|solution| (solution, mu, tolerance)))
}

/// Evaluates `x`. A point of symmetry, such as the origin, is critical for every sample, so there the
/// subgradient of h is taken at a random nearby point.
pub(super) fn evaluate_breaking_symmetry(
    objective: Objective<'_>,
    x: &[f64],
    create_generator: impl FnOnce() -> Generator,
) -> Result<Evaluation, Error> {
    let mut point = objective.evaluate(x.to_vec())?;
    if point.gradient.iter().all(|&component| component == 0.0) {
        let x_scale = Some(norm_inf(x)).filter(|scale| scale.is_normal()).unwrap_or(1.0);
        let direction = random_vector(&mut create_generator(), x.len());
        let perturbed_x = scaled_sum(x, PERTURBATION_SCALE * x_scale, &direction);
        let h_subgradient =
            objective.h_subgradient(&objective.regularizer.project(perturbed_x)?)?;
        point.gradient = difference(&point.h_subgradient, &h_subgradient);
        point.h_subgradient = h_subgradient;
    }
    Ok(point)
}

/// The linearized step with its μ, or `None` if the set cannot project in `metric`. Without a `mu`, an
/// initial estimate is doubled until the step is certified.
pub(super) fn compute_trial(
    objective: Objective<'_>,
    center: &Evaluation,
    mu: Option<BoundedMu>,
    metric: Option<&[f64]>,
) -> Result<Option<(LinearizedStep, BoundedMu)>, Error> {
    let mut remaining_doublings = if mu.is_none() { MAX_INITIAL_DOUBLINGS } else { 0 };
    let mut mu = mu.unwrap_or_else(|| BoundedMu::estimate_at(center, metric));
    while let Some(trial) = LinearizedStep::compute(objective, center, mu.value, metric)? {
        if remaining_doublings == 0 || trial.is_certified() || trial.violates_convexity {
            return Ok(Some((trial, mu)));
        }
        remaining_doublings -= 1;
        mu = mu.with_value(2.0 * mu.value);
    }
    Ok(None)
}
