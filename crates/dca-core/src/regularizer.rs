//! The part of the objective that is never linearized: r(x) = Σ w_j|x_j| on C, and ∞ outside C.

use crate::error::{require_dimension, require_finite_output, require_non_negative};
use crate::vector::norm_inf;
use crate::{Error, FeasibleSet, Problem};

/// The iteration limit of the proximal operator, which alternates thresholding and projection. The
/// whole space, a ball and a box that contains the origin need one iteration.
const MAX_PROX_ITERATIONS: usize = 500;
/// That iteration ends when no dual coordinate changes by more than this fraction of ‖x‖∞, which is
/// about 50 times the machine epsilon.
const PROX_RELATIVE_TOLERANCE: f64 = 1e-14;

#[derive(Clone, Copy)]
pub(crate) struct Regularizer<'a> {
    pub set: &'a dyn FeasibleSet,
    /// The weights w, as [`Problem::l1`] returns them.
    pub l1: &'a [f64],
}

/// The output of the proximal operator.
pub(crate) struct ProxPoint {
    pub x: Vec<f64>,
    /// The u with |u_j| ≤ w_j for which `x` minimises u·x plus the quadratic over C. It has one
    /// entry for each ℓ1 weight.
    pub l1_subgradient: Vec<f64>,
}

impl ProxPoint {
    /// u·x, which is a lower bound on the ℓ1 term at `x`.
    pub fn linearized_l1(&self) -> f64 {
        crate::vector::dot(&self.l1_subgradient, &self.x[..self.l1_subgradient.len()])
    }
}

impl<'a> Regularizer<'a> {
    pub fn from_problem<P: Problem + ?Sized>(problem: &'a P) -> Self {
        Self { set: problem.feasible_set(), l1: problem.l1() }
    }

    pub fn validate(self, dimension: usize) -> Result<(), Error> {
        let set_dimension = self.set.dimension().unwrap_or(dimension);
        require_dimension("the feasible set", set_dimension, dimension)?;
        if !self.l1.is_empty() {
            require_dimension("the l1 term", self.l1.len(), dimension)?;
        }
        self.l1.iter().try_for_each(|&weight| require_non_negative("an l1 weight", weight))
    }

    /// Σ w_j|x_j|
    pub fn value(self, x: &[f64]) -> f64 {
        self.l1.iter().zip(x).map(|(w, x)| w * x.abs()).sum()
    }

    /// The Euclidean projection of `x` onto C.
    pub fn project(self, mut x: Vec<f64>) -> Result<Vec<f64>, Error> {
        self.set.project(&mut x);
        require_finite_output("the projection", 0.0, &x)?;
        Ok(x)
    }

    /// Minimises r(x) + (μ/2)‖x − target‖².
    pub fn prox(self, target: &[f64], mu: f64) -> Result<ProxPoint, Error> {
        self.solve_prox(target, |_| mu, |x| self.set.project(x))
    }

    /// Minimises r(x) + (μ/2) Σ m_j (x_j − target_j)² for the diagonal `metric` m, if there is one.
    /// Returns `None` if that needs a weighted projection, and the set has none.
    pub fn prox_in_metric(
        self,
        target: &[f64],
        mu: f64,
        metric: Option<&[f64]>,
    ) -> Result<Option<ProxPoint>, Error> {
        let Some(metric) = metric else { return self.prox(target, mu).map(Some) };
        let mut is_supported = true;
        let project = |x: &mut [f64]| is_supported &= self.set.project_weighted(x, metric);
        let point = self.solve_prox(target, |j| mu * metric[j], project);
        is_supported.then_some(point).transpose()
    }

    /// Projected gradient ascent on the dual, in the units of x: shift_j = u_j / weight(j).
    fn solve_prox(
        self,
        target: &[f64],
        weight: impl Fn(usize) -> f64,
        mut project_in_place: impl FnMut(&mut [f64]),
    ) -> Result<ProxPoint, Error> {
        let mut project = |mut x: Vec<f64>| {
            project_in_place(&mut x);
            require_finite_output("the projection", 0.0, &x).map(|()| x)
        };
        if self.l1.is_empty() {
            return Ok(ProxPoint { x: project(target.to_vec())?, l1_subgradient: Vec::new() });
        }
        let limits: Vec<f64> = self.l1.iter().enumerate().map(|(j, w)| w / weight(j)).collect();
        let clamp = |value: f64, limit: f64| value.max(-limit).min(limit);
        let mut shift: Vec<f64> = target.iter().zip(&limits).map(|(&t, &l)| clamp(t, l)).collect();
        let mut iteration_count = 0;
        let mut x = loop {
            let x = project(target.iter().zip(&shift).map(|(t, s)| t - s).collect())?;
            let next_shift =
                || shift.iter().zip(&x).zip(&limits).map(|((s, x), &l)| clamp(s + x, l));
            iteration_count += 1;
            let tolerance = PROX_RELATIVE_TOLERANCE * norm_inf(&x);
            if iteration_count == MAX_PROX_ITERATIONS
                || next_shift().zip(&shift).all(|(new, old)| (new - old).abs() <= tolerance)
            {
                break x;
            }
            shift = next_shift().collect();
        };
        if iteration_count > 1 {
            // The iteration approaches a zero only to within its tolerance.
            let zero_threshold = 10.0 * PROX_RELATIVE_TOLERANCE * norm_inf(&x);
            x.iter_mut().filter(|x| x.abs() <= zero_threshold).for_each(|x| *x = 0.0);
        }
        shift.iter_mut().enumerate().for_each(|(j, shift)| *shift *= weight(j));
        Ok(ProxPoint { x, l1_subgradient: shift })
    }
}
