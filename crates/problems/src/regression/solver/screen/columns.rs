//! Column screening. The subproblem is solved on a copy of the columns that may be nonzero, and any
//! excluded column that then violates its KKT condition enters the working set.

use std::mem::{replace, take};

use crate::regression::solver::iterate::Iterate;
use crate::regression::solver::subproblem::{Datafit, ProxTerm};
use crate::regression::solver::tuning::{
    COLUMN_COPY_VALUE_BUDGET, EXIT_RATIO, EXTRA_COLUMN_COUNT, MAX_SHRINKING_ITERATIONS,
    MIN_COLUMNS_TO_SCREEN, MIN_COLUMNS_TO_SCREEN_ONCE, REUSED_ENTRY_RATIO, SINGLE_USE_ENTRY_RATIO,
};
use crate::regression::solver::workspace::{ColumnSubset, InnerSolver, Workspace};

/// Returns the duality gap, or `None` if the working set would be too large to save time.
pub(in crate::regression::solver) fn solve(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    iterate: &mut Iterate,
    workspace: &mut Workspace,
    solve_inner: InnerSolver,
) -> Option<f64> {
    let row_count = datafit.row_count();
    let column_count = iterate.beta.len();
    let is_single_use = workspace.is_single_use;
    let min_column_count = match datafit.is_tall() && is_single_use {
        true => MIN_COLUMNS_TO_SCREEN_ONCE,
        false => MIN_COLUMNS_TO_SCREEN,
    };
    if column_count < min_column_count {
        return None;
    }
    let max_size = max_working_set_size(datafit);
    let mut subset = workspace.column_subset.take();
    for iteration in 0.. {
        let mut ratios = Vec::from_iter((0..column_count).map(|j| kkt_ratio(prox, iterate, j)));
        let working_set = subset.as_ref().map_or(&[][..], |subset| &subset.column_indices);
        let is_covered = |j: usize| ratios[j] <= 1.0 || working_set.binary_search(&j).is_ok();
        let is_complete = subset.is_some() && (0..column_count).all(is_covered);
        if iteration > 0 && (is_complete || iterate.duality_gap(datafit, prox) <= prox.target_gap) {
            break;
        }
        let support_size = ratios.iter().filter(|ratio| ratio.is_infinite()).count();
        // A working set left by an earlier solve with a larger support would slow all later solves.
        let is_oversized =
            iteration == 0 && working_set.len() > 4 * support_size + 2 * EXTRA_COLUMN_COUNT;
        if !is_complete || is_oversized {
            let may_shrink = working_set.len() > row_count && iteration < MAX_SHRINKING_ITERATIONS;
            for &j in working_set.iter().filter(|_| iteration > 0) {
                if !may_shrink || ratios[j] > EXIT_RATIO {
                    ratios[j] = f64::INFINITY;
                }
            }
            // Freeing the old copy first lowers the peak memory.
            drop(subset.take());
            let size = choose_size(&ratios, support_size, row_count, is_single_use, max_size)?;
            let column_indices = select_top_columns(&ratios, size);
            let design = datafit.design.select_columns(&column_indices);
            subset = Some(ColumnSubset { column_indices, design, workspace: Box::default() });
        }
        solve_on_subset(subset.as_mut()?, datafit, prox, iterate, workspace, solve_inner);
    }
    workspace.column_subset = subset;
    Some(iterate.duality_gap(datafit, prox))
}

/// Half of the columns. For a tall dense design, whose copy is expensive, it is the memory budget,
/// clamped to between about a sixteenth and a third of them.
fn max_working_set_size(datafit: Datafit<'_>) -> usize {
    let column_count = datafit.design.column_count();
    if !datafit.is_tall() || datafit.design.is_sparse() {
        return column_count / 2;
    }
    let lower_limit = column_count / 16 + column_count.min(50) / 5;
    (COLUMN_COPY_VALUE_BUDGET / datafit.row_count()).clamp(lower_limit, column_count / 3)
}

/// |z_j|/l1_j, which is at most 1 if β_j = 0 is optimal. It is infinite for a column that must be in
/// the working set: one with β_j ≠ 0, or whose linear term cancels its penalty.
fn kkt_ratio(prox: &ProxTerm<'_>, iterate: &Iterate, j: usize) -> f64 {
    match iterate.beta[j] == 0.0 && prox.l1[j] > prox.linear_term[j].abs() {
        true => prox.shift_score(j, iterate.score[j]).abs() / prox.l1[j],
        false => f64::INFINITY,
    }
}

/// The size of the next working set, or `None` if it would have to exceed `max_size`.
fn choose_size(
    kkt_ratios: &[f64],
    support_size: usize,
    row_count: usize,
    is_single_use: bool,
    max_size: usize,
) -> Option<usize> {
    let count_above = |limit: f64| kkt_ratios.iter().filter(|&&ratio| ratio > limit).count();
    let required_count = count_above(f64::MAX);
    let violator_count = count_above(1.0);
    let (min_size, preferred_size) = if is_single_use {
        (violator_count, count_above(SINGLE_USE_ENTRY_RATIO))
    } else {
        // With correlated columns or a distant start, most violators end at zero, so the working
        // set at most doubles. With a small μ, at most one coefficient per row is nonzero.
        let max_growth = (violator_count - required_count)
            .clamp(support_size.min(required_count) / 2, required_count)
            .min(row_count);
        (
            violator_count.min(required_count + required_count / 2 + EXTRA_COLUMN_COUNT / 4),
            count_above(REUSED_ENTRY_RATIO).min(required_count + max_growth + EXTRA_COLUMN_COUNT),
        )
    };
    (min_size <= max_size).then(|| preferred_size.clamp(1, max_size))
}

/// The `count` columns with the largest KKT ratios, in ascending order of index.
fn select_top_columns(kkt_ratios: &[f64], count: usize) -> Vec<usize> {
    let mut column_indices = crate::linalg::eigen::top_k_indices(kkt_ratios, count);
    column_indices.sort_unstable();
    column_indices
}

/// Solves the problem restricted to `subset`, and updates the full `iterate` from the result.
fn solve_on_subset(
    subset: &mut ColumnSubset,
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    iterate: &mut Iterate,
    workspace: &mut Workspace,
    solve_inner: InnerSolver,
) {
    let ColumnSubset { column_indices, design, workspace: inner_workspace } = subset;
    let gather = |values: &[f64]| Vec::from_iter(column_indices.iter().map(|&j| values[j]));
    let mut inner_iterate = Iterate {
        beta: gather(&iterate.beta),
        residual: take(&mut iterate.residual),
        dual: iterate.dual.clone(),
        score: gather(&iterate.score),
        row_norm_bound: iterate.row_norm_bound,
    };
    let inner_prox = ProxTerm {
        l1: &gather(prox.l1),
        linear_term: &gather(prox.linear_term),
        prox_center: &gather(prox.prox_center),
        ..*prox
    };
    workspace.stats.column_subset_count += 1;
    inner_workspace.stats = workspace.stats;
    inner_workspace.row_scratch = take(&mut workspace.row_scratch);
    solve_inner(Datafit { design, ..datafit }, &inner_prox, &mut inner_iterate, inner_workspace);
    workspace.stats = inner_workspace.stats;
    workspace.row_scratch = take(&mut inner_workspace.row_scratch);

    column_indices.iter().zip(&inner_iterate.beta).for_each(|(&j, &beta)| iterate.beta[j] = beta);
    iterate.residual = inner_iterate.residual;
    let mut dual_deltas = replace(&mut iterate.dual, inner_iterate.dual);
    dual_deltas.iter_mut().zip(&iterate.dual).for_each(|(old, new)| *old = new - *old);
    datafit.design.add_transpose_product(&dual_deltas, &mut iterate.score);
}
