//! The steps of a deterministic problem.

mod lbfgs;
mod perturbation;
pub(crate) mod proximal_dca;
mod resolution;

pub(crate) use proximal_dca::{DeterministicState, DeterministicStep, take_prescribed_step};
