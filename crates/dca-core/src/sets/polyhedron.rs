//! The projection of v is x(λ) = clamp(v − W⁻¹Aᵀλ), where λ maximises a concave, piecewise quadratic
//! dual with gradient Ax(λ) − b. An active-set Newton method finds λ. Bounds have no multipliers, so
//! they add no dual variables and hold exactly.

use super::Bounds;
use crate::cholesky::Cholesky;
use crate::error::require_vector;
use crate::vector::{add_scaled, dot, metric_dot, norm, norm_inf};
use crate::{Error, FeasibleSet};

/// A constraint is satisfied if its violation is at most this fraction of the magnitude of x, which is
/// about 50 times the machine epsilon.
const FEASIBILITY_TOLERANCE: f64 = 1e-14;
/// At a degenerate vertex, roundoff may prevent that. A relative violation of at most this constant is
/// accepted after one more Newton step.
const DEGENERATE_FEASIBILITY_TOLERANCE: f64 = 1e-9;
/// A constraint enters the active set only if its violation is at least this multiple of the residual of
/// the active constraints, so that roundoff does not activate it. It is empirical.
const MIN_ENTERING_VIOLATION_RATIO: f64 = 1e4;
/// The ridge term of the dual Hessian, as a fraction of aᵀW⁻¹a. It keeps the Newton step finite where
/// constraints are linearly dependent, or all coordinates of one are at their bounds.
const RELATIVE_RIDGE: f64 = 1e-10;

/// Linear equalities and inequalities, within a box.
///
/// ```
/// use dca_core::sets::{Bounds, FeasibleSet, Polyhedron};
///
/// let orthant = Bounds::new(vec![0.0; 3], vec![f64::INFINITY; 3])?;
/// let set = Polyhedron::within(orthant).equal(&[1.0, 1.0, 1.0], 1.0)?.at_most(&[1.0, 0.0, 0.0], 0.25)?;
/// let mut x = [2.0, 1.0, -1.0];
/// set.project(&mut x);
/// assert!((x[0] - 0.25).abs() < 1e-12 && (x[1] - 0.75).abs() < 1e-12 && x[2] == 0.0);
/// # Ok::<(), dca_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Polyhedron {
    bounds: Bounds,
    constraints: Vec<LinearConstraint>,
    feasible_point: Vec<f64>,
}

/// normal·x ≤ rhs, or normal·x = rhs, with a unit normal.
#[derive(Clone, Debug, PartialEq)]
struct LinearConstraint {
    normal: Vec<f64>,
    rhs: f64,
    is_equality: bool,
}

impl LinearConstraint {
    fn residual(&self, x: &[f64]) -> f64 {
        dot(&self.normal, x) - self.rhs
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Equal,
    AtMost,
    AtLeast,
}

impl Polyhedron {
    /// The whole space of the given dimension, to which constraints can be added.
    pub fn new(dimension: usize) -> Self {
        let [lower, upper] = [f64::NEG_INFINITY, f64::INFINITY].map(|bound| vec![bound; dimension]);
        Self::within(Bounds { lower, upper })
    }

    /// A box, to which constraints can be added.
    pub fn within(bounds: Bounds) -> Self {
        let mut feasible_point = vec![0.0; bounds.lower.len()];
        bounds.project(&mut feasible_point);
        Self { bounds, constraints: Vec::new(), feasible_point }
    }

    /// Adds a·x = b. Returns [`Error::EmptySet`] if the set becomes empty.
    pub fn equal(self, a: &[f64], b: f64) -> Result<Self, Error> {
        self.add_constraint(a, Relation::Equal, b)
    }

    /// Adds a·x ≤ b. Returns [`Error::EmptySet`] if the set becomes empty.
    pub fn at_most(self, a: &[f64], b: f64) -> Result<Self, Error> {
        self.add_constraint(a, Relation::AtMost, b)
    }

    /// Adds a·x ≥ b. Returns [`Error::EmptySet`] if the set becomes empty.
    pub fn at_least(self, a: &[f64], b: f64) -> Result<Self, Error> {
        self.add_constraint(a, Relation::AtLeast, b)
    }

    fn add_constraint(mut self, a: &[f64], relation: Relation, b: f64) -> Result<Self, Error> {
        require_vector("a constraint's coefficient vector", a, self.feasible_point.len())?;
        require_vector("a constraint's right-hand side", &[b], 1)?;
        let sign = if relation == Relation::AtLeast { -1.0 } else { 1.0 };
        let divisor = sign * if norm(a) > 0.0 { norm(a) } else { 1.0 };
        self.constraints.push(LinearConstraint {
            normal: a.iter().map(|a| a / divisor).collect(),
            rhs: b / divisor,
            is_equality: relation == Relation::Equal,
        });
        let projection = self.compute_projection(&self.feasible_point, vec![1.0; a.len()]);
        self.feasible_point = projection.ok_or(Error::EmptySet)?;
        Ok(self)
    }

    /// `None` if the iteration finds no feasible point.
    fn compute_projection(&self, target: &[f64], inverse_weights: Vec<f64>) -> Option<Vec<f64>> {
        let equalities = self.constraints.iter().filter(|constraint| constraint.is_equality);
        let mut dual = DualIterate {
            bounds: &self.bounds,
            inverse_weights,
            unclamped_x: target.to_vec(),
            active: equalities.map(|constraint| (constraint, 0.0)).collect(),
        };
        let mut x = target.to_vec();
        let mut nearly_feasible_x = None;
        for _ in 0..1_000 + 10 * self.constraints.len() {
            x.copy_from_slice(&dual.unclamped_x);
            self.bounds.project(&mut x);
            let scale =
                Some(norm(&x) + norm_inf(&self.feasible_point)).filter(|s| s.is_finite())?;
            let loose_tolerance = DEGENERATE_FEASIBILITY_TOLERANCE * scale;
            let active_residuals = dual.active.iter().map(|(active, _)| active.residual(&x).abs());
            let active_residual = active_residuals.fold(0.0, f64::max);
            if active_residual <= loose_tolerance {
                let most_violated = (self.constraints.iter())
                    .map(|constraint| (constraint, constraint.residual(&x)))
                    .max_by(|(_, a), (_, b)| a.total_cmp(b))
                    .filter(|&(_, violation)| violation > active_residual);
                let violation = most_violated.map_or(active_residual, |(_, violation)| violation);
                if violation <= FEASIBILITY_TOLERANCE * scale
                    || (violation <= loose_tolerance && nearly_feasible_x.is_some())
                {
                    return Some(x);
                } else if violation <= loose_tolerance {
                    nearly_feasible_x = Some(x.clone());
                } else if violation >= MIN_ENTERING_VIOLATION_RATIO * active_residual {
                    dual.active.extend(most_violated.map(|(constraint, _)| (constraint, 0.0)));
                }
            }
            dual.take_newton_step(&x);
        }
        nearly_feasible_x
    }

    /// Fills `x` with NaN on a dimension mismatch or a failure, which a run reports as an error.
    fn project_in_place(&self, x: &mut [f64], inverse_weights: Vec<f64>) {
        let dimensions_match =
            x.len() == self.feasible_point.len() && inverse_weights.len() == x.len();
        match dimensions_match.then(|| self.compute_projection(x, inverse_weights)).flatten() {
            Some(projection) => x.copy_from_slice(&projection),
            None => x.fill(f64::NAN),
        }
    }
}

struct DualIterate<'a> {
    bounds: &'a Bounds,
    inverse_weights: Vec<f64>,
    /// v − W⁻¹Aᵀλ.
    unclamped_x: Vec<f64>,
    /// The active constraints, with their multipliers.
    active: Vec<(&'a LinearConstraint, f64)>,
}

impl DualIterate<'_> {
    fn take_newton_step(&mut self, x: &[f64]) {
        // A coordinate that is clamped to a bound does not contribute to the Hessian.
        let free_weight =
            |j: usize| if x[j] == self.unclamped_x[j] { self.inverse_weights[j] } else { 0.0 };
        let free_weights: Vec<f64> = (0..x.len()).map(free_weight).collect();
        let mut factor = Cholesky::default();
        let mut ridges = Vec::new();
        for (i, (LinearConstraint { normal, .. }, _)) in self.active.iter().enumerate() {
            let scaled: Vec<f64> = normal.iter().zip(&free_weights).map(|(a, w)| a * w).collect();
            let off_diagonal =
                self.active[..i].iter().map(|(other, _)| dot(&scaled, &other.normal));
            let squared_norm = metric_dot(Some(&self.inverse_weights), normal, normal);
            ridges.push((RELATIVE_RIDGE * squared_norm).max(1e-100));
            factor.push(off_diagonal.collect(), dot(&scaled, normal) + ridges[i]);
        }
        let mut dual_step: Vec<f64> = self.active.iter().map(|(c, _)| c.residual(x)).collect();
        factor.solve_lower(&mut dual_step);
        let initial_derivative = dot(&dual_step, &dual_step);
        factor.solve_upper(&mut dual_step);

        // The ratio test keeps the multipliers of the inequalities non-negative.
        let mut primal_step = vec![0.0; x.len()];
        let mut step_length = f64::INFINITY;
        let mut blocking_index = None;
        for (i, (&(constraint, multiplier), &change)) in
            self.active.iter().zip(&dual_step).enumerate()
        {
            add_scaled(&mut primal_step, -change, &constraint.normal);
            if !constraint.is_equality && change < 0.0 && multiplier / -change < step_length {
                step_length = multiplier / -change;
                blocking_index = Some(i);
            }
        }
        primal_step.iter_mut().zip(&self.inverse_weights).for_each(|(step, w)| *step *= w);
        let ridge_curvature = metric_dot(Some(&ridges), &dual_step, &dual_step);
        let optimal_length = self.search_line(&primal_step, initial_derivative, ridge_curvature);
        if optimal_length < step_length {
            step_length = optimal_length;
            blocking_index = None;
        }
        add_scaled(&mut self.unclamped_x, step_length, &primal_step);
        for ((_, multiplier), change) in self.active.iter_mut().zip(dual_step) {
            *multiplier += step_length * change;
        }
        if let Some(index) = blocking_index {
            self.active.remove(index);
        }
    }

    /// An exact line search: the step length along `primal_step` at which the dual's directional
    /// `derivative` reaches zero. A coordinate adds curvature while it lies between its bounds.
    fn search_line(&self, primal_step: &[f64], mut derivative: f64, ridge_curvature: f64) -> f64 {
        let mut breakpoints = Vec::new();
        let mut curvature = 0.0;
        for (j, &step) in primal_step.iter().enumerate().filter(|(_, step)| **step != 0.0) {
            let [to_lower, to_upper] = [&self.bounds.lower, &self.bounds.upper]
                .map(|bound| (bound[j] - self.unclamped_x[j]) / step);
            let entry_length = to_lower.min(to_upper);
            let exit_length = to_lower.max(to_upper);
            let coordinate_curvature = step * step / self.inverse_weights[j];
            if entry_length > 0.0 {
                breakpoints.push((entry_length, coordinate_curvature));
            } else if exit_length > 0.0 {
                curvature += coordinate_curvature;
            }
            if exit_length > 0.0 && exit_length.is_finite() {
                breakpoints.push((exit_length, -coordinate_curvature));
            }
        }
        breakpoints.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut length = 0.0;
        for (next_length, curvature_change) in breakpoints {
            let derivative_decrease = (curvature + ridge_curvature) * (next_length - length);
            if derivative_decrease >= derivative {
                break;
            }
            derivative -= derivative_decrease;
            length = next_length;
            curvature = (curvature + curvature_change).max(0.0);
        }
        length + derivative / (curvature + ridge_curvature).max(f64::MIN_POSITIVE)
    }
}

impl FeasibleSet for Polyhedron {
    fn project(&self, x: &mut [f64]) {
        self.project_in_place(x, vec![1.0; x.len()]);
    }

    fn project_weighted(&self, x: &mut [f64], weights: &[f64]) -> bool {
        self.project_in_place(x, weights.iter().map(|weight| weight.recip()).collect());
        true
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.feasible_point.len())
    }
}
