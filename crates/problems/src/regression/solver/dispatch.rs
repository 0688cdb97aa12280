//! The entry points, and the choice of method at each level of the recursion.

use dca_core::{Proximal, Solution};

use super::iterate::Iterate;
use super::subproblem::{Datafit, ProxTerm};
use super::workspace::Workspace;
use super::{dual_cd, interior, newton, screen, simplex, warm_start};
use crate::linalg::simd::find_non_finite;

/// Moves `iterate` to the solution, and returns its duality gap.
pub(crate) fn solve(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    iterate: &mut Iterate,
    workspace: &mut Workspace,
) -> f64 {
    // The columns' part of the gap needs no pass over the rows, so it is tested first.
    if prox.duality_gap(&iterate.beta, &iterate.score) <= prox.target_gap
        && let gap = iterate.duality_gap(datafit, prox)
        && gap <= prox.target_gap
    {
        return gap;
    }
    screen::columns::solve(datafit, prox, iterate, workspace, solve_on_all_columns)
        .unwrap_or_else(|| solve_on_all_columns(datafit, prox, iterate, workspace))
}

/// Solves one subproblem from its proximal center. Returns `None` if a residual there is not
/// finite.
pub(crate) fn solve_once(
    datafit: Datafit<'_>,
    l1: &[f64],
    step: &Proximal<'_>,
) -> Option<Solution> {
    let prox = ProxTerm::new(l1, step);
    let mut iterate = Iterate::new(datafit, prox.prox_center.to_vec());
    if find_non_finite(&iterate.residual).is_some() {
        return None;
    }
    let mut workspace = Workspace { is_single_use: true, ..Workspace::default() };
    let gap = solve(datafit, &prox, &mut iterate, &mut workspace);
    Some(Solution { x: iterate.beta, gap, certified: gap <= step.tolerance })
}

/// The initial iterate of a first solve: the solution on a subsample if the design is tall, and
/// otherwise the proximal center.
pub(crate) fn initialize_iterate(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    workspace: &mut Workspace,
) -> Iterate {
    workspace.leverage.measure(datafit, prox);
    let beta = warm_start::solve_on_subsample(datafit, prox, prox.prox_center, workspace, solve);
    Iterate::new(datafit, beta.unwrap_or_else(|| prox.prox_center.to_vec()))
}

/// Tries the simplex method, row screening, dual coordinate ascent and the interior-point method,
/// in that order. Each of the first three returns `None` if it does not apply or does not finish.
fn solve_on_all_columns(
    datafit: Datafit<'_>,
    prox: &ProxTerm<'_>,
    iterate: &mut Iterate,
    workspace: &mut Workspace,
) -> f64 {
    if let Some(gap) = simplex::solve(datafit, prox, iterate, &mut workspace.stats) {
        return gap;
    }
    if datafit.is_tall()
        && let plan = newton::plan_working_set(datafit, prox, iterate, workspace, solve)
        && let Some(gap) =
            screen::rows::solve(datafit, prox, iterate, workspace, plan, solve_on_all_columns)
    {
        return gap;
    }
    dual_cd::solve(datafit, prox, iterate, &mut workspace.stats)
        .unwrap_or_else(|| interior::solve(datafit, prox, iterate, &mut workspace.stats))
}
