//! One batch as a sampled problem of `dca-core`.

use std::ops::Range;

use dca_core::{Problem, Proximal, Sampled, Solution};

use crate::linalg::simd::axpy;
use crate::regression::penalty::PenaltyTerm;
use crate::regression::solver::{Datafit, Iterate, solve_once};

/// A step on N rows of d columns is solved to this fraction of s·d/N², for the residual scale s. That
/// is about the error of the mean of all steps, which a bias in each step must not exceed.
const STEP_ACCURACY: f64 = 0.01;

/// G is the loss plus the penalty's ℓ1 norm, and h is that norm less the penalty.
pub(super) struct StepProblem<'a> {
    pub rows: Datafit<'a>,
    /// The loop's estimate on these rows, which it validates on every batch.
    pub estimate: &'a Iterate,
    pub penalty: &'a PenaltyTerm,
    pub residual_scale: f64,
}

impl StepProblem<'_> {
    /// The loss at `beta` on the rows in `span`, and its negative subgradient.
    fn evaluate_loss(&self, beta: &[f64], RowRange(span): &RowRange) -> (f64, Vec<f64>) {
        let scale_factor = self.rows.row_count() as f64 / span.len() as f64;
        let mut weight = vec![0.0; self.rows.row_count()];
        axpy(scale_factor, &self.rows.weight[span.clone()], &mut weight[span.clone()]);
        let rows = Datafit { weight: &weight, ..self.rows };
        let is_cached = span.len() == self.rows.row_count() && beta == self.estimate.beta;
        let point = if is_cached { self.estimate } else { &Iterate::new(rows, beta.to_vec()) };
        // The loss at zero is subtracted row by row, so that gross outliers cancel.
        (-rows.loss.weighted_decrease(&weight, rows.y, &point.residual), point.score.clone())
    }
}

/// Some rows of the batch.
#[derive(Default)]
pub(super) struct RowRange(pub Range<usize>);

impl dca_core::Batch for RowRange {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn clear(&mut self) {
        self.0 = 0..0;
    }

    fn part(&self, range: Range<usize>) -> Self {
        Self(self.0.start + range.start..self.0.start + range.end)
    }
}

impl Problem for StepProblem<'_> {
    type Batch = RowRange;

    fn sampled(&self) -> Sampled {
        Sampled::G
    }

    fn g(&self, beta: &[f64], span: &RowRange, subgradient: &mut [f64]) -> f64 {
        let (loss, score) = self.evaluate_loss(beta, span);
        loss + self.penalty.evaluate_l1_norm(beta, &score, subgradient)
    }

    /// Under a nonconvex penalty the model drops the small coefficients and leaves the others unshrunk,
    /// so only the loss along those others shows whether the estimate lags.
    fn validation_loss(&self, beta: &[f64], span: &RowRange, gradient: &mut [f64]) -> Option<f64> {
        if self.penalty.kind.is_convex() {
            return None;
        }
        let (loss, score) = self.evaluate_loss(beta, span);
        for j in (0..beta.len()).filter(|&j| self.penalty.derivative(j, beta[j]) == 0.0) {
            gradient[j] = -score[j];
        }
        Some(loss)
    }

    fn h(&self, beta: &[f64], _: &RowRange, subgradient: &mut [f64]) -> f64 {
        self.penalty.evaluate_h(beta, subgradient)
    }

    fn proximal_step(
        &self,
        step: &Proximal<'_>,
        _: &RowRange,
    ) -> Result<Solution, dca_core::Error> {
        let tolerance = step.tolerance.max(
            STEP_ACCURACY * self.residual_scale * step.anchor.len() as f64
                / (self.rows.row_count() as f64).powi(2),
        );
        let failed = || Solution { x: step.anchor.to_vec(), gap: f64::MAX, certified: false };
        Ok(solve_once(self.rows, &self.penalty.l1_weights(), &Proximal { tolerance, ..*step })
            .unwrap_or_else(failed))
    }
}
