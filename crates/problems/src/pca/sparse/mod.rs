//! Sparse components, computed one at a time on the covariance deflated by the earlier scores.

mod deflation;
mod starts;
mod support;
mod working_set;

use dca_core::Status;
use faer::{Mat, MatRef, Scale};

use self::deflation::{Deflation, compute_adjusted_variances, estimate_roundoff_variance};
use super::ascent::{Ascent, Constraint};
use super::settings::{Pca, Sparsity};
use super::subspace::components::Components;
use super::subspace::covariance::Covariance;
use super::subspace::scalar::reciprocal_or_zero;
use crate::Error;
use crate::linalg::eigen::{append_columns, select_columns, select_unit_vectors, top_k_indices};
use crate::linalg::krylov::{KrylovSolver, Operator};

/// The proximal weight. It is negligible relative to h, which is at most about 1.
const MU: f64 = 1e-6;
/// The relative residual of the leading eigenvector, which serves only as a start and to scale h.
const EIGENVECTOR_TOLERANCE: f64 = 1e-2;
/// The pass limit for that eigenvector. Empirical.
const MAX_EIGENVECTOR_PASSES: usize = 20;
/// The step norm at which the ascent on absolute scores stops. Empirical.
const ROBUST_TOLERANCE: f64 = 1e-4;
/// The step limit of that ascent, as for dense L1 components.
const MAX_ROBUST_STEPS: u64 = 2000;
/// The peak number of vectors of length d in a search: each start, in several stages of a step.
const PEAK_VECTOR_COUNT: usize = 400;

/// A covariance matrix with trace 1.
pub(super) struct CovarianceOperator<'a> {
    pub multiply: Operator<'a>,
    pub diagonal: &'a [f64],
    /// The cost of a product with one vector, in multiplications.
    pub product_cost: usize,
    /// The same matrix with access to its rows. A stream has none.
    pub in_memory: Option<&'a Covariance<'a>>,
}

pub(super) fn compute_sparse_components(
    settings: &Pca,
    covariance: &CovarianceOperator<'_>,
) -> Result<Components, Error> {
    let CovarianceOperator { multiply, diagonal, .. } = *covariance;
    let dimension = diagonal.len();
    let mut components = Mat::<f64>::zeros(dimension, 0);
    let mut deflation = Deflation::new(dimension);
    let mut warm_start: Option<Mat<f64>> = None;
    let mut status = Status::Converged;
    while components.ncols() < settings.components {
        let deflated: Operator<'_> = &|w| deflation.apply(multiply, w);
        let search = KrylovSolver {
            tolerance: EIGENVECTOR_TOLERANCE,
            max_passes: MAX_EIGENVECTOR_PASSES,
            ..KrylovSolver::new(deflated, dimension, 1)
        };
        let eigen = search.solve(warm_start.take().as_ref().map(Mat::as_ref))?.eigen;
        let eigenvector = eigen.vectors.get(.., ..1);
        let is_exhausted = [eigenvector, deflation.residualize(eigenvector).as_ref()]
            .iter()
            .any(|w| eigen.values[0] <= estimate_roundoff_variance(w.col(0), diagonal));
        if is_exhausted {
            // No variance remains, so the component is the coordinate axis with the least loading.
            let negated_norms = Vec::from_iter(components.row_iter().map(|row| -row.norm_l2()));
            append_columns(
                &mut components,
                select_unit_vectors(dimension, &top_k_indices(&negated_norms, 1)).as_ref(),
            );
            continue;
        }
        let (w, component_status) =
            solve_component(settings, covariance, &deflation, eigenvector, eigen.values[0])?;
        if component_status != Status::Converged {
            status = component_status;
        }
        deflation.add_component(multiply, w.as_ref(), diagonal);
        append_columns(&mut components, w.as_ref());
        warm_start = Some(eigen.vectors);
    }
    let w = components.as_ref();
    let roundoff_variances =
        Vec::from_iter(w.col_iter().map(|w| estimate_roundoff_variance(w, diagonal)));
    let score_covariance = w.transpose() * multiply(w);
    let (order, ratios) = compute_adjusted_variances(score_covariance.clone(), &roundoff_variances);
    Ok(Components::from_permutation(w, score_covariance.as_ref(), &order, ratios, status))
}

/// The next component, given the leading `eigenvector` and `eigenvalue` of the deflated covariance.
fn solve_component(
    settings: &Pca,
    covariance: &CovarianceOperator<'_>,
    deflation: &Deflation,
    eigenvector: MatRef<'_, f64>,
    eigenvalue: f64,
) -> Result<(Mat<f64>, Status), Error> {
    let dimension = eigenvector.nrows();
    let normalizer = eigenvalue.recip();
    let (constraint, max_nonzeros) = match settings.sparsity {
        Sparsity::Dense => (Constraint::Nonzeros(dimension), dimension),
        Sparsity::Nonzeros(count) => (Constraint::Nonzeros(count), count),
        // A unit vector has at most 1/λ² loadings above λ.
        Sparsity::Penalty(lambda) => (Constraint::CappedL1 { lambda }, lambda.powi(-2) as usize),
    };
    let subgradient: Operator<'_> =
        &|w| deflation.apply(covariance.multiply, w) * Scale(normalizer);
    let ascent = Ascent { subgradient, homogeneity_degree: 2.0, constraint, dimension, mu: MU };
    let variances = Vec::from_iter(
        (covariance.diagonal.iter().zip(deflation.loadings().row_iter()))
            .map(|(variance, loadings)| (variance - loadings.squared_norm_l2()) * normalizer),
    );
    let seeds =
        starts::screen_columns(subgradient, &variances, max_nonzeros, covariance.product_cost);
    let (w, status) = match (covariance.in_memory, constraint) {
        (Some(in_memory), Constraint::Nonzeros(count))
            if working_set::is_faster(dimension, count) && !in_memory.is_scatter_cached() =>
        {
            let compute_submatrix = |indices: &[usize]| {
                let loadings = select_columns(deflation.loadings().transpose(), indices);
                (in_memory.compute_submatrix(indices) - loadings.transpose() * &loadings)
                    * Scale(normalizer)
            };
            working_set::search(
                &ascent,
                eigenvector,
                &variances,
                &seeds,
                count,
                &compute_submatrix,
            )?
        }
        _ => support::search(&ascent, eigenvector, &variances, &seeds)?,
    };
    let Some(in_memory) = covariance.in_memory.filter(|_| settings.robust) else {
        return Ok((w, status));
    };
    let l1_subgradient: Operator<'_> = &|w| in_memory.compute_l1_subgradient(w);
    let l1_normalizer = reciprocal_or_zero(deflation.apply(l1_subgradient, eigenvector).norm_l2());
    let subgradient: Operator<'_> = &|w| deflation.apply(l1_subgradient, w) * Scale(l1_normalizer);
    let l1_ascent = Ascent { subgradient, homogeneity_degree: 1.0, ..ascent };
    l1_ascent.run(w.as_ref(), ROBUST_TOLERANCE, MAX_ROBUST_STEPS)
}

/// The peak number of `f64` values that the search allocates.
pub(super) fn estimate_memory(column_count: usize) -> usize {
    column_count.saturating_mul(PEAK_VECTOR_COUNT)
}
