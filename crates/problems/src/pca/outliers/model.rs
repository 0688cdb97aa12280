//! The robustness weights of rows.

use crate::pca::subspace::Subspace;
use crate::{Error, Matrix};

/// A row at r > 1 times a cutoff is multiplied by r to this power. The weight has to redescend, since
/// L1 components would tilt towards many outliers that were only clipped. The value is empirical.
const DOWNWEIGHT_EXPONENT: i32 = -6;

/// The subspace of the inliers. A row within its cutoffs keeps its full weight.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OutlierModel {
    pub subspace: Subspace,
    /// Whether any column has frequent ties, so that distances may be far from Gaussian.
    pub has_tied_columns: bool,
}

impl OutlierModel {
    /// The square root of the weight of each complete row.
    pub fn compute_sqrt_weights(&self, x: Matrix<'_>) -> Result<Vec<f64>, Error> {
        let distances = self.subspace.compute_distances(x)?;
        Ok(distances.into_iter().map(|distances| self.to_sqrt_weight(distances)).collect())
    }

    /// The square root of the weight of a row with these `distances`.
    pub fn to_sqrt_weight(&self, distances: [f64; 2]) -> f64 {
        self.subspace.cutoff_ratio(distances).max(1.0).powi(DOWNWEIGHT_EXPONENT)
    }
}
