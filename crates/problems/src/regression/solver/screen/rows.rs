//! Row screening (Portnoy and Koenker 1997). Rows with a large residual are assumed to keep its
//! sign, so they enter the problem on the remaining rows as a linear term.

use std::mem::{replace, take};

use crate::linalg::simd::{axpy, sum_over};
use crate::regression::solver::iterate::{Iterate, find_rows_in_band};
use crate::regression::solver::newton::WorkingSetPlan;
use crate::regression::solver::subproblem::{Datafit, ProxTerm, RowSubset};
use crate::regression::solver::tuning::{
    INNER_GAP_FRACTION, MAX_CROSSING_STEP, MAX_SKIP_TEST_CANDIDATES, MAX_WORKING_SET_FRACTION,
    SKIP_TEST_SAMPLE_SIZE,
};
use crate::regression::solver::workspace::{InnerSolver, Workspace};

/// Returns the duality gap. If the working set is empty or too large to save time, it returns
/// `None` and leaves `iterate` at the plan's initial coefficients.
pub(in crate::regression::solver) fn solve(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    iterate: &mut Iterate,
    workspace: &mut Workspace,
    plan: WorkingSetPlan,
    solve_inner: InnerSolver,
) -> Option<f64> {
    let WorkingSetPlan { initial_beta, half_width } = plan;
    let weight = datafit.weight;
    let mut working_set =
        workspace.leverage.find_rows_in_band(weight, &iterate.residual, half_width);
    // The residuals at `reference_beta`, whose signs are assumed. Working rows are set to zero.
    let mut reference_residual = replace(&mut iterate.residual, take(&mut workspace.row_scratch));
    let reference_beta = iterate.beta.clone();
    let max_size = (MAX_WORKING_SET_FRACTION * datafit.row_count() as f64) as usize;
    while (1..=max_size).contains(&working_set.len()) {
        working_set.iter().for_each(|&i| reference_residual[i] = 0.0);
        solve_on_subset(
            datafit,
            prox,
            iterate,
            workspace,
            &working_set,
            &initial_beta,
            solve_inner,
        );
        if workspace.is_single_use
            && let Some(gap) =
                certify_without_pass(datafit, prox, iterate, &reference_residual, &reference_beta)
        {
            workspace.stats.skipped_pass_count += 1;
            return Some(gap);
        }
        let gap =
            iterate.update_residuals(datafit) + prox.duality_gap(&iterate.beta, &iterate.score);
        let residuals = [&reference_residual[..], &iterate.residual];
        if gap <= prox.target_gap
            || !expand_working_set(&mut working_set, weight, residuals, prox.tie_tolerance)
        {
            workspace.row_scratch = reference_residual;
            return Some(gap);
        }
    }
    iterate.beta = initial_beta;
    iterate.update_residuals(datafit);
    None
}

/// Solves on the working set, and updates all of `iterate` except its residuals.
fn solve_on_subset(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    iterate: &mut Iterate,
    workspace: &mut Workspace,
    working_set: &[usize],
    initial_beta: &[f64],
    solve_inner: InnerSolver,
) {
    workspace.stats.row_subset_count += 1;
    workspace.stats.copied_row_count += working_set.len();
    let subset = RowSubset::new(datafit, working_set, |_| 1.0);
    let inner_datafit = subset.as_datafit();
    let mut inner_iterate = Iterate::new(inner_datafit, initial_beta.to_vec());
    // Subtract the working rows' contribution from the score. Few of their dual variables differ
    // between the two iterates, so few rows are read.
    let dual_deltas =
        working_set.iter().zip(&inner_iterate.dual).map(|(&i, dual)| dual - iterate.dual[i]);
    inner_datafit.design.add_transpose_product(&Vec::from_iter(dual_deltas), &mut iterate.score);
    axpy(-1.0, &inner_iterate.score, &mut iterate.score);
    let mut inner_linear_term = iterate.score.clone();
    axpy(1.0, prox.linear_term, &mut inner_linear_term);

    let mut inner_workspace = Workspace {
        stats: workspace.stats,
        is_single_use: workspace.is_single_use,
        hessian: workspace.hessian.take(),
        leverage: workspace.leverage.select_rows(working_set),
        ..Workspace::default()
    };
    // The gap of a linear program scales with the total weight of its rows, so a subset needs a
    // smaller gap for the same accuracy in β.
    let row_fraction = working_set.len() as f64 / datafit.row_count() as f64;
    let gap_factor = if prox.is_nearly_linear() { row_fraction.sqrt() } else { 1.0 };
    let inner_prox = ProxTerm {
        linear_term: &inner_linear_term,
        target_gap: INNER_GAP_FRACTION * gap_factor * prox.target_gap,
        ..*prox
    };
    solve_inner(inner_datafit, &inner_prox, &mut inner_iterate, &mut inner_workspace);
    workspace.stats = inner_workspace.stats;
    workspace.hessian = inner_workspace.hessian;

    axpy(1.0, &inner_iterate.score, &mut iterate.score);
    working_set.iter().zip(inner_iterate.dual).for_each(|(&i, dual)| iterate.dual[i] = dual);
    iterate.beta = inner_iterate.beta;
}

/// The duality gap, if it meets the target. It reads only the rows whose residual could have
/// changed sign, |r_i| ≤ ‖x_i‖·‖β − reference_beta‖, since the others contribute zero.
fn certify_without_pass(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    iterate: &Iterate,
    reference_residual: &[f64],
    reference_beta: &[f64],
) -> Option<f64> {
    let distance = sum_over([&iterate.beta, reference_beta], |[a, b]| (a - b).powi(2)).sqrt();
    let half_width = iterate.row_norm_bound * distance + 2.0 * prox.tie_tolerance;
    let stride = reference_residual.len() / SKIP_TEST_SAMPLE_SIZE + 1;
    let sample = reference_residual.iter().step_by(stride);
    if !half_width.is_finite()
        || sample.filter(|r| r.abs() <= half_width).count() > MAX_SKIP_TEST_CANDIDATES
    {
        return None;
    }
    let candidates = find_rows_in_band(datafit.weight, reference_residual, half_width);
    let fitted = datafit.design.multiply_rows(&candidates, &iterate.beta);
    let row_gaps = candidates.iter().zip(fitted).map(|(&i, fitted)| {
        datafit.loss.duality_gap(datafit.weight[i], iterate.dual[i], datafit.y[i] - fitted)
    });
    let gap = row_gaps.sum::<f64>() + prox.duality_gap(&iterate.beta, &iterate.score);
    (gap <= prox.target_gap).then_some(gap)
}

/// Returns whether an excluded row changed sign. If so, it at most doubles the working set with the
/// rows whose residual reaches zero first along the step from `before` to `after`. That order also
/// finds the few rows that determine a rare column, however large their residuals are.
fn expand_working_set(
    working_set: &mut Vec<usize>,
    weight: &[f64],
    [before, after]: [&[f64]; 2],
    tie_tolerance: f64,
) -> bool {
    let max_added = working_set.len();
    // Keeps the earliest of the pairs (step length at zero, row), and returns their largest step
    // length.
    let retain_earliest = |crossings: &mut Vec<(f64, usize)>| {
        let (_, &mut (max_step, _), _) =
            crossings.select_nth_unstable_by(max_added, |a, b| a.0.total_cmp(&b.0));
        crossings.retain(|&(step, _)| step <= max_step);
        max_step
    };
    let mut crossings = Vec::new();
    let mut max_step = MAX_CROSSING_STEP;
    let mut prune_at_len = 4 * max_added;
    let mut has_sign_change = false;
    for (i, (&before, &after)) in before.iter().zip(after).enumerate() {
        let step = before / (before - after);
        has_sign_change |=
            (step > 0.0) & (step <= 1.0) & (after.abs() > tie_tolerance) & (weight[i] > 0.0);
        if (step > 0.0) & (step <= max_step) && weight[i] > 0.0 {
            crossings.push((step, i));
            if crossings.len() > prune_at_len {
                max_step = retain_earliest(&mut crossings);
                prune_at_len = prune_at_len.max(2 * crossings.len());
            }
        }
    }
    if has_sign_change {
        if crossings.len() > max_added {
            retain_earliest(&mut crossings);
        }
        working_set.extend(crossings.iter().map(|&(_, i)| i));
        working_set.sort_unstable();
    }
    has_sign_change
}
