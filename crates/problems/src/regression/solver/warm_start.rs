//! A warm start from the solution on a subsample of the rows.
//!
//! It replaces the Newton steps from a distant start. Those are especially slow on clustered
//! residuals, where each step advances by one cluster, while a subsample already locates the
//! cluster that contains the solution.

use std::mem::{swap, take};

use super::iterate::Iterate;
use super::subproblem::{Datafit, ProxTerm, RowSubset};
use super::tuning::{
    MAX_SUBSAMPLE_STRIDE, MIN_SUBSAMPLE_STRIDE, MIN_TAIL_ROWS, MIN_TAIL_ROWS_PER_COLUMN,
};
use super::workspace::{InnerSolver, Workspace};
use crate::stats::subsample::sample_proportional_to_size;

/// Moves `iterate` to the solution on a subsample if that lowers the objective on all rows, and
/// returns whether it did.
pub(super) fn restart_from_subsample(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    iterate: &mut Iterate,
    workspace: &mut Workspace,
    solve_inner: InnerSolver,
) -> bool {
    let Some(beta) = solve_on_subsample(datafit, prox, &iterate.beta, workspace, solve_inner)
    else {
        return false;
    };
    let mut candidate = Iterate {
        beta,
        residual: take(&mut workspace.row_scratch),
        dual: take(&mut iterate.dual),
        ..Iterate::default()
    };
    candidate.update_residuals(datafit);
    iterate.dual = candidate.dual;
    let loss_decrease =
        datafit.loss.weighted_decrease(datafit.weight, &iterate.residual, &candidate.residual);
    let is_better = loss_decrease > prox.evaluate(&candidate.beta) - prox.evaluate(&iterate.beta);
    if is_better {
        swap(&mut iterate.residual, &mut candidate.residual);
        iterate.beta = candidate.beta;
        iterate.set_duals_from_residuals(datafit);
        workspace.hessian = None;
    }
    workspace.row_scratch = candidate.residual;
    is_better
}

/// The coefficients that solve the subproblem on a subsample, or `None` if there are too few rows.
pub(super) fn solve_on_subsample(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    initial_beta: &[f64],
    workspace: &mut Workspace,
    solve_inner: InnerSolver,
) -> Option<Vec<f64>> {
    let min_tail_rows = (MIN_TAIL_ROWS_PER_COLUMN * initial_beta.len()).max(MIN_TAIL_ROWS);
    let stride =
        (datafit.row_count() as f64 * datafit.loss.tail_probability()) as usize / min_tail_rows;
    if stride < MIN_SUBSAMPLE_STRIDE || !datafit.is_tall() {
        return None;
    }
    // A high-leverage row has a higher inclusion probability, and a proportionally lower weight.
    let stride = (stride | 1).min(MAX_SUBSAMPLE_STRIDE) as f64;
    let size_of_row = |i: usize| match datafit.weight[i] > 0.0 {
        true => workspace.leverage.get(i).clamp(1.0, stride),
        false => 0.0,
    };
    let row_indices =
        sample_proportional_to_size((0..datafit.row_count()).map(size_of_row), stride);
    if row_indices.is_empty() {
        return None;
    }
    let subsample = RowSubset::new(datafit, &row_indices, |i| stride / size_of_row(i));
    workspace.stats.subsample_count += 1;
    let mut inner_workspace = Workspace {
        stats: workspace.stats,
        is_single_use: workspace.is_single_use,
        ..Workspace::default()
    };
    let mut iterate = Iterate::new(subsample.as_datafit(), initial_beta.to_vec());
    solve_inner(subsample.as_datafit(), prox, &mut iterate, &mut inner_workspace);
    workspace.stats = inner_workspace.stats;
    Some(iterate.beta)
}
