//! The leading eigenvectors of the covariance of rows in memory.
//!
//! A block Krylov search makes passes over the rows, unless it is cheaper to form and decompose the
//! smaller of ZᵀZ and ZZᵀ. The constants in this file affect only the speed and the memory estimate.

use dca_core::Status;
use faer::{MatRef, Scale};

use super::components::Components;
use super::covariance::{Covariance, DECOMPOSITION_COPY_COUNT, multiply_in_parallel};
use super::scalar::reciprocal_or_zero;
use crate::linalg::eigen::{Eigen, scatter_rows, top_k_indices};
use crate::linalg::krylov::{
    DEFAULT_RESIDUAL_TOLERANCE, EigenResult, KrylovSolver, Operator, refine_small_eigenvalues,
};
use crate::stats::subsample::sample_stratified;
use crate::{Error, Matrix};

/// The pilot search on dense data samples one row in `PILOT_STRIDE`, so that all its passes together
/// cost less than one full pass.
const PILOT_STRIDE: usize = 32;
/// A smaller pilot sample says too little about the spectrum, and is skipped. Empirical.
const MIN_PILOT_ROW_COUNT: usize = 256;
/// The relative residual at which the pilot counts as converged. Empirical.
const PILOT_TOLERANCE: f64 = 1e-5;
/// The pass limit of the pilot. Empirical.
const MAX_PILOT_PASSES: usize = 12;
/// The pilot on sparse data uses this number of high-variance columns for each vector. Empirical.
const PILOT_COLUMNS_PER_VECTOR: usize = 8;
/// The factor that tightens the tolerance on an explicit matrix, where products are cheap.
const EXPLICIT_TOLERANCE_FACTOR: f64 = 1e-4;
/// The copies of a block of vectors that a pass allocates.
const BLOCK_COPY_COUNT: usize = 8;
/// The other vectors of length d that a fit allocates: centers, scales and sums.
const AUXILIARY_VECTOR_COUNT: usize = 16;

/// The leading `component_count` eigenvectors, each with a residual of at most `tolerance` times its
/// eigenvalue.
pub(crate) fn compute_eigenvectors(
    covariance: &Covariance<'_>,
    component_count: usize,
    tolerance: f64,
) -> Result<Components, Error> {
    let EigenResult { eigen, converged } = solve_leading(covariance, component_count, tolerance)?;
    let status = if converged { Status::Converged } else { Status::StepLimit };
    Ok(Components::from_eigenpairs(
        refine_small_eigenvalues(eigen, &|w| covariance.multiply_by_rows(w))?,
        status,
    ))
}

/// The peak number of `f64` values that [`compute_eigenvectors`] allocates.
pub(crate) fn estimate_memory(
    row_count: usize,
    column_count: usize,
    component_count: usize,
) -> usize {
    let order = row_count.min(column_count);
    let solver_memory = if can_krylov_be_faster(order, component_count, DEFAULT_RESIDUAL_TOLERANCE)
    {
        KrylovSolver::peak_value_count(order, component_count)
    } else {
        DECOMPOSITION_COPY_COUNT.saturating_mul(order).saturating_mul(order)
    };
    let vector_count =
        BLOCK_COPY_COUNT * KrylovSolver::block_size(component_count) + AUXILIARY_VECTOR_COUNT;
    solver_memory.saturating_add(column_count.saturating_mul(vector_count))
}

/// The number of passes that costs as much as forming a Gram matrix of this `order`.
fn count_break_even_passes(order: usize, component_count: usize) -> usize {
    order / (4 * KrylovSolver::block_size(component_count))
}

/// Assumes the best case, in which each pass gains one digit.
fn can_krylov_be_faster(order: usize, component_count: usize, tolerance: f64) -> bool {
    count_break_even_passes(order, component_count) as f64 >= -tolerance.log10()
}

fn solve_leading(
    covariance: &Covariance<'_>,
    component_count: usize,
    tolerance: f64,
) -> Result<EigenResult, Error> {
    let z = &covariance.z;
    let normalizer = Scale(covariance.inverse_trace);
    let is_wide = z.column_count() > z.row_count() && !covariance.has_pseudo_rows();
    // A product with ZZᵀ reads the rows twice, which its shorter vectors offset only for sparse rows.
    let iterates_on_row_gram = is_wide && z.is_sparse();
    let operator: Operator<'_> = &|w| {
        if iterates_on_row_gram {
            Matrix::new_unchecked(&z.multiply_row_gram(w), w.ncols()).view() * normalizer
        } else {
            covariance.multiply(w)
        }
    };
    let dimension = if iterates_on_row_gram { z.row_count() } else { z.column_count() };
    let search =
        KrylovSolver { tolerance, ..KrylovSolver::new(operator, dimension, component_count) };
    let order = if is_wide { z.row_count() } else { z.column_count() };
    let (mut result, has_left_vectors) = match try_krylov(covariance, search, order)? {
        Some(result) => (result, iterates_on_row_gram),
        None => {
            let matrix = if is_wide { z.row_gram() * normalizer } else { covariance.to_matrix() };
            let eigen = solve_explicit(matrix.as_ref(), component_count, tolerance)?;
            (EigenResult { eigen, converged: true }, is_wide)
        }
    };
    if has_left_vectors {
        result.eigen.vectors =
            z.multiply_transposed(result.eigen.vectors.as_ref()).qr().compute_thin_Q();
    }
    Ok(result)
}

/// Runs `search`, or returns `None` once forming a Gram matrix of this `order` is cheaper.
fn try_krylov(
    covariance: &Covariance<'_>,
    search: KrylovSolver<'_>,
    order: usize,
) -> Result<Option<EigenResult>, Error> {
    let component_count = search.eigenpair_count;
    if !can_krylov_be_faster(order, component_count, search.tolerance) {
        return Ok(None);
    }
    let break_even_passes = count_break_even_passes(order, component_count);
    let can_form_matrix = covariance.can_form_matrix(order);
    let pilot = run_pilot(covariance, &search, break_even_passes - 1)?;
    if can_form_matrix
        && break_even_passes <= MAX_PILOT_PASSES
        && pilot.as_ref().is_some_and(|pilot| !pilot.converged)
    {
        return Ok(None);
    }
    let passes = if can_form_matrix { break_even_passes + 2 } else { search.max_passes };
    let warm_start = pilot.as_ref().map(|pilot| pilot.eigen.vectors.as_ref());
    let EigenResult { eigen, converged } =
        KrylovSolver { max_passes: passes, ..search }.solve(warm_start)?;
    let is_final = converged || !can_form_matrix;
    Ok(is_final.then(|| EigenResult { eigen: eigen.into_leading(component_count), converged }))
}

/// Solves on a subsample of dense rows, or on the sparse columns of highest variance. The result is a
/// warm start, and predicts whether the full search converges within `max_passes`.
fn run_pilot(
    covariance: &Covariance<'_>,
    search: &KrylovSolver<'_>,
    max_passes: usize,
) -> Result<Option<EigenResult>, Error> {
    let z = &covariance.z;
    if z.is_sparse() {
        let width = KrylovSolver::block_size(search.eigenpair_count);
        let mut indices =
            top_k_indices(&z.squared_column_norms(), PILOT_COLUMNS_PER_VECTOR * width);
        indices.sort_unstable();
        let mut eigen =
            Eigen::decompose(covariance.compute_submatrix(&indices).as_ref())?.into_leading(width);
        eigen.vectors = scatter_rows(eigen.vectors.as_ref(), &indices, z.column_count());
        let needs_left_vectors = search.deflation_basis.nrows() != z.column_count();
        if needs_left_vectors {
            let inverse_singular_value =
                |value: f64| reciprocal_or_zero(value / covariance.inverse_trace).sqrt();
            let scores = z.multiply(eigen.scale_vectors(inverse_singular_value).as_ref());
            eigen.vectors = Matrix::new_unchecked(&scores, width).view().to_owned();
        }
        return Ok(Some(EigenResult { eigen, converged: true }));
    }
    if z.row_count() < (PILOT_STRIDE * MIN_PILOT_ROW_COUNT).max(z.column_count()) {
        return Ok(None);
    }
    let sample = z.select_rows(&sample_stratified(z.row_count(), z.row_count() / PILOT_STRIDE));
    let operator: Operator<'_> =
        &|w| sample.back_project_scores(w, |score| score) * Scale(covariance.inverse_trace);
    let passes = max_passes.min(MAX_PILOT_PASSES);
    let tolerance = search.tolerance.max(PILOT_TOLERANCE);
    KrylovSolver { operator, max_passes: passes, tolerance, ..*search }.solve(None).map(Some)
}

/// The leading eigenpairs of an explicit symmetric `matrix`.
fn solve_explicit(
    matrix: MatRef<'_, f64>,
    component_count: usize,
    tolerance: f64,
) -> Result<Eigen, Error> {
    if matrix.nrows() > 2 * KrylovSolver::max_basis_size(component_count) {
        let operator: Operator<'_> = &|w| multiply_in_parallel(matrix, w);
        let result = KrylovSolver {
            tolerance: EXPLICIT_TOLERANCE_FACTOR * tolerance,
            // This number of passes costs as much as a full eigendecomposition.
            max_passes: 2 * matrix.nrows() / KrylovSolver::block_size(component_count),
            ..KrylovSolver::new(operator, matrix.nrows(), component_count)
        }
        .solve(None)?;
        if result.converged {
            return Ok(result.eigen.into_leading(component_count));
        }
    }
    Ok(Eigen::decompose(matrix)?.into_leading(component_count))
}
