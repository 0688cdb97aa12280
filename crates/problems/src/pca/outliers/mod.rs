//! Outlier detection for robust PCA: a subspace fitted to the inliers, with cutoffs for both distances.

pub(super) mod columns;
mod estimation;
mod mcd;
mod model;
mod ties;

pub(super) use estimation::fit_outlier_model;
pub(crate) use model::OutlierModel;
