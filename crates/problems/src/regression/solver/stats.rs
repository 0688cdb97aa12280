//! Work counters, by which the tests verify that each fast path is taken.

/// Totals over all recursion levels and all solves that share a workspace.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct SolverStats {
    /// Solves on a working set of columns.
    pub column_subset_count: usize,
    /// Solves on a working set of rows.
    pub row_subset_count: usize,
    /// The total size of those working sets of rows.
    pub copied_row_count: usize,
    /// Verification passes that a bound on the residuals made unnecessary.
    pub skipped_pass_count: usize,
    /// Warm starts from the solution on a subsample.
    pub subsample_count: usize,
    /// Rows read by Newton steps, at one pass per step.
    pub newton_row_count: usize,
    /// Rows visited by dual coordinate ascent.
    pub sweep_row_count: usize,
    pub active_set_step_count: usize,
    pub pivot_count: usize,
    /// Rows read by interior-point iterations.
    pub interior_row_count: usize,
}
