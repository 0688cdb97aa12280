//! Statistics that every estimator shares.

pub(crate) mod moments;
pub mod quantile;
pub mod reservoir;
pub(crate) mod robust_scale;
pub mod subsample;
