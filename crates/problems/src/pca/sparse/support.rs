//! The search for one sparse component. The problem has many local optima, so DCA runs from many
//! starts at once, and again from the swap neighbors of the best result.

use dca_core::Status;
use faer::{Mat, MatRef, Scale};

use super::starts::{MAX_EXHAUSTIVE_COLUMN_COUNT, select_start_columns};
use crate::Error;
use crate::linalg::eigen::{
    append_columns, scatter_rows, select_columns, select_unit_vectors, top_k_indices,
};
use crate::linalg::krylov::{KrylovSolver, Operator};
use crate::linalg::panel::CACHE_LINE_LEN;
use crate::pca::ascent::Ascent;

/// The step norm at which starts are compared. Empirical.
const COARSE_TOLERANCE: f64 = 1e-3;
/// The step norm at which a component has converged, as for dense eigenvectors.
const FINAL_TOLERANCE: f64 = 1e-7;
/// The relative residual of the eigenvector on a fixed support: 1% of `FINAL_TOLERANCE`.
const SUPPORT_TOLERANCE: f64 = 1e-9;
/// A smaller difference between objectives, which are at most about 1, is roundoff.
const OBJECTIVE_ROUNDOFF_TOLERANCE: f64 = 1e-12;
/// A swap must increase the objective by this amount for the local search to continue.
const MIN_IMPROVEMENT: f64 = 1e-9;
/// The limit on eigenvector solves while polishing. Empirical.
const MAX_POLISH_ITERATIONS: usize = 100;
/// The DCA steps between two of those solves. Empirical.
const STEPS_PER_POLISH_ITERATION: u64 = 10;

struct SearchLimits {
    steps_per_start: u64,
    swap_iterations: usize,
}

/// The limits up to `MAX_EXHAUSTIVE_COLUMN_COUNT` columns, where steps are cheap. Empirical.
const EXHAUSTIVE_LIMITS: SearchLimits = SearchLimits { steps_per_start: 30, swap_iterations: 20 };
/// The limits with more columns. Empirical.
const WIDE_LIMITS: SearchLimits = SearchLimits { steps_per_start: 6, swap_iterations: 3 };

/// `eigenvector` and `variances` are the leading eigenvector and the diagonal of the ascent's
/// covariance. `seeds` are additional start columns.
pub(super) fn search(
    ascent: &Ascent<'_>,
    eigenvector: MatRef<'_, f64>,
    variances: &[f64],
    seeds: &[usize],
) -> Result<(Mat<f64>, Status), Error> {
    let is_exhaustive = variances.len() <= MAX_EXHAUSTIVE_COLUMN_COUNT;
    let SearchLimits { steps_per_start, swap_iterations } =
        if is_exhaustive { EXHAUSTIVE_LIMITS } else { WIDE_LIMITS };
    let run_coarse = |starts: Mat<f64>, max_steps| {
        ascent.run(starts.as_ref(), COARSE_TOLERANCE, max_steps).map(|(w, _)| w)
    };
    let mut candidates = eigenvector.to_owned();
    let start_columns = select_start_columns(eigenvector, variances, seeds);
    append_columns(&mut candidates, select_unit_vectors(variances.len(), &start_columns).as_ref());
    candidates = run_coarse(candidates, steps_per_start)?;
    if is_exhaustive {
        candidates = run_coarse(append_swaps(ascent, candidates, variances), steps_per_start)?;
    }
    let mut best = polish_component(ascent, select_best_column(ascent, candidates.as_ref()).0)?;
    for _ in 0..swap_iterations {
        let neighbors =
            run_coarse(append_swaps(ascent, best.0.clone(), variances), steps_per_start / 2)?;
        let (neighbor, improvement) = select_best_column(ascent, neighbors.as_ref());
        if improvement < MIN_IMPROVEMENT {
            break;
        }
        best = polish_component(ascent, neighbor)?;
    }
    Ok(best)
}

/// The column of `w` with the highest objective, and its improvement over the first column.
fn select_best_column(ascent: &Ascent<'_>, w: MatRef<'_, f64>) -> (Mat<f64>, f64) {
    let objectives = ascent.evaluate_objectives(w);
    let best = top_k_indices(&objectives, 1);
    (select_columns(w, &best), objectives[best[0]] - objectives[0])
}

/// Appends copies of the columns of `w` in which a small loading is swapped for the best variable
/// outside the support. DCA seldom makes such a swap, since a variable's own variance favors it.
fn append_swaps(ascent: &Ascent<'_>, mut w: Mat<f64>, variances: &[f64]) -> Mat<f64> {
    let swaps_per_column = ((CACHE_LINE_LEN - 1) / w.ncols()).max(1);
    // Pairs of a column of `w` and the variable that leaves its support.
    let mut removals = Vec::new();
    for column in 0..w.ncols() {
        let support = find_support(w.subcols(column, 1));
        if support.len() > 1 {
            let negated_sizes = Vec::from_iter(support.iter().map(|&j| -w[(j, column)].abs()));
            let positions = top_k_indices(&negated_sizes, swaps_per_column.min(support.len() - 1));
            removals.extend(positions.into_iter().map(|position| (column, support[position])));
        }
    }
    if removals.is_empty() {
        return w;
    }
    let mut swaps = Mat::from_fn(w.nrows(), removals.len(), |j, k| {
        let (column, removed) = removals[k];
        if j == removed { 0.0 } else { w[(j, column)] }
    });
    swaps.col_iter_mut().for_each(|mut swap| swap *= Scale(swap.norm_l2().recip()));
    let products = (ascent.subgradient)(swaps.as_ref());
    for ((mut swap, covariances), (column, _)) in
        swaps.col_iter_mut().zip(products.col_iter()).zip(removals)
    {
        // The leading eigenpair of the 2 × 2 covariance of the reduced score and variable j.
        let score_variance = swap.as_ref().transpose() * covariances;
        let half_difference = |j: usize| (score_variance - variances[j]) / 2.0;
        let is_outside_support = |j: usize| w[(j, column)] == 0.0;
        let variance_increases = Vec::from_iter((0..w.nrows()).map(|j| {
            if is_outside_support(j) {
                half_difference(j).hypot(covariances[j]) - half_difference(j)
            } else {
                f64::NEG_INFINITY
            }
        }));
        let j = top_k_indices(&variance_increases, 1)[0];
        if is_outside_support(j) {
            let (sine, cosine) = (covariances[j].atan2(half_difference(j)) / 2.0).sin_cos();
            swap *= Scale(cosine);
            swap[j] = sine;
        }
    }
    append_columns(&mut w, swaps.as_ref());
    w
}

/// Alternates the leading eigenvector on the support of `w`, which DCA approaches only linearly, with
/// DCA steps, which may change the support.
pub(super) fn polish_component(
    ascent: &Ascent<'_>,
    mut w: Mat<f64>,
) -> Result<(Mat<f64>, Status), Error> {
    for _ in 0..MAX_POLISH_ITERATIONS {
        let support = find_support(w.as_ref());
        let restrict =
            |w: MatRef<'_, f64>| Mat::from_fn(support.len(), w.ncols(), |i, j| w[(support[i], j)]);
        let embed =
            |restricted: MatRef<'_, f64>| scatter_rows(restricted, &support, ascent.dimension);
        let operator: Operator<'_> =
            &|restricted| restrict((ascent.subgradient)(embed(restricted).as_ref()).as_ref());
        let search = KrylovSolver {
            tolerance: SUPPORT_TOLERANCE,
            ..KrylovSolver::new(operator, support.len(), 1)
        };
        let eigen = search.solve(Some(restrict(w.as_ref()).as_ref()))?.eigen;
        append_columns(&mut w, embed(eigen.vectors.get(.., ..1)).as_ref());
        let objectives = ascent.evaluate_objectives(w.as_ref());
        let best_index = usize::from(objectives[1] >= objectives[0] - OBJECTIVE_ROUNDOFF_TOLERANCE);
        let (next, status) =
            ascent.run(w.subcols(best_index, 1), FINAL_TOLERANCE, STEPS_PER_POLISH_ITERATION)?;
        if status == Status::Converged {
            return Ok((next, status));
        }
        w = next;
    }
    Ok((w, Status::StepLimit))
}

/// The indices of the nonzeros in the first column of `w`.
fn find_support(w: MatRef<'_, f64>) -> Vec<usize> {
    (0..w.nrows()).filter(|&j| w[(j, 0)] != 0.0).collect()
}
