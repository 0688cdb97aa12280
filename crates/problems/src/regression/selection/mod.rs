//! Model selection: the support, λ and α, or a ridge fit instead of a sparse one.

mod admm;
mod cross_validation;
pub(super) mod ebic;
pub(crate) mod elimination;
pub(super) mod lasso;
mod penalty_spec;
pub(super) mod ridge;
pub(super) mod search;

pub(crate) use penalty_spec::PenaltySpec;
