//! The search for a sparse component among many columns, where each full step would read all rows.
//!
//! It solves on the covariance submatrix of a working set of columns, and finishes on all columns.

use dca_core::Status;
use faer::{Mat, MatRef};

use super::starts::select_start_columns;
use super::support;
use crate::Error;
use crate::linalg::eigen::{
    scatter_rows, select_columns, select_unit_vectors, top_k_abs_indices, top_k_indices,
};
use crate::pca::ascent::Ascent;

/// The limit on successive working sets. Empirical.
const MAX_ITERATIONS: usize = 8;
/// A working set is faster than full steps above this column count. Empirical.
const COLUMN_COUNT_THRESHOLD: usize = 1024;
/// With more nonzeros, forming the submatrix costs more than it saves. Empirical.
const MAX_NONZEROS: usize = 128;
/// The columns that each ranking contributes beyond those that the support needs. Empirical.
const EXTRA_COLUMN_COUNT: usize = 64;
/// Each start contributes this number of the columns with which it covaries most. Empirical.
const NEIGHBOR_COUNT: usize = 20;
/// A working set is final if it contains the top `max_nonzeros + FINAL_MARGIN` entries of the
/// subgradient at its solution. Empirical.
const FINAL_MARGIN: usize = 4;

pub(super) fn is_faster(column_count: usize, max_nonzeros: usize) -> bool {
    column_count > COLUMN_COUNT_THRESHOLD && max_nonzeros <= MAX_NONZEROS
}

/// As [`support::search`]. `compute_submatrix` gives a principal submatrix of the ascent's covariance.
pub(super) fn search(
    ascent: &Ascent<'_>,
    eigenvector: MatRef<'_, f64>,
    variances: &[f64],
    seeds: &[usize],
    max_nonzeros: usize,
    compute_submatrix: &dyn Fn(&[usize]) -> Mat<f64>,
) -> Result<(Mat<f64>, Status), Error> {
    let start_columns = select_start_columns(eigenvector, variances, seeds);
    let covariances =
        (ascent.subgradient)(select_unit_vectors(variances.len(), &start_columns).as_ref());
    let mut indices = top_k_indices(variances, EXTRA_COLUMN_COUNT);
    indices.extend(top_k_abs_indices(
        eigenvector.col(0).iter(),
        3 * max_nonzeros + EXTRA_COLUMN_COUNT,
    ));
    indices.extend(
        covariances.col_iter().flat_map(|column| top_k_abs_indices(column.iter(), NEIGHBOR_COUNT)),
    );
    let mut best = eigenvector.to_owned();
    for _ in 0..MAX_ITERATIONS {
        indices.sort_unstable();
        indices.dedup();
        let submatrix = compute_submatrix(&indices);
        let restricted =
            Ascent { subgradient: &|w| &submatrix * w, dimension: indices.len(), ..*ascent };
        let start = select_columns(best.transpose(), &indices);
        let variances = Vec::from_iter(indices.iter().map(|&j| variances[j]));
        let seeds = Vec::from_iter(seeds.iter().filter_map(|j| indices.binary_search(j).ok()));
        let (solution, _) = support::search(&restricted, start.transpose(), &variances, &seeds)?;
        best = scatter_rows(solution.as_ref(), &indices, ascent.dimension);
        let subgradient = (ascent.subgradient)(best.as_ref());
        let ranking =
            top_k_abs_indices(subgradient.col(0).iter(), 2 * (max_nonzeros + EXTRA_COLUMN_COUNT));
        if ranking[..max_nonzeros + FINAL_MARGIN].iter().all(|j| indices.binary_search(j).is_ok()) {
            break;
        }
        indices = [ranking, top_k_abs_indices(best.col(0).iter(), max_nonzeros)].concat();
    }
    support::polish_component(ascent, best)
}
