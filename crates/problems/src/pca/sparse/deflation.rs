//! Deflation by regression on the scores of earlier components (the Schur complement).

use faer::{ColRef, Mat, MatRef, Scale};

use crate::linalg::eigen::{add_product, append_columns, top_k_indices};
use crate::linalg::krylov::Operator;

/// The roundoff error of a variance relative to its upper bound (Σ |w_j| σ_j)²: about 45 ε.
const VARIANCE_ROUNDOFF_RELATIVE_TOLERANCE: f64 = 1e-14;

/// The variance that roundoff alone can give the scores of `w`. It depends only on the columns that
/// `w` uses, so one huge column does not hide the others.
pub(super) fn estimate_roundoff_variance(w: ColRef<'_, f64>, column_variances: &[f64]) -> f64 {
    let max_std_dev: f64 =
        w.iter().zip(column_variances).map(|(w, variance)| w.abs() * variance.sqrt()).sum();
    VARIANCE_ROUNDOFF_RELATIVE_TOLERANCE
        * (VARIANCE_ROUNDOFF_RELATIVE_TOLERANCE + max_std_dev * max_std_dev)
}

/// The scores of the earlier components, whitened.
pub(super) struct Deflation {
    /// The whitened scores are Z times these columns.
    weights: Mat<f64>,
    /// The covariances of the columns of Z with the whitened scores.
    loadings: Mat<f64>,
}

impl Deflation {
    pub fn new(dimension: usize) -> Self {
        Self { weights: Mat::zeros(dimension, 0), loadings: Mat::zeros(dimension, 0) }
    }

    pub fn loadings(&self) -> MatRef<'_, f64> {
        self.loadings.as_ref()
    }

    /// The weights r for which Z r is the residual of Z w after regression on the earlier scores.
    pub fn residualize(&self, w: MatRef<'_, f64>) -> Mat<f64> {
        let coefficients = self.loadings.transpose() * w;
        let mut residual = w.to_owned();
        add_product(&mut residual, -1.0, self.weights.as_ref(), coefficients.as_ref());
        residual
    }

    /// A subgradient at `w` of h composed with [`residualize`](Self::residualize).
    pub fn apply(&self, h_subgradient: Operator<'_>, w: MatRef<'_, f64>) -> Mat<f64> {
        let mut subgradient = h_subgradient(self.residualize(w).as_ref());
        let coefficients = self.weights.transpose() * &subgradient;
        add_product(&mut subgradient, -1.0, self.loadings.as_ref(), coefficients.as_ref());
        subgradient
    }

    /// Adds the scores of `w`, unless their residual variance is roundoff.
    pub fn add_component(
        &mut self,
        covariance: Operator<'_>,
        w: MatRef<'_, f64>,
        column_variances: &[f64],
    ) {
        let weights = self.residualize(w);
        let loadings = covariance(weights.as_ref());
        let variance = weights.col(0).transpose() * loadings.col(0);
        if variance > estimate_roundoff_variance(weights.col(0), column_variances) {
            let normalizer = Scale(variance.sqrt().recip());
            append_columns(&mut self.weights, (weights * normalizer).as_ref());
            append_columns(&mut self.loadings, (loadings * normalizer).as_ref());
        }
    }
}

/// Orders scores by the variance that each adds to the earlier ones, by a pivoted Cholesky
/// factorization of their `covariance`. Returns the order and those variances. A variance up to its
/// entry of `roundoff_variances` becomes 0.
pub(super) fn compute_adjusted_variances(
    mut covariance: Mat<f64>,
    roundoff_variances: &[f64],
) -> (Vec<usize>, Vec<f64>) {
    let mut order = Vec::new();
    let mut variances = Vec::new();
    let mut remaining = Vec::from_iter(0..covariance.nrows());
    while !remaining.is_empty() {
        let diagonal = Vec::from_iter(remaining.iter().map(|&j| covariance[(j, j)]));
        let pivot = remaining.remove(top_k_indices(&diagonal, 1)[0]);
        let variance = covariance[(pivot, pivot)];
        let variance = if variance > roundoff_variances[pivot] { variance } else { 0.0 };
        if variance > 0.0 {
            let column = covariance.col(pivot).to_owned();
            covariance -= &column * column.transpose() * Scale(variance.recip());
        }
        order.push(pivot);
        variances.push(variance);
    }
    (order, variances)
}
