//! Escape from a critical point that is not a minimum.
//!
//! The linearization of h at any point is a minorant of h, so a DC step may take h's subgradient from
//! a perturbed point. A small perturbation selects another active piece of h at a kink (Pang,
//! Razaviyayn and Alvarado 2017), or breaks the symmetry of a saddle. A large one may reach another
//! basin.

use super::lbfgs;
use super::resolution::Resolution;
use crate::objective::{Evaluation, Objective, call_oracle};
use crate::subproblem::SubproblemSolver;
use crate::subproblem::bundle::BundleLimits;
use crate::vector::{difference, dot, norm_inf, random_vector, scaled_sum};
use crate::{Error, Generator, Proximal};

/// The radii of the perturbations, in units of the maximum coordinate scale: one local radius and two
/// that reach other basins. They are empirical.
const RELATIVE_RADII: [f64; 3] = [1e-4, 0.5, 2.0];
/// The number of random directions at each radius. Each is tried with both signs.
const DIRECTION_COUNT: usize = 4;
/// A perturbed step only has to find a decrease, so it is solved inexactly.
const PERTURBED_STEP_LIMITS: BundleLimits =
    BundleLimits { relative_gap: 0.1, max_oracle_calls: 50, max_refinements: 30 };
/// An escape must decrease the objective by this multiple of [`Resolution::min_decrease`], so that a
/// refinement of the same point does not count.
const MIN_DECREASE_FACTOR: f64 = 100.0;

/// Searches for a point whose objective is significantly lower than that of the critical `point`.
pub(super) fn find_lower_point(
    objective: Objective<'_>,
    solver: &mut SubproblemSolver<'_>,
    point: &Evaluation,
    resolution: &Resolution,
    rng: &mut Generator,
) -> Result<Option<Evaluation>, Error> {
    let target_value = point.value - MIN_DECREASE_FACTOR * resolution.min_decrease;
    for radius in RELATIVE_RADII.map(|r| r * norm_inf(&resolution.coordinate_scales)) {
        let mut tried_subgradients = vec![point.h_subgradient.clone()];
        let mut best = None::<Evaluation>;
        for _ in 0..DIRECTION_COUNT {
            let direction = random_vector(rng, point.x.len());
            for signed_radius in [radius, -radius] {
                // Errors are ignored, because a correct oracle may overflow at a distant point.
                let target = scaled_sum(&point.x, signed_radius, &direction);
                let Ok(perturbed_x) = objective.regularizer.project(target) else { continue };
                let (h, h_subgradient) = call_oracle(objective.h, &perturbed_x);
                if tried_subgradients.contains(&h_subgradient) || objective.is_past_deadline() {
                    continue;
                }
                // A step gives a net decrease only if it exceeds this, so the gap is relative to it.
                let linearization_error =
                    point.h - h - dot(&h_subgradient, &difference(&point.x, &perturbed_x));
                let tolerance = (PERTURBED_STEP_LIMITS.relative_gap * linearization_error)
                    .max(resolution.min_decrease);
                let mu = resolution.mu();
                let step = Proximal { anchor: &point.x, tilt: &h_subgradient, mu, tolerance };
                let result = solver.solve(objective, &step, PERTURBED_STEP_LIMITS);
                tried_subgradients.push(h_subgradient);
                if let Ok(candidate) = result.and_then(|solution| objective.evaluate(solution.x))
                    && candidate.x != point.x
                    && best.as_ref().is_none_or(|best| candidate.value < best.value)
                {
                    best = Some(candidate);
                }
            }
        }
        let Some(best) = best else { continue };
        let refined = lbfgs::minimize(objective, best, resolution.length_scale(), radius)?;
        if refined.value < target_value {
            return Ok(Some(refined));
        }
    }
    Ok(None)
}
