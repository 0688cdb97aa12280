//! The penalties. Each is an ℓ1 norm minus a convex function.

use crate::linalg::simd::clamp;

/// The SCAD parameter a, at the value that Fan and Li (2001) recommend.
const SCAD_A: f64 = 3.7;

/// The function p of the penalty λ Σ p(α|β_j|). Every p but `None` has p′(0) = 1. The nonconvex ones
/// are constant for t ≥ 1, so they do not shrink coefficients with |β_j| ≥ 1/α.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Penalty {
    /// p(t) = min(t, 1)
    #[default]
    CappedL1,
    /// The minimax concave penalty: p(t) = t − t²/2 for t ≤ 1.
    Mcp,
    /// The smoothly clipped absolute deviation: p′ is 1 for t ≤ 1/3.7, and decreases linearly to 0
    /// at t = 1.
    Scad,
    /// The lasso, λ Σ |β_j|.
    L1,
    /// Unpenalised quantile regression.
    None,
}

impl Penalty {
    /// (p(t), p′(t)) for t ≥ 0.
    fn value_and_derivative(self, t: f64) -> (f64, f64) {
        // p′ is 1 up to `knot`, and decreases linearly to 0 at t = 1.
        let quadratic_spline = |knot: f64| {
            let t = t.min(1.0);
            let excess = (t - knot).max(0.0);
            (t - excess * excess / (2.0 * (1.0 - knot)), 1.0 - excess / (1.0 - knot))
        };
        match self {
            Self::CappedL1 => (t.min(1.0), if t < 1.0 { 1.0 } else { 0.0 }),
            Self::Mcp => quadratic_spline(0.0),
            Self::Scad => quadratic_spline(1.0 / SCAD_A),
            Self::L1 => (t, 1.0),
            Self::None => (0.0, 0.0),
        }
    }

    /// p(1), the maximum of a nonconvex penalty.
    pub(crate) fn saturation_value(self) -> f64 {
        self.value_and_derivative(1.0).0
    }

    pub(crate) fn is_convex(self) -> bool {
        matches!(self, Self::L1 | Self::None)
    }
}

/// A penalty with its parameters: (strength/α) Σ p(α·factor_j·|β_j|).
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PenaltyTerm {
    pub kind: Penalty,
    /// λα, the derivative at zero for a penalty factor of 1.
    pub strength: f64,
    pub alpha: f64,
    /// The penalty factor of each column, as in glmnet. A factor of zero leaves it unpenalised.
    pub factors: Vec<f64>,
}

impl PenaltyTerm {
    /// The weights of the ℓ1 norm in the DC decomposition.
    pub fn l1_weights(&self) -> Vec<f64> {
        self.factors.iter().map(|factor| self.strength * factor).collect()
    }

    /// The derivative of the penalty with respect to |β_j|, at β_j = `beta`.
    pub fn derivative(&self, j: usize, beta: f64) -> f64 {
        let factor = self.factors[j];
        self.strength * factor * self.kind.value_and_derivative(self.alpha * factor * beta.abs()).1
    }

    pub fn value(&self, beta: &[f64]) -> f64 {
        let terms = beta.iter().zip(&self.factors).map(|(beta, factor)| {
            self.kind.value_and_derivative(self.alpha * factor * beta.abs()).0
        });
        self.strength / self.alpha * terms.sum::<f64>()
    }

    /// Returns the weighted ℓ1 norm, and writes the minimum-norm subgradient of that norm plus a loss
    /// whose gradient is −`score`.
    pub fn evaluate_l1_norm(&self, beta: &[f64], score: &[f64], subgradient: &mut [f64]) -> f64 {
        let mut norm = 0.0;
        for (j, weight) in self.l1_weights().into_iter().enumerate() {
            norm += weight * beta[j].abs();
            let norm_subgradient = if beta[j] == 0.0 {
                clamp(score[j], -weight, weight)
            } else {
                weight.copysign(beta[j])
            };
            subgradient[j] = norm_subgradient - score[j];
        }
        norm
    }

    /// Returns the convex function h = weighted ℓ1 norm − penalty, and writes a subgradient of it.
    pub fn evaluate_h(&self, beta: &[f64], subgradient: &mut [f64]) -> f64 {
        let mut h = 0.0;
        for ((output, beta), factor) in subgradient.iter_mut().zip(beta).zip(&self.factors) {
            let t = self.alpha * factor * beta.abs();
            let (value, derivative) = self.kind.value_and_derivative(t);
            h += self.strength / self.alpha * (t - value);
            *output = (self.strength * factor * (1.0 - derivative)).copysign(*beta);
        }
        h
    }
}
