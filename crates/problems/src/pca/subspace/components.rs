//! The result of a solver, and the sign convention for components.

use dca_core::Status;
use faer::{Mat, MatRef};

use crate::linalg::eigen::{
    Eigen, flatten_columns, select_columns, top_k_indices, view_as_columns,
};

/// The first loading of at least this fraction of the maximum absolute loading is made positive.
/// With a fraction of 1, noise would choose the sign of a contrast such as (1, −1). Empirical.
const LEADING_LOADING_FRACTION: f64 = 0.83;
/// A component inherits the sign of a reference component if their absolute cosine exceeds this
/// value. Empirical.
const MIN_MATCHING_COSINE: f64 = 0.2;

/// Components before their signs are fixed.
pub(crate) struct Components {
    /// Columns of unit length.
    pub vectors: Mat<f64>,
    /// Their fractions of the total variance, in descending order.
    pub variance_ratios: Vec<f64>,
    /// The covariance of their scores divided by the total variance. `None` for eigenvectors.
    pub score_covariance: Option<Mat<f64>>,
    pub status: Status,
}

impl Components {
    pub fn from_eigenpairs(Eigen { vectors, values }: Eigen, status: Status) -> Self {
        Self { vectors, variance_ratios: values, score_covariance: None, status }
    }

    /// Applies the permutation `order` to `vectors` and `score_covariance`. The `variance_ratios` are
    /// in that order already.
    pub fn from_permutation(
        vectors: MatRef<'_, f64>,
        score_covariance: MatRef<'_, f64>,
        order: &[usize],
        variance_ratios: Vec<f64>,
        status: Status,
    ) -> Self {
        let score_covariance =
            Some(select_columns(select_columns(score_covariance, order).transpose(), order));
        Self { vectors: select_columns(vectors, order), variance_ratios, score_covariance, status }
    }
}

/// The columns of `w` in column-major order, with signs that match the `reference` components where
/// possible, and otherwise make the leading loading positive.
pub(crate) fn fix_signs(w: MatRef<'_, f64>, reference: Option<&[f64]>) -> Vec<f64> {
    let cosines = reference.map(|reference| view_as_columns(reference, w.nrows()).transpose() * w);
    let mut components = flatten_columns(w);
    for (j, component) in components.chunks_exact_mut(w.nrows()).enumerate() {
        let cosine =
            cosines.as_ref().and_then(|cosines| find_matching_cosine(cosines.col_as_slice(j), j));
        let sign = cosine.unwrap_or_else(|| find_leading_loading(component)).signum();
        // Adding zero turns −0 into 0.
        component.iter_mut().for_each(|w| *w = sign * *w + 0.0);
    }
    components
}

/// The cosine with the reference component at the same `index`, or else with the closest one, since
/// components may change order.
fn find_matching_cosine(cosines: &[f64], index: usize) -> Option<f64> {
    let magnitudes = Vec::from_iter(cosines.iter().map(|cosine| cosine.abs()));
    [index, top_k_indices(&magnitudes, 1)[0]]
        .into_iter()
        .find(|&j| magnitudes[j] > MIN_MATCHING_COSINE)
        .map(|j| cosines[j])
}

fn find_leading_loading(component: &[f64]) -> f64 {
    let max_abs = component.iter().fold(0.0, |max_abs, w| w.abs().max(max_abs));
    component.iter().copied().find(|w| w.abs() >= LEADING_LOADING_FRACTION * max_abs).unwrap_or(1.0)
}
