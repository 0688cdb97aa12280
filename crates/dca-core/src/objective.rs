//! The objective of a problem on one step's batches.

use std::time::Instant;

use crate::error::require_finite_output;
use crate::regularizer::Regularizer;
use crate::vector::add_scaled;
use crate::{Error, Problem, Sampled};

/// Writes a subgradient into a zeroed slice, and returns the value.
pub(crate) type Oracle<'a> = dyn Fn(&[f64], &mut [f64]) -> f64 + 'a;

/// [`Problem::validation_loss`] on one batch.
type ValidationLoss<'a> = dyn Fn(&[f64], &mut [f64]) -> Option<f64> + 'a;

/// f̄ = ḡ + r − h̄, where r is the regularizer.
#[derive(Clone, Copy)]
pub(crate) struct Objective<'a> {
    pub g: &'a Oracle<'a>,
    pub h: &'a Oracle<'a>,
    pub validation_loss: &'a ValidationLoss<'a>,
    pub regularizer: Regularizer<'a>,
    /// The time at which the built-in solvers abandon this step.
    pub deadline: Option<Instant>,
}

/// A feasible point with the output of both oracles there.
#[derive(Clone)]
pub(crate) struct Evaluation {
    pub x: Vec<f64>,
    pub g: f64,
    pub h: f64,
    /// f̄(x), including the ℓ1 term.
    pub value: f64,
    pub h_subgradient: Vec<f64>,
    /// A subgradient of ḡ minus `h_subgradient`. It excludes the ℓ1 term.
    pub gradient: Vec<f64>,
}

impl Evaluation {
    /// |g| + |h| + |f|, to which the roundoff error of `value` is proportional.
    pub fn magnitude(&self) -> f64 {
        self.g.abs() + self.h.abs() + self.value.abs()
    }
}

/// Calls `action` with the objective of `problem` on G's and H's batches.
pub(crate) fn with_objective<P: Problem + ?Sized, T>(
    problem: &P,
    [g_batch, h_batch]: [&P::Batch; 2],
    deadline: Option<Instant>,
    action: impl FnOnce(Objective<'_>) -> T,
) -> T {
    let h_batch = if problem.sampled() == Sampled::Shared { g_batch } else { h_batch };
    action(Objective {
        g: &|x, subgradient| problem.g(x, g_batch, subgradient),
        h: &|x, subgradient| problem.h(x, h_batch, subgradient),
        validation_loss: &|x, gradient| problem.validation_loss(x, g_batch, gradient),
        regularizer: Regularizer::from_problem(problem),
        deadline,
    })
}

/// Returns the value and a subgradient at `x`.
pub(crate) fn call_oracle(oracle: &Oracle<'_>, x: &[f64]) -> (f64, Vec<f64>) {
    let mut subgradient = vec![0.0; x.len()];
    (oracle(x, &mut subgradient), subgradient)
}

impl Objective<'_> {
    /// Evaluates a trial point, where the oracles may overflow without any error in the problem.
    pub fn evaluate_unchecked(self, x: Vec<f64>) -> Evaluation {
        let (h, h_subgradient) = call_oracle(self.h, &x);
        let (g, mut gradient) = call_oracle(self.g, &x);
        add_scaled(&mut gradient, -1.0, &h_subgradient);
        Evaluation { value: g - h + self.regularizer.value(&x), x, g, h, h_subgradient, gradient }
    }

    /// Evaluates an iterate, where a non-finite output is an error.
    pub fn evaluate(self, x: Vec<f64>) -> Result<Evaluation, Error> {
        let point = self.evaluate_unchecked(x);
        require_finite_output("h", point.h, &point.h_subgradient)?;
        require_finite_output("g", point.g, &point.gradient)?;
        Ok(point)
    }

    /// Returns the validation loss plus the ℓ1 term, and the gradient of the loss alone.
    pub fn evaluate_validation_loss(self, x: &[f64]) -> Result<(f64, Vec<f64>), Error> {
        let mut gradient = vec![0.0; x.len()];
        match (self.validation_loss)(x, &mut gradient) {
            Some(loss) => {
                require_finite_output("the validation loss", loss, &gradient)?;
                Ok((loss + self.regularizer.value(x), gradient))
            }
            None => self.evaluate(x.to_vec()).map(|point| (point.value, point.gradient)),
        }
    }

    pub fn h_subgradient(self, x: &[f64]) -> Result<Vec<f64>, Error> {
        let (h, subgradient) = call_oracle(self.h, x);
        require_finite_output("h", h, &subgradient)?;
        Ok(subgradient)
    }

    pub fn is_past_deadline(self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}
