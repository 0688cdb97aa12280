//! Solvers of the convex subproblem.

pub(crate) mod bundle;
pub(crate) mod linearized;
mod solver;

pub use bundle::solve_by_bundle_method;
pub(crate) use solver::{SolverKind, SubproblemSolver};
