//! Regression on a stream of rows: a one-pass fit to all rows, or tracking of drifting coefficients.

pub(crate) mod estimator;
pub(crate) mod one_pass;
pub(crate) mod tracking;

pub use estimator::OnlineRegression;
