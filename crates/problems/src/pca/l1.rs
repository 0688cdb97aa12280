//! L1 components: each maximizes the mean absolute score, orthogonally to the earlier ones.
//!
//! Maximizing ‖Wᵀz‖₁ over all columns jointly would mix the dominant direction into every column, so
//! that only the few rows whose scores differ in sign would determine the minor directions.

use dca_core::Status;
use faer::{Mat, MatRef};

use super::ascent::{Ascent, Constraint};
use super::subspace::components::Components;
use super::subspace::covariance::Covariance;
use super::subspace::eigensolver::compute_eigenvectors;
use super::subspace::scalar::reciprocal_or_zero;
use crate::design::CenteredMatrix;
use crate::linalg::eigen::top_k_indices;
use crate::linalg::panel::CACHE_LINE_LEN;
use crate::linalg::simd::dot;
use crate::{Error, Matrix};

/// The relative residual of the eigenvectors that serve as a warm start.
const WARM_START_TOLERANCE: f64 = 1e-2;
/// The proximal weight. It is negligible relative to h, which is at most 1.
const MU: f64 = 1e-9;
/// The step limit. Nearly tied variances take a few hundred steps.
const MAX_STEPS: u64 = 2000;
/// The step tolerance as a fraction of the sampling error √(k/n). Empirical.
const SAMPLING_ERROR_FRACTION: f64 = 0.2;
/// The cap on that tolerance for small samples. Empirical.
const MAX_BASE_TOLERANCE: f64 = 2e-3;
/// The maximum factor by which a low signal-to-noise ratio relaxes the tolerance. Empirical.
const MAX_TOLERANCE_FACTOR: f64 = 8.0;

/// Starts from ordinary PCA of the weighted rows, on which outliers have no influence.
pub(super) fn compute_l1_components(
    covariance: &Covariance<'_>,
    component_count: usize,
) -> Result<Components, Error> {
    let z = &covariance.z;
    // Convergence is slow only between directions of similar variance, so most steps are taken in the
    // leading eigenspace.
    let reduced_dimension = (2 * component_count + 4).next_multiple_of(CACHE_LINE_LEN);
    let is_reduced =
        4 * reduced_dimension <= z.column_count() && reduced_dimension <= z.row_count();
    let eigenvector_count = if is_reduced { reduced_dimension } else { component_count };
    let principal = compute_eigenvectors(covariance, eigenvector_count, WARM_START_TOLERANCE)?;
    let tolerance = choose_tolerance(z.row_count(), &principal.variance_ratios[..component_count]);
    let mut start = principal.vectors;
    if is_reduced {
        let scores = z.multiply(start.as_ref());
        let reduced_rows =
            CenteredMatrix::from_centered(Matrix::new_unchecked(&scores, reduced_dimension));
        let reduced = Covariance::new(reduced_rows, dot(&scores, &scores), None);
        let identity = Mat::identity(reduced_dimension, component_count);
        start = &start * maximize_absolute_scores(&reduced, identity.as_ref(), tolerance)?.0;
    }
    let (w, status) = maximize_absolute_scores(covariance, start.as_ref(), tolerance)?;
    let score_covariance = w.transpose() * covariance.multiply_by_rows(w.as_ref());
    let ratios = Vec::from_iter(score_covariance.diagonal().column_vector().iter().copied());
    let order = top_k_indices(&ratios, component_count);
    let ratios = order.iter().map(|&j| ratios[j]).collect();
    Ok(Components::from_permutation(w.as_ref(), score_covariance.as_ref(), &order, ratios, status))
}

/// A step norm that is well below the sampling error of the components. That error is about √(r/n)
/// for each, where r is the ratio of the residual variance to the component's variance.
fn choose_tolerance(row_count: usize, variance_ratios: &[f64]) -> f64 {
    let explained: f64 = variance_ratios.iter().sum();
    let component_count = variance_ratios.len() as f64;
    let noise_ratio = (1.0 - explained).max(0.0) * component_count * reciprocal_or_zero(explained);
    let factor = (noise_ratio.sqrt() / 3.0).clamp(1.0, MAX_TOLERANCE_FACTOR);
    let sampling_error = (component_count / row_count as f64).sqrt();
    factor * (SAMPLING_ERROR_FRACTION * sampling_error).min(MAX_BASE_TOLERANCE)
}

fn maximize_absolute_scores(
    covariance: &Covariance<'_>,
    start: MatRef<'_, f64>,
    tolerance: f64,
) -> Result<(Mat<f64>, Status), Error> {
    let ascent = Ascent {
        subgradient: &|w| covariance.compute_l1_subgradient(w),
        homogeneity_degree: 1.0,
        constraint: Constraint::OrderedOrthonormal,
        dimension: start.nrows(),
        mu: MU,
    };
    ascent.run(start, tolerance, MAX_STEPS)
}
