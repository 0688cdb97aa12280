//! The subproblem with a quadratic model of the loss, solved by coordinate descent:
//!
//! minimize −score·δ + (curvature/2)·δᵀGδ + the separable terms at β + δ.

use crate::design::Gram;
use crate::linalg::cholesky::DenseCholesky;
use crate::linalg::simd::soft_threshold;
use crate::regression::solver::iterate::Iterate;
use crate::regression::solver::subproblem::ProxTerm;
use crate::regression::solver::tuning::{
    MAX_MODEL_SWEEPS, MODEL_RELATIVE_TOLERANCE, SWEEPS_PER_SUPPORT_SOLVE,
};

/// Returns the minimizer β + δ. `damping` times the mean diagonal of `gram` is added to its
/// diagonal.
pub(super) fn minimize_model(
    gram: &Gram,
    curvature: f64,
    damping: f64,
    iterate: &Iterate,
    prox: &ProxTerm<'_>,
) -> Vec<f64> {
    let Iterate { beta, score, .. } = iterate;
    let mut model = QuadraticModel {
        gram,
        curvature,
        ridge: prox.mu + damping * curvature * gram.mean_diagonal(),
        l1: prox.l1,
        beta: beta.clone(),
        negative_gradient: (0..beta.len())
            .map(|j| prox.negative_gradient(j, score, beta))
            .collect(),
    };
    let is_unpenalized = prox.l1.iter().all(|&l1| l1 == 0.0);
    if !gram.is_diagonal() && is_unpenalized {
        model.solve_on_support();
    }
    let mut total_decrease = 0.0;
    for sweep_count in 1..=MAX_MODEL_SWEEPS {
        let decrease = model.sweep_coordinates();
        total_decrease += decrease;
        if gram.is_diagonal()
            || is_unpenalized
            || decrease <= MODEL_RELATIVE_TOLERANCE * total_decrease
        {
            break;
        }
        if sweep_count % SWEEPS_PER_SUPPORT_SOLVE == 0 {
            model.solve_on_support();
        }
    }
    model.beta
}

/// The Hessian of its smooth part is curvature·gram + ridge·I.
struct QuadraticModel<'a> {
    gram: &'a Gram,
    curvature: f64,
    ridge: f64,
    l1: &'a [f64],
    beta: Vec<f64>,
    /// Of the smooth part, at `beta`.
    negative_gradient: Vec<f64>,
}

impl QuadraticModel<'_> {
    fn set_coefficient(&mut self, j: usize, value: f64) {
        let delta = value - self.beta[j];
        if delta != 0.0 {
            self.gram.add_column(j, -self.curvature * delta, &mut self.negative_gradient);
            self.negative_gradient[j] -= self.ridge * delta;
            self.beta[j] = value;
        }
    }

    /// Minimizes over each coordinate once. Returns twice a lower bound on the model's decrease.
    fn sweep_coordinates(&mut self) -> f64 {
        let mut decrease = 0.0;
        for j in 0..self.beta.len() {
            let diagonal = self.curvature * self.gram.get(j, j) + self.ridge;
            let linear_coefficient = diagonal * self.beta[j] + self.negative_gradient[j];
            let value = soft_threshold(linear_coefficient, self.l1[j]) / diagonal;
            decrease += diagonal * (value - self.beta[j]).powi(2);
            self.set_coefficient(j, value);
        }
        decrease
    }

    /// Steps toward the minimizer for the current signs, up to the first sign change. Coordinate
    /// descent alone converges slowly on correlated columns.
    fn solve_on_support(&mut self) {
        let is_in_support = |&j: &usize| self.beta[j] != 0.0 || self.l1[j] == 0.0;
        let support = Vec::from_iter((0..self.beta.len()).filter(is_in_support));
        let mut hessian = self.gram.submatrix(&support);
        hessian.iter_mut().for_each(|value| *value *= self.curvature);
        hessian.iter_mut().step_by(support.len() + 1).for_each(|value| *value += self.ridge);
        let Some(factor) = DenseCholesky::factor(hessian, support.len()) else { return };
        let mut direction = Vec::from_iter(
            support.iter().map(|&j| self.negative_gradient[j] - self.l1[j].copysign(self.beta[j])),
        );
        factor.solve(&mut direction);
        let steps_to_zero = Vec::from_iter(support.iter().zip(&direction).map(|(&j, &delta)| {
            let approaches_kink = self.l1[j] > 0.0 && self.beta[j] * delta < 0.0;
            if approaches_kink { -self.beta[j] / delta } else { f64::INFINITY }
        }));
        let length = steps_to_zero.iter().copied().fold(1.0, f64::min);
        for ((&j, delta), step_to_zero) in support.iter().zip(direction).zip(steps_to_zero) {
            let value = if step_to_zero <= length { 0.0 } else { self.beta[j] + length * delta };
            self.set_coefficient(j, value);
        }
    }
}
