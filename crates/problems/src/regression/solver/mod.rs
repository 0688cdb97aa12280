//! The convex subproblem behind every regression fit:
//!
//! minimize Σ v_i ρ_τ(y_i − x_i·β) + Σ w_j |β_j| − c·β + (μ/2)‖β − β₀‖²,
//!
//! with row weights v, ℓ1 weights w, linear term c and proximal center β₀.
//!
//! [`solve`] recursively reduces the problem to the columns that may be nonzero and the rows whose
//! residual may change sign (`screen`, guided by `newton`). The reduced problem goes to dual
//! coordinate ascent, the simplex method or an interior-point method. Each level verifies the
//! result on all its rows and columns by the duality gap, so the choice of method affects only the
//! speed.

mod dispatch;
mod dual_cd;
mod interior;
mod iterate;
mod leverage;
mod newton;
mod screen;
mod simplex;
mod stats;
mod subproblem;
#[cfg(test)]
mod tests;
mod tuning;
mod warm_start;
mod workspace;

pub(crate) use dispatch::{initialize_iterate, solve, solve_once};
pub(crate) use iterate::Iterate;
pub(crate) use subproblem::{Datafit, ProxTerm};
pub(crate) use workspace::Workspace;
