//! The choice between a problem's own subproblem solver and the built-in ones.

use super::bundle::{self, BundleLimits};
use crate::objective::Objective;
use crate::{Error, Proximal, Solution};

/// [`Problem::proximal_step`](crate::Problem::proximal_step) on one batch, or a caller's closure.
type CustomStep<'a> = dyn FnMut(&Proximal<'_>) -> Result<Solution, Error> + 'a;

/// The variant of a [`SubproblemSolver`], which a state retains between steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SolverKind {
    Custom,
    BuiltIn,
}

pub(crate) enum SubproblemSolver<'a> {
    Custom(&'a mut CustomStep<'a>),
    /// The bundle method, or the linearized step on a stochastic problem.
    BuiltIn,
}

impl SubproblemSolver<'_> {
    pub fn kind(&self) -> SolverKind {
        match self {
            Self::Custom(_) => SolverKind::Custom,
            Self::BuiltIn => SolverKind::BuiltIn,
        }
    }

    /// Solves `step` with the custom solver, or returns `None` if there is none. A solver that returns
    /// [`Error::NoCustomStep`] is replaced by [`BuiltIn`](Self::BuiltIn).
    pub fn solve_if_custom(&mut self, step: &Proximal<'_>) -> Result<Option<Solution>, Error> {
        let Self::Custom(custom_step) = self else { return Ok(None) };
        let solution = match custom_step(step) {
            Err(Error::NoCustomStep) => {
                *self = Self::BuiltIn;
                return Ok(None);
            }
            result => result?,
        };
        solution.validate(step.anchor.len())?;
        Ok(Some(solution))
    }

    /// Solves `step` with the custom solver, or otherwise with the bundle method within `limits`.
    pub fn solve(
        &mut self,
        objective: Objective<'_>,
        step: &Proximal<'_>,
        limits: BundleLimits,
    ) -> Result<Solution, Error> {
        self.solve_if_custom(step)?.map_or_else(|| bundle::solve(objective, step, limits), Ok)
    }
}
