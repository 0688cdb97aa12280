//! The caches and buffers that successive solves share.

use super::iterate::Iterate;
use super::leverage::Leverage;
use super::stats::SolverStats;
use super::subproblem::{Datafit, ProxTerm};
use crate::design::{Design, Gram};

/// A solver for a reduced problem: it moves the iterate to the solution and returns the duality
/// gap. Methods that recurse take it as an argument, so they do not depend on the dispatcher.
pub(super) type InnerSolver = fn(Datafit<'_>, &ProxTerm<'_>, &mut Iterate, &mut Workspace) -> f64;

/// The state that one solve passes to the next on the same design.
#[derive(Default)]
pub(crate) struct Workspace {
    pub(super) stats: SolverStats,
    /// No solve follows, so nothing is cached and the final residuals may be stale.
    pub(super) is_single_use: bool,
    pub(super) column_subset: Option<ColumnSubset>,
    /// The mean of xxᵀ over rows with small residuals, from the last Newton step.
    pub(super) hessian: Option<Gram>,
    pub(super) leverage: Leverage,
    /// Scratch space with one value per row, reused to avoid the page faults of a new allocation.
    pub(super) row_scratch: Vec<f64>,
}

/// A copy of the working set of columns, with the workspace of the problem restricted to it.
pub(super) struct ColumnSubset {
    /// Ascending indices into the full design.
    pub column_indices: Vec<usize>,
    pub design: Design<'static>,
    pub workspace: Box<Workspace>,
}
