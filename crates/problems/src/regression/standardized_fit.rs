//! The result of a fit, in standardised coordinates.

use super::dca::Termination;
use super::penalty::PenaltyTerm;
use super::solver::Iterate;

#[derive(Clone)]
pub(super) struct StandardizedFit {
    pub quantile: f64,
    pub penalty: PenaltyTerm,
    /// The strength μ of the ridge penalty, which is zero except for a ridge fit.
    pub ridge: f64,
    pub iterate: Iterate,
    pub termination: Termination,
    /// The loss after each DCA run.
    pub trace: Vec<f64>,
}

impl StandardizedFit {
    pub fn new(
        quantile: f64,
        penalty: PenaltyTerm,
        iterate: Iterate,
        termination: Termination,
    ) -> Self {
        Self { quantile, penalty, ridge: 0.0, iterate, termination, trace: Vec::new() }
    }

    /// Whether the penalty shrinks any nonzero coefficient towards zero.
    pub fn is_shrunk(&self) -> bool {
        let mut coefficients = self.iterate.beta.iter().enumerate();
        self.ridge > 0.0
            || coefficients.any(|(j, &beta)| beta != 0.0 && self.penalty.derivative(j, beta) > 0.0)
    }
}
