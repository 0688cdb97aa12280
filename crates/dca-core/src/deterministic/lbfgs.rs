//! Projected L-BFGS on f = g − h, between DC steps. It models the curvature of f, so a convex term that
//! g and h share does not slow it. It never increases f, which preserves the convergence of DCA.

use std::collections::VecDeque;

use crate::Error;
use crate::objective::{Evaluation, Objective};
use crate::vector::{add_scaled, difference, dot, norm, scaled_sum};

/// The number of stored curvature pairs, within the usual range of 3 to 20.
const HISTORY_LENGTH: usize = 6;
/// The iteration limit of one call. The next outer step resumes the descent.
const MAX_ITERATIONS: usize = 5_000;
/// The constants c₁ (sufficient decrease) and c₂ (curvature) of the Wolfe conditions, at their usual
/// values for quasi-Newton methods.
const WOLFE_DECREASE: f64 = 1e-4;
const WOLFE_CURVATURE: f64 = 0.9;
/// The initial budget of line-search evaluations. The budget never exceeds twice this number.
const INITIAL_EVALUATION_BUDGET: usize = 40;
/// If a quasi-Newton step fails at this fraction of its length, the history is discarded.
const MIN_QUASI_NEWTON_STEP: f64 = 1e-3;
/// Values that differ by at most this fraction of |g| + |h| + |f|, about 5 machine epsilons, are equal.
const VALUE_ROUNDOFF_FRACTION: f64 = 1e-15;
/// The descent ends when ‖gradient‖ × the length scale is at most this fraction of |g| + |h| + |f|.
const GRADIENT_RELATIVE_TOLERANCE: f64 = 1e-10;
/// It also ends when no coordinate changes by more than this fraction of its magnitude.
const COORDINATE_RELATIVE_TOLERANCE: f64 = 1e-14;
/// It also ends after this number of iterations, plus √dimension, that neither decrease f nor halve
/// the gradient norm. It is empirical.
const MAX_STALLED_ITERATIONS: usize = 10;
/// It also ends beyond this norm of x, before its square overflows. The caller reports divergence.
const MAX_ITERATE_NORM: f64 = 1e130;

/// The pair (s, y) of L-BFGS, with s·y.
struct CurvaturePair {
    step: Vec<f64>,
    gradient_change: Vec<f64>,
    inner_product: f64,
}

/// How a line search maps x + t·direction to a feasible point.
#[derive(Clone, Copy)]
pub(super) enum SearchPath {
    /// By the projection onto C.
    Projected,
    /// By the proximal operator of the regularizer, with the step size t·`step_size`.
    Proximal { step_size: f64 },
}

/// Descends from `point`. The first step is 1% of `length_scale`, and the convergence test treats a
/// coordinate as having at least the magnitude `min_coordinate_scale`.
pub(super) fn minimize(
    objective: Objective<'_>,
    mut point: Evaluation,
    length_scale: f64,
    min_coordinate_scale: f64,
) -> Result<Evaluation, Error> {
    // The inverse curvature along the last step, which scales the initial inverse Hessian.
    let mut step_size = 0.01 * length_scale / norm(&point.gradient);
    if !step_size.is_normal() {
        return Ok(point);
    }
    let mut history = VecDeque::<CurvaturePair>::new();
    let mut gradient = compute_gradient_mapping(objective, &point, step_size)?;
    let mut mapping_step_size = step_size;
    let mut budget = INITIAL_EVALUATION_BUDGET;
    let mut best_value = point.value;
    let mut best_gradient_norm = norm(&gradient);
    let mut stall_count = 0;
    for iteration in 0..MAX_ITERATIONS {
        let x_norm = norm(&point.x);
        if norm(&gradient) * length_scale.max(x_norm)
            <= GRADIENT_RELATIVE_TOLERANCE * point.magnitude()
            || x_norm > MAX_ITERATE_NORM
            || objective.is_past_deadline()
        {
            break;
        }
        // A smooth problem needs about one evaluation for each iteration. More than 1.5 on average
        // indicates kinks, which the bundle method handles better.
        budget = (budget + 1 + iteration % 2).min(2 * INITIAL_EVALUATION_BUDGET);
        let mut direction = compute_direction(&history, &gradient, step_size);
        // Restoring the gradient component that the regularizer cancels keeps the step on its face.
        for ((d, mapped), full) in direction.iter_mut().zip(&gradient).zip(&point.gradient) {
            *d += mapping_step_size * (mapped - full);
        }
        let min_step = if history.is_empty() { 0.0 } else { MIN_QUASI_NEWTON_STEP };
        let path = SearchPath::Proximal { step_size: mapping_step_size };
        let Some(next) = search_line(objective, &point, &direction, path, min_step, &mut budget)
        else {
            if history.is_empty() || budget == 0 {
                break;
            }
            history.clear();
            continue;
        };
        let step = difference(&next.x, &point.x);
        point = next;
        let is_negligible = |(change, x): (&f64, &f64)| {
            change.abs() <= COORDINATE_RELATIVE_TOLERANCE * x.abs().max(min_coordinate_scale)
        };
        if step.iter().zip(&point.x).all(is_negligible) {
            break;
        }

        let next_gradient = compute_gradient_mapping(objective, &point, step_size)?;
        mapping_step_size = step_size;
        let gradient_change = difference(&next_gradient, &gradient);
        let inner_product = dot(&step, &gradient_change);
        let inverse_curvature = inner_product / dot(&gradient_change, &gradient_change);
        if inner_product > 0.0 && inverse_curvature.is_normal() {
            step_size = inverse_curvature;
            history.truncate(HISTORY_LENGTH - 1);
            history.push_front(CurvaturePair { step, gradient_change, inner_product });
        }
        gradient = next_gradient;

        let gradient_norm = norm(&gradient);
        if point.value < best_value - VALUE_ROUNDOFF_FRACTION * point.magnitude()
            || gradient_norm < best_gradient_norm / 2.0
        {
            best_value = point.value;
            best_gradient_norm = best_gradient_norm.min(gradient_norm);
            stall_count = 0;
        } else {
            stall_count += 1;
        }
        if stall_count > MAX_STALLED_ITERATIONS + point.x.len().isqrt() {
            break;
        }
    }
    Ok(point)
}

/// (x − prox(x − step_size·gradient)) / step_size
fn compute_gradient_mapping(
    objective: Objective<'_>,
    point: &Evaluation,
    step_size: f64,
) -> Result<Vec<f64>, Error> {
    let target = scaled_sum(&point.x, -step_size, &point.gradient);
    let prox_x = objective.regularizer.prox(&target, step_size.recip())?.x;
    // Where the proximal operator is the identity, the gradient itself has no cancellation error.
    let component = |j: usize| match prox_x[j] == target[j] {
        true => point.gradient[j],
        false => (point.x[j] - prox_x[j]) / step_size,
    };
    Ok((0..prox_x.len()).map(component).collect())
}

/// The two-loop recursion. `history` has the newest pair first.
fn compute_direction(
    history: &VecDeque<CurvaturePair>,
    gradient: &[f64],
    step_size: f64,
) -> Vec<f64> {
    let mut direction: Vec<f64> = gradient.iter().map(|g| -g).collect();
    let mut alphas = [0.0; HISTORY_LENGTH];
    for (pair, alpha) in history.iter().zip(&mut alphas) {
        *alpha = dot(&pair.step, &direction) / pair.inner_product;
        add_scaled(&mut direction, -*alpha, &pair.gradient_change);
    }
    direction.iter_mut().for_each(|d| *d *= step_size);
    for (pair, alpha) in history.iter().zip(alphas).rev() {
        let beta = dot(&pair.gradient_change, &direction) / pair.inner_product;
        add_scaled(&mut direction, alpha - beta, &pair.step);
    }
    direction
}

/// Searches along `path` from t = 1. It extrapolates while the curvature condition fails, or backtracks
/// until f decreases or t ≤ `min_step`. Each evaluation decrements `budget`.
pub(super) fn search_line(
    objective: Objective<'_>,
    start: &Evaluation,
    direction: &[f64],
    path: SearchPath,
    min_step: f64,
    budget: &mut usize,
) -> Option<Evaluation> {
    let regularizer = objective.regularizer;
    let mut t = 1.0;
    let mut best = None::<Evaluation>;
    while *budget > 0 && t > min_step && !objective.is_past_deadline() {
        *budget -= 1;
        let target = scaled_sum(&start.x, t, direction);
        let feasible_x = match path {
            SearchPath::Projected => regularizer.project(target),
            SearchPath::Proximal { step_size } => {
                regularizer.prox(&target, (t * step_size).recip()).map(|point| point.x)
            }
        };
        let Ok(x) = feasible_x else { break };
        let step = difference(&x, &start.x);
        let trial = objective.evaluate_unchecked(x);
        let l1_increase = regularizer.value(&trial.x) - regularizer.value(&start.x);
        let [start_derivative, trial_derivative] =
            [start, &trial].map(|point| dot(&point.gradient, &step) + l1_increase);
        let increase = trial.value - start.value;
        // Where the values differ only by roundoff, the directional derivatives decide (the approximate
        // Wolfe conditions of Hager and Zhang).
        let roundoff = VALUE_ROUNDOFF_FRACTION * start.magnitude();
        let has_approximate_decrease =
            increase.abs() <= roundoff && start_derivative + trial_derivative < roundoff;
        let is_acceptable = increase.is_finite()
            && trial_derivative.is_finite()
            && (increase <= WOLFE_DECREASE * start_derivative.min(0.0) || has_approximate_decrease);
        if is_acceptable
            && best.as_ref().is_none_or(|best| trial.value <= best.value && trial.x != best.x)
        {
            best = Some(trial);
            if t < 1.0 || trial_derivative >= WOLFE_CURVATURE * start_derivative {
                break;
            }
            t *= 4.0;
        } else if best.is_some() {
            break;
        } else {
            // The minimiser of the quadratic through both values and the initial derivative.
            let fraction = 0.5 * start_derivative / (start_derivative - increase);
            t *= if fraction > 0.1 { fraction.min(0.5) } else { 0.1 };
        }
    }
    best
}
