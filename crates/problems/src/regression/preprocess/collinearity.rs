//! Detection of collinear columns for an unpenalised fit.
//!
//! A column that is a linear combination of earlier ones makes the coefficients unidentifiable, so its
//! coefficient is fixed at zero. Inverse iteration on XᵀWX finds the directions v that minimise ‖Xv‖,
//! for dense and sparse data. If that norm is small but nonzero, as for the cube of a calendar year,
//! the solver would lose most of its precision, so a dense fit then uses an orthonormal basis.

use super::basis::{ILL_CONDITIONED_NORM, NULL_NORM, OrthonormalBasis};
use crate::design::{Design, NormalMatrix, Scaling};
use crate::linalg::simd::{axpy, dot, max_abs, sum_over};
use crate::memory::require_memory;
use crate::stats::subsample::sample_one_in;
use crate::{Error, interrupt};

/// Added to the diagonal of XᵀWX, just above its roundoff, so that the factorisation succeeds.
const DIAGONAL_SHIFT: f64 = 1e-13;
/// Relative to a null direction, each iteration damps a direction with eigenvalue e by the factor
/// `DIAGONAL_SHIFT`/e. That is at most 10⁻⁷ for a well-conditioned direction.
const INVERSE_ITERATION_COUNT: usize = 4;
/// Entries of a null vector below this fraction of its ∞-norm are treated as roundoff. Empirical.
const MIN_RELATIVE_PIVOT: f64 = 1e-6;
/// Columns that are independent on a subsample are independent on all rows, so a subsample with this
/// number of rows per column is tested first.
const SAMPLED_ROWS_PER_COLUMN: usize = 8;
/// That test is skipped unless it uses at most one row in this number, since it may be inconclusive.
const MIN_SAMPLE_STRIDE: usize = 4;

#[derive(Default)]
pub(super) struct Collinearity {
    pub redundant_columns: Vec<usize>,
    /// Present if the other columns are ill-conditioned.
    pub basis: Option<OrthonormalBasis>,
}

pub(super) fn detect_collinearity(
    design: &Design<'_>,
    weights: &[f64],
    scaling: &Scaling,
) -> Result<Collinearity, Error> {
    let row_count = weights.len();
    let column_count = design.column_count();
    let active_mask = Vec::from_iter(
        scaling.factor.iter().chain(&scaling.intercept).map(|&factor| factor != 0.0),
    );
    let stride = row_count / (SAMPLED_ROWS_PER_COLUMN * column_count);
    if stride >= MIN_SAMPLE_STRIDE && !design.is_sparse() {
        let subsample = sample_one_in(stride, row_count);
        let weights = Vec::from_iter(subsample.iter().map(|&i| weights[i] * stride as f64));
        if find_null_space(&design.select_rows(&subsample), &weights, &active_mask, 0).is_some() {
            return Ok(Collinearity::default());
        }
    }
    // For a dense design with a larger nullity, or more columns than rows, Gram–Schmidt is faster.
    let max_nullity =
        if design.is_sparse() { column_count } else { column_count.min(row_count) / 4 };
    if (design.is_sparse() || column_count <= row_count)
        && let Some(null_vectors) = find_null_space(design, weights, &active_mask, max_nullity)
    {
        let Pivots { columns, min_relative_magnitude } = find_pivots(null_vectors);
        // Without a column that has a small pivot, its null vector is still nearly null.
        if design.is_sparse() || min_relative_magnitude > ILL_CONDITIONED_NORM {
            return Ok(Collinearity { redundant_columns: columns, basis: None });
        }
    }
    let workspace_size = column_count * (row_count + 6 * column_count);
    require_memory(workspace_size, "use a penalty, or fewer columns")?;
    let basis = OrthonormalBasis::new(design, weights, scaling);
    Ok(Collinearity {
        redundant_columns: (0..column_count - 1).filter(|&j| basis.is_redundant(j)).collect(),
        basis: basis.is_ill_conditioned.then_some(basis),
    })
}

/// An orthonormal basis of the null space of the columns in `active_mask`. `None` if its dimension
/// exceeds `max_nullity`, or if a dense design has an ill-conditioned direction.
fn find_null_space(
    design: &Design<'_>,
    weights: &[f64],
    active_mask: &[bool],
    max_nullity: usize,
) -> Option<Vec<Vec<f64>>> {
    let normal_matrix = NormalMatrix::new(design)?;
    let factorization = normal_matrix.factor(weights, &vec![DIAGONAL_SHIFT; active_mask.len()])?;
    let active_count = active_mask.iter().filter(|&&is_active| is_active).count();
    let mut null_vectors = Vec::<Vec<f64>>::new();
    let mut ill_conditioned_vectors = Vec::new();
    let mut product = vec![0.0; weights.len()];
    for vector_index in 0..active_count {
        interrupt::check();
        // A deterministic starting vector with a component in every direction.
        let frequency = (vector_index + 2) as f64;
        let mut vector = Vec::from_iter(active_mask.iter().enumerate().map(|(j, &is_active)| {
            f64::from(is_active) * ((j + 1).pow(2) as f64 * frequency).sin()
        }));
        for _ in 0..INVERSE_ITERATION_COUNT {
            factorization.solve(&mut vector);
            for previous in null_vectors.iter().chain(&ill_conditioned_vectors) {
                axpy(-dot(previous, &vector), previous, &mut vector);
            }
            let norm = dot(&vector, &vector).sqrt();
            vector.iter_mut().for_each(|value| *value /= norm);
        }
        design.multiply(&vector, &mut product);
        match sum_over([weights, &product], |[weight, value]| weight * value * value).sqrt() {
            norm if norm > ILL_CONDITIONED_NORM => break,
            norm if norm <= NULL_NORM && null_vectors.len() < max_nullity => {
                null_vectors.push(vector);
            }
            norm if norm > NULL_NORM && design.is_sparse() => ill_conditioned_vectors.push(vector),
            _ => return None,
        }
    }
    Some(null_vectors)
}

struct Pivots {
    /// Each is a linear combination of the intercept and earlier columns.
    columns: Vec<usize>,
    /// The minimum of |pivot| divided by the ∞-norm of its null vector, or 1 if there are no pivots.
    min_relative_magnitude: f64,
}

/// Reduces `null_vectors` to echelon form, eliminating from the last feature column backwards.
fn find_pivots(mut null_vectors: Vec<Vec<f64>>) -> Pivots {
    let feature_count = null_vectors.first().map_or(0, |vector| vector.len() - 1);
    let mut pivots = Pivots { columns: Vec::new(), min_relative_magnitude: 1.0 };
    for j in (0..feature_count).rev() {
        interrupt::check();
        let magnitude = |k: usize| null_vectors[k][j].abs();
        let Some(k) =
            (0..null_vectors.len()).max_by(|&a, &b| magnitude(a).total_cmp(&magnitude(b)))
        else {
            break;
        };
        let relative_magnitude = magnitude(k) / max_abs(&null_vectors[k]);
        if relative_magnitude > MIN_RELATIVE_PIVOT {
            let pivot = null_vectors.swap_remove(k);
            null_vectors.iter_mut().for_each(|vector| axpy(-vector[j] / pivot[j], &pivot, vector));
            pivots.columns.push(j);
            pivots.min_relative_magnitude = pivots.min_relative_magnitude.min(relative_magnitude);
        }
    }
    pivots
}
