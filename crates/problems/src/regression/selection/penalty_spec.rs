//! The penalty that the caller specified, in standardised units.

use crate::regression::penalty::{Penalty, PenaltyTerm};
use crate::regression::preprocess::standardize::Standardization;
use crate::regression::settings::Regression;

/// The lower bound on the penalty factor of a penalised column, which keeps its square positive.
const MIN_PENALTY_FACTOR: f64 = 1e-100;

/// A penalty whose λ and α are `None` if they are to be selected from the data.
#[derive(Clone, Debug)]
pub(crate) struct PenaltySpec {
    pub kind: Penalty,
    pub lambda: Option<f64>,
    pub alpha: Option<f64>,
    /// The penalty factor of each standardised column. It is zero for the intercept and for exempt
    /// columns.
    pub factors: Vec<f64>,
    /// The geometric mean of the columns' scale factors if `standardize` is off, and otherwise 1.
    /// The penalty factors are relative to it.
    pub reference_factor: f64,
}

impl PenaltySpec {
    pub fn new(settings: &Regression, standardization: &Standardization) -> Self {
        let scale_factors = &standardization.scaling.factor;
        // A constant column has the scale factor 0, and a zero coefficient under any penalty.
        let uses_data_units = |scale_factor: f64| scale_factor > 0.0 && !settings.standardize;
        let logarithms = scale_factors.iter().filter(|&&f| uses_data_units(f)).map(|f| f.ln());
        let reference_factor =
            (logarithms.clone().sum::<f64>() / logarithms.count().max(1) as f64).exp();
        let to_penalty_factor = |&scale_factor: &f64| {
            if uses_data_units(scale_factor) {
                (scale_factor / reference_factor).max(MIN_PENALTY_FACTOR)
            } else {
                1.0
            }
        };
        let mut factors = Vec::from_iter(scale_factors.iter().map(to_penalty_factor).chain([0.0]));
        settings.exempt.iter().for_each(|&j| factors[j] = 0.0);
        let kind = if settings.is_unpenalized() { Penalty::None } else { settings.penalty };
        let y_scale = standardization.y_scale;
        let lambda_factor = if kind.is_convex() { reference_factor } else { 1.0 / y_scale };
        Self {
            kind,
            lambda: settings.lambda.map(|lambda| lambda * lambda_factor),
            alpha: settings.alpha.map(|alpha| alpha * reference_factor * y_scale),
            factors,
            reference_factor,
        }
    }

    /// The specified kind of penalty, with λα = `strength`.
    pub fn to_penalty(&self, strength: f64, alpha: f64) -> PenaltyTerm {
        PenaltyTerm { kind: self.kind, strength, alpha, factors: self.factors.clone() }
    }

    /// The ℓ1 penalty with the same factors, and λ = `strength`.
    pub fn to_lasso(&self, strength: f64) -> PenaltyTerm {
        PenaltyTerm { kind: Penalty::L1, ..self.to_penalty(strength, 1.0) }
    }

    pub fn is_penalized(&self, j: usize) -> bool {
        self.factors[j] > 0.0
    }

    /// The indices of the penalised columns with a nonzero coefficient.
    pub fn support(&self, beta: &[f64]) -> Vec<usize> {
        (0..beta.len()).filter(|&j| beta[j] != 0.0 && self.is_penalized(j)).collect()
    }
}
