//! The coordinate axes from which the search for a sparse component starts.

use faer::MatRef;

use crate::interrupt;
use crate::linalg::eigen::{select_unit_vectors, top_k_abs_indices, top_k_indices};
use crate::linalg::krylov::Operator;

/// Up to this column count, every column is a start. Empirical.
pub(super) const MAX_EXHAUSTIVE_COLUMN_COUNT: usize = 128;
/// With more columns, the starts from each of three rankings. With the eigenvector they make 31, which
/// fills one SIMD panel.
const STARTS_PER_RANKING: usize = 10;
/// The maximum group size that screening evaluates. Empirical.
const MAX_GROUP_SIZE: usize = 16;
/// The number of columns that one product screens. It bounds the memory.
const SCREENING_BLOCK_SIZE: usize = 48;
/// The budget for screening, in multiplications: a few seconds.
const SCREENING_BUDGET: usize = 100_000_000_000;
/// The cost of processing one entry of a product, in multiplications. Empirical.
const ENTRY_COST: usize = 64;
/// Screening is skipped if the budget covers less than 1/`MAX_SCREENING_RATIO` of the candidates,
/// since it would seldom hit a small group.
const MAX_SCREENING_RATIO: usize = 4;

/// The `seeds`, the columns of highest variance, and those with the top loadings in `eigenvector`.
pub(super) fn select_start_columns(
    eigenvector: MatRef<'_, f64>,
    variances: &[f64],
    seeds: &[usize],
) -> Vec<usize> {
    if variances.len() <= MAX_EXHAUSTIVE_COLUMN_COUNT {
        return (0..variances.len()).collect();
    }
    let by_loading = top_k_abs_indices(eigenvector.col(0).iter(), STARTS_PER_RANKING);
    let mut indices = [seeds, &top_k_indices(variances, STARTS_PER_RANKING), &by_loading].concat();
    indices.sort_unstable();
    indices.dedup();
    indices
}

/// The columns j with the highest Σ C_ij² / C_jj over their m top entries, which is a lower bound on
/// the variance of a component on those m columns. With many columns of similar variance and few rows,
/// neither the variances nor the leading eigenvector reveal a small correlated group.
///
/// A product of `covariance` with a vector takes `product_cost` multiplications.
pub(super) fn screen_columns(
    covariance: Operator<'_>,
    variances: &[f64],
    max_nonzeros: usize,
    product_cost: usize,
) -> Vec<usize> {
    let dimension = variances.len();
    let group_size = max_nonzeros.clamp(1, MAX_GROUP_SIZE);
    // A group with more variance than the best single column has a member above this variance.
    let min_variance = variances[top_k_indices(variances, 1)[0]] / group_size as f64;
    let candidate_count = variances.iter().filter(|&&variance| variance > min_variance).count();
    let max_screened_count = SCREENING_BUDGET / (product_cost + ENTRY_COST * dimension);
    if dimension <= MAX_EXHAUSTIVE_COLUMN_COUNT
        || candidate_count <= STARTS_PER_RANKING
        || candidate_count > MAX_SCREENING_RATIO * max_screened_count
    {
        return Vec::new();
    }
    let candidates = top_k_indices(variances, candidate_count.min(max_screened_count));
    let mut bounds = Vec::with_capacity(candidates.len());
    for block in candidates.chunks(SCREENING_BLOCK_SIZE) {
        interrupt::check();
        let product = covariance(select_unit_vectors(dimension, block).as_ref());
        let compute_bound = |(k, &j): (usize, &usize)| {
            sum_top_squares(product.col_as_slice(k), group_size) / variances[j]
        };
        bounds.extend(block.iter().enumerate().map(compute_bound));
    }
    top_k_indices(&bounds, STARTS_PER_RANKING).into_iter().map(|k| candidates[k]).collect()
}

/// The sum of the `count` largest squares of `values`.
fn sum_top_squares(values: &[f64], count: usize) -> f64 {
    let mut ascending = vec![0.0; count];
    for square in values.iter().map(|value| value * value) {
        if square > ascending[0] {
            let index = ascending.partition_point(|&entry| entry < square);
            ascending.copy_within(1..index, 0);
            ascending[index - 1] = square;
        }
    }
    ascending.iter().sum()
}
