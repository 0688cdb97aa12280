//! The extended BIC (Chen and Chen 2008), in χ² units.
//!
//! The kth of d columns adds ln n · n/(n + 25) + 2 ln((d − k + 1)/max(1, k/6)), and at least 2.

use super::penalty_spec::PenaltySpec;
use crate::regression::loss::CheckLoss;
use crate::regression::penalty::PenaltyTerm;
use crate::regression::problem::QuantileProblem;

/// Up to this support size, a column has the full multiplicity penalty 2 ln(d − k + 1), which favours
/// exact support recovery. Later columns have less. Empirical.
const FULL_PENALTY_SUPPORT_SIZE: f64 = 6.0;
/// ln n is multiplied by n/(n + this constant), since the BIC underfits small samples. Empirical.
const SMALL_SAMPLE_OFFSET: f64 = 25.0;
/// The lower bound on the penalty per column: that of the AIC.
const MIN_COLUMN_PENALTY: f64 = 2.0;
/// λα is this multiple of the score at which a column's loss reduction equals its EBIC penalty. The
/// empirical margin above 1 keeps columns from entering with shrunk coefficients.
const STRENGTH_MARGIN: f64 = 1.25;

#[derive(Clone, Copy)]
pub(crate) struct Ebic {
    /// The effective sample size n.
    pub sample_size: f64,
    /// The number of penalised columns d, and at least 1.
    pub column_count: f64,
    /// √(4τ(1 − τ)/n): the standard deviation of the score of an irrelevant standardised column, for
    /// any noise distribution.
    pub score_std_dev: f64,
}

impl Ebic {
    pub fn new(problem: QuantileProblem<'_>, spec: &PenaltySpec) -> Self {
        Self::with_sample_size(problem.weights.effective_sample_size, problem.quantile, spec)
    }

    pub fn with_sample_size(sample_size: f64, quantile: f64, spec: &PenaltySpec) -> Self {
        let penalized_count = spec.factors.iter().filter(|&&factor| factor > 0.0).count();
        Self {
            sample_size,
            column_count: penalized_count.max(1) as f64,
            score_std_dev: (CheckLoss::new(quantile).derivative_variance() / sample_size).sqrt(),
        }
    }

    /// The increase in the EBIC penalty when the support grows to `support_size` columns.
    pub fn marginal_penalty(&self, support_size: usize) -> f64 {
        let k = support_size as f64;
        let multiplicity = (self.column_count - k + 1.0) / (k / FULL_PENALTY_SUPPORT_SIZE).max(1.0);
        let bic_penalty =
            self.sample_size.ln() * self.sample_size / (self.sample_size + SMALL_SAMPLE_OFFSET);
        (bic_penalty + 2.0 * multiplicity.max(1.0).ln()).max(MIN_COLUMN_PENALTY)
    }

    pub fn total_penalty(&self, support_size: usize) -> f64 {
        (1..=support_size).map(|k| self.marginal_penalty(k)).sum()
    }

    /// Twice the log-likelihood ratio of a `loss_decrease`, scaled so that it is χ²-distributed for an
    /// irrelevant column. `residual_scale` is that of the fit with the lower loss.
    pub fn deviance(&self, loss_decrease: f64, residual_scale: f64) -> f64 {
        let log_ratio = (loss_decrease.abs() / residual_scale).ln_1p().copysign(loss_decrease);
        2.0 * log_ratio / self.score_std_dev.powi(2)
    }

    /// The decrease in the loss that corresponds to one χ² unit.
    pub fn loss_per_chi_square(&self, residual_scale: f64) -> f64 {
        residual_scale * self.score_std_dev.powi(2) / 2.0
    }

    /// The universal threshold σ·√(2 ln 2d): the approximate maximum score of d irrelevant columns.
    pub fn universal_threshold(&self) -> f64 {
        self.score_std_dev * (2.0 * (2.0 * self.column_count).ln()).sqrt()
    }

    /// The χ² value that a column must exceed to grow the support to `support_size`: its EBIC penalty,
    /// or λ·p(1) in χ² units if λ is specified.
    pub fn inclusion_threshold(
        &self,
        spec: &PenaltySpec,
        residual_scale: f64,
        support_size: usize,
    ) -> f64 {
        match spec.lambda {
            Some(lambda) => {
                lambda * spec.kind.saturation_value() / self.loss_per_chi_square(residual_scale)
            }
            None => self.marginal_penalty(support_size),
        }
    }

    /// Completes `spec`. An unspecified λ or α is set so that λ·p(1) equals the EBIC penalty of adding
    /// one column to `support_size` others.
    pub fn calibrate_penalty(
        &self,
        spec: &PenaltySpec,
        residual_scale: f64,
        support_size: usize,
    ) -> PenaltyTerm {
        let column_penalty = self.marginal_penalty(support_size + 1);
        let strength = STRENGTH_MARGIN * self.score_std_dev * column_penalty.sqrt();
        let alpha = spec.alpha.unwrap_or(
            strength * spec.kind.saturation_value()
                / (column_penalty * self.loss_per_chi_square(residual_scale)),
        );
        spec.to_penalty(spec.lambda.map_or(strength, |lambda| lambda * alpha), alpha)
    }
}

/// The χ² quantile at the standard normal deviate `z_score`, by the Cornish–Fisher expansion
/// k + z√(2k) + (2/3)(z² − 1), where k is `degrees_of_freedom`.
pub(crate) fn approximate_chi_square_quantile(degrees_of_freedom: f64, z_score: f64) -> f64 {
    degrees_of_freedom
        + z_score * (2.0 * degrees_of_freedom).sqrt()
        + 2.0 / 3.0 * (z_score * z_score - 1.0)
}
