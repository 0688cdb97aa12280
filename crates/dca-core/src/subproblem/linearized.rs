//! The default step on a stochastic problem, solved only as accurately as its noise warrants.
//!
//! Linearizing ḡ at the proximal center gives a trial point and a lower bound. One more call gives ḡ at
//! the trial point, and the linearization error there is the gap. A gap of at most ½μ‖d‖² leaves a
//! decrease of ½μ‖d‖² on the batch, and is summable wherever the sampling error is.
//!
//! If g and h share a large convex term, ḡ has much more curvature than f̄. So when the test fails, the
//! linearization error of h̄ is subtracted from the gap, which then bounds the shortfall of f̄ from the
//! decrease that an exact step guarantees. If that test fails too, the bundle method takes over.

use super::bundle::{self, BundleLimits};
use crate::objective::{Evaluation, Objective, call_oracle};
use crate::regularizer::Regularizer;
use crate::vector::{difference, dot, metric_dot};
use crate::{Error, Proximal, Solution};

/// The tolerance of the trial point, as a fraction of μ‖d‖².
const TRIAL_GAP_FRACTION: f64 = 0.5;
/// The tolerance of the bundle method after a rejected trial, as a fraction of that trial's μ‖d‖². It
/// is smaller because a rejected trial overestimates ‖d‖. It is empirical.
const FALLBACK_GAP_FRACTION: f64 = 0.02;
/// That solve also ends when its gap is at most its decrease, since sampling error dominates the step.
const FALLBACK_LIMITS: BundleLimits =
    BundleLimits { relative_gap: 1.0, max_oracle_calls: 200, max_refinements: 100 };
/// The minimum tolerance, as a fraction of |g| + |h| + |f|. It allows for roundoff in a batch mean.
const MIN_RELATIVE_TOLERANCE: f64 = 1e-13;
/// The subgradient inequality may be violated by this fraction of the linear terms. It is empirical.
const CONVEXITY_RELATIVE_TOLERANCE: f64 = 0.01;

/// The minimiser of the linearization of ḡ − h̄ plus the regularizer and the quadratic.
pub(crate) struct LinearizedStep {
    x: Vec<f64>,
    gap: f64,
    tolerance: f64,
    /// Whether ḡ violated the subgradient inequality. The bundle method then distinguishes roundoff
    /// from an incorrect oracle.
    pub violates_convexity: bool,
    /// The subgradient of the regularizer at `x`: a normal of C plus a subgradient of the ℓ1 term.
    pub regularizer_subgradient: Vec<f64>,
}

impl LinearizedStep {
    /// Returns `None` if there is a `metric` and the set has no weighted projection.
    pub fn compute(
        objective: Objective<'_>,
        center: &Evaluation,
        mu: f64,
        metric: Option<&[f64]>,
    ) -> Result<Option<Self>, Error> {
        let weight = |j: usize| metric.map_or(mu, |metric| mu * metric[j]);
        let coordinates = center.x.iter().zip(&center.gradient).enumerate();
        let mut target: Vec<f64> = coordinates.map(|(j, (x, s))| x - s / weight(j)).collect();
        let Some(prox_point) = objective.regularizer.prox_in_metric(&target, mu, metric)? else {
            return Ok(None);
        };
        let l1_error = objective.regularizer.value(&prox_point.x) - prox_point.linearized_l1();
        let x = prox_point.x;
        let d = difference(&x, &center.x);
        let (g, g_subgradient) = call_oracle(objective.g, &x);
        // Convexity puts the increase of ḡ between its directional derivatives at both ends.
        let min_increase = dot(&center.gradient, &d) + dot(&center.h_subgradient, &d);
        let max_increase = dot(&g_subgradient, &d);
        let increase = g - center.g;
        let roundoff = MIN_RELATIVE_TOLERANCE * center.magnitude();
        let slack =
            CONVEXITY_RELATIVE_TOLERANCE * (min_increase.abs() + max_increase.abs()) + roundoff;
        let violates_convexity = increase < min_increase - slack || increase > max_increase + slack;

        let mut gap = increase - min_increase + l1_error;
        let tolerance = (TRIAL_GAP_FRACTION * mu * metric_dot(metric, &d, &d)).max(roundoff);
        if gap > tolerance && gap.is_finite() {
            let (h, _) = call_oracle(objective.h, &x);
            if h.is_finite() {
                gap = (gap - (h - center.h - dot(&center.h_subgradient, &d))).max(0.0);
            }
        }
        target.iter_mut().zip(&x).enumerate().for_each(|(j, (t, x))| *t = (*t - x) * weight(j));
        Ok(Some(Self { x, gap, tolerance, violates_convexity, regularizer_subgradient: target }))
    }

    pub fn is_certified(&self) -> bool {
        !self.violates_convexity && self.gap.is_finite() && self.gap <= self.tolerance
    }

    /// Returns this point if it is certified, and otherwise the bundle method's, with its tolerance.
    pub fn into_solution(
        self,
        objective: Objective<'_>,
        center: &Evaluation,
        mu: f64,
        metric: Option<&[f64]>,
    ) -> Result<(Solution, f64), Error> {
        if self.is_certified() {
            let solution = Solution { x: self.x, gap: self.gap.max(0.0), certified: true };
            return Ok((solution, self.tolerance));
        }
        let tolerance = (FALLBACK_GAP_FRACTION / TRIAL_GAP_FRACTION * self.tolerance).min(1e300);
        let step = Proximal { anchor: &center.x, tilt: &center.h_subgradient, mu, tolerance };
        let solution = match metric {
            Some(metric) => solve_in_metric(objective, &step, metric)?,
            None => bundle::solve(objective, &step, FALLBACK_LIMITS)?,
        };
        let tolerance = if solution.certified { tolerance.max(solution.gap) } else { tolerance };
        Ok((solution, tolerance))
    }
}

/// Runs the bundle method in the variables z_j = √m_j·x_j, in which `metric` is Euclidean.
fn solve_in_metric(
    objective: Objective<'_>,
    step: &Proximal<'_>,
    metric: &[f64],
) -> Result<Solution, Error> {
    let scales: Vec<f64> = metric.iter().map(|m| m.sqrt()).collect();
    let scale = |v: &mut [f64]| v.iter_mut().zip(&scales).for_each(|(v, scale)| *v *= scale);
    let unscale = |v: &mut [f64]| v.iter_mut().zip(&scales).for_each(|(v, scale)| *v /= scale);
    let unscale_and_project = |z: &mut [f64]| {
        unscale(z);
        objective.regularizer.set.project_weighted(z, metric);
    };
    let g = |z: &[f64], subgradient: &mut [f64]| {
        // Roundoff in the change of variables may leave C.
        let mut x = z.to_vec();
        unscale_and_project(&mut x);
        let value = (objective.g)(&x, subgradient);
        unscale(subgradient);
        value
    };
    let set = |z: &mut [f64]| {
        unscale_and_project(z);
        scale(z);
    };
    let [mut prox_center, mut linear_term, mut l1] =
        [step.anchor, step.tilt, objective.regularizer.l1].map(<[f64]>::to_vec);
    scale(&mut prox_center);
    unscale(&mut linear_term);
    unscale(&mut l1);
    let regularizer = Regularizer { set: &set, l1: &l1 };
    let scaled_objective = Objective { g: &g, regularizer, ..objective };
    let scaled_step = Proximal { anchor: &prox_center, tilt: &linear_term, ..*step };
    let mut solution = bundle::solve(scaled_objective, &scaled_step, FALLBACK_LIMITS)?;
    unscale_and_project(&mut solution.x);
    Ok(solution)
}
