//! A proximal bundle method, which needs only values, subgradients and a projection.
//!
//! Cuts are minorants of φ(x) = ḡ(x) − tilt·x, and the quadratic is not linearized. A convex
//! combination of cuts is a cut, and one projection minimises a cut plus the quadratic over C. So any
//! weights give a lower bound, and the gap is valid however inexact the dual solve is.
//!
//! Trial points use a larger proximal weight about the best point so far, the stability center. Without
//! it they would oscillate with growing amplitude as μ falls below the curvature of ḡ.
//!
//! The ℓ1 term is not linearized either, so trial points have exact zeros. The dual program uses its
//! subgradient at the last trial point (alternating linearization).

mod cuts;

use cuts::{Bundle, CutKind};

use crate::error::{require_finite_output, require_non_negative, require_positive, require_vector};
use crate::objective::{Objective, call_oracle, with_objective};
use crate::regularizer::{ProxPoint, Regularizer};
use crate::vector::{add_scaled, difference, dot, norm, scaled_sum, squared_distance};
use crate::{Error, Problem, Proximal, Solution};

/// A solve stalls after this number of oracle calls, plus 4 for each coordinate, that do not reduce
/// the gap by 10%. It is empirical.
const MAX_STALLED_CALLS: usize = 100;
/// The maximum number of dual solves for one trial point. It is empirical.
const MAX_REFINEMENTS_PER_TRIAL: usize = 30;
/// The minimum certifiable gap, as a fraction of the magnitude of the objective's terms. It is about 50
/// times the machine epsilon.
const GAP_ROUNDOFF_FRACTION: f64 = 1e-14;
/// A trial point becomes the stability center (a serious step) if it achieves this fraction of the
/// predicted decrease.
const SERIOUS_STEP_FRACTION: f64 = 0.05;

/// The limits on the work of one solve.
#[derive(Clone, Copy)]
pub(crate) struct BundleLimits {
    /// The solve also ends when its gap is at most this fraction of the decrease so far.
    pub relative_gap: f64,
    pub max_oracle_calls: usize,
    /// The maximum total number of dual solves, beyond one for each oracle call.
    pub max_refinements: usize,
}

impl BundleLimits {
    /// Solves to the subproblem's tolerance.
    pub const TO_TOLERANCE: Self =
        Self { relative_gap: 0.0, max_oracle_calls: 5_000, max_refinements: usize::MAX };
}

/// Solves one subproblem of `problem` on G's `batch` by the built-in proximal bundle method.
///
/// It uses only `g`, `l1` and the projection. It certifies a gap down to the roundoff error of `g`. It
/// returns an uncertified solution after 5,000 calls of `g`, or when the gap stalls.
pub fn solve_by_bundle_method<P: Problem + ?Sized>(
    problem: &P,
    step: &Proximal<'_>,
    batch: &P::Batch,
) -> Result<Solution, Error> {
    with_objective(problem, [batch; 2], None, |objective| {
        solve(objective, step, BundleLimits::TO_TOLERANCE)
    })
}

pub(crate) fn solve(
    objective: Objective<'_>,
    step: &Proximal<'_>,
    limits: BundleLimits,
) -> Result<Solution, Error> {
    let dimension = step.anchor.len();
    require_positive("mu", step.mu)?;
    require_non_negative("the step tolerance", step.tolerance)?;
    require_vector("the proximal center `anchor`", step.anchor, dimension)?;
    require_vector("the linear term `tilt`", step.tilt, dimension)?;
    let regularizer = objective.regularizer;
    regularizer.validate(dimension)?;
    let evaluate = |x: Vec<f64>| {
        let (g, mut subgradient) = call_oracle(objective.g, &x);
        add_scaled(&mut subgradient, -1.0, step.tilt);
        Linearization { x, g, subgradient }
    };
    let center = evaluate(regularizer.project(step.anchor.to_vec())?);
    require_finite_output("g", center.g, &center.subgradient)?;
    let mut solver = BundleSolver {
        step,
        regularizer,
        prox_gradient: compute_prox_gradient(step, &center.x),
        bundle: Bundle::new(center.subgradient.clone()),
        center,
        l1_subgradient: Vec::new(),
        trial_weight: step.mu,
        streak: 0,
        relative_gap: limits.relative_gap,
        total_decrease: 0.0,
        remaining_refinements: limits.max_refinements,
    };

    let mut gap = f64::INFINITY;
    let mut reference_gap = f64::INFINITY;
    let mut stall_count = 0;
    for _ in 0..limits.max_oracle_calls {
        let trial = solver.compute_trial()?;
        gap = gap.min(trial.gap);
        if gap < 0.9 * reference_gap {
            reference_gap = gap;
            stall_count = 0;
        } else {
            stall_count += 1;
        }
        if gap <= solver.target_gap()
            || stall_count > MAX_STALLED_CALLS + 4 * dimension
            || objective.is_past_deadline()
        {
            break;
        }
        let point = evaluate(trial.x);
        if point.g == f64::INFINITY || norm(&point.subgradient) == f64::INFINITY {
            // With a small μ the first trial point can be distant enough for g to overflow.
            solver.trial_weight *= 100.0;
            continue;
        }
        require_finite_output("g", point.g, &point.subgradient)?;
        solver.update_model(point, trial.predicted_decrease)?;
    }
    require_finite_output("g", gap, &[solver.target_gap()])?;
    Ok(Solution { certified: gap <= solver.target_gap(), x: solver.center.x, gap })
}

/// A feasible point with the value of ḡ and a subgradient of φ.
struct Linearization {
    x: Vec<f64>,
    g: f64,
    subgradient: Vec<f64>,
}

/// The minimiser over C of a linear function plus the ℓ1 term and a quadratic.
struct ModelMinimizer {
    x: Vec<f64>,
    /// `x` minus the stability center.
    offset: Vec<f64>,
    /// The model's value at the stability center minus its minimum.
    decrease: f64,
    /// The unconstrained minimiser minus `x`, which lies in the normal cone of C.
    normal: Vec<f64>,
    l1_subgradient: Vec<f64>,
    /// The distance by which the ℓ1 term moved the point.
    shrinkage: f64,
}

impl ModelMinimizer {
    /// Whether `normal` exceeds roundoff.
    fn is_on_boundary(&self) -> bool {
        norm(&self.normal) > GAP_ROUNDOFF_FRACTION * (norm(&self.x) + self.shrinkage)
    }
}

/// The next point at which to call the oracle.
struct TrialPoint {
    x: Vec<f64>,
    /// The decrease from the stability center that the cuts predict.
    predicted_decrease: f64,
    /// An upper bound on the optimality gap of the stability center.
    gap: f64,
}

struct BundleSolver<'a> {
    step: &'a Proximal<'a>,
    regularizer: Regularizer<'a>,
    /// The stability center.
    center: Linearization,
    /// The gradient of the subproblem's quadratic at `center`.
    prox_gradient: Vec<f64>,
    /// The subgradient of the ℓ1 term at the last trial point.
    l1_subgradient: Vec<f64>,
    bundle: Bundle,
    /// The proximal weight for trial points, at least μ.
    trial_weight: f64,
    /// The number of consecutive serious steps at `trial_weight`, or minus that of null steps.
    streak: i32,
    relative_gap: f64,
    /// The subproblem's value at the proximal center minus its value at `center`.
    total_decrease: f64,
    remaining_refinements: usize,
}

fn compute_prox_gradient(step: &Proximal<'_>, x: &[f64]) -> Vec<f64> {
    x.iter().zip(step.anchor).map(|(x, prox_center)| step.mu * (x - prox_center)).collect()
}

impl BundleSolver<'_> {
    /// The maximum of the tolerance, the relative gap and the roundoff error.
    fn target_gap(&self) -> f64 {
        let Linearization { x, g, subgradient } = &self.center;
        let magnitude = g.abs() + (norm(subgradient) + norm(self.step.tilt)) * norm(x);
        let roundoff = GAP_ROUNDOFF_FRACTION * (magnitude + self.regularizer.value(x));
        self.step.tolerance.max(self.relative_gap * self.total_decrease).max(roundoff)
    }

    /// Minimises (subgradient + prox_gradient)·u + the ℓ1 term + (weight/2)‖u‖² over C, where u is the
    /// offset from the stability center.
    fn minimize_model(&self, subgradient: &[f64], weight: f64) -> Result<ModelMinimizer, Error> {
        let center = &self.center.x;
        let gradient: Vec<f64> =
            subgradient.iter().zip(&self.prox_gradient).map(|(s, p)| s + p).collect();
        let mut normal = scaled_sum(center, -1.0 / weight, &gradient);
        let prox_point = self.regularizer.prox(&normal, weight)?;
        let l1_decrease = self.regularizer.value(center) - prox_point.linearized_l1();
        let ProxPoint { x, l1_subgradient } = prox_point;
        add_scaled(&mut normal, -1.0 / weight, &l1_subgradient);
        add_scaled(&mut normal, -1.0, &x);
        let offset = difference(&x, center);
        let decrease =
            (l1_decrease - dot(&gradient, &offset) - weight / 2.0 * dot(&offset, &offset)).max(0.0);
        let shrinkage = norm(&l1_subgradient) / weight;
        Ok(ModelMinimizer { x, offset, decrease, normal, l1_subgradient, shrinkage })
    }

    /// The ℓ1 term at `x` minus that at the stability center.
    fn l1_increase(&self, x: &[f64]) -> f64 {
        self.regularizer.value(x) - self.regularizer.value(&self.center.x)
    }

    fn compute_trial(&mut self) -> Result<TrialPoint, Error> {
        let mu = self.step.mu;
        let target_gap = self.target_gap();
        let mut refinement_count = 0;
        loop {
            let mut shift = self.prox_gradient.clone();
            add_scaled(&mut shift, 1.0, &self.l1_subgradient);
            self.bundle.solve_dual(&shift, self.trial_weight);
            let (mut subgradient, error) = self.bundle.aggregate_cuts(CutKind::Objective);
            let gap = error + self.minimize_model(&subgradient, mu)?.decrease;
            let aggregate_minimizer = self.minimize_model(&subgradient, self.trial_weight)?;
            let max_decrease = error + aggregate_minimizer.decrease;
            if gap > target_gap && max_decrease <= target_gap / 2.0 && self.trial_weight > mu {
                // No decrease remains near the center, so only more distant cuts can reduce the gap.
                self.trial_weight = (self.trial_weight / 4.0).max(mu);
                self.streak = 0;
                continue;
            }
            // The minimiser of the cutting-plane model, in which the constraint cuts approximate C.
            add_scaled(&mut subgradient, 1.0, &self.bundle.aggregate_cuts(CutKind::Constraint).0);
            let trial = self.minimize_model(&subgradient, self.trial_weight)?;
            let linear_decrease = -self.bundle.evaluate_model(&trial.offset)
                - dot(&self.prox_gradient, &trial.offset)
                - self.l1_increase(&trial.x);
            let squared_offset = dot(&trial.offset, &trial.offset);
            let has_sufficient_decrease =
                linear_decrease - self.trial_weight / 2.0 * squared_offset >= max_decrease / 2.0;
            let is_fixed_point =
                !trial.is_on_boundary() && trial.l1_subgradient == self.l1_subgradient;
            refinement_count += 1;
            self.l1_subgradient.clone_from(&trial.l1_subgradient);
            if has_sufficient_decrease
                || is_fixed_point
                || gap <= target_gap
                || refinement_count >= MAX_REFINEMENTS_PER_TRIAL
                || self.remaining_refinements == 0
            {
                let predicted_decrease =
                    max_decrease.max(linear_decrease - mu / 2.0 * squared_offset);
                return Ok(TrialPoint { x: trial.x, predicted_decrease, gap });
            }
            self.remaining_refinements -= 1;
            // Each projection onto the boundary gives a supporting half-space of C.
            let second =
                (aggregate_minimizer.normal != trial.normal).then_some(aggregate_minimizer);
            let minimizers = [trial].into_iter().chain(second);
            for minimizer in minimizers.filter(ModelMinimizer::is_on_boundary) {
                let error = dot(&minimizer.normal, &minimizer.offset);
                self.bundle.add_cut(CutKind::Constraint, minimizer.normal, error);
            }
        }
    }

    /// Adds the cut at `point`, and makes that point the stability center after a serious step.
    fn update_model(&mut self, point: Linearization, predicted_decrease: f64) -> Result<(), Error> {
        let Proximal { tilt: linear_term, mu, .. } = *self.step;
        let offset = difference(&point.x, &self.center.x);
        let distance = norm(&offset);
        let increase = point.g - self.center.g - dot(linear_term, &offset);
        let error = dot(&point.subgradient, &offset) - increase;
        let subgradient_scale =
            norm(&point.subgradient) + norm(&self.center.subgradient) + norm(linear_term);
        let magnitude = point.g.abs() + self.center.g.abs() + subgradient_scale * distance;

        // Terms inside g can be as large as its curvature times ‖x‖², and cancel. At the origin nothing
        // reveals their magnitude, as in ln cosh x, so the test also has an absolute tolerance.
        let violation = (-error).max(dot(&self.center.subgradient, &offset) - increase);
        let curvature =
            squared_distance(&point.subgradient, &self.center.subgradient).sqrt() / distance;
        let x_norm = norm(&point.x);
        let term_magnitude = magnitude + (subgradient_scale + curvature * x_norm) * x_norm;
        if violation > 1e-10 + 1e-5 * term_magnitude {
            return Err(Error::NotConvex { violation });
        }
        // Lowering each cut by its roundoff error keeps a cut from a distant point a minorant.
        let roundoff = f64::EPSILON * magnitude;
        self.bundle.add_cut(CutKind::Objective, point.subgradient.clone(), error + roundoff);

        let quadratic_increase = dot(&self.prox_gradient, &offset) + mu / 2.0 * distance * distance;
        let decrease = -(increase + self.l1_increase(&point.x) + quadratic_increase);
        let decrease_ratio =
            if predicted_decrease > 0.0 { decrease / predicted_decrease } else { 0.0 };
        let is_serious_step = decrease_ratio >= SERIOUS_STEP_FRACTION;
        if is_serious_step {
            let has_cancellation = magnitude > 4.0 * point.g.abs();
            self.bundle.move_center(&offset, increase, roundoff * f64::from(has_cancellation));
            self.prox_gradient = compute_prox_gradient(self.step, &point.x);
            self.center = point;
            self.total_decrease += decrease;
        }
        self.update_trial_weight(is_serious_step, decrease_ratio, error / predicted_decrease);
        Ok(())
    }

    /// Kiwiel's proximity control: quadratic interpolation along the last trial step, after consecutive
    /// steps of the same kind.
    fn update_trial_weight(&mut self, is_serious: bool, decrease_ratio: f64, relative_error: f64) {
        let interpolated_factor = (2.0 * (1.0 - decrease_ratio)).clamp(0.1, 10.0);
        self.streak = if is_serious { self.streak.max(0) + 1 } else { self.streak.min(0) - 1 };
        let factor = match self.streak {
            2.. if decrease_ratio >= 0.5 => interpolated_factor,
            4.. => 0.5,
            // A cut with a small linearization error improves the model without a shorter step.
            ..=-3 if relative_error > 1.0 => interpolated_factor.min(2.0),
            _ => return,
        };
        self.trial_weight = (self.trial_weight * factor).max(self.step.mu);
        self.streak = self.streak.signum();
    }
}
