//! Ordinary PCA of complete, weighted rows, and distances under the result. Every variant builds on it.

pub(super) mod components;
pub(super) mod covariance;
pub(super) mod distances;
pub(super) mod eigensolver;
mod fitted;
pub(crate) mod scalar;
pub(crate) mod statistics;
pub(super) mod weighted_rows;

pub(crate) use fitted::Subspace;
